//! Plans `deinit`.

use anyhow::Result;

use super::scripts::BINARY_KEY;
use super::{Plan, Scope, agent_hooks, git_hooks, mcp, refspec, workflows};
use crate::agents::{self, Agent};
use crate::capture::{ENABLED_KEY, Store};
use crate::config::{LOGBOOK_KEY, MEMORY_KEY};
use crate::note;
use crate::repo::Repo;
use crate::sync::TEAM_ADDRESS_KEY;

/// What `deinit` removes.
pub struct Uninstall {
    /// The agents to unhook. With none, all.
    pub agents: Vec<&'static dyn Agent>,
    /// Whose settings to remove their hooks from.
    pub scope: Scope,
    /// Whether to change the files that the team has committed with our hooks in them.
    pub team_files: bool,
    /// Whether to go on fetching the remote's notes.
    pub keep_refspec: bool,
    /// Whether to remove the workflows, which serve the whole team.
    pub workflows: bool,
    /// Whether to delete this clone's notes, memories and evidence.
    pub purge: bool,
}

impl Uninstall {
    /// Whether the settings of `owner` are to lose our hooks.
    fn covers(&self, owner: &dyn Agent) -> bool {
        let mut owners = self.agents.iter().copied().map(agents::settings_owner);
        self.agents.is_empty() || owners.any(|named| named.name() == owner.name())
    }
}

/// Plans the removal of what `init` added. Git's hooks stay while some agent's do.
pub fn deinit<'a>(repo: Option<&'a Repo>, uninstall: &Uninstall) -> Result<Plan<'a>> {
    let mut plan = Plan::new(repo);
    let is_still_used = unhook_agents(&mut plan, uninstall)?;
    let Some(repo) = repo else {
        return Ok(plan);
    };
    if !is_still_used {
        unhook_clone(&mut plan, repo, uninstall)?;
    }
    if !uninstall.team_files {
        leave_team_files(&mut plan, repo)?;
    }
    if uninstall.workflows {
        workflows::uninstall(&mut plan, repo)?;
    }
    if uninstall.purge {
        purge(&mut plan, repo)?;
    }
    Ok(plan)
}

/// Returns whether an agent that was not named still runs our hook.
fn unhook_agents(plan: &mut Plan<'_>, uninstall: &Uninstall) -> Result<bool> {
    let root = plan.repo.and_then(Repo::root);
    let mut is_still_used = false;
    for agent in agents::ALL {
        let Some(hooks) = agent.hooks() else {
            continue;
        };
        if !uninstall.covers(*agent) {
            is_still_used |= agent_hooks::is_installed(&hooks, root);
        } else if root.is_some() || uninstall.scope == Scope::User {
            agent_hooks::uninstall(plan, &hooks, uninstall.scope)?;
            mcp::uninstall(plan, &hooks, uninstall.scope)?;
        }
    }
    Ok(is_still_used)
}

fn unhook_clone(plan: &mut Plan<'_>, repo: &Repo, uninstall: &Uninstall) -> Result<()> {
    git_hooks::uninstall(plan, repo)?;
    if !uninstall.keep_refspec {
        refspec::uninstall(plan, repo);
    }
    for key in [
        ENABLED_KEY,
        BINARY_KEY,
        LOGBOOK_KEY,
        MEMORY_KEY,
        TEAM_ADDRESS_KEY,
    ] {
        if repo.git(["config", "--local", key]).output().is_ok() {
            plan.config(format!("unset {key}"), &["--unset-all", key]);
        }
    }
    Ok(())
}

/// One person's leaving must not stop the recording for the rest.
fn leave_team_files(plan: &mut Plan<'_>, repo: &Repo) -> Result<()> {
    let left = plan.keep_committed()?;
    if left.is_empty() {
        return Ok(());
    }
    // Those hooks still run, and must not invite the person back.
    plan.mark(Store::invitation_mark(repo));
    plan.advise(format!(
        "The team's committed files stay: {}. Their hooks record only where `init` has run. \
        `--team` removes ours from them, for everybody.",
        Vec::from_iter(left).join(", ")
    ));
    Ok(())
}

fn purge(plan: &mut Plan<'_>, repo: &Repo) -> Result<()> {
    plan.remove_folder(&Store::of(repo).path(""));
    let mut refs = repo.refs("refs/notes/")?;
    refs.retain(|(name, _)| note::is_notes_ref(name));
    refs.extend(repo.refs("refs/agentnote/")?);
    if !refs.is_empty() {
        plan.advise(
            "What was pushed stays on the remote. The text of deleted notes stays in this clone \
            until `git gc --prune=now`.",
        );
    }
    for (name, _) in refs {
        plan.delete_ref(name);
    }
    Ok(())
}
