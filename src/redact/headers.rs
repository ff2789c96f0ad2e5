//! Finds credentials in the HTTP headers that exist to carry them: `Authorization` and `Cookie`.

use std::ops::Range;

use super::marks::Finding;
use super::{scan, values};

/// What may stand between a header's name and its value, in a log, a command or code.
const BEFORE_VALUE: &str = "\\\"'`]:=>, \t";

/// Adds the credentials that follow the names of these headers among `words`.
pub fn find(text: &str, words: &[Range<usize>], findings: &mut Vec<Finding>) {
    let mut searched = 0;
    for word in words {
        if word.start < searched {
            continue;
        }
        let name = &text[word.clone()];
        if scan::ends_with_any_case(name, "cookie")
            && text[word.end..].starts_with([':', '"', '\''])
        {
            searched = find_cookies(text, word.end, findings);
        } else if let Some(span) = credential_after(text, name, word.end) {
            searched = span.end;
            findings.push(Finding::new(span, "authorization"));
        }
    }
}

/// Returns the credential after `name`, if that is `Authorization` or a bare `Bearer`.
fn credential_after(text: &str, name: &str, end: usize) -> Option<Range<usize>> {
    const SCHEMES: &str = "apikey basic bearer bot digest key negotiate ntlm oauth ssws token";

    let is_bearer = name.eq_ignore_ascii_case("bearer") && text[end..].starts_with(' ');
    if !is_bearer && !scan::ends_with_any_case(name, "authorization") {
        return None;
    }
    let near = scan::within_reach(text, end);
    let start = scan::skip_any(near, end, BEFORE_VALUE);
    if !is_bearer && !text[end..start].contains([':', '=', ',']) {
        return None;
    }
    let first = &text[credential_at(near, start)];
    if is_bearer || !scan::is_one_of(first, SCHEMES) {
        return is_generated(first).then(|| credential_at(text, start));
    }
    // After both the header and a scheme, even a plain word is a credential.
    let start = scan::skip_any(near, start + first.len(), " ");
    let second = &text[credential_at(near, start)];
    (second.len() >= 8 && !values::is_placeholder(second)).then(|| credential_at(text, start))
}

fn credential_at(text: &str, start: usize) -> Range<usize> {
    start..scan::skip(text, start, |byte| {
        scan::is_base64_byte(byte) || scan::is_in(byte, ".~%|")
    })
}

fn is_generated(value: &str) -> bool {
    value.len() >= 12 && values::looks_generated(value)
}

/// Adds each generated value of the header whose name ends at `end`, and returns the header's end.
///
/// A site may call its session anything, so the cookies' names do not count.
fn find_cookies(text: &str, end: usize, findings: &mut Vec<Finding>) -> usize {
    let mut start = scan::skip_any(text, end, BEFORE_VALUE);
    let header_end = scan::skip(text, start, |byte| !scan::is_in(byte, "\r\n\"'`"));
    for cookie in text[start..header_end].split_inclusive([';', ' ']) {
        if let Some((name, value)) = cookie.trim_end_matches([';', ' ', '\\']).split_once('=')
            && is_generated(value)
        {
            let value_start = start + name.len() + 1;
            findings.push(Finding::new(
                value_start..value_start + value.len(),
                "cookie",
            ));
        }
        start += cookie.len();
    }
    header_end
}
