//! Plans `init`.

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::scripts::HOOKS;
use super::{ActionRef, Plan, Scope, agent_hooks, git_hooks, mcp, refspec, workflows};
use crate::agents::{self, Agent};
use crate::base::platform;
use crate::capture::{ENABLED_KEY, Store};
use crate::config::{Config, MEMORY_KEY, SHARE_KEY, Share, TEAM_FILE};
use crate::record::Recorder;
use crate::repo::Repo;
use crate::sync::{Remote, Sharing, TEAM_ADDRESS_KEY};

/// What `init` installs.
#[derive(Default)]
pub struct Install {
    /// The agents to hook. With none, those that are found.
    pub agents: Vec<&'static dyn Agent>,
    /// Whose settings the agents' hooks go in.
    pub scope: Scope,
    /// Whether to install the agents' hooks.
    pub agent_hooks: bool,
    /// Whether to install git's hooks.
    pub git_hooks: bool,
    /// Whether to fetch the remote's notes.
    pub refspec: bool,
    /// How much of a note to share, if that is to be set.
    pub share: Option<Share>,
    /// Whether to give the agents memory: the MCP server, and hooks at the start of a session.
    pub memory: bool,
    /// Whether to write the workflow that reports on pull requests.
    pub report: bool,
    /// Whether to write the workflow that publishes the dashboard.
    pub dashboard: bool,
    /// The Action that the workflows run, if that is not the usual one.
    pub action: Option<ActionRef>,
}

/// Plans an installation. With no repository, only the user's settings are changed.
pub fn init<'a>(repo: Option<&'a Repo>, install: &Install) -> Result<Plan<'a>> {
    let mut plan = Plan::new(repo);
    let has_work_tree = repo.and_then(Repo::root).is_some();
    if install.agent_hooks && (has_work_tree || install.scope == Scope::User) {
        hook_agents(&mut plan, install)?;
    }
    if platform::find_program("git-agentnote").is_none() {
        plan.advise(
            "git-agentnote is not on PATH, where agents look for it. Nothing is recorded until it \
            is.",
        );
    }
    let Some(repo) = repo else {
        plan.advise(
            "Run `git agentnote init --global` once in each repository that is to be recorded.",
        );
        return Ok(plan);
    };

    let mut wanted = Vec::new();
    if install.report {
        wanted.push(workflows::REPORT);
    }
    if install.dashboard {
        wanted.push(workflows::DASHBOARD);
    }
    if !wanted.is_empty() {
        workflows::install(&mut plan, repo, &wanted, install.action.as_ref())?;
        // Whoever asks for workflows alone has not asked to be recorded.
        if !install.agent_hooks && !install.git_hooks && !install.refspec {
            return Ok(plan);
        }
    }
    let config = Sharing::of(repo)?.config;
    hook_clone(&mut plan, repo, &config, install)?;
    tell_what_is_shared(&mut plan, repo, &config, install)?;
    Ok(plan)
}

fn hook_agents(plan: &mut Plan<'_>, install: &Install) -> Result<()> {
    let mut chosen = install.agents.clone();
    if chosen.is_empty() {
        chosen = agent_hooks::detect(plan.repo.and_then(Repo::root));
    }
    if chosen.is_empty() {
        plan.advise(
            "No agent was found here or on PATH. Name yours with `git agentnote init --agent NAME`.",
        );
    }
    plan.agents = chosen.iter().map(|agent| agent.name()).collect();

    // Two agents may read one settings file.
    let mut hooked = Vec::new();
    for agent in chosen {
        let owner = agents::settings_owner(agent);
        if hooked.contains(&owner.name()) {
            continue;
        }
        hooked.push(owner.name());
        let Some(mut hooks) = owner.hooks() else {
            continue;
        };
        if install.memory {
            hooks.entries.extend(hooks.memory_entries.clone());
        }
        agent_hooks::install(plan, &hooks, install.scope)?;
        if install.memory {
            mcp::install(plan, &hooks, install.scope)?;
        }
    }
    Ok(())
}

/// Plans the changes to the clone itself: its config, its hooks and its refspecs.
fn hook_clone(plan: &mut Plan<'_>, repo: &Repo, config: &Config, install: &Install) -> Result<()> {
    plan.set(ENABLED_KEY, "true");
    if let Some(share) = install.share {
        plan.set(SHARE_KEY, share.name());
    }
    if install.memory {
        plan.set(MEMORY_KEY, "true");
    }
    if install.git_hooks {
        git_hooks::install(plan, repo, HOOKS)?;
    }
    if install.refspec {
        let remote = config.remote.clone().or_else(|| Remote::home(repo, config));
        refspec::install(plan, repo, remote.as_deref());
        if repo.remotes().is_empty() {
            plan.advise(
                "There is no remote yet. Run `git agentnote init` again once there is, to share \
                notes with it.",
            );
        }
    }
    if install.git_hooks || install.refspec {
        trust_home(plan, repo, config);
    }
    Ok(())
}

/// Lets text go to the address that the team's remote has now.
fn trust_home(plan: &mut Plan<'_>, repo: &Repo, config: &Config) {
    let Some(home) = Remote::home(repo, config) else {
        return;
    };
    let address = repo.address_of(&repo.fetch_url(&home));
    let trusted = repo.config_values(TEAM_ADDRESS_KEY);
    if !trusted.iter().any(|known| known == address.as_str()) {
        plan.config(
            format!("share notes with {home}, at its present address"),
            &["--add", TEAM_ADDRESS_KEY, address.as_str()],
        );
    }
}

/// Nobody should learn from a teammate that their prompts are on the remote.
fn tell_what_is_shared(
    plan: &mut Plan<'_>,
    repo: &Repo,
    before: &Config,
    install: &Install,
) -> Result<()> {
    let share = match install.share {
        Some(asked) => share_after(repo, asked)?,
        None => before.share,
    };
    if before.push && install.git_hooks {
        plan.advise(describe(share));
    } else {
        plan.advise("Notes are not pushed along with your commits.");
    }

    // The order of `Share` is from the most shared to the least.
    if share < before.share {
        plan.advise(
            "That is more than before, and it holds for commits that you have already pushed too. \
            `git agentnote sync --dry-run` shows the text that would leave.",
        );
    } else if install.share.is_some_and(|asked| asked != share) {
        plan.advise(format!(
            "{TEAM_FILE} or another git config file shares less, and the most private value wins."
        ));
    }
    Ok(())
}

fn describe(share: Share) -> &'static str {
    match share {
        Share::Full => {
            "Prompts and replies are shared when you push their commits, with secrets removed. To \
            share less: `git agentnote init --share prompts` or `--share attribution`."
        }
        Share::Prompts => {
            "Prompts are shared when you push their commits, with secrets removed. Replies are not."
        }
        Share::Attribution => {
            "Which lines an agent wrote is shared when you push. Prompts and replies are not."
        }
    }
}

/// What will be shared once `asked` has taken the place of the clone's own setting.
fn share_after(repo: &Repo, asked: Share) -> Result<Share> {
    let mut other_values = repo.config_values(SHARE_KEY);
    // Git fails here if the clone has no such setting.
    if let Ok(own) = repo
        .git(["config", "--local", "--get-all", SHARE_KEY])
        .output()
    {
        for replaced in own.lines() {
            if let Some(at) = other_values.iter().position(|value| value == replaced) {
                other_values.remove(at);
            }
        }
    }
    let others = Sharing::with(repo, |key| -> Vec<BString> {
        if key == SHARE_KEY {
            return other_values.clone();
        }
        repo.config_values(key)
    })?;
    Ok(others.config.share.max(asked))
}

impl Plan<'_> {
    /// Carries out an installation, and leaves the commits that were made before it unrecorded.
    pub fn install(&mut self) -> Result<()> {
        if let Some(repo) = self.repo {
            let store = Store::of(repo);
            let mut recorder = Recorder::open(repo, &store)?;
            recorder.start_here()?;
            recorder.finish()?;
        }
        self.apply()
    }
}
