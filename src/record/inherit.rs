//! Reads the notes of predecessors as claims.

use std::collections::hash_map::Entry;

use anyhow::Result;
use foldhash::HashMap;

use super::note_cache::NoteCache;
use super::unhooked;
use crate::attribution::{Owners, Trace};
use crate::base::clock;
use crate::capture::Version;
use crate::claims::{Author, Claim, Proof, Role, Run, Touch};
use crate::note::{File, Interaction, InteractionId, Note, Spanned};
use crate::repo::{Change, Oid, Repo, RepoPath};

/// What some notes claim.
#[derive(Default)]
pub(super) struct Inherited {
    pub claims: Vec<Claim>,
    pub touches: Vec<Touch>,
}

/// Keeps what each predecessor changes. One that a rebase squashed or dropped is asked about for
/// every new commit.
#[derive(Default)]
pub(super) struct Inheritance {
    changes: HashMap<Oid, Vec<Change>>,
}

impl Inheritance {
    /// What the notes of `commits` claim. A note that cannot be read claims nothing, and is added
    /// to `failures`.
    pub(super) fn of(
        &mut self,
        repo: &Repo,
        notes: &NoteCache<'_>,
        commits: &[Oid],
        failures: &mut Vec<anyhow::Error>,
    ) -> Result<Inherited> {
        let mut inherited = Inherited::default();
        for &commit in commits {
            match notes.get(commit) {
                Ok(Some(note)) => {
                    let changes = match self.changes.entry(commit) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => {
                            new.insert(repo.commit_changes(&repo.commit(commit)?)?)
                        }
                    };
                    Source {
                        repo,
                        commit,
                        turns: note.whole_interactions(),
                    }
                    .add_to(&mut inherited, &note, changes)?;
                }
                Ok(None) => {}
                Err(error) => failures.push(error),
            }
        }
        Ok(inherited)
    }
}

impl Inherited {
    /// Adds what the note of `source` claims, on the lines that were found.
    pub(super) fn add_found(&mut self, repo: &Repo, source: &unhooked::Source) {
        let noted = Source {
            repo,
            commit: source.commit,
            turns: source.note.whole_interactions(),
        };
        for file in &source.note.files {
            let path = RepoPath::from(file.path.as_str());
            self.touches.extend(noted.marks(file, &path));
        }
        for found in &source.files {
            let runs = noted.runs(&source.note.files[found.index], &found.change);
            let mut moved = Vec::new();
            for &(old, new) in &found.lines {
                let at = runs.partition_point(|run| run.lines.end <= old);
                if let Some(run) = runs.get(at).filter(|run| run.lines.contains(&old)) {
                    moved.push(Run {
                        lines: new..new + 1,
                        author: run.author.clone(),
                    });
                }
            }
            self.claims.push(Claim::new(
                repo.worktree_name(),
                found.change.path.clone(),
                Version::of_entry(found.change.new),
                in_order(moved),
                clock::now(),
            ));
        }
    }
}

/// A commit whose note is being read.
struct Source<'a> {
    repo: &'a Repo,
    commit: Oid,
    turns: Vec<Interaction>,
}

impl Source<'_> {
    fn add_to(&self, inherited: &mut Inherited, note: &Note, changes: &[Change]) -> Result<()> {
        let files: HashMap<&str, &File> = note
            .files
            .iter()
            .map(|file| (file.path.as_str(), file))
            .collect();
        for change in changes {
            let Some(file) = files.get(&*change.path.to_text()) else {
                continue;
            };
            let runs = self.runs(file, change);
            if !runs.is_empty() {
                let version = Version::of_entry(change.new);
                inherited.claims.push(Claim::new(
                    self.repo.worktree_name(),
                    change.path.clone(),
                    version,
                    runs,
                    clock::now(),
                ));
            }
            inherited.touches.extend(self.marks(file, &change.path));
            if file.by_ai {
                inherited.touches.extend(self.touches(file, change)?);
            }
        }
        Ok(())
    }

    /// The lines of `file` that a turn had a part in, or that a person has corrected.
    fn runs(&self, file: &File, change: &Change) -> Vec<Run> {
        let mut runs = Vec::new();
        let mut add =
            |lines, author: Option<Author>| runs.extend(author.map(|author| Run { lines, author }));
        for carried in &file.carried {
            if let Some(turn) = &carried.interaction {
                let from = carried
                    .from
                    .as_ref()
                    .map_or(change.old_path().clone(), |from| from.path.as_str().into());
                add(carried.lines(), self.author(turn, Role::Moved { from }));
            }
        }
        for range in &file.unsure {
            add(
                range.lines(),
                self.author(
                    &range.interaction,
                    Role::Unsure {
                        command: range.command.clone(),
                    },
                ),
            );
        }
        for range in file.agent_ranges() {
            add(range.lines(), self.author(&range.interaction, Role::Wrote));
        }
        for correction in &file.corrections {
            let author = match &correction.interaction {
                Some(turn) => self.author(turn, Role::Wrote),
                None => Some(Author::person(correction.time)),
            };
            add(
                correction.lines(),
                author.map(|author| Author {
                    note: Some(self.commit),
                    corrected: Some(correction.time),
                    ..author
                }),
            );
        }
        in_order(runs)
    }

    /// A touch for each run of lines that a turn removed from `file`, or that a person rewrote.
    fn marks(&self, file: &File, path: &RepoPath) -> Vec<Touch> {
        let mut proofs = Vec::new();
        for run in file.removals() {
            // Otherwise the removal stands or falls with the lines that took its place.
            let has_only_removed = !file.has_lines_of(&run.interaction);
            let proof = Proof::Lines {
                stretches: vec![run.prints.clone()],
                heirs: if has_only_removed {
                    None
                } else {
                    Some(Vec::new())
                },
            };
            proofs.push((&run.interaction, proof));
        }
        for run in &file.rewritten {
            proofs.push((&run.interaction, Proof::Rewritten(run.prints.clone())));
        }
        let touches = proofs.into_iter();
        touches
            .filter_map(|(turn, proof)| self.touch(turn, path, proof))
            .collect()
    }

    /// A touch of the turn with `id`, unless the note lacks that.
    fn touch(&self, id: &InteractionId, path: &RepoPath, proof: Proof) -> Option<Touch> {
        Some(Touch {
            worktree: self.repo.worktree_name(),
            path: path.clone(),
            author: self.author(id, Role::Wrote)?,
            proof,
            time: clock::now(),
        })
    }

    /// A touch for each turn that changed `file` and has no line in it.
    fn touches(&self, file: &File, change: &Change) -> Result<Vec<Touch>> {
        let others: Vec<&Interaction> = self
            .turns
            .iter()
            .filter(|turn| turn.files_touched.contains(&file.path) && !file.has_lines_of(&turn.id))
            .collect();
        let mut touches = Vec::new();
        if others.is_empty() {
            return Ok(touches);
        }
        let proof = if file.ranges.is_none() {
            Some(Proof::Changed)
        } else if let (Some(old), Some(new)) =
            (self.repo.text(change.old)?, self.repo.text(change.new)?)
        {
            Proof::removed(Trace::new(&old, &new).deletions())
        } else {
            None
        };
        if let Some(proof) = proof {
            for turn in others {
                touches.extend(self.touch(&turn.id, &change.path, proof.clone()));
            }
        }
        Ok(touches)
    }

    /// The turn with `id`, unless the note lacks it.
    fn author(&self, id: &InteractionId, role: Role) -> Option<Author> {
        let turn = self.turns.iter().find(|turn| turn.id == *id)?;
        // Another tool's id of a session may be none that a journal could have.
        let session = turn
            .session_id
            .clone()
            .and_then(|session| session.try_into().ok());
        Some(Author {
            id: id.clone(),
            session,
            note: Some(self.commit),
            role,
            corrected: None,
        })
    }
}

/// Sorts `runs`. Where two overlap, the later in the list wins.
fn in_order(runs: Vec<Run>) -> Vec<Run> {
    // A note can say anything, and no file with line evidence is longer.
    let end = runs.iter().map(|run| run.lines.end).max().unwrap_or(0);
    let owners: Owners<&Author> = Run::owners(&runs, end.min(crate::attribution::Text::MAX_LINES));
    Run::all(&owners)
}
