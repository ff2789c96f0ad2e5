//! Builds the dashboard for GitHub Pages, without taking a site over from whatever publishes one
//! already.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::checkout::{ALL_HISTORY, Checkout};
use super::job::{Job, set_output};
use super::pull::Pull;
use super::workflows::Workflow;
use crate::base::json::{self, Value};
use crate::base::platform::variable;
use crate::base::words::count;
use crate::base::{error, files};
use crate::dashboard::Site;
use crate::repo::Repo;
use crate::report::Forge;

/// The folder that GitHub's action uploads, unless it is given another.
const DEFAULT_FOLDER: &str = "_site";
/// The front page of a site that has nothing but the dashboard.
const REDIRECT: &str = "<!doctype html><html lang=\"en\"><title>Dashboard</title>\
    <meta http-equiv=\"refresh\" content=\"0; url=dashboard/\"><a href=\"dashboard/\">Dashboard</a></html>\n";

/// Writes the dashboard into the folder that this job uploads.
pub(super) fn build(job: &mut Job, mut checkout: Checkout) -> Result<()> {
    let root = checkout.repo.require_root()?.to_owned();
    let forge = Forge::of(&checkout.repo)?;
    let workflows = Workflow::all(&root);
    if let Some(publisher) = other_publisher(&workflows, &forge) {
        job.warn(format!(
            "Pages is published by {publisher}, and is left alone; add this step to the job that builds the site"
        ));
        return set_output("should_deploy", "false");
    }
    let folder = site_folder(&root, &workflows)?;

    let pulls = open_pulls(job, &forge);
    let mut refspecs: Vec<String> = pulls.iter().map(Pull::refspec).collect();
    refspecs.push(checkout.repo.parse_commit("HEAD")?.to_string());
    checkout.fetch(&refspecs, ALL_HISTORY)?;
    checkout.fetch_notes()?;

    if files::list(&folder).next().is_none() {
        files::write_shared(&folder.join("index.html"), REDIRECT.as_bytes())?;
    }
    let mut site = Site::public(&checkout.repo)?;
    for pull in &pulls {
        site.retitle(pull.number, pull.title.as_deref());
    }
    let commits = site.write(&checkout.repo, &folder.join("dashboard"))?;
    job.done(format!(
        "Built the dashboard, with {}.",
        count(commits, "commit")
    ));
    set_output("should_deploy", "true")
}

/// Names what else publishes the repository's site, if anything does. A repository has one site,
/// and each deployment replaces all of it.
fn other_publisher(workflows: &[Workflow], forge: &Forge) -> Option<String> {
    for workflow in workflows {
        if !workflow.is_running() && workflow.publishes_site() {
            return Some(format!("the workflow {}", workflow.file_name));
        }
    }
    if pages_settings(forge)?["build_type"] == "legacy" {
        return Some("a branch".to_owned());
    }
    None
}

/// Returns the folder that the present job uploads as the site.
fn site_folder(root: &Path, workflows: &[Workflow]) -> Result<PathBuf> {
    let running = workflows.iter().find(|workflow| workflow.is_running());
    let folder = running
        .and_then(Workflow::uploaded_folder)
        .unwrap_or(DEFAULT_FOLDER);
    let folder = folder.replace("${{ github.workspace }}", &root.to_string_lossy());
    ensure!(
        !folder.contains("${{"),
        "the path of the Pages artifact is an expression, `{folder}`: write it out"
    );
    Ok(root.join(folder))
}

/// Asks for the open pull requests. The dashboard is worth building without them too.
fn open_pulls(job: &mut Job, forge: &Forge) -> Vec<Pull> {
    match forge.client().and_then(|client| client.list("pulls")) {
        Ok(pulls) => pulls.iter().filter_map(Pull::of).collect(),
        Err(error) => {
            job.warn(format!(
                "open pull requests are left out: {}",
                error::causes(&error)
            ));
            Vec::new()
        }
    }
}

/// Returns the URL of the dashboard, if one is published.
pub(super) fn address(repo: &Repo, forge: &Forge) -> Option<String> {
    let site = match variable("INPUT_PAGES_BASE_URL") {
        Some(site) => site,
        None => {
            // A repository may have a site with no dashboard in it.
            if !Workflow::all(repo.root()?)
                .iter()
                .any(Workflow::builds_dashboard)
            {
                return None;
            }
            json::text(&pages_settings(forge)?["html_url"])?
        }
    };
    let site = site.trim_end_matches('/').trim_end_matches("/dashboard");
    Some(format!("{site}/dashboard/"))
}

/// Asks how Pages is set up. There is no answer where it is off, or where the token may not ask.
fn pages_settings(forge: &Forge) -> Option<Value> {
    match forge.client().and_then(|client| client.get("pages")) {
        Ok(settings) => Some(settings),
        Err(error) => {
            log::debug!(
                "the settings of Pages are not known: {}",
                error::causes(&error)
            );
            None
        }
    }
}
