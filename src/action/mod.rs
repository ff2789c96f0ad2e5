//! What the GitHub Action does. `action.yml` only installs the program and passes the inputs on, as
//! variables.
//!
//! A run does one of three things. For an open pull request, [`open`] posts the report. For one
//! that was merged, [`merged`] carries its notes to the new commits. With the input `dashboard`,
//! [`pages`] builds the site.
//!
//! Each starts from a [`Checkout`], which fetches what is missing, and reads a [`Pull`] from the
//! event. [`job`] has the inputs, the outputs, and the remarks for the log.

mod checkout;
mod job;
mod merged;
mod open;
mod pages;
mod pull;
mod workflows;

use anyhow::{Context, Result};

use self::checkout::Checkout;
pub use self::job::Remark;
use self::job::{Job, input, set_output};
use self::pull::Pull;
use crate::base::files;
use crate::base::json::{self, Value};
use crate::base::platform::env_path;

/// Does what the event and the inputs call for, and returns what to say in the job's log.
pub fn run_action() -> Result<Vec<Remark>> {
    let event = read_event()?;
    let wants_dashboard = input("dashboard", false)?;
    let checkout = Checkout::open()?;
    let mut job = Job::default();
    if wants_dashboard {
        pages::build(&mut job, checkout)?;
        return Ok(job.remarks);
    }
    match Pull::of(&event["pull_request"]) {
        Some(pull) if pull.is_merged => merged::carry(&mut job, checkout, &pull)?,
        Some(_) if event["action"] == "closed" => {
            job.done("The pull request was closed without a merge.");
        }
        Some(pull) => open::report(&mut job, checkout, &pull)?,
        None => job.done("This event has no pull request, so there is nothing to report."),
    }
    set_output("should_deploy", "false")?;
    Ok(job.remarks)
}

/// Reads the description of what started the job.
fn read_event() -> Result<Value> {
    let path = env_path("GITHUB_EVENT_PATH")
        .context("GITHUB_EVENT_PATH is not set: this command is for the Action")?;
    let bytes = files::read(&path)?
        .with_context(|| format!("cannot read the event: there is no {}", path.display()))?;
    json::parse(&bytes).context("cannot read the event")
}
