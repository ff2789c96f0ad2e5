//! Positions and edits in the text of a buffer. Pure.
//!
//! Only a line feed ends a line, as in git. The protocol counts a lone carriage return too, but
//! editors either leave none in a buffer or do not count it.

use bstr::ByteSlice;

use super::protocol::{Change, Position};
use crate::attribution::Text;

/// `text` after `change`. A position outside the text counts as the nearest one in it.
pub(super) fn changed(text: &Text, change: &Change) -> Text {
    let Some(range) = change.range else {
        return Text::new(change.text.as_bytes());
    };
    let start = offset_of(text, range.start);
    let end = offset_of(text, range.end).max(start);
    let bytes = text.bytes();
    Text::new([&bytes[..start], change.text.as_bytes(), &bytes[end..]].concat())
}

/// The position after the last character of `line`, which the text has.
pub(super) fn end_of_line(text: &Text, line: usize) -> Position {
    let character = content(text, line).chars().map(char::len_utf16).sum();
    Position { line, character }
}

/// A line without its ending.
fn content(text: &Text, line: usize) -> &[u8] {
    let whole = text.line(line);
    let without_crlf = whole.strip_suffix(b"\r\n");
    without_crlf.or(whole.strip_suffix(b"\n")).unwrap_or(whole)
}

fn offset_of(text: &Text, position: Position) -> usize {
    if position.line >= text.len() {
        return text.bytes().len();
    }
    let line_start = text.slice(0..position.line).len();
    let line = content(text, position.line);
    let mut units = 0;
    for (offset, _, character) in line.char_indices() {
        if units >= position.character {
            return line_start + offset;
        }
        units += character.len_utf16();
    }
    line_start + line.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lsp::protocol::Range;

    fn replace(text: &str, start: (usize, usize), end: (usize, usize), new: &str) -> String {
        let [start, end] = [start, end].map(|(line, character)| Position { line, character });
        let change = Change {
            range: Some(Range { start, end }),
            text: new.to_owned(),
        };
        String::from_utf8(changed(&Text::new(text), &change).bytes().to_vec()).unwrap()
    }

    #[test]
    fn columns_count_in_utf16() {
        assert_eq!(replace("é😀語x\n", (0, 3), (0, 4), "-"), "é😀-x\n");
        assert_eq!(end_of_line(&Text::new("é😀語x\r\n"), 0).character, 5);
    }

    #[test]
    fn a_column_inside_a_character_splits_none() {
        assert_eq!(replace("😀x", (0, 1), (0, 1), "-"), "😀-x");
    }

    #[test]
    fn a_column_past_the_end_stops_before_the_line_ending() {
        assert_eq!(replace("a\r\nb\r\n", (0, 9), (0, 9), "!"), "a!\r\nb\r\n");
    }

    #[test]
    fn a_line_past_the_end_is_the_end() {
        assert_eq!(replace("a\nb", (1, 0), (usize::MAX, 0), "c\n"), "a\nc\n");
    }

    #[test]
    fn a_range_that_runs_backwards_removes_nothing() {
        assert_eq!(replace("a\nb\n", (1, 0), (0, 0), "c"), "a\ncb\n");
    }
}
