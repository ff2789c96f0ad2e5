//! Applies the regular expressions that a user lists under `redact`.

use std::ops::Range;

use anyhow::{Result, bail};
use regex::Regex;

use super::home::{self, Home};
use super::marks::Finding;

/// A user's expressions.
#[derive(Debug, Default)]
pub struct Patterns(Vec<Regex>);

impl Patterns {
    /// Compiles and adds `patterns`.
    pub fn add(&mut self, patterns: &[String]) -> Result<()> {
        for (number, pattern) in (1..).zip(patterns) {
            match Regex::new(pattern) {
                Ok(regex) => self.0.push(regex),
                Err(error) => bail!("`redact` pattern {number} is invalid: {}", reason(&error)),
            }
        }
        Ok(())
    }

    /// Adds the matches in `text`, and those that it had before its home folder became `~`.
    ///
    /// Journals hold `~` from the start, and `/home/ada/clients/\w+` must apply to them too.
    pub fn find(&self, text: &str, home: Option<&Home>, findings: &mut Vec<Finding>) {
        if self.0.is_empty() {
            return;
        }
        for span in self.matches(text) {
            findings.push(Finding::new(span, "custom"));
        }
        let Some(home) = home else {
            return;
        };
        let tildes = home::tildes(text);
        if tildes.is_empty() {
            return;
        }
        for spelling in home.spellings() {
            let expansion = Expansion::new(text, &tildes, &spelling);
            for span in self.matches(&expansion.text) {
                findings.push(Finding::new(expansion.original(span), "custom"));
            }
        }
    }

    fn matches(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        for regex in &self.0 {
            for found in regex.find_iter(text) {
                if !found.is_empty() {
                    spans.push(found.range());
                }
            }
        }
        spans
    }
}

/// Returns why a pattern is invalid, without the pattern, which may be the secret itself.
fn reason(error: &regex::Error) -> String {
    // The message draws the pattern, and gives the reason on its last line.
    let message = error.to_string();
    let last_line = message.lines().last().unwrap_or(&message);
    last_line.trim_start_matches("error: ").to_owned()
}

/// A text with the home folder in place of each `~` that stands for it.
struct Expansion {
    text: String,
    /// Where the home folder is in `text`, in order.
    homes: Vec<Range<usize>>,
    /// How many bytes longer than `~` the home folder is.
    growth: usize,
}

impl Expansion {
    fn new(original: &str, tildes: &[usize], home: &str) -> Expansion {
        let mut text = String::new();
        let mut homes = Vec::new();
        let mut copied = 0;
        for &tilde in tildes {
            text.push_str(&original[copied..tilde]);
            homes.push(text.len()..text.len() + home.len());
            text.push_str(home);
            copied = tilde + 1;
        }
        text.push_str(&original[copied..]);
        Expansion {
            text,
            homes,
            growth: home.len() - 1,
        }
    }

    /// Returns what `span` was in the original text. Any part of a home folder was the `~`.
    fn original(&self, span: Range<usize>) -> Range<usize> {
        self.original_byte(span.start)..self.original_byte(span.end - 1) + 1
    }

    fn original_byte(&self, at: usize) -> usize {
        let passed = self.homes.partition_point(|home| home.end <= at);
        let at = match self.homes.get(passed) {
            Some(home) => at.min(home.start),
            None => at,
        };
        at - passed * self.growth
    }
}
