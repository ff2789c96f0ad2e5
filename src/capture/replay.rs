//! Makes a journal from a transcript, for a session that no hook saw.
//!
//! A transcript often has only a patch, and not the file. Such an edit becomes a claim on a
//! *fragment*: the lines that the patch shows. Attribution maps that onto a commit as it does any
//! other version.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::digest::digest;
use super::journal::{Authorship, CommandRun, Edit, End, Entry, Heard, Position, Prompt};
use super::store::Store;
use super::turn::Turn;
use super::whereabouts::{Located, Whereabouts};
use super::window::{self, ShellRun};
use super::{commands, text};
use crate::agents::{Action, Agent, PastAction, PastSession, PastTurn, SessionId};
use crate::dialogue::CommandStatus;
use crate::note::InteractionId;
use crate::redact::Redactor;
use crate::repo::Repo;

/// Journals past sessions, as far as they worked in one repository.
pub struct Replay<'a> {
    store: &'a Store,
    repo: &'a Repo,
    redactor: Redactor,
    whereabouts: Whereabouts<'a>,
}

/// A turn that has been journaled.
pub struct Replayed {
    /// Its id.
    pub turn: InteractionId,
    /// The work tree that it edited in, if it edited here.
    pub root: Option<PathBuf>,
}

/// A part of a file, before and after a past turn changed it.
struct Fragment<'a> {
    by: &'a PastAction,
    file: PathBuf,
    before: String,
    after: String,
}

/// A past turn, and what the journal has of it already.
#[derive(Clone, Copy)]
struct Subject<'a> {
    agent: &'a dyn Agent,
    id: &'a InteractionId,
    turn: &'a PastTurn,
    known: Option<&'a Turn>,
    has_ended: bool,
}

impl Subject<'_> {
    fn is_private(self) -> bool {
        self.turn
            .said
            .persons_texts()
            .any(|text| text::is_private(text))
    }

    fn has_text(self) -> bool {
        !self.is_private()
            && !self.turn.is_rewound
            && !self.known.is_some_and(|known| known.is_forgotten)
    }
}

impl<'a> Replay<'a> {
    /// Prepares to write to `store`.
    pub fn new(repo: &'a Repo, store: &'a Store) -> Self {
        Replay {
            store,
            repo,
            redactor: text::storing_redactor(Some(repo)),
            whereabouts: Whereabouts::of(repo),
        }
    }

    /// Journals what `session` did and the journal lacks. Unless the session `is_over`, its last
    /// turn is not.
    pub fn add(
        &mut self,
        agent: &dyn Agent,
        session: &PastSession,
        is_over: bool,
    ) -> Result<Vec<Replayed>> {
        self.whereabouts.recognise_removed(session)?;
        let journaled = self.store.journals().turns(&session.id, 0)?;
        let mut entries = Vec::new();
        let mut replayed = Vec::new();
        for (index, turn) in session.turns.iter().enumerate() {
            let has_ended = is_over || index + 1 < session.turns.len();
            if has_ended && !turn.said.was_answered() && turn.actions.is_empty() {
                continue;
            }
            let id = InteractionId::derive(session.id.as_str(), &turn.id);
            let subject = Subject {
                agent,
                id: &id,
                turn,
                known: journaled.iter().find(|known| *known.id() == id),
                has_ended,
            };
            replayed.extend(self.add_turn(subject, &mut entries)?);
        }
        // A subagent's edits come after the later turns in a transcript's order, and edits are
        // folded in the journal's.
        entries.sort_by_key(|entry| match entry {
            Entry::Edit(edit) => Some(edit.time),
            _ => None,
        });
        self.store.journals().append(&session.id, &entries)?;
        Ok(replayed)
    }

    fn add_turn(
        &mut self,
        subject: Subject<'_>,
        entries: &mut Vec<Entry>,
    ) -> Result<Option<Replayed>> {
        let Subject {
            id, turn, known, ..
        } = subject;
        let mut here = Vec::new();
        let mut has_edited_elsewhere = false;
        for fragment in fragments(turn) {
            match self.whereabouts.locate(&fragment.file)? {
                Some(located) => here.push((located, fragment)),
                None => has_edited_elsewhere = true,
            }
        }
        let is_guest = !self.whereabouts.holds(&turn.cwd);
        if is_guest && here.is_empty() && known.is_none() {
            return Ok(None);
        }
        if known.is_none() {
            entries.push(Entry::Prompt(self.prompt(subject, is_guest)));
        }
        if has_edited_elsewhere {
            entries.push(Entry::Elsewhere(id.clone()));
        }
        if subject.has_text() {
            let last_edit = here.last().map(|(_, fragment)| fragment.by);
            entries.extend(
                self.commands(subject, last_edit)?
                    .into_iter()
                    .map(Entry::Command),
            );
        }
        let root = here.last().map(|(located, _)| located.root.clone());
        for (located, fragment) in here.into_iter().skip(known.map_or(0, |known| known.edits)) {
            entries.push(Entry::Edit(self.edit(id, located, &fragment)?));
        }
        if subject.has_ended && known.is_none_or(|known| !known.has_ended()) {
            entries.push(Entry::End(self.end(subject)));
        }
        Ok(Some(Replayed {
            turn: id.clone(),
            root,
        }))
    }

    fn prompt(&self, subject: Subject<'_>, guest: bool) -> Prompt {
        let said = &subject.turn.said;
        let typed = said.prompt.as_deref().filter(|_| subject.has_text());
        Prompt {
            turn: subject.id.clone(),
            time: subject.turn.time,
            agent: subject.agent.name().to_owned(),
            model: said.model.clone(),
            text: self.redactor.redact(typed.unwrap_or_default()),
            head: None,
            guest,
            transcript: None,
            replayed: true,
            private: subject.is_private(),
        }
    }

    /// The commands that the turn ran here. `last_edit` is the last of its actions that edited.
    fn commands(
        &mut self,
        subject: Subject<'_>,
        last_edit: Option<&PastAction>,
    ) -> Result<Vec<CommandRun>> {
        let mut runs = Vec::new();
        let mut is_after_edits = last_edit.is_none();
        for (index, past) in subject.turn.actions.iter().enumerate() {
            is_after_edits |= last_edit.is_some_and(|last| std::ptr::eq(last, past));
            let Action::Command(command) = &past.action else {
                continue;
            };
            if !self.whereabouts.holds(&past.cwd) {
                continue;
            }
            // A turn that is under way is read again at each commit, and must give the same ids.
            let call = past
                .call
                .clone()
                .unwrap_or_else(|| format!("{}-{index}", subject.id));
            let script = window::parse(command, &past.cwd);
            let mut summary =
                commands::summary(Some(&call), &past.tool, command, &script, &self.redactor);
            let is_recorded = |file: &Path| Ok(self.whereabouts.locate(file)?.is_some());
            commands::hide_text_for_elsewhere(&mut summary, &script, is_recorded)?;
            summary.end = subject.turn.said.command_ends.get(&call).copied();
            summary.after_last_edit &= is_after_edits;
            runs.push(CommandRun {
                turn: subject.id.clone(),
                command: summary,
                call: digest(&call),
            });
        }
        Ok(runs)
    }

    fn edit(&self, id: &InteractionId, located: Located, fragment: &Fragment<'_>) -> Result<Edit> {
        // The edits of all work trees meet in this one, since a commit does not say where it was
        // made.
        let at = Position {
            worktree: self.repo.worktree_name(),
            ..Position::default()
        };
        let before = self.store.snapshots().take(fragment.before.as_bytes())?;
        let after = self.store.snapshots().take(fragment.after.as_bytes())?;
        Ok(Edit {
            tool: fragment.by.tool.clone(),
            evidence: Authorship::Fragment,
            ..Edit::new(id, fragment.by.time, at, located.path, before, after)
        })
    }

    fn end(&self, subject: Subject<'_>) -> End {
        let said = &subject.turn.said;
        let mut end = End {
            turn: subject.id.clone(),
            early: said.early_end,
            usage: said.usage(),
            cost: said.cost().for_storing(),
            ..End::default()
        };
        if subject.has_text() {
            end.reply = said.reply(None).map(|reply| self.redactor.redact(&reply));
            end.heard = Some(Heard::of(said, None, &self.redactor));
        }
        end
    }
}

/// The turn that `session` is in, if its journal comes from its transcript and not from hooks.
pub fn replayed_turn(store: &Store, session: &SessionId) -> Result<Option<ShellRun>> {
    let last = store
        .journals()
        .turns(session, 0)?
        .pop()
        .filter(Turn::is_replayed);
    Ok(last.map(|turn| ShellRun::by(session.clone(), turn.id().clone())))
}

/// What a turn's edits show of files, and the texts that its commands spell out.
fn fragments(turn: &PastTurn) -> Vec<Fragment<'_>> {
    let mut fragments = Vec::new();
    for by in &turn.actions {
        match &by.action {
            Action::Edit {
                path,
                before,
                after,
            } => fragments.push(Fragment {
                by,
                file: by.cwd.join(path),
                before: before.clone(),
                after: after.clone(),
            }),
            Action::Command(_) if was_refused(turn, by) => {}
            Action::Command(command) => {
                for (file, after) in window::parse(command, &by.cwd).literal_writes() {
                    fragments.push(Fragment {
                        by,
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

fn was_refused(turn: &PastTurn, command: &PastAction) -> bool {
    let end = command
        .call
        .as_ref()
        .and_then(|call| turn.said.command_ends.get(call));
    end.is_some_and(|end| end.status == CommandStatus::Refused)
}
