//! The signals of Agent Note's format: what a turn has in common with its commit.
//!
//! They describe a turn that is in the note already, and pick the paragraph that a context quotes.
//! Whether talk is in the note at all is for `talk` to say.

use super::lines::FileLines;
use crate::note::{Interaction, TOPIC_FILES};

/// How many identifiers of a text are sought in the commit.
const MAX_IDENTIFIERS: usize = 256;
/// A shorter name or word is too common to tell anything.
const MIN_NAME: usize = 4;
/// From this character on, scripts are written without spaces.
const FIRST_UNSPACED: char = '\u{2e80}';

/// The names in a commit.
pub(super) struct Signals {
    paths: Vec<String>,
    /// In lower case.
    subject: String,
    added: String,
}

impl Signals {
    pub(super) fn new(subject: &str, files: &[FileLines]) -> Self {
        let mut signals = Signals {
            paths: Vec::new(),
            subject: subject.to_lowercase(),
            added: String::new(),
        };
        let written = files.iter().filter(|file| !file.is_generated);
        for file in written.take(TOPIC_FILES) {
            signals.paths.push(file.path.to_string());
            signals.added.push_str(&file.sample);
        }
        signals
    }

    /// The names of the signals that hold for a prompt and its reply.
    pub(super) fn of(&self, turn: &Interaction) -> Vec<String> {
        let prompt = turn.prompt.as_str();
        let reply = turn.response.as_deref().unwrap_or_default();
        let lines: Vec<&str> = prompt
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        let list_items = lines.iter().filter(|line| is_list_item(line)).count();
        let signals = [
            ("exact_commit_path", self.has_path(prompt)),
            ("commit_file_basename", self.has_basename(prompt)),
            ("diff_identifier", self.has_identifier(prompt)),
            ("response_exact_commit_path", self.has_path(reply)),
            (
                "response_basename_or_identifier",
                self.has_basename(reply) || self.has_identifier(reply),
            ),
            ("commit_subject_overlap", self.overlaps_subject(prompt)),
            ("list_or_checklist_shape", list_items >= 2),
            ("multi_line_instruction", lines.len() >= 2),
            ("inline_code_or_path_shape", has_code_shape(prompt)),
            ("substantive_prompt_shape", is_substantive(prompt)),
        ];
        let mut names = Vec::new();
        for (name, holds) in signals {
            if holds {
                names.push(name.to_owned());
            }
        }
        names
    }

    /// Whether `text` names one of the commit's files, or an identifier that it adds.
    pub(super) fn is_named_in(&self, text: &str) -> bool {
        self.has_path(text) || self.has_basename(text) || self.has_identifier(text)
    }

    /// Whether `text` shares two words with the commit's subject.
    pub(super) fn overlaps_subject(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let mut shared = 0;
        for word in self.subject.split(|c: char| !c.is_alphanumeric()) {
            let characters: Vec<char> = word.chars().collect();
            if characters.iter().any(|&c| c >= FIRST_UNSPACED) {
                // There are no words to split, so pairs of characters stand in for them.
                for pair in characters.windows(2) {
                    if text.contains(&String::from_iter(pair)) {
                        shared += 1;
                    }
                }
            } else if characters.len() >= MIN_NAME && text.contains(word) {
                shared += 1;
            }
        }
        shared >= 2
    }

    fn has_path(&self, text: &str) -> bool {
        self.paths.iter().any(|path| has_word(text, path))
    }

    fn has_basename(&self, text: &str) -> bool {
        for path in &self.paths {
            if let Some((_folder, name)) = path.rsplit_once('/')
                && name.len() >= MIN_NAME
                && has_word(text, name)
            {
                return true;
            }
        }
        false
    }

    fn has_identifier(&self, text: &str) -> bool {
        identifiers(text)
            .take(MAX_IDENTIFIERS)
            .any(|name| memchr::memmem::find(self.added.as_bytes(), name.as_bytes()).is_some())
    }
}

/// Whether `prompt` is more than a few words. In a script with no spaces, its characters tell.
fn is_substantive(prompt: &str) -> bool {
    let words = prompt.split_whitespace().count();
    let beyond_ascii = prompt.chars().filter(|c| !c.is_ascii()).count();
    words >= 6 || beyond_ascii >= 12
}

/// Whether `text` has code in backticks, a path or an identifier.
pub(super) fn has_code_shape(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"./_-".contains(c));
    text.matches('`').count() >= 2 || identifiers(text).next().is_some() || words.any(is_path)
}

fn is_path(word: &str) -> bool {
    let Some((stem, ending)) = word.trim_matches(['.', '/']).rsplit_once(['.', '/']) else {
        return false;
    };
    stem.len() >= 2 && ending.starts_with(|c: char| c.is_ascii_lowercase())
}

fn is_list_item(line: &str) -> bool {
    line.trim_start_matches(|c: char| c.is_ascii_digit())
        .starts_with(['-', '*', '.', ')', '・'])
}

/// The words that no language's prose has: `snake_case`, `camelCase`, `CONSTANT_NAME`.
fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !is_name_character(c));
    words.filter(|word| is_identifier(word))
}

fn is_identifier(word: &str) -> bool {
    let mut pairs = word.as_bytes().windows(2);
    let has_hump = pairs.any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let has_inner_underscore = word.trim_matches('_').contains('_');
    word.len() >= MIN_NAME && (has_hump || has_inner_underscore)
}

/// Whether `word` stands in `text` by itself, and not as a part of a longer name.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_name_character)
            && !text[at + word.len()..].starts_with(is_name_character)
    })
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
