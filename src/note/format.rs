//! The fields of a note, version 1.
//!
//! The format is Agent Note's, with fields added. Each object keeps the fields that it does not
//! know in `extra`, so that they survive a rewrite.

use std::borrow::Cow;
use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::command::{self, Command};
use super::file::File;
use super::id::{Extra, InteractionId};
use super::share::{Attribution, Method};
use crate::config::Share;
use crate::cost::Cost;
use crate::dialogue::{Decision, DecisionKind, EarlyEnd, Usage};

/// What one commit's agents were asked, and what they wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    /// The version of the format.
    pub v: u32,
    /// The agent of the session that wrote the most lines. The earliest notes name none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// That session.
    pub session_id: String,
    /// When the attribution was worked out, in RFC 3339.
    pub timestamp: String,
    /// That session's model.
    pub model: Option<String>,
    /// The conversation that led to the commit, oldest first.
    pub interactions: Vec<Interaction>,
    /// Every path that the commit changes.
    pub files: Vec<File>,
    /// The agents' share.
    pub attribution: Attribution,
    /// Whether `import` made the note. Such a note is pushed only on request.
    #[serde(skip_serializing_if = "Not::not")]
    pub imported: bool,
    /// Whether all of its talk was found to be about the commit. Any other note's is sifted before
    /// it leaves.
    #[serde(skip_serializing_if = "Not::not")]
    pub talk_is_related: bool,
    /// The fingerprint of the commit's subject, which the message of a squash may repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject_print: Option<String>,
    /// That of the branch that was checked out, by which the commits of a squash know each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch_print: Option<String>,
    /// The address of the commit's author, who prompted the turns that name nobody else. A squash
    /// needs it when the commit is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// The pull request that the commit was merged by, if `carry` was told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequest>,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// A pull request, or a merge request.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PullRequest {
    /// Its number.
    pub number: u64,
    /// Its title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

/// A prompt and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interaction {
    /// What ranges refer to.
    #[serde(skip_serializing_if = "InteractionId::is_empty")]
    pub id: InteractionId,
    /// When the prompt was sent, in RFC 3339 with milliseconds. It orders the interactions of
    /// merged notes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<String>,
    /// The agent, where it is not the note's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The session, where it is not the note's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The model, where it is not the note's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The address of the person who prompted, where that is not the commit's author.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// What the person asked, and then each message that they typed while the turn ran. Empty if it
    /// is forgotten, not shared, or was never seen.
    #[serde(deserialize_with = "null_as_default")]
    pub prompt: String,
    /// What the person decided in the agent's dialogs, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    /// What the agent said.
    pub response: Option<String>,
    /// Why the turn ended, if the agent was not done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_early: Option<EarlyEnd>,
    /// Text that makes a short prompt understood.
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "null_as_default"
    )]
    pub contexts: Vec<Context>,
    /// The commands that the agent ran, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Command>,
    /// How many more it ran before those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_commands: Option<usize>,
    /// The commit's files that the turn edited.
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "null_as_default"
    )]
    pub files_touched: Vec<String>,
    /// The tools that it edited with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Why it is in the note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<Selection>,
    /// The lines that it wrote in all, kept or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<u64>,
    /// Its tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// What they cost, by the agent's figures or the list prices of that day.
    #[serde(flatten)]
    pub cost: Cost,
    /// Whether its text is kept out of this note: it was rewound, or all that ties it to the commit
    /// is that lines changed while it ran.
    #[serde(skip_serializing_if = "Not::not")]
    pub withheld: bool,
    /// Whether the person marked the prompt as private. It is then `forgotten` too.
    #[serde(skip_serializing_if = "Not::not")]
    pub private: bool,
    /// Whether its text has been emptied for good.
    #[serde(skip_serializing_if = "Not::not")]
    pub forgotten: bool,
    /// Whether `forget` has removed its contexts, which quoted another turn's reply.
    #[serde(skip_serializing_if = "Not::not")]
    pub contexts_forgotten: bool,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// A piece of a reply that explains a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    /// `reference` or `scope`.
    pub kind: String,
    /// `previous_response` or `current_response`.
    pub source: String,
    /// The piece.
    pub text: String,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// Why a prompt is in a note.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// The version of these fields.
    pub schema: u32,
    /// The name of a [`Source`], or one that another release knows.
    pub source: String,
    /// What ties the prompt to the commit.
    pub signals: Vec<String>,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// The part that a turn had in a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Its edits are in the commit.
    Primary,
    /// It was talk on the way there.
    Window,
    /// It came after the last edit.
    Tail,
}

impl Selection {
    /// A selection in the present schema.
    pub fn new(source: Source, signals: Vec<String>) -> Self {
        let source = match source {
            Source::Primary => "primary",
            Source::Window => "window",
            Source::Tail => "tail",
        };
        Selection {
            schema: 1,
            source: source.to_owned(),
            signals,
            extra: Extra::new(),
        }
    }
}

impl Note {
    /// The version that this release reads and writes.
    pub const VERSION: u32 = 1;

    /// The text of the blob.
    pub fn to_bytes(&self) -> Vec<u8> {
        // Serialising fails only on a map whose keys are not strings, and there is none here.
        let mut bytes = serde_json::to_vec_pretty(self).unwrap_or_default();
        bytes.push(b'\n');
        bytes
    }

    /// The entry of a path.
    pub fn file(&self, path: &str) -> Option<&File> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The interaction with an id.
    pub fn interaction(&self, id: &InteractionId) -> Option<&Interaction> {
        self.interactions
            .iter()
            .find(|interaction| interaction.id == *id)
    }

    /// Whether some of its unsure lines changed during the command with this id.
    pub fn names_command(&self, id: &str) -> bool {
        let mut unsure = self.files.iter().flat_map(|file| &file.unsure);
        unsure.any(|range| range.command.as_deref() == Some(id))
    }

    /// Whether the note says who wrote each line of some file. Agent Note's never do.
    pub fn has_line_evidence(&self) -> bool {
        self.files.iter().any(|file| file.ranges.is_some())
    }

    /// The agents' share in percent, unless there was nothing to count.
    pub fn ratio(&self) -> Option<u32> {
        (self.attribution.method != Method::None).then(|| self.attribution.ai_ratio.min(100))
    }

    /// `interaction`, with the agent, session and model that it leaves to the note.
    pub fn spelled_out(&self, interaction: &Interaction) -> Interaction {
        let mut whole = interaction.clone();
        let is_own_session = whole
            .session_id
            .as_ref()
            .is_none_or(|session| *session == self.session_id);
        whole.agent = whole.agent.or_else(|| self.agent.clone());
        whole.model = whole
            .model
            .or_else(|| self.model.clone().filter(|_| is_own_session));
        whole
            .session_id
            .get_or_insert_with(|| self.session_id.clone());
        whole
    }
}

impl Interaction {
    /// Whether the turn's edits are in the commit. The earliest notes say so only by naming files.
    pub fn is_primary(&self) -> bool {
        self.selection
            .as_ref()
            .map_or(!self.files_touched.is_empty(), |selection| {
                selection.source == "primary"
            })
    }

    /// Whether `other` is this turn too. Agent Note's have no ids, and go by their text.
    pub fn is_same_turn(&self, other: &Interaction) -> bool {
        if self.id.is_empty() || other.id.is_empty() {
            return self.prompt == other.prompt && self.response == other.response;
        }
        self.id == other.id
    }

    /// When the prompt was sent, if the note says so in a form that can be read.
    pub fn time(&self) -> Option<Timestamp> {
        self.timestamp.as_ref()?.parse().ok()
    }

    /// The prompt, or why there is none.
    pub fn shown_prompt(&self) -> &str {
        match self.prompt.trim() {
            _ if self.private => "(private)",
            _ if self.forgotten => "(forgotten)",
            "" if self.withheld => "(the prompt is kept out of this note)",
            "" => "(no prompt was recorded or shared)",
            _ => &self.prompt,
        }
    }

    /// All that the person told the agent: the prompt, and then each decision under its heading.
    pub fn request(&self) -> Cow<'_, str> {
        let mut request = Cow::from(&self.prompt);
        for decision in &self.decisions {
            let more = format!("\n\n{}: {}", decision.heading(), decision.text);
            request.to_mut().push_str(&more);
        }
        request
    }

    /// Shortens the list of commands for a note whose unsure lines name those that are `needed`.
    pub fn fit_commands(&mut self, is_needed: impl Fn(&Command) -> bool) {
        let listed = if self.withheld {
            0
        } else {
            command::MOST_LISTED
        };
        let count = self.commands.len();
        let last = self.commands.split_off(count.saturating_sub(listed));
        self.commands.retain(is_needed);
        self.commands.extend(last);
        let left_out = count - self.commands.len();
        if left_out > 0 && !self.withheld {
            let earlier = self.earlier_commands.get_or_insert(0);
            *earlier = earlier.saturating_add(left_out);
        }
    }

    /// Every text in it that a person or an agent wrote.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = vec![&mut self.prompt];
        for decision in &mut self.decisions {
            texts.extend([&mut decision.about, &mut decision.text]);
        }
        texts.extend(&mut self.response);
        texts.extend(self.contexts.iter_mut().map(|context| &mut context.text));
        for command in &mut self.commands {
            texts.extend([&mut command.text, &mut command.programs]);
        }
        texts
    }

    /// Removes the text that `share` does not let leave.
    pub fn limit_to(&mut self, share: Share) {
        match share {
            Share::Attribution => self.drop_text(),
            Share::Prompts => self.drop_replies(),
            Share::Full => {}
        }
    }

    /// Removes what the agent said and ran.
    pub fn drop_replies(&mut self) {
        self.response = None;
        self.contexts.clear();
        self.commands.clear();
        self.earlier_commands = None;
        for decision in &mut self.decisions {
            // The agent wrote the question.
            if decision.kind != DecisionKind::Refusal {
                decision.about.clear();
            }
        }
    }

    /// Removes all text, and the unknown fields, which may hold more.
    pub fn drop_text(&mut self) {
        self.drop_replies();
        self.prompt.clear();
        self.decisions.clear();
        self.extra.clear();
    }
}

fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
