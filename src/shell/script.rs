//! The questions that can be asked of a command.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::facts::{Change, Effect, Facts, GitCommand, Reach, Write, push_place};
use super::target::{Context, Target};
use super::{foreign, walk};

/// A shorter line, such as `}` or `end`, stands in too many commands by chance.
const MIN_HELD_BYTES: usize = 4;

/// What the text of a command tells about the files that it writes.
#[derive(Debug)]
pub struct Script {
    facts: Facts,
}

impl Script {
    /// Reads a command for sh, bash or zsh. One that does not parse, or is too large to follow, is
    /// read as [`Script::foreign`].
    pub fn parse(text: &str, context: &Context<'_>) -> Script {
        match walk::facts_of(text, context) {
            Some(facts) => Script { facts },
            None => Script::foreign(text, context),
        }
    }

    /// Reads text in another language: PowerShell, cmd, or the input of a tool. Its effect on
    /// every file is [`Effect::Unknown`], and the other answers are guesses.
    pub fn foreign(text: &str, context: &Context<'_>) -> Script {
        Script {
            facts: foreign::facts_of(text, context),
        }
    }

    /// Whether every simple command is known only to read, and no output goes to a file.
    pub fn only_reads(&self) -> bool {
        self.facts.reach == Reach::Nothing && self.facts.writes.is_empty()
    }

    /// What the command does to `file`, which must be absolute and resolved.
    ///
    /// A write that names the file counts for more than a program that may write anything:
    /// `sed -i s/a/b/ f && make` has edited `f`.
    pub fn effect_on(&self, file: &Path) -> Effect {
        let writes = self.facts.writes.iter().filter(|write| write.covers(file));
        let change = writes.map(|write| write.change).max();
        match (change, self.facts.reach) {
            // In `rm -r vendor && tar xf vendor.tar`, the text is the archive's.
            (None | Some(Change::Emptied), Reach::ImportsAnyFile) => Effect::Imported,
            (None, Reach::AnyFile) => Effect::Unknown,
            (None, Reach::Nothing | Reach::Metadata) => Effect::Untouched,
            (Some(Change::Spelled), _) => Effect::Spelled,
            (Some(Change::Edited), _) => Effect::Edited,
            (Some(Change::Emptied | Change::Replaced), _) => Effect::Replaced,
            (Some(Change::Imported), _) => Effect::Imported,
        }
    }

    /// Whether it starts something with `&` that may write, and neither waits for that nor ends it.
    pub fn leaves_writer_running(&self) -> bool {
        let ends_jobs = |program: &String| ["wait", "kill", "pkill"].contains(&program.as_str());
        self.facts.writes_in_background && !self.facts.programs.iter().any(ends_jobs)
    }

    /// Whether it runs a program such as a build or a test: one that we do not know only to read
    /// files, to write the ones that it names, or to be git.
    pub fn runs_other_program(&self) -> bool {
        self.facts.runs_other_program
    }

    /// Whether it may write files that are neither among [`Script::written_paths`] nor in a folder
    /// that is: by a program of unknown effect, a patch, a glob or a target of unknown value.
    pub fn may_write_unnamed_files(&self) -> bool {
        let is_glob = |write: &Write| matches!(write.target, Target::Glob { .. });
        self.facts.reach >= Reach::AnyFile || self.facts.writes.iter().any(is_glob)
    }

    /// The resolved paths that it is known to write, sorted. What `cp`, `mv` and `rm -r` name may
    /// be a folder.
    pub fn written_paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for write in &self.facts.writes {
            if let Target::Path(path) = &write.target {
                paths.push(path.clone());
            }
        }
        paths.sort();
        paths.dedup();
        paths
    }

    /// At most 64 places: the folders that it enters, then what it writes, then what it names.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut places = self.facts.folders.clone();
        for write in &self.facts.writes {
            if let Some(place) = write.target.place() {
                push_place(&mut places, place);
            }
        }
        for place in &self.facts.named_places {
            push_place(&mut places, place);
        }
        places
    }

    /// Each write of text that the command spells out, in order, with its file.
    pub fn literal_writes(&self) -> Vec<(PathBuf, String)> {
        self.facts.literal_writes.clone()
    }

    /// Whether the text of `line` stands in the arguments or the input of a command that can
    /// write. A pattern for `grep` and a commit message do not count.
    pub fn holds(&self, line: &[u8]) -> bool {
        let line = line.trim_ascii();
        if line.len() < MIN_HELD_BYTES {
            return false;
        }
        let finder = bstr::Finder::new(line);
        let mut texts = self.facts.held_texts.iter();
        texts.any(|text| finder.find(text).is_some())
    }

    /// Whether the script of an in-place editor or of an inline program has this whole word.
    ///
    /// `xargs sed -i s/old/new/` names no file, but the lines that gain `new` are its work.
    pub fn editor_mentions(&self, word: &[u8]) -> bool {
        let mut scripts = self.facts.editor_scripts.iter();
        !word.is_empty() && scripts.any(|script| has_word(script.as_bytes(), word))
    }

    /// The git commands that it runs, in order. Text that only looks like one is not among them.
    pub fn git_commands(&self) -> &[GitCommand] {
        &self.facts.git_commands
    }

    /// The base names of the programs that it runs, in order, once each.
    pub fn programs(&self) -> Vec<String> {
        self.facts.programs.clone()
    }
}

/// Whether `word` is in `text`, other than as a part of a longer word.
fn has_word(text: &[u8], word: &[u8]) -> bool {
    text.find_iter(word).any(|start| {
        let before = text[..start].last();
        let after = text.get(start + word.len());
        !are_joined(before, word.first()) && !are_joined(word.last(), after)
    })
}

fn are_joined(left: Option<&u8>, right: Option<&u8>) -> bool {
    left.is_some_and(is_word_byte) && right.is_some_and(is_word_byte)
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}
