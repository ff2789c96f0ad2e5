//! The text of a buffer, and what is known of each of its lines. Pure.

use std::ops::Range;
use std::sync::Arc;

use super::story::Story;
use crate::attribution::{Text, hunks};

/// What is known of one line.
#[derive(Clone, Debug, Default)]
pub(super) enum Line {
    /// It has not been looked up since it, or what it depends on, last changed.
    #[default]
    Unasked,
    /// A commit has it, and there is nothing to tell.
    SilentCommitted,
    /// No commit has it, and there is nothing to tell yet: a hook may still claim it.
    SilentUncommitted,
    /// An agent wrote it, or may have.
    Told(Arc<Story>),
}

/// A buffer with its answers.
pub(super) struct Document {
    text: Arc<Text>,
    /// One for each line of the text.
    lines: Vec<Line>,
}

impl Document {
    pub(super) fn new(text: Text) -> Self {
        Document {
            lines: vec![Line::Unasked; text.len()],
            text: Arc::new(text),
        }
    }

    pub(super) fn text(&self) -> &Arc<Text> {
        &self.text
    }

    /// Takes the buffer's next text. The lines that are left keep their answers.
    ///
    /// The range of an edit would not say which those are: to reload a file, an editor may replace
    /// all from its first change to its last.
    pub(super) fn set_text(&mut self, text: Text) {
        let mut lines = Vec::with_capacity(text.len());
        let mut old_line = 0;
        for hunk in hunks(&self.text, &text) {
            lines.extend_from_slice(&self.lines[old_line..hunk.old.start]);
            lines.resize(hunk.new.end, Line::Unasked);
            old_line = hunk.old.end;
        }
        lines.extend_from_slice(&self.lines[old_line..]);
        debug_assert_eq!(lines.len(), text.len());
        self.lines = lines;
        self.text = Arc::new(text);
    }

    /// The story of `line`, if it is known to have one.
    pub(super) fn story(&self, line: usize) -> Option<&Story> {
        match self.lines.get(line)? {
            Line::Told(story) => Some(story),
            _ => None,
        }
    }

    /// The runs of lines that have no answer, among those of `wanted` that exist.
    pub(super) fn unasked(&self, wanted: Range<usize>) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for line in wanted.start..wanted.end.min(self.lines.len()) {
            if !matches!(self.lines[line], Line::Unasked) {
                continue;
            }
            match runs.last_mut() {
                Some(run) if run.end == line => run.end += 1,
                _ => runs.push(line..line + 1),
            }
        }
        runs
    }

    /// Gives `lines` their answer.
    pub(super) fn learn(&mut self, lines: Range<usize>, answer: Line) {
        if let Some(lines) = self.lines.get_mut(lines) {
            lines.fill(answer);
        }
    }

    /// Drops every answer.
    pub(super) fn forget_all(&mut self) {
        self.lines.fill(Line::Unasked);
    }

    /// Drops the answers that a journal can change. Returns whether there were any.
    pub(super) fn forget_uncommitted(&mut self) -> bool {
        let mut has_forgotten = false;
        for line in &mut self.lines {
            let may_change = match line {
                Line::Unasked | Line::SilentCommitted => false,
                Line::SilentUncommitted => true,
                Line::Told(story) => story.depends_on_journals(),
            };
            if may_change {
                *line = Line::Unasked;
                has_forgotten = true;
            }
        }
        has_forgotten
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each line's story has the line's own text for a prompt.
    fn answered(text: &str) -> Document {
        let mut document = Document::new(Text::new(text));
        for (index, line) in text.lines().enumerate() {
            document.learn(index..index + 1, Line::Told(Arc::new(Story::sample(line))));
        }
        document
    }

    #[test]
    fn an_edit_leaves_only_its_own_lines_unasked() {
        let mut document = answered("a\nb\nc\nd\n");
        document.set_text(Text::new("new\na\nb\nchanged\nd\n"));
        assert_eq!(document.unasked(0..usize::MAX), [0..1, 3..4]);
        assert_eq!(document.story(2).unwrap().prompt, "b");
    }

    #[test]
    fn a_journal_changes_no_committed_answer() {
        let mut document = answered("a\nb\nc\n");
        document.learn(0..1, Line::SilentCommitted);
        document.learn(1..2, Line::SilentUncommitted);
        assert!(document.forget_uncommitted());
        assert_eq!(document.unasked(0..3), vec![1..3; 1]);
    }

    proptest! {
        #[test]
        fn no_edit_gives_a_line_the_answer_of_another(old in "[abc\n]{0,40}", new in "[abc\n]{0,40}") {
            let mut document = answered(&old);
            document.set_text(Text::new(new.as_str()));
            for (index, line) in new.lines().enumerate() {
                prop_assert!(document.story(index).is_none_or(|story| story.prompt == line));
            }
        }
    }
}
