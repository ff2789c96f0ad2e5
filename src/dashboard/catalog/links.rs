//! Where an address leads once the commit that it names was squashed, or its file renamed.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;

use super::files::Files;
use super::pulls::Pull;
use crate::base::error;
use crate::dashboard::history::History;
use crate::dashboard::row::key_of;
use crate::note::{Interaction, InteractionId, Note, Notes};
use crate::repo::{Oid, Repo, Revisions};

/// Addresses such as `commit/ID`, each with the one that has taken its place. Every commit of the
/// history is here too, with none, so that the page can complete a short id.
#[derive(Default)]
pub(in crate::dashboard) struct Links(BTreeMap<String, Option<String>>);

impl Links {
    pub(super) fn new(
        repo: &Repo,
        head: Oid,
        history: &History,
        pulls: &[Pull],
        files: &Files,
    ) -> Result<Self> {
        let mut links = BTreeMap::new();
        for (gone, successor) in successors(repo, history)? {
            links.insert(
                format!("commit/{gone}"),
                Some(format!("commit/{successor}")),
            );
        }
        // The forge's ref also knows the commits that have no note.
        for pull in pulls.iter().filter(|pull| pull.is_merged) {
            let Some(tip) = pull.fetched else { continue };
            for id in repo.walk(&Revisions::between(Some(head), tip))? {
                links.insert(
                    format!("commit/{}", id?),
                    Some(format!("pull/{}", pull.number)),
                );
            }
        }
        for entry in history.all() {
            links.insert(format!("commit/{}", entry.shown.commit.id), None);
        }
        for (old, present) in files.former_names() {
            links.insert(
                format!("file/{}", key_of(old)),
                Some(format!("file/{}", key_of(present))),
            );
        }
        Ok(Links(links))
    }

    /// The addresses whose key starts with `digit`.
    pub(in crate::dashboard) fn starting_with(&self, digit: char) -> BTreeMap<&str, Option<&str>> {
        let mut found = BTreeMap::new();
        for (address, target) in &self.0 {
            if address
                .split_once('/')
                .is_some_and(|(_, key)| key.starts_with(digit))
            {
                found.insert(address.as_str(), target.as_deref());
            }
        }
        found
    }
}

/// Each noted commit that is not in `history`, with the commit there that has its work. A note
/// outlasts its commit, so this works in a clone that never had the branch.
fn successors(repo: &Repo, history: &History) -> Result<Vec<(Oid, Oid)>> {
    let mut holders: HashMap<&InteractionId, Oid> = HashMap::default();
    for entry in history.all() {
        for turn in entry.shown.note.iter().flat_map(working_turns) {
            holders.entry(&turn.id).or_insert(entry.shown.commit.id);
        }
    }
    let notes = Notes::open(repo)?;
    let mut gone = notes.commits()?;
    gone.retain(|&id| history.get(id).is_none());
    let mut successors = Vec::new();
    for (&id, note) in gone.iter().zip(notes.get_all(&gone)?) {
        match note {
            Ok(Some(mut note)) => {
                note.fix_interaction_ids();
                if let Some(&holder) = working_turns(&note).find_map(|turn| holders.get(&turn.id)) {
                    successors.push((id, holder));
                }
            }
            Ok(None) => {}
            Err(error) => log::warn!("a link to a commit is lost: {}", error::causes(&error)),
        }
    }
    Ok(successors)
}

/// Talk may be in the notes of unrelated commits, so only a turn that edited ties two together.
fn working_turns(note: &Note) -> impl Iterator<Item = &Interaction> {
    note.interactions.iter().filter(|turn| turn.is_primary())
}
