//! Tells a turn as a note has it: from its journal, and from its transcript where that lacks
//! something.

use super::journal::{End, Heard};
use super::text;
use super::turn::Turn;
use crate::agents::{Agent, Place, Said};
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
    /// Adds what was `said` after the part's hook had run.
    fn add(&mut self, said: &Said, redactor: &Redactor) {
        self.typed = self.typed.take().or_else(|| said.prompt.clone());
        self.reply = self.reply.take().or_else(|| said.reply(None));
        self.model = self.model.take().or_else(|| said.model.clone());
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
        let own = || parts.iter().filter(|part| !part.is_subagents);
        let replies: Vec<&str> = own().filter_map(|part| part.reply.as_deref()).collect();
        let reported_model = own().filter_map(|part| part.model.as_ref()).next_back();
        let stopped = self.was_interrupted.then_some(EarlyEnd::Interrupted);
        let ended_early = stopped.or_else(|| own().next_back()?.early);
        let mut decisions = self.decisions.clone();
        for heard in parts.iter().filter_map(|part| part.heard.as_ref()) {
            decisions.extend(heard.decisions.iter().cloned());
        }
        let mut interaction = Interaction {
            id: self.id().clone(),
            timestamp: Some(format!("{:.3}", self.time())),
            agent: Some(self.prompt.agent.clone()),
            session_id: Some(self.session.to_string()),
            model: reported_model.or(self.prompt.model.as_ref()).cloned(),
            prompt: self.all_typed(&parts),
            decisions,
            response: (!replies.is_empty()).then(|| replies.join("\n\n")),
            ended_early,
            commands: self.ended_commands(&parts, ended_early),
            tools: (!self.tools.is_empty()).then(|| self.tools.iter().cloned().collect()),
            usage: Usage::sum(parts.iter().map(|part| part.usage)),
            cost: parts
                .iter()
                .map(|part| part.cost)
                .sum::<Cost>()
                .for_storing(),
            ..Interaction::default()
        };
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
        let (Some(agent), Some(rest)) =
            (self.adapter(), self.ends.last().and_then(|end| end.rest()))
        else {
            return false;
        };
        !self.is_past
            && rest.exists(agent)
            && rest.read(agent).is_ok_and(|(_, more)| more.is_some())
    }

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
            if let Some(said) = end.rest().and_then(|rest| self.read(rest)) {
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
            && let Some(said) = self.place().and_then(|place| self.read(place))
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
        let mut typed = match own.iter().find_map(|part| part.typed.as_ref()) {
            Some(typed)
                if typed.is_empty() || self.prompt.text.is_empty() || self.is_expanded() =>
            {
                typed.clone()
            }
            _ => self.prompt.text.clone(),
        };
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
            if command
                .end
                .is_some_and(|end| end.status == CommandStatus::Refused)
            {
                command.after_last_edit = false;
            }
            commands.push(command);
        }
        commands
    }

    fn read(&self, place: &Place) -> Option<Said> {
        let agent: &dyn Agent = self.adapter().filter(|agent| place.exists(*agent))?;
        match place.read(agent) {
            Ok((said, _)) => Some(said),
            Err(error) => {
                let cause = error::causes(&error);
                log::warn!("turn {} is told without its transcript: {cause}", self.id());
                None
            }
        }
    }

    fn is_expanded(&self) -> bool {
        self.adapter()
            .is_some_and(|agent| agent.habits().expands_prompts)
    }
}
