//! Gives each changed file the evidence that is about it.

use anyhow::Result;
use foldhash::HashMap;

use super::evidence::{self, Evidence, Listed, Origin};
use super::file::Job;
use super::subject::Subject;
use crate::attribution::Text;
use crate::claims::{Claim, State, Stored};
use crate::repo::{RepoPath, pair_similar};

/// The evidence, by file.
pub(super) struct Assigned<'a> {
    pub jobs: Vec<Job<'a>>,
    /// The claims on files that the commit does not change.
    pub elsewhere: Vec<Listed<'a, Claim>>,
}

/// Assigns the evidence by the present and the former path of each file.
pub(super) fn by_path<'a>(
    stored: Stored<'_>,
    subject: &'a Subject,
    inherited: Evidence<'a>,
    pending: Evidence<'a>,
) -> Assigned<'a> {
    let mut jobs = Vec::new();
    let mut places: HashMap<&RepoPath, usize> = HashMap::default();
    for (index, change) in subject.changes.iter().enumerate() {
        jobs.push(Job {
            change,
            claims: Vec::new(),
            touches: Vec::new(),
        });
        places.entry(change.old_path()).or_insert(index);
        places.insert(&change.path, index);
    }
    let mut elsewhere = Vec::new();
    for claim in evidence::list(inherited.claims, pending.claims) {
        match places.get(&claim.item.path) {
            Some(&index) if claim.item.reaches(stored) => jobs[index].claims.push(claim),
            _ => elsewhere.push(claim),
        }
    }
    let worktree = stored.repo.worktree_name();
    for touch in evidence::list(inherited.touches, pending.touches) {
        if let Some(&index) = places.get(&touch.item.path)
            && touch.item.worktree == worktree
        {
            jobs[index].touches.push(touch);
        }
    }
    Assigned { jobs, elsewhere }
}

impl Assigned<'_> {
    /// Gives a new or unclaimed file the claims of one that was like it, and that is gone or has
    /// been replaced: a rename that git could not see.
    pub(super) fn follow_renames(&mut self, stored: Stored<'_>) -> Result<()> {
        let repo = stored.repo;
        let may_be_renamed = |job: &Job<'_>| {
            job.change.new.is_some() && (job.claims.is_empty() || job.change.old.is_none())
        };
        let targets: Vec<usize> = (0..self.jobs.len())
            .filter(|&index| may_be_renamed(&self.jobs[index]))
            .collect();
        if !targets
            .iter()
            .any(|&index| self.jobs[index].claims.is_empty())
            && self.elsewhere.is_empty()
        {
            return Ok(());
        }
        let mut candidates = self.elsewhere.clone();
        // The file that took the old name is in the commit too. A file that has claims of its own
        // did not take the old file.
        if targets.iter().any(|&index| {
            self.jobs[index].claims.is_empty() && self.jobs[index].change.old.is_none()
        }) {
            candidates.extend(
                self.jobs
                    .iter()
                    .flat_map(|job| &job.claims)
                    .filter(|claim| claim.origin != Origin::Inherited),
            );
        }
        let mut departed = Vec::new();
        for claim in candidates {
            if !targets.is_empty()
                && let Some(text) = departed_text(stored, claim.item)
            {
                departed.push((claim, text));
            }
        }
        if departed.is_empty() {
            return Ok(());
        }
        let mut texts = Vec::new();
        for &index in &targets {
            // A file with no lines pairs with none.
            texts.push(repo.text(self.jobs[index].change.new)?.unwrap_or_default());
        }
        for (from, to) in pair_similar(
            departed.iter().map(|(_, text)| text.bytes()),
            texts.iter().map(Text::bytes),
        ) {
            let old_path = &departed[from].0.item.path;
            let is_on_old_path = |claim: &mut Listed<'_, Claim>| claim.item.path == *old_path;
            let mut older: Vec<_> = self.elsewhere.extract_if(.., is_on_old_path).collect();
            for job in &mut self.jobs {
                older.extend(job.claims.extract_if(.., is_on_old_path));
            }
            let job = &mut self.jobs[targets[to]];
            log::debug!(
                "{} takes the claims on {old_path}: it is that file, renamed",
                job.change.path
            );
            job.claims.splice(..0, older);
        }
        Ok(())
    }
}

/// The text of `claim`, if the file at its path is no longer that one.
fn departed_text(stored: Stored<'_>, claim: &Claim) -> Option<Text> {
    use crate::claims::Texts;

    if claim.state != State::Live || claim.worktree != stored.repo.worktree_name() {
        return None;
    }
    let (version, working) = stored.working(&claim.worktree, &claim.path)?;
    if version == claim.version {
        return None;
    }
    let text = stored.text(&claim.version)?;
    pair_similar([text.bytes()], [working.bytes()])
        .is_empty()
        .then_some(text)
}
