//! Picks out of a reply the part that concerns something.

use super::terms::{self, Kind};
use super::vocabulary::{self, TermSet};

/// An identifier or a file's name is seldom shared by chance, so it counts as this many words.
const NAME_WEIGHT: usize = 3;
/// What stands where some of a reply is left out.
const GAP: &str = "…";

/// The uncommon terms of what a passage is to be about.
pub struct Concern(TermSet);

impl Concern {
    /// A concern with what `text` says: some code, its path, or a reply.
    pub fn of(text: &str) -> Self {
        let mut known = TermSet::default();
        terms::scan(text, &mut |_, term| {
            if !vocabulary::is_common(term) {
                known.insert(term);
            }
        });
        Concern(known)
    }

    /// How much of the concern `text` shares. Each term counts once.
    pub fn weight_in(&self, text: &str) -> usize {
        let mut seen = TermSet::default();
        let mut weight = 0;
        terms::scan(text, &mut |kind, term| {
            if self.0.contains(&term) && seen.insert(term) {
                weight += match kind {
                    Kind::Name => NAME_WEIGHT,
                    Kind::Word => 1,
                    Kind::Unreadable => 0,
                };
            }
        });
        weight
    }

    /// The parts of `reply` that concern it most, in their order and in about `room` characters. A
    /// reply that fits is returned whole, and of one that shares nothing, the start.
    pub fn passage(&self, reply: &str, room: usize) -> String {
        let reply = reply.trim();
        if reply.chars().count() <= room {
            return reply.to_owned();
        }
        let pieces = pieces(reply, room);
        let weights: Vec<usize> = pieces.iter().map(|piece| self.weight_in(piece)).collect();
        let heaviest = weights.iter().copied().max().unwrap_or(0);
        let mut order: Vec<usize> = (0..pieces.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(weights[index]));

        let mut is_chosen = vec![false; pieces.len()];
        let mut used = 0;
        for index in order {
            let length = pieces[index].chars().count();
            // Next to a piece that is about the lines, one with a word in common is noise.
            let is_slight = weights[index] * 2 < heaviest;
            if used > 0 && (is_slight || used + length > room) {
                break;
            }
            is_chosen[index] = true;
            used += length;
        }

        let mut lines: Vec<String> = Vec::new();
        for (piece, is_chosen) in pieces.iter().zip(is_chosen) {
            if is_chosen {
                lines.push(crate::base::words::shortened(piece, room));
            } else if lines.last().is_none_or(|last| last != GAP) {
                lines.push(GAP.to_owned());
            }
        }
        lines.join("\n")
    }
}

/// Cuts `reply` into paragraphs and the items of lists. One that is longer than `room` is cut into
/// its sentences.
fn pieces(reply: &str, room: usize) -> Vec<&str> {
    let mut whole = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for line in reply.split_inclusive('\n') {
        if line.trim().is_empty() || is_list_item(line) {
            whole.push(&reply[start..end]);
            start = end;
        }
        end += line.len();
    }
    whole.push(&reply[start..]);

    let mut pieces = Vec::new();
    for piece in whole.into_iter().map(str::trim) {
        if piece.chars().count() > room {
            pieces.extend(sentences(piece));
        } else if !piece.is_empty() {
            pieces.push(piece);
        }
    }
    pieces
}

/// Whether `line` starts an item of a list, or is a row of a table.
fn is_list_item(line: &str) -> bool {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let is_numbered = after_number.len() < line.len() && after_number.starts_with(". ");
    is_numbered || ["- ", "* ", "| "].iter().any(|mark| line.starts_with(mark))
}

/// The sentences of `text`. The end of a line ends one too.
pub fn sentences(text: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, letter) in text.char_indices() {
        let end = at + letter.len_utf8();
        let is_end = match letter {
            '\n' | '。' | '！' | '？' => true,
            // The dots of `upload.py` and of `1. First` end nothing.
            '.' | '!' | '?' => {
                text[end..].starts_with(' ') && text[start..at].contains(char::is_alphabetic)
            }
            _ => false,
        };
        if is_end {
            sentences.push(text[start..end].trim());
            start = end;
        }
    }
    sentences.push(text[start..].trim());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = "I made three changes to the client.\n\n\
        - The banner is now blue, as the style guide asks.\n\
        - `retry_delay` doubles after each timeout, up to a minute.\n\
        - The changelog mentions both.\n\nAll checks passed.";

    #[test]
    fn the_item_about_the_lines_is_chosen() {
        let concern = Concern::of("retry_delay = min(retry_delay * 2, 60)");
        assert_eq!(
            concern.passage(REPLY, 120),
            "…\n- `retry_delay` doubles after each timeout, up to a minute.\n…"
        );
    }

    #[test]
    fn a_reply_that_shares_nothing_shows_its_start() {
        assert_eq!(
            Concern::of("zebra").passage(REPLY, 50),
            "I made three changes to the client.\n…"
        );
    }

    #[test]
    fn a_reply_that_fits_is_whole() {
        assert_eq!(Concern::of("retry_delay").passage(REPLY, 500), REPLY);
    }

    #[test]
    fn a_dot_in_a_name_ends_no_sentence() {
        assert_eq!(
            sentences("1. See upload.py. Then stop!\n次へ。完了"),
            ["1. See upload.py.", "Then stop!", "次へ。", "完了"]
        );
    }
}
