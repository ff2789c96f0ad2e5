//! Finds lines again by their prints and those of their neighbours.
//!
//! Added lines are followed by a diff, from the version that has them. Removed lines are in no
//! later version, so they are remembered as a [`Stretch`], and sought among those that a commit
//! removes.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::owners::Owners;
use super::prints::Print;
use super::text::Text;

/// In a stretch this short, a line is believed though both its neighbours have changed. In a longer
/// one, some print would match by chance.
const SHORT: usize = 4;
/// A line that is there more often is not sought, which keeps the search linear.
const MOST_COPIES: usize = 256;

/// The prints of lines in a row, with that of the line above them first and that of the line below
/// them last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Stretch(Vec<Print>);

impl Stretch {
    /// The stretch of these `lines` of `text`.
    pub fn of(text: &Text, lines: Range<usize>) -> Self {
        let mut prints = vec![print_above(text, lines.start)];
        prints.extend((lines.start..=lines.end).map(|line| print_at(text, line)));
        Stretch(prints)
    }

    /// Whether it has no lines.
    pub fn is_empty(&self) -> bool {
        self.0.len() <= 2
    }

    /// The prints of its own lines that have a letter or a digit.
    pub fn significant(&self) -> impl Iterator<Item = Print> {
        let own = self.0.windows(3).map(|three| three[1]);
        own.filter(|print| print.is_significant())
    }
}

impl From<String> for Stretch {
    fn from(text: String) -> Self {
        Stretch(Print::parse_all(&text))
    }
}

impl From<Stretch> for String {
    fn from(stretch: Stretch) -> Self {
        let mut text = String::new();
        for print in stretch.0 {
            print.write(&mut text);
        }
        text
    }
}

/// The edges of a file count as blank lines.
fn print_at(text: &Text, line: usize) -> Print {
    if line < text.len() {
        Print::of(text.line(line))
    } else {
        Print::of(b"")
    }
}

fn print_above(text: &Text, line: usize) -> Print {
    print_at(text, line.checked_sub(1).unwrap_or(text.len()))
}

/// Gives the owner of each of `stretches`, oldest first, its lines among the `candidates` of
/// `text`, which are in order. A line that could be either of two gets no owner.
pub fn find_stretches<'a, O: Copy + Eq>(
    text: &Text,
    candidates: &[usize],
    stretches: impl DoubleEndedIterator<Item = (&'a Stretch, O)>,
) -> Owners<O> {
    let mut by_print: HashMap<Print, Vec<usize>> = HashMap::default();
    for &line in candidates.iter().filter(|&&line| text.is_significant(line)) {
        by_print.entry(print_at(text, line)).or_default().push(line);
    }
    let mut owners = Owners::none(text.len());
    // A line that was removed, put back and removed again is the later turn's doing.
    for (stretch, owner) in stretches.rev() {
        let least_agreement = usize::from(stretch.0.len() > SHORT + 2);
        let mut expected = None;
        for three in stretch.0.windows(3) {
            let alike = by_print.get(&three[1]).map_or(&[][..], Vec::as_slice);
            let free = alike.iter().filter(|&&line| owners.get(line).is_none());
            let scored = free.take(MOST_COPIES).map(|&line| {
                let agreement = usize::from(print_above(text, line) == three[0])
                    + usize::from(print_at(text, line + 1) == three[2])
                    + usize::from(expected == Some(line));
                (line, agreement)
            });
            let found = sole_best(scored.filter(|(_, agreement)| *agreement >= least_agreement));
            if let Some(line) = found {
                owners.set(line..line + 1, Some(owner));
            }
            expected = found.or(expected).map(|line| line + 1);
        }
    }
    for run in candidates.chunk_by(|a, b| a + 1 == *b) {
        spread_to_insignificant(text, &mut owners, run.iter().copied());
        spread_to_insignificant(text, &mut owners, run.iter().rev().copied());
    }
    owners
}

/// The line with the highest score, unless another has that too.
fn sole_best(scored: impl Iterator<Item = (usize, usize)>) -> Option<usize> {
    let mut best: Option<(usize, usize)> = None;
    let mut is_tied = false;
    for (line, score) in scored {
        match best {
            Some((_, highest)) if score < highest => {}
            Some((_, highest)) if score == highest => is_tied = true,
            _ => {
                best = Some((line, score));
                is_tied = false;
            }
        }
    }
    if is_tied { None } else { Some(best?.0) }
}

/// Blank lines and braces are too common to seek. Each goes with the line before it in `lines`.
fn spread_to_insignificant<O: Copy + Eq>(
    text: &Text,
    owners: &mut Owners<O>,
    lines: impl Iterator<Item = usize>,
) {
    let mut before = None;
    for line in lines {
        if owners.get(line).is_none() && !text.is_significant(line) {
            owners.set(line..line + 1, before);
        }
        before = owners.get(line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "fn a() {\n    log();\n}\n\nfn b() {\n    log();\n}\n";

    fn found(candidates: &[usize], stretches: &[(Stretch, char)]) -> Vec<(Range<usize>, char)> {
        let stretches = stretches.iter().map(|(stretch, owner)| (stretch, *owner));
        find_stretches(&Text::new(CODE), candidates, stretches)
            .runs()
            .collect()
    }

    fn stretch(lines: Range<usize>) -> Stretch {
        Stretch::of(&Text::new(CODE), lines)
    }

    #[test]
    fn twin_lines_are_told_apart_by_their_neighbours() {
        assert_eq!(found(&[1, 5], &[(stretch(5..6), 'b')]), [(5..6, 'b')]);
    }

    #[test]
    fn twins_with_the_same_neighbours_get_no_owner() {
        let text = Text::new("a\nx\nb\na\nx\nb\n");
        let one = Stretch::of(&text, 1..2);
        assert!(find_stretches(&text, &[1, 4], [(&one, 'a')].into_iter()).is_empty());
    }

    #[test]
    fn braces_go_with_their_function_wherever_the_diff_cuts() {
        assert_eq!(found(&[2, 3, 4, 5], &[(stretch(3..7), 'b')]), [(2..6, 'b')]);
    }

    #[test]
    fn the_later_of_two_removals_of_a_line_counts() {
        let both = [(stretch(0..1), 'a'), (stretch(0..1), 'b')];
        assert_eq!(found(&[0], &both), [(0..1, 'b')]);
    }

    #[test]
    fn a_stretch_reads_back_as_it_was_written() {
        assert_eq!(Stretch::from(String::from(stretch(0..7))), stretch(0..7));
    }
}
