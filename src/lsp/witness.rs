//! Tells what was edited in a buffer from what the editor only loaded into it.
//!
//! No message says why a buffer has changed. So a change counts as a reload whenever it can be one,
//! and the lines of a true edit that is taken for one stay unsure, as they would with no editor.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;

use super::lookup::Place;
use super::worktrees::stat;
use crate::attribution::Text;
use crate::base::{error, files};
use crate::capture;
use crate::repo::{Repo, Stat};

/// Follows one buffer and its file.
pub(super) struct Witness {
    file: PathBuf,
    /// The buffer when it was last opened, saved or perhaps reloaded. All that differs from this
    /// was edited.
    baseline: Arc<Text>,
    /// The file when the buffer last changed.
    seen: Option<Stat>,
    /// Whether the file has been written by someone else, and the buffer has not been the same as
    /// it since. Only then can a reload come.
    awaits_reload: bool,
}

impl Witness {
    /// Starts with a buffer that has just been opened as `text`.
    pub(super) fn new(file: &Path, text: &Arc<Text>) -> Self {
        Witness {
            file: file.to_owned(),
            baseline: Arc::clone(text),
            seen: stat(file),
            // A buffer can be older than its file when the server starts.
            awaits_reload: !is_on_disk(file, text),
        }
    }

    /// Takes the buffer's next `text`.
    pub(super) fn changed(&mut self, text: &Arc<Text>) {
        let now = stat(&self.file);
        let was_written = now != self.seen;
        self.seen = now;
        self.awaits_reload |= was_written;
        let is_reload = self.awaits_reload && is_on_disk(&self.file, text);
        if is_reload {
            self.awaits_reload = false;
        }
        // A file that is written twice may differ already from what the editor has loaded.
        if is_reload || was_written {
            log::debug!(
                "a change to {} is no edit: it may be a reload",
                self.file.display()
            );
            self.baseline = Arc::clone(text);
        }
    }

    /// Tells the commands that are under way at `place` what was edited in `text`, which is about
    /// to be saved or has just been.
    pub(super) fn testify(&self, place: &Place, text: &Text) -> Result<()> {
        if self.baseline.bytes() == text.bytes() {
            return Ok(());
        }
        let repo = Repo::open(&place.root)?;
        capture::keep_editor_save(&repo, &place.path, &self.baseline, text)
    }

    /// Starts again, now that the editor has written `text` to the file.
    pub(super) fn saved(&mut self, text: &Arc<Text>) {
        *self = Witness::new(&self.file, text);
    }
}

/// Whether `text` is what an editor shows for `file`.
fn is_on_disk(file: &Path, text: &Text) -> bool {
    // A pipe would never end.
    if !file.is_file() {
        return false;
    }
    match files::read(file) {
        Ok(bytes) => bytes.is_some_and(|bytes| has_same_words(&bytes, text.bytes())),
        Err(error) => {
            log::warn!("a change is taken for a reload: {}", error::causes(&error));
            true
        }
    }
}

/// Whether two texts have the same lines, as far as those are ASCII. An editor decodes a file, and
/// may change its line endings, its byte order mark and its last line feed.
fn has_same_words(on_disk: &[u8], in_buffer: &[u8]) -> bool {
    fn plain(bytes: &[u8]) -> Vec<u8> {
        let mut plain = bytes.to_vec();
        plain.retain(|byte| byte.is_ascii() && !b"\r\0".contains(byte));
        plain
    }
    on_disk == in_buffer || plain(on_disk).trim_end() == plain(in_buffer).trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file and its buffer, which both start as `start`.
    struct Scene {
        file: tempfile::NamedTempFile,
        witness: Witness,
    }

    impl Scene {
        fn new(start: &str) -> Self {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, start).unwrap();
            let witness = Witness::new(file.path(), &Arc::new(Text::new(start)));
            Scene { file, witness }
        }

        fn write(&self, bytes: impl AsRef<[u8]>) {
            std::fs::write(&self.file, bytes).unwrap();
        }

        /// Whether the change of the buffer to `text` counts as an edit.
        fn is_edit(&mut self, text: &str) -> bool {
            self.witness.changed(&Arc::new(Text::new(text)));
            self.witness.baseline.bytes() != text.as_bytes()
        }
    }

    #[test]
    fn typing_is_an_edit() {
        assert!(Scene::new("a\n").is_edit("a\nb\n"));
    }

    #[test]
    fn a_reload_is_none_even_of_a_version_that_is_gone_already() {
        let mut scene = Scene::new("a\n");
        scene.write("a\nfirst\nsecond\n");
        assert!(!scene.is_edit("a\nfirst\n"));
        assert!(!scene.is_edit("a\nfirst\nsecond\n"));
        assert!(scene.is_edit("typed\na\nfirst\nsecond\n"));
    }

    #[test]
    fn a_late_reload_is_none_in_any_encoding() {
        let mut scene = Scene::new("a\n");
        scene.write(b"\xff\xfea\0\r\0\n\0\xe9\0b\0");
        scene.is_edit("ax\n");
        assert!(scene.is_edit("axy\n"));
        assert!(!scene.is_edit("a\néb\n"));
    }
}
