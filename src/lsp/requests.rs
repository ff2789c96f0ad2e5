//! The requests that ask about the lines of a buffer, and their results. Pure.

use std::ops::Range;

use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Value, json};

use super::document::Document;
use super::hover::{self, Markup};
use super::protocol::{self, ActionContext, Client};
use super::{buffer, pages, runs};
use crate::base::{process, words};

/// A label has so many characters of its prompt.
const LABEL_CHARACTERS: usize = 48;
/// The kind of our actions. An editor offers those of `source` only on request, with no light bulb.
const ACTION_KIND: &str = "source.agentnote";

/// Every line of a buffer.
pub(super) const ALL_LINES: Range<usize> = 0..usize::MAX;

/// What an editor asks about a buffer.
#[derive(Clone, Debug)]
pub(super) enum Query {
    Hover {
        line: usize,
    },
    Actions {
        lines: Range<usize>,
    },
    Labels {
        lines: Range<usize>,
    },
    /// `agentnote/runs`, for a gutter.
    Runs,
    /// Labels or actions that are not wanted.
    Nothing,
}

impl Query {
    /// Reads a request, if its `method` is one of these.
    pub(super) fn parse(
        method: &str,
        params: &Value,
        client: Client,
    ) -> serde_json::Result<Option<Self>> {
        Ok(Some(match method {
            "textDocument/hover" => Query::Hover {
                line: protocol::AtPosition::deserialize(params)?.position.line,
            },
            "textDocument/codeAction" => {
                let asked = protocol::CodeAction::deserialize(params)?;
                if !wants_our_actions(&asked.context) {
                    return Ok(Some(Query::Nothing));
                }
                Query::Actions {
                    lines: asked.range.lines(),
                }
            }
            "textDocument/inlayHint" if !client.wants_labels => Query::Nothing,
            "textDocument/inlayHint" => {
                let range = protocol::InRange::deserialize(params)?.range;
                Query::Labels {
                    lines: range.start.line..range.end.line.saturating_add(1),
                }
            }
            "agentnote/runs" => Query::Runs,
            _ => return Ok(None),
        }))
    }

    /// The lines that must be known for its result.
    pub(super) fn needs(&self) -> Range<usize> {
        match self {
            Query::Hover { line } => *line..line.saturating_add(1),
            Query::Actions { lines } => lines.clone(),
            // A run may start far above the screen, and one walk of history finds all lines.
            Query::Labels { .. } | Query::Runs => ALL_LINES,
            Query::Nothing => 0..0,
        }
    }

    /// Its result where there is nothing to tell.
    pub(super) fn silence(&self) -> Value {
        match self {
            Query::Hover { .. } => Value::Null,
            _ => json!([]),
        }
    }

    /// Its result for `document`, which is the buffer at `uri`.
    pub(super) fn result(&self, uri: &str, document: &Document, client: Client) -> Value {
        match self {
            Query::Hover { line } => hover(document, *line, client),
            Query::Actions { lines } => actions(uri, document, lines),
            Query::Labels { lines } => labels(document, lines),
            Query::Runs => all_runs(document),
            Query::Nothing => self.silence(),
        }
    }
}

/// An editor that is set to apply all `source` actions on save must not open our pages.
fn wants_our_actions(context: &ActionContext) -> bool {
    let is_wanted = match &context.only {
        Some(kinds) => kinds.iter().any(|kind| ACTION_KIND.starts_with(kind)),
        None => true,
    };
    is_wanted && !context.is_automatic()
}

/// The result of `initialize`.
pub(super) fn capabilities() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "serverInfo": {"name": "git-agentnote", "version": process::VERSION},
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": {
                "openClose": true,
                "change": INCREMENTAL,
                "willSaveWaitUntil": true,
                "save": {"includeText": false},
            },
            "hoverProvider": true,
            "inlayHintProvider": true,
            "codeActionProvider": {"codeActionKinds": [ACTION_KIND]},
            "executeCommandProvider": {"commands": pages::Kind::ALL.map(pages::Kind::command)},
        },
    })
}

fn hover(document: &Document, line: usize, client: Client) -> Value {
    let Some(story) = document.story(line) else {
        return Value::Null;
    };
    let markup = if client.reads_markdown {
        Markup::Markdown
    } else {
        Markup::Plain
    };
    let text = hover::hover(story, markup, &TimeZone::system());
    json!({"contents": {"kind": markup.kind(), "value": text}})
}

fn actions(uri: &str, document: &Document, lines: &Range<usize>) -> Value {
    let end = lines.end.min(document.text().len());
    if (lines.start..end).all(|line| document.story(line).is_none()) {
        return json!([]);
    }
    let arguments = json!([uri, lines.start, end]);
    let mut actions = Vec::new();
    for kind in pages::Kind::ALL {
        actions.push(json!({
            "title": kind.title(),
            "kind": ACTION_KIND,
            "command": {"title": kind.title(), "command": kind.command(), "arguments": arguments},
        }));
    }
    actions.into()
}

fn labels(document: &Document, lines: &Range<usize>) -> Value {
    let mut labels = Vec::new();
    for run in runs::runs(document) {
        if run.is_sure() && lines.contains(&run.lines.start) {
            let story = run.story;
            let agent = words::harmless(&story.agent);
            labels.push(json!({
                "position": buffer::end_of_line(document.text(), run.lines.start),
                "label": format!("{agent}: {}", words::shortened(&story.summary, LABEL_CHARACTERS)),
                "paddingLeft": true,
            }));
        }
    }
    labels.into()
}

fn all_runs(document: &Document) -> Value {
    let mut all = Vec::new();
    for run in runs::runs(document) {
        let story = run.story;
        all.push(json!({
            "start": run.lines.start,
            "end": run.lines.end,
            "sure": run.is_sure(),
            "turn": story.turn,
            "agent": story.agent,
            "person": story.person,
            "time": story.time,
            "summary": story.summary,
        }));
    }
    all.into()
}
