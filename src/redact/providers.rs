//! Finds the tokens that services give a shape of their own, so that scanners can find them.
//!
//! Most start with a fixed prefix, and are rows of `providers.txt`. The rest are functions here.

use std::ops::Range;

use super::marks::Finding;
use super::{scan, values};

/// The rows, which are searched as text so that nothing is built when a hook starts.
pub const TABLE: &str = include_str!("providers.txt");

/// No token is shorter than this, with its prefix.
const SHORTEST: usize = 15;

/// The characters that may follow a prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    Hex,
    /// Capitals and digits.
    Upper,
    /// Letters and digits.
    Alphanumeric,
    /// Letters, digits, `_` and `-`.
    Word,
    /// As `Word`, but with capitals, for a prefix that digests and names often start with.
    Mixed,
    /// As `Word`, and `.`.
    Dotted,
    /// As `Dotted`, and `+`, `/` and `=`.
    Base64,
}

impl Alphabet {
    fn named(name: &str) -> Option<Alphabet> {
        match name {
            "hex" => Some(Alphabet::Hex),
            "upper" => Some(Alphabet::Upper),
            "alnum" => Some(Alphabet::Alphanumeric),
            "word" => Some(Alphabet::Word),
            "mixed" => Some(Alphabet::Mixed),
            "dotted" => Some(Alphabet::Dotted),
            "base64" => Some(Alphabet::Base64),
            _ => None,
        }
    }

    fn has(self, byte: u8) -> bool {
        match self {
            Alphabet::Hex => byte.is_ascii_hexdigit(),
            Alphabet::Upper => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Alphabet::Alphanumeric => byte.is_ascii_alphanumeric(),
            Alphabet::Word | Alphabet::Mixed => scan::is_word_byte(byte),
            Alphabet::Dotted => scan::is_word_byte(byte) || byte == b'.',
            Alphabet::Base64 => scan::is_base64_byte(byte) || byte == b'.',
        }
    }

    /// Returns the run of this alphabet at the start of `text`, without a sentence's full stop.
    fn run(self, text: &str) -> &str {
        text[..scan::skip(text, 0, |byte| self.has(byte))].trim_end_matches('.')
    }
}

/// A row of the table.
pub struct Shape {
    /// What the token starts with.
    pub prefix: &'static str,
    /// What the rest is made of.
    pub alphabet: Alphabet,
    /// The least length of the rest.
    pub least: usize,
    /// What the mark calls it.
    pub kind: &'static str,
}

impl Shape {
    /// Reads the row at the start of `row`. A test checks that every row can be read.
    pub fn parse(row: &'static str) -> Option<Shape> {
        let mut fields = row.split_ascii_whitespace();
        Some(Shape {
            prefix: fields.next()?,
            alphabet: Alphabet::named(fields.next()?)?,
            least: fields.next()?.parse().ok()?,
            kind: fields.next()?,
        })
    }

    /// Returns the length of the token of this shape at the start of `text`.
    fn length_in(&self, text: &str) -> Option<usize> {
        let rest = text.strip_prefix(self.prefix)?;
        let body = self.alphabet.run(scan::within_reach(rest, 0));
        if body.len() < self.least || !is_opaque(body) {
            return None;
        }
        if self.alphabet == Alphabet::Mixed && !body.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return None;
        }
        // `cache-key-` before a SHA-256 is not Mailgun's `key-` before 32 digits.
        if self.alphabet == Alphabet::Hex && self.prefix.len() <= 4 && body.len() != self.least {
            return None;
        }
        Some(self.prefix.len() + self.alphabet.run(rest).len())
    }
}

/// Returns whether `body` is neither a name (`sk-spinner-container-large`) nor a row of `x`.
fn is_opaque(body: &str) -> bool {
    let is_elided = body.contains("xxxxxx") || body.contains("XXXXXX") || body.contains("...");
    !is_elided && (values::looks_generated(body) || !is_name(body))
}

fn is_name(text: &str) -> bool {
    // Sixteen random capitals can pass for a word or two, but a name has more than that.
    values::word_percent(text) >= 60 && scan::parts(text).filter(|part| part.len() > 1).count() > 2
}

/// Adds the tokens.
pub fn find(text: &str, findings: &mut Vec<Finding>) {
    let mut searched = 0;
    for run in scan::runs(text, |byte| {
        Alphabet::Base64.has(byte) || matches!(byte, b'~' | b':' | b'|')
    }) {
        if run.len() < SHORTEST || is_only_words(&text[run.clone()]) {
            continue;
        }
        // A token may start after any punctuation: `--key=ghp_…`, `/bot/ghp_…`.
        for part in scan::runs(&text[run.clone()], |byte| byte.is_ascii_alphanumeric()) {
            let start = scan::after_escape(text, run.start + part.start);
            if start < searched || start + SHORTEST > run.end {
                continue;
            }
            if let Some(finding) = token_at(text, start..run.end) {
                searched = finding.span.end;
                findings.push(finding);
            }
        }
    }
}

/// Returns whether `run` is short words and numbers. Most paths are, and need no search.
fn is_only_words(run: &str) -> bool {
    values::switches(run) == 0 && scan::parts(run).all(|part| part.len() < 12)
}

/// Returns the token at the start of `span`.
fn token_at(text: &str, span: Range<usize>) -> Option<Finding> {
    let candidate = &text[span.clone()];
    let (length, kind) = prefixed_token(candidate).or_else(|| unprefixed_token(candidate))?;
    Some(Finding::new(span.start..span.start + length, kind))
}

/// Returns the length and kind of the token at the start of `text`, if the table has its prefix.
fn prefixed_token(text: &str) -> Option<(usize, &'static str)> {
    let row_start = ["\n", text.get(..2)?].concat();
    for at in scan::occurrences(TABLE, &row_start) {
        let shape = Shape::parse(&TABLE[at..])?;
        if let Some(length) = shape.length_in(text) {
            return Some((length, shape.kind));
        }
    }
    None
}

/// Returns the length and kind of a token at the start of `text` whose fixed part is further in.
fn unprefixed_token(text: &str) -> Option<(usize, &'static str)> {
    let near = scan::within_reach(text, 0);
    let (head, tail) = near.split_at(Alphabet::Alphanumeric.run(near).len());
    let (alphabet, kind) = if is_jwt(near) {
        (Alphabet::Dotted, "jwt")
    } else if head.len() == 14 && tail.starts_with(".atlasv1.") {
        (Alphabet::Dotted, "terraform-token")
    } else if is_mailchimp_key(head, tail) {
        (Alphabet::Word, "mailchimp-key")
    } else if head.len() == 6 && tail.get(30..34) == Some("_mmk") {
        (Alphabet::Word, "maxmind-key")
    } else if scan::is_one_of(head, "sc ext") && tail.contains(".acc") && is_opaque(tail) {
        (Alphabet::Base64, "authress-key")
    } else if is_azure_secret(near) {
        let length = scan::skip(text, 0, |byte| Alphabet::Dotted.has(byte) || byte == b'~');
        return Some((length, "azure-secret"));
    } else {
        let kind = numbered_token_kind(head, tail)?;
        let secret = Alphabet::Word.run(&text[head.len() + 1..]);
        return Some((head.len() + 1 + secret.len(), kind));
    };
    Some((alphabet.run(text).len(), kind))
}

/// A JSON Web Token is three parts of base64 with dots between, and `{"` in base64 is `eyJ`.
fn is_jwt(text: &str) -> bool {
    if !text.starts_with("eyJ") {
        return false;
    }
    let token = Alphabet::Dotted.run(text);
    // The second dot of a long one is out of reach.
    token.len() >= 30 && (token.contains(".eyJ") || token.matches('.').count() >= 2)
}

/// A Mailchimp key is 32 hexadecimal digits and a data centre, such as `-us14`.
fn is_mailchimp_key(head: &str, tail: &str) -> bool {
    Alphabet::Hex.run(head).len() == 32
        && matches!(tail.as_bytes(), [b'-', b'u', b's', b'0'..=b'9', ..])
}

/// The secret of an Azure application has a digit and `Q~` after its first three characters.
fn is_azure_secret(text: &str) -> bool {
    text.len() >= 37 && matches!(text.as_bytes(), [_, _, _, b'0'..=b'9', b'Q', b'~', ..])
}

/// Returns the kind of a token that is an account's number, a separator and a secret.
fn numbered_token_kind(head: &str, tail: &str) -> Option<&'static str> {
    // In Telegram's URLs, the token follows `bot` directly.
    let number = head.trim_start_matches("bot");
    if number.len() < 5 || !number.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (separator, rest) = tail.split_at_checked(1)?;
    let secret = Alphabet::Word.run(rest);
    match separator {
        ":" if secret.starts_with('A') && secret.len() >= 34 => Some("telegram-token"),
        "|" if number.len() >= 15 && secret.len() >= 27 => Some("facebook-token"),
        _ => None,
    }
}
