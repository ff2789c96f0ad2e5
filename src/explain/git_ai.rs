//! Reads git-ai's notes, format `authorship/3`, as notes of ours.
//!
//! They say which session wrote each line, and not which prompt. Above a line of `---` are paths,
//! each with indented entries of a key and line ranges; below it is JSON that says who each key is.

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use foldhash::HashMap;

use crate::attribution::{Owners, hunks};
use crate::base::json::{self, Value};
use crate::note::{
    Attribution, File, Interaction, InteractionId, Note, Range, Selection, Source, is_generated,
};
use crate::repo::{Commit, Repo};

pub(super) const REF: &str = "refs/notes/ai";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Writer<'a> {
    Person,
    /// With the key of its record.
    Agent(&'a str),
}

type Entries<'a> = Vec<(&'a str, std::ops::Range<usize>)>;

/// Converts the note of `commit`. One that gives no line to an agent is no note.
pub(super) fn convert(repo: &Repo, commit: &Commit, blob: &[u8]) -> Result<Option<Note>> {
    let text = blob.to_str_lossy();
    let (entries, metadata) = parse(&text)?;
    let record = |key: &str| {
        [&metadata["sessions"][key], &metadata["prompts"][key]]
            .into_iter()
            .find(|record| record.is_object())
    };
    let writer = |key| match str::split(key, "::").next() {
        Some(key) if key.starts_with("h_") => Some(Writer::Person),
        key => key.filter(|key| record(key).is_some()).map(Writer::Agent),
    };

    let mut note = Note {
        v: Note::VERSION,
        ..Note::default()
    };
    let mut interactions: Vec<Interaction> = Vec::new();
    for change in repo.commit_changes(commit)? {
        let mut file = File {
            path: change.path.to_string(),
            ..File::default()
        };
        if let Some((old, new)) = repo.text(change.old)?.zip(repo.text(change.new)?) {
            // Entries overlap, and the later one counts.
            let mut listed = Owners::none(new.len());
            for (key, lines) in entries.get(file.path.as_str()).into_iter().flatten() {
                listed.set(lines.clone(), writer(key));
            }
            let mut owners = Owners::none(new.len());
            let hunks = hunks(&old, &new);
            for line in hunks.iter().flat_map(|hunk| hunk.new.clone()) {
                owners.set(line..line + 1, listed.get(line));
            }

            let mut ranges = Vec::new();
            let mut people = Vec::new();
            for (lines, writer) in owners.runs() {
                match writer {
                    Writer::Person => people.push(lines),
                    Writer::Agent(key) => {
                        let id = InteractionId::derive(REF, key);
                        ranges.push(Range::new(lines, id.clone()));
                        interactions.extend(record(key).map(|record| interaction(id, record)));
                    }
                }
            }
            file.generated = is_generated(&change.path, Some(&new));
            file.added = Some(hunks.iter().map(|hunk| hunk.new.len() as u64).sum());
            file.deleted = Some(hunks.iter().map(|hunk| hunk.old.len() as u64).sum());
            (file.by_ai, file.ranges, file.people) =
                (!ranges.is_empty(), Some(ranges), Some(people));
        }
        note.files.push(file);
    }

    let mut interactions = Interaction::merge_all(interactions);
    for one in &mut interactions {
        let has_lines = |file: &&File| {
            file.ranges
                .iter()
                .flatten()
                .any(|range| range.interaction == one.id)
        };
        one.files_touched = note
            .files
            .iter()
            .filter(has_lines)
            .map(|file| file.path.clone())
            .collect();
    }
    note.timestamp = jiff::Timestamp::from_second(commit.committer.seconds)
        .unwrap_or_default()
        .to_string();
    note.attribution = Attribution::of(&note.files);
    note.extra.insert("source".to_owned(), "git-ai".into());
    Ok(note.set_conversation(interactions).then_some(note))
}

/// Parses a note, and keeps nothing. For fuzzing.
pub fn examine_foreign_note(blob: &[u8]) {
    _ = parse(&blob.to_str_lossy());
}

fn parse(text: &str) -> Result<(HashMap<&str, Entries<'_>>, Value)> {
    let above: Vec<&str> = text
        .split_inclusive('\n')
        .take_while(|line| line.trim_end() != "---")
        .collect();
    let below = text[above.iter().map(|line| line.len()).sum()..]
        .strip_prefix("---")
        .context("it has no line of `---`")?;
    let metadata: Value = json::parse(below.as_bytes())?;
    let version = metadata["schema_version"].as_str().unwrap_or_default();
    ensure!(
        version.starts_with("authorship/3."),
        "its format is `{version}`, and this release reads `authorship/3`"
    );

    let mut files: HashMap<&str, Entries<'_>> = HashMap::default();
    let mut path = "";
    for line in above.iter().map(|line| line.trim_end()) {
        let Some((key, ranges)) = line
            .strip_prefix("  ")
            .and_then(|entry| entry.split_once(' '))
        else {
            path = line
                .strip_prefix('"')
                .and_then(|quoted| quoted.strip_suffix('"'))
                .unwrap_or(line);
            continue;
        };
        let range = |text: &str| {
            let (start, end) = text.split_once('-').unwrap_or((text, text));
            Some((
                key,
                start.trim().parse::<usize>().ok()?.checked_sub(1)?..end.trim().parse().ok()?,
            ))
        };
        files
            .entry(path)
            .or_default()
            .extend(ranges.split(',').filter_map(range));
    }
    Ok((files, metadata))
}

/// Old records hold a whole session's messages. Only where that has one prompt is it known to be
/// the lines'.
fn interaction(id: InteractionId, record: &Value) -> Interaction {
    let said = |kind: &str| -> Vec<String> {
        json::items(&record["messages"])
            .iter()
            .filter(|message| message["type"] == kind)
            .filter_map(|message| json::text(&message["text"]))
            .collect()
    };
    let prompt = <[String; 1]>::try_from(said("user"))
        .ok()
        .map(|[prompt]| prompt);
    Interaction {
        id,
        agent: json::text(&record["agent_id"]["tool"]),
        session_id: Some(json::text(&record["agent_id"]["id"]).unwrap_or_default()),
        model: json::text(&record["agent_id"]["model"]),
        response: prompt.as_ref().and_then(|_| said("assistant").pop()),
        prompt: prompt.unwrap_or_default(),
        selection: Some(Selection::new(Source::Primary, Vec::new())),
        ..Interaction::default()
    }
}
