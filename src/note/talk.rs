//! Sifts the talk of a note: its turns that did no work on the commit.

use anyhow::Result;
use foldhash::HashSet;

use super::format::{Interaction, Note};
use super::id::InteractionId;
use crate::attribution::{Text, hunks};
use crate::repo::{Oid, Repo};
use crate::talk::Topic;

/// How many files of a commit tell what it is about.
pub const TOPIC_FILES: usize = 256;
/// How many bytes of each one's changed lines do.
const SAMPLE_BYTES: usize = 16 << 10;

/// The start of some changed `lines`, for a [`Topic`].
pub fn sample<'a>(lines: impl Iterator<Item = &'a [u8]>) -> String {
    let mut bytes = Vec::new();
    for line in lines {
        let room = SAMPLE_BYTES - bytes.len();
        bytes.extend(&line[..line.len().min(room)]);
        if line.len() >= room {
            break;
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether `talk` is about the commit of `topic`.
pub fn is_related(topic: &Topic, talk: &Interaction) -> bool {
    let relation = topic.relation(&talk.request(), talk.response.as_deref());
    match relation {
        Some(relation) => log::debug!("turn {} is about the commit: {relation:?}", talk.id),
        None => log::debug!(
            "turn {} stays in the journal: nothing ties it to the commit",
            talk.id
        ),
    }
    relation.is_some()
}

/// Takes from the note of `commit` the talk that is not about it, but for the turns that `shared`
/// has already.
pub fn drop_unshared_talk(
    repo: &Repo,
    commit: Oid,
    note: &mut Note,
    shared: Option<&Note>,
) -> Result<()> {
    let mut kept: HashSet<InteractionId> = HashSet::default();
    if let Some(shared) = shared {
        let with_text = shared
            .whole_interactions()
            .into_iter()
            .filter(|turn| !turn.prompt.is_empty());
        kept.extend(with_text.map(|turn| turn.id));
    }
    for file in &note.files {
        kept.extend(file.unsure.iter().map(|range| range.interaction.clone()));
    }
    let is_kept =
        |turn: &Interaction| turn.is_primary() || turn.forgotten || kept.contains(&turn.id);
    // Most notes have no talk, and need no diff.
    if note.interactions.iter().all(is_kept) {
        return Ok(());
    }
    let topic = topic_of(repo, commit, note)?;
    // A prompt with no reply may be one that the model never got.
    note.interactions
        .retain(|turn| is_kept(turn) || (turn.response.is_some() && is_related(&topic, turn)));
    Ok(())
}

fn topic_of(repo: &Repo, commit: Oid, note: &Note) -> Result<Topic> {
    let mut topic = Topic::default();
    for turn in note.interactions.iter().filter(|turn| turn.is_primary()) {
        topic.add_turn(&turn.request(), turn.response.as_deref());
    }
    for file in note
        .files
        .iter()
        .filter(|file| !file.generated)
        .take(TOPIC_FILES)
    {
        topic.add_path(&file.path);
    }
    // A note outlives a commit that is rewritten and collected.
    if !repo.has(commit) || repo.is_shallow_edge(commit) {
        return Ok(topic);
    }
    let commit = repo.commit(commit)?;
    topic.add_subject(&commit.subject());
    for change in repo.commit_changes(&commit)?.iter().take(TOPIC_FILES) {
        let is_generated = note
            .file(&change.path.to_text())
            .is_some_and(|file| file.generated);
        if !is_generated
            && let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?)
        {
            topic.add_code(&added_sample(&old, &new));
        }
    }
    Ok(topic)
}

fn added_sample(old: &Text, new: &Text) -> String {
    sample(
        hunks(old, new)
            .into_iter()
            .flat_map(|hunk| new.lines(hunk.new)),
    )
}
