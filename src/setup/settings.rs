//! Edits an agent's JSON settings, and changes nothing but our own entries: no key's order, no
//! comment, no indentation.
//!
//! The file has a list of *entries* for each *event*. An entry is a hook, or a *group* with a list
//! of hooks:
//!
//! ```json
//! {"hooks": {"Stop": [{"command": "…"}, {"matcher": "…", "hooks": [{"command": "…"}]}]}}
//! ```

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};

use crate::agents::{HookLine, Hooks, is_plain_line};
use crate::base::json::{self, Value};

/// The names under which a hook's command runs us.
pub(super) const OUR_PROGRAMS: &[&str] = &["git-agentnote", "git-agentnote.exe"];
/// The names under which one runs Agent Note, which we replace.
pub(super) const AGENT_NOTE_PROGRAMS: &[&str] = &["agent-note", "agentnote"];

/// The keys under which agents have a hook's command.
const COMMAND_KEYS: [&str; 2] = ["command", "bash"];
/// The keys under which they have another command for Windows.
const WINDOWS_KEYS: [&str; 2] = ["commandWindows", "powershell"];

/// Our name in a list of MCP servers.
pub(super) const SERVER_NAME: &str = "agentnote";

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A settings file, parsed with all its comments and spacing. Its nodes are shared, so they are
/// edited through `&self`.
pub(super) struct Settings {
    has_byte_order_mark: bool,
    root: CstRootNode,
}

impl Settings {
    /// Parses a file's `text`. An empty one is an empty object.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        if body.trim().is_empty() {
            body = "{}\n";
        }
        // No agent reads these, so a file that has them is broken, and its owner should know.
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = match CstRootNode::parse(body, &options) {
            Ok(root) => root,
            Err(error) => {
                let cause = error.kind().to_string().to_lowercase();
                bail!("{cause} at line {}", error.line_display());
            }
        };
        ensure!(
            root.value().is_none() || root.object_value().is_some(),
            "it is not a JSON object"
        );
        Ok(Settings {
            has_byte_order_mark: text.starts_with(BYTE_ORDER_MARK),
            root,
        })
    }

    /// The file's text, as edited.
    pub(super) fn text(&self) -> String {
        if self.has_byte_order_mark {
            return format!("{BYTE_ORDER_MARK}{}", self.root);
        }
        self.root.to_string()
    }

    /// Whether the file sets nothing and has no comment, so that removing it loses nothing.
    pub(super) fn is_empty(&self) -> bool {
        let Some(top) = self.root.object_value() else {
            return false;
        };
        let mut names = top.properties().into_iter().map(|key| key.decoded_name());
        let has_only_version = names.all(|name| name.as_deref() == Some("version"));
        has_only_version && !self.text().contains('/')
    }

    /// Adds the entries that are missing, renews the lines of ours, and removes Agent Note's.
    pub(super) fn install(&self, hooks: &Hooks) -> Result<()> {
        let top = self.root.object_value_or_set();
        if hooks.is_versioned {
            member_or_add(&top, "version", CstInputValue::Number("1".to_owned()));
        }
        let events = object_or_add(&top, "hooks")?;
        for (event, entry) in &hooks.entries {
            let list = member_or_add(&events, event, CstInputValue::Array(Vec::new()))
                .and_then(|list| list.as_array())
                .with_context(|| format!("`hooks.{event}` is not a list"))?;
            if !runs_any(&list, OUR_PROGRAMS) {
                list.append(to_input(entry));
            }
        }
        for (event, entry) in hooks.entries.iter().chain(&hooks.memory_entries) {
            if let Some(list) = events.array_value(event) {
                let hook = entry["hooks"].get(0).unwrap_or(entry);
                renew_lines(&list, hook);
            }
        }
        self.remove(AGENT_NOTE_PROGRAMS);
        Ok(())
    }

    /// Removes the hooks that only run one of `programs`, and whatever that leaves empty. Returns
    /// whether there were any.
    pub(super) fn remove(&self, programs: &[&str]) -> bool {
        let Some(events) = self.events() else {
            return false;
        };
        let mut has_removed = false;
        for event in events.properties() {
            if let Some(list) = event.array_value()
                && remove_from(&list, programs)
            {
                has_removed = true;
                if list.elements().is_empty() {
                    event.remove();
                }
            }
        }
        if has_removed
            && events.properties().is_empty()
            && let Some(member) = events.parent().and_then(|parent| parent.as_object_prop())
        {
            member.remove();
        }
        has_removed
    }

    /// The events of `hooks` for which ours does not run.
    pub(super) fn missing(&self, hooks: &Hooks) -> Vec<&'static str> {
        let mut missing = Vec::new();
        for (event, _) in &hooks.entries {
            let list = self.events().and_then(|events| events.array_value(event));
            if !list.is_some_and(|list| runs_any(&list, OUR_PROGRAMS)) {
                missing.push(*event);
            }
        }
        missing
    }

    /// Whether any hook runs one of `programs`.
    pub(super) fn runs(&self, programs: &[&str]) -> bool {
        let Some(events) = self.events() else {
            return false;
        };
        events
            .properties()
            .iter()
            .filter_map(|event| event.array_value())
            .any(|list| runs_any(&list, programs))
    }

    /// Whether a setting keeps the agent from running any hook.
    pub(super) fn switches_hooks_off(&self) -> bool {
        let Some(top) = self.root.object_value() else {
            return false;
        };
        if let Some(config) = top.object_value("hooksConfig")
            && flag(&config, "enabled") == Some(false)
        {
            return true;
        }
        flag(&top, "disableAllHooks") == Some(true)
    }

    /// Adds our MCP `server` to the object under `key`. One of that name is replaced only if it is
    /// just `plain`, and so no person's own work.
    pub(super) fn add_server(&self, key: &str, server: &Value, plain: &Value) -> Result<()> {
        let servers = object_or_add(&self.root.object_value_or_set(), key)?;
        let Some(known) = servers.get(SERVER_NAME) else {
            servers.append(SERVER_NAME, to_input(server));
            return Ok(());
        };
        // One with a comment in it does not parse as JSON, and is a person's.
        if server != plain
            && let Some(node) = known.value()
            && let Ok(value) = json::parse::<Value>(node.to_string().as_bytes())
            && value == *plain
        {
            known.set_value(to_input(server));
        }
        Ok(())
    }

    /// Removes our MCP server from the object under `key`. Returns whether it was there.
    pub(super) fn remove_server(&self, key: &str) -> bool {
        let Some(top) = self.root.object_value() else {
            return false;
        };
        let Some(servers) = top.object_value(key) else {
            return false;
        };
        let Some(ours) = servers.get(SERVER_NAME) else {
            return false;
        };
        ours.remove();
        if servers.properties().is_empty()
            && let Some(emptied) = top.get(key)
        {
            emptied.remove();
        }
        true
    }

    fn events(&self) -> Option<CstObject> {
        member(&self.root.object_value()?, "hooks")?.as_object()
    }
}

/// The value under `name`. Where a name is there twice, agents read the last.
fn member(object: &CstObject, name: &str) -> Option<CstNode> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(name))?
        .value()
}

/// The value under `name`, which is first set to `empty` if it is missing or null.
fn member_or_add(object: &CstObject, name: &str, empty: CstInputValue) -> Option<CstNode> {
    let Some(value) = member(object, name) else {
        return object.append(name, empty).value();
    };
    match value.as_null_keyword() {
        Some(null) => null.replace_with(empty),
        None => Some(value),
    }
}

fn object_or_add(parent: &CstObject, name: &str) -> Result<CstObject> {
    member_or_add(parent, name, CstInputValue::Object(Vec::new()))
        .and_then(|value| value.as_object())
        .with_context(|| format!("`{name}` is not an object"))
}

fn flag(object: &CstObject, name: &str) -> Option<bool> {
    Some(member(object, name)?.as_boolean_lit()?.value())
}

/// The string under `key`. One with a broken escape is none that we wrote.
fn string(object: &CstObject, key: &str) -> Option<String> {
    let literal = object.get(key)?.value()?.as_string_lit()?;
    literal.decoded_value().ok()
}

fn entries(list: &CstArray) -> Vec<CstObject> {
    let elements = list.elements();
    elements.iter().filter_map(CstNode::as_object).collect()
}

fn commands(entry: &CstObject) -> impl Iterator<Item = String> {
    COMMAND_KEYS.iter().filter_map(|key| string(entry, key))
}

/// How `entry` runs one of `programs`, if it does.
fn hook_line(entry: &CstObject, programs: &[&str]) -> Option<HookLine> {
    commands(entry).find_map(|command| HookLine::of(&command, programs))
}

/// Whether a hook in `list`, or in one of its groups, runs one of `programs`.
fn runs_any(list: &CstArray, programs: &[&str]) -> bool {
    for entry in entries(list) {
        if hook_line(&entry, programs).is_some() {
            return true;
        }
        if let Some(group) = entry.array_value("hooks")
            && runs_any(&group, programs)
        {
            return true;
        }
    }
    false
}

/// Gives each hook in `list` that has our line for sh alone the lines of `wanted`. What a person
/// has added to it, such as a timeout, stays.
fn renew_lines(list: &CstArray, wanted: &Value) {
    for entry in entries(list) {
        if let Some(group) = entry.array_value("hooks") {
            renew_lines(&group, wanted);
        }
        if !commands(&entry).any(|command| is_plain_line(&command)) {
            continue;
        }
        for key in COMMAND_KEYS.into_iter().chain(WINDOWS_KEYS) {
            if let Some(line) = wanted[key].as_str() {
                set_string(&entry, key, line);
            }
        }
    }
}

fn set_string(object: &CstObject, key: &str, text: &str) {
    // Setting it anew could change how it is escaped.
    if string(object, key).as_deref() == Some(text) {
        return;
    }
    let value = CstInputValue::String(text.to_owned());
    match object.get(key) {
        Some(property) => property.set_value(value),
        None => {
            object.append(key, value);
        }
    }
}

/// Removes from `list` the hooks that only run one of `programs`, and the groups that this leaves
/// empty. Returns whether there were any.
fn remove_from(list: &CstArray, programs: &[&str]) -> bool {
    let mut has_removed = false;
    for entry in entries(list) {
        let mut is_emptied = false;
        if let Some(group) = entry.array_value("hooks")
            && remove_from(&group, programs)
        {
            has_removed = true;
            is_emptied = group.elements().is_empty();
        }
        if is_emptied || hook_line(&entry, programs) == Some(HookLine::Whole) {
            entry.remove();
            has_removed = true;
        }
    }
    has_removed
}

/// `value` in the form in which the parser takes new nodes.
fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => {
            let mut members = Vec::new();
            for (name, value) in fields {
                members.push((name.clone(), to_input(value)));
            }
            CstInputValue::Object(members)
        }
    }
}
