//! Finds the lines of a commit that is gone in another version of their file, by fingerprints.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::key::Key;
use super::text::Text;

/// The digits of a print, six bits each.
const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
/// What stands in place of the first two digits, for a line with no letter or digit.
const INSIGNIFICANT: u8 = b'.';
const SIGNIFICANT_BIT: u32 = 1 << 18;
/// A line that a file adds more often starts no match, which keeps the search linear.
const MOST_COPIES: usize = 64;

/// The fingerprint of a line in a note: 18 bits of its [`Key`], or 6 for a line such as `}`.
///
/// So few bits tell lines apart only among their neighbours, and give no line's text away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Print(u32);

impl Print {
    /// The print of a line.
    pub fn of(line: &[u8]) -> Self {
        let key = Key::of(line);
        if key.is_significant() {
            Print(key.top_bits(18) | SIGNIFICANT_BIT)
        } else {
            Print(key.top_bits(6))
        }
    }

    /// Whether the line has a letter or a digit.
    pub fn is_significant(self) -> bool {
        self.0 & SIGNIFICANT_BIT != 0
    }

    /// Appends its two or three characters to `text`.
    pub fn write(self, text: &mut String) {
        if self.is_significant() {
            text.extend([self.digit(2), self.digit(1), self.digit(0)]);
        } else {
            text.extend([char::from(INSIGNIFICANT), self.digit(0)]);
        }
    }

    /// Reads prints that were written one after another, up to the first that is none.
    pub fn parse_all(text: &str) -> Vec<Print> {
        let mut prints = Vec::new();
        let mut rest = text.as_bytes();
        while let Some((print, after)) = Print::parse_first(rest) {
            prints.push(print);
            rest = after;
        }
        prints
    }

    /// The print that starts `text`, and what follows it.
    fn parse_first(text: &[u8]) -> Option<(Print, &[u8])> {
        match text {
            [INSIGNIFICANT, low, rest @ ..] => Some((Print(value_of(*low)?), rest)),
            [high, middle, low, rest @ ..] => {
                let bits = value_of(*high)? << 12 | value_of(*middle)? << 6 | value_of(*low)?;
                Some((Print(bits | SIGNIFICANT_BIT), rest))
            }
            _ => None,
        }
    }

    /// Its digit at `place`, counted from the lowest.
    fn digit(self, place: u32) -> char {
        char::from(DIGITS[(self.0 >> (6 * place)) as usize % DIGITS.len()])
    }
}

fn value_of(digit: u8) -> Option<u32> {
    Some(memchr::memchr(digit, DIGITS)? as u32)
}

/// A line of the version that is gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Printed {
    /// Its number there.
    pub line: usize,
    /// Its print.
    pub print: Print,
}

impl Printed {
    /// The print of `line` in `text`.
    pub fn of(text: &Text, line: usize) -> Self {
        Printed {
            line,
            print: Print::of(text.line(line)),
        }
    }
}

/// A version of a file, in which printed lines are sought.
#[derive(Clone)]
pub struct PrintTarget {
    prints: Vec<Print>,
    /// For each line, whether the version adds it and no search has taken it yet.
    is_free: Vec<bool>,
    /// The added lines that have each print.
    added: HashMap<Print, Vec<usize>>,
}

/// Printed lines in a row that a target has in a row.
#[derive(Clone, Copy)]
struct Match {
    /// The index of the first among the printed lines.
    index: usize,
    /// Its line in the target.
    line: usize,
    length: usize,
    /// How many of them are significant, and added by the target.
    weight: usize,
}

impl PrintTarget {
    /// A version with these `lines`, of which it has `added` some.
    pub fn new<'a>(
        lines: impl Iterator<Item = &'a [u8]>,
        added: impl Iterator<Item = usize>,
    ) -> Self {
        let prints: Vec<Print> = lines.map(Print::of).collect();
        let mut target = PrintTarget {
            is_free: vec![false; prints.len()],
            prints,
            added: HashMap::default(),
        };
        for line in added {
            target.is_free[line] = true;
            target
                .added
                .entry(target.prints[line])
                .or_default()
                .push(line);
        }
        target
    }

    /// Whether it adds a line with `print`.
    pub fn adds(&self, print: Print) -> bool {
        self.added.contains_key(&print)
    }

    /// How many significant lines it adds.
    pub fn significant_added(&self) -> usize {
        let significant = self
            .added
            .iter()
            .filter(|(print, _)| print.is_significant());
        significant.map(|(_, lines)| lines.len()).sum()
    }

    /// For each of `printed`, which are in order, the added line that it has become, if any. Those
    /// lines are then taken, so that a later search finds another copy of the same text.
    ///
    /// Long matches are the surest, and are taken first, wherever they have moved. A line with
    /// copies and no neighbour of its own must lie between the lines that were around it.
    pub fn take(&mut self, printed: &[Printed]) -> Vec<Option<usize>> {
        let mut found = vec![None; printed.len()];
        let mut matches = self.matches(printed);
        matches.sort_by_key(|one| {
            let distance = one.line.abs_diff(printed[one.index].line);
            (Reverse((one.weight, one.length)), distance)
        });
        let (sure, mut doubtful): (Vec<Match>, Vec<Match>) =
            matches.into_iter().partition(|one| self.is_sure(one));
        for one in sure {
            self.take_match(one, &mut found);
        }
        doubtful.sort_by_key(|one| one.index);
        for rivals in doubtful.chunk_by(|a, b| a.index == b.index) {
            if let Some(one) = likeliest(rivals, printed, &found) {
                self.take_match(one, &mut found);
            }
        }
        found
    }

    /// Each longest run of `printed` that the target has, with at least one line that it adds.
    fn matches(&self, printed: &[Printed]) -> Vec<Match> {
        let mut matches = Vec::new();
        // For each difference of line numbers, the index up to which it has been matched.
        let mut matched_to: HashMap<usize, usize> = HashMap::default();
        for (index, seed) in printed.iter().enumerate() {
            let Some(copies) = self.added.get(&seed.print) else {
                continue;
            };
            if copies.len() > MOST_COPIES {
                continue;
            }
            for &copy in copies {
                let end = matched_to.entry(copy.wrapping_sub(seed.line)).or_default();
                if index >= *end {
                    let found = self.match_around(printed, index, copy);
                    *end = found.index + found.length;
                    matches.push(found);
                }
            }
        }
        matches
    }

    /// The longest match in which the printed line at `index` is the target's `line`.
    fn match_around(&self, printed: &[Printed], mut index: usize, mut line: usize) -> Match {
        let mut end = index + 1;
        while line > 0
            && follows_previous(printed, index)
            && printed[index - 1].print == self.prints[line - 1]
        {
            index -= 1;
            line -= 1;
        }
        while follows_previous(printed, end)
            && self.prints.get(line + end - index) == Some(&printed[end].print)
        {
            end += 1;
        }
        let length = end - index;
        let telling = (line..line + length).filter(|&line| self.is_telling(line));
        Match {
            index,
            line,
            length,
            weight: telling.count(),
        }
    }

    /// Whether `line` is evidence for a match: it has a letter or a digit, and is still to be taken.
    fn is_telling(&self, line: usize) -> bool {
        self.is_free[line] && self.prints[line].is_significant()
    }

    /// Whether a match has two telling lines, or one that the target adds only once.
    fn is_sure(&self, one: &Match) -> bool {
        let mut telling = (one.line..one.line + one.length).filter(|&line| self.is_telling(line));
        one.weight > 1 || telling.any(|line| self.added[&self.prints[line]].len() == 1)
    }

    fn take_match(&mut self, one: Match, found: &mut [Option<usize>]) {
        for offset in 0..one.length {
            let line = one.line + offset;
            if found[one.index + offset].is_none() && self.is_free[line] {
                found[one.index + offset] = Some(line);
                self.is_free[line] = false;
            }
        }
    }
}

/// Whether there is a printed line at `index`, and it stood right below the one before it.
fn follows_previous(printed: &[Printed], index: usize) -> bool {
    index > 0 && index < printed.len() && printed[index - 1].line + 1 == printed[index].line
}

/// A printed line that has been found.
#[derive(Clone, Copy)]
struct Anchor {
    /// Its line in the version that is gone.
    old: usize,
    /// Its line in the target.
    new: usize,
}

/// The first of the printed lines at `indexes` that has been `found`.
fn first_anchor(
    indexes: impl Iterator<Item = usize>,
    printed: &[Printed],
    found: &[Option<usize>],
) -> Option<Anchor> {
    for index in indexes {
        if let Some(new) = found[index] {
            return Some(Anchor {
                old: printed[index].line,
                new,
            });
        }
    }
    None
}

/// Of the `rivals` for one printed line, the one that lies between the lines that were `found`
/// around it, and nearest to where the closer of those would put it.
fn likeliest(rivals: &[Match], printed: &[Printed], found: &[Option<usize>]) -> Option<Match> {
    let index = rivals.first()?.index;
    let own = printed[index].line;
    let above = first_anchor((0..index).rev(), printed, found);
    let below = first_anchor(index + 1..printed.len(), printed, found);
    let anchors = above.into_iter().chain(below);
    let expected = match anchors.min_by_key(|anchor| anchor.old.abs_diff(own)) {
        Some(closer) => (closer.new + own).saturating_sub(closer.old),
        None => own,
    };
    let mut fitting = Vec::new();
    for &rival in rivals {
        let is_between = above.is_none_or(|above| above.new < rival.line)
            && below.is_none_or(|below| rival.line < below.new);
        // A blank line or a bracket says nothing by itself.
        if is_between && (rival.weight > 0 || rival.line == expected) {
            fitting.push(rival);
        }
    }
    fitting
        .into_iter()
        .min_by_key(|one| (Reverse(one.length), one.line.abs_diff(expected)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lines are words. The old version has `_` for a line with no print, and the new one has `=`
    /// before a line that it does not add.
    fn found(old: &str, new: &str) -> Vec<Option<usize>> {
        let mut printed = Vec::new();
        for (line, text) in old.split(' ').enumerate().filter(|(_, text)| *text != "_") {
            printed.push(Printed {
                line,
                print: Print::of(text.as_bytes()),
            });
        }
        let lines = new
            .split(' ')
            .map(|text| text.trim_start_matches('=').as_bytes());
        let added = new
            .split(' ')
            .enumerate()
            .filter(|(_, text)| !text.starts_with('='));
        PrintTarget::new(lines, added.map(|(line, _)| line)).take(&printed)
    }

    #[test]
    fn a_stored_print_is_the_same_in_every_release() {
        let mut text = String::new();
        for line in ["let retries = 3;", "}", ""] {
            Print::of(line.as_bytes()).write(&mut text);
        }
        assert_eq!(text, "9vb.z.8");
        assert_eq!(Print::parse_all(&text)[0], Print::of(b"  let retries = 3"));
    }

    #[test]
    fn lines_are_found_around_one_that_was_replaced() {
        assert_eq!(
            found("a b c d", "=x a b other d"),
            [Some(1), Some(2), None, Some(4)]
        );
    }

    #[test]
    fn a_line_that_was_there_before_is_not_found() {
        assert_eq!(found("a b", "=a b"), [None, Some(1)]);
    }

    #[test]
    fn of_two_copies_the_one_between_its_neighbours_is_taken() {
        let expected = [Some(2), Some(4), Some(6)];
        assert_eq!(found("a _ twin _ b", "twin =x a =x twin =x b"), expected);
    }

    #[test]
    fn a_bracket_alone_is_not_found_elsewhere() {
        assert_eq!(found("a _ }", "a =x =x =x }"), [Some(0), None]);
    }
}
