//! Plans `init`.

use anyhow::Result;
use bstr::ByteSlice;

use super::scripts::HOOKS;
use super::{ActionRef, Plan, agent_hooks, git_hooks, mcp, refspec, workflows};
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
    /// Whether their hooks go in the user's settings, and not the project's.
    pub global: bool,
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
    /// Whether to write the one that publishes the dashboard.
    pub dashboard: bool,
    /// The Action that they run, if that is not the usual one.
    pub action: Option<ActionRef>,
}

/// Plans an installation. With no repository, only the user's settings are changed.
pub fn init<'a>(repo: Option<&'a Repo>, install: &Install) -> Result<Plan<'a>> {
    let mut plan = Plan::new(repo);
    let root = repo.and_then(Repo::root);
    if install.agent_hooks && (root.is_some() || install.global) {
        let agents = if install.agents.is_empty() {
            agent_hooks::detect(root)
        } else {
            install.agents.clone()
        };
        if agents.is_empty() {
            plan.advice.push(
                "No agent was found here or on PATH. Name yours with `git agentnote init --agent NAME`."
                    .into(),
            );
        }
        plan.agents = agents.iter().map(|agent| agent.name()).collect();
        let mut owners: Vec<_> = agents.into_iter().map(agents::settings_owner).collect();
        owners.dedup_by_key(|owner| owner.name());
        for mut hooks in owners.iter().filter_map(|owner| owner.hooks()) {
            hooks.entries.extend(
                hooks
                    .memory_entries
                    .iter()
                    .filter(|_| install.memory)
                    .cloned(),
            );
            agent_hooks::install(&mut plan, &hooks, install.global)?;
            if install.memory {
                mcp::install(&mut plan, &hooks, install.global)?;
            }
        }
    }
    if platform::find_program("git-agentnote").is_none() {
        plan.advice.push(
            "git-agentnote is not on PATH, where agents look for it. Nothing is recorded until it is.".into(),
        );
    }
    let Some(repo) = repo else {
        plan.advice.push(
            "Run `git agentnote init --global` once in each repository that is to be recorded."
                .into(),
        );
        return Ok(plan);
    };

    let wanted = [
        (install.report, workflows::REPORT),
        (install.dashboard, workflows::DASHBOARD),
    ];
    let wanted: Vec<_> = wanted
        .into_iter()
        .filter_map(|(is_wanted, workflow)| is_wanted.then_some(workflow))
        .collect();
    if !wanted.is_empty() {
        workflows::install(&mut plan, repo, &wanted, install.action.as_ref())?;
        if !install.agent_hooks && !install.git_hooks && !install.refspec {
            return Ok(plan);
        }
    }
    let config = Sharing::of(repo)?.config;
    plan.set(ENABLED_KEY, "true");
    install
        .share
        .inspect(|share| plan.set(SHARE_KEY, share.name()));
    if install.memory {
        plan.set(MEMORY_KEY, "true");
    }
    if install.git_hooks {
        git_hooks::install(&mut plan, repo, HOOKS)?;
    }
    if install.refspec {
        let remotes = repo.remotes();
        let remote = config
            .remote
            .clone()
            .or_else(|| Remote::home(repo, &config));
        refspec::install(&mut plan, repo, remote.as_deref());
        if remotes.is_empty() {
            plan.advice.push(
                "There is no remote yet. Run `git agentnote init` again once there is, to share notes with it."
                    .into(),
            );
        }
    }
    if install.git_hooks || install.refspec {
        trust_home(&mut plan, repo, &config);
    }
    let share = install
        .share
        .map_or(Ok(config.share), |asked| share_after(repo, asked))?;
    plan.advice.push(match share {
        _ if !config.push || !install.git_hooks => "Notes are not pushed along with your commits.".into(),
        Share::Full => "Prompts and replies are shared when you push their commits, with secrets removed. \
                        To share less: `git agentnote init --share prompts` or `--share attribution`."
            .into(),
        Share::Prompts => {
            "Prompts are shared when you push their commits, with secrets removed. Replies are not.".into()
        }
        Share::Attribution => {
            "Which lines an agent wrote is shared when you push. Prompts and replies are not.".into()
        }
    });
    if share < config.share {
        plan.advice.push(
            "That is more than before, and it holds for commits that you have already pushed \
            too. `git agentnote sync --dry-run` shows the text that would leave."
                .into(),
        );
    } else if install.share.is_some_and(|asked| asked != share) {
        plan.advice.push(format!(
            "{TEAM_FILE} or another git config file shares less, and the most private value wins."
        ));
    }
    Ok(plan)
}

/// Lets text go to the address that the team's remote has now.
fn trust_home(plan: &mut Plan<'_>, repo: &Repo, config: &Config) {
    let Some(home) = Remote::home(repo, config) else {
        return;
    };
    let address = repo.address_of(&repo.fetch_url(&home));
    if !repo
        .config_values(TEAM_ADDRESS_KEY)
        .iter()
        .any(|known| known == address.as_str())
    {
        plan.config(
            format!("share notes with {home}, at its present address"),
            &["--add", TEAM_ADDRESS_KEY, address.as_str()],
        );
    }
}

/// What will be shared once `asked` has taken the place of the clone's own setting.
fn share_after(repo: &Repo, asked: Share) -> Result<Share> {
    let own = repo
        .git(["config", "--local", "--get-all", SHARE_KEY])
        .output()
        .unwrap_or_default();
    let mut shares = repo.config_values(SHARE_KEY);
    for replaced in own.lines() {
        shares
            .iter()
            .position(|share| share == replaced)
            .map(|at| shares.remove(at));
    }
    let values = |key: &str| {
        if key == SHARE_KEY {
            shares.clone()
        } else {
            repo.config_values(key)
        }
    };
    Ok(Sharing::with(repo, values)?.config.share.max(asked))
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
