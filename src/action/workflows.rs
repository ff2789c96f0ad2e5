//! Reads the repository's workflows, to learn what they do with GitHub Pages.

use std::path::Path;

use anyhow::{Context, Result};
use yaml_rust2::{Yaml, YamlLoader};

use crate::base::files;
use crate::base::platform::variable;

/// The action that uploads a folder as the site.
const UPLOAD: &str = "actions/upload-pages-artifact";
/// Parts of the names of actions that publish a site.
const PUBLISHERS: [&str; 3] = [
    "actions/deploy-pages",
    "actions-gh-pages",
    "github-pages-deploy-action",
];

/// One file in `.github/workflows`.
pub(super) struct Workflow {
    pub file_name: String,
    yaml: Yaml,
}

impl Workflow {
    /// Reads the workflows in the work tree at `root`. One that cannot be read is left out.
    pub(super) fn all(root: &Path) -> Vec<Workflow> {
        let mut workflows = Vec::new();
        for file in files::list(&root.join(".github/workflows")) {
            let path = file.path();
            if !path
                .extension()
                .is_some_and(|ending| ending == "yml" || ending == "yaml")
            {
                continue;
            }
            let file_name = file.file_name().to_string_lossy().into_owned();
            match read_yaml(&path) {
                Ok(yaml) => workflows.push(Workflow { file_name, yaml }),
                Err(error) => log::warn!("cannot read the workflow {file_name}: {error:#}"),
            }
        }
        workflows
    }

    /// Whether this is the workflow of the present job.
    pub(super) fn is_running(&self) -> bool {
        // Such as `OWNER/NAME/.github/workflows/pages.yml@refs/heads/main`.
        let Some(reference) = variable("GITHUB_WORKFLOW_REF") else {
            return false;
        };
        let path = reference
            .split_once('@')
            .map_or(reference.as_str(), |(path, _)| path);
        path.rsplit('/').next() == Some(&self.file_name)
    }

    /// Whether a step publishes a site.
    pub(super) fn publishes_site(&self) -> bool {
        self.steps(None)
            .into_iter()
            .any(|step| PUBLISHERS.iter().any(|action| uses(step, action)))
    }

    /// Whether a step has the input `dashboard: true`.
    pub(super) fn builds_dashboard(&self) -> bool {
        self.steps(None).into_iter().any(|step| {
            let input = &step["with"]["dashboard"];
            input.as_bool() == Some(true) || input.as_str() == Some("true")
        })
    }

    /// Returns the folder that the present job uploads as the site, if it names one.
    pub(super) fn uploaded_folder(&self) -> Option<&str> {
        let job = variable("GITHUB_JOB");
        let upload = self
            .steps(job.as_deref())
            .into_iter()
            .find(|step| uses(step, UPLOAD))?;
        upload["with"]["path"].as_str()
    }

    /// Returns the steps of the job that is named, or else of all jobs.
    fn steps(&self, only_job: Option<&str>) -> Vec<&Yaml> {
        let mut steps = Vec::new();
        let Some(jobs) = self.yaml["jobs"].as_hash() else {
            return steps;
        };
        for (name, job) in jobs {
            let is_wanted = only_job.is_none() || name.as_str() == only_job;
            if is_wanted && let Some(own) = job["steps"].as_vec() {
                steps.extend(own);
            }
        }
        steps
    }
}

fn read_yaml(path: &Path) -> Result<Yaml> {
    let text = std::fs::read_to_string(path)?;
    let mut documents = YamlLoader::load_from_str(text.trim_start_matches('\u{feff}'))?;
    documents.pop().context("it is empty")
}

fn uses(step: &Yaml, action: &str) -> bool {
    step["uses"]
        .as_str()
        .is_some_and(|used| used.contains(action))
}
