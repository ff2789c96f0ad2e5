//! Finds a secret that a sentence gives away: "the password is …", 「パスワードは…です」.
//!
//! "The password is wrong" has the same form, and there is no dictionary here. So the value must
//! be in quotes, or look like no word.

use std::ops::Range;

use super::marks::Finding;
use super::names::{self, Secrecy};
use super::scan;
use super::values::{self, Value};

/// Words for a password that are not all ASCII. A first letter that may be a capital is left off.
const OTHER_PASSWORD_WORDS: &str =
    "パスワード 暗証番号 密码 密碼 口令 비밀번호 비번 암호 ароль ontraseña asło ösenord ifre";

/// Words for a token or a key that are not all ASCII, in the same form.
const OTHER_TOKEN_WORDS: &str =
    "トークン キー シークレット 令牌 密钥 密鑰 토큰 키 окен люч chlüssel clé";

/// Words that lead from the name of a secret to its value: "is", "to" and their translations.
const LINKS: &str = "is are was to be now ist lautet est es é è era to jest är er on это -";

/// How many words may come before the value, as in "password for the staging db is …".
const MAX_WORDS_BETWEEN: usize = 6;

/// Adds the secrets that sentences name.
pub fn find(text: &str, words: &[Range<usize>], findings: &mut Vec<Finding>) {
    let mut searched = 0;
    for (keyword, secrecy) in keywords(text, words) {
        if keyword.start < searched {
            continue;
        }
        let after = secret_after(text, keyword.end, secrecy);
        if let Some(span) = after.or_else(|| secret_before(text, keyword.start, secrecy)) {
            searched = span.end;
            findings.push(Finding::new(span, "secret"));
        }
    }
}

/// Returns the words for a secret in `text`, in order.
fn keywords(text: &str, words: &[Range<usize>]) -> Vec<(Range<usize>, Secrecy)> {
    let mut keywords = Vec::new();
    let mut previous = "";
    for span in words {
        let word = &text[span.clone()];
        match ascii_keyword(word) {
            Some(Secrecy::Token) if names::is_harmless_qualifier(previous) => {}
            Some(secrecy) => keywords.push((span.clone(), secrecy)),
            None => {}
        }
        previous = word;
    }
    if text.is_ascii() {
        return keywords;
    }
    for (list, secrecy) in [
        (OTHER_PASSWORD_WORDS, Secrecy::Password),
        (OTHER_TOKEN_WORDS, Secrecy::Token),
    ] {
        for keyword in list.split(' ') {
            for start in scan::occurrences(text, keyword) {
                keywords.push((start..start + keyword.len(), secrecy));
            }
        }
    }
    keywords.sort_by_key(|(span, _)| span.start);
    keywords
}

fn ascii_keyword(word: &str) -> Option<Secrecy> {
    // Every word of a prompt comes here, and a `match` is much faster than a search of a list.
    let mut buffer = [0; 12];
    let lowercase = buffer.get_mut(..word.len())?;
    lowercase.copy_from_slice(word.as_bytes());
    lowercase.make_ascii_lowercase();
    match &*lowercase {
        b"password" | b"passwd" | b"passphrase" | b"passcode" | b"pw" | b"pwd" | b"creds"
        | b"credentials" | b"passwort" | b"kennwort" | b"passe" | b"mdp" | b"clave" | b"senha"
        | b"wachtwoord" | b"haslo" | b"heslo" | b"salasana" | b"passord" | b"parola" => {
            Some(Secrecy::Password)
        }
        b"token" | b"secret" | b"key" | b"apikey" | b"jeton" | b"chave" => Some(Secrecy::Token),
        _ => None,
    }
}

/// Returns the secret in the rest of the sentence whose word for it ends at `end`.
fn secret_after(text: &str, end: usize, secrecy: Secrecy) -> Option<Range<usize>> {
    // A name that goes straight on, as in `password=` or `token.len()`, is code.
    if text[end..].starts_with(['=', '.', '(', '"', '\'', '`', '/', ',', ')', ']', '>']) {
        return None;
    }
    let start = scan::skip_any(scan::within_reach(text, end), end, ":*");
    let rest = &scan::within_reach(text, start)[start..];
    for word in scan::runs(rest, |byte| byte.is_ascii_graphic()).take(MAX_WORDS_BETWEEN + 1) {
        let between = &text[end..start + word.start];
        if ends_sentence(between) {
            return None;
        }
        let value = Value::read(text, start + word.start, "");
        if leads_to_value(between) && is_secret(&value, secrecy, between) {
            return Some(value.span());
        }
    }
    None
}

fn ends_sentence(between: &str) -> bool {
    // A colon at the end of a line announces the next one.
    let words = between.trim_end();
    let breaks_line =
        words.contains('\n') || (between.contains('\n') && !words.ends_with([':', '：']));
    breaks_line
        || between.contains(['。', '、', '，', ';'])
        || between.contains(". ")
        || between.contains(", ")
}

/// Returns whether the words `between` a secret's name and a value say that this is its value.
fn leads_to_value(between: &str) -> bool {
    let between =
        between.trim_end_matches(|letter: char| letter.is_whitespace() || "*「“«".contains(letter));
    let last = between.rsplit(' ').next().unwrap_or(between);
    between.is_empty()
        || between.ends_with([':', '：', 'は', 'を', '是', '为', '為', '는', '은', '—'])
        || scan::is_one_of(last, LINKS)
}

fn is_secret(value: &Value, secrecy: Secrecy, between: &str) -> bool {
    if secrecy != Secrecy::Password {
        return looks_like_token(value.text);
    }
    // Quotes vouch for plain words only after a plain "is": `password "field"` gives nothing away.
    let is_quoted = matches!(value.quote, Some('"' | '\'')) && value.after.starts_with(['"', '\'']);
    if is_quoted && scan::is_one_of(between.trim(), LINKS) {
        return value.text.len() >= 4
            && !values::is_placeholder(value.text)
            && !values::is_ordinary_word(value.text);
    }
    // People give a login as `user:password`.
    let password = value
        .text
        .split_once(':')
        .map_or(value.text, |(_, password)| password);
    !value.text.contains([' ', '='])
        && !values::is_location(value.text)
        && values::looks_like_password(password)
}

/// A UUID does not count, since "the key is …" is as often about a row of a table.
fn looks_like_token(value: &str) -> bool {
    value.len() >= 16
        && value
            .bytes()
            .all(|byte| scan::is_base64_byte(byte) || byte == b'.')
        && values::looks_generated(value)
        && !values::is_uuid(value)
        && !values::is_location(value)
        && !values::is_code(value)
}

/// Returns the secret in "… is my API key" or "… as the password", whose last word is at `start`.
fn secret_before(text: &str, start: usize, secrecy: Secrecy) -> Option<Range<usize>> {
    let before = scan::just_before(text, start);
    let mut words = before.rsplit(' ');
    // The determiner may have a word or two after it: "my new API key".
    words
        .by_ref()
        .take(4)
        .find(|word| scan::is_one_of(word, "the my our"))?;
    if !scan::is_one_of(words.next()?, "is as") {
        return None;
    }
    let value = words
        .next()?
        .rsplit('\n')
        .next()?
        .trim_matches(['"', '\'', '`']);
    let is_secret = match secrecy {
        Secrecy::Password => value.is_ascii() && values::looks_like_password(value),
        Secrecy::Token | Secrecy::Possible => looks_like_token(value),
    };
    if !is_secret {
        return None;
    }
    let value_start = start - before.len() + before.rfind(value)?;
    Some(value_start..value_start + value.len())
}
