//! Picks the turns of one session that belong in a commit's note: the conversation since the last
//! commit.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::context;
use super::signals::Topic;
use crate::agents::SessionId;
use crate::base::clock;
use crate::capture::{Progress, Store, Turn};
use crate::note::{Interaction, InteractionId, Selection, Source};
use crate::redact::Redactor;
use crate::repo::Oid;

/// A last turn this recent is "just before the commit".
const JUST_BEFORE: SignedDuration = SignedDuration::from_mins(30);

/// What a selection depends on, besides the session.
pub(super) struct Selector<'a> {
    pub store: &'a Store,
    pub redactor: &'a Redactor,
    pub topic: &'a Topic,
    /// Whether the commit continues the history of a commit that was checked out.
    pub continues: &'a dyn Fn(Oid) -> bool,
    /// Whether one of the commits just before it has a turn in its note.
    pub follows: &'a dyn Fn(&InteractionId) -> bool,
    /// When the commit was made, if not just now.
    pub made_at: Option<Timestamp>,
}

pub(super) struct Selected {
    pub interaction: Interaction,
    /// Where the turn starts in the journal, if its reply is still to come.
    pub unfinished: Option<u64>,
}

impl Selector<'_> {
    /// Selects around the `primary` turns and the one that `ran` the commit, and notes how far that
    /// has used the session.
    pub(super) fn select(
        &self,
        session: &SessionId,
        progress: &mut Progress,
        primary: &HashSet<&InteractionId>,
        ran: Option<&InteractionId>,
    ) -> Result<Vec<Selected>> {
        let mut turns = self.store.turns(session, progress.used.unwrap_or(0))?;
        if progress.used.is_some()
            && !primary
                .iter()
                .copied()
                .chain(ran)
                .all(|id| turns.iter().any(|turn| turn.id() == id))
        {
            turns = self.store.turns(session, 0)?;
        }
        turns.retain(|turn| self.made_at.is_none_or(|made_at| turn.time() < made_at));
        let last_primary = turns.iter().rposition(|turn| primary.contains(turn.id()));
        let Some(anchor) =
            last_primary.or_else(|| turns.iter().position(|turn| Some(turn.id()) == ran))
        else {
            return Ok(Vec::new());
        };

        let mut selected: Vec<Selected> = Vec::new();
        let mut shown = Vec::new();
        for (at, turn) in turns.iter().enumerate() {
            let is_fixed = primary.contains(turn.id()) || Some(turn.id()) == ran;
            let is_fresh = progress.used.is_none_or(|used| turn.offset > used)
                && !progress.shown.contains(turn.id());
            let is_talk = || {
                is_fresh && turn.files.is_empty() && turn.is_over() && self.is_on_this_line(turn)
            };
            if !is_fixed && !is_talk() {
                continue;
            }
            let mut interaction = turn.to_interaction(self.redactor);
            let prompt = interaction.prompt.trim();
            let is_last = at + 1 == turns.len();
            let (source, signal) = match at {
                _ if primary.contains(turn.id()) => (Source::Primary, Some("primary_edit_turn")),
                _ if is_fixed => (Source::Tail, Some("before_commit_boundary")),
                _ if prompt.chars().count() <= 1
                    || (selected.is_empty() && is_pasted_history(prompt)) =>
                {
                    continue;
                }
                at if at < anchor => (
                    Source::Window,
                    (!selected.is_empty()).then_some("between_non_excluded_prompts"),
                ),
                at if is_last && is_just_before(turn, &turns[anchor + 1..at], self.made_at) => {
                    (Source::Tail, Some("before_commit_boundary"))
                }
                _ if self.topic.is_named_in(prompt) => (Source::Tail, None),
                _ => continue,
            };
            shown.extend((at > anchor).then(|| turn.id().clone()));

            let previous_reply = || {
                let previous = turns[..at].last().filter(|_| !turn.is_guest())?;
                let is_selected = selected
                    .last()
                    .is_some_and(|last| last.interaction.id == *previous.id());
                // A branch's first turn begins on a commit that other branches have too. Where it
                // went tells more.
                let is_used = progress.used == Some(previous.offset)
                    || progress.shown.contains(previous.id());
                let is_quotable = !is_selected
                    && self.is_on_this_line(previous)
                    && (!is_used || (self.follows)(previous.id()));
                is_quotable.then(|| previous.to_interaction(self.redactor).response)?
            };
            interaction
                .contexts
                .extend(context::of(&interaction, previous_reply, self.topic));
            let signals = signal
                .map(str::to_owned)
                .into_iter()
                .chain(self.topic.signals(&interaction));
            interaction.selection = Some(Selection::new(source, signals.collect()));
            interaction.written = progress.written(turn.id());
            selected.push(Selected {
                interaction,
                unfinished: (!turn.is_over()).then_some(turn.offset),
            });
        }

        let used = turns[anchor].offset.max(progress.used.unwrap_or(0));
        progress.used = Some(used);
        progress.shown.extend(shown);
        progress.shown.retain(|id| {
            turns
                .iter()
                .any(|turn| turn.id() == id && turn.offset > used)
        });
        Ok(selected)
    }

    /// Talk on a private branch, or in another repository, must not leave with this commit.
    fn is_on_this_line(&self, turn: &Turn) -> bool {
        !turn.is_guest() && turn.head().is_none_or(self.continues)
    }
}

/// A last turn is about the commit if it is recent, and no other work came between.
fn is_just_before(turn: &Turn, between: &[Turn], made_at: Option<Timestamp>) -> bool {
    made_at
        .unwrap_or_else(clock::now)
        .duration_since(turn.time())
        < JUST_BEFORE
        && between.iter().all(|turn| turn.files.is_empty())
}

/// Whether a prompt is an earlier conversation, pasted: mostly quoted, or with two speakers who
/// take turns.
fn is_pasted_history(prompt: &str) -> bool {
    let lines: Vec<&str> = prompt
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let mut speakers: HashMap<&str, usize> = HashMap::default();
    for (label, _) in lines.iter().filter_map(|line| line.split_once([':', '：'])) {
        // Logs and compiler messages have labels too, and theirs are lowercase or hold a path or a
        // number.
        if (1..=20).contains(&label.chars().count())
            && !label.starts_with(|c: char| c.is_ascii_lowercase())
            && !label.contains(|c: char| c.is_ascii_digit() || c == '/')
        {
            *speakers.entry(label).or_default() += 1;
        }
    }
    let quoted = lines.iter().filter(|line| line.starts_with('>')).count();
    lines.len() >= 4
        && (quoted * 4 >= lines.len() * 3
            || speakers.values().filter(|&&turns| turns >= 2).count() >= 2)
}
