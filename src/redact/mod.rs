//! Removes secrets from text. Pure.
//!
//! The built-in rules are plain scanners, not regular expressions: they run in every prompt hook,
//! and compiling a few dozen expressions would take longer than the rest of the hook. Each goes by
//! a secret's *shape* or by the name that it is given, never by entropy alone, so commit ids, UUIDs
//! and paths stay as they are.

mod assignments;
mod shapes;

#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::{Context, Result};
use regex_lite::Regex;

/// A secret's place in the text, and its kind.
type Finding = (Range<usize>, &'static str);

const MARK: &str = "[redacted:";

/// Replaces secrets by `[redacted:<kind>]`, and the home folder by `~`.
#[derive(Debug, Default)]
pub struct Redactor {
    home: Option<String>,
    patterns: Vec<Regex>,
}

impl Redactor {
    /// The built-in rules.
    pub fn new(home: Option<&std::path::Path>) -> Self {
        let home = home
            .and_then(|home| home.to_str())
            .map(|home| home.trim_end_matches(['/', '\\']).to_owned());
        Redactor {
            home: home.filter(|home| home.len() > 3),
            patterns: Vec::new(),
        }
    }

    /// Adds the user's own regular expressions.
    pub fn with_patterns(mut self, patterns: &[String]) -> Result<Self> {
        for (number, pattern) in (1..).zip(patterns) {
            // The pattern is not quoted: it may be the secret itself.
            let compiled = Regex::new(pattern)
                .with_context(|| format!("`redact` pattern {number} is invalid"))?;
            self.patterns.push(compiled);
        }
        Ok(self)
    }

    /// Returns `text` without its secrets.
    pub fn redact(&self, text: &str) -> String {
        let mut findings = Vec::new();
        shapes::find(text, &mut findings);
        assignments::find(text, &mut findings);
        for pattern in &self.patterns {
            findings.extend(
                pattern
                    .find_iter(text)
                    .map(|found| (found.range(), "custom")),
            );
        }
        findings.retain(|(span, _)| !span.is_empty() && !text[span.clone()].starts_with(MARK));
        findings.sort_by_key(|(span, _)| span.start);

        let mut redacted = String::with_capacity(text.len());
        let mut at = 0;
        for (span, kind) in findings {
            if span.start >= at {
                redacted.extend([&text[at..span.start], MARK, kind, "]"]);
            }
            at = at.max(span.end);
        }
        redacted.push_str(&text[at..]);
        match &self.home {
            Some(home) => shorten_home(&redacted, home),
            None => redacted,
        }
    }
}

fn shorten_home(text: &str, home: &str) -> String {
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let mut shortened = String::with_capacity(text.len());
    let mut at = 0;
    for (start, _) in text.match_indices(home) {
        let end = start + home.len();
        if !text[..start].ends_with(|c| is_name(c) || c == '.') && !text[end..].starts_with(is_name)
        {
            shortened.extend([&text[at..start], "~"]);
            at = end;
        }
    }
    shortened + &text[at..]
}

/// The end of the run of bytes from `start` on for which `belongs` holds.
fn run_end(text: &str, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    start
        + text.as_bytes()[start..]
            .iter()
            .take_while(|&&byte| belongs(byte))
            .count()
}
