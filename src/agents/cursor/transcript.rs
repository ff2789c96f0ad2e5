//! Cursor's transcripts, in `projects/FOLDER/agent-transcripts`. They have no times, ids or
//! results, and serve only for the prompt and the reply where `cursor-agent -p` tells no hook.

use std::path::{Path, PathBuf};

use crate::agents::clean::{Wrappers, element};
use crate::agents::transcript::{Dialect, text_of};
use crate::agents::{Record, Transcripts};
use crate::base::files;
use crate::base::json::{self, Value};

pub(super) const WRAPPERS: Wrappers = Wrappers {
    injected: &[],
    elements: &["additional_data", "attached_files", "timestamp"],
    typed,
};

fn typed(text: &str) -> Option<String> {
    if !text.starts_with("<user_query>") {
        return None;
    }
    element(text, "user_query").map(str::to_owned)
}

pub(super) fn in_folder(folder: PathBuf) -> Transcripts {
    Transcripts {
        below: None,
        show_edits: false,
        // With no times and no tokens, there is nothing in them to list.
        ..Transcripts::new::<Reader>(folder, "", |_| Vec::new())
    }
}

/// Where a conversation's transcript is.
pub(super) enum Found {
    /// It is a person's, with this transcript.
    Own(PathBuf),
    /// It is a subagent of the conversation with this id.
    SubagentOf(String),
}

impl Found {
    /// What the `transcript` that a payload names says by its place.
    pub(super) fn at(transcript: PathBuf) -> Self {
        let subagents = transcript
            .parent()
            .filter(|folder| folder.ends_with("subagents"));
        match subagents.and_then(Path::parent).and_then(Path::file_name) {
            Some(parent) => Found::SubagentOf(parent.to_string_lossy().into_owned()),
            None => Found::Own(transcript),
        }
    }

    /// Looks in Cursor's `folder` for the conversation `id` of the workspace at `root`.
    pub(super) fn search(folder: &Path, root: &Path, id: &str) -> Self {
        let root = root.to_string_lossy();
        let words = root.split(|c: char| !c.is_ascii_alphanumeric());
        let project: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let all = folder
            .join("projects")
            .join(project.join("-"))
            .join("agent-transcripts");
        let name = format!("{id}.jsonl");
        let usual = all.join(id).join(&name);
        let of_subagents =
            files::list(&all).map(|entry| entry.path().join("subagents").join(&name));
        let mut candidates = [usual.clone(), all.join(&name)]
            .into_iter()
            .chain(of_subagents);
        Found::at(candidates.find(|path| path.is_file()).unwrap_or(usual))
    }
}

#[derive(Default)]
struct Reader;

impl Dialect for Reader {
    fn read(&mut self, line: &Value, records: &mut Vec<Record>) {
        let content = &line["message"]["content"];
        let Some(text) = text_of(content) else {
            return;
        };
        match json::str(&line["role"]) {
            "user" => records.push(Record::Message {
                turn: None,
                prompt: WRAPPERS.clean(&text),
            }),
            "assistant" => records.push(Record::Reply { id: None, text }),
            _ => {}
        }
    }
}
