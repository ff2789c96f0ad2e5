//! Steps through text by byte offsets, for all the rules.

use std::ops::Range;

/// How far a rule reads to judge one candidate.
///
/// Any word may start a candidate, so without a limit `a=a=a=…` would take quadratic time. A
/// candidate that is accepted is followed to its real end, and the search goes on from there.
pub const REACH: usize = 256;

/// Returns the end of the run of ASCII bytes from `start` for which `belongs` holds.
pub fn skip(text: &str, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let rest = text[start..].bytes();
    start
        + rest
            .take_while(|&byte| byte.is_ascii() && belongs(byte))
            .count()
}

/// Returns the start of the run of ASCII bytes before `end` for which `belongs` holds.
pub fn skip_back(text: &str, end: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let before = text[..end].bytes().rev();
    end - before
        .take_while(|&byte| byte.is_ascii() && belongs(byte))
        .count()
}

/// Returns the end of the run from `start` of the ASCII characters in `set`.
pub fn skip_any(text: &str, start: usize, set: &str) -> usize {
    skip(text, start, |byte| is_in(byte, set))
}

/// Returns whether `byte` is one of the ASCII characters in `set`.
#[inline]
pub fn is_in(byte: u8, set: &str) -> bool {
    set.bytes().any(|member| member == byte)
}

/// Returns `text`, cut off at [`REACH`] bytes after `start`.
pub fn within_reach(text: &str, start: usize) -> &str {
    &text[..text.floor_char_boundary(start + REACH)]
}

/// Returns the last [`REACH`] bytes before `end`.
pub fn just_before(text: &str, end: usize) -> &str {
    &text[text.ceil_char_boundary(end.saturating_sub(REACH))..end]
}

/// Returns the longest runs of ASCII bytes for which `belongs` holds, in order.
pub fn runs(text: &str, belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = &text.as_bytes()[at..];
        let start = at
            + rest
                .iter()
                .position(|&byte| byte.is_ascii() && belongs(byte))?;
        at = skip(text, start, &belongs);
        Some(start..at)
    })
}

/// Returns the words of `text`, where `--api-key` and `DB_PASSWORD` are one word each.
pub fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    for run in runs(text, is_word_byte) {
        words.push(after_escape(text, run.start).min(run.end)..run.end);
    }
    words
}

/// Returns where the word at `start` begins, if its first letters end a `\n` or a `%20`.
pub fn after_escape(text: &str, start: usize) -> usize {
    match text.as_bytes()[start.saturating_sub(1)..] {
        [b'\\', b'n' | b'r' | b't', ..] if start > 0 => start + 1,
        [b'%', b'0'..=b'9', low, ..] if start > 0 && low.is_ascii_hexdigit() => start + 2,
        _ => start,
    }
}

/// Returns whether `byte` can be in a name, or in a token in URL-safe base64.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Returns whether `byte` can be in either form of base64.
pub fn is_base64_byte(byte: u8) -> bool {
    is_word_byte(byte) || matches!(byte, b'+' | b'/' | b'=')
}

/// Returns the offsets at which `needle` starts.
pub fn occurrences(text: &str, needle: &str) -> Vec<usize> {
    // Most texts have none, and `contains` is several times faster than a search for offsets.
    if !text.contains(needle) {
        return Vec::new();
    }
    text.match_indices(needle).map(|(start, _)| start).collect()
}

/// Returns whether `word`, in any case, is in a `list` of lower-case words parted by spaces.
pub fn is_one_of(word: &str, list: &str) -> bool {
    let mut members = list.as_bytes().split(|&byte| byte == b' ');
    members.any(|member| member.eq_ignore_ascii_case(word.as_bytes()))
}

/// Returns whether `text` ends with `suffix`, in any case of its ASCII letters.
pub fn ends_with_any_case(text: &str, suffix: &str) -> bool {
    let start = text.len().saturating_sub(suffix.len());
    text.as_bytes()[start..].eq_ignore_ascii_case(suffix.as_bytes())
}

/// Returns the parts of a name or a value: `XMLApiKey_v2` has `XML`, `Api`, `Key`, `v` and `2`.
pub fn parts(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(u8::is_ascii_alphanumeric)?;
        end = part_end(text, start);
        Some(&text[start..end])
    })
}

fn part_end(text: &str, start: usize) -> usize {
    let digits_end = skip(text, start, |byte| byte.is_ascii_digit());
    if digits_end > start {
        return digits_end;
    }
    let capitals_end = skip(text, start, |byte| byte.is_ascii_uppercase());
    let end = skip(text, capitals_end, |byte| byte.is_ascii_lowercase());
    // In `XMLApi`, the last capital starts the next part.
    if capitals_end > start + 1 && end > capitals_end {
        return capitals_end - 1;
    }
    end
}
