//! Why a turn did its work, in a line. That is its prompt, unless the prompt only agrees.

use std::fmt;

use super::format::{Interaction, Note};
use crate::base::words::one_line;
use crate::dialogue::DecisionKind;
use crate::talk::{Concern, has_no_subject, is_assent, sentences};

/// How long a reason is where nothing limits its room, as in JSON.
const LONGEST: usize = 400;
/// What stands between a question and the proposal that was agreed to.
const JOINT: &str = " → ";

/// Why a turn did its work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reason {
    /// What the person asked: in this turn or, if they only agreed, in the talk before it.
    asked: Option<String>,
    /// What the agent had proposed, if they only agreed.
    agreed: Option<String>,
    /// Whether `agreed` is only how the turn's own reply opens, since the proposal is not on
    /// record.
    is_from_outcome: bool,
}

impl Reason {
    /// The reason on one line of about `room` characters. Both of its parts get some.
    pub fn line(&self, room: usize) -> String {
        match (&self.asked, &self.agreed) {
            (Some(asked), Some(agreed)) => {
                let room = room.saturating_sub(JOINT.chars().count() + 2);
                let for_asked = room.saturating_sub(agreed.chars().count()).max(room / 2);
                let asked = one_line(asked, for_asked);
                let agreed = one_line(agreed, room.saturating_sub(asked.chars().count()));
                format!("{asked}{JOINT}{agreed}")
            }
            (Some(only), None) | (None, Some(only)) => one_line(only, room.saturating_sub(1)),
            (None, None) => String::new(),
        }
    }

    /// What the agent had proposed, if the turn's prompt only agreed.
    pub fn agreed(&self) -> Option<&str> {
        if self.is_from_outcome {
            return None;
        }
        self.agreed.as_deref()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.line(LONGEST))
    }
}

impl Note {
    /// The reason of `turn`, which is one of this note's, spelled out or not.
    pub fn reason(&self, turn: &Interaction) -> Reason {
        let index = self
            .interactions
            .iter()
            .position(|own| own.is_same_turn(turn))
            .unwrap_or(0);
        let session = self.interactions.get(index).map(|own| &own.session_id);
        let earlier = self.interactions[..index].iter().rev();
        turn.reason(earlier.filter(|other| Some(&other.session_id) == session))
    }
}

impl Interaction {
    /// Why the turn did its work. `earlier` are the turns of its session before it, the latest
    /// first.
    pub fn reason<'a>(&self, earlier: impl IntoIterator<Item = &'a Interaction>) -> Reason {
        let own = Reason {
            asked: Some(self.shown_prompt().to_owned()),
            ..Reason::default()
        };
        if !is_assent(&self.prompt) {
            return own;
        }
        let mut earlier = earlier.into_iter().peekable();
        let previous = earlier.peek().copied();
        let Some(agreed) = self.what_was_agreed(previous) else {
            let reply = self.response.as_deref().unwrap_or_default();
            return Reason {
                agreed: telling_sentences(reply).into_iter().next(),
                is_from_outcome: true,
                ..own
            };
        };
        // The prompt of a turn that edited asked for that work, and not for this.
        let asked = earlier
            .take_while(|talk| !talk.is_primary())
            .find(|talk| !talk.prompt.trim().is_empty() && !is_assent(&talk.prompt))
            .map(|talk| talk.prompt.clone());
        Reason {
            asked,
            agreed: Some(agreed),
            is_from_outcome: false,
        }
    }

    /// The best account that there is of what the prompt agreed to: the plan, or the proposal in
    /// the
    /// `previous` reply or in a quote from that.
    fn what_was_agreed(&self, previous: Option<&Interaction>) -> Option<String> {
        let own_reply = self.response.as_deref().unwrap_or_default();
        let done = Concern::of(&format!("{own_reply}\n{}", self.files_touched.join("\n")));
        for decision in &self.decisions {
            if decision.kind == DecisionKind::Plan {
                return telling_sentences(&decision.text).into_iter().next();
            }
        }
        let quoted = self
            .contexts
            .iter()
            .find(|context| context.source == "previous_response");
        let offer = previous
            .and_then(|previous| previous.response.as_deref())
            .or(quoted.map(|context| context.text.as_str()));
        let mut offered = telling_sentences(offer?);
        // After work, the reply is a report on that, and only a question in it offers more.
        if previous.is_some_and(Interaction::is_primary) {
            offered.retain(|sentence| sentence.ends_with(['?', '？']));
        }
        // Of equals the last is taken, and a reply gives its proposal after the causes.
        offered.into_iter().max_by_key(|sentence| {
            let leads_to_list = sentence.ends_with(':');
            (proposes(sentence), !leads_to_list, done.weight_in(sentence))
        })
    }
}

/// Whether `sentence` has one of the phrases by which an agent proposes, in English. In any other
/// language the shared words alone decide.
fn proposes(sentence: &str) -> bool {
    const PHRASES: &str = "i would,i'd ,i can ,i could,we could,we can ,i will,i'll ,i suggest,\
        i propose,i recommend,let's ,shall i,should i,want me to,the fix is,my plan";
    let sentence = sentence.to_lowercase().replace('’', "'");
    PHRASES.split(',').any(|phrase| sentence.contains(phrase))
}

/// The sentences of a reply that have a subject, without the marks of Markdown's lists and
/// headings. Fenced code is left out.
fn telling_sentences(reply: &str) -> Vec<String> {
    let mut telling = Vec::new();
    for prose in reply.split("```").step_by(2) {
        for sentence in sentences(prose) {
            if !has_no_subject(sentence) {
                let plain = sentence.trim_start_matches(['#', '-', '*', '>', ' ']);
                telling.push(plain.replace("**", ""));
            }
        }
    }
    telling
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turn(prompt: &str, reply: &str, files: &[&str]) -> Interaction {
        Interaction {
            prompt: prompt.to_owned(),
            response: Some(reply.to_owned()),
            files_touched: files.iter().map(|file| (*file).to_owned()).collect(),
            ..Interaction::default()
        }
    }

    fn agreeing() -> Interaction {
        turn("yes go ahead", "Added the backoff.", &["upload.py"])
    }

    #[test]
    fn an_agreement_gives_the_question_and_the_proposal() {
        let talk = turn(
            "Why do uploads time out?",
            "The gateway drops slow links. I would retry with a backoff. Shall I go ahead?",
            &[],
        );
        assert_eq!(
            agreeing().reason([&talk]).to_string(),
            "Why do uploads time out? → I would retry with a backoff."
        );
    }

    #[test]
    fn after_other_work_only_the_offer_counts() {
        let work = turn(
            "Log each upload",
            "Logged in upload.py. Want a backoff too?",
            &["upload.py"],
        );
        assert_eq!(
            agreeing().reason([&work]).to_string(),
            "Want a backoff too?"
        );
    }

    #[test]
    fn with_no_talk_the_reply_is_shown_and_not_called_a_proposal() {
        let reason = agreeing().reason([]);
        assert_eq!(reason.to_string(), "yes go ahead → Added the backoff.");
        assert_eq!(reason.agreed(), None);
    }

    #[test]
    fn the_proposal_beats_a_diagnosis_that_shares_more_words() {
        let reply = "upload.py has no backoff at all. I'd retry slower. Shall I?";
        let talk = turn("Why?", reply, &[]);
        assert_eq!(
            agreeing().reason([&talk]).agreed(),
            Some("I'd retry slower.")
        );
    }

    #[test]
    fn a_prompt_that_asks_is_its_own_reason() {
        let talk = turn("Why do uploads time out?", "Slow links.", &[]);
        let asking = turn("fix the tests", "Fixed.", &["test.py"]);
        assert_eq!(asking.reason([&talk]).to_string(), "fix the tests");
    }

    #[test]
    fn both_parts_share_a_short_line() {
        let reason = Reason {
            asked: Some("a".repeat(100)),
            agreed: Some("b".repeat(100)),
            is_from_outcome: false,
        };
        assert_eq!(reason.line(21), "aaaaaaaa… → bbbbbbb…");
    }
}
