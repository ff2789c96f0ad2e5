//! Reads git-ai's notes, format `authorship/3`, as notes of ours.
//!
//! They say which session wrote each line, and not which prompt:
//!
//! ```text
//! src/main.rs
//!   s_1f0c::t_9a2b 1-10,15
//!   h_77d1 11-14
//! ---
//! {"schema_version": "authorship/3.0.0", "sessions": {"s_1f0c": {…}}}
//! ```
//!
//! Under each path are *entries*, of a *key* and some lines. The JSON has a *record* for the key of
//! each session. A key that starts with `h_` is a person's.

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use foldhash::HashMap;

use crate::attribution::{Owners, Text, hunks};
use crate::base::json::{self, Value};
use crate::note::{
    Attribution, File, Interaction, InteractionId, Note, Range, Selection, Source, is_generated,
};
use crate::repo::{Commit, Repo};

pub(super) const REF: &str = "refs/notes/ai";

/// Converts the note of `commit`. One that gives no line to an agent is no note.
pub(super) fn convert(repo: &Repo, commit: &Commit, blob: &[u8]) -> Result<Option<Note>> {
    let text = blob.to_str_lossy();
    let foreign = ForeignNote::parse(&text)?;
    let mut note = Note {
        v: Note::VERSION,
        ..Note::default()
    };
    let mut interactions = Vec::new();
    for change in repo.commit_changes(commit)? {
        let mut file = File {
            path: change.path.to_string(),
            ..File::default()
        };
        if let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) {
            file.generated = is_generated(&change.path, Some(&new));
            foreign.add_lines(&mut file, &old, &new, &mut interactions);
        }
        note.files.push(file);
    }

    let mut interactions = Interaction::merge_all(interactions);
    for interaction in &mut interactions {
        for file in &note.files {
            let mut ranges = file.agent_ranges().iter();
            if ranges.any(|range| range.interaction == interaction.id) {
                interaction.files_touched.push(file.path.clone());
            }
        }
    }
    let committed = jiff::Timestamp::from_second(commit.committer.seconds);
    note.timestamp = committed.unwrap_or_default().to_string();
    note.attribution = Attribution::of(&note.files);
    note.extra.insert("source".to_owned(), "git-ai".into());
    if !note.set_conversation(interactions) {
        return Ok(None);
    }
    Ok(Some(note))
}

/// Parses a note, and keeps nothing. For fuzzing.
#[cfg(any(test, feature = "fuzzing"))]
pub fn examine_foreign_note(blob: &[u8]) {
    _ = ForeignNote::parse(&blob.to_str_lossy());
}

/// A note of git-ai.
struct ForeignNote<'a> {
    entries_by_path: HashMap<&'a str, Vec<Entry<'a>>>,
    metadata: Value,
}

/// Some lines of a file, from 0, and the key of whoever wrote them.
struct Entry<'a> {
    key: &'a str,
    lines: std::ops::Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Writer<'a> {
    Person,
    /// With the key of its record.
    Agent(&'a str),
}

impl<'a> ForeignNote<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let mut entries_by_path: HashMap<&str, Vec<Entry<'_>>> = HashMap::default();
        let mut path = "";
        let mut rest = text;
        for whole_line in text.split_inclusive('\n') {
            let line = whole_line.trim_end();
            if line == "---" {
                break;
            }
            rest = &rest[whole_line.len()..];
            let entry = line.strip_prefix("  ");
            let Some((key, ranges)) = entry.and_then(|entry| entry.split_once(' ')) else {
                path = unquoted(line);
                continue;
            };
            // A range that cannot be read gives its lines to nobody, which is no wrong answer.
            for lines in ranges.split(',').filter_map(parse_range) {
                let entries = entries_by_path.entry(path).or_default();
                entries.push(Entry { key, lines });
            }
        }

        let json = rest
            .strip_prefix("---")
            .context("it has no line of `---`")?;
        let metadata: Value = json::parse(json.as_bytes())?;
        let version = metadata["schema_version"].as_str().unwrap_or_default();
        ensure!(
            version.starts_with("authorship/3."),
            "its format is `{version}`, and this release reads `authorship/3`"
        );
        Ok(ForeignNote {
            entries_by_path,
            metadata,
        })
    }

    /// The record of a session. Older notes list sessions under `prompts`.
    fn record(&self, key: &str) -> Option<&Value> {
        ["sessions", "prompts"]
            .into_iter()
            .map(|list| &self.metadata[list][key])
            .find(|record| record.is_object())
    }

    fn writer(&self, entry: &Entry<'a>) -> Option<Writer<'a>> {
        // What follows `::` names a step of the session, of which the note says nothing more.
        let key = entry.key.split("::").next()?;
        if key.starts_with("h_") {
            return Some(Writer::Person);
        }
        self.record(key)?;
        Some(Writer::Agent(key))
    }

    /// Gives `file` the authors of the lines that `new` adds to `old`, and adds their sessions to
    /// `interactions`.
    fn add_lines(
        &self,
        file: &mut File,
        old: &Text,
        new: &Text,
        interactions: &mut Vec<Interaction>,
    ) {
        // Entries overlap, and the later one counts.
        let mut listed = Owners::none(new.len());
        if let Some(entries) = self.entries_by_path.get(file.path.as_str()) {
            for entry in entries {
                listed.set(entry.lines.clone(), self.writer(entry));
            }
        }
        // They may also name lines that the commit did not add.
        let hunks = hunks(old, new);
        let mut added = Owners::none(new.len());
        for line in hunks.iter().flat_map(|hunk| hunk.new.clone()) {
            added.set(line..line + 1, listed.get(line));
        }

        let mut ranges = Vec::new();
        let mut people = Vec::new();
        for (lines, writer) in added.runs() {
            let Writer::Agent(key) = writer else {
                people.push(lines);
                continue;
            };
            let id = InteractionId::derive(REF, key);
            ranges.push(Range::new(lines, id.clone()));
            if let Some(record) = self.record(key) {
                interactions.push(interaction(id, record));
            }
        }
        file.added = Some(hunks.iter().map(|hunk| hunk.new.len() as u64).sum());
        file.deleted = Some(hunks.iter().map(|hunk| hunk.old.len() as u64).sum());
        file.by_ai = !ranges.is_empty();
        file.ranges = Some(ranges);
        file.people = Some(people);
    }
}

/// A path with a space in it is in quotes.
fn unquoted(line: &str) -> &str {
    let inside = line
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    inside.unwrap_or(line)
}

/// Reads `7` or `7-9`, which count from 1.
fn parse_range(text: &str) -> Option<std::ops::Range<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let first: usize = first.trim().parse().ok()?;
    let last: usize = last.trim().parse().ok()?;
    Some(first.checked_sub(1)?..last)
}

/// A session's `record`, as one turn.
fn interaction(id: InteractionId, record: &Value) -> Interaction {
    let agent = &record["agent_id"];
    let mut interaction = Interaction {
        id,
        agent: json::text(&agent["tool"]),
        session_id: Some(json::text(&agent["id"]).unwrap_or_default()),
        model: json::text(&agent["model"]),
        selection: Some(Selection::new(Source::Primary, Vec::new())),
        ..Interaction::default()
    };
    // Old records hold a whole session's messages. Only where that has one prompt is it known to be
    // the lines'.
    if let [prompt] = &messages(record, "user")[..] {
        interaction.prompt = prompt.clone();
        interaction.response = messages(record, "assistant").pop();
    }
    interaction
}

fn messages(record: &Value, sender: &str) -> Vec<String> {
    json::items(&record["messages"])
        .iter()
        .filter(|message| message["type"] == sender)
        .filter_map(|message| json::text(&message["text"]))
        .collect()
}
