//! Finds values by the name that they are given: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`.
//!
//! Three facts decide: what the name says ([`Secrecy`]), how the value is tied to it ([`Tie`]),
//! and what the value looks like. The less the first two show, the more the third must.

use std::ops::Range;

use super::marks::Finding;
use super::names::{self, Secrecy};
use super::values::{self, Value};
use super::{markup, scan};

/// What stands between a name and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tie {
    /// `name=value`, as in a shell, a URL or a connection string.
    Tight,
    /// `name: value` or `name = value`, which may be a setting, code or a sentence.
    Spaced,
    /// `--name value`, or markup that has room for nothing but a value.
    Explicit,
    /// `NAME value` or `"name", "value"`, which may be no more than neighbours.
    Loose,
}

/// Adds the values that follow the names of secrets among `words`.
pub fn find(text: &str, words: &[Range<usize>], findings: &mut Vec<Finding>) {
    let mut searched = 0;
    for word in words {
        if word.start < searched || word.len() < 2 {
            continue;
        }
        if let Some(span) = secret_after(text, word.clone()) {
            searched = span.end;
            findings.push(Finding::new(span, "secret"));
        }
    }
}

fn secret_after(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let before = &text[..word.start];
    let is_tag = before.ends_with(['<', ':']);
    if !is_tag && is_plain_word_in_sentence(name, &text[word.end..]) {
        return None;
    }
    if let Some(span) = password_after_user(text, word.clone()) {
        return Some(span);
    }
    let secrecy = secrecy_in_place(text, word.clone())?;
    if let Some(span) = markup::element_text(text, word.clone()) {
        let content = &text[span.clone()];
        return is_secret_literal(secrecy, content).then_some(span);
    }
    let (tie, start) = tie_after(scan::within_reach(text, word.end), word.clone())?;
    let value = Value::read(text, start, stops(name, before, tie));
    if !is_secret(name, secrecy, tie, &value) {
        return None;
    }
    let mut span = value.span();
    // A connection string needs no quotes around a space: `Uid=sa;Password=open sesame;`.
    if tie == Tie::Tight && before.ends_with(';') && value.quote.is_none() {
        let near = scan::within_reach(text, span.end);
        let end = scan::skip(near, span.end, |byte| !scan::is_in(byte, ";=\n\"'"));
        if text[end..].starts_with(';') {
            span.end = end;
        }
    }
    Some(span)
}

/// Returns the second string of `login("ada", "…")` or `auth=("ada", "…")`.
fn password_after_user(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    if name != "login" && !scan::ends_with_any_case(name, "auth") {
        return None;
    }
    let bracket = scan::skip_any(text, word.end, " =");
    if !text[bracket..].starts_with('(') {
        return None;
    }
    let user = Value::read(text, bracket + 1, "");
    let rest = user.after.strip_prefix(user.quote?)?.strip_prefix(',')?;
    let password = Value::read(text, text.len() - rest.trim_start().len(), "");
    let is_secret = password.quote.is_some() && is_secret_literal(Secrecy::Password, password.text);
    is_secret.then(|| password.span())
}

/// Returns whether `word` is a word of prose with another after it, which `prose` looks at.
///
/// Most words are, and this spares them the search of every list of names.
fn is_plain_word_in_sentence(word: &str, after: &str) -> bool {
    let is_plain = word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let has_no_sign = match after.as_bytes() {
        [b' ', next, ..] => !scan::is_in(*next, " =:?|{"),
        [next, ..] => !scan::is_in(*next, "=:\"'`\\*]>(<\t"),
        [] => true,
    };
    is_plain && has_no_sign && !word.starts_with('-') && !word.ends_with("token")
}

/// Returns what the name at `word` says of its value, given what stands before it.
fn secrecy_in_place(text: &str, word: Range<usize>) -> Option<Secrecy> {
    let name = &text[word.clone()];
    let before = &text[..word.start];
    // In a query, `code` is what an OAuth server sends back.
    if name == "code" && before.ends_with(['?', '&']) {
        return Some(Secrecy::Possible);
    }
    // The first word counts too in "API key" and "cache key".
    if name.eq_ignore_ascii_case("key") && before.ends_with([' ', '.']) {
        let start = scan::skip_back(text, word.start - 1, scan::is_word_byte);
        return names::secrecy(&text[start..word.end]);
    }
    names::secrecy(name)
}

/// Returns the characters that end a value with no quotes.
fn stops(name: &str, before: &str, tie: Tie) -> &'static str {
    if before.ends_with(['?', '&', '#']) {
        "&"
    } else if tie == Tie::Tight && !names::is_variable(name) {
        ";&,"
    } else {
        // A variable or a setting has its line to itself, and a password may hold any of these.
        ""
    }
}

/// Returns how a value is tied to the name at `word`, and where the value or its quote starts.
fn tie_after(text: &str, word: Range<usize>) -> Option<(Tie, usize)> {
    let name = &text[word.clone()];
    if let Some(start) = markup::paired_value(text, word.end) {
        return Some((Tie::Explicit, start));
    }
    // The name may be in quotes, brackets or Markdown's stars.
    let closed = scan::skip_any(text, word.end, "\\\"'`]*");
    let sign_start = scan::skip_any(text, closed, " \t");
    let mut sign_end = scan::skip_any(text, sign_start, ":=>,|?(");
    let sign = &text[sign_start..sign_end];
    if text[sign_end..].starts_with("** ") {
        sign_end += 2;
    }
    let start = scan::skip_any(text, sign_end, " \t");
    let is_quoted = text[start..].starts_with(['"', '\'']);
    match sign {
        "=" if start == word.end + 1 => Some((Tie::Tight, start)),
        // In `NAME= command`, the variable is empty.
        "=" if sign_start == word.end && names::is_variable(name) => None,
        ":" => Some((Tie::Spaced, after_colon(text, start))),
        "=" | ":=" | "=>" | "?=" => Some((Tie::Spaced, start)),
        // A default in code: `env.SECRET || "…"`.
        "||" | "??" if is_quoted => Some((Tie::Spaced, start)),
        "(" if is_quoted && name.starts_with("set") => Some((Tie::Spaced, start)),
        "," if closed > word.end && is_quoted => Some((Tie::Loose, start)),
        "" if closed > word.end || start == closed => None,
        "" if name.starts_with('-') => Some((Tie::Explicit, start)),
        // SQL: `CREATE ROLE app PASSWORD '…'`.
        "" if name == "PASSWORD" && is_quoted => Some((Tie::Explicit, start)),
        "" => Some((Tie::Loose, start)),
        _ => None,
    }
}

/// Passes over what may come between a colon and the value: a type, or YAML's `>-` and a new line.
fn after_colon(text: &str, start: usize) -> usize {
    let indicator_end = scan::skip_any(text, start, "|>-+");
    if indicator_end > start && text[indicator_end..].starts_with(['\r', '\n']) {
        return scan::skip_any(text, indicator_end, "\r\n ");
    }
    let type_end = scan::skip(text, start, |byte| {
        byte.is_ascii_alphanumeric() || scan::is_in(byte, " &'_.<>[]|?")
    });
    let has_literal = ["= \"", "= '", "= `"]
        .iter()
        .any(|sign| text[type_end..].starts_with(sign));
    if has_literal { type_end + 2 } else { start }
}

fn is_secret(name: &str, secrecy: Secrecy, tie: Tie, value: &Value) -> bool {
    if tie == Tie::Loose {
        // A UUID beside a name is most often an id, unless the name is sure.
        let is_sure_uuid = secrecy != Secrecy::Possible && values::is_uuid(value.text);
        return is_sure_uuid || is_secret_literal(Secrecy::Possible, value.text);
    }
    if value.quote.is_some() {
        // In `"token: " + token + "…"`, the quote closes a string.
        let closes_string = value.text.starts_with([' ', ',', ')', ';', '.', '+']);
        // Markdown puts code in backticks.
        let is_inline_code = value.quote == Some('`') && values::is_code(value.text);
        return !closes_string && !is_inline_code && is_secret_literal(secrecy, value.text);
    }
    is_secret_literal(secrecy, value.text) && !may_be_code_or_prose(name, secrecy, tie, value)
}

/// Returns whether `value` is a secret, given that it is meant as it stands and is not code.
fn is_secret_literal(secrecy: Secrecy, value: &str) -> bool {
    if value.len() < 4 || values::is_placeholder(value) || values::is_ordinary_word(value) {
        return false;
    }
    if values::is_location(value) || is_message(value) || is_version(value) {
        return false;
    }
    match secrecy {
        Secrecy::Password => true,
        // A leading `#` is a colour: design systems have tokens too.
        Secrecy::Token => value.len() >= 8 && !value.starts_with('#'),
        Secrecy::Possible => {
            value.len() >= 10
                && values::looks_generated(value)
                && !value.contains(' ')
                && !values::is_uuid(value)
                && !values::is_code(value)
        }
    }
}

/// Returns whether `value` is the version of a package, which may be named for passwords.
fn is_version(value: &str) -> bool {
    value.contains('.')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_digit() || scan::is_in(byte, ".^~"))
}

/// Returns whether `value` is a label or an error that is filed under the name of its field.
fn is_message(value: &str) -> bool {
    const SUBJECTS: &str = "enter invalid key must password required token";
    let has_subject = scan::parts(value).any(|part| scan::is_one_of(part, SUBJECTS));
    let is_translated = !value.bytes().any(|byte| byte.is_ascii_alphanumeric());
    is_translated || (value.contains(' ') && has_subject)
}

/// Returns whether a value with no quotes may be a variable, a type or the start of a sentence.
fn may_be_code_or_prose(name: &str, secrecy: Secrecy, tie: Tie, value: &Value) -> bool {
    let text = value.text;
    let is_exported = tie == Tie::Tight && names::is_variable(name);
    if values::is_code(text) {
        // A password may have a dot or a bracket. Code that sets a variable seldom has a digit.
        let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
        return !(is_exported && has_digit && !value.after.starts_with(['"', '\'']));
    }
    if is_exported || values::looks_generated(text) {
        return false;
    }
    if secrecy == Secrecy::Password && values::looks_like_password(text) {
        return false;
    }
    // What is left is a word. In code it has more after it, or is written like a name.
    let is_name = text.contains('_') || text.starts_with(['-', '&', '*', '(', '!', '=']);
    if is_name || value.after.starts_with([',', ')']) {
        return true;
    }
    match tie {
        Tie::Tight => false,
        Tie::Explicit => text.len() < 6,
        Tie::Spaced | Tie::Loose => {
            let is_setting = secrecy == Secrecy::Password || names::is_variable(name);
            // Types and variables have capitals: `SecretString`, `newPassword`, `String!`.
            let has_capital = text.bytes().any(|byte| byte.is_ascii_uppercase());
            let is_type = has_capital && (!text.ends_with('!') || text.len() < 10);
            !is_setting || !value.ends_line() || text.len() < 8 || is_type
        }
    }
}
