//! Makes a journal from a transcript, for a session that no hook saw.
//!
//! A transcript often has only a patch, and not the file. Such an edit becomes a claim on a
//! *fragment*: the lines that the patch shows. Attribution maps that onto a commit as it does any
//! other version.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;

use super::command::Command;
use super::intake::{redact, usage};
use super::journal::{Edit, End, Entry, Evidence, Position, Prompt};
use super::{Ran, Store};
use crate::agents::{Action, Agent, PastSession, PastTurn, SessionId};
use crate::base::files;
use crate::note::InteractionId;
use crate::repo::{Repo, RepoPath};

impl Store {
    /// Journals what `session` did in `repo` and the journal lacks. Unless the session `is_over`,
    /// its last turn is not.
    pub fn replay(
        &self,
        repo: &Repo,
        agent: &dyn Agent,
        session: &PastSession,
        is_over: bool,
    ) -> Result<()> {
        let known = self.turns(&session.id, 0)?;
        let mut places = Places {
            repo,
            others: HashMap::default(),
        };
        let mut entries = Vec::new();
        for (index, turn) in session.turns.iter().enumerate() {
            let id = InteractionId::derive(session.id.as_str(), &turn.id);
            let known = known.iter().find(|known| *known.id() == id);
            let edits = self.edits(&mut places, &id, turn, known.map_or(0, |known| known.edits))?;
            let guest = !places.is_inside(&turn.cwd);
            if guest && edits.is_empty() && known.is_none() {
                continue;
            }
            entries.extend(known.is_none().then(|| {
                Entry::Prompt(Prompt {
                    turn: id.clone(),
                    time: turn.time,
                    agent: agent.name().to_owned(),
                    model: turn.said.model.clone(),
                    text: redact(turn.said.prompt.as_deref().unwrap_or_default()),
                    head: None,
                    guest,
                    transcript: None,
                    replayed: true,
                })
            }));
            entries.extend(edits.into_iter().map(Entry::Edit));
            if (is_over || index + 1 < session.turns.len())
                && known.is_none_or(|known| !known.has_ended())
            {
                let reply = turn.said.reply(None).map(|reply| redact(&reply));
                let tokens = turn.said.tokens().map(usage);
                entries.push(Entry::End(End {
                    turn: id,
                    part: String::new(),
                    subagent: false,
                    reply,
                    model: None,
                    usage: tokens,
                }));
            }
        }
        // A subagent's edits come after the later turns in a transcript's order, and edits are
        // folded in the journal's.
        entries.sort_by_key(|entry| {
            if let Entry::Edit(edit) = entry {
                Some(edit.time)
            } else {
                None
            }
        });
        self.append(&session.id, &entries)
    }

    /// The turn that `session` is in, if its journal comes from its transcript and not from hooks.
    pub fn replayed_turn(&self, session: &SessionId) -> Option<Ran> {
        let last = self
            .turns(session, 0)
            .ok()?
            .pop()
            .filter(|turn| turn.is_replayed())?;
        Some(Ran::by(session.clone(), last.id().clone()))
    }

    /// The turn's edits in this repository, but for the first `known`.
    fn edits(
        &self,
        places: &mut Places<'_>,
        id: &InteractionId,
        turn: &PastTurn,
        known: usize,
    ) -> Result<Vec<Edit>> {
        let mut found = Vec::new();
        for (time, cwd, tool, action) in &turn.actions {
            let fragments = match action {
                Action::Edit {
                    path,
                    before,
                    after,
                } => vec![(cwd.join(path), before.clone(), after.clone())],
                Action::Command(text) => Command(text.clone())
                    .texts_written(cwd)
                    .into_iter()
                    .map(|(path, text)| (path, String::new(), text))
                    .collect(),
            };
            found.extend(fragments.into_iter().filter_map(|(file, before, after)| {
                Some((time, tool, places.path(&file)?, before, after))
            }));
        }
        let edit = |(time, tool, path, before, after): (
            &jiff::Timestamp,
            &String,
            RepoPath,
            String,
            String,
        )| {
            Ok(Edit {
                turn: id.clone(),
                time: *time,
                tool: tool.clone(),
                model: None,
                at: Position {
                    worktree: places.repo.worktree_name(),
                    head: None,
                    stash: None,
                },
                path,
                moved_from: None,
                before: self.snapshot(before.as_bytes())?,
                after: self.snapshot(after.as_bytes())?,
                evidence: Evidence::Fragment,
                since: None,
                brought: Vec::new(),
                copied_from: None,
            })
        };
        found.into_iter().skip(known).map(edit).collect()
    }
}

/// Tells the files of a repository, in any of its work trees.
struct Places<'a> {
    repo: &'a Repo,
    others: HashMap<PathBuf, Option<Repo>>,
}

impl Places<'_> {
    fn worktree(&mut self, path: &Path) -> Option<&Repo> {
        let root = Repo::root_above(path)?;
        let open = || {
            Repo::open(root)
                .ok()
                .filter(|other| other.common_dir() == self.repo.common_dir())
        };
        self.others
            .entry(root.to_owned())
            .or_insert_with(open)
            .as_ref()
    }

    fn is_inside(&mut self, folder: &Path) -> bool {
        self.worktree(&files::resolve(folder)).is_some()
    }

    fn path(&mut self, file: &Path) -> Option<RepoPath> {
        let file = files::resolve(file);
        let worktree = self.worktree(&file)?;
        worktree
            .relative(&file)
            .filter(|path| worktree.is_ignored(path).is_ok_and(|ignored| !ignored))
    }
}
