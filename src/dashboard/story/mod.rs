//! A story: the conversation of a pull request, a commit, a file or a session, and the lines that
//! came of it.

mod code;
mod conversation;
mod owners;
mod source;

use std::sync::Arc;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde_json::json;

use self::code::FileView;
use self::conversation::Conversation;
use self::owners::Owners;
pub(super) use self::source::Source;
use super::history::Shown;
use super::row::{List, Row, TITLE_LENGTH};
use crate::base::json::Value;
use crate::explain::Review;
use crate::repo::Oid;

/// A static site's story of a file lists so many of its changes.
const MOST_CHANGES: usize = 200;

/// The story of `row`, which is of `list`.
pub(super) fn tell(source: &Source<'_>, list: List, row: &Row) -> Result<Value> {
    let mut owners = Owners::new(source);
    let mut story = json!({"row": row, "findings": [], "changes": null, "messages": []});
    let mut files: Vec<FileView> = Vec::new();
    match list {
        List::Pull | List::Commit => {
            let commits: Vec<Arc<Shown>> = row
                .commits
                .iter()
                .map(|&id| source.shown(id))
                .collect::<Result<_>>()?;
            story["findings"] = review(source, &commits, &mut owners.conversation)?;
            story["messages"] = messages(list, &commits);
            files = code::diffs(source, row, &mut owners)?;
        }
        List::File => {
            let head = source.catalog.head.context("there is no commit")?;
            let file = source
                .catalog
                .files
                .get(&row.title)
                .context("the file is gone")?;
            files.push(code::whole_file(source, head, &file.path, &mut owners)?);
            // The server is asked for the evolution of the very line.
            if source.history.is_public() {
                story["changes"] = changes(source, &file.changes)?;
            }
        }
        List::Session => {
            let session = source
                .catalog
                .sessions
                .get(&row.key)
                .context("the session is gone")?;
            owners.conversation.add_session(source, session)?;
            story["session_id"] = json!(session.id);
        }
    }
    let mut commits = Vec::new();
    for &id in &row.commits {
        commits.push(source.commit_row(id)?);
    }
    story["commits"] = json!(commits);
    story["files"] = json!(files);
    story["turns"] = owners.conversation.to_json(source)?;
    story["owners"] = json!(owners.all);
    Ok(story)
}

/// Adds the prompts of `commits` to `conversation`. Returns what deserves a look, as `pr` says it.
fn review(
    source: &Source<'_>,
    commits: &[Arc<Shown>],
    conversation: &mut Conversation,
) -> Result<Value> {
    let noted: Vec<_> = commits
        .iter()
        .map(|shown| (&shown.commit, shown.note.as_ref()))
        .collect();
    let review = Review::of(source.repo, &noted)?;
    let findings = json!(review.findings);
    conversation.add_reviewed(review.prompts, commits);
    Ok(findings)
}

/// What the messages of `commits` say below their subjects. A merge has only its own.
fn messages(list: List, commits: &[Arc<Shown>]) -> Value {
    let own = match list {
        List::Commit => &commits[commits.len().saturating_sub(1)..],
        _ => commits,
    };
    let mut bodies = Vec::new();
    for shown in own {
        let message = shown.commit.message.to_str_lossy();
        let (_subject, body) = message.trim().split_once('\n').unwrap_or_default();
        if !body.trim().is_empty() {
            bodies.push(body.trim().to_owned());
        }
    }
    json!(bodies)
}

/// The commits that changed a file, each with why its turns edited the file. `changes` has the name
/// that the file had in each.
fn changes(source: &Source<'_>, changes: &[(Oid, String)]) -> Result<Value> {
    let mut chapters = Vec::new();
    for (id, name) in changes.iter().take(MOST_CHANGES) {
        let shown = source.shown(*id)?;
        let mut parts = Vec::new();
        if let Some(note) = &shown.note {
            for turn in note
                .interactions
                .iter()
                .filter(|turn| turn.files_touched.contains(name))
            {
                parts.push(json!({
                    "maker": "related",
                    "agent": note.spelled_out(turn).agent,
                    "reason": note.reason(turn).line(TITLE_LENGTH),
                    "files": [],
                }));
            }
        }
        chapters.push(json!({
            "commit": source.mention(&shown.commit),
            "parts": parts,
        }));
    }
    Ok(json!({"chapters": chapters, "is_cut": changes.len() > MOST_CHANGES}))
}
