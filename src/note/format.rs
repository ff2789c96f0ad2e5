//! The fields of a note, version 1.
//!
//! The format is Agent Note's, with fields added. Each object keeps the fields that it does not
//! know in `extra`, so that they survive a rewrite.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use crate::base::json::Value;

/// Fields that this release does not know.
pub type Extra = BTreeMap<String, Value>;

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
    #[serde(skip_serializing_if = "is_false")]
    pub imported: bool,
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

/// Names a turn, in every note and on every machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InteractionId(String);

impl InteractionId {
    /// The id of the turn that `session` calls `turn`.
    pub fn derive(session: &str, turn: &str) -> Self {
        let hash = blake3::Hasher::new()
            .update(session.as_bytes())
            .update(b"\0")
            .update(turn.as_bytes())
            .finalize();
        InteractionId(hash.to_hex()[..16].to_owned())
    }

    /// The digits. An interaction that Agent Note wrote has none.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<String> for InteractionId {
    fn from(digits: String) -> Self {
        InteractionId(digits)
    }
}

impl fmt::Display for InteractionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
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
    /// What the person asked. Empty if it is forgotten, not shared, or was never seen.
    #[serde(deserialize_with = "null_as_default")]
    pub prompt: String,
    /// What the agent said.
    pub response: Option<String>,
    /// Text that makes a short prompt understood.
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "null_as_default"
    )]
    pub contexts: Vec<Context>,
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
    /// Whether `forget` has emptied its text.
    #[serde(skip_serializing_if = "is_false")]
    pub forgotten: bool,
    /// Whether `forget` has removed its contexts, which quoted another turn's reply.
    #[serde(skip_serializing_if = "is_false")]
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

/// Tokens. `input` leaves out the cached ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Sent to the model.
    pub input: u64,
    /// Written by the model, reasoning included.
    pub output: u64,
    /// Read from the cache.
    pub cache_read: u64,
    /// Written to the cache.
    pub cache_write: u64,
}

impl Usage {
    /// All four counts together.
    pub fn total(self) -> u64 {
        [self.output, self.cache_read, self.cache_write]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }

    /// The sum of those that are known, if any is.
    pub fn sum(usages: impl IntoIterator<Item = Option<Usage>>) -> Option<Usage> {
        usages.into_iter().flatten().reduce(|a, b| Usage {
            input: a.input.saturating_add(b.input),
            output: a.output.saturating_add(b.output),
            cache_read: a.cache_read.saturating_add(b.cache_read),
            cache_write: a.cache_write.saturating_add(b.cache_write),
        })
    }
}

/// One path that a commit changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    /// The path from the root.
    pub path: String,
    /// Whether an agent wrote or deleted part of the change.
    pub by_ai: bool,
    /// Whether a program made the file, which leaves it out of the ratio.
    #[serde(skip_serializing_if = "is_false")]
    pub generated: bool,
    /// Whether `.agentnoteignore` leaves it out of the ratio.
    #[serde(skip_serializing_if = "is_false")]
    pub ai_ratio_excluded: bool,
    /// Lines added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u64>,
    /// Lines removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<u64>,
    /// The lines that agents wrote. Absent where there is no line evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranges: Option<Vec<Range>>,
    /// In another tool's note, the only lines that are known to be people's. In ours, all the
    /// others are.
    #[serde(skip)]
    pub people: Option<Vec<std::ops::Range<usize>>>,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// Lines of a committed blob that one interaction wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Range {
    /// The first line, from 1.
    pub start: u32,
    /// The last line.
    pub end: u32,
    /// Who wrote them.
    pub interaction: InteractionId,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

impl Range {
    /// The range of `lines`, which count from 0.
    pub fn new(lines: std::ops::Range<usize>, interaction: InteractionId) -> Self {
        Range {
            start: lines.start as u32 + 1,
            end: lines.end as u32,
            interaction,
            extra: Extra::new(),
        }
    }

    /// The lines, counted from 0.
    pub fn lines(&self) -> std::ops::Range<usize> {
        let start = self.start.saturating_sub(1) as usize;
        start..start.max(self.end as usize)
    }
}

/// The agents' share of a commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attribution {
    /// From 0 to 100.
    pub ai_ratio: u32,
    /// What was counted.
    pub method: Method,
    /// The counts, for [`Method::Line`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<LineCounts>,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// What a ratio counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Added lines.
    Line,
    /// Files, where there is no line evidence.
    File,
    /// Nothing was added, so there is no ratio.
    #[default]
    #[serde(other)]
    None,
}

/// The lines of the files that count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LineCounts {
    /// Added by agents.
    pub ai_added: u64,
    /// Added by anyone.
    pub total_added: u64,
    /// Removed by anyone.
    pub deleted: u64,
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

    /// The prompt, or why there is none.
    pub fn shown_prompt(&self) -> &str {
        match self.prompt.trim() {
            _ if self.forgotten => "(forgotten)",
            "" => "(no prompt was recorded or shared)",
            _ => &self.prompt,
        }
    }

    /// Removes what the agent said.
    pub fn drop_replies(&mut self) {
        self.response = None;
        self.contexts.clear();
    }

    /// Removes all text, and the unknown fields, which may hold more.
    pub fn drop_text(&mut self) {
        self.drop_replies();
        self.prompt.clear();
        self.extra.clear();
    }
}

impl File {
    /// Whether the file counts towards the ratio.
    pub fn counts(&self) -> bool {
        !self.generated && !self.ai_ratio_excluded
    }

    /// The number of lines that agents wrote.
    pub fn ai_added(&self) -> u64 {
        self.ranges
            .iter()
            .flatten()
            .map(|range| range.lines().len() as u64)
            .sum()
    }
}

impl Attribution {
    /// Counts the files: by their lines, unless all that the agents did has file evidence only.
    pub fn of(files: &[File]) -> Self {
        let counted = || files.iter().filter(|file| file.counts());
        let mut lines = LineCounts::default();
        for file in counted().filter(|file| file.ranges.is_some()) {
            lines.ai_added += file.ai_added();
            lines.total_added += file.added.unwrap_or(0);
            lines.deleted += file.deleted.unwrap_or(0);
        }
        let (method, part, whole) =
            if lines.ai_added == 0 && counted().any(|file| file.by_ai && file.ranges.is_none()) {
                (
                    Method::File,
                    counted().filter(|file| file.by_ai).count() as u64,
                    counted().count() as u64,
                )
            } else if lines.total_added > 0 {
                (Method::Line, lines.ai_added, lines.total_added)
            } else {
                (Method::None, 0, 0)
            };
        let lines = (method != Method::File).then_some(lines);
        Attribution {
            ai_ratio: Self::percent(part, whole).unwrap_or(0),
            method,
            lines,
            extra: Extra::new(),
        }
    }

    /// `part` of `whole` in percent, rounded, unless `whole` is nothing.
    pub fn percent(part: u64, whole: u64) -> Option<u32> {
        let part = u128::from(part.min(whole));
        let whole = u128::from(whole);
        (part * 100 + whole / 2)
            .checked_div(whole)
            .map(|percent| percent as u32)
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}

fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
