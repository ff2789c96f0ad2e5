//! Secrets that can be told by their shape: provider tokens, JWTs, private keys and passwords in
//! URLs.

use super::assignments::{is_placeholder, looks_random};
use super::{Finding, run_end};

/// A kind, its prefixes, and the least number of characters after the prefix.
const TOKENS: &[(&str, &str, usize)] = &[
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 20),
    ("gitlab-token", "glpat- glptt- gldt- glrt- glcbt-", 16),
    ("anthropic-key", "sk-ant-", 20),
    (
        "api-key",
        "sk- gsk_ xai- pplx- r8_ lin_api_ sbp_ tskey- ntn_ dop_v1_ shpat_ shpss_ glsa_ hvs.",
        20,
    ),
    (
        "stripe-key",
        "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
        16,
    ),
    (
        "slack-token",
        "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-",
        10,
    ),
    ("aws-key", "AKIA ASIA", 16),
    ("google-key", "AIza GOCSPX- ya29.", 24),
    ("npm-token", "npm_", 30),
    ("pypi-token", "pypi-", 40),
    ("huggingface-token", "hf_", 30),
    ("docker-token", "dckr_pat_", 20),
    ("sendgrid-key", "SG.", 40),
    ("age-key", "AGE-SECRET-KEY-", 40),
];

const WEBHOOKS: &[&str] = &["hooks.slack.com/services/", "discord.com/api/webhooks/"];

pub(super) fn find(text: &str, findings: &mut Vec<Finding>) {
    tokens(text, findings);
    private_keys(text, findings);
    url_passwords(text, findings);
    for (start, host) in WEBHOOKS.iter().flat_map(|host| text.match_indices(host)) {
        let start = start + host.len();
        findings.push((
            start..run_end(text, start, |byte| is_token_byte(byte) || byte == b'/'),
            "webhook",
        ));
    }
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn tokens(text: &str, findings: &mut Vec<Finding>) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        // The letters of `\n` and `%20` in pasted output do not belong to the word after them.
        at += match bytes[at..] {
            [b'\\', b'n' | b't' | b'r', ..] => 2,
            [b'%', high, low, ..] if high.is_ascii_digit() && low.is_ascii_hexdigit() => 3,
            [byte, ..] if !byte.is_ascii_alphanumeric() => 1,
            _ => {
                let end = run_end(text, at, |byte| is_token_byte(byte) || byte == b'.');
                findings.extend(token_in(text, at, end));
                end - at
            }
        };
    }
}

/// Finds a token in the word `start..end`: at its start, or after a mark in it, as in
/// `--key-ghp_…`.
fn token_in(text: &str, start: usize, end: usize) -> Option<Finding> {
    const SHORTEST: usize = 15;
    const MAX_PARTS: usize = 8;
    let word = text[start..end].trim_end_matches('.');
    let parts = std::iter::once(0).chain(word.match_indices(['_', '-', '.']).map(|(at, _)| at + 1));
    parts
        .take(MAX_PARTS)
        .take_while(|at| word.len() - at >= SHORTEST)
        .find_map(|at| {
            let (length, kind) = token(&word[at..])?;
            Some((start + at..start + at + length, kind))
        })
}

fn token(word: &str) -> Option<(usize, &'static str)> {
    if word.starts_with("eyJ") && word.len() >= 30 && word.matches('.').count() >= 2 {
        return Some((word.len(), "jwt"));
    }
    TOKENS.iter().find_map(|&(kind, prefixes, least)| {
        let prefix = prefixes
            .split(' ')
            .find(|prefix| word.starts_with(prefix))?;
        let end = if prefix.ends_with('.') {
            word.len()
        } else {
            run_end(word, prefix.len(), is_token_byte)
        };
        let body = &word[prefix.len()..end];
        // `sk-spinner-container-large` and `npm_config_registry` are names: short words of one
        // case.
        let is_name = body.contains(['_', '-'])
            && body.split(['_', '-']).all(|part| part.len() < 16)
            && !body.bytes().any(|byte| byte.is_ascii_uppercase())
            && body.bytes().filter(u8::is_ascii_digit).count() < 6;
        (body.len() >= least && !is_name).then_some((end, kind))
    })
}

/// A block with no end line is cut where its base64 stops.
fn private_keys(text: &str, findings: &mut Vec<Finding>) {
    let mut at = 0;
    while let Some(found) = text[at..].find("-----BEGIN ") {
        let start = at + found;
        let label = start + "-----BEGIN ".len();
        at = run_end(text, label, |byte| {
            byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
        });
        if !text[label..at].contains("PRIVATE KEY") {
            continue;
        }
        let footer = format!("-----END {}-----", &text[label..at]);
        let limit = text[at..]
            .find("-----BEGIN ")
            .map_or(text.len(), |next| at + next);
        at = match text[at..limit].find(&footer) {
            Some(found) => at + found + footer.len(),
            None => {
                let lines = text[at..limit].split_inclusive('\n');
                at + lines
                    .take_while(|line| !line.trim().contains(' '))
                    .map(str::len)
                    .sum::<usize>()
            }
        };
        findings.push((start..at, "private-key"));
    }
}

fn url_passwords(text: &str, findings: &mut Vec<Finding>) {
    /// How far a password with a slash in it is followed.
    const MAX_LOGIN: usize = 256;
    let ends_url = |c: char| c.is_ascii_whitespace() || "\"'`<>".contains(c);
    for (start, _) in text.match_indices("://") {
        let (start, rest) = (start + 3, &text[start + 3..]);
        let authority = rest
            .split(|c| ends_url(c) || c == '/')
            .next()
            .unwrap_or_default();
        // A slash ends the host, unless a password that nobody has escaped holds it. No port has a
        // letter.
        let with_slash = || {
            let port = authority.split_once(':')?.1;
            let (login, _) = rest[..rest.floor_char_boundary(MAX_LOGIN)]
                .split(ends_url)
                .next()?
                .split_once('@')?;
            let is_port = port.bytes().all(|byte| byte.is_ascii_digit()) || is_placeholder(port);
            login.split_once(':').filter(|(user, password)| {
                !is_port && !user.starts_with('[') && looks_random(password)
            })
        };
        let login = authority
            .rsplit_once('@')
            .map_or_else(with_slash, |(login, _)| login.split_once(':'));
        if let Some((user, password)) = login.filter(|(_, password)| !is_placeholder(password)) {
            let start = start + user.len() + 1;
            findings.push((start..start + password.len(), "password"));
        }
    }
}
