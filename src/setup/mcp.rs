//! Our MCP server in the agents' settings.

use std::path::PathBuf;

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::receipts::Original;
use super::settings::{SERVER_NAME, Settings};
use super::{Plan, Scope};
use crate::agents::{Hooks, McpEntry};
use crate::repo::Repo;

/// How the user's own settings start the server.
const PLAIN: &[&str] = &["git-agentnote", "mcp"];
/// How a project's do. They are committed, and a teammate without the program would see a server
/// that failed. So git's sh, which every system has, then stands in for one with no tools: it gives
/// each request an answer that is right for `initialize` and for `tools/list`. Agents expand `${}`,
/// so there is none.
const FOR_TEAM: &[&str] = &[
    "git",
    "-c",
    concat!(
        "alias.agentnote-mcp=!command -v git-agentnote >/dev/null 2>&1 && exec git-agentnote mcp; ",
        r#"while read -r line; do printf '%s\n' "$line" | sed -n 's/.*"id" *: *\([^,}]*\).*/"#,
        r#"{"jsonrpc":"2.0","id":\1,"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"#,
        r#""serverInfo":{"name":"git-agentnote is not installed","version":"0"},"tools":[]}}/p'; done"#,
    ),
    "agentnote-mcp",
];

/// An agent's list of servers, and the command for ours there.
struct ServerList {
    file: PathBuf,
    entry: McpEntry,
    command: &'static [&'static str],
}

impl ServerList {
    fn of(plan: &Plan<'_>, hooks: &Hooks, scope: Scope) -> Option<Self> {
        let mcp = hooks.mcp.clone()?;
        let (file, command) = match plan.repo.and_then(Repo::root) {
            Some(root) if scope == Scope::Project => (root.join(mcp.project_file), FOR_TEAM),
            _ => (mcp.user_file?, PLAIN),
        };
        Some(ServerList {
            file,
            entry: mcp.entry,
            command,
        })
    }

    /// The file's `text`, with our server.
    fn with_ours(&self, text: &str) -> Result<String> {
        match self.entry {
            McpEntry::Json(key, server) => {
                let settings = Settings::parse(text)?;
                settings.add_server(key, &server(self.command), &server(PLAIN))?;
                Ok(settings.text())
            }
            McpEntry::Toml(key) => add_table(text, key, self.command),
        }
    }

    /// The file's `text`, without it. `None` if nothing else is left.
    fn without_ours(&self, text: &str) -> Result<Option<String>> {
        match self.entry {
            McpEntry::Json(key, _) => {
                let settings = Settings::parse(text)?;
                if settings.remove_server(key) && settings.is_empty() {
                    return Ok(None);
                }
                Ok(Some(settings.text()))
            }
            McpEntry::Toml(key) => {
                let mut document: DocumentMut = text.parse()?;
                if let Some(servers) = document.get_mut(key).and_then(Item::as_table_like_mut) {
                    servers.remove(SERVER_NAME);
                }
                let left = print(&document, text);
                if left.trim().is_empty() {
                    return Ok(None);
                }
                Ok(Some(left))
            }
        }
    }
}

pub(super) fn install(plan: &mut Plan<'_>, hooks: &Hooks, scope: Scope) -> Result<()> {
    let Some(list) = ServerList::of(plan, hooks, scope) else {
        return Ok(());
    };
    let current = plan.read(&list.file)?;
    let text = list
        .with_ours(current.as_deref().unwrap_or_default())
        .with_context(|| format!("cannot add the MCP server to {}", list.file.display()))?;
    plan.write(&list.file, current.as_deref(), text);
    Ok(())
}

pub(super) fn uninstall(plan: &mut Plan<'_>, hooks: &Hooks, scope: Scope) -> Result<()> {
    let Some(list) = ServerList::of(plan, hooks, scope) else {
        return Ok(());
    };
    let Some(current) = plan.read(&list.file)? else {
        return Ok(());
    };
    if !current.contains("git-agentnote") {
        return Ok(());
    }
    let text = match plan.original(&list.file, Some(&current)) {
        Original::Absent => None,
        Original::Text(text) if !text.contains("git-agentnote") => Some(text),
        _ => list
            .without_ours(&current)
            .with_context(|| format!("cannot read {}", list.file.display()))?,
    };
    plan.restore(&list.file, &current, text);
    Ok(())
}

/// Adds a table for `command` under `key`. One of our name is changed only if it has the plain
/// command, and so is no person's own work.
fn add_table(text: &str, key: &str, command: &[&str]) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let mut parent = Table::new();
    parent.set_implicit(true);
    let servers = document.entry(key).or_insert(Item::Table(parent));
    let servers = servers
        .as_table_like_mut()
        .with_context(|| format!("`{key}` is not a table"))?;
    if let Some(known) = servers.get(SERVER_NAME)
        && (command == PLAIN || words_of(known) != PLAIN)
    {
        return Ok(text.to_owned());
    }
    let ours = servers.entry(SERVER_NAME).or_insert(toml_edit::table());
    if let [program, args @ ..] = command {
        ours["command"] = value(*program);
        ours["args"] = value(Array::from_iter(args.iter().copied()));
    }
    Ok(print(&document, text))
}

/// The text of `document`, with the line ends of the `original`, which toml_edit does not keep.
fn print(document: &DocumentMut, original: &str) -> String {
    let text = document.to_string();
    if original.contains("\r\n") {
        return text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    text
}

fn words_of(server: &Item) -> Vec<&str> {
    let mut words = Vec::from_iter(server.get("command").and_then(Item::as_str));
    if let Some(args) = server.get("args").and_then(Item::as_array) {
        words.extend(args.iter().filter_map(toml_edit::Value::as_str));
    }
    words
}
