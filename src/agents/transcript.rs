//! Reads transcripts: JSON lines, in files that can be hundreds of megabytes long.
//!
//! An adapter says what one line means, as [`Record`]s. Here those become one turn, or a whole past
//! session.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::rewind::{self, Link, Rewound};
use super::{Action, Agent, Record, SessionId, Tokens, Used, clean};
use crate::base::files;
use crate::base::json::{self, Value};

/// A longer line holds a tool's output or an image, and nothing that we need.
const MAX_LINE: usize = 16 << 20;

/// How an agent's transcripts are found and read.
pub struct Transcripts {
    /// The agent's own folder. A payload can name any file, and none outside this is read.
    pub(super) folder: PathBuf,
    /// The folder in it below which they are written.
    pub(super) below: &'static str,
    /// What the lines with counts, and those that say whose they are, must hold.
    pub(super) count_needles: &'static [&'static str],
    /// The only members of those lines that counting needs, at any depth. With none, all.
    pub(super) count_members: &'static [&'static str],
    /// Whether a response has the same id wherever it is repeated, and no other session's has that
    /// id.
    pub has_unique_ids: bool,
    /// What a line must hold to be worth parsing. Most bytes are in other lines.
    pub(super) needles: &'static [&'static str],
    /// What the agent writes once a turn is whole, if it writes its transcript a moment later than
    /// it calls us.
    pub(super) end_mark: Option<&'static str>,
    /// What a line means.
    pub(super) records: fn(&Value) -> Vec<Record>,
    /// How a line ties the conversation together, as far as a rewind is concerned.
    pub(super) link: fn(&[u8]) -> Option<Link>,
    /// The sessions in `folder`.
    pub(super) list: fn(&Path) -> Vec<Files>,
}

/// The transcripts of one session.
pub struct Files {
    /// The session's own, and then its subagents'.
    pub paths: Vec<PathBuf>,
    /// The session's folder, where the transcript does not say.
    pub cwd: Option<PathBuf>,
}

impl From<PathBuf> for Files {
    fn from(path: PathBuf) -> Self {
        Files {
            paths: vec![path],
            cwd: None,
        }
    }
}

/// Where a turn starts in a transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The transcript.
    pub path: PathBuf,
    /// Its length when the prompt was sent, so that a turn costs the same to read however long the
    /// session is.
    pub offset: u64,
    /// The agent's own id of the turn.
    pub turn: Option<String>,
}

impl Place {
    /// The place of a turn that starts now.
    pub fn at_end(path: PathBuf, turn: Option<String>) -> Self {
        Place {
            offset: std::fs::metadata(&path).map_or(0, |meta| meta.len()),
            path,
            turn,
        }
    }

    /// Waits a moment, if need be, for the agent to finish writing a turn that has just ended.
    pub fn await_end(&self, agent: &dyn Agent) {
        const PATIENCE: Duration = Duration::from_millis(500);
        let Some(mark) = agent
            .transcripts()
            .and_then(|transcripts| transcripts.end_mark)
        else {
            return;
        };
        let started = Instant::now();
        let mut offset = self.offset;
        let mut found = false;
        // In a first turn the file may not be there yet.
        while self.path.parent().is_some_and(Path::is_dir) && started.elapsed() < PATIENCE {
            let look = |_, line: &[u8]| {
                found |= memchr::memmem::find(line, mark.as_bytes()).is_some();
                ControlFlow::Continue(())
            };
            match files::each_line(&self.path, offset, MAX_LINE, look) {
                Ok(read) if !found => offset = read,
                _ => break,
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Whether the transcript is there to be asked.
    pub fn exists(&self, agent: &dyn Agent) -> bool {
        agent.transcripts().is_some() && self.path.is_file()
    }

    /// The turns from this one on that the person has taken out of the conversation.
    pub fn rewound_since(&self, agent: &dyn Agent) -> Result<Rewound> {
        match self.open(agent)? {
            Some((transcripts, _)) => rewind::read(&self.path, self.offset, transcripts.link),
            None => Ok(Rewound::default()),
        }
    }

    /// How to read the transcript, and what the system says of it, unless there is none.
    fn open(&self, agent: &dyn Agent) -> Result<Option<(Transcripts, std::fs::Metadata)>> {
        let (Some(transcripts), Ok(meta)) = (agent.transcripts(), std::fs::metadata(&self.path))
        else {
            return Ok(None);
        };
        ensure!(
            meta.is_file()
                && files::resolve(&self.path).starts_with(files::resolve(&transcripts.folder)),
            "the transcript {} is not in {}, and was not read",
            self.path.display(),
            transcripts.folder.display()
        );
        Ok(Some((transcripts, meta)))
    }

    /// Reads the turn.
    pub fn read(&self, agent: &dyn Agent) -> Result<Said> {
        let Some((transcripts, meta)) = self.open(agent)? else {
            return Ok(Said::default());
        };
        // A transcript that is shorter than it was has been written anew.
        let offset = if self.offset > meta.len() {
            0
        } else {
            self.offset
        };
        // The prompt's own line is written after its hook has run, and late lines of the turn
        // before may precede it.
        let mut said = Said::default();
        let mut opening = None;
        let mut is_ours = offset > 0 || self.turn.is_none();
        transcripts.each(&self.path, offset, |_, record| {
            let Record::Message { turn, text } = record else {
                if is_ours || matches!(record, Record::Model(_)) {
                    said.add(record);
                }
                return ControlFlow::Continue(());
            };
            let prompt = clean(&text);
            is_ours = match (&turn, &self.turn, &opening) {
                (Some(turn), Some(wanted), _) => turn == wanted,
                // Without ids, only a person's message can be told to start a turn.
                _ if prompt.is_none() => return ControlFlow::Continue(()),
                (_, _, opening) => opening
                    .as_ref()
                    .is_none_or(|opening| turn.is_some() && *opening == turn),
            };
            match (is_ours, &opening) {
                (true, None) => {
                    (said, opening) = (
                        Said {
                            model: said.model.take(),
                            prompt,
                            ..Said::default()
                        },
                        Some(turn),
                    );
                }
                (true, Some(_)) if said.prompt.is_none() => said.prompt = prompt,
                (true, Some(_)) => said.asides.extend(prompt),
                (false, Some(_)) => return ControlFlow::Break(()),
                (false, None) => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok(said)
    }
}

/// What a transcript has of one turn.
#[derive(Debug, Default)]
pub struct Said {
    /// The prompt, cleaned.
    pub prompt: Option<String>,
    /// The messages that the person typed meanwhile and the model got, cleaned.
    pub asides: Vec<String>,
    /// The model.
    pub model: Option<String>,
    replies: Vec<(Option<String>, String)>,
    responses: HashMap<String, Tokens>,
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
        let dense = |text: &str| text.split_whitespace().collect::<String>();
        if let Some(last) = last
            .map(str::trim)
            .filter(|last| !dense(&parts.concat()).ends_with(&dense(last)))
        {
            // Some agents give the whole reply, and not only its end.
            if dense(last).starts_with(&dense(&parts.concat())) {
                parts.clear();
            }
            parts.push(last);
        }
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    /// The tokens of all responses.
    pub fn tokens(&self) -> Option<Tokens> {
        self.responses
            .values()
            .copied()
            .reduce(|a, b| std::array::from_fn(|at| a[at].saturating_add(b[at])))
    }

    fn add(&mut self, record: Record) {
        match record {
            Record::Reply { id, text } => {
                match self
                    .replies
                    .iter_mut()
                    .rfind(|known| id.is_some() && known.0 == id)
                {
                    Some(known) => known.1 = text,
                    None => self.replies.push((id, text)),
                }
            }
            Record::Model(model) => self.model = Some(model),
            Record::Aside(text) => self.asides.extend(clean(&text)),
            Record::Usage(Used { id, tokens, .. }) => {
                self.responses.insert(
                    id.unwrap_or_else(|| self.responses.len().to_string()),
                    tokens,
                );
            }
            _ => {}
        }
    }
}

/// A session, as its transcripts have it.
#[derive(Debug)]
pub struct PastSession {
    /// Its id.
    pub id: SessionId,
    /// Its turns, in order.
    pub turns: Vec<PastTurn>,
}

/// A turn, as a transcript has it.
#[derive(Debug)]
pub struct PastTurn {
    /// The agent's own id of it.
    pub id: String,
    /// When it began.
    pub time: Timestamp,
    /// The folder that it began in.
    pub cwd: PathBuf,
    /// What was said.
    pub said: Said,
    /// Whether the person later took it out of the conversation.
    pub is_rewound: bool,
    /// What was done: when, in which folder, and with which tool.
    pub actions: Vec<(Timestamp, PathBuf, String, Action)>,
}

impl Transcripts {
    /// Transcripts `below` the agent's `folder`, of which every line is read whole.
    pub(super) fn new(
        folder: PathBuf,
        below: &'static str,
        records: fn(&Value) -> Vec<Record>,
        list: fn(&Path) -> Vec<Files>,
    ) -> Self {
        let needles = &["{"];
        let count_needles = &["{"];
        let count_members = &[];
        Transcripts {
            folder,
            below,
            count_needles,
            count_members,
            has_unique_ids: false,
            needles,
            end_mark: None,
            link: |_| None,
            records,
            list,
        }
    }

    /// The folder in which transcripts appear and grow.
    pub fn growing(&self) -> PathBuf {
        self.folder.join(self.below)
    }

    /// Visits the time and the records of each finished line from `offset` on, and returns where it
    /// stopped.
    pub fn follow(
        &self,
        path: &Path,
        offset: u64,
        mut visit: impl FnMut(Timestamp, Vec<Record>),
    ) -> Result<u64> {
        self.lines(path, offset, (self.needles, &[]), |time, records| {
            visit(time, records);
            ControlFlow::Continue(())
        })
    }

    /// Visits at least the records that counting tokens needs, and spends little on the others.
    pub fn counts(&self, path: &Path, mut visit: impl FnMut(Timestamp, Record)) -> Result<()> {
        let each = |time, records: Vec<Record>| {
            for record in records {
                visit(time, record);
            }
            ControlFlow::Continue(())
        };
        self.lines(path, 0, (self.count_needles, self.count_members), each)
            .map(drop)
    }

    /// The sessions on this machine.
    pub fn sessions(&self) -> Vec<Files> {
        (self.list)(&self.folder)
    }

    /// Reads a whole session.
    pub fn read(&self, files: &Files) -> Result<Option<PastSession>> {
        let mut session = None;
        let mut cwd = files.cwd.clone().unwrap_or_default();
        let mut model = None;
        let (mut turns, mut done): (Vec<PastTurn>, HashSet<String>) = Default::default();
        for (index, path) in files.paths.iter().enumerate() {
            let is_subagent = index > 0;
            let mut current = None;
            self.each(path, 0, |time, record| {
                match (record, current.and_then(|at| turns.get_mut(at))) {
                    (Record::Session { id, cwd: now }, _) => {
                        session = session.take().or(id);
                        cwd = now.map_or(cwd.clone(), PathBuf::from);
                    }
                    (Record::Message { turn, text }, _) => {
                        let id = turn.unwrap_or_else(|| time.to_string());
                        if let Some(known) = turns.iter().rposition(|turn| turn.id == id) {
                            current = Some(known);
                        } else if let Some(prompt) = clean(&text).filter(|_| !is_subagent) {
                            let said = Said {
                                prompt: Some(prompt),
                                model: model.clone(),
                                ..Said::default()
                            };
                            current = Some(turns.len());
                            turns.push(PastTurn {
                                id,
                                time,
                                cwd: cwd.clone(),
                                said,
                                actions: Vec::new(),
                                is_rewound: false,
                            });
                        }
                    }
                    (Record::Action { id, tool, action }, Some(turn))
                        if id.as_ref().is_none_or(|id| !done.contains(id)) =>
                    {
                        done.extend(id);
                        turn.actions.push((time, cwd.clone(), tool, action));
                    }
                    (Record::Reply { .. } | Record::Model(_), _) if is_subagent => {}
                    (Record::Model(name), None) => model = Some(name),
                    (record, Some(turn)) => {
                        turn.said.add(record);
                        model.clone_from(&turn.said.model);
                    }
                    (_, None) => {}
                }
                ControlFlow::Continue(())
            })?;
        }
        if let Some(own) = files.paths.first() {
            let rewound = rewind::read(own, 0, self.link)?;
            for turn in &mut turns {
                turn.is_rewound = rewound.has_id(&turn.id);
            }
        }
        Ok(session
            .and_then(|id| id.try_into().ok())
            .map(|id| PastSession { id, turns }))
    }

    /// Reads lines as one turn, and keeps nothing. For fuzzing.
    pub fn examine(&self, lines: &[Value]) {
        let mut said = Said::default();
        for record in lines.iter().flat_map(self.records) {
            said.add(record);
        }
        std::hint::black_box((said.reply(said.model.as_deref()), said.tokens()));
    }

    fn each(
        &self,
        path: &Path,
        offset: u64,
        mut visit: impl FnMut(Timestamp, Record) -> ControlFlow<()>,
    ) -> Result<()> {
        let each = |time, records: Vec<Record>| {
            records
                .into_iter()
                .try_for_each(|record| visit(time, record))
        };
        self.lines(path, offset, (self.needles, &[]), each)
            .map(drop)
    }

    fn lines(
        &self,
        path: &Path,
        offset: u64,
        (needles, members): (&[&str], &[&str]),
        mut visit: impl FnMut(Timestamp, Vec<Record>) -> ControlFlow<()>,
    ) -> Result<u64> {
        let finders: Vec<Finder<'_>> = needles.iter().map(Finder::new).collect();
        files::each_line(path, offset, MAX_LINE, |_, line| {
            let wanted = finders.iter().any(|finder| finder.find(line).is_some());
            let Some(Ok(line)) = wanted.then(|| json::parse_members(line, members)) else {
                return ControlFlow::Continue(());
            };
            let time = line["timestamp"]
                .as_str()
                .and_then(|time| time.parse().ok())
                .unwrap_or_default();
            visit(time, (self.records)(&line))
        })
    }
}

impl Files {
    /// Whether the session may have touched something in `root`. Far cheaper than reading it.
    pub fn may_concern(&self, root: &Path) -> bool {
        let quoted = serde_json::to_string(&root.to_string_lossy()).unwrap_or_default();
        let finder = Finder::new(quoted.trim_matches('"'));
        let mut found = false;
        for path in &self.paths {
            _ = files::each_line(path, 0, MAX_LINE, |_, line| {
                found |= finder.find(line).is_some();
                if found {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        }
        found
            || self
                .cwd
                .as_ref()
                .is_some_and(|cwd| cwd.starts_with(root) || root.starts_with(cwd))
    }
}

/// The `.jsonl` files that are `depth` folders below `folder`.
pub(super) fn logs_below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = files::list(folder).map(|entry| entry.path()).collect();
    entries.sort_unstable();
    match depth.checked_sub(1) {
        Some(rest) => entries
            .iter()
            .flat_map(|folder| logs_below(folder, rest))
            .collect(),
        None => entries
            .into_iter()
            .filter(|path| path.extension().is_some_and(|ending| ending == "jsonl"))
            .collect(),
    }
}

/// The text of a message's content, which is a string or a list of blocks.
pub(super) fn text_of(content: &Value) -> Option<String> {
    let blocks: Vec<&str> = json::items(content)
        .iter()
        .filter_map(|block| block["text"].as_str())
        .collect();
    json::text(content).or_else(|| (!blocks.is_empty()).then(|| blocks.join("\n")))
}

/// Reads the counts called `names`. A missing one is 0.
pub(super) fn counts<const N: usize>(usage: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| usage[name].as_u64().unwrap_or(0))
}

/// Takes the cached tokens out of an input count that includes them.
pub(super) fn without_cached([input, output, read, written]: Tokens) -> Tokens {
    [
        input.saturating_sub(read).saturating_sub(written),
        output,
        read,
        written,
    ]
}

/// The records of an event of telemetry that has its session under `key`.
pub(super) fn reported(event: &Value, key: &str, used: Option<Used>) -> Vec<Record> {
    let session = Record::Session {
        id: json::text(&event[key]),
        cwd: None,
    };
    let model = json::text(&event["model"]).map(Record::Model);
    [Some(session), model, used.map(Record::Usage)]
        .into_iter()
        .flatten()
        .collect()
}
