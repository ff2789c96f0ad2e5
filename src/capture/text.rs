//! What happens to a person's text before it is stored.

use anyhow::Result;

use crate::base::{error, platform};
use crate::config::{Config, TEAM_FILE};
use crate::dialogue::Decision;
use crate::redact::Redactor;
use crate::repo::Repo;

/// What a person types anywhere in a prompt to keep that turn's text out of every store.
const PRIVATE_MARKER: &[u8] = b"[private]";

/// Whether `prompt` has the marker, in any letter case.
pub fn is_private(prompt: &str) -> bool {
    let bytes = prompt.as_bytes();
    memchr::memchr_iter(b'[', bytes).any(|start| {
        let candidate = bytes.get(start..start + PRIVATE_MARKER.len());
        candidate.is_some_and(|candidate| candidate.eq_ignore_ascii_case(PRIVATE_MARKER))
    })
}

/// The settings of `repo`, for what stays on this machine.
pub fn config(repo: &Repo) -> Result<Config> {
    Config::load(repo.root_file(TEAM_FILE)?.as_deref(), None, |key| {
        repo.config_values(key)
    })
}

/// The built-in rules, and the patterns in the settings of `repo`.
pub fn redactor(repo: &Repo) -> Result<Redactor> {
    built_in_redactor().with_patterns(&config(repo)?.redact)
}

/// The rules for text that is about to be stored. Only here do a person's patterns see it as it was
/// typed.
///
/// Settings that cannot be read must not cost a prompt. No note is made until they can be.
pub(super) fn storing_redactor(repo: Option<&Repo>) -> Redactor {
    let Some(repo) = repo else {
        return built_in_redactor();
    };
    redactor(repo).unwrap_or_else(|error| {
        log::warn!("only the built-in rules redact: {}", error::causes(&error));
        built_in_redactor()
    })
}

/// `decisions` as they may be stored.
pub(super) fn redact_decisions(decisions: &[Decision], redactor: &Redactor) -> Vec<Decision> {
    let mut redacted = Vec::new();
    for Decision { kind, about, text } in decisions {
        redacted.push(Decision::new(
            *kind,
            &redactor.redact(about),
            &redactor.redact(text),
        ));
    }
    redacted
}

fn built_in_redactor() -> Redactor {
    Redactor::new(platform::home().as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_marker_counts_anywhere_and_in_any_case() {
        assert!(is_private("[private] Fix it") && is_private("直して[Private]"));
        assert!(!is_private("Make items[private_key] private ["));
    }
}
