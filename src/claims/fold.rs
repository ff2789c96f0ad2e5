//! The fold: from what waits for a commit, and some events, to what waits after them. Pure.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::claim::{Author, Claim, Proof, Role, Run, State, Touch};
use super::file::FileEdit;
use super::open_turn::{self, OpenTurn, Removed};
use super::step::Step;
use super::texts::Texts;
use crate::agents::SessionId;
use crate::attribution::{Block, Stretch};
use crate::capture::{Authorship, Edit, Version, digest};
use crate::note::InteractionId;
use crate::repo::{Oid, RepoPath};

/// How many turns are remembered as under way. One that is interrupted never says that it has
/// ended.
const MAX_OPEN_TURNS: usize = 8;
/// How many versions are remembered that an undo may go back to.
const MAX_STARTS: usize = 64;

/// Something that a journal tells the fold.
#[derive(Clone, Debug)]
pub(super) enum Event {
    Edit(SessionId, Box<Edit>),
    TurnEnd(InteractionId),
}

/// The state of the fold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Waiting {
    /// The lines that wait for a commit. Of two claims on one file, the later in the list is the
    /// newer.
    pub claims: Vec<Claim>,
    /// The other changes that do.
    pub touches: Vec<Touch>,
    /// The versions of files that the latest turns began with, each as a digest, and when they did.
    starts: VecDeque<(String, Timestamp)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    open_turns: Vec<OpenTurn>,
}

/// By how many lines the writing of a turn has grown.
pub(super) struct Growth<'a> {
    pub session: &'a SessionId,
    pub turn: &'a InteractionId,
    pub lines: i64,
}

/// The claims by work tree and path, so that an edit costs only what its own file has.
type Files = BTreeMap<(String, RepoPath), Vec<Claim>>;

impl Waiting {
    /// Folds `events`, in order. `steps` has the [`Step`] of each that is an edit of lines.
    pub(super) fn fold<'a>(
        &mut self,
        events: &'a [Event],
        steps: &[Option<Step>],
        texts: &impl Texts,
    ) -> Vec<Growth<'a>> {
        let mut files = Files::new();
        for claim in self.claims.drain(..) {
            files
                .entry((claim.worktree.clone(), claim.path.clone()))
                .or_default()
                .push(claim);
        }
        let mut growth = Vec::new();
        for (event, step) in events.iter().zip(steps) {
            match event {
                Event::TurnEnd(turn) => self.open_turns.retain(|open| open.id != *turn),
                Event::Edit(session, edit) => {
                    let writer = Author::of_turn(session, &edit.turn, Role::Wrote);
                    follow_name(&mut files, edit);
                    self.add_touch(edit, step.as_ref(), &writer);
                    let lines = match step {
                        Some(step) => self.fold_lines(&mut files, edit, step, &writer, texts),
                        None => 0,
                    };
                    if edit.involves_turn() {
                        growth.push(Growth {
                            session,
                            turn: &edit.turn,
                            lines,
                        });
                    }
                }
            }
        }
        self.claims = files.into_values().flatten().collect();
        growth
    }

    /// Forgets what open turns did in `worktree` before `head` was checked out there. A turn that
    /// never ends must not slow every later commit.
    pub(super) fn move_to(&mut self, worktree: &str, head: Option<Oid>) {
        for turn in &mut self.open_turns {
            turn.keep_only_at(worktree, head);
        }
    }

    /// Returns by how many lines the turn's writing has grown.
    fn fold_lines(
        &mut self,
        files: &mut Files,
        edit: &Edit,
        step: &Step,
        writer: &Author,
        texts: &impl Texts,
    ) -> i64 {
        let undoes_since = self.start_with(edit, &edit.after);
        let mut turn = self.take_open_turn(&edit.turn);
        let claims = files
            .entry((edit.at.worktree.clone(), edit.path.clone()))
            .or_default();
        let applied = FileEdit {
            edit,
            step,
            writer,
            undoes_since,
            texts,
        }
        .apply(claims, &mut turn);
        if applied.is_first && edit.is_whole() {
            self.starts
                .push_front((start_digest(edit, &edit.before), edit.time));
            self.starts.truncate(MAX_STARTS);
        }
        self.add_heir(edit, &applied.overwritten);
        self.add_removal(edit, applied.older_lines, writer);
        let mut written = applied.written;
        for path in turn.files_with_copies(edit, &applied.removed) {
            for claim in files.entry((edit.at.worktree.clone(), path)).or_default() {
                written -= finish_move(claim, edit, &applied.removed, writer, texts);
            }
        }
        self.open_turns.push(turn);
        if self.open_turns.len() > MAX_OPEN_TURNS {
            self.open_turns.remove(0);
        }
        written
    }

    /// Keeps which lines the turn of `edit` has removed, so that a note can say so.
    fn add_removal(&mut self, edit: &Edit, removed: Vec<Stretch>, writer: &Author) {
        if removed.is_empty() {
            return;
        }
        // A turn's edits of one file often come in a row, and then share a touch.
        if let Some(last) = self.touches.last_mut()
            && last.is_on_file_of(edit)
            && last.author == *writer
            && let Proof::Lines { stretches, .. } = &mut last.proof
        {
            stretches.extend(removed);
            return;
        }
        self.touches.push(Touch {
            worktree: edit.at.worktree.clone(),
            path: edit.path.clone(),
            author: writer.clone(),
            proof: Proof::Lines {
                stretches: removed,
                heirs: Some(Vec::new()),
            },
            time: edit.time,
        });
    }

    /// Notes that the turn of `edit` carries on the work of the turns whose lines it has
    /// `overwritten`, and so of those whose work they carried on.
    fn add_heir(&mut self, edit: &Edit, overwritten: &[InteractionId]) {
        if overwritten.is_empty() {
            return;
        }
        for touch in &mut self.touches {
            if touch.is_on_file_of(edit)
                && let Proof::Lines {
                    heirs: Some(heirs), ..
                } = &mut touch.proof
                && !heirs.contains(&edit.turn)
                && overwritten
                    .iter()
                    .any(|turn| *turn == touch.author.id || heirs.contains(turn))
            {
                heirs.push(edit.turn.clone());
            }
        }
    }

    fn take_open_turn(&mut self, id: &InteractionId) -> OpenTurn {
        match self.open_turns.iter().position(|turn| turn.id == *id) {
            Some(index) => self.open_turns.remove(index),
            None => OpenTurn::new(id.clone()),
        }
    }

    /// When a turn last began with the file of `edit` at `version`.
    fn start_with(&self, edit: &Edit, version: &Version) -> Option<Timestamp> {
        if !edit.is_whole() {
            return None;
        }
        let wanted = start_digest(edit, version);
        let (_, time) = self.starts.iter().find(|(digest, _)| *digest == wanted)?;
        Some(*time)
    }

    /// Keeps what the turn is known to have done to the file and no added line will show.
    fn add_touch(&mut self, edit: &Edit, step: Option<&Step>, writer: &Author) {
        if !matches!(edit.evidence, Authorship::Sure | Authorship::Fragment) {
            return;
        }
        let proof = match step {
            // Where git has merged something in, a line that is gone may be its doing.
            Some(_) if !edit.brought.is_empty() => None,
            Some(step) => Proof::removed(step.trace.deletions()),
            None if edit.after == Version::Unknown => Some(Proof::Changed),
            None => Some(Proof::Left(edit.after.clone())),
        };
        if let Some(proof) = proof {
            self.touches.push(Touch {
                worktree: edit.at.worktree.clone(),
                path: edit.path.clone(),
                author: writer.clone(),
                proof,
                time: edit.time,
            });
        }
    }
}

/// Gives the file of `edit` the claims of the one that it was moved or copied from.
fn follow_name(files: &mut Files, edit: &Edit) {
    let key = |path: &RepoPath| (edit.at.worktree.clone(), path.clone());
    let mut inherited = Vec::new();
    if let Some(from) = &edit.moved_from {
        inherited.extend(files.remove(&key(from)).into_iter().flatten());
    } else if let Some(from) = &edit.copied_from {
        let original = files.get(&key(from)).into_iter().flatten();
        inherited.extend(original.filter(|claim| claim.state == State::Live).cloned());
    }
    for claim in inherited {
        files.entry(key(&edit.path)).or_default().push(Claim {
            path: edit.path.clone(),
            ..claim
        });
    }
}

/// Takes from `writer` the lines of `claim` that it had copied there from among those that `edit`
/// has now `removed`. Returns how many.
fn finish_move(
    claim: &mut Claim,
    edit: &Edit,
    removed: &[Removed],
    writer: &Author,
    texts: &impl Texts,
) -> i64 {
    if claim.state != State::Live || !claim.authors().any(|author| author == writer) {
        return 0;
    }
    let Some(text) = texts.text(&claim.version) else {
        return 0;
    };
    let mut owners = claim.owners(text.len());
    let copies = Block::gather(&text, |line| owners.get(line) == Some(writer));
    let sources: Vec<_> = removed.iter().map(|block| (&edit.path, block)).collect();
    let mut reassigned = Vec::new();
    for older in open_turn::find_moved(&sources, &copies) {
        reassigned.push((older.line, older.into_author(writer)));
    }
    for (line, author) in &reassigned {
        owners.set(*line..line + 1, author.as_ref());
    }
    claim.runs = Run::all(&owners);
    reassigned.len() as i64
}

/// A commit ends what can be undone, so `HEAD` is part of the digest.
fn start_digest(edit: &Edit, version: &Version) -> String {
    let file = serde_json::json!([edit.at.worktree, edit.at.head, edit.path, version]);
    digest(&file.to_string())
}
