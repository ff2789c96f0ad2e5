//! Decides which notes and team memories leave the machine.

use std::collections::BTreeMap;

use anyhow::Result;

use super::forgotten::Marks;
use super::policy::Policy;
use super::remote::{Remote, Trust};
use crate::base::error;
use crate::config::Share;
use crate::note::{LOCAL_REF, Note, TEAM_REF, TeamMemory, read_team, team_tracking_ref};
use crate::repo::{NotesTree, Oid, Repo};

/// A note that the remote lacks, or lacks part of.
pub struct Outgoing {
    /// Its commit.
    pub commit: Oid,
    /// What leaves.
    pub ours: Note,
    /// What the remote will hold.
    merged: Merged,
}

/// Our note, filtered, and merged with the remote's.
enum Merged {
    /// It is this blob of the local notes ref.
    Unchanged(Oid),
    /// It is a blob yet to be written. A preview writes nothing.
    Rewritten(Vec<u8>),
}

impl Outgoing {
    /// Returns the blob that the remote will hold.
    pub(super) fn write(&self, repo: &Repo) -> Result<Oid> {
        match &self.merged {
            Merged::Unchanged(blob) => Ok(*blob),
            Merged::Rewritten(bytes) => repo.write_blob(bytes),
        }
    }
}

/// The blobs that each side has for one commit. As a rule that is one, or none.
#[derive(Default)]
struct Copies {
    ours: Vec<Oid>,
    theirs: Vec<Oid>,
}

/// The notes that may go to `remote`, which has the history of `tips`, and that it lacked when its
/// notes were last fetched.
pub(super) fn notes(
    repo: &Repo,
    remote: &Remote,
    policy: Policy<'_>,
    tips: &[Oid],
) -> Result<Vec<Outgoing>> {
    let differing = differing_notes(repo, &remote.tracking)?;
    let mut commits = Vec::new();
    let mut unproven = Vec::new();
    for (&commit, copies) in &differing {
        // A commit that the remote has a note of is no secret there, even after its branch is gone.
        if copies.theirs.is_empty() {
            unproven.push(commit);
        } else {
            commits.push(commit);
        }
    }
    commits.extend(repo.reachable(unproven, tips.to_vec())?);
    log::debug!(
        "{} notes stay: {remote} is not known to have their commits",
        differing.len() - commits.len()
    );
    if commits.is_empty() {
        return Ok(Vec::new());
    }

    let filter = Filter {
        trust: remote.trust,
        policy,
        user: repo.user_email(),
        marks: Marks::of(repo)?,
    };
    let prepared = repo.map(&commits, |repo, commit| {
        filter.prepare(repo, *commit, &differing[commit])
    });
    let mut outgoing = Vec::new();
    for (commit, note) in commits.iter().zip(prepared) {
        match note {
            Ok(note) => outgoing.extend(note),
            // What cannot be read cannot be filtered here, or merged there. `doctor` names it.
            Err(error) => log::warn!(
                "the note of {} stays: {}",
                commit.short(),
                error::causes(&error)
            ),
        }
    }
    Ok(outgoing)
}

fn differing_notes(repo: &Repo, tracking: &str) -> Result<BTreeMap<Oid, Copies>> {
    let mut differing: BTreeMap<Oid, Copies> = BTreeMap::new();
    let Some(local) = NotesTree::open(repo, LOCAL_REF)? else {
        return Ok(differing);
    };
    let base = NotesTree::open(repo, tracking)?;
    for (commit, blob) in local.entries_not_in(repo, None)? {
        let theirs = match &base {
            Some(base) => base.get(repo, commit)?.to_vec(),
            None => Vec::new(),
        };
        if !theirs.contains(&blob) {
            let copies = differing.entry(commit).or_default();
            copies.ours.push(blob);
            copies.theirs = theirs;
        }
    }
    Ok(differing)
}

/// All that decides how much of a note leaves.
struct Filter<'a> {
    trust: Trust,
    policy: Policy<'a>,
    /// The address of the person's own commits.
    user: String,
    marks: Marks,
}

impl Filter<'_> {
    fn prepare(&self, repo: &Repo, commit: Oid, copies: &Copies) -> Result<Option<Outgoing>> {
        let short = commit.short();
        if self.trust != Trust::Team
            && !repo
                .commit(commit)?
                .author
                .email
                .eq_ignore_ascii_case(&self.user)
        {
            log::debug!(
                "the note of {short} stays: it is a teammate's, and the remote is not the team's"
            );
            return Ok(None);
        }
        let Some(mut whole) = Note::load(repo, commit, &copies.ours)? else {
            return Ok(None);
        };
        let theirs = Note::load(repo, commit, &copies.theirs)?;
        if whole.imported && !self.policy.imported && theirs.is_none() {
            log::debug!("the note of {short} stays: it was imported");
            return Ok(None);
        }
        self.marks.apply(&mut whole);
        let mut policy = self.policy;
        if self.trust == Trust::Lines {
            policy.share = Share::Attribution;
        }
        let mut ours = policy.apply(repo, commit, whole, theirs.as_ref())?;
        for interaction in &mut ours.interactions {
            if self.trust != Trust::Team && interaction.author.is_some() {
                interaction.drop_text();
            }
        }

        let bytes = match theirs {
            None => ours.to_blob(commit)?,
            Some(theirs) => {
                let merged = theirs.clone().merge(ours.clone());
                // Merging a note with itself puts it in the form that any merge has.
                if merged == theirs.clone().merge(theirs) {
                    return Ok(None);
                }
                merged.to_blob(commit)?
            }
        };
        log::debug!(
            "the note of {short} may leave, with `share` at {}",
            policy.share.name()
        );
        let blob = repo.blob_id(&bytes)?;
        let merged = if copies.ours.contains(&blob) {
            Merged::Unchanged(blob)
        } else {
            Merged::Rewritten(bytes)
        };
        Ok(Some(Outgoing {
            commit,
            ours,
            merged,
        }))
    }
}

/// The team's memories that `remote` lacks, as they would leave, each with its id.
pub(super) fn memories(
    repo: &Repo,
    remote: &Remote,
    policy: Policy<'_>,
) -> Result<Vec<(Oid, TeamMemory)>> {
    let mut lacking = Vec::new();
    let Some(ours) = repo.resolve(TEAM_REF)? else {
        return Ok(lacking);
    };
    if remote.trust != Trust::Team || !policy.memories {
        log::debug!("the team's memories stay: {remote} gets no text of the team's");
        return Ok(lacking);
    }
    let theirs = repo.resolve(&team_tracking_ref(&remote.tracking))?;
    let known = read_team(repo, theirs)?;
    for (id, (memory, _)) in read_team(repo, theirs.into_iter().chain([ours]))? {
        let mut shared = memory.clone();
        for text in shared.tags.iter_mut().chain([&mut shared.text]) {
            *text = policy.redactor.redact(text);
        }
        if known
            .get(&id)
            .is_none_or(|(known, _)| *known != memory && *known != shared)
        {
            lacking.push((id, shared));
        }
    }
    Ok(lacking)
}
