//! The pages that an action opens, as Markdown files.
//!
//! People's and agents' text is in blocks of code: those read well whether an editor shows the
//! source or a preview, and nothing in them acts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::lookup::Lookup;
use super::markdown;
use crate::base::{files, words};
use crate::explain::{self, Answer, Evidence, Origin, Reader};
use crate::note::Interaction;

/// Text is wrapped at this column, since a block of code is not.
const WIDTH: usize = 100;

/// The kinds of page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// All turns of the session that wrote a line.
    Conversation,
}

impl Kind {
    pub(super) const ALL: [Kind; 1] = [Kind::Conversation];

    /// The command that opens it.
    pub(super) fn command(self) -> &'static str {
        match self {
            Kind::Conversation => "agentnote.conversation",
        }
    }

    /// The name of the action.
    pub(super) fn title(self) -> &'static str {
        match self {
            Kind::Conversation => "Open the conversation behind this line",
        }
    }
}

/// A page that is ready to be shown.
#[derive(Default)]
pub(super) struct Page {
    /// The name of its file.
    name: String,
    text: String,
    /// The line to put the cursor on.
    pub focus: usize,
}

impl Page {
    /// Makes the page of this `kind` for the lines of `lookup`.
    pub(super) fn of(kind: Kind, lookup: &Lookup) -> Result<Self> {
        let repo = lookup.open()?;
        let reader = Reader::open(&repo)?.with_journals();
        let answer = lookup.explain(&reader)?;
        match kind {
            Kind::Conversation => conversation(&reader, &answer),
        }
    }

    /// Writes it to a file in `folder`.
    pub(super) fn write(&self, folder: &Path) -> Result<PathBuf> {
        let file = folder.join(&self.name);
        files::write_private(&file, self.text.as_bytes())?;
        Ok(file)
    }

    /// Starts a page whose file is named for `what` and for a digest of `key`, which may be any
    /// text.
    fn named(what: &str, key: &str) -> Self {
        Page {
            name: format!("{what}-{}.md", &crate::capture::digest(key)[..6]),
            ..Page::default()
        }
    }

    fn add(&mut self, paragraph: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(paragraph);
        self.text.push('\n');
    }

    fn add_text(&mut self, heading: &str, text: &str) {
        self.add(&format!("**{}**", markdown::inline(heading)));
        self.add(&markdown::fenced(
            "text",
            &textwrap::fill(text.trim(), WIDTH),
        ));
    }

    /// Puts the cursor on the paragraph that comes next.
    fn focus_next(&mut self) {
        self.focus = self.text.lines().count() + 1;
    }

    fn add_turn(&mut self, turn: &Interaction) {
        self.add_text("Prompt", turn.shown_prompt());
        for decision in &turn.decisions {
            self.add_text(&words::one_line(&decision.heading(), WIDTH), &decision.text);
        }
        let mut commands = String::new();
        for command in &turn.commands {
            commands += &format!("$ {}  # {}\n", command.shown(), command.shown_end());
        }
        if !commands.is_empty() {
            self.add(&markdown::fenced("sh", &commands));
        }
        if let Some(reply) = &turn.response {
            self.add_text("Reply", reply);
        }
        if let Some(early) = turn.ended_early {
            self.add(early.sentence());
        }
    }
}

fn conversation(reader: &Reader<'_>, answer: &Answer) -> Result<Page> {
    let (origin, turn) = first_turn(answer).context("no agent's turn is known for this line")?;
    let turns = turns_of_session(reader, origin, turn)?;

    let session = turn.session_id.as_deref().unwrap_or_default();
    let agent = turn.agent.as_deref().unwrap_or("an agent");
    let mut page = Page::named("conversation", session);
    page.add(&format!("# Conversation with {}", markdown::inline(agent)));
    let count = words::count(turns.len(), "turn");
    page.add(&markdown::inline(&format!("{count} of session {session}")));
    for (index, other) in turns.iter().enumerate() {
        let mut heading = format!("Turn {}", index + 1);
        if let Some(day) = other.timestamp.as_ref().and_then(|time| time.get(..10)) {
            heading += &format!(", {day}");
        }
        // The turns of another tool's note may have no id.
        if other.id == turn.id || (turn.id.as_str().is_empty() && other.prompt == turn.prompt) {
            page.focus_next();
            heading += match origin.writer() {
                Some(_) => ": wrote the line",
                None => ": may have written the line",
            };
        }
        page.add(&format!("## {}", markdown::inline(&heading)));
        page.add_turn(other);
    }
    Ok(page)
}

/// The turn behind the first of the lines that has one.
fn first_turn(answer: &Answer) -> Option<(&Origin, &Interaction)> {
    let mut origins = answer.spans.iter().map(|span| &*span.origin);
    let origin = origins.find(|origin| {
        !matches!(origin.evidence, Evidence::Commit) && !origin.interactions.is_empty()
    })?;
    Some((origin, origin.interactions.first()?))
}

/// All that this clone has of the session of `turn`, which is the first of `origin`.
fn turns_of_session(
    reader: &Reader<'_>,
    origin: &Origin,
    turn: &Interaction,
) -> Result<Vec<Interaction>> {
    let mut turns = Vec::new();
    if let Some(id) = turn.session_id.as_deref().filter(|id| !id.is_empty()) {
        let sessions = explain::sessions(reader, id)?;
        if let Some(session) = sessions.into_iter().find(|session| session.id == id) {
            turns = session.interactions;
        }
    }
    // The commit may be on no branch, or have a note that is only worked out for readers.
    if let Some(commit) = origin.commit
        && let Some(note) = reader.note(commit)?
    {
        let mut noted = note.whole_interactions();
        noted.retain(|other| other.session_id == turn.session_id);
        turns.extend(noted);
    }
    Ok(Interaction::merge_all(turns))
}
