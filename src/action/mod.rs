//! What the GitHub Action does. `action.yml` only installs the program and passes the inputs on, as
//! variables.

mod checkout;
mod merged;
mod pages;

use std::fmt::Display;

use anyhow::{Context, Result, anyhow};

use self::checkout::{Checkout, Pull};
use crate::base::error;
use crate::base::files;
use crate::base::json::{self, Value};
use crate::base::platform::{env_path, variable};
use crate::report::{Detail, Forge, Output, Report, post};
use crate::sync::Publisher;

/// GitHub drops a job's outputs above 1 MB in all, counted in UTF-16.
const MAX_JSON: usize = 400_000;

/// Something for the job's log.
pub enum Remark {
    /// What was done.
    Done(String),
    /// What was not.
    Warning(String),
}

/// Does what the event and the inputs call for.
pub fn run_action() -> Result<Vec<Remark>> {
    let event = env_path("GITHUB_EVENT_PATH")
        .context("GITHUB_EVENT_PATH is not set: this command is for the Action")?;
    let event: Value =
        json::parse(&files::read(&event)?.unwrap_or_default()).context("cannot read the event")?;
    let mut job = Job::default();
    let wants_dashboard = input("dashboard", false)?;
    let checkout = Checkout::open()?;
    match Pull::of(&event["pull_request"]) {
        _ if wants_dashboard => pages::build(&mut job, checkout)?,
        Some(pull) if pull.is_merged => merged::carry(&mut job, checkout, &pull)?,
        Some(_) if event["action"] == "closed" => {
            job.done("The pull request was closed without a merge.");
        }
        Some(pull) => report(&mut job, checkout, &pull)?,
        None => job.done("This event has no pull request, so there is nothing to report."),
    }
    if !wants_dashboard {
        set_output("should_deploy", "false")?;
    }
    Ok(job.remarks)
}

#[derive(Default)]
struct Job {
    remarks: Vec<Remark>,
}

impl Job {
    fn done(&mut self, text: impl Into<String>) {
        self.remarks.push(Remark::Done(text.into()));
    }

    fn warn(&mut self, text: impl Into<String>) {
        self.remarks.push(Remark::Warning(text.into()));
    }
}

fn report(job: &mut Job, mut checkout: Checkout, pull: &Pull) -> Result<()> {
    let detail = input("prompt_detail", Detail::Compact)?;
    let is_posted = variable("INPUT_PR_OUTPUT").as_deref() != Some("none");
    let output = is_posted
        .then(|| input("pr_output", Output::Description))
        .transpose()?;
    let span = checkout.fetch_pull(pull, variable("INPUT_BASE").as_deref())?;
    checkout.fetch_notes(job, Some((pull, span)))?;

    let forge = Forge::of(&checkout.repo)?;
    let mut report = Report::new(&checkout.repo, span, &Publisher::preview(&checkout.repo)?)?;
    for warning in &report.warnings {
        job.warn(error::causes(warning));
    }
    report.dashboard =
        pages::address(&checkout, &forge).map(|site| format!("{site}#/pull/{}", pull.number));
    let mut json = report.to_json();
    for name in [
        "overall_ai_ratio",
        "overall_method",
        "tracked_commits",
        "total_commits",
        "total_prompts",
    ] {
        set_output(
            name,
            &json::text(&json[name])
                .or(json[name].as_u64().map(|n| n.to_string()))
                .unwrap_or_default(),
        )?;
    }
    for field in ["interactions", "files"] {
        if json.to_string().len() > MAX_JSON {
            for commit in json["commits"].as_array_mut().into_iter().flatten() {
                commit[field] = Value::Null;
            }
            job.warn(format!(
                "the `json` output has no `{field}`: they are too long for a job's outputs"
            ));
        }
    }
    set_output("json", &json.to_string())?;
    set_output(
        "markdown",
        &report.to_markdown(Some(&forge), detail, forge.limit()),
    )?;

    match output {
        // A repository in which few use agents should not get an empty report on every pull
        // request.
        Some(_) if json["tracked_commits"] == 0 && !pull.has_report => {
            job.done("No commit has a note.");
        }
        Some(output) => match post(&report, &forge, pull.number, output, detail)? {
            Some(warning) => job.warn(warning),
            None => job.done(format!(
                "Posted the report to {}.",
                forge.pull_page(pull.number)
            )),
        },
        None => job.done("The report is in the outputs."),
    }
    Ok(())
}

fn input<T: std::str::FromStr<Err: Display>>(name: &str, default: T) -> Result<T> {
    let Some(text) = variable(&format!("INPUT_{}", name.to_uppercase())) else {
        return Ok(default);
    };
    text.to_lowercase()
        .parse()
        .map_err(|why| anyhow!("the input `{name}` is `{text}`: {why}"))
}

/// The line that ends a value must not be in it, and no text holds its own hash.
fn set_output(name: &str, value: &str) -> Result<()> {
    let end = blake3::hash(value.as_bytes());
    let entry = format!("{name}<<{end}\n{}\n{end}", value.trim_end_matches('\n'));
    env_path("GITHUB_OUTPUT").map_or(Ok(()), |file| files::append_lines(&file, entry.as_bytes()))
}
