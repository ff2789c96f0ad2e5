//! Reads a value from text, and judges what it looks like: generated, chosen, a stand-in or code.

use std::ops::Range;

use super::scan;

/// What follows a name or a flag.
pub struct Value<'a> {
    /// Its text without quotes, as far as [`scan::REACH`].
    pub text: &'a str,
    /// The quote that opens it.
    pub quote: Option<char>,
    /// All that follows `text`.
    pub after: &'a str,
    source: &'a str,
    start: usize,
    stops: &'static str,
}

impl<'a> Value<'a> {
    /// Reads the value at `at`. One with no quotes ends at a space, a quote or one of `stops`.
    pub fn read(source: &'a str, at: usize, stops: &'static str) -> Value<'a> {
        // JSON inside a string has backslashes before its quotes.
        let opening = scan::skip_any(scan::within_reach(source, at), at, "\\");
        let quote = source[opening..].chars().next().filter(|&c| is_quote(c));
        let start = if quote.is_some() { opening + 1 } else { at };
        let end = value_end(scan::within_reach(source, start), start, quote, stops);
        Value {
            text: &source[start..end],
            quote,
            after: &source[end..],
            source,
            start,
            stops,
        }
    }

    /// Returns the span of the whole value, however long it is.
    pub fn span(&self) -> Range<usize> {
        self.start..value_end(self.source, self.start, self.quote, self.stops)
    }

    /// Returns whether nothing but a comment follows on its line.
    pub fn ends_line(&self) -> bool {
        self.after.is_empty()
            || self.after.starts_with(['\r', '\n'])
            || self.after.starts_with(" #")
    }
}

fn is_quote(letter: char) -> bool {
    matches!(letter, '"' | '\'' | '`')
}

fn value_end(text: &str, start: usize, quote: Option<char>, stops: &str) -> usize {
    let rest = &text[start..];
    let Some(quote) = quote else {
        let end = scan::skip(text, start, |byte| {
            byte.is_ascii_graphic() && !is_quote(char::from(byte)) && !scan::is_in(byte, stops)
        });
        // The punctuation of the sentence or the code around a value is no part of it.
        return start
            + text[start..end]
                .trim_end_matches(['.', ',', ';', ')', '}', '\\'])
                .len();
    };
    let length = rest.find([quote, '\n']).unwrap_or(rest.len());
    start + rest[..length].trim_end_matches(['\\', '\r']).len()
}

/// Returns whether `value` only stands for a secret: `$TOKEN`, `<key>`, `your-api-key`, `****`.
pub fn is_placeholder(value: &str) -> bool {
    const STAND_INS: &str = "a access api auth bearer change client db dummy example fake here \
        hidden insert key me my new old pass passwd password placeholder pw pwd redacted refresh \
        replace sample secret some test the todo token user value xxx xxxx";

    if value.starts_with(['<', '{', '[']) || is_variable_reference(value) {
        return true;
    }
    let is_elided = ["***", "...", "xxxxx", "XXXXX", "…"]
        .iter()
        .any(|gap| value.contains(gap));
    if is_elided
        || scan::parts(value)
            .next()
            .is_some_and(|first| scan::is_one_of(first, "your"))
    {
        return true;
    }
    // A symbol makes a password of any words: `Secret!`.
    !has_symbol(value) && scan::parts(value).all(|part| scan::is_one_of(part, STAND_INS))
}

/// Returns whether `value` is `$NAME`, `${…}`, `$(…)`, `#{…}` or `%NAME%`.
fn is_variable_reference(value: &str) -> bool {
    match value.as_bytes() {
        [b'$' | b'#' | b'%', b'{' | b'(', ..] | [b'%', .., b'%'] | [b'%', b's'] => true,
        [b'$', ..] => !looks_generated(value) && !has_symbol(&value[1..]),
        _ => false,
    }
}

fn has_symbol(value: &str) -> bool {
    value.bytes().any(|byte| scan::is_in(byte, "!@#$%^&*+?"))
}

/// Returns whether `value` is a word that describes a secret, or a flag that takes one.
pub fn is_ordinary_word(value: &str) -> bool {
    const WORDS: &str = "and argument boolean bytes default disabled empty enabled expired false \
        flag for hashed incorrect inherit invalid missing nil none null number option optional \
        parameter required str string text true undefined unknown with wrong";
    scan::is_one_of(value, WORDS)
}

/// Returns whether `value` is a path or a URL, which says where a secret is.
pub fn is_location(value: &str) -> bool {
    if value.contains("://") || value.starts_with("~/") || value.starts_with("./") {
        return true;
    }
    // Base64 has slashes too, but not between words.
    value.contains(['/', '\\']) && word_percent(value) >= 50
}

/// Returns whether `value` is a call, an index, a generic type or a path of names.
pub fn is_code(value: &str) -> bool {
    let head = value.split(['(', '[', '<', '{']).next().unwrap_or(value);
    let is_compound = head.len() < value.len() || head.contains(['.', ':']) || head.contains("->");
    let head = head.trim_start_matches(['&', '*', '!', '$', '@']);
    let mut names = head.split(['.', ':', '-', '>', '?', '!']);
    is_compound && names.all(is_identifier)
}

fn is_identifier(name: &str) -> bool {
    name.bytes().all(scan::is_word_byte)
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && !looks_generated(name)
}

/// Returns whether `value` is a UUID.
pub fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && value
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Returns the share of the letters and digits of `value` that are in words, from 0 to 100.
///
/// Names come near 100. Random text in both cases is near 30, and in one case near 50.
pub fn word_percent(value: &str) -> usize {
    let mut total = 0;
    let mut in_words = 0;
    for part in scan::parts(value) {
        total += part.len();
        let has_vowel = part
            .bytes()
            .any(|byte| scan::is_in(byte.to_ascii_lowercase(), "aeiouy"));
        if has_vowel && (3..=14).contains(&part.len()) {
            in_words += part.len();
        }
    }
    100 * in_words / total.max(1)
}

/// Returns how often `value` goes between letters and digits, or from a small letter to a capital.
pub fn switches(value: &str) -> usize {
    let mut count = 0;
    for &[left, right] in value.as_bytes().array_windows() {
        let crosses_digits = left.is_ascii_alphanumeric()
            && right.is_ascii_alphanumeric()
            && left.is_ascii_digit() != right.is_ascii_digit();
        if crosses_digits || (left.is_ascii_lowercase() && right.is_ascii_uppercase()) {
            count += 1;
        }
    }
    count
}

/// Returns whether a machine seems to have made `value`.
///
/// Random text switches at about two characters in five, in any common alphabet. A name switches
/// once a word at most.
pub fn looks_generated(value: &str) -> bool {
    let switches = switches(value);
    if value.len() < 8 || switches < 2 {
        return false;
    }
    // No name runs so many small letters and digits together, however few the digits are.
    let is_one_run = value
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    if is_one_run && value.len() >= 16 {
        return true;
    }
    if 7 * switches < value.len() {
        return false;
    }
    // Short words in camel case switch as often: `myApiKeyId`.
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let most_in_words = if has_digit { 80 } else { 55 };
    word_percent(value) < most_in_words
}

/// Returns whether `value` looks like a password, and like no word: `Winter2024`, `open!sesame`.
pub fn looks_like_password(value: &str) -> bool {
    const TECHNICAL_TERMS: &str = "aes argon base ed es hs http int ipv md oauth pbkdf pkcs rfc rs \
        rsa sha uint utf v win x";

    let Some(first) = scan::parts(value).next() else {
        return false;
    };
    if value.len() < 6 || is_placeholder(value) || is_location(value) || is_code(value) {
        return false;
    }
    if scan::is_one_of(first, TECHNICAL_TERMS) && scan::parts(value).count() <= 3 {
        return false;
    }
    if looks_generated(value) {
        return true;
    }
    // A last `!` or `?` may be the sentence's, and words with `-` or `_` between them are a name.
    let has_inner_symbol = has_symbol(value.trim_end_matches(['!', '?']).trim_matches('*'));
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    value.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && (has_inner_symbol || (has_digit && !value.contains(['-', '_', '/'])))
}
