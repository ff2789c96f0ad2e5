use std::collections::BTreeMap;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::fold::{Event, Waiting};
use super::queue::Journal;
use super::queue::Queue;
use super::step::Step;
use super::*;
use crate::agents::SessionId;
use crate::attribution::Text;
use crate::capture::{Authorship, Edit, Entry, Position, Version};
use crate::note::InteractionId;

const DRAFT: &str = "rows = load()\nrows.sort()\nsave(rows)\n";

/// Files that turns and a person edit, and the events that this makes.
#[derive(Default)]
struct Project {
    files: BTreeMap<&'static str, String>,
    snapshots: BTreeMap<String, String>,
    events: Vec<Event>,
}

impl Texts for Project {
    fn text(&self, version: &Version) -> Option<Text> {
        Some(Text::new(
            self.snapshots.get(version.snapshot_name()?)?.clone(),
        ))
    }
}

fn session() -> SessionId {
    "session".to_owned().try_into().unwrap()
}

fn turn(name: char) -> InteractionId {
    name.to_string().into()
}

impl Project {
    fn save(&mut self, path: &'static str, text: &str) {
        self.files.insert(path, text.to_owned());
    }

    fn snapshot(&mut self, path: &str) -> Version {
        let text = self.files.get(path).cloned().unwrap_or_default();
        let version = Version::of_bytes(text.as_bytes());
        self.snapshots
            .insert(version.snapshot_name().unwrap().to_owned(), text);
        version
    }

    /// The turn called `name` makes `path` hold `text`.
    fn edit(&mut self, name: char, path: &'static str, text: &str) -> &mut Edit {
        let before = self.snapshot(path);
        self.save(path, text);
        let after = self.snapshot(path);
        let sequence = self.events.len() as u64 + 1;
        let time = Timestamp::from_second(sequence as i64).unwrap();
        let edit = Edit {
            evidence: Authorship::Sure,
            sequence: Some(sequence),
            ..Edit::new(
                &turn(name),
                time,
                Position::default(),
                path.into(),
                before,
                after,
            )
        };
        self.events.push(Event::Edit(session(), Box::new(edit)));
        match self.events.last_mut() {
            Some(Event::Edit(_, edit)) => edit,
            _ => unreachable!(),
        }
    }

    fn end(&mut self, name: char) {
        self.events.push(Event::TurnEnd(turn(name)));
    }

    /// Folds the events, `chunk` at a time and through JSON between. Returns the state and the
    /// lines written.
    fn fold(&self, chunk: usize) -> (Waiting, i64) {
        let mut waiting = Waiting::default();
        let mut written = 0;
        for events in self.events.chunks(chunk) {
            let steps: Vec<Option<Step>> = events
                .iter()
                .map(|event| match event {
                    Event::Edit(_, edit) => Step::of(edit, self),
                    Event::TurnEnd(_) => None,
                })
                .collect();
            written += waiting
                .fold(events, &steps, self)
                .iter()
                .map(|growth| growth.lines)
                .sum::<i64>();
            waiting = serde_json::from_str(&serde_json::to_string(&waiting).unwrap()).unwrap();
        }
        (waiting, written)
    }

    /// A mark for each line of `path`, which was `committed`: the turn that wrote it, `?` if that
    /// is unsure, `>` if a turn moved it, and else `.`.
    fn authors(&self, path: &str, committed: &str) -> String {
        let (waiting, _) = self.fold(usize::MAX);
        let claims: Vec<&Claim> = waiting
            .claims
            .iter()
            .filter(|claim| claim.path == path.into())
            .collect();
        let text = Text::new(self.files[path].clone());
        let placed = place(&claims, &[Text::new(committed)], &text, || None, self);
        let mark = |line| match placed.outcome.owners.get(line).or(placed.movers.get(line)) {
            Some(Author {
                role: Role::Wrote,
                id,
                ..
            }) => id.to_string(),
            Some(Author {
                role: Role::Unsure { .. },
                ..
            }) => "?".to_owned(),
            Some(Author {
                role: Role::Moved { .. },
                ..
            }) => ">".to_owned(),
            _ => ".".to_owned(),
        };
        (0..text.len()).map(mark).collect()
    }
}

#[test]
fn lines_that_a_turn_moves_between_files_keep_their_author_in_either_order() {
    for order in [["old.py", "new.py"], ["new.py", "old.py"]] {
        let mut project = Project::default();
        project.edit('a', "old.py", DRAFT);
        project.end('a');
        for path in order {
            project.edit('b', path, if path == "new.py" { DRAFT } else { "" });
        }
        assert_eq!(project.authors("new.py", ""), "aaa", "{order:?}");
        assert_eq!(project.fold(1).1, 3, "{order:?}");
    }
}

#[test]
fn a_persons_draft_is_only_moved_whatever_ends_between_the_two_edits() {
    let mut project = Project::default();
    project.save("old.py", DRAFT);
    project.edit('a', "old.py", "");
    project.end('b');
    project.edit('a', "new.py", DRAFT);
    assert_eq!(project.authors("new.py", ""), ">>>");
}

#[test]
fn a_line_that_a_turn_takes_out_and_puts_back_keeps_its_author() {
    let mut project = Project::default();
    project.edit('a', "f.py", "top\ncheck()\nend\n");
    project.end('a');
    project.edit('b', "f.py", "top\nend\n");
    project.edit('b', "f.py", "top\ncheck()\nend\nlog()\n");
    assert_eq!(project.authors("f.py", ""), "aaab");
}

#[test]
fn undoing_an_earlier_turn_writes_nothing() {
    let mut project = Project::default();
    project.save("f.py", "mine = 1\n");
    project.edit('a', "f.py", "theirs = 2\n");
    project.end('a');
    project.edit('b', "f.py", "mine = 1\n");
    assert_eq!(project.authors("f.py", ""), ".");
}

#[test]
fn indented_lines_are_marked_as_moved() {
    let mut project = Project::default();
    project.save("f.py", "run()\n");
    project.edit('a', "f.py", "try:\n    run()\nfinally:\n    stop()\n");
    assert_eq!(project.authors("f.py", "run()\n"), "a>aa");
}

#[test]
fn spelled_lines_are_the_turns_and_the_rest_is_unsure() {
    let mut project = Project::default();
    let edit = project.edit('a', "f.py", "one\ntwo\n");
    edit.evidence = Authorship::Unsure;
    edit.spelled.push(1..2);
    assert_eq!(project.authors("f.py", ""), "?a");
}

#[test]
fn a_command_does_not_take_what_another_turn_wrote_while_it_ran() {
    let mut project = Project::default();
    project.edit('a', "f.py", "one\n");
    project.save("f.py", "");
    project.edit('b', "f.py", "one\ntwo\n").since_sequence = Some(0);
    assert_eq!(project.authors("f.py", ""), "ab");
}

#[test]
fn commands_of_one_turn_that_overlap_count_each_line_once() {
    let mut project = Project::default();
    for _ in 0..4 {
        project.save("f.py", "");
        project.edit('a', "f.py", DRAFT).since_sequence = Some(0);
    }
    assert_eq!(project.fold(1).1, 3);
}

#[test]
fn a_clock_that_is_set_back_does_not_reorder_sessions() {
    let mut project = Project::default();
    let first = project.edit('a', "f.py", "one\n").clone();
    let mut second = project.edit('b', "f.py", "one\ntwo\n").clone();
    second.time = Timestamp::UNIX_EPOCH;
    let mut journals = Vec::new();
    for edit in [second, first] {
        let mut journal = Journal::new(session());
        journal.add(Entry::Edit(edit));
        journals.push(journal);
    }
    project.events = Queue::new(journals).take_until(|_| false);
    assert_eq!(project.authors("f.py", ""), "ab");
}

#[test]
fn a_twin_that_is_staged_first_leaves_the_agents_line_waiting() {
    let mut project = Project::default();
    project.save("f.py", "a\nb\nc\nd\n");
    project.edit('x', "f.py", "a\nb\nc\nflush()\nd\n");
    let (waiting, _) = project.fold(1);
    let staged = Text::new("a\nflush()\nb\nc\nd\n");
    let working = || Some(Text::new("a\nflush()\nb\nc\nflush()\nd\n"));
    let placed = place(
        &[&waiting.claims[0]],
        &[Text::new("a\nb\nc\nd\n")],
        &staged,
        working,
        &project,
    );
    assert!(placed.outcome.owners.is_empty());
    assert!(placed.left[0].as_ref().unwrap().get(3).is_some());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// The lines are few, so that they repeat, move and come back.
    #[test]
    fn folding_in_any_chunks_equals_folding_at_once(
        steps in prop::collection::vec((0..8u8, any::<bool>(), 0..12usize, 0..5usize, 0..9usize, 0..5usize), 1..24),
        chunk in 1..6usize,
    ) {
        let mut project = Project::default();
        for (actor, is_first_file, at, removed, first, added) in steps {
            let path = if is_first_file { "one.py" } else { "two.py" };
            let old = project.files.get(path).cloned().unwrap_or_default();
            let mut lines: Vec<String> = old.split_inclusive('\n').map(str::to_owned).collect();
            let replaced = at.min(lines.len())..(at + removed).min(lines.len());
            lines.splice(replaced, (first..first + added).map(|number| format!("step_{number}()\n")));
            match actor {
                0 => project.save(path, &lines.concat()),
                1 => project.end(if is_first_file { 'a' } else { 'b' }),
                2 => project.edit('a', path, &lines.concat()).evidence = Authorship::Unsure,
                3..=5 => _ = project.edit('a', path, &lines.concat()),
                _ => _ = project.edit('b', path, &lines.concat()),
            }
        }
        prop_assert_eq!(project.fold(chunk), project.fold(usize::MAX));
    }
}
