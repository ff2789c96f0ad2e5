//! Builds the dashboard for GitHub Pages, without taking a site over from whatever publishes one
//! already.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use yaml_rust2::{Yaml, YamlLoader};

use super::checkout::{Checkout, Pull};
use super::{Job, set_output};
use crate::base::platform::variable;
use crate::base::words::count;
use crate::base::{error, files, json};
use crate::dashboard::Site;
use crate::report::Forge;

const UPLOAD: &str = "actions/upload-pages-artifact";
const PUBLISHERS: [&str; 3] = [
    "actions/deploy-pages",
    "actions-gh-pages",
    "github-pages-deploy-action",
];
const REDIRECT: &str = "<!doctype html><html lang=\"en\"><title>Dashboard</title>\
    <meta http-equiv=\"refresh\" content=\"0; url=dashboard/\"><a href=\"dashboard/\">Dashboard</a></html>\n";

pub(super) fn build(job: &mut Job, mut checkout: Checkout) -> Result<()> {
    let root = checkout.repo.require_root()?.to_owned();
    let forge = Forge::of(&checkout.repo)?;
    let running = variable("GITHUB_WORKFLOW_REF").unwrap_or_default();
    let is_running = |file: &Path| {
        running
            .split('@')
            .next()
            .and_then(|path| path.rsplit('/').next())
            == file.file_name().and_then(|name| name.to_str())
    };
    let (own, others): (Vec<_>, Vec<_>) = workflows(&root)
        .into_iter()
        .partition(|(file, _)| is_running(file));
    let publishes = |workflow: &Yaml| {
        steps(workflow, None).any(|step| PUBLISHERS.iter().any(|name| uses(step, name)))
    };
    let from_branch = || Some(forge.client().ok()?.get("pages").ok()?["build_type"] == "legacy");
    let owner = match others.iter().find(|(_, workflow)| publishes(workflow)) {
        Some((file, _)) => Some(format!(
            "the workflow {}",
            file.file_name().unwrap_or_default().display()
        )),
        None => (from_branch() == Some(true)).then(|| "a branch".to_owned()),
    };
    if let Some(owner) = owner {
        job.warn(format!(
            "Pages is published by {owner}, and is left alone; add this step to the job that builds the site"
        ));
        return set_output("should_deploy", "false");
    }

    let this_job = variable("GITHUB_JOB");
    let upload = own
        .iter()
        .flat_map(|(_, workflow)| steps(workflow, this_job.as_deref()))
        .find(|step| uses(step, UPLOAD));
    let folder = upload
        .and_then(|step| step["with"]["path"].as_str())
        .unwrap_or("_site");
    let folder = folder.replace("${{ github.workspace }}", &root.to_string_lossy());
    ensure!(
        !folder.contains("${{"),
        "the path of the Pages artifact is an expression, `{folder}`: write it out"
    );
    let folder = root.join(folder);

    let open = forge.client().and_then(|client| client.list("pulls"));
    let open = open.inspect_err(|error| {
        job.warn(format!(
            "open pull requests are left out: {}",
            error::causes(error)
        ));
    });
    let open: Vec<Pull> = open.iter().flatten().filter_map(Pull::of).collect();
    let head = checkout.repo.parse_commit("HEAD")?.to_string();
    checkout.fetch(
        &open
            .iter()
            .map(Pull::refspec)
            .chain([head])
            .collect::<Vec<_>>(),
        None,
    )?;
    checkout.fetch_notes(job, None)?;

    if files::list(&folder).next().is_none() {
        files::write_shared(&folder.join("index.html"), REDIRECT.as_bytes())?;
    }
    let mut site = Site::public(&checkout.repo)?;
    for pull in &open {
        site.retitle(pull.number, pull.title.as_deref());
    }
    let commits = site.write(&checkout.repo, &folder.join("dashboard"))?;
    job.done(format!(
        "Built the dashboard, with {}.",
        count(commits, "commit")
    ));
    set_output("should_deploy", "true")
}

/// The address of the dashboard, if one is published.
pub(super) fn address(checkout: &Checkout, forge: &Forge) -> Option<String> {
    let from_api = || {
        let builds = |step: &Yaml| {
            step["with"]["dashboard"]
                .as_bool()
                .or(step["with"]["dashboard"]
                    .as_str()
                    .map(|text| text == "true"))
        };
        workflows(checkout.repo.root()?)
            .iter()
            .find(|(_, workflow)| steps(workflow, None).any(|step| builds(step) == Some(true)))?;
        json::text(&forge.client().ok()?.get("pages").ok()?["html_url"])
    };
    let base = variable("INPUT_PAGES_BASE_URL").or_else(from_api)?;
    Some(format!(
        "{}/dashboard/",
        base.trim_end_matches('/').trim_end_matches("/dashboard")
    ))
}

fn workflows(root: &Path) -> Vec<(PathBuf, Yaml)> {
    let paths = files::list(&root.join(".github/workflows")).map(|file| file.path());
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).ok()?;
        Some((
            path,
            YamlLoader::load_from_str(text.trim_start_matches('\u{feff}'))
                .ok()?
                .pop()?,
        ))
    };
    paths
        .filter(|path| {
            path.extension()
                .is_some_and(|ending| ending == "yml" || ending == "yaml")
        })
        .filter_map(read)
        .collect()
}

/// The steps of one job, or of all.
fn steps<'a>(workflow: &'a Yaml, job: Option<&'a str>) -> impl Iterator<Item = &'a Yaml> {
    let jobs = workflow["jobs"].as_hash().into_iter().flatten();
    jobs.filter(move |(name, _)| job.is_none() || name.as_str() == job)
        .flat_map(|(_, job)| job["steps"].as_vec())
        .flatten()
}

fn uses(step: &Yaml, action: &str) -> bool {
    step["uses"]
        .as_str()
        .is_some_and(|used| used.contains(action))
}
