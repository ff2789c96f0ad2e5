//! The GitHub workflows that run the Action.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Result;

use super::Plan;
use super::plan::read_text;
use super::scripts::MARK;
use crate::repo::Repo;

/// A file in `.github/workflows`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Workflow<'a> {
    pub file_name: &'a str,
    /// Its text, with `ACTION_REF` and `DEFAULT_BRANCH` still to be filled in.
    pub template: &'a str,
}

pub(super) const REPORT: Workflow<'_> = Workflow {
    file_name: "agentnote-pr-report.yml",
    template: include_str!("pr-report.yml"),
};

pub(super) const DASHBOARD: Workflow<'_> = Workflow {
    file_name: "agentnote-dashboard.yml",
    template: include_str!("dashboard.yml"),
};

pub(super) const LOGBOOK: Workflow<'_> = Workflow {
    file_name: "agentnote-logbook.yml",
    template: include_str!("logbook.yml"),
};

impl Workflow<'_> {
    fn path_in(&self, root: &Path) -> PathBuf {
        root.join(".github/workflows").join(self.file_name)
    }
}

/// Where the Action is: `OWNER/REPO@REF`.
#[derive(Clone)]
pub struct ActionRef(String);

impl FromStr for ActionRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some((owner, rest)) = text.split_once('/')
            && let Some((name, version)) = rest.split_once('@')
            && [owner, name, version].into_iter().all(is_plain_name)
        {
            return Ok(ActionRef(text.to_owned()));
        }
        Err("write it as OWNER/REPO@REF")
    }
}

/// Whether `name` can go into YAML as it is.
fn is_plain_name(name: &str) -> bool {
    let mut bytes = name.bytes();
    !name.is_empty() && bytes.all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte))
}

impl ActionRef {
    /// The Action that our report's workflow at `root` already runs.
    fn in_use(root: &Path) -> Result<Option<Self>> {
        let Some(workflow) = read_text(&REPORT.path_in(root))? else {
            return Ok(None);
        };
        if !workflow.starts_with(MARK) {
            return Ok(None);
        }
        for line in workflow.lines() {
            if let Some((_, used)) = line.split_once("uses: ")
                && !used.trim().starts_with("actions/")
            {
                // The team may have put a local path there, which we cannot copy.
                return Ok(used.trim().parse().ok());
            }
        }
        Ok(None)
    }

    /// This release's, if the crate says where on GitHub it is kept.
    fn released() -> Option<Self> {
        let name = env!("CARGO_PKG_REPOSITORY").strip_prefix("https://github.com/")?;
        let version = env!("CARGO_PKG_VERSION");
        Some(ActionRef(format!("{name}@v{version}")))
    }
}

/// Writes the workflows that are missing, and replaces Agent Note's. One that is there is the
/// team's to edit, and changes only if an Action is `named`.
pub(super) fn install(
    plan: &mut Plan<'_>,
    repo: &Repo,
    workflows: &[Workflow<'_>],
    named: Option<&ActionRef>,
) -> Result<()> {
    let Some(root) = repo.root() else {
        return Ok(());
    };
    let action = match named {
        Some(named) => Some(named.clone()),
        None => ActionRef::in_use(root)?.or_else(ActionRef::released),
    };
    let Some(ActionRef(action)) = action else {
        plan.advise(
            "No workflow was written: this build does not know where its Action is published. Run \
            the command again with `--action-ref OWNER/REPO@REF`, naming a copy of git-agentnote \
            on GitHub.",
        );
        return Ok(());
    };
    let branches = default_branches(repo);
    for workflow in workflows {
        let file = workflow.path_in(root);
        let current = read_text(&file)?;
        if let Some(current) = &current {
            let is_agent_notes = current.to_lowercase().contains("wasabeef/agentnote");
            let is_to_be_renewed = named.is_some() && current.starts_with(MARK);
            if !is_agent_notes && !is_to_be_renewed {
                continue;
            }
        }
        let text = workflow
            .template
            .replace("ACTION_REF", &action)
            .replace("DEFAULT_BRANCH", &branches);
        plan.write(&file, current.as_deref(), text);
    }
    if workflows.contains(&DASHBOARD) {
        plan.advise(
            "The dashboard shows prompts and code. A Pages site is public, even a private \
            repository's, unless your plan lets you restrict it. To publish, set the source of \
            Pages to GitHub Actions.",
        );
    }
    Ok(())
}

/// The default branch as the items of a YAML list. A repository that was not cloned does not know
/// it, and gets both usual names.
fn default_branches(repo: &Repo) -> String {
    let ask = repo.git(["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]);
    if let Ok(head) = ask.output()
        && let Some(name) = String::from_utf8_lossy(&head)
            .trim()
            .strip_prefix("origin/")
    {
        return serde_json::json!(name).to_string();
    }
    "main, master".to_owned()
}

/// Removes the workflows that we wrote, and puts back those that they replaced.
pub(super) fn uninstall(plan: &mut Plan<'_>, repo: &Repo) -> Result<()> {
    let Some(root) = repo.root() else {
        return Ok(());
    };
    for workflow in [REPORT, DASHBOARD, LOGBOOK] {
        let file = workflow.path_in(root);
        if let Some(current) = read_text(&file)?
            && current.starts_with(MARK)
        {
            let original = plan.original(&file, Some(&current)).or(None);
            let original = original.filter(|text| !text.starts_with(MARK));
            plan.restore(&file, &current, original);
        }
    }
    Ok(())
}
