//! The GitHub workflows that run the Action.

use std::str::FromStr;

use anyhow::Result;

use super::Plan;
use super::plan::read_text;
use super::scripts::MARK;
use crate::repo::Repo;

/// A file in `.github/workflows`, and its text.
pub(super) type Workflow<'a> = (&'a str, &'a str);

pub(super) const REPORT: Workflow<'_> = ("agentnote-pr-report.yml", include_str!("pr-report.yml"));
pub(super) const DASHBOARD: Workflow<'_> =
    ("agentnote-dashboard.yml", include_str!("dashboard.yml"));

pub(super) const LOGBOOK: Workflow<'_> = ("agentnote-logbook.yml", include_str!("logbook.yml"));

/// Where the Action is: `OWNER/REPO@REF`.
#[derive(Clone)]
pub struct ActionRef(String);

impl FromStr for ActionRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .bytes()
                    .all(|c| c.is_ascii_alphanumeric() || b"-_./".contains(&c))
        };
        let parts = text
            .split_once('/')
            .and_then(|(owner, rest)| Some((owner, rest.split_once('@')?)));
        if parts
            .is_some_and(|(owner, (name, version))| [owner, name, version].into_iter().all(is_name))
        {
            Ok(ActionRef(text.to_owned()))
        } else {
            Err("write it as OWNER/REPO@REF")
        }
    }
}

impl ActionRef {
    /// The one that our workflow in `repo` uses, or else this release's, if the crate says where it
    /// is kept.
    fn known(repo: &Repo) -> Option<Self> {
        let in_use = || {
            let text = read_text(&repo.root()?.join(".github/workflows").join(REPORT.0)).ok()??;
            let mut used = text
                .lines()
                .filter_map(|line| line.split_once("uses: "))
                .map(|(_, used)| used.trim());
            used.find(|used| !used.starts_with("actions/") && text.starts_with(MARK))?
                .parse()
                .ok()
        };
        let released = || {
            let name = env!("CARGO_PKG_REPOSITORY").strip_prefix("https://github.com/")?;
            format!("{name}@v{}", env!("CARGO_PKG_VERSION"))
                .parse()
                .ok()
        };
        in_use().or_else(released)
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
    let Some(ActionRef(action)) = named.cloned().or_else(|| ActionRef::known(repo)) else {
        plan.advice.push(
            "No workflow was written: this build does not know where its Action is published. \
             Run the command again with `--action-ref OWNER/REPO@REF`, naming a copy of git-agentnote on GitHub."
                .into(),
        );
        return Ok(());
    };
    let head = repo
        .git(["symbolic-ref", "--short", "refs/remotes/origin/HEAD"])
        .output()
        .unwrap_or_default();
    let branch = String::from_utf8_lossy(&head)
        .trim()
        .strip_prefix("origin/")
        .map(|name| serde_json::json!(name).to_string());
    for (name, template) in workflows {
        let file = root.join(".github/workflows").join(name);
        let current = read_text(&file)?;
        let is_replaced = |text: &String| {
            text.to_lowercase().contains("wasabeef/agentnote")
                || (named.is_some() && text.starts_with(MARK))
        };
        if current.as_ref().is_none_or(is_replaced) {
            let text = template.replace("ACTION_REF", &action).replace(
                "DEFAULT_BRANCH",
                branch.as_deref().unwrap_or("main, master"),
            );
            plan.write(&file, current.as_deref(), text, false);
        }
    }
    if workflows.contains(&DASHBOARD) {
        plan.advice.push(
            "The dashboard shows prompts and code. A Pages site is public, even a private repository's, unless your \
             plan lets you restrict it. To publish, set the source of Pages to GitHub Actions."
                .into(),
        );
    }
    Ok(())
}

pub(super) fn uninstall(plan: &mut Plan<'_>, repo: &Repo) -> Result<()> {
    for (name, _) in [REPORT, DASHBOARD, LOGBOOK] {
        let Some(file) = repo
            .root()
            .map(|root| root.join(".github/workflows").join(name))
        else {
            continue;
        };
        if let Some(current) = read_text(&file)?.filter(|text| text.starts_with(MARK)) {
            let original = plan
                .original(&file, Some(&current))
                .flatten()
                .filter(|text| !text.starts_with(MARK));
            plan.restore(&file, &current, original);
        }
    }
    Ok(())
}
