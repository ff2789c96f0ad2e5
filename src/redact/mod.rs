//! Removes secrets from text. Pure.
//!
//! Each rule adds [`Finding`]s, the spans that it takes for secrets, and [`Redactor`] puts a mark
//! in their place. A secret gives itself away in one of three ways:
//!
//! - by its shape: `providers`, `key_blocks` and `random`;
//! - by its name: `assignments`, `markup` and `prose`, which ask `names` and `values`;
//! - by its place: `urls`, `headers` and `commands`.
//!
//! The built-in rules run in every prompt hook, a process that lives for about 3 ms. So they are
//! plain scanners, since compiling expressions would take longer than the rest of the hook. Their
//! tables are single strings, since the loader must fix up every pointer in a static table.

mod assignments;
mod commands;
mod headers;
mod home;
mod key_blocks;
mod marks;
mod markup;
mod names;
mod patterns;
mod prose;
mod providers;
mod random;
mod scan;
#[cfg(test)]
mod tests;
mod urls;
mod values;

use std::path::Path;

use anyhow::Result;

use home::Home;
use marks::{Finding, Marks};
use patterns::Patterns;

/// How often the rules may change a text before it is given up. Real text needs one or two passes.
const MAX_PASSES: usize = 8;

/// Replaces secrets by `[redacted:<kind>]`, and the home folder by `~`.
#[derive(Debug, Default)]
pub struct Redactor {
    home: Option<Home>,
    patterns: Patterns,
}

impl Redactor {
    /// Returns a redactor with the built-in rules, for the person whose home folder is `home`.
    pub fn new(home: Option<&Path>) -> Self {
        Redactor {
            home: home.and_then(Home::new),
            patterns: Patterns::default(),
        }
    }

    /// Adds the user's own regular expressions.
    pub fn with_patterns(mut self, patterns: &[String]) -> Result<Self> {
        self.patterns.add(patterns)?;
        Ok(self)
    }

    /// A text that differs for redactors of one release that may give different results.
    pub fn rules(&self) -> String {
        format!("{:?} {:?}", self.home, self.patterns)
    }

    /// Returns `text` without its secrets. Redacting the result again changes nothing.
    pub fn redact(&self, text: &str) -> String {
        // A replacement changes what its neighbours are next to, and so can uncover a match. Text
        // is redacted again on its way out, and would then differ from what its owner was shown.
        let mut text = text.to_owned();
        for _ in 0..MAX_PASSES {
            let redacted = self.pass(&text);
            if redacted == text {
                return text;
            }
            text = redacted;
        }
        // Something like `\b\d` is eating a long number one digit a pass. Following it to the end
        // would take quadratic time, and stopping here would leave some of what it matches.
        marks::mark("secret")
    }

    /// Applies every rule once.
    fn pass(&self, text: &str) -> String {
        let marks = Marks::find(text);
        let mut findings = built_in_findings(&marks.mask(text));
        self.patterns.find(text, self.home.as_ref(), &mut findings);
        let redacted = marks.replace(text, findings);
        match &self.home {
            Some(home) => home.shorten(&redacted),
            None => redacted,
        }
    }
}

/// Returns what the built-in rules find. Where two start at one place, the earlier names the kind.
fn built_in_findings(text: &str) -> Vec<Finding> {
    let words = scan::words(text);
    let mut findings = Vec::new();
    key_blocks::find(text, &mut findings);
    providers::find(text, &mut findings);
    urls::find(text, &mut findings);
    headers::find(text, &words, &mut findings);
    assignments::find(text, &words, &mut findings);
    markup::find_kubernetes_secrets(text, &mut findings);
    commands::find(text, &mut findings);
    prose::find(text, &words, &mut findings);
    random::find(text, &mut findings);
    findings
}
