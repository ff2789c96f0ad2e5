//! Estimates how much of a model's context a text takes. Pure.

/// A token is about this many characters of ASCII. Any other character is about one.
const ASCII_IN_A_TOKEN: usize = 4;

/// About how many tokens `text` takes.
pub(super) fn count(text: &str) -> usize {
    let width: usize = text.chars().map(width).sum();
    width.div_ceil(ASCII_IN_A_TOKEN)
}

/// As much of `text` as takes `budget` tokens.
pub(super) fn start_of(text: &str, budget: usize) -> &str {
    let mut spent = 0;
    for (place, character) in text.char_indices() {
        spent += width(character);
        if spent > budget.saturating_mul(ASCII_IN_A_TOKEN) {
            return &text[..place];
        }
    }
    text
}

fn width(character: char) -> usize {
    if character.is_ascii() {
        1
    } else {
        ASCII_IN_A_TOKEN
    }
}
