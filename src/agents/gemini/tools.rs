//! The messages and tools of Gemini CLI. Qwen Code began as a copy of it, and has kept their forms.

use serde::Deserialize;

use crate::agents::clean::Wrappers;
use crate::agents::{Action, FileEdit, Used, patch, payload};
use crate::base::json::{self, Value};
use crate::dialogue::{CommandEnd, CommandStatus, Usage};

pub const SHELL: &str = "run_shell_command";

pub(in crate::agents) const WRAPPERS: Wrappers = Wrappers {
    injected: &["System: Please continue."],
    elements: &["session_context"],
    typed,
};

/// `@file` appends the file to the prompt.
fn typed(text: &str) -> Option<String> {
    let (typed, _) = text.split_once("--- Content from referenced files ---")?;
    Some(typed.trim_end().to_owned())
}

/// The input of a tool that edits a file.
#[derive(Deserialize)]
pub struct EditInput {
    #[serde(alias = "notebook_path")]
    pub file_path: String,
    /// What the model wrote, if the person has changed it in their editor before they allowed it.
    ai_proposed_content: Option<String>,
    modified_by_user: Option<bool>,
}

impl EditInput {
    /// The edit by `tool`, with the texts that it has `shown` to the person, if it is over.
    pub fn into_edit(self, tool: &str, shown: &Value) -> FileEdit {
        let mut edit = FileEdit::at(self.file_path);
        edit.before = shown["originalContent"].as_str().map(str::to_owned);
        edit.after = shown["newContent"].as_str().map(str::to_owned);
        // What the person changed is theirs.
        if tool == "write_file" && self.modified_by_user == Some(true) {
            edit.after = self.ai_proposed_content.or(edit.after);
        }
        edit
    }
}

/// The edit that a past call of `tool` made, by what it has `shown` or else by its `input`.
pub fn past_edit(tool: &str, input: &Value, shown: &Value) -> Option<Action> {
    let path = shown["filePath"].as_str().or(input["file_path"].as_str())?;
    let proposed = input["ai_proposed_content"]
        .as_str()
        .filter(|_| tool == "write_file");
    if let Some(before) = shown["originalContent"].as_str()
        && let Some(after) = proposed.or(shown["newContent"].as_str())
    {
        return Some(Action::edit(path, before, after));
    }
    if let Some(diff) = shown["fileDiff"].as_str() {
        return Some(patch::unified(path, diff));
    }
    let after = input["content"].as_str().or(input["new_string"].as_str())?;
    Some(Action::edit(path, json::str(&input["old_string"]), after))
}

/// How the command with this `input` ended, by the `report` that the model got.
pub fn command_end(input: &Value, report: &str, has_failed: bool) -> CommandEnd {
    if report.contains("Command was cancelled by user") {
        return CommandStatus::Interrupted.into();
    }
    if !has_failed && input["is_background"] == true {
        return CommandStatus::Background.into();
    }
    CommandEnd::reported(has_failed, payload::number_after("\nExit Code:", report))
}

/// What a response used, by its counts of input with the cached, output, thoughts and cached input.
pub fn used(id: Option<String>, [input, output, reasoning, cache_read]: [u64; 4]) -> Used {
    let tokens = Usage {
        input,
        output: output.saturating_add(reasoning),
        cache_read,
        cache_write: 0,
    };
    Used {
        id,
        tokens: tokens.without_cached_input(),
        reasoning,
        ..Used::default()
    }
}
