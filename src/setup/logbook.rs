//! Plans `logbook init`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::scripts::GATES;
use super::workflows::{self, Workflow};
use super::{ActionRef, Plan, agent_hooks, git_hooks};
use crate::agents;
use crate::config::LOGBOOK_KEY;
use crate::logbook::{JOURNAL, SKILL, SUMMARY, SUMMARY_TEXT};
use crate::repo::Repo;

/// What `logbook init` adds besides the logbook.
pub struct Keeping {
    /// The check in `pre-commit` and `pre-push`.
    pub hooks: bool,
    /// A workflow, with the Action that it runs if that is not the usual one.
    pub workflow: Option<Option<ActionRef>>,
    /// The instructions for agents.
    pub skill: bool,
}

/// Plans a logbook at `root`. No file that is there is overwritten.
pub fn init_logbook<'a>(
    repo: Option<&'a Repo>,
    root: &Path,
    keeping: &Keeping,
) -> Result<Plan<'a>> {
    let mut plan = Plan::new(repo);
    create_if_missing(&mut plan, &root.join(SUMMARY), SUMMARY_TEXT);
    // Git keeps no empty folder.
    if !root.join(JOURNAL).exists() {
        plan.create(&root.join(JOURNAL).join(".gitkeep"), "");
    }
    if keeping.skill {
        let top = repo.and_then(Repo::root).unwrap_or(root);
        for folder in skills_folders(top) {
            create_if_missing(&mut plan, &top.join(folder).join("logbook/SKILL.md"), SKILL);
        }
    }
    if !keeping.hooks && keeping.workflow.is_none() {
        return Ok(plan);
    }

    let repo = repo.context("hooks and workflows need a git repository")?;
    let folder = match repo.relative(root) {
        Some(folder) => folder.to_string(),
        None => ".".to_owned(),
    };
    if keeping.hooks {
        git_hooks::install(&mut plan, repo, &GATES)?;
        plan.set(LOGBOOK_KEY, &folder);
    }
    if let Some(action) = &keeping.workflow {
        // A string of JSON is one of YAML too.
        let quoted_folder = serde_json::to_string(&folder)?;
        let template = workflows::LOGBOOK.template;
        let workflow = Workflow {
            template: &template.replace("LOGBOOK_FOLDER", &quoted_folder),
            ..workflows::LOGBOOK
        };
        workflows::install(&mut plan, repo, &[workflow], action.as_ref())?;
    }
    Ok(plan)
}

fn create_if_missing(plan: &mut Plan<'_>, file: &Path, text: &str) {
    if !file.exists() {
        plan.create(file, text);
    }
}

/// The folders from which the agents in use at `root` read skills. If none is found, those of all.
fn skills_folders(root: &Path) -> BTreeSet<&'static str> {
    let mut used = agent_hooks::detect(Some(root));
    if used.is_empty() {
        used = agents::ALL.to_vec();
    }
    let mut folders = BTreeSet::new();
    for agent in used {
        folders.insert(agent.habits().skills_folder.unwrap_or(".agents/skills"));
    }
    folders
}
