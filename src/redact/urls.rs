//! Finds secrets in the login or the path of a URL. Those in a query have names, like any setting.

use std::ops::Range;

use super::marks::Finding;
use super::{scan, values};

/// The starts of URLs whose path is all that it takes to use them.
const SECRET_PATHS: &str = "hooks.slack.com/services/ hooks.slack.com/workflows/ \
    hooks.slack.com/triggers/ discord.com/api/webhooks/ discordapp.com/api/webhooks/ \
    webhook.office.com/webhookb2/ hooks.zapier.com/hooks/catch/ infura.io/v3/ alchemy.com/v2/";

/// Adds the secrets in URLs, and in the connection strings that are shaped like them.
pub fn find(text: &str, findings: &mut Vec<Finding>) {
    for at in scan::occurrences(text, "://") {
        if let Some(span) = login_secret(text, at + "://".len()) {
            findings.push(Finding::new(span, "password"));
        }
    }
    // Go's MySQL driver has no scheme: `user:password@tcp(host)/db`.
    for at in scan::occurrences(text, "@tcp(") {
        let start = scan::skip_back(text, at, |byte| is_url_byte(byte) && byte != b'(');
        if let Some(span) = password_in(text, start..at, ':') {
            findings.push(Finding::new(span, "password"));
        }
    }
    // Oracle has a slash: `jdbc:oracle:thin:user/password@host`.
    for at in scan::occurrences(text, ":thin:") {
        let end = scan::skip(scan::within_reach(text, at), at, |byte| {
            is_url_byte(byte) && byte != b'@'
        });
        if text[end..].starts_with('@')
            && let Some(span) = password_in(text, at..end, '/')
        {
            findings.push(Finding::new(span, "password"));
        }
    }
    if text.contains(".com/") || text.contains(".io/") {
        find_secret_paths(text, findings);
    }
}

fn find_secret_paths(text: &str, findings: &mut Vec<Finding>) {
    for prefix in SECRET_PATHS.split(' ') {
        for at in scan::occurrences(text, prefix) {
            let start = at + prefix.len();
            let end = scan::skip(text, start, |byte| {
                scan::is_base64_byte(byte) || byte == b'@'
            });
            if end - start >= 16 {
                findings.push(Finding::new(start..end, "webhook"));
            }
        }
    }
}

fn is_url_byte(byte: u8) -> bool {
    byte.is_ascii_graphic() && !scan::is_in(byte, "\"'`<>")
}

/// Returns the secret in the login of the URL whose authority starts at `start`.
fn login_secret(text: &str, start: usize) -> Option<Range<usize>> {
    let authority_end = scan::skip(text, start, |byte| is_url_byte(byte) && byte != b'/');
    let authority = &text[start..authority_end];
    // The last `@` ends the login, since people do not escape one in a password.
    let Some((login, _)) = authority.rsplit_once('@') else {
        return password_with_slash(text, start, authority);
    };
    login_secret_in(text, start..start + login.len())
}

/// Returns the secret in a `user:password`, or the user if that is itself a key.
pub fn login_secret_in(text: &str, login: Range<usize>) -> Option<Range<usize>> {
    let user = text[login.clone()].split(':').next()?;
    let password = password_in(text, login.clone(), ':');
    if user.len() >= 16 && values::looks_generated(user) && !user.contains(['@', '.']) {
        let end = password.map_or(login.start + user.len(), |password| password.end);
        return Some(login.start..end);
    }
    password
}

/// Returns what follows the first `separator` in `login`, unless it is a placeholder.
pub fn password_in(text: &str, login: Range<usize>, separator: char) -> Option<Range<usize>> {
    let (_, password) = text[login.clone()].split_once(separator)?;
    if values::is_placeholder(password) {
        return None;
    }
    Some(login.end - password.len()..login.end)
}

/// Returns a password with a slash that nobody escaped, which makes it look like a port and a path.
fn password_with_slash(text: &str, start: usize, authority: &str) -> Option<Range<usize>> {
    let (host, port) = authority.split_once(':')?;
    let is_port = port.bytes().all(|byte| byte.is_ascii_digit()) || values::is_placeholder(port);
    // An IPv6 address has colons of its own.
    if is_port || host.starts_with('[') {
        return None;
    }
    let near = scan::within_reach(text, start);
    let end = scan::skip(near, start, |byte| is_url_byte(byte) && byte != b'@');
    if !text[end..].starts_with('@') {
        return None;
    }
    let password = password_in(text, start..end, ':')?;
    values::looks_generated(&text[password.clone()]).then_some(password)
}
