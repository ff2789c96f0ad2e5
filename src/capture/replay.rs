//! Makes a journal from a transcript, for a session that no hook saw.
//!
//! A transcript often has only a patch, and not the file. Such an edit becomes a claim on a
//! *fragment*: the lines that the patch shows. Attribution maps that onto a commit as it does any
//! other version.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use super::journal::{Edit, End, Entry, Evidence, Position, Prompt, usage};
use super::store::Store;
use super::text;
use super::turn::Turn;
use super::window::{self, ShellRun};
use crate::agents::{Action, Agent, Command, PastSession, PastTurn, SessionId};
use crate::base::{error, files};
use crate::note::InteractionId;
use crate::redact::Redactor;
use crate::repo::{Repo, RepoPath};

/// A part of a file, before and after a past turn changed it.
struct Fragment<'a> {
    time: Timestamp,
    tool: &'a str,
    file: PathBuf,
    before: String,
    after: String,
}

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
        let journaled = self.turns(&session.id, 0)?;
        let mut replay = Replay {
            store: self,
            repo,
            agent,
            redactor: text::storing_redactor(Some(repo)),
            worktrees: HashMap::default(),
            entries: Vec::new(),
        };
        for (index, turn) in session.turns.iter().enumerate() {
            let id = InteractionId::derive(session.id.as_str(), &turn.id);
            let known = journaled.iter().find(|known| *known.id() == id);
            let has_ended = is_over || index + 1 < session.turns.len();
            replay.add_turn(&id, turn, known, has_ended)?;
        }
        // A subagent's edits come after the later turns in a transcript's order, and edits are
        // folded in the journal's.
        replay.entries.sort_by_key(|entry| match entry {
            Entry::Edit(edit) => Some(edit.time),
            _ => None,
        });
        self.append(&session.id, &replay.entries)
    }

    /// The turn that `session` is in, if its journal comes from its transcript and not from hooks.
    pub fn replayed_turn(&self, session: &SessionId) -> Result<Option<ShellRun>> {
        let last = self.turns(session, 0)?.pop().filter(Turn::is_replayed);
        Ok(last.map(|turn| ShellRun::by(session.clone(), turn.id().clone())))
    }
}

/// The entries that a transcript gives, as they are gathered.
struct Replay<'a> {
    store: &'a Store,
    repo: &'a Repo,
    agent: &'a dyn Agent,
    redactor: Redactor,
    /// By root, the work trees that were asked about. That of another repository is `None`.
    worktrees: HashMap<PathBuf, Option<Repo>>,
    entries: Vec<Entry>,
}

impl Replay<'_> {
    /// Adds what the journal, which has `known` of the turn, lacks of it.
    fn add_turn(
        &mut self,
        id: &InteractionId,
        turn: &PastTurn,
        known: Option<&Turn>,
        has_ended: bool,
    ) -> Result<()> {
        let mut here = Vec::new();
        let mut has_edited_elsewhere = false;
        for fragment in fragments(turn) {
            match self.path_of(&fragment.file)? {
                Some(path) => here.push((path, fragment)),
                None => has_edited_elsewhere = true,
            }
        }
        let guest = self.worktree(&files::resolve(&turn.cwd)).is_none();
        if guest && here.is_empty() && known.is_none() {
            return Ok(());
        }
        let typed = turn.said.prompt.as_deref().unwrap_or_default();
        let private =
            text::is_private(typed) || turn.said.asides.iter().any(|aside| text::is_private(aside));
        let has_text = !private && !turn.is_rewound;
        if known.is_none() {
            self.entries.push(Entry::Prompt(Prompt {
                turn: id.clone(),
                time: turn.time,
                agent: self.agent.name().to_owned(),
                model: turn.said.model.clone(),
                text: if has_text {
                    self.redactor.redact(typed)
                } else {
                    String::new()
                },
                head: None,
                guest,
                transcript: None,
                replayed: true,
                private,
            }));
        }
        if has_edited_elsewhere {
            self.entries.push(Entry::Elsewhere(id.clone()));
        }
        for (path, fragment) in here.into_iter().skip(known.map_or(0, |known| known.edits)) {
            let at = Position {
                worktree: self.repo.worktree_name(),
                ..Position::default()
            };
            let before = self.store.snapshot(fragment.before.as_bytes())?;
            let after = self.store.snapshot(fragment.after.as_bytes())?;
            self.entries.push(Entry::Edit(Edit {
                tool: fragment.tool.to_owned(),
                evidence: Evidence::Fragment,
                ..Edit::new(id, fragment.time, at, path, before, after)
            }));
        }
        let reply = turn.said.reply(None);
        // A prompt that was taken back stays in the transcript, with nothing after it.
        let was_answered = reply.is_some() || turn.said.tokens().is_some();
        if has_ended && was_answered && known.is_none_or(|known| !known.has_ended()) {
            self.entries.push(Entry::End(End {
                turn: id.clone(),
                part: String::new(),
                subagent: false,
                typed: None,
                reply: if has_text {
                    reply.map(|reply| self.redactor.redact(&reply))
                } else {
                    None
                },
                model: None,
                usage: turn.said.tokens().map(usage),
            }));
        }
        Ok(())
    }

    /// The path of `file`, if it is in one of the repository's work trees and not ignored.
    fn path_of(&mut self, file: &Path) -> Result<Option<RepoPath>> {
        let file = files::resolve(file);
        let Some(worktree) = self.worktree(&file) else {
            return Ok(None);
        };
        match worktree.relative(&file) {
            Some(path) if !worktree.is_ignored(&path)? => Ok(Some(path)),
            _ => Ok(None),
        }
    }

    fn worktree(&mut self, path: &Path) -> Option<&Repo> {
        let root = Repo::root_above(path)?;
        let common_dir = self.repo.common_dir();
        let opened =
            self.worktrees
                .entry(root.to_owned())
                .or_insert_with(|| match Repo::open(root) {
                    Ok(other) => (other.common_dir() == common_dir).then_some(other),
                    Err(error) => {
                        log::warn!(
                            "a folder of the transcript is passed over: {}",
                            error::causes(&error)
                        );
                        None
                    }
                });
        opened.as_ref()
    }
}

/// What a turn's edits show of files, and the texts that its commands spell out.
fn fragments(turn: &PastTurn) -> Vec<Fragment<'_>> {
    let mut fragments = Vec::new();
    for (time, cwd, tool, action) in &turn.actions {
        let time = *time;
        match action {
            Action::Edit {
                path,
                before,
                after,
            } => {
                fragments.push(Fragment {
                    time,
                    tool,
                    file: cwd.join(path),
                    before: before.clone(),
                    after: after.clone(),
                });
            }
            Action::Command(text) => {
                let command = Command {
                    text: text.clone(),
                    is_posix: true,
                };
                for (file, after) in window::parse(&command, cwd).literal_writes() {
                    fragments.push(Fragment {
                        time,
                        tool,
                        file,
                        before: String::new(),
                        after,
                    });
                }
            }
        }
    }
    fragments
}
