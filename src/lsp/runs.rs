//! Groups the lines of a document by their turn, for labels and for a gutter. Pure.

use std::ops::Range;

use super::document::Document;
use super::story::{Certainty, Story};

/// Lines in a row that have one turn. Blank lines between them do not part them.
pub(super) struct Run<'a> {
    /// From the first line that is not blank to the last.
    pub lines: Range<usize>,
    /// That of the first line.
    pub story: &'a Story,
}

impl Run<'_> {
    /// Whether the turn is known to have written the lines.
    pub(super) fn is_sure(&self) -> bool {
        self.story.certainty == Certainty::Wrote
    }

    fn goes_on_with(&self, story: &Story) -> bool {
        let ours = self.story;
        // The turns of another tool's note may have no id.
        (&ours.turn, &ours.prompt, &ours.certainty)
            == (&story.turn, &story.prompt, &story.certainty)
    }
}

/// The runs of `document`, in order.
pub(super) fn runs(document: &Document) -> Vec<Run<'_>> {
    let text = document.text();
    let mut runs = Vec::new();
    let mut open: Option<Run<'_>> = None;
    for line in 0..text.len() {
        if text.line(line).trim_ascii().is_empty() {
            continue;
        }
        let story = document.story(line);
        if let (Some(run), Some(story)) = (&mut open, story)
            && run.goes_on_with(story)
        {
            run.lines.end = line + 1;
            continue;
        }
        runs.extend(open);
        open = story.map(|story| Run {
            lines: line..line + 1,
            story,
        });
    }
    runs.extend(open);
    runs
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::attribution::Text;
    use crate::lsp::document::Line;

    /// Each line is the prompt that wrote it. `me` and blank lines are a person's.
    fn runs_of(text: &str) -> Vec<Range<usize>> {
        let mut document = Document::new(Text::new(text));
        for (index, line) in text.lines().enumerate() {
            if !["me", ""].contains(&line) {
                document.learn(index..index + 1, Line::Told(Arc::new(Story::sample(line))));
            }
        }
        runs(&document).into_iter().map(|run| run.lines).collect()
    }

    #[test]
    fn another_turn_or_a_person_ends_a_run() {
        assert_eq!(runs_of("a\na\nb\nme\nb\n"), [0..2, 2..3, 4..5]);
    }

    #[test]
    fn a_blank_line_ends_none() {
        assert_eq!(runs_of("\na\n\na\n\nb\n"), [1..4, 5..6]);
    }
}
