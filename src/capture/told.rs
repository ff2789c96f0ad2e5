//! Tells a turn as a note has it: from its journal, and from its transcript where that lacks
//! something.

use super::journal::{End, Heard};
use super::text;
use super::turn::Turn;
use crate::agents::{Place, Said};
use crate::base::error;
use crate::cost::Cost;
use crate::dialogue::{CommandStatus, EarlyEnd, Usage};
use crate::note::{Command, Interaction};
use crate::redact::Redactor;

/// A part of a turn, from the journal and the transcript together.
#[derive(Default)]
struct Part {
    is_subagents: bool,
    typed: Option<String>,
    reply: Option<String>,
    model: Option<String>,
    usage: Option<Usage>,
    cost: Cost,
    early: Option<EarlyEnd>,
    heard: Option<Heard>,
}

impl Part {
    /// Adds what was `said` after the part's hook had run. What the hook has told stays.
    fn add(&mut self, said: &Said, redactor: &Redactor) {
        if self.typed.is_none() {
            self.typed.clone_from(&said.prompt);
        }
        if self.reply.is_none() {
            self.reply = said.reply(None);
        }
        if self.model.is_none() {
            self.model.clone_from(&said.model);
        }
        self.usage = Usage::sum([self.usage, said.usage()]);
        self.cost += said.cost();
        self.early = self.early.or(said.early_end);
        let more = Heard::of(said, None, redactor);
        let heard = self.heard.get_or_insert_default();
        heard.asides.extend(more.asides);
        heard.decisions.extend(more.decisions);
        heard.command_ends.extend(more.command_ends);
    }
}

impl Turn {
    /// The turn as a note has it, without what depends on the commit.
    pub fn to_interaction(&self, redactor: &Redactor) -> Interaction {
        let parts = self.parts(redactor);
        let mut interaction = Interaction {
            id: self.id().clone(),
            timestamp: Some(format!("{:.3}", self.time())),
            agent: Some(self.prompt.agent.clone()),
            session_id: Some(self.session.to_string()),
            model: self.prompt.model.clone(),
            prompt: self.all_typed(&parts),
            decisions: self.decisions.clone(),
            ..Interaction::default()
        };
        let mut cost = Cost::default();
        let mut replies = Vec::new();
        for part in &parts {
            if let Some(heard) = &part.heard {
                interaction
                    .decisions
                    .extend(heard.decisions.iter().cloned());
            }
            interaction.usage = Usage::sum([interaction.usage, part.usage]);
            cost += part.cost;
            // A subagent's tokens are the turn's, but it answers to the agent and not to the person.
            if part.is_subagents {
                continue;
            }
            replies.extend(part.reply.as_deref());
            if part.model.is_some() {
                interaction.model.clone_from(&part.model);
            }
            interaction.ended_early = part.early;
        }
        interaction.cost = cost.for_storing();
        if !replies.is_empty() {
            interaction.response = Some(replies.join("\n\n"));
        }
        if self.was_interrupted {
            interaction.ended_early = Some(EarlyEnd::Interrupted);
        }
        interaction.commands = self.ended_commands(&parts, interaction.ended_early);
        if !self.tools.is_empty() {
            interaction.tools = Some(self.tools.iter().cloned().collect());
        }
        interaction.private = self.prompt.private || text::is_private(&interaction.request());
        interaction.forgotten = self.is_forgotten || interaction.private;
        if interaction.forgotten {
            interaction.drop_text();
        }
        for text in interaction.texts_mut() {
            *text = redactor.redact(text);
        }
        interaction
    }

    /// Whether its transcript lagged at its end, and still does not have all of it.
    pub fn may_grow(&self) -> bool {
        if !self.is_past
            && let Some(agent) = self.adapter()
            && let Some(last) = self.ends.last()
            && let Some(rest) = last.rest()
            && rest.exists(agent)
            && let Ok((_, still_to_come)) = rest.read(agent)
        {
            return still_to_come.is_some();
        }
        false
    }

    /// Its parts, in order. The transcript is read only for what the journal lacks.
    fn parts(&self, redactor: &Redactor) -> Vec<Part> {
        let mut parts = Vec::new();
        for end in &self.ends {
            let mut part = Part {
                is_subagents: end.subagent,
                typed: end.typed.clone(),
                reply: end.reply.clone(),
                model: end.model.clone(),
                usage: end.usage,
                cost: self.cost_of(end),
                early: end.early,
                heard: end.heard.clone(),
            };
            if let Some(rest) = end.rest()
                && let Some(said) = self.read(rest)
            {
                part.add(&said, redactor);
            }
            parts.push(part);
        }
        let is_heard = parts
            .iter()
            .any(|part| !part.is_subagents && part.heard.is_some());
        let was_cut_short = !self.has_ended() && self.is_over();
        let lacks_typed =
            self.prompt.text.is_empty() || self.is_expanded() || !self.asides.is_empty();
        if !is_heard
            && (was_cut_short || lacks_typed)
            && let Some(place) = self.place()
            && let Some(said) = self.read(place)
        {
            let mut part = Part::default();
            part.add(&said, redactor);
            // The journal has these, or will have them.
            if !was_cut_short {
                part.reply = None;
                part.usage = None;
                part.cost = Cost::default();
                part.early = None;
            }
            parts.insert(0, part);
        }
        parts
    }

    /// What the tokens of `end` cost. Where a hook gave only their sum, it has no cost of its own.
    fn cost_of(&self, end: &End) -> Cost {
        match end.usage {
            Some(tokens) if end.cost.dollars.is_none() => {
                let model = end.model.as_ref().or(self.prompt.model.as_ref());
                Cost::of_sum(model.map(String::as_str), tokens)
            }
            _ => end.cost,
        }
    }

    /// The prompt, and each message that was typed meanwhile and that the model got.
    fn all_typed(&self, parts: &[Part]) -> String {
        let own: Vec<&Part> = parts.iter().filter(|part| !part.is_subagents).collect();
        let mut typed = self.prompt.text.clone();
        // The hook's text stands, unless no person wrote it, it is missing, or the agent expanded it.
        if let Some(transcribed) = own.iter().find_map(|part| part.typed.as_ref())
            && (transcribed.is_empty() || typed.is_empty() || self.is_expanded())
        {
            typed.clone_from(transcribed);
        }
        // A hook also tells of a message that another hook blocks, or that is taken out of the
        // queue. So hooks are believed only where there is no transcript.
        let heard: Vec<&Heard> = own.iter().filter_map(|part| part.heard.as_ref()).collect();
        let has_transcript = heard.iter().any(|heard| {
            heard.rest.is_none() || self.transcript().is_some() || !heard.asides.is_empty()
        });
        let asides: Vec<&String> = if has_transcript {
            heard.iter().flat_map(|heard| &heard.asides).collect()
        } else {
            self.asides.iter().collect()
        };
        for aside in asides {
            typed.extend(["\n\n", aside]);
        }
        typed
    }

    /// Its commands. The transcript knows the end of some that no hook has told.
    fn ended_commands(&self, parts: &[Part], early: Option<EarlyEnd>) -> Vec<Command> {
        let mut commands = Vec::new();
        for listed in &self.commands {
            let mut command = listed.command.clone();
            let mut heard = parts.iter().filter_map(|part| part.heard.as_ref());
            let transcribed = heard.find_map(|heard| heard.command_ends.get(&listed.call));
            command.end = command.end.or(transcribed.copied());
            if command.end.is_none() && !listed.has_returned && early == Some(EarlyEnd::Interrupted)
            {
                command.end = Some(CommandStatus::Interrupted.into());
            }
            // A command that was refused never ran, and so checked nothing.
            if let Some(end) = command.end
                && end.status == CommandStatus::Refused
            {
                command.after_last_edit = false;
            }
            commands.push(command);
        }
        commands
    }

    /// What the transcript has from `place` on, if it is still there.
    fn read(&self, place: &Place) -> Option<Said> {
        let agent = self.adapter()?;
        if !place.exists(agent) {
            return None;
        }
        match place.read(agent) {
            Ok((said, _)) => Some(said),
            Err(error) => {
                let cause = error::causes(&error);
                log::warn!("turn {} is told without its transcript: {cause}", self.id());
                None
            }
        }
    }

    /// Whether its hook gave the prompt with commands and attached files written out.
    fn is_expanded(&self) -> bool {
        self.adapter()
            .is_some_and(|agent| agent.habits().expands_prompts)
    }
}
