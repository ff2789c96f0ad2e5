//! An agent's hook.

use std::io::Read;

use anyhow::{Context, Result, ensure};

use crate::agents::{self, Agent, Event};
use crate::base::json::{self, Value};
use crate::capture::{self, Intake, Outcome, ShellRun, Workplace};
use crate::record::{self, Occasion};
use crate::repo::Repo;

const MAX_PAYLOAD: u64 = 64 << 20;

/// Reads one event from `input` and acts on it. Returns what the agent expects on standard output.
pub fn on_agent_event(name: &str, input: impl Read) -> String {
    let mut answer = String::new();
    super::contained(name, |store| {
        let parsed = read_payload(input)?;
        let named = agents::find(name)?;
        let agent = agents::sender(named, &parsed);
        answer = agent.answer(&parsed).to_owned();
        let Some(mut event) = agent.parse(&parsed).context("cannot read the payload")? else {
            return Ok(());
        };
        // A payload may be large, and an offer of memories needs only this much of it.
        let heading = serde_json::json!({"hook_event_name": parsed["hook_event_name"]});
        drop(parsed);
        if is_copy(&event, agent, named) {
            return Ok(());
        }
        capture::adopt_subagent(agent, &mut event)?;
        let mut intake = Intake::new(agent, &event);
        let outcome = intake.run();
        *store = intake.store().cloned();
        finish(&event, outcome?)?;
        if store.is_none()
            && let Some(notice) = super::invitation::on_event(agent, named, &event)?
        {
            answer = notice.to_string();
        }
        let offer = |context: &str, line: &str| agent.offer(&heading, context, line);
        if let Some(offered) = super::memory::on_event(&mut intake, &event, offer)? {
            answer = offered.to_string();
        }
        Ok(())
    });
    answer
}

fn read_payload(mut input: impl Read) -> Result<Value> {
    let mut payload = Vec::new();
    input
        .by_ref()
        .take(MAX_PAYLOAD + 1)
        .read_to_end(&mut payload)
        .context("cannot read the payload")?;
    // An agent whose write fails may report that to its user, so the rest is read too.
    std::io::copy(&mut input, &mut std::io::sink())?;
    ensure!(
        payload.len() as u64 <= MAX_PAYLOAD,
        "the payload is over 64 MiB, and was not recorded"
    );
    json::parse_payload(&payload).context("cannot read the payload")
}

/// Whether `sender` has sent `event` through the hooks of the agent that is `named`, and sends it
/// through its own too. Some agents run another's hook settings.
fn is_copy(event: &Event, sender: &'static dyn Agent, named: &dyn Agent) -> bool {
    let owner = agents::settings_owner(sender);
    if owner.name() == named.name() {
        return false;
    }
    let root = Repo::root_above(&event.cwd);
    owner.hooks().is_some_and(|hooks| hooks.are_in_place(root))
}

/// Does what is left once `event` is stored.
fn finish(event: &Event, outcome: Outcome) -> Result<()> {
    match outcome {
        Outcome::Stored => {}
        Outcome::CommandEnded(ended) => {
            for (place, run) in ended {
                after_command(&place, &run)?;
            }
        }
        Outcome::TurnEnded(places) => {
            for place in places {
                // Nobody waits for the agent now, and somebody will wait for the commit: so the
                // edits are diffed here.
                super::catch_up_and(&place.repo, &place.store, Occasion::default(), |recorder| {
                    recorder.fold_all()
                })?;
                record::complete_replies(&place.repo, &place.store, &event.session)?;
            }
        }
        Outcome::SessionEnded(places) => {
            for place in places {
                record::complete_replies(&place.repo, &place.store, &event.session)?;
            }
        }
    }
    Ok(())
}

/// Does what git's hooks would have done, had they run.
fn after_command(Workplace { repo, store, .. }: &Workplace, run: &ShellRun) -> Result<()> {
    if run.moved_head {
        let committer = run.commits().then_some(run);
        super::catch_up(repo, store, Occasion::of_command(committer))?;
    }
    super::push::after_command(repo, run)
}
