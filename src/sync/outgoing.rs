//! Decides which notes and team memories leave the machine.

use anyhow::Result;

use super::agreed::{Agreed, Copies};
use super::forgotten::Marks;
use super::policy::Policy;
use super::remote::{Remote, Trust};
use crate::base::error;
use crate::base::process::VERSION;
use crate::capture::digest;
use crate::config::Share;
use crate::note::{Note, TEAM_REF, TeamMemory, read_team, team_tracking_ref};
use crate::repo::{Oid, Repo};

/// With no more differing notes than this, the comparison is not remembered.
const FEW_NOTES: usize = 16;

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

/// The notes that may go to `remote`, which has the history of `tips`, and that it lacked when its
/// notes were last fetched.
pub(super) fn notes(
    repo: &Repo,
    remote: &Remote,
    policy: Policy<'_>,
    tips: &[Oid],
) -> Result<Vec<Outgoing>> {
    let filter = Filter {
        trust: remote.trust,
        policy,
        user: repo.user_email(),
        marks: Marks::of(repo)?,
    };
    let Some((mut agreed, differing)) = Agreed::compare(repo, &remote.tracking, filter.rules())?
    else {
        return Ok(Vec::new());
    };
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

    let prepared = repo.map(&commits, |repo, commit| {
        filter.prepare(repo, *commit, &differing[commit])
    });
    let mut outgoing = Vec::new();
    for (commit, note) in commits.iter().zip(prepared) {
        match note {
            Ok(Some(note)) => outgoing.push(note),
            Ok(None) => agreed.settle(*commit),
            // What cannot be read cannot be filtered here, or merged there. `doctor` names it.
            Err(error) => log::warn!(
                "the note of {} stays: {}",
                commit.short(),
                error::causes(&error)
            ),
        }
    }
    // A few notes are compared sooner than a file is written.
    if differing.len() > FEW_NOTES {
        agreed.save(repo, &remote.tracking);
    }
    Ok(outgoing)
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
    /// A digest that changes whenever the same note could leave in another form.
    fn rules(&self) -> String {
        let Policy {
            share,
            talk,
            redactor,
            imported,
            memories: _,
        } = self.policy;
        digest(&format!(
            "{VERSION} {share:?} {talk:?} {imported} {:?} {} {} {}",
            self.trust,
            self.user,
            redactor.rules(),
            self.marks.summary()
        ))
    }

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
        if self.trust == Trust::Stranger {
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
