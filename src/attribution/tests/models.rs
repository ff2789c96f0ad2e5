//! Random edits, against a model that knows who wrote each line.

use std::collections::BTreeMap;
use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{PERSON, authors};
use crate::attribution::{Claim, Owners, Pairing, Text, Trace, attribute};

/// The lines that repeated text is made of.
const COMMON_LINES: &[&str] = &["open()", "read()", "close()", "return rows", "}", ""];

#[derive(Clone, Debug)]
enum Step {
    /// Writes lines that the file has never had.
    Replace {
        lines: Range<usize>,
        added: usize,
    },
    /// Inserts lines that the file may have many times.
    Repeat {
        at: usize,
        lines: Vec<&'static str>,
    },
    Move {
        lines: Range<usize>,
        to: usize,
    },
    Indent {
        lines: Range<usize>,
    },
}

/// A file with the true author of each line, and all its versions so far.
struct Model {
    lines: Vec<(String, char)>,
    versions: Vec<(char, String)>,
    /// How many unique lines have been written.
    serial: usize,
}

impl Model {
    /// Starts with what a person's `first` step writes, as the parent commit.
    fn play(first: Step, steps: Vec<(char, Step)>) -> Model {
        let mut model = Model {
            lines: Vec::new(),
            versions: Vec::new(),
            serial: 0,
        };
        for (author, step) in std::iter::once((PERSON, first)).chain(steps) {
            model.apply(author, step);
            let text = model.lines.iter().map(|(line, _)| format!("{line}\n"));
            model.versions.push((author, text.collect()));
        }
        model
    }

    fn apply(&mut self, author: char, step: Step) {
        match step {
            Step::Replace { lines, added } => {
                let numbers = self.serial..self.serial + added;
                self.serial = numbers.end;
                let written = numbers.map(|number| (format!("value_{number} = get()"), author));
                self.lines.splice(self.clamp(lines), written);
            }
            Step::Repeat { at, lines } => {
                let written = lines.iter().map(|&line| (line.to_owned(), author));
                self.lines.splice(self.clamp(at..at), written);
            }
            Step::Move { lines, to } => {
                let block: Vec<_> = self.lines.drain(self.clamp(lines)).collect();
                self.lines.splice(self.clamp(to..to), block);
            }
            Step::Indent { lines } => {
                for line in self.clamp(lines) {
                    self.lines[line].0.insert_str(0, "  ");
                }
            }
        }
    }

    fn clamp(&self, lines: Range<usize>) -> Range<usize> {
        lines.start.min(self.lines.len())..lines.end.min(self.lines.len())
    }

    fn true_authors(&self) -> String {
        self.lines.iter().map(|&(_, author)| author).collect()
    }

    fn found_authors(&self) -> String {
        let versions = self.versions.iter();
        let versions: Vec<_> = versions
            .map(|(author, text)| (*author, text.as_str()))
            .collect();
        authors(&versions)
    }

    /// How many lines of each text `authors` gives to each author.
    fn counts(&self, authors: &str) -> BTreeMap<(&str, char), usize> {
        let mut counts = BTreeMap::new();
        for ((line, _), author) in self.lines.iter().zip(authors.chars()) {
            *counts.entry((line.as_str(), author)).or_default() += 1;
        }
        counts
    }
}

fn line_range(length: Range<usize>) -> impl Strategy<Value = Range<usize>> {
    (0..30_usize, length).prop_map(|(start, length)| start..start + length)
}

fn unique_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (line_range(0..4), 0..5_usize)
            .prop_map(|(lines, added)| Step::Replace { lines, added }),
        1 => (line_range(1..6), 0..30_usize).prop_map(|(lines, to)| Step::Move { lines, to }),
        1 => line_range(1..9).prop_map(|lines| Step::Indent { lines }),
    ]
}

fn repeat(length: Range<usize>) -> impl Strategy<Value = Step> {
    let lines = prop::collection::vec(prop::sample::select(COMMON_LINES), length);
    (0..30_usize, lines).prop_map(|(at, lines)| Step::Repeat { at, lines })
}

fn by_anyone(step: impl Strategy<Value = Step>) -> impl Strategy<Value = Vec<(char, Step)>> {
    let author = prop::sample::select(vec![PERSON, 'a', 'b']);
    prop::collection::vec((author, step), 1..12)
}

/// Short texts of all that the tokens have rules for.
fn scraps() -> impl Strategy<Value = Text> {
    let scraps = "a~b~f~u~1~.5~0x~e~é~(~)~{~}~[~]~,~;~|~:~=~>~*~'~\"~`~\\~/~//~/*~#~ ~\t~\n~\n~\n~\
                  import ~from ~use ~new ~if ";
    let scrap = prop::sample::select(scraps.split('~').collect::<Vec<_>>());
    prop::collection::vec(scrap, 0..40).prop_map(|scraps| Text::new(scraps.concat()))
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn each_unique_line_gets_its_true_author(steps in by_anyone(unique_step())) {
        let model = Model::play(Step::Replace { lines: 0..0, added: 20 }, steps);
        prop_assert_eq!(model.found_authors(), model.true_authors());
    }

    #[test]
    fn each_author_gets_as_many_copies_of_a_line_as_they_added(
        first in repeat(5..25),
        steps in by_anyone(repeat(1..6)),
    ) {
        let model = Model::play(first, steps);
        prop_assert_eq!(model.counts(&model.found_authors()), model.counts(&model.true_authors()));
    }

    #[test]
    fn any_two_texts_trace_within_their_bounds(old in scraps(), new in scraps()) {
        let trace = Trace::new(&old, &new);
        prop_assert_eq!(trace.origins.len(), new.len());
        prop_assert!(trace.origins.iter().flatten().all(|&line| line < old.len()));
    }

    #[test]
    fn blame_can_stop_at_each_line_that_has_an_owner(
        old in "([abc];?\n){0,14}",
        new in "([abc];?\n){0,14}",
        claimed in (0..8_usize, 0..14_usize).prop_map(|(start, length)| start..start + length),
    ) {
        let old = Text::new(old);
        let new = Text::new(new);
        let pairing = Pairing::new(&old, &new);
        let claim = Claim { text: &new, owners: Owners::from_runs(new.len(), [(claimed, 'a')]) };
        let outcome = attribute(&[old], &new, &[claim]);
        let mut owned = outcome.owners.runs().flat_map(|(lines, _)| lines);
        let can_stop = |line| pairing.origin(line).is_none() || pairing.may_be_copy(line);
        prop_assert!(owned.all(can_stop));
    }
}
