//! What ties a piece of text to a commit.
//!
//! Every signal is structural: a path, an identifier, a shape. There are no word lists, so that one
//! language works as well as another.

use bstr::ByteSlice;

use super::lines::FileLines;
use crate::note::Interaction;

/// Texts are compared with so many of a commit's paths, and so many of their own identifiers.
const MAX_COMPARED: usize = 256;

/// What a commit is about.
pub(super) struct Topic {
    paths: Vec<String>,
    subject: String,
    added: Vec<u8>,
}

impl Topic {
    pub(super) fn new(subject: &str, files: &[FileLines]) -> Self {
        let files = || {
            files
                .iter()
                .filter(|file| !file.generated)
                .take(MAX_COMPARED)
        };
        Topic {
            paths: files().map(|file| file.path.to_string()).collect(),
            subject: subject.to_lowercase(),
            added: bstr::concat(files().map(|file| &file.sample)),
        }
    }

    /// Whether `text` names one of the commit's files, or an identifier that it adds.
    pub(super) fn is_named_in(&self, text: &str) -> bool {
        self.has_path(text) || self.has_basename(text) || self.has_identifier(text)
    }

    /// Whether `text` shares two words with the commit's subject.
    pub(super) fn overlaps(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        // A script without spaces has no words to split, so pairs of characters stand in for them.
        let words =
            self.subject
                .split(|c: char| !c.is_alphanumeric())
                .flat_map(|word| -> Vec<String> {
                    let characters: Vec<char> = word.chars().collect();
                    if characters.iter().any(|&c| c >= '\u{2e80}') {
                        characters.windows(2).map(String::from_iter).collect()
                    } else {
                        (characters.len() >= 4)
                            .then(|| word.to_owned())
                            .into_iter()
                            .collect()
                    }
                });
        words.filter(|word| text.contains(word)).count() >= 2
    }

    /// The names of the signals that hold for a prompt and its reply.
    pub(super) fn signals(&self, interaction: &Interaction) -> Vec<String> {
        let prompt = interaction.prompt.as_str();
        let reply = interaction.response.as_deref().unwrap_or_default();
        let lines = || {
            prompt
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
        };
        let is_item = |line: &&str| {
            line.trim_start_matches(|c: char| c.is_ascii_digit())
                .starts_with(['-', '*', '.', ')', '・'])
        };
        let signals = [
            ("exact_commit_path", self.has_path(prompt)),
            ("commit_file_basename", self.has_basename(prompt)),
            ("diff_identifier", self.has_identifier(prompt)),
            ("response_exact_commit_path", self.has_path(reply)),
            (
                "response_basename_or_identifier",
                self.has_basename(reply) || self.has_identifier(reply),
            ),
            ("commit_subject_overlap", self.overlaps(prompt)),
            (
                "list_or_checklist_shape",
                lines().filter(is_item).count() >= 2,
            ),
            ("multi_line_instruction", lines().count() >= 2),
            ("inline_code_or_path_shape", has_code_shape(prompt)),
            (
                "substantive_prompt_shape",
                prompt.split_whitespace().count() >= 6
                    || prompt.chars().filter(|c| !c.is_ascii()).count() >= 12,
            ),
        ];
        signals
            .into_iter()
            .filter(|(_, holds)| *holds)
            .map(|(name, _)| name.to_owned())
            .collect()
    }

    fn has_path(&self, text: &str) -> bool {
        self.paths.iter().any(|path| has_word(text, path))
    }

    fn has_basename(&self, text: &str) -> bool {
        self.paths
            .iter()
            .filter_map(|path| path.rsplit_once('/'))
            .any(|(_, name)| name.len() >= 4 && has_word(text, name))
    }

    fn has_identifier(&self, text: &str) -> bool {
        identifiers(text)
            .take(MAX_COMPARED)
            .any(|name| self.added.contains_str(name))
    }
}

/// Whether `text` has code in backticks, a path or an identifier.
pub(super) fn has_code_shape(text: &str) -> bool {
    let is_path = |word: &str| {
        let parts = word.trim_matches(['.', '/']).rsplit_once(['.', '/']);
        parts.is_some_and(|(stem, ending)| {
            stem.len() >= 2 && ending.starts_with(|c: char| c.is_ascii_lowercase())
        })
    };
    text.matches('`').count() >= 2
        || identifiers(text).next().is_some()
        || text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"./_-".contains(c))
            .any(is_path)
}

/// The words that no language's prose has: `snake_case`, `camelCase`, `CONSTANT_NAME`.
fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| {
            let has_hump = word
                .as_bytes()
                .windows(2)
                .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
            word.len() >= 4 && (has_hump || word.trim_matches('_').contains('_'))
        })
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter)
    })
}
