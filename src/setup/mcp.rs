//! Our MCP server in the agents' settings.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Plan;
use super::settings::Settings;
use crate::agents::{Hooks, McpEntry};
use crate::repo::Repo;

fn file(plan: &Plan<'_>, hooks: &Hooks, global: bool) -> Option<(PathBuf, McpEntry)> {
    let mcp = hooks.mcp.clone()?;
    let project = plan
        .repo
        .and_then(Repo::root)
        .filter(|_| !global)
        .map(|root| root.join(mcp.project_file));
    Some((project.or(mcp.user_file)?, mcp.entry))
}

pub(super) fn install(plan: &mut Plan<'_>, hooks: &Hooks, global: bool) -> Result<()> {
    let Some((file, entry)) = file(plan, hooks, global) else {
        return Ok(());
    };
    let current = plan.read(&file)?;
    let old = current.as_deref().unwrap_or_default();
    let added = match entry {
        McpEntry::Json(key, server) => Settings::parse(old)
            .and_then(|settings| settings.add_server(key, &server).map(|()| settings.text())),
        McpEntry::Toml(key, table) => {
            let has_ours = |text: &str| {
                Ok(toml_edit::Document::parse(text)?
                    .get(key)
                    .is_some_and(|all| all.get("agentnote").is_some()))
            };
            let new = format!("{old}{}{table}", if old.is_empty() { "" } else { "\n" });
            has_ours(old).and_then(|has| {
                if has {
                    Ok(old.to_owned())
                } else {
                    has_ours(&new).map(|_| new)
                }
            })
        }
    };
    let text = added.with_context(|| format!("cannot add the MCP server to {}", file.display()))?;
    plan.write(&file, current.as_deref(), text, false);
    Ok(())
}

pub(super) fn uninstall(plan: &mut Plan<'_>, hooks: &Hooks, global: bool) -> Result<()> {
    let Some((file, entry)) = file(plan, hooks, global) else {
        return Ok(());
    };
    let Some(current) = plan
        .read(&file)?
        .filter(|text| text.contains("git-agentnote"))
    else {
        return Ok(());
    };
    let text = match (plan.original(&file, Some(&current)), entry) {
        (Some(original), _)
            if original
                .as_ref()
                .is_none_or(|text| !text.contains("git-agentnote")) =>
        {
            original
        }
        (_, McpEntry::Json(key, _)) => {
            let settings = Settings::parse(&current)
                .with_context(|| format!("cannot read {}", file.display()))?;
            (!settings.remove_server(key)).then(|| settings.text())
        }
        (_, McpEntry::Toml(_, table)) => Some(
            current
                .replace(&format!("\n{table}"), "")
                .replace(table, ""),
        )
        .filter(|text| !text.is_empty()),
    };
    plan.restore(&file, &current, text);
    Ok(())
}
