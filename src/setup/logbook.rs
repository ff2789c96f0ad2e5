//! Plans `logbook init`.

use std::path::Path;

use anyhow::{Context, Result};

use super::plan::read_text;
use super::scripts::GATES;
use super::{ActionRef, Plan, agent_hooks, git_hooks, workflows};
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
    let mut files = vec![(root.join(SUMMARY), SUMMARY_TEXT)];
    files.extend((!root.join(JOURNAL).exists()).then(|| (root.join(JOURNAL).join(".gitkeep"), "")));
    if keeping.skill {
        let top = repo.and_then(Repo::root).unwrap_or(root);
        let used = agent_hooks::detect(Some(top));
        let agents = if used.is_empty() { agents::ALL } else { &used };
        let folders: std::collections::BTreeSet<_> = agents
            .iter()
            .map(|agent| agent.habits().skills_folder.unwrap_or(".agents/skills"))
            .collect();
        files.extend(
            folders
                .into_iter()
                .map(|folder| (top.join(folder).join("logbook/SKILL.md"), SKILL)),
        );
    }
    for (file, text) in files {
        if read_text(&file).is_ok_and(|current| current.is_none()) {
            plan.create(&file, text);
        }
    }
    if !keeping.hooks && keeping.workflow.is_none() {
        return Ok(plan);
    }
    let repo = repo.context("hooks and workflows need a git repository")?;
    let folder = repo
        .relative(root)
        .map_or(".".to_owned(), |folder| folder.to_string());
    if keeping.hooks {
        git_hooks::install(&mut plan, repo, &GATES)?;
        plan.set(LOGBOOK_KEY, &folder);
    }
    if let Some(action) = &keeping.workflow {
        let (name, text) = workflows::LOGBOOK;
        let text = text.replace("LOGBOOK_FOLDER", &serde_json::to_string(&folder)?);
        workflows::install(&mut plan, repo, &[(name, &text)], action.as_ref())?;
    }
    Ok(plan)
}
