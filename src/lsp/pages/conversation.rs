//! The page with all turns of the session behind a line.

use anyhow::{Context, Result};

use super::page::Page;
use crate::base::words;
use crate::explain::{self, Answer, EvidenceKind, Origin, Reader};
use crate::note::Interaction;

/// The page for the first line of `answer` that has a turn.
pub(super) fn page(reader: &Reader<'_>, answer: &Answer) -> Result<Page> {
    let (origin, turn) = first_turn(answer).context("no agent's turn is known for this line")?;
    let turns = turns_of_session(reader, origin, turn)?;

    let session = turn.session_id.as_deref().unwrap_or_default();
    let agent = turn.agent.as_deref().unwrap_or("an agent");
    let mut page = Page::new(
        "conversation",
        session,
        &format!("Conversation with {agent}"),
    );
    page.add_line(&format!(
        "{} of session {session}",
        words::count(turns.len(), "turn")
    ));
    for (index, other) in turns.iter().enumerate() {
        let mut heading = format!("Turn {}", index + 1);
        if let Some(time) = other.time() {
            let local = jiff::tz::TimeZone::system().to_datetime(time);
            heading += &local.strftime(", %Y-%m-%d %H:%M").to_string();
        }
        if other.is_same_turn(turn) {
            page.focus_next();
            heading += match origin.writer() {
                Some(_) => ": wrote the line",
                None => ": may have written the line",
            };
        }
        page.add_heading(&heading);
        add_turn(&mut page, other);
    }
    Ok(page)
}

fn add_turn(page: &mut Page, turn: &Interaction) {
    page.add_prose("Prompt", turn.shown_prompt());
    for decision in &turn.decisions {
        page.add_prose(&decision.heading(), &decision.text);
    }
    let mut commands = String::new();
    for command in &turn.commands {
        commands += &format!("$ {}  # {}\n", command.shown(), command.shown_end());
    }
    page.add_code("sh", &commands);
    if let Some(reply) = &turn.response {
        page.add_prose("Reply", reply);
    }
    if let Some(early) = turn.ended_early {
        page.add_line(early.sentence());
    }
}

fn first_turn(answer: &Answer) -> Option<(&Origin, &Interaction)> {
    for span in &answer.spans {
        // With such evidence, the turns worked on other files.
        if span.origin.evidence != EvidenceKind::Commit
            && let Some(turn) = span.origin.interactions.first()
        {
            return Some((&span.origin, turn));
        }
    }
    None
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
