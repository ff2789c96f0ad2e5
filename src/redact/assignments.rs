//! Secrets that can be told by the name that they are given: `DB_PASSWORD=…`, `"apiKey": "…"`,
//! `Authorization: …`.

use super::{Finding, run_end};

/// The last word of a secret's name, or its last two run together.
const NAMES: &[&str] = &[
    "secret",
    "token",
    "password",
    "passwd",
    "passphrase",
    "pass",
    "credential",
    "credentials",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "signingkey",
    "encryptionkey",
    "masterkey",
    "accountkey",
    "keybase",
];
const SCHEMES: &[&str] = &["bearer", "basic", "token", "digest", "negotiate", "apikey"];
/// Longer values are not looked at whole, which keeps the search linear.
const MAX_VALUE: usize = 8 << 10;
const MAX_WEAK_VALUE: usize = 512;
/// The longest type that a declaration is taken to have.
const MAX_TYPE: usize = 40;

pub(super) fn find(text: &str, findings: &mut Vec<Finding>) {
    let mut at = 0;
    let mut last = 0..0;
    while at < text.len() {
        let end = run_end(text, at, |byte| {
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
        });
        if end == at {
            at += 1;
            continue;
        }
        // `API key` is one name.
        let is_second_word =
            text[at..end].eq_ignore_ascii_case("key") && text[last.end..at] == *" ";
        let found = value_after(
            text,
            &text[if is_second_word { last.start } else { at }..end],
            end,
        );
        let next = found.as_ref().map_or(end, |(span, _)| span.end);
        (at, last) = (next, if found.is_some() { next..next } else { at..end });
        findings.extend(found);
    }
}

/// Whether `value` only stands for a secret: `$TOKEN`, `<your key>`, `{password}`, `****`.
pub(super) fn is_placeholder(value: &str) -> bool {
    let variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || name
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    });
    variable || value.starts_with(['<', '{']) || value.bytes().all(|byte| b"*xX.".contains(&byte))
}

/// How surely a name, and what joins it to a value, say that the value is a secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hint {
    /// The value must look like one too: `TOKEN_URL=…`, `["DB_PASSWORD", "…"]`.
    Weak,
    Strong,
}

fn skip(text: &str, at: usize, bytes: &[u8]) -> usize {
    run_end(text, at, |byte| bytes.contains(&byte))
}

/// Returns the secret that follows `name`, which ends at `end`.
fn value_after(text: &str, name: &str, end: usize) -> Option<Finding> {
    let credential = |at| {
        at..run_end(text, at, |byte| {
            byte.is_ascii_alphanumeric() || b"+/=._~-".contains(&byte)
        })
    };
    if name == "Bearer" {
        let span = credential(skip(text, end, b" "));
        return (span.len() >= 16 && looks_random(&text[span.clone()]))
            .then_some((span, "authorization"));
    }
    if matches!(name, "-u" | "--user") {
        return login_password(text, skip(text, end, b" =\"'"));
    }

    let is_variable = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let (opening, joint) = joint_after(text, name, end, is_variable)?;
    let start = skip(text, opening, b"\\\"'`");
    if name.to_ascii_lowercase().ends_with("authorization") && joint == Hint::Strong {
        let first = credential(start);
        let has_scheme = SCHEMES
            .iter()
            .any(|scheme| scheme.eq_ignore_ascii_case(&text[first.clone()]));
        let span = if has_scheme {
            credential(skip(text, first.end, b" "))
        } else {
            first
        };
        let value = &text[span.clone()];
        return (value.len() >= 8 && (has_scheme || looks_random(value)))
            .then_some((span, "authorization"));
    }

    let hint = name_hint(name, is_variable)?.min(joint);
    let is_tight = text[end..start] == *"=";
    let is_exported = is_tight && is_variable;
    let limit = if hint == Hint::Weak {
        MAX_WEAK_VALUE
    } else {
        MAX_VALUE
    };
    let rest = &text[start..text.floor_char_boundary(start + limit)];
    let quote = text[opening..start].chars().rfind(|&c| c != '\\');
    let length = match quote {
        Some(quote) => rest.find([quote, '\n']),
        None => rest.find(|c: char| match c {
            ',' | ';' => !is_exported,
            '&' => !is_variable,
            '<' => joint == Hint::Weak,
            _ => !c.is_ascii_graphic() || "\"'`".contains(c),
        }),
    };
    let (value, after) = rest.split_at(length.unwrap_or(rest.len()));
    let value = value.trim_end_matches('\\');
    let value = if quote.is_some() {
        value
    } else {
        value.trim_end_matches(['.', ',', ';', ')', '}'])
    };
    // A line of a settings file holds no code, so a word is a password there. In code, it is a
    // variable.
    let is_setting = || {
        (is_tight || is_variable)
            && (after.is_empty() || after.starts_with(['\r', '\n', ';']))
            && value.len() >= 8
            && !value.contains('_')
            && !value.eq_ignore_ascii_case(name)
    };
    let is_random_alone = || looks_random(value) && !value.contains('_');
    let is_secret = value.len() >= 4
        && !is_placeholder(value)
        && match quote {
            _ if hint == Hint::Weak => {
                value.len() >= 12
                    && is_random_alone()
                    && !value.contains(' ')
                    && !value.contains("://")
                    && !value.starts_with(['/', '.', '~'])
                    && !is_code(value)
            }
            Some(_) => opening + 1 != start || !value.starts_with(' '),
            None if is_code(value) => {
                is_exported && is_random_alone() && after.trim_start_matches(['\"', '\'']) == after
            }
            None => looks_random(value) || is_exported || is_setting(),
        };
    is_secret.then_some((start..start + value.len(), "secret"))
}

/// Passes over what joins `name` to its value: the quotes or Markdown around it, a type, and a
/// sign.
fn joint_after(text: &str, name: &str, end: usize, is_variable: bool) -> Option<(usize, Hint)> {
    let closed = skip(text, end, b"\\\"'`]*");
    let sign = skip(text, closed, b" \t");
    let after_sign = skip(text, sign, b":=>,");
    let opening = skip(
        text,
        after_sign
            + if text[after_sign..].starts_with("** ") {
                2
            } else {
                0
            },
        b" \t",
    );
    let after_type = || {
        let rest = text[opening..].bytes().take(MAX_TYPE);
        let length = rest
            .take_while(|byte| byte.is_ascii_alphanumeric() || b" &'_.<>[]|?".contains(byte))
            .count();
        let value = skip(
            text,
            opening + length + usize::from(text[opening + length..].starts_with('=')),
            b" ",
        );
        let is_typed =
            text[opening..value].contains(" = ") && text[value..].starts_with(['"', '\'', '`']);
        is_typed.then_some(value)
    };
    match &text[sign..after_sign] {
        ":" => Some((after_type().unwrap_or(opening), Hint::Strong)),
        "=" | ":=" | "=>" => Some((opening, Hint::Strong)),
        "" if sign > end && name.starts_with("--") => Some((opening, Hint::Strong)),
        // `ENV NAME value`, `<name>value</name>` and `define('NAME', 'value')`.
        "" if sign > closed && is_variable => Some((opening, Hint::Weak)),
        ">" if sign == end => Some((opening, Hint::Weak)),
        "," if closed > end => Some((opening, Hint::Weak)),
        _ => None,
    }
}

/// The password in a `user:password` at `start`.
fn login_password(text: &str, start: usize) -> Option<Finding> {
    let rest = &text[start..text.floor_char_boundary(start + MAX_WEAK_VALUE)];
    let (user, password) = rest
        .split(|c: char| !c.is_ascii_graphic() || "\"'`".contains(c))
        .next()?
        .split_once(':')?;
    let start = start + user.len() + 1;
    (looks_random(password) && !is_placeholder(password) && !password.starts_with("//"))
        .then_some((start..start + password.len(), "password"))
}

fn name_hint(name: &str, is_variable: bool) -> Option<Hint> {
    let joined: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .collect::<String>()
        .to_ascii_lowercase();
    let is_word = |word: &str| {
        let start = name.len().saturating_sub(word.len());
        start == 0
            || name[..start].ends_with(['_', '-'])
            || name[start..].starts_with(char::is_uppercase)
    };
    let is_last =
        |&word: &&str| joined.ends_with(word) && (word != "pass" || (is_variable && is_word(word)));
    let is_part =
        |part: &str| part == "KEY" || NAMES.iter().any(|word| word.eq_ignore_ascii_case(part));
    if NAMES.iter().any(is_last)
        || (is_variable && (name.ends_with("_PWD") || name.contains("SECRET_")))
    {
        Some(Hint::Strong)
    } else {
        (is_variable && name.contains('_') && name.split('_').any(is_part)).then_some(Hint::Weak)
    }
}

/// Whether `value` is a call, an index, a path of names or a literal of some language.
fn is_code(value: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && part
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && part.bytes().filter(u8::is_ascii_digit).count() <= 2
    };
    let head = value
        .split(['(', '[', '<'])
        .next()
        .unwrap_or(value)
        .trim_start_matches(['&', '*']);
    let mut names = head.split(['.', ':']).filter(|part| !part.is_empty());
    let is_compound = head.len() < value.len() || head.contains(['.', ':']);
    (is_compound && names.all(is_name))
        || ["true", "false", "null", "none"].contains(&&*value.to_ascii_lowercase())
}

/// Whether `value` mixes letters and digits, unlike a word or a number.
pub(super) fn looks_random(value: &str) -> bool {
    let is_snake_case = value.contains('_')
        && value.split('_').all(|part| {
            part.bytes().all(|b| b.is_ascii_digit()) || part.bytes().all(|b| b.is_ascii_lowercase())
        });
    value.len() >= 7
        && value.bytes().any(|byte| byte.is_ascii_digit())
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
        && !is_snake_case
}
