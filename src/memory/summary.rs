//! What is kept of a session when it ends: a few sentences, and some of its prompts.
//!
//! These outlast the journals that they come from. So each prompt is kept with the id of its turn,
//! by which `forget` finds it.

use std::collections::BTreeSet;

use anyhow::Result;
use rusqlite::params;

use super::database::{self, rows};
use super::store::Memories;
use crate::agents::SessionId;
use crate::base::clock;
use crate::base::words::{count, one_line};
use crate::capture::Store;
use crate::explain::{Filter, Reader};
use crate::note::Interaction;
use crate::repo::Repo;

const FIRST_PROMPTS_KEPT: usize = 20;
const LAST_PROMPTS_KEPT: usize = 5;
/// How many characters of a prompt are kept.
const LONGEST_PROMPT: usize = 200;
/// How many tools, files or commits a summary names.
const MOST_NAMED: usize = 30;
/// How many commits are searched for those of the session.
const MOST_COMMITS_SEARCHED: usize = 500;

/// Saves what `session` has done so far, by its journal, in the place of any earlier summary.
pub(super) fn save(memories: &Memories<'_>, repo: &Repo, session: &SessionId) -> Result<()> {
    let turns = Store::of(repo).journals().turns(session, 0)?;
    let Some(first) = turns.first() else {
        return Ok(());
    };
    let mut interactions = Vec::new();
    let mut tools = BTreeSet::new();
    let mut files = BTreeSet::new();
    for turn in &turns {
        let interaction = turn.to_interaction(&memories.redactor);
        tools.extend(interaction.tools.iter().flatten().cloned());
        files.extend(turn.files.iter().map(ToString::to_string));
        interactions.push(interaction);
    }
    let commits = commits_with(repo, &interactions, first.time().as_second())?;

    let mut summary = format!(
        "A session of {}, with {}.",
        first.agent(),
        count(turns.len(), "turn")
    );
    summary += &sentence("Tools", tools);
    summary += &sentence("Files", files);
    summary += &sentence("Commits", commits);
    memories.change(|| {
        let values = params![
            memories.project,
            session.as_str(),
            clock::now().as_second(),
            summary
        ];
        memories
            .db
            .execute("REPLACE INTO sessions VALUES (?, ?, ?, ?)", values)?;
        save_prompts(memories, session, &interactions)
    })
}

/// Returns the short ids of the commits, from the second `since` on, whose notes have any of
/// `turns`.
fn commits_with(repo: &Repo, turns: &[Interaction], since: i64) -> Result<BTreeSet<String>> {
    let filter = Filter {
        since: Some(since),
        limit: Some(MOST_COMMITS_SEARCHED),
        ..Filter::default()
    };
    let reader = Reader::open(repo)?;
    let no_revisions: [&str; 0] = [];
    let mut commits = BTreeSet::new();
    reader.each(&repo.parse_revisions(&no_revisions)?, &filter, |noted| {
        if let Some(note) = noted.readable()
            && turns
                .iter()
                .any(|turn| note.interaction(&turn.id).is_some())
        {
            commits.insert(noted.commit.id.short());
        }
        Ok(())
    })?;
    Ok(commits)
}

/// Returns a sentence such as ` Tools: Bash, Edit.`, or nothing if there are no `items`.
fn sentence(title: &str, items: BTreeSet<String>) -> String {
    if items.is_empty() {
        return String::new();
    }
    let named: Vec<String> = items.into_iter().take(MOST_NAMED).collect();
    format!(" {title}: {}.", named.join(", "))
}

/// Replaces the prompts that are kept of `session` by the first and the last of `turns`.
fn save_prompts(memories: &Memories<'_>, session: &SessionId, turns: &[Interaction]) -> Result<()> {
    let sql = "DELETE FROM prompts WHERE project = ? AND session = ?";
    memories
        .db
        .execute(sql, [&memories.project, session.as_str()])?;
    let start_of_last = turns.len().saturating_sub(LAST_PROMPTS_KEPT);
    for (index, turn) in turns.iter().enumerate() {
        let is_in_the_middle = (FIRST_PROMPTS_KEPT..start_of_last).contains(&index);
        if is_in_the_middle || turn.prompt.is_empty() {
            continue;
        }
        let prompt = one_line(&turn.prompt, LONGEST_PROMPT);
        let values = [
            &memories.project,
            session.as_str(),
            turn.id.as_str(),
            &prompt,
        ];
        memories
            .db
            .execute("INSERT INTO prompts VALUES (?, ?, ?, ?)", values)?;
    }
    Ok(())
}

/// Returns the second at which this project's last session ended, if one has.
pub(super) fn last_end(memories: &Memories<'_>) -> Result<Option<i64>> {
    let sql = "SELECT max(ended) FROM sessions WHERE project = ?";
    Ok(memories
        .db
        .query_row(sql, [&memories.project], |row| row.get(0))?)
}

/// Returns the turns that this project's summaries quote, each with only its id and its prompt.
pub fn summarised(memories: &Memories<'_>) -> Result<Vec<Interaction>> {
    let sql = "SELECT turn, text FROM prompts WHERE project = ?";
    let mut turns = Vec::new();
    for (id, prompt) in rows::<(String, String)>(&memories.db, sql, [&memories.project])? {
        turns.push(Interaction {
            id: id.into(),
            prompt,
            ..Interaction::default()
        });
    }
    Ok(turns)
}

/// Removes the prompts of `turns` from the summaries. The log of searches may hold any first
/// prompt, so it goes too.
pub(super) fn forget_turns<'t>(
    memories: &Memories<'_>,
    turns: impl Iterator<Item = &'t str>,
) -> Result<()> {
    let ids: Vec<&str> = turns.collect();
    memories.change(|| {
        memories.db.execute(
            "DELETE FROM retrievals WHERE project = ?",
            [&memories.project],
        )?;
        let sql = "DELETE FROM prompts WHERE turn IN (SELECT value FROM json_each(?))";
        memories.db.execute(sql, [serde_json::to_string(&ids)?])?;
        Ok(())
    })?;
    database::flush(&memories.db)
}
