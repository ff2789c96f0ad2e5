//! Adds our hooks to an agent's JSON settings and takes them out, and changes nothing else: no
//! key's order, no comment, no indentation.

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};

use crate::agents::{HookLine, Hooks, is_plain_line};
use crate::base::json::{self, Value};

pub(super) const OURS: &[&str] = &["git-agentnote", "git-agentnote.exe"];
pub(super) const AGENT_NOTES: &[&str] = &["agent-note", "agentnote"];
/// The keys under which agents have a hook's command.
const COMMAND_KEYS: [&str; 2] = ["command", "bash"];

/// Those under which they have another for Windows.
const WINDOWS_KEYS: [&str; 2] = ["commandWindows", "powershell"];

/// A settings file, parsed with all its comments and spacing.
pub(super) struct Settings {
    has_bom: bool,
    root: CstRootNode,
}

impl Settings {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let body = text.strip_prefix('\u{feff}').unwrap_or(text);
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(if body.trim().is_empty() { "{}\n" } else { body }, &options)
            .map_err(|error| {
                anyhow!(
                    "{} at line {}",
                    error.kind().to_string().to_lowercase(),
                    error.line_display()
                )
            })?;
        ensure!(
            root.value().is_none() || root.object_value().is_some(),
            "it is not a JSON object"
        );
        Ok(Settings {
            has_bom: body.len() < text.len(),
            root,
        })
    }

    /// Adds the entries that are missing, renews the lines of ours, and removes Agent Note's.
    pub(super) fn install(&self, hooks: &Hooks) -> Result<()> {
        let top = self.root.object_value_or_set();
        if hooks.is_versioned {
            last(&top, "version", || CstInputValue::Number("1".to_owned()));
        }
        let events = last(&top, "hooks", || CstInputValue::Object(Vec::new()))
            .as_object()
            .context("`hooks` is not an object")?;
        for (event, entry) in &hooks.entries {
            let list = last(&events, event, || CstInputValue::Array(Vec::new()));
            let list = list
                .as_array()
                .with_context(|| format!("`hooks.{event}` is not a list"))?;
            if !has_command(&list, OURS) {
                list.append(input(entry));
            }
        }
        for (event, entry) in hooks.entries.iter().chain(&hooks.memory_entries) {
            if let Some(list) = events.array_value(event) {
                renew_lines(&list, entry["hooks"].get(0).unwrap_or(entry));
            }
        }
        self.remove(AGENT_NOTES);
        Ok(())
    }

    /// Removes our entries. Returns whether nothing at all is left.
    pub(super) fn uninstall(&self) -> bool {
        self.remove(OURS)
            && self.root.object_value().is_some_and(|top| {
                top.properties()
                    .iter()
                    .all(|left| left.decoded_name().as_deref() == Some("version"))
            })
            && !self.text().contains('/')
    }

    /// Adds our MCP `server` to the object under `key`. One of that name is replaced only if it is
    /// just `plain`, and so no person's own work.
    pub(super) fn add_server(&self, key: &str, server: &Value, plain: &Value) -> Result<()> {
        let servers = last(&self.root.object_value_or_set(), key, || {
            CstInputValue::Object(Vec::new())
        });
        let servers = servers
            .as_object()
            .with_context(|| format!("`{key}` is not an object"))?;
        let Some(known) = servers.get("agentnote") else {
            servers.append("agentnote", input(server));
            return Ok(());
        };
        // One with a comment in it is not JSON, and is a person's.
        let text = known
            .value()
            .map(|value| value.to_string())
            .unwrap_or_default();
        if server != plain
            && json::parse::<Value>(text.as_bytes()).is_ok_and(|known| known == *plain)
        {
            known.set_value(input(server));
        }
        Ok(())
    }

    /// Removes it. Returns whether nothing at all is left.
    pub(super) fn remove_server(&self, key: &str) -> bool {
        let Some(top) = self.root.object_value() else {
            return false;
        };
        let Some((servers, ours)) = top
            .object_value(key)
            .and_then(|all| Some(all.clone()).zip(all.get("agentnote")))
        else {
            return false;
        };
        ours.remove();
        if let Some(emptied) = top.get(key).filter(|_| servers.properties().is_empty()) {
            emptied.remove();
        }
        top.properties().is_empty() && !self.text().contains('/')
    }

    /// The events of `hooks` for which ours does not run.
    pub(super) fn missing(&self, hooks: &Hooks) -> Vec<&'static str> {
        let has = |event| {
            self.events()
                .and_then(|events| events.array_value(event))
                .is_some_and(|list| has_command(&list, OURS))
        };
        hooks
            .entries
            .iter()
            .map(|(event, _)| *event)
            .filter(|event| !has(event))
            .collect()
    }

    /// Whether any hook runs one of `programs`.
    pub(super) fn runs(&self, programs: &[&str]) -> bool {
        let events = self
            .events()
            .into_iter()
            .flat_map(|events| events.properties());
        events
            .filter_map(|event| event.array_value())
            .any(|list| has_command(&list, programs))
    }

    /// Whether a setting keeps the agent from running any hook.
    pub(super) fn switches_hooks_off(&self) -> bool {
        let flag = |object: &CstObject, name| Some(named(object, name)?.as_boolean_lit()?.value());
        self.root.object_value().is_some_and(|top| {
            flag(&top, "disableAllHooks") == Some(true)
                || top
                    .object_value("hooksConfig")
                    .and_then(|config| flag(&config, "enabled"))
                    == Some(false)
        })
    }

    pub(super) fn text(&self) -> String {
        format!(
            "{}{}",
            if self.has_bom { "\u{feff}" } else { "" },
            self.root
        )
    }

    fn events(&self) -> Option<CstObject> {
        named(&self.root.object_value()?, "hooks")?.as_object()
    }

    /// Removes the hooks that only run one of `programs`, and the lists that this leaves empty.
    /// Returns whether there were any.
    fn remove(&self, programs: &[&str]) -> bool {
        let Some(events) = self.events() else {
            return false;
        };
        let mut removed = false;
        for event in events.properties() {
            if let Some(list) = event
                .array_value()
                .filter(|list| remove_from(list, programs))
            {
                removed = true;
                if list.elements().is_empty() {
                    event.remove();
                }
            }
        }
        if let Some(parent) = events
            .parent()
            .and_then(|parent| parent.as_object_prop())
            .filter(|_| removed && events.properties().is_empty())
        {
            parent.remove();
        }
        removed
    }
}

/// The value of a key. Where a key is there twice, agents read the last.
fn named(object: &CstObject, name: &str) -> Option<CstNode> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(name))?
        .value()
}

/// The value of a key, which is set to `empty` if it is missing or null.
fn last(object: &CstObject, name: &str, empty: fn() -> CstInputValue) -> CstNode {
    let found = match named(object, name) {
        Some(value) => value
            .as_null_keyword()
            .map_or(Some(value), |null| null.replace_with(empty())),
        None => object.append(name, empty()).value(),
    };
    found.unwrap_or_else(|| object.clone().into())
}

/// The string under a key.
fn text(object: &CstObject, key: &str) -> Option<String> {
    object
        .get(key)?
        .value()?
        .as_string_lit()?
        .decoded_value()
        .ok()
}

fn hook_line(entry: &CstObject, programs: &[&str]) -> Option<HookLine> {
    let mut lines = COMMAND_KEYS.iter().filter_map(|key| text(entry, key));
    lines.find_map(|line| HookLine::of(&line, programs))
}

/// An entry is a hook, or a group with a list of them.
fn has_command(list: &CstArray, programs: &[&str]) -> bool {
    let mut entries = list
        .elements()
        .into_iter()
        .filter_map(|entry| entry.as_object());
    entries.any(|entry| {
        hook_line(&entry, programs).is_some()
            || entry
                .array_value("hooks")
                .is_some_and(|inner| has_command(&inner, programs))
    })
}

/// Gives each hook in `list` that has our line for sh alone the lines of `wanted`. What a person
/// has added to it, such as a timeout, stays.
fn renew_lines(list: &CstArray, wanted: &Value) {
    for entry in list.elements().iter().filter_map(CstNode::as_object) {
        if let Some(group) = entry.array_value("hooks") {
            renew_lines(&group, wanted);
        }
        let mut lines = COMMAND_KEYS.iter().filter_map(|key| text(&entry, key));
        if !lines.any(|line| is_plain_line(&line)) {
            continue;
        }
        for key in COMMAND_KEYS.into_iter().chain(WINDOWS_KEYS) {
            let Some(line) = wanted[key].as_str() else {
                continue;
            };
            match entry.get(key) {
                Some(_) if text(&entry, key).as_deref() == Some(line) => {}
                Some(property) => property.set_value(input(&wanted[key])),
                None => drop(entry.append(key, input(&wanted[key]))),
            }
        }
    }
}

fn remove_from(list: &CstArray, programs: &[&str]) -> bool {
    let mut removed = false;
    for entry in list
        .elements()
        .into_iter()
        .filter_map(|entry| entry.as_object())
    {
        let group = entry
            .array_value("hooks")
            .filter(|inner| remove_from(inner, programs));
        removed |= group.is_some();
        if hook_line(&entry, programs) == Some(HookLine::Whole)
            || group.is_some_and(|inner| inner.elements().is_empty())
        {
            entry.remove();
            removed = true;
        }
    }
    removed
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(_) => CstInputValue::Array(json::items(value).iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(name, value)| (name.clone(), input(value)))
                .collect(),
        ),
    }
}
