//! A page as it is put together.
//!
//! People's and agents' text is in blocks of code: those read well whether an editor shows the
//! source or a preview, and nothing in them acts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::{files, words};
use crate::capture::digest;
use crate::lsp::markdown;

/// Text is wrapped at this column, since a block of code is not.
const WIDTH: usize = 80;

/// A Markdown file, and where to look in it.
pub struct Page {
    /// The name of its file.
    name: String,
    text: String,
    /// The line to put the cursor on.
    pub focus: usize,
}

impl Page {
    /// Starts a page under `title`. Its file is named for its `kind`, and for `key`, which may be
    /// any text.
    pub(super) fn new(kind: &str, key: &str, title: &str) -> Self {
        Page {
            name: format!("{kind}-{}.md", &digest(key)[..6]),
            text: format!("# {}\n", markdown::inline(title)),
            focus: 0,
        }
    }

    /// Writes it to a file in `folder`.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        let file = folder.join(&self.name);
        files::write_private(&file, self.text.as_bytes())?;
        Ok(file)
    }

    /// Puts the cursor on what is added next.
    pub(super) fn focus_next(&mut self) {
        self.focus = self.text.lines().count() + 1;
    }

    pub(super) fn add_heading(&mut self, text: &str) {
        self.add(&format!("## {}", markdown::inline(text)));
    }

    pub(super) fn add_line(&mut self, text: &str) {
        self.add(&markdown::inline(text));
    }

    /// Adds what someone wrote, below the words that introduce it.
    pub(super) fn add_prose(&mut self, label: &str, text: &str) {
        let label = markdown::inline(&words::one_line(label, WIDTH));
        let block = markdown::fenced("text", &textwrap::fill(text.trim(), WIDTH));
        self.add(&format!("**{label}**\n{block}"));
    }

    /// Adds `code`, unless it is empty.
    pub(super) fn add_code(&mut self, language: &str, code: &str) {
        if !code.is_empty() {
            self.add(&markdown::fenced(language, code));
        }
    }

    fn add(&mut self, paragraph: &str) {
        self.text += &format!("\n{paragraph}\n");
    }
}
