//! The turns of a story, each once.

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use serde_json::json;

use super::source::Source;
use crate::base::json::Value;
use crate::dashboard::history::Shown;
use crate::dashboard::reply;
use crate::dashboard::row::{dollars, key_of};
use crate::dialogue::{CommandStatus, EarlyEnd};
use crate::explain::{ReviewedPrompt, Session};
use crate::note::{Command, Interaction, InteractionId, Note};

/// A turn, and the first commit that has it.
struct Told {
    prompt: ReviewedPrompt,
    commit: Option<Arc<Shown>>,
}

#[derive(Default)]
pub(super) struct Conversation {
    turns: Vec<Told>,
    places: HashMap<InteractionId, usize>,
}

impl Conversation {
    /// Adds `prompts`, which are those of `commits`.
    pub(super) fn add_reviewed(&mut self, prompts: Vec<ReviewedPrompt>, commits: &[Arc<Shown>]) {
        let mut first_commits = HashMap::default();
        let mut files: HashMap<&InteractionId, Vec<String>> = HashMap::default();
        for shown in commits {
            for turn in shown.note.iter().flat_map(|note| &note.interactions) {
                first_commits.entry(&turn.id).or_insert(shown);
                files
                    .entry(&turn.id)
                    .or_default()
                    .extend(turn.files_touched.clone());
            }
        }
        for mut prompt in prompts {
            let commit = first_commits.get(&prompt.turn.id).copied().cloned();
            let noted = files.remove(&prompt.turn.id).unwrap_or_default();
            add_files(&mut prompt.turn, noted);
            self.add(prompt, commit);
        }
    }

    pub(super) fn add_session(&mut self, source: &Source<'_>, session: &Session) -> Result<()> {
        let mut prompts = Vec::new();
        for (place, turn) in session.interactions.iter().enumerate() {
            prompts.push(ReviewedPrompt {
                turn: turn.clone(),
                reason: turn.reason(session.interactions[..place].iter().rev()),
                wrote: Vec::new(),
                removed: 0,
            });
        }
        let mut commits = Vec::new();
        for commit in &session.commits {
            commits.push(source.shown(commit.id)?);
        }
        self.add_reviewed(prompts, &commits);
        Ok(())
    }

    /// Adds a `turn` of `note`, which is that of `commit`. Returns its place.
    pub(super) fn add_noted(
        &mut self,
        commit: &Arc<Shown>,
        note: &Note,
        turn: &Interaction,
    ) -> usize {
        let prompt = ReviewedPrompt {
            turn: note.spelled_out(turn),
            reason: note.reason(turn),
            wrote: Vec::new(),
            removed: 0,
        };
        self.add(prompt, Some(Arc::clone(commit)))
    }

    fn add(&mut self, prompt: ReviewedPrompt, commit: Option<Arc<Shown>>) -> usize {
        if let Some(&place) = self.places.get(&prompt.turn.id) {
            add_files(
                &mut self.turns[place].prompt.turn,
                prompt.turn.files_touched,
            );
            return place;
        }
        self.places.insert(prompt.turn.id.clone(), self.turns.len());
        self.turns.push(Told { prompt, commit });
        self.turns.len() - 1
    }

    pub(super) fn to_json(&self, source: &Source<'_>) -> Result<Value> {
        self.turns.iter().map(|told| told.to_json(source)).collect()
    }
}

impl Told {
    fn to_json(&self, source: &Source<'_>) -> Result<Value> {
        let Told { prompt, commit } = self;
        let turn = &prompt.turn;
        let commit = commit.as_ref().map(|shown| &shown.commit);
        let mut decisions = Vec::new();
        for decision in &turn.decisions {
            decisions.push(json!({"heading": decision.heading(), "text": decision.text}));
        }
        // What quotes its own reply would only repeat that.
        let contexts = turn
            .contexts
            .iter()
            .filter(|context| context.source != "current_response");
        let is_checkable = turn.is_primary() && prompt.has_record_of_commands();
        let ran_afterwards: Vec<Value> = prompt.ran_afterwards().map(command).collect();
        Ok(json!({
            "id": turn.id,
            "prompt": turn.shown_prompt(),
            "agreed": prompt.reason.agreed(),
            "decisions": decisions,
            "commands": turn.commands.iter().map(command).collect::<Value>(),
            "ran_afterwards": (is_checkable || !ran_afterwards.is_empty()).then_some(ran_afterwards),
            "ended": turn.ended_early.map(EarlyEnd::sentence),
            "reply": turn.response.as_deref().map(reply::to_html),
            "contexts": contexts.map(|context| context.text.as_str()).collect::<Value>(),
            "person": turn.author.as_ref().or(commit.map(|commit| &commit.author.name)),
            "agent": turn.agent,
            "model": turn.model,
            "session": turn.session_id.as_deref().map(key_of),
            "tools": turn.tools.as_deref().unwrap_or_default(),
            "files": turn.files_touched,
            "tokens": turn.usage.map(|usage| usage.total()),
            "cost": dollars(source.prices.of_turn(turn)?),
            "commit": commit.map(|commit| source.mention(commit)),
        }))
    }
}

/// Each note lists only the files of its own commit, and a turn may be in several.
fn add_files(turn: &mut Interaction, paths: Vec<String>) {
    turn.files_touched.extend(paths);
    turn.files_touched.sort();
    turn.files_touched.dedup();
}

fn command(command: &Command) -> Value {
    json!({
        "text": command.shown(),
        "end": command.shown_end(),
        "has_failed": command.end.is_some_and(|end| end.status == CommandStatus::Failed),
    })
}
