//! Folds edits into claims, one after another, so that each is diffed once and only small diffs are
//! needed.

use std::collections::VecDeque;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use super::journal::{Edit, Entry, Evidence};
use super::step::Step;
use super::{Author, Claim, Ledger, Proof, Run, State, Store, Touch, Version};
use crate::agents::SessionId;
use crate::attribution::{Block, Owners, Trace};
use crate::repo::{Oid, Repo, RepoPath};

/// How many edits are diffed at a time, which bounds the memory.
const BATCH: usize = 256;

/// Edits that are in the journals and not yet in the ledger, oldest first.
pub struct Unread(VecDeque<(SessionId, Edit)>);

type Files = HashMap<(String, RepoPath), Vec<Claim>>;

impl Ledger {
    /// Takes the edits that are new in the journals. Fold them all before the ledger is saved.
    pub fn unread(&mut self, store: &Store) -> Result<Unread> {
        let mut edits = Vec::new();
        for (session, length, _) in store.sessions() {
            let progress = self.sessions.entry(session.clone()).or_default();
            if progress.read > length {
                *progress = super::Progress::default();
            }
            if progress.read < length {
                // A clock that is set back must not change the order within a session.
                let mut latest = Timestamp::MIN;
                progress.read = store.read(&session, progress.read, |_, entry| {
                    if let Entry::Edit(edit) = entry {
                        latest = latest.max(edit.time);
                        edits.push((latest, (session.clone(), edit)));
                    }
                })?;
            }
        }
        edits.sort_by_key(|(time, _)| *time);
        Ok(Unread(edits.into_iter().map(|(_, edit)| edit).collect()))
    }

    /// Folds the unread edits, up to the first of this work tree that `is_later`, by its time and
    /// the `HEAD` it was made on.
    pub fn fold(
        &mut self,
        repo: &Repo,
        store: &Store,
        unread: &mut Unread,
        is_later: impl Fn(Timestamp, Option<Oid>) -> bool,
    ) {
        let worktree = repo.worktree_name();
        let is_due = |(_, edit): &(SessionId, Edit)| {
            edit.at.worktree != worktree || !is_later(edit.time, edit.at.head)
        };
        let due = unread.0.iter().take_while(|edit| is_due(edit)).count();
        if due == 0 {
            return;
        }
        let edits: Vec<(SessionId, Edit)> = unread.0.drain(..due).collect();
        let mut files = Files::default();
        for claim in self.claims.drain(..) {
            files
                .entry((claim.worktree.clone(), claim.path.clone()))
                .or_default()
                .push(claim);
        }
        for batch in edits.chunks(BATCH) {
            let steps = Step::all(repo, store, batch, &mut self.starts);
            for ((session, edit), step) in batch.iter().zip(steps) {
                self.apply(repo, store, &mut files, session, edit, step);
            }
        }
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.claims = files.into_iter().flat_map(|(_, claims)| claims).collect();
    }

    /// Reads the ledger and brings it up to date in memory, for commands that only look.
    pub fn current(repo: &Repo, store: &Store) -> Result<Self> {
        let mut ledger = Ledger::load(store);
        let mut unread = ledger.unread(store)?;
        ledger.fold(repo, store, &mut unread, |_, _| false);
        Ok(ledger)
    }

    fn apply(
        &mut self,
        repo: &Repo,
        store: &Store,
        files: &mut Files,
        session: &SessionId,
        edit: &Edit,
        step: Option<Step>,
    ) {
        let worktree = &edit.at.worktree;
        let moved = match (edit.moved_from.clone(), edit.copied_from.clone()) {
            (Some(from), _) => files.remove(&(worktree.clone(), from)).unwrap_or_default(),
            (_, Some(from)) => {
                let claims = files.get(&(worktree.clone(), from)).into_iter().flatten();
                claims
                    .filter(|claim| claim.state == State::Live)
                    .cloned()
                    .collect()
            }
            _ => Vec::new(),
        };
        let claims = files
            .entry((worktree.clone(), edit.path.clone()))
            .or_default();
        claims.extend(moved.into_iter().map(|claim| Claim {
            path: edit.path.clone(),
            ..claim
        }));

        let sure = matches!(edit.evidence, Evidence::Line | Evidence::Fragment);
        let author = Author {
            id: edit.turn.clone(),
            session: Some(session.clone()),
            note: None,
            sure,
        };
        let author = (edit.evidence != Evidence::None).then_some(&author);
        let proof = match &step {
            Some(step) => {
                advance(repo, store, claims, edit, step, author);
                Proof::removed(step.trace.deletions()).filter(|_| edit.brought.is_empty())
            }
            None if edit.after == Version::Unknown => Some(Proof::Changed),
            None => Some(Proof::Left(edit.after.clone())),
        };
        let Some(author) = author else { return };
        let touch = |proof| Touch {
            worktree: worktree.clone(),
            path: edit.path.clone(),
            author: author.clone(),
            proof,
            time: edit.time,
        };
        self.touches.extend(proof.map(touch));

        let lines: usize = step
            .iter()
            .filter(|_| sure)
            .flat_map(|step| &step.written)
            .map(|block| block.keys.len())
            .sum();
        let written = &mut self.sessions.entry(session.clone()).or_default().written;
        match written.iter_mut().rfind(|(turn, _)| *turn == edit.turn) {
            Some((_, sum)) => *sum += lines as u64,
            None => written.push((edit.turn.clone(), lines as u64)),
        }
    }
}

/// Carries a file's live claims through what happened to it unseen, and then through the edit.
fn advance(
    repo: &Repo,
    store: &Store,
    claims: &mut Vec<Claim>,
    edit: &Edit,
    step: &Step,
    author: Option<&Author>,
) {
    /// A file that is rewritten again and again must not pile up claims.
    const MAX_SET_ASIDE: usize = 32;
    let is_undone = |claim: &Claim| claim.version == edit.before && claim.is_part_of(claims.iter());
    let mut is_live = claims
        .iter()
        .map(|claim| claim.state == State::Live || is_undone(claim))
        .collect::<Vec<_>>()
        .into_iter();
    let live: Vec<Claim> = claims
        .extract_if(.., |_| is_live.next() == Some(true) && edit.is_whole())
        .collect();
    let mut before = Owners::none(step.lengths.0);
    let mut meanwhile = Owners::none(step.lengths.1);
    for claim in &live {
        let (version, owners, length) = if edit.since.is_some_and(|since| claim.time > since) {
            (&edit.after, &mut meanwhile, step.lengths.1)
        } else {
            (&edit.before, &mut before, step.lengths.0)
        };
        if claim.version == *version {
            owners.overlay(&claim.owners(length));
        } else if let Some((old, new)) = store
            .text(repo, &claim.version)
            .zip(store.text(repo, version))
        {
            let (found, lost) = claim
                .owners(old.len())
                .follow(&Trace::new(&old, &new), None);
            owners.overlay(&found);
            claims.extend(claim.set_aside(&lost, edit.at.stash));
        }
    }

    let (mut after, lost) = before.follow(&step.trace, author);
    for block in &step.written {
        after.set(block.lines(), author);
    }
    let returned = returned(repo, store, claims, edit, step);
    for run in &returned {
        after.set(run.lines.clone(), Some(&run.author));
    }
    after.overlay(&meanwhile);
    let claim = |version: &Version, stash| Claim {
        worktree: edit.at.worktree.clone(),
        path: edit.path.clone(),
        version: version.clone(),
        runs: Vec::new(),
        state: State::Live,
        stash,
        time: edit.time,
    };
    claims.extend(
        claim(&edit.before, live.last().and_then(|claim| claim.stash))
            .set_aside(&lost, edit.at.stash),
    );
    if claims.len() > MAX_SET_ASIDE
        && let Some(oldest) = claims
            .iter()
            .position(|claim| claim.state == State::Discarded)
    {
        claims.remove(oldest);
    }
    claims.extend((!after.is_empty()).then(|| Claim {
        runs: Run::all(&after),
        ..claim(&edit.after, edit.at.stash)
    }));
}

/// The authors of the lines that `edit` puts back, from the claims that were set aside when they
/// were taken out.
fn returned(repo: &Repo, store: &Store, claims: &[Claim], edit: &Edit, step: &Step) -> Vec<Run> {
    let Some((blocks, since)) = &step.returned else {
        return Vec::new();
    };
    let text = store.text(repo, &edit.after).unwrap_or_default();
    let mut owners = Owners::none(text.len());
    for claim in claims.iter().filter(|claim| claim.time >= *since) {
        let Some(old) = store.text(repo, &claim.version) else {
            continue;
        };
        let (found, _) = claim
            .owners(old.len())
            .follow(&Trace::new(&old, &text), None);
        for line in blocks.iter().flat_map(Block::lines) {
            owners.set(line..line + 1, owners.get(line).or(found.get(line)));
        }
    }
    Run::all(&owners)
}
