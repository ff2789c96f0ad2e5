//! The few parts of the protocol that the server reads.

use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::platform;

/// A place in a buffer. Both numbers count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Position {
    pub line: usize,
    /// In UTF-16 code units.
    pub character: usize,
}

/// The text from one position up to another.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Range {
    pub start: Position,
    pub end: Position,
}

impl Range {
    /// The lines of a selection. One of whole lines ends at the start of the next.
    pub(super) fn lines(self) -> std::ops::Range<usize> {
        let Range { start, end } = self;
        if end.character == 0 && end.line > start.line {
            return start.line..end.line;
        }
        start.line..end.line.max(start.line).saturating_add(1)
    }
}

/// New text for a range or, with none, for the whole buffer.
#[derive(Debug, Deserialize)]
pub(super) struct Change {
    pub range: Option<Range>,
    pub text: String,
}

/// The parameters of `textDocument/didOpen`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DidOpen {
    pub text_document: OpenedBuffer,
}

/// A buffer with its text.
#[derive(Deserialize)]
pub(super) struct OpenedBuffer {
    pub uri: String,
    pub text: String,
}

/// The parameters of `textDocument/didChange`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DidChange {
    pub content_changes: Vec<Change>,
}

/// The parameters of `textDocument/hover`.
#[derive(Deserialize)]
pub(super) struct AtPosition {
    pub position: Position,
}

/// The parameters of `textDocument/inlayHint`.
#[derive(Deserialize)]
pub(super) struct InRange {
    pub range: Range,
}

/// The parameters of `textDocument/codeAction`.
#[derive(Deserialize)]
pub(super) struct CodeAction {
    pub range: Range,
    #[serde(default)]
    pub context: ActionContext,
}

/// Why an editor asks for actions.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ActionContext {
    /// The kinds that it wants, if not all.
    pub only: Option<Vec<String>>,
    pub trigger_kind: Option<u8>,
}

impl ActionContext {
    /// Whether the editor asks by itself, as when the cursor moves or a file is saved.
    pub(super) fn is_automatic(&self) -> bool {
        self.trigger_kind == Some(2)
    }
}

/// The parameters of `workspace/executeCommand`. Each of ours takes a buffer, a first line and the
/// line after the last.
#[derive(Deserialize)]
pub(super) struct ExecuteCommand {
    pub command: String,
    pub arguments: (String, usize, usize),
}

/// The parameters of `$/cancelRequest`.
#[derive(Deserialize)]
pub(super) struct Cancel {
    pub id: lsp_server::RequestId,
}

/// The buffer that the parameters of a `textDocument` message name.
pub(super) fn uri_in(params: &Value) -> Option<&str> {
    params["textDocument"]["uri"].as_str()
}

/// What an editor can do, and what its user wants.
#[derive(Clone, Copy, Debug)]
pub(super) struct Client {
    pub reads_markdown: bool,
    pub refreshes_labels: bool,
    /// Whether it draws `agentnote/runs`, as our own extension does.
    pub draws_runs: bool,
    pub wants_labels: bool,
}

impl Client {
    /// Reads the parameters of `initialize`.
    pub(super) fn new(params: &Value) -> Self {
        let can = &params["capabilities"];
        let formats = can["textDocument"]["hover"]["contentFormat"].as_array();
        let mut client = Client {
            reads_markdown: formats.is_some_and(|formats| formats.contains(&"markdown".into())),
            refreshes_labels: can["workspace"]["inlayHint"]["refreshSupport"] == true,
            draws_runs: can["experimental"]["agentnoteRuns"] == true,
            wants_labels: true,
        };
        client.configure(&params["initializationOptions"]);
        client
    }

    /// Takes the user's `settings`. Some editors put them under the server's name.
    pub(super) fn configure(&mut self, settings: &Value) {
        let ours = settings.get("agentnote").unwrap_or(settings);
        if let Some(wanted) = ours["labels"].as_bool() {
            self.wants_labels = wanted;
        }
    }
}

/// The file that `uri` names, unless it names something else, such as a buffer with no file.
pub(super) fn file_of(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file://")?;
    let (host, path) = rest.split_at(rest.find('/')?);
    let path = percent_decode_str(path).decode_utf8_lossy();
    if host.is_empty() || host == "localhost" {
        return Some(platform::path_of_url(&path));
    }
    // A share on Windows, such as that of WSL.
    Some(PathBuf::from(format!("//{host}{path}")))
}

/// The URI of an absolute path.
pub(super) fn uri_of(file: &std::path::Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b':')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let path = file
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    let escaped = utf8_percent_encode(path.trim_start_matches('/'), ESCAPED);
    format!("file:///{escaped}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editors_spelling_of_a_uri_gives_the_file() {
        for (uri, file) in [
            ("file:///a/b%20c%23.rs", "/a/b c#.rs"),
            ("file://localhost/a/é.rs", "/a/é.rs"),
            ("file:///c%3A/a.rs", "c:/a.rs"),
            ("file://server/share/a.rs", "//server/share/a.rs"),
        ] {
            assert_eq!(file_of(uri), Some(file.into()), "{uri}");
        }
    }

    #[test]
    fn a_buffer_with_no_file_names_none() {
        assert_eq!(file_of("untitled:Untitled-1"), None);
        assert_eq!(file_of("file://"), None);
    }

    #[test]
    fn the_uri_of_a_file_names_it() {
        let file = PathBuf::from("/ada's home/50% #1.md");
        assert_eq!(file_of(&uri_of(&file)), Some(file));
    }
}
