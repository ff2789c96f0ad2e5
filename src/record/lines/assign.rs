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

impl<'a> Assigned<'a> {
    /// Gives a new or unclaimed file the claims of one that was like it, and that is gone or has
    /// been replaced: a rename that git could not see.
    pub(super) fn follow_renames(&mut self, stored: Stored<'_>) -> Result<()> {
        let mut targets = Vec::new();
        for (index, job) in self.jobs.iter().enumerate() {
            if job.change.new.is_some() && (job.claims.is_empty() || job.change.old.is_none()) {
                targets.push(index);
            }
        }
        if targets.is_empty() {
            return Ok(());
        }
        let mut departed = Vec::new();
        for claim in self.claims_that_may_have_moved(&targets) {
            if let Some(text) = departed_text(stored, claim.item) {
                departed.push((&claim.item.path, text));
            }
        }
        if departed.is_empty() {
            return Ok(());
        }
        let mut texts = Vec::new();
        for &index in &targets {
            // A file with no lines pairs with none.
            texts.push(
                stored
                    .repo
                    .text(self.jobs[index].change.new)?
                    .unwrap_or_default(),
            );
        }
        let old_texts = departed.iter().map(|(_, text)| text.bytes());
        for (from, to) in pair_similar(old_texts, texts.iter().map(Text::bytes)) {
            let (old_path, _) = departed[from];
            self.move_claims(old_path, targets[to]);
        }
        Ok(())
    }

    /// The claims whose file may have become that of one of the jobs at `targets`.
    fn claims_that_may_have_moved(&self, targets: &[usize]) -> Vec<Listed<'a, Claim>> {
        let mut candidates = self.elsewhere.clone();
        // The file that took the old name may be in the commit too. But then the new file has no
        // claims of its own.
        let mut jobs = targets.iter().map(|&index| &self.jobs[index]);
        if jobs.any(|job| job.claims.is_empty() && job.change.old.is_none()) {
            let assigned = self.jobs.iter().flat_map(|job| &job.claims);
            candidates.extend(assigned.filter(|claim| claim.origin != Origin::Inherited));
        }
        candidates
    }

    /// Gives all claims on `old_path` to the job at `target`, as its oldest.
    fn move_claims(&mut self, old_path: &RepoPath, target: usize) {
        let mut older = Vec::new();
        let assigned = self.jobs.iter_mut().map(|job| &mut job.claims);
        for claims in std::iter::once(&mut self.elsewhere).chain(assigned) {
            older.extend(claims.extract_if(.., |claim| claim.item.path == *old_path));
        }
        let job = &mut self.jobs[target];
        log::debug!(
            "{} takes the claims on {old_path}: it is that file, renamed",
            job.change.path
        );
        job.claims.splice(..0, older);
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
