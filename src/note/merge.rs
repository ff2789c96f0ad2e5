//! Merges two copies of a commit's note.
//!
//! The merge is commutative, associative and idempotent, so every clone ends with the same note in
//! whatever order the copies reach it. Each part gets there in the same way: its values are put in
//! one order, and the greater wins.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::id::Extra;
use super::{Attribution, Command, File, Interaction, InteractionId, Note, Spanned};
use crate::dialogue::Usage;

impl Note {
    /// Merges two notes of one commit. The corrections of both hold.
    ///
    /// Interactions merge by id. Of the two attributions, one with line evidence wins, and then the
    /// later.
    pub fn merge(mut self, mut other: Note) -> Note {
        let interactions = [self.take_interactions(), other.take_interactions()].concat();
        let extra = merge_extra(
            std::mem::take(&mut self.extra),
            std::mem::take(&mut other.extra),
        );
        let pull_request = self.pull_request.take().max(other.pull_request.take());
        let talk_is_related = self.talk_is_related && other.talk_is_related;
        self.talk_is_related = talk_is_related;
        other.talk_is_related = talk_is_related;
        self.take_corrections(&other);
        other.take_corrections(&self);
        let mut merged = greater(self, other, |note| (note.has_line_evidence(), note.time()));
        merged.extra = extra;
        merged.pull_request = pull_request;
        merged.set_interactions(interactions);
        merged
    }

    /// When its attribution was worked out. Anyone can write a note, so that may be no time.
    fn time(&self) -> Option<Timestamp> {
        self.timestamp.parse().ok()
    }

    /// Gives the note these interactions, and the agent and model of the session that wrote most of
    /// its files' lines. Returns whether there was any.
    pub fn set_conversation(&mut self, interactions: Vec<Interaction>) -> bool {
        let mut session_of = HashMap::default();
        for turn in &interactions {
            session_of.insert(&turn.id, &turn.session_id);
        }
        let mut lines_by_session: HashMap<_, usize> = HashMap::default();
        for range in self.files.iter().flat_map(File::agent_ranges) {
            if let Some(&session) = session_of.get(&range.interaction) {
                *lines_by_session.entry(session).or_default() += range.lines().len();
            }
        }
        // Among equals, the latest turn that did some work speaks for the note.
        let main = interactions.iter().max_by_key(|turn| {
            let lines = lines_by_session.get(&turn.session_id);
            (lines, turn.is_primary(), &turn.timestamp)
        });
        let Some(main) = main else {
            return false;
        };
        self.agent = main.agent.clone();
        self.model = main.model.clone();
        self.session_id = main.session_id.clone().unwrap_or_default();
        self.set_interactions(interactions);
        true
    }

    /// Gives the note these interactions: each id once, oldest first, and without what the note
    /// says for them.
    pub fn set_interactions(&mut self, interactions: Vec<Interaction>) {
        self.interactions = Interaction::merge_all(interactions);
        for interaction in &mut self.interactions {
            if interaction.agent == self.agent {
                interaction.agent = None;
            }
            // The note's model stands only for turns of the note's own session.
            if interaction.session_id.as_ref() == Some(&self.session_id) {
                interaction.session_id = None;
                if interaction.model == self.model {
                    interaction.model = None;
                }
            }
        }
    }

    /// The interactions, each able to stand without this note.
    ///
    /// Agent Note gives them neither id nor time. They get an id from their prompt, and times that
    /// end at the note's own and keep their order.
    pub fn whole_interactions(&self) -> Vec<Interaction> {
        let noted = self.time().unwrap_or(Timestamp::UNIX_EPOCH);
        let mut repeats: HashMap<&str, usize> = HashMap::default();
        let mut whole = Vec::with_capacity(self.interactions.len());
        for (index, interaction) in self.interactions.iter().enumerate() {
            let mut spelled = self.spelled_out(interaction);
            if spelled.id.is_empty() {
                let repeat = repeats.entry(&interaction.prompt).or_default();
                let key = format!("{repeat} {}", interaction.prompt);
                spelled.id = InteractionId::derive(&self.session_id, &key);
                *repeat += 1;
            }
            if spelled.timestamp.is_none() {
                let turns_to_end = (self.interactions.len() - index) as i64;
                let time = noted.checked_sub(SignedDuration::from_millis(turns_to_end));
                spelled.timestamp = Some(format!("{:.3}", time.unwrap_or(noted)));
            }
            whole.push(spelled);
        }
        whole
    }

    /// Applies the corrections that `other` has and this note lacks.
    fn take_corrections(&mut self, other: &Note) {
        let mut has_changed = false;
        for theirs in &other.files {
            if theirs.corrections.is_empty() {
                continue;
            }
            for ours in &mut self.files {
                if ours.path == theirs.path && ours.corrections != theirs.corrections {
                    ours.correct(&theirs.corrections);
                    has_changed = true;
                }
            }
        }
        if has_changed && self.has_line_evidence() {
            let extra = std::mem::take(&mut self.attribution.extra);
            self.attribution = Attribution {
                extra,
                ..Attribution::of(&self.files)
            };
        }
    }

    fn take_interactions(&mut self) -> Vec<Interaction> {
        let whole = self.whole_interactions();
        self.interactions.clear();
        whole
    }
}

impl Interaction {
    /// Merges the copies of each turn among whole `interactions`, and puts the turns in order.
    pub fn merge_all(interactions: Vec<Interaction>) -> Vec<Interaction> {
        let mut by_id: BTreeMap<InteractionId, Interaction> = BTreeMap::new();
        for mut interaction in interactions {
            if let Some(known) = by_id.remove(&interaction.id) {
                interaction = known.merge(interaction);
            }
            if interaction.forgotten {
                interaction.drop_text();
            } else if interaction.contexts_forgotten {
                interaction.contexts.clear();
            }
            by_id.insert(interaction.id.clone(), interaction);
        }
        let mut merged: Vec<Interaction> = by_id.into_values().collect();
        merged.sort_by(|a, b| a.timestamp.cmp(&b.timestamp));
        merged
    }

    /// Merges two copies of one turn. Text beats none, so a late reply arrives; being forgotten
    /// beats text.
    fn merge(self, other: Interaction) -> Interaction {
        let (commands, earlier_commands) = greater(
            (self.commands, self.earlier_commands),
            (other.commands, other.earlier_commands),
            |(commands, earlier)| fullness(commands, *earlier),
        );
        let (usage, cost) = greater(
            (self.usage, self.cost),
            (other.usage, other.cost),
            |(usage, cost)| (usage.map(Usage::total), cost.dollars.is_some()),
        );
        Interaction {
            id: self.id,
            timestamp: [self.timestamp, other.timestamp]
                .into_iter()
                .flatten()
                .min(),
            agent: self.agent.max(other.agent),
            session_id: self.session_id.max(other.session_id),
            model: self.model.max(other.model),
            author: self.author.max(other.author),
            prompt: greater(self.prompt, other.prompt, String::len),
            response: greater(self.response, other.response, |reply| {
                reply.as_ref().map(String::len)
            }),
            contexts: greater(self.contexts, other.contexts, Vec::len),
            decisions: greater(self.decisions, other.decisions, |decisions| {
                let questions = decisions.iter().map(|decision| decision.about.len());
                (decisions.len(), questions.sum::<usize>())
            }),
            ended_early: self.ended_early.max(other.ended_early),
            commands,
            earlier_commands,
            files_touched: greater(self.files_touched, other.files_touched, Vec::len),
            tools: greater(self.tools, other.tools, |tools| {
                tools.as_ref().map(Vec::len)
            }),
            selection: greater(self.selection, other.selection, |selection| {
                selection
                    .as_ref()
                    .map(|selection| (selection.source == "primary", selection.signals.len()))
            }),
            written: self.written.max(other.written),
            usage,
            cost,
            withheld: self.withheld && other.withheld,
            private: self.private || other.private,
            forgotten: self.forgotten || other.forgotten,
            contexts_forgotten: self.contexts_forgotten || other.contexts_forgotten,
            extra: merge_extra(self.extra, other.extra),
        }
    }
}

/// Orders two lists of one turn's commands. The one that was made later has more of them, more text
/// or more ends.
fn fullness(commands: &[Command], earlier: Option<usize>) -> [usize; 3] {
    [
        commands.len().saturating_add(earlier.unwrap_or(0)),
        commands.iter().map(|command| command.text.len()).sum(),
        commands
            .iter()
            .filter(|command| command.end.is_some())
            .count(),
    ]
}

fn merge_extra(mut ours: Extra, theirs: Extra) -> Extra {
    for (name, mut value) in theirs {
        if let Some(known) = ours.remove(&name) {
            value = greater(known, value, |_| ());
        }
        ours.insert(name, value);
    }
    ours
}

/// The value with the greater `rank`. A tie goes by their JSON, which is arbitrary and the same
/// everywhere.
fn greater<T: PartialEq + Serialize, R: Ord>(a: T, b: T, rank: impl Fn(&T) -> R) -> T {
    if a == b {
        return a;
    }
    let order = rank(&a).cmp(&rank(&b));
    match order.then_with(|| as_json(&a).cmp(&as_json(&b))) {
        Ordering::Less => b,
        Ordering::Equal | Ordering::Greater => a,
    }
}

/// The parts of a note are plain data, for which this cannot fail.
fn as_json(value: &impl Serialize) -> Option<Vec<u8>> {
    serde_json::to_vec(value).ok()
}
