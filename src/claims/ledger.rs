//! What the journals amount to so far, and how far they and the reflogs have been read.
//!
//! The ledger makes a commit cost what is new since the last one. If it is lost, it is built again
//! from the journals, as far as their snapshots are still there.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::claim::{Author, Claim, Proof, Role, Run, State, Touch};
use super::fold::{Event, Growth, Waiting};
use super::needed;
use super::queue::Queue;
use super::sessions::{Progress, Sessions};
use super::shelf::{self, Shelf, slot_of};
use super::step::Step;
use super::texts::Stored;
use crate::agents::SessionId;
use crate::base::{files, json};
use crate::capture::{self, EVIDENCE_KEPT, Edit, GRACE, Store, Version, log_error};
use crate::note::InteractionId;
use crate::repo::{Bookmark, Oid, RepoPath};

const FILE: &str = "ledger.json";
/// Where a new ledger waits while the old one is removed. Renaming it over the old one would make
/// ext4 write it out at once, and a commit wait for the disk.
const NEXT: &str = "ledger.next.json";
/// Version 2 gives each author a role, and remembers the turns that are under way.
/// Version 3 has shelves, and says which lines a turn removed.
const VERSION: u32 = 3;
/// How many discarded claims are kept. Each is looked at by every commit that has lines of no known
/// author.
const MAX_DISCARDED: usize = 64;
/// How many edits are diffed at a time, which bounds the memory.
const BATCH: usize = 256;

/// If more claims and touches than this outlast a commit, they are shelved.
const MOST_AT_HAND: usize = 64;

/// The state between commits. Hold the store's lock from loading it to saving it.
///
/// Evidence that has waited long may be shelved. Fetch that of a file before you look for it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    v: u32,
    #[serde(flatten)]
    waiting: Waiting,
    /// The claims and touches of the files that are not in `waiting`.
    #[serde(rename = "shelved_files", skip_serializing_if = "Shelf::is_empty")]
    shelf: Shelf,
    #[serde(flatten)]
    sessions: Sessions,
    /// By work tree, how far its reflog has been recorded.
    bookmarks: BTreeMap<String, Bookmark>,
    /// By work tree, where the commit that is being made comes from.
    sources: BTreeMap<String, Sources>,
    /// The commits whose recording has failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unrecorded: Vec<Unrecorded>,
    /// The commit of the local notes ref that was last seen to have all its objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_notes: Option<Oid>,
    /// When old evidence was last removed.
    expired: Option<Timestamp>,
    /// The file as it was read, so that it is not written again unchanged.
    #[serde(skip)]
    loaded: Vec<u8>,
}

/// The evidence in one slot of the shelf.
#[derive(Default, Serialize, Deserialize)]
struct Shelved {
    claims: Vec<Claim>,
    touches: Vec<Touch>,
}

/// A commit whose recording has failed, with the evidence that waited for it then.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unrecorded {
    /// The commit.
    pub commit: Oid,
    /// The commits whose place it takes.
    pub replaced: Vec<Oid>,
    /// Others that it may hold lines of.
    pub others: Vec<Oid>,
    /// The claims.
    pub claims: Vec<Claim>,
    /// The touches.
    pub touches: Vec<Touch>,
    /// When it first failed.
    pub failed: Timestamp,
    /// How often it has been tried since.
    pub retries: u32,
}

/// What git's state files said before a commit. They are gone once it is made.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sources {
    /// The commit that was checked out.
    pub head: Option<Oid>,
    /// The commits that were picked or squashed. None are named after `cherry-pick -n`.
    pub commits: Vec<Oid>,
    /// The commits that git's own message said were reverted, before anyone edited it.
    #[serde(default)]
    pub reverted: Vec<Oid>,
}

impl Ledger {
    /// Reads the ledger. One that cannot be read is logged, and built again.
    pub fn load(store: &Store) -> Self {
        let read = Self::read(store).unwrap_or_else(|error| {
            log_error(
                Some(store),
                "record",
                &error.context(format!("{FILE} cannot be read, and is built again")),
            );
            Ledger::default()
        });
        Ledger { v: VERSION, ..read }
    }

    /// The file that it is kept in.
    pub fn file(store: &Store) -> std::path::PathBuf {
        store.path(FILE)
    }

    fn read(store: &Store) -> Result<Self> {
        // A reader with no lock can look just before the rename, and then just after it.
        let mut is_torn = false;
        for name in [FILE, NEXT, FILE] {
            let Some(bytes) = files::read(&store.path(name))? else {
                continue;
            };
            let ledger: Ledger = json::parse(&bytes)?;
            ensure!(
                (1..=VERSION).contains(&ledger.v),
                "it has version {}",
                ledger.v
            );
            if shelf::are_whole(store, ledger.shelves()) {
                return Ok(Ledger {
                    loaded: bytes,
                    ..ledger
                });
            }
            is_torn = true;
        }
        ensure!(!is_torn, "a part of it is lost");
        Ok(Ledger::default())
    }

    fn shelves(&self) -> [&Shelf; 2] {
        [&self.shelf, &self.sessions.shelf]
    }

    /// A ledger that has read nothing, and so builds itself from the journals and the reflog.
    pub fn empty() -> Self {
        Ledger {
            v: VERSION,
            ..Ledger::default()
        }
    }

    /// Reads the ledger and brings it up to date in memory, for commands that only look.
    pub fn current(stored: Stored<'_>) -> Result<Self> {
        let mut ledger = Ledger::load(stored.store);
        ledger.fold_all(stored)?;
        ledger.fetch_all(stored.store)?;
        Ok(ledger)
    }

    /// Whether some evidence is shelved, and so not among [`Ledger::claims`] and
    /// [`Ledger::touches`].
    pub fn has_shelved(&self) -> bool {
        !self.shelf.is_empty()
    }

    /// Brings the evidence about `path` to hand.
    pub fn fetch(&mut self, store: &Store, path: &RepoPath) -> Result<()> {
        if self.shelf.is_empty() {
            return Ok(());
        }
        self.fetch_slot(store, &slot_of(path.as_bstr()))
    }

    /// Brings all evidence to hand.
    pub fn fetch_all(&mut self, store: &Store) -> Result<()> {
        for slot in self.shelf.slots() {
            self.fetch_slot(store, &slot)?;
        }
        Ok(())
    }

    fn fetch_slot(&mut self, store: &Store, slot: &str) -> Result<()> {
        if let Some(Shelved { claims, touches }) = self.shelf.take(store, slot)? {
            self.waiting.claims.splice(..0, claims);
            self.waiting.touches.splice(..0, touches);
        }
        Ok(())
    }

    /// Shelves the evidence that a commit has left, if there is much of it.
    pub fn shelve(&mut self, store: &Store) -> Result<()> {
        self.prune();
        if self.waiting.claims.len() + self.waiting.touches.len() <= MOST_AT_HAND {
            return Ok(());
        }
        let claimed = self.waiting.claims.iter().map(|claim| &claim.path);
        let paths = claimed.chain(self.waiting.touches.iter().map(|touch| &touch.path));
        let used: HashSet<String> = paths.map(|path| slot_of(path.as_bstr())).collect();
        for slot in &used {
            self.fetch_slot(store, slot)?;
        }
        let mut slots: BTreeMap<String, Shelved> = BTreeMap::new();
        for claim in self.waiting.claims.drain(..) {
            slots
                .entry(slot_of(claim.path.as_bstr()))
                .or_default()
                .claims
                .push(claim);
        }
        for touch in self.waiting.touches.drain(..) {
            slots
                .entry(slot_of(touch.path.as_bstr()))
                .or_default()
                .touches
                .push(touch);
        }
        for (slot, shelved) in slots {
            self.shelf.put(store, slot, &shelved)?;
        }
        Ok(())
    }

    /// Writes the ledger, if it has changed.
    pub fn save(&mut self, store: &Store) -> Result<()> {
        self.prune();
        self.retire_counts(store)?;
        self.sessions.shelve(store)?;
        let bytes = serde_json::to_vec(self)?;
        if bytes != self.loaded {
            let file = store.path(FILE);
            let next = store.path(NEXT);
            files::write_private(&next, &bytes)?;
            files::remove(&file)?;
            std::fs::rename(next, &file)
                .with_context(|| format!("cannot write {}", file.display()))?;
            self.loaded = bytes;
            shelf::remove_others(store, self.shelves())?;
        }
        Ok(())
    }

    /// The lines that wait for a commit. Of two claims on one file, the later is the newer.
    pub fn claims(&self) -> &[Claim] {
        &self.waiting.claims
    }

    /// The other changes that do.
    pub fn touches(&self) -> &[Touch] {
        &self.waiting.touches
    }

    /// How far `session` has been used.
    pub fn progress(&mut self, store: &Store, session: &SessionId) -> Result<&mut Progress> {
        self.sessions.progress(store, session)
    }

    /// How many lines each turn of `session` has written, kept or not.
    pub fn written_by(
        &mut self,
        store: &Store,
        session: &SessionId,
    ) -> Result<HashMap<InteractionId, u64>> {
        self.sessions.written_by(store, session)
    }

    /// How far the reflog of `worktree` has been recorded.
    pub fn bookmark(&self, worktree: &str) -> Option<Bookmark> {
        self.bookmarks.get(worktree).copied()
    }

    /// Moves that.
    pub fn set_bookmark(&mut self, worktree: String, bookmark: Bookmark) {
        self.bookmarks.insert(worktree, bookmark);
    }

    /// Says where the commit that `worktree` is making comes from, or that it comes from none.
    pub fn set_sources(&mut self, worktree: String, sources: Option<Sources>) {
        match sources {
            Some(sources) => self.sources.insert(worktree, sources),
            None => self.sources.remove(&worktree),
        };
    }

    /// Takes those, if they are of the commit that was made on `head`.
    pub fn take_sources(&mut self, worktree: &str, head: Option<Oid>) -> Option<Sources> {
        if self.sources.get(worktree)?.head != head {
            return None;
        }
        self.sources.remove(worktree)
    }

    /// Takes the events that are new in the journals. Fold them all before the ledger is saved.
    pub fn unread(&mut self, store: &Store) -> Result<Queue> {
        let queue = self.sessions.unread(store)?;
        for path in queue.paths() {
            self.fetch(store, path)?;
        }
        Ok(queue)
    }

    /// Folds the events of `queue`, up to the first edit of this work tree that `is_later`.
    pub fn fold(
        &mut self,
        stored: Stored<'_>,
        queue: &mut Queue,
        is_later: impl Fn(&Edit) -> bool,
    ) {
        let Stored { repo, store } = stored;
        let worktree = repo.worktree_name();
        let events = queue.take_until(|edit| edit.at.worktree == worktree && is_later(edit));
        for batch in events.chunks(BATCH) {
            let steps = repo.map(batch, |repo, event| match event {
                Event::Edit(_, edit) => Step::of(edit, &Stored { repo, store }),
                Event::TurnEnd(_) => None,
            });
            for Growth {
                session,
                turn,
                lines,
            } in self.waiting.fold(batch, &steps, &stored)
            {
                self.sessions.add_written(session, turn, lines);
            }
        }
    }

    /// Folds all that is new in the journals.
    pub fn fold_all(&mut self, stored: Stored<'_>) -> Result<()> {
        let mut queue = self.unread(stored.store)?;
        self.fold(stored, &mut queue, |_| false);
        Ok(())
    }

    /// Says that `worktree` has come to `head`.
    pub fn move_to(&mut self, worktree: &str, head: Option<Oid>) {
        self.waiting.move_to(worktree, head);
    }

    /// Lets evidence from notes wait for a commit again. It is older than any captured edit.
    pub fn add_older(&mut self, claims: Vec<Claim>, touches: Vec<Touch>) {
        self.waiting.claims.splice(..0, claims);
        self.waiting.touches.extend(touches);
    }

    /// Adds a claim that is newer than all others.
    pub fn add_newest(&mut self, claim: Claim) {
        self.waiting.claims.push(claim);
    }

    /// Takes out what a commit has used: for some claims, by their index, what is `left`, and the
    /// `touches` at these indexes.
    pub fn spend(&mut self, left: Vec<(usize, Claim)>, touches: &HashSet<usize>) {
        for (index, claim) in left {
            self.waiting.claims[index] = claim;
        }
        self.waiting.claims.retain(|claim| !claim.runs.is_empty());
        for (index, touch) in std::mem::take(&mut self.waiting.touches)
            .into_iter()
            .enumerate()
        {
            if !touches.contains(&index) {
                self.waiting.touches.push(touch);
            }
        }
    }

    /// Makes the claims that `is_thrown_away` weak.
    pub fn discard(&mut self, is_thrown_away: impl Fn(&Claim) -> bool) {
        for claim in self
            .waiting
            .claims
            .iter_mut()
            .filter(|claim| is_thrown_away(claim))
        {
            claim.state = State::Discarded;
        }
        self.prune();
    }

    /// Drops the evidence that is too old at `now`.
    pub fn drop_old(&mut self, now: Timestamp) {
        self.waiting
            .claims
            .retain(|claim| now.duration_since(claim.time) < EVIDENCE_KEPT);
        self.waiting
            .touches
            .retain(|touch| now.duration_since(touch.time) < EVIDENCE_KEPT);
    }

    /// Drops all touches.
    pub fn drop_touches(&mut self) {
        self.waiting.touches.clear();
    }

    /// Does without the snapshots of `versions`. What is left of a claim on one is that its turns
    /// changed the file.
    pub fn lose_versions(&mut self, versions: &[Version]) {
        for claim in self
            .waiting
            .claims
            .extract_if(.., |claim| versions.contains(&claim.version))
        {
            for author in claim
                .authors()
                .filter(|author| claim.state != State::Discarded && author.role == Role::Wrote)
            {
                let touch = Touch {
                    worktree: claim.worktree.clone(),
                    path: claim.path.clone(),
                    author: author.clone(),
                    proof: Proof::Changed,
                    time: claim.time,
                };
                if !self.waiting.touches.contains(&touch) {
                    self.waiting.touches.push(touch);
                }
            }
        }
    }

    /// Looks at the working files, and sets aside the lines that are no longer in them, of the
    /// claims that `is_checked`.
    pub fn settle_claims(
        &mut self,
        stored: Stored<'_>,
        is_checked: impl Fn(&Claim) -> bool + Sync,
    ) {
        let Stored { repo, store } = stored;
        if self.waiting.claims.is_empty() {
            return;
        }
        let worktree = repo.worktree_name();
        let stash = repo.stash();
        let settled = repo.map(&self.waiting.claims, |repo, claim| {
            let is_aside = claim.state == State::Discarded
                || (claim.state == State::Stashed && stash.is_some());
            if claim.worktree != worktree || is_aside || !is_checked(claim) {
                return vec![claim.clone()];
            }
            settled(claim, Stored { repo, store }, stash)
        });
        self.waiting.claims = settled.into_iter().flatten().collect();
    }

    /// Drops the touches of files that are as `HEAD` has them. While there is a stash, their
    /// changes may be in that.
    pub fn settle_touches(&mut self, stored: Stored<'_>) -> Result<()> {
        let repo = stored.repo;
        if self.waiting.touches.is_empty() || repo.stash().is_some() {
            return Ok(());
        }
        let Some(tree) = repo.tree_of(repo.head()?)? else {
            return Ok(());
        };
        let worktree = repo.worktree_name();
        // A file may have hundreds of touches, and is read once.
        let mut is_clean: HashMap<RepoPath, bool> = HashMap::default();
        for touch in &self.waiting.touches {
            if touch.worktree == worktree && !is_clean.contains_key(&touch.path) {
                is_clean.insert(touch.path.clone(), is_as_in(tree, touch, stored)?);
            }
        }
        self.waiting
            .touches
            .retain(|touch| touch.worktree != worktree || !is_clean[&touch.path]);
        Ok(())
    }

    /// Whether it is time to remove old evidence. That is about once a day.
    pub fn is_due_to_expire(&self, now: Timestamp) -> bool {
        self.expired
            .is_none_or(|last| now.duration_since(last).abs() >= GRACE)
    }

    /// Does a share of removing old evidence, if that is due. All edits must have been folded.
    pub fn expire(&mut self, stored: Stored<'_>, now: Timestamp) -> Result<()> {
        if !self.is_due_to_expire(now) {
            return Ok(());
        }
        self.fetch_all(stored.store)?;
        self.drop_old(now);
        let worktrees = stored.repo.worktree_names();
        self.waiting.claims.retain(|claim| {
            // A stash outlives its work tree.
            worktrees.contains(&claim.worktree)
                || claim.state == State::Stashed
                || now.duration_since(claim.time) < GRACE
        });
        self.unrecorded
            .retain(|kept| now.duration_since(kept.failed) < EVIDENCE_KEPT);
        let kept = self.unrecorded.iter().flat_map(|kept| &kept.claims);
        let needed = needed::by(stored.store, self.waiting.claims.iter().chain(kept))?;
        if capture::expire(stored.repo, stored.store, needed, now)? {
            self.expired = Some(now);
        }
        self.bookmarks
            .retain(|worktree, _| worktrees.contains(worktree));
        self.sessions.start_afresh(stored.store)
    }

    /// Drops the oldest of too many discarded claims.
    fn prune(&mut self) {
        let claims = &mut self.waiting.claims;
        let mut discarded: Vec<usize> = (0..claims.len())
            .filter(|&index| claims[index].state == State::Discarded)
            .collect();
        discarded.sort_by_key(|&index| std::cmp::Reverse(claims[index].time));
        for index in discarded.into_iter().skip(MAX_DISCARDED) {
            claims[index].runs.clear();
        }
        claims.retain(|claim| !claim.runs.is_empty());
    }

    /// Moves out of the ledger the counts of turns that no commit can still want.
    fn retire_counts(&mut self, store: &Store) -> Result<()> {
        if self.has_shelved() {
            return Ok(());
        }
        let touching = self.waiting.touches.iter().map(|touch| &touch.author);
        let authors: Vec<&Author> = self
            .waiting
            .claims
            .iter()
            .flat_map(Claim::authors)
            .chain(touching)
            .collect();
        let waiting: HashSet<&InteractionId> = authors.iter().map(|author| &author.id).collect();
        self.sessions.retire_counts(store, &waiting)
    }
}

/// Splits `claim` into the lines that have left the working file and those that are in it.
fn settled(claim: &Claim, stored: Stored<'_>, stash: Option<Oid>) -> Vec<Claim> {
    let mut live = Claim {
        state: State::Live,
        ..claim.clone()
    };
    let Some((text, lost)) = claim.lost_lines(stored) else {
        return vec![live];
    };
    let mut kept = claim.owners(text.len());
    for (lines, _) in lost.runs() {
        kept.set(lines, None);
    }
    live.runs = Run::all(&kept);
    claim
        .set_aside(&lost, stash)
        .into_iter()
        .chain([live])
        .filter(|claim| !claim.runs.is_empty())
        .collect()
}

/// Whether the working file of `touch` is as `tree` has it.
fn is_as_in(tree: Oid, touch: &Touch, stored: Stored<'_>) -> Result<bool> {
    let repo = stored.repo;
    let committed = repo.entry(tree, &touch.path)?.map(|entry| entry.id);
    // A file that cannot be read may still hold the change.
    let Some(Ok((version, bytes))) = repo
        .on_disk(&touch.path)
        .map(|file| Version::of_file(&file))
    else {
        return Ok(false);
    };
    if version == Version::Absent {
        return Ok(committed.is_none());
    }
    Ok(committed == Some(repo.blob_id(&bytes)?))
}
