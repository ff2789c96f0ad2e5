//! Picks the turns of one session that belong in a commit's note.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::context;
use super::signals::Signals;
use crate::agents::SessionId;
use crate::base::{clock, error};
use crate::capture::{Store, Turn};
use crate::claims::Progress;
use crate::config::Talk;
use crate::note::{self, Interaction, InteractionId, Selection, Source};
use crate::redact::Redactor;
use crate::repo::Oid;
use crate::talk::Topic;

/// With `talk = "all"`, a session's last turn counts if it is at most this old.
const JUST_BEFORE: SignedDuration = SignedDuration::from_mins(30);

/// What the turns of one session did in a commit.
#[derive(Default)]
pub(super) struct Parts<'a> {
    /// They wrote, moved or deleted some of its lines.
    pub workers: HashSet<&'a InteractionId>,
    /// Some of its lines changed while their commands ran.
    pub bystanders: HashSet<&'a InteractionId>,
    /// The ids of those commands.
    pub unsure_commands: HashSet<&'a String>,
    /// It ran `git commit`.
    pub committer: Option<&'a InteractionId>,
}

impl Parts<'_> {
    fn all(&self) -> impl Iterator<Item = &InteractionId> {
        self.workers
            .iter()
            .chain(&self.bystanders)
            .chain(&self.committer)
            .copied()
    }
}

/// The turns of a session since a commit last used it.
pub(super) struct SessionTurns<'a> {
    pub id: &'a SessionId,
    parts: Parts<'a>,
    turns: Vec<Turn>,
    rewound: HashSet<InteractionId>,
    /// The turns that had a part, as a note has them.
    told: HashMap<InteractionId, Interaction>,
}

impl<'a> SessionTurns<'a> {
    /// Reads them, up to when the commit was `made_at` if that is not now.
    pub(super) fn read(
        store: &Store,
        id: &'a SessionId,
        parts: Parts<'a>,
        progress: &Progress,
        made_at: Option<Timestamp>,
        redactor: &Redactor,
    ) -> Result<Self> {
        let mut turns = store.journals().turns(id, progress.used.unwrap_or(0))?;
        // Lines can wait for longer than one commit.
        if progress.used.is_some()
            && !parts
                .all()
                .all(|part| turns.iter().any(|turn| turn.id() == part))
        {
            turns = store.journals().turns(id, 0)?;
        }
        let rewound = Turn::rewound_among(&turns).unwrap_or_else(|error| {
            log::warn!("a rewind may be missed: {}", error::causes(&error));
            HashSet::default()
        });
        turns.retain(|turn| made_at.is_none_or(|made_at| turn.time() < made_at));
        let mut told = HashMap::default();
        for turn in turns
            .iter()
            .filter(|turn| parts.all().any(|part| part == turn.id()))
        {
            let mut interaction = turn.to_interaction(redactor);
            if rewound.contains(turn.id()) {
                log::debug!("the text of turn {} is left out: it was rewound", turn.id());
                withhold(&mut interaction);
            }
            told.insert(turn.id().clone(), interaction);
        }
        Ok(SessionTurns {
            id,
            parts,
            turns,
            rewound,
            told,
        })
    }

    /// The turns that worked on the commit.
    pub(super) fn workers(&self) -> impl Iterator<Item = &Interaction> {
        self.turns
            .iter()
            .filter(|turn| self.parts.workers.contains(turn.id()))
            .filter_map(|turn| self.told.get(turn.id()))
    }

    /// Whether the prompt at `index` was typed while a turn that worked on the commit ran. With
    /// other agents it would be part of that turn.
    fn was_typed_during_work(&self, index: usize) -> bool {
        let before = self.turns[..index].last();
        self.turns[index].was_queued()
            && before.is_some_and(|turn| self.parts.workers.contains(turn.id()))
    }

    /// The index of the last turn that worked on the commit, or else of the one that made it.
    fn anchor(&self) -> Option<usize> {
        let last_worker = self
            .turns
            .iter()
            .rposition(|turn| self.parts.workers.contains(turn.id()));
        last_worker.or_else(|| {
            self.turns
                .iter()
                .position(|turn| Some(turn.id()) == self.parts.committer)
        })
    }
}

/// What a selection depends on, besides the session.
pub(super) struct Selector<'a> {
    pub redactor: &'a Redactor,
    pub talk: Talk,
    pub signals: &'a Signals,
    /// What the commit is about. Most commits have no talk, and never ask.
    pub topic: &'a dyn Fn() -> &'a Topic,
    /// Whether the commit continues the history of a commit that was checked out.
    pub continues: &'a dyn Fn(Oid) -> bool,
    /// Whether one of the commits just before it has a turn in its note.
    pub is_in_recent_note: &'a dyn Fn(&InteractionId) -> bool,
    /// When the commit was made, if not just now.
    pub made_at: Option<Timestamp>,
}

/// A turn that goes into the note.
pub(super) struct Selected {
    pub interaction: Interaction,
    /// Where the turn starts in the journal, if its reply is still to come.
    pub unfinished: Option<u64>,
}

/// Why a turn goes into the note.
#[derive(Clone, Copy)]
struct Reason {
    source: Source,
    /// The name that Agent Note has for it.
    signal: Option<&'static str>,
}

impl Reason {
    const WORKED: Reason = Reason {
        source: Source::Primary,
        signal: Some("primary_edit_turn"),
    };
    const JUST_BEFORE_COMMIT: Reason = Reason {
        source: Source::Tail,
        signal: Some("before_commit_boundary"),
    };
    const BETWEEN: Reason = Reason {
        source: Source::Window,
        signal: Some("between_non_excluded_prompts"),
    };
    const BEFORE: Reason = Reason {
        source: Source::Window,
        signal: None,
    };
    const AFTER: Reason = Reason {
        source: Source::Tail,
        signal: None,
    };
}

impl Selector<'_> {
    /// Selects from `session`, and notes in `progress` how far that has used it.
    pub(super) fn select(
        &self,
        session: &SessionTurns<'_>,
        progress: &mut Progress,
    ) -> Vec<Selected> {
        let anchor = session.anchor();
        let mut selected: Vec<Selected> = Vec::new();
        let mut shown = Vec::new();
        for (index, turn) in session.turns.iter().enumerate() {
            let picked = match (session.told.get(turn.id()), anchor) {
                (Some(told), _) => Some(self.pick_part(&session.parts, told.clone())),
                (None, Some(anchor)) if self.is_talk(session, turn, progress) => {
                    self.pick_talk(session, index, anchor, selected.is_empty())
                }
                (None, _) => None,
            };
            let Some((mut interaction, reason)) = picked else {
                continue;
            };
            if anchor.is_some_and(|anchor| index > anchor) {
                shown.push(turn.id().clone());
            }
            let previous_reply = || self.quotable_reply(session, index, progress, selected.last());
            interaction
                .contexts
                .extend(context::of(&interaction, previous_reply, self.signals));
            let signals = reason
                .signal
                .map(str::to_owned)
                .into_iter()
                .chain(self.signals.of(&interaction));
            interaction.selection = Some(Selection::new(reason.source, signals.collect()));
            interaction.written = progress.written(turn.id());
            let unfinished = if turn.is_over() {
                None
            } else {
                Some(turn.offset)
            };
            selected.push(Selected {
                interaction,
                unfinished,
            });
        }
        if let Some(anchor) = anchor {
            let used = session.turns[anchor].offset.max(progress.used.unwrap_or(0));
            progress.used = Some(used);
            progress.shown.extend(shown);
            progress.shown.retain(|id| {
                session
                    .turns
                    .iter()
                    .any(|turn| turn.id() == id && turn.offset > used)
            });
        }
        selected
    }

    /// A turn that had a part in the commit is always in its note.
    fn pick_part(&self, parts: &Parts<'_>, mut turn: Interaction) -> (Interaction, Reason) {
        if parts.workers.contains(&turn.id) {
            return (turn, Reason::WORKED);
        }
        if parts.committer == Some(&turn.id) {
            return (turn, Reason::JUST_BEFORE_COMMIT);
        }
        // That a person saved a file while its command ran does not make a turn's text any less
        // private.
        let mut with_commands = turn.clone();
        for command in &turn.commands {
            if parts.unsure_commands.contains(&command.id) {
                with_commands.prompt.extend(["\n", &command.text]);
            }
        }
        if self.talk == Talk::Related && !note::is_related((self.topic)(), &with_commands) {
            withhold(&mut turn);
        }
        (turn, Reason::BEFORE)
    }

    /// Whether `turn` is talk that no note has had its chance at.
    fn is_talk(&self, session: &SessionTurns<'_>, turn: &Turn, progress: &Progress) -> bool {
        let is_used = progress.used.is_some_and(|used| turn.offset <= used)
            || progress.shown.contains(turn.id());
        let objection = if is_used {
            return false;
        } else if turn.has_edited() {
            "it edited something else"
        } else if !turn.is_complete() {
            "it was blocked, taken back, stopped or cut off by an error, or is still under way"
        } else if session.rewound.contains(turn.id()) {
            "it was rewound"
        } else if !self.is_on_this_line(turn) {
            "it was on another branch, or in another repository"
        } else {
            return true;
        };
        log::debug!("turn {} stays in the journal: {objection}", turn.id());
        false
    }

    fn pick_talk(
        &self,
        session: &SessionTurns<'_>,
        index: usize,
        anchor: usize,
        is_first: bool,
    ) -> Option<(Interaction, Reason)> {
        let turn = session.turns[index].to_interaction(self.redactor);
        let prompt = turn.prompt.trim();
        if prompt.chars().count() <= 1 || (is_first && is_pasted_history(prompt)) {
            return None;
        }
        let is_just_before =
            index > anchor && self.is_just_before(&session.turns[anchor + 1..], index - anchor - 1);
        let is_next_to_work = index < anchor || is_just_before;
        let is_kept = (self.talk == Talk::All && is_next_to_work)
            || session.was_typed_during_work(index)
            || note::is_related((self.topic)(), &turn)
            || self.is_agreed_to(session, index, &turn);
        if !is_kept {
            return None;
        }
        let reason = if is_just_before {
            Reason::JUST_BEFORE_COMMIT
        } else if index > anchor {
            Reason::AFTER
        } else if is_first {
            Reason::BEFORE
        } else {
            Reason::BETWEEN
        };
        Some((turn, reason))
    }

    /// Whether the turn after the `talk` at `index` worked on the commit, and only agrees to it.
    fn is_agreed_to(&self, session: &SessionTurns<'_>, index: usize, talk: &Interaction) -> bool {
        let next = session.turns.get(index + 1).map(Turn::id);
        let worker = next.filter(|id| session.parts.workers.contains(id));
        match (worker.and_then(|id| session.told.get(id)), &talk.response) {
            (Some(next), Some(reply)) => {
                (self.topic)().is_agreed_to(&talk.prompt, reply, &next.prompt)
            }
            _ => false,
        }
    }

    /// Whether the turn at `index` of those `later` than the work is the last, is recent, and
    /// follows no other work.
    fn is_just_before(&self, later: &[Turn], index: usize) -> bool {
        let age = self
            .made_at
            .unwrap_or_else(clock::now)
            .duration_since(later[index].time());
        index + 1 == later.len() && age < JUST_BEFORE && !later.iter().any(Turn::has_edited)
    }

    /// The reply before the turn at `index`, if a context may quote it and the note lacks it.
    fn quotable_reply(
        &self,
        session: &SessionTurns<'_>,
        index: usize,
        progress: &Progress,
        last: Option<&Selected>,
    ) -> Option<String> {
        let previous = session.turns[..index].last()?;
        let is_selected = last.is_some_and(|last| last.interaction.id == *previous.id());
        if is_selected
            || session.turns[index].is_guest()
            || session.rewound.contains(previous.id())
            || !self.is_on_this_line(previous)
        {
            return None;
        }
        // A quote leaves with this commit, so its turn must be one that has left with an earlier
        // one, unless all talk leaves.
        let is_used =
            progress.used == Some(previous.offset) || progress.shown.contains(previous.id());
        let is_free = self.talk == Talk::All && !is_used;
        if !is_free && !(self.is_in_recent_note)(previous.id()) {
            return None;
        }
        previous.to_interaction(self.redactor).response
    }

    /// Talk on a private branch, or in another repository, must not leave with this commit.
    fn is_on_this_line(&self, turn: &Turn) -> bool {
        !turn.is_guest() && turn.head().is_none_or(self.continues)
    }
}

/// Leaves of `turn` that it happened, and the names of the programs that it ran.
fn withhold(turn: &mut Interaction) {
    let mut commands = std::mem::take(&mut turn.commands);
    turn.drop_text();
    for command in &mut commands {
        command.text.clear();
    }
    turn.commands = commands;
    turn.withheld = true;
}

/// Whether a prompt is an earlier conversation, pasted: mostly quoted, or with two speakers who
/// take turns.
fn is_pasted_history(prompt: &str) -> bool {
    let lines: Vec<&str> = prompt
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let mut turns_by_speaker: HashMap<&str, usize> = HashMap::default();
    for line in &lines {
        if let Some((label, _)) = line.split_once([':', '：'])
            && is_speaker(label)
        {
            *turns_by_speaker.entry(label).or_default() += 1;
        }
    }
    let is_mostly_quoted =
        lines.iter().filter(|line| line.starts_with('>')).count() * 4 >= lines.len() * 3;
    let speakers = turns_by_speaker
        .values()
        .filter(|&&turns| turns >= 2)
        .count();
    lines.len() >= 4 && (is_mostly_quoted || speakers >= 2)
}

/// Logs and compiler messages have labels too, and theirs are lowercase or hold a path or a number.
fn is_speaker(label: &str) -> bool {
    (1..=20).contains(&label.chars().count())
        && !label.starts_with(|c: char| c.is_ascii_lowercase())
        && !label.contains(|c: char| c.is_ascii_digit() || c == '/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_speakers_who_take_turns_are_a_pasted_conversation() {
        assert!(is_pasted_history(
            "User: Why?\nAgent: Because.\nUser: And?\nAgent: So."
        ));
    }

    #[test]
    fn a_compilers_messages_are_no_conversation() {
        assert!(!is_pasted_history(
            "error: one\nnote: here\nerror: two\nnote: there"
        ));
    }
}
