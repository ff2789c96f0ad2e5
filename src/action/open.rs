//! Reports on a pull request that is open: in the Action's outputs, and in the pull request.

use anyhow::Result;

use super::checkout::Checkout;
use super::job::{Job, input, set_output};
use super::pages;
use super::pull::Pull;
use crate::base::error;
use crate::base::json::Value;
use crate::base::platform::variable;
use crate::report::{Detail, Forge, Output, Report, post};
use crate::sync::Publisher;

/// How long the output `json` may be. GitHub drops a job's outputs above 1 MB in all, counted in
/// UTF-16.
const MAX_JSON: usize = 400_000;
/// The members of the report's JSON that are also outputs of their own.
const FIGURES: [&str; 5] = [
    "overall_ai_ratio",
    "overall_method",
    "tracked_commits",
    "total_commits",
    "total_prompts",
];

pub(super) fn report(job: &mut Job, mut checkout: Checkout, pull: &Pull) -> Result<()> {
    let detail = input("prompt_detail", Detail::Compact)?;
    let output = match variable("INPUT_PR_OUTPUT").as_deref() {
        Some("none") => None,
        _ => Some(input("pr_output", Output::Description)?),
    };
    let span = checkout.fetch_pull(pull, variable("INPUT_BASE").as_deref())?;
    checkout.fetch_notes()?;
    checkout.adopt_fork_notes(job, pull, span)?;

    let repo = &checkout.repo;
    let forge = Forge::of(repo)?;
    let mut report = Report::new(repo, span, &Publisher::preview(repo)?)?;
    for warning in &report.warnings {
        job.warn(error::causes(warning));
    }
    if let Some(site) = pages::address(repo, &forge) {
        report.dashboard = Some(format!("{site}#/pull/{}", pull.number));
    }
    set_json_outputs(job, report.to_json())?;
    set_output(
        "markdown",
        &report.to_markdown(Some(&forge), detail, forge.limit()),
    )?;

    let Some(output) = output else {
        job.done("The report is in the outputs.");
        return Ok(());
    };
    // A repository in which few use agents should not get an empty report on every pull request.
    if !report.has_notes() && !pull.has_report {
        job.done("No commit has a note.");
        return Ok(());
    }
    match post(&report, &forge, pull.number, output, detail)? {
        Some(warning) => job.warn(warning),
        None => job.done(format!(
            "Posted the report to {}.",
            forge.pull_page(pull.number)
        )),
    }
    Ok(())
}

/// Sets each of [`FIGURES`], and `json`. That loses its largest parts until it is short enough.
fn set_json_outputs(job: &mut Job, mut json: Value) -> Result<()> {
    for name in FIGURES {
        let text = match &json[name] {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => String::new(),
        };
        set_output(name, &text)?;
    }
    for member in ["interactions", "files"] {
        if json.to_string().len() <= MAX_JSON {
            break;
        }
        if let Some(commits) = json["commits"].as_array_mut() {
            for commit in commits {
                commit[member] = Value::Null;
            }
        }
        job.warn(format!(
            "the `json` output has no `{member}`: they are too long for a job's outputs"
        ));
    }
    set_output("json", &json.to_string())
}
