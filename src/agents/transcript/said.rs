//! Gathers the records of one turn.

use foldhash::HashMap;

use crate::agents::Record;
use crate::cost::Cost;
use crate::dialogue::{CommandEnd, Decision, EarlyEnd, Usage};

/// What a transcript has of one turn.
#[derive(Debug, Default)]
pub struct Said {
    /// The prompt, cleaned.
    pub prompt: Option<String>,
    /// Whether no person started the turn, and it goes on with earlier work.
    pub is_resumed: bool,
    /// The id of that work.
    pub resumed_work: Option<String>,
    /// The ids of the work that it started, and that outlasts it.
    pub started_work: Vec<String>,
    /// The messages that the person typed meanwhile and the model got, cleaned.
    pub asides: Vec<String>,
    /// What the person decided in dialogs.
    pub decisions: Vec<Decision>,
    /// The model.
    pub model: Option<String>,
    /// How its commands ended, by the ids of their calls.
    pub command_ends: HashMap<String, CommandEnd>,
    /// The edit tools that it used and its adapter does not know.
    pub unknown_tools: Vec<String>,
    /// Why it ended, if the agent was not done.
    pub early_end: Option<EarlyEnd>,
    /// Whether the last thing in it is the agent's last word.
    pub is_over: bool,
    /// The id of the last response that used tokens.
    pub(super) last_response: Option<String>,
    replies: Vec<(Option<String>, String)>,
    responses: HashMap<String, (Usage, Cost)>,
}

impl Said {
    /// The whole reply. `last` is what the hook says came last, which the transcript may not have
    /// yet.
    pub fn reply(&self, last: Option<&str>) -> Option<String> {
        let mut parts: Vec<&str> = self
            .replies
            .iter()
            .map(|(_, reply)| reply.trim())
            .filter(|reply| !reply.is_empty())
            .collect();
        if let Some(last) = last.map(str::trim) {
            let written = without_spaces(&parts.concat());
            let told = without_spaces(last);
            if !written.ends_with(&told) {
                // Some agents give the whole reply, and not only its end.
                if told.starts_with(&written) {
                    parts.clear();
                }
                parts.push(last);
            }
        }
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    /// The tokens of all responses.
    pub fn usage(&self) -> Option<Usage> {
        Usage::sum(self.responses.values().map(|(tokens, _)| Some(*tokens)))
    }

    /// What they cost, each at the price of its own model.
    pub fn cost(&self) -> Cost {
        self.responses.values().map(|(_, cost)| *cost).sum()
    }

    /// Whether the model responded. A prompt that was taken back stays in a transcript, with
    /// nothing after it, and so does a command for the agent's own program, such as `/exit`.
    pub fn was_answered(&self) -> bool {
        !self.replies.is_empty() || !self.responses.is_empty()
    }

    /// Every text that the person typed, chose or approved.
    pub fn persons_texts(&self) -> impl Iterator<Item = &String> {
        let decided = self.decisions.iter().map(|decision| &decision.text);
        self.prompt.iter().chain(&self.asides).chain(decided)
    }

    /// Leaves out the tokens of a response that is counted elsewhere.
    pub(super) fn discount(&mut self, response: &str) {
        self.responses.remove(response);
    }

    pub(super) fn add(&mut self, record: Record) {
        match record {
            Record::Reply { id, text } => self.add_reply(id, text),
            Record::Model(model) => self.model = Some(model),
            Record::Aside(text) => self.asides.push(text),
            Record::StartsWork(id) => self.started_work.push(id),
            Record::Decision(decision)
                if !decision.text.is_empty() && !self.decisions.contains(&decision) =>
            {
                self.decisions.push(decision);
            }
            Record::Usage(used) => {
                let cost = used.cost(self.model.as_deref());
                let id = used.id.unwrap_or_else(|| self.responses.len().to_string());
                self.responses.insert(id.clone(), (used.tokens, cost));
                self.last_response = Some(id);
            }
            Record::CommandEnd(call, end) => {
                self.command_ends.insert(call, end);
            }
            Record::UnknownEdit(tool) => self.unknown_tools.push(tool),
            // An agent goes on after an error that it retries, and after a refused tool.
            Record::ToolStart(..) => {
                self.is_over = false;
                self.early_end = None;
            }
            Record::Ended | Record::Paused => self.is_over = true,
            Record::Interrupted => self.end_early(EarlyEnd::Interrupted),
            Record::Failed => self.end_early(EarlyEnd::Failed),
            _ => {}
        }
    }

    fn add_reply(&mut self, id: Option<String>, text: String) {
        self.early_end.take_if(|cause| *cause == EarlyEnd::Failed);
        let known = self.replies.iter_mut().rfind(|(known, _)| *known == id);
        match known {
            Some((_, known)) if id.is_some() => *known = text,
            _ => self.replies.push((id, text)),
        }
    }

    fn end_early(&mut self, cause: EarlyEnd) {
        self.is_over = true;
        self.early_end = Some(cause);
    }
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
