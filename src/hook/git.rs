//! Git's hooks.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};

use super::{catch_up, push};
use crate::agents::{self, Agent, SessionId};
use crate::base::error;
use crate::capture::{Ran, Store, flush_window, running_command};
use crate::record::{self, Occasion};
use crate::redact::Redactor;
use crate::repo::Repo;

/// Acts on the git hook called `name`, which was given `args` and `input`. Returns what the user
/// should be told.
pub fn on_git_hook(name: &str, args: &[OsString], input: &[u8]) -> Option<String> {
    let mut warning = None;
    super::contained(name, |found| {
        let repo = &Repo::from_environment()?;
        *found = Store::if_enabled(repo);
        let Some(store) = found.as_ref() else {
            return Ok(());
        };
        let message = || {
            args.first()
                .map(Path::new)
                .context("git named no message file")
        };
        // Git says so when it will start no editor.
        let is_edited = std::env::var_os("GIT_EDITOR").is_none_or(|editor| editor != ":");
        let running = || {
            let of = |(agent, session): (&dyn Agent, SessionId)| {
                running_command(repo, store, &session).or_else(|| {
                    agent
                        .unhooked_transcript(&session)
                        .and(store.replayed_turn(&session))
                })
            };
            agents::calling_sessions().find_map(of)
        };
        match name {
            "post-rewrite" if args.first().is_some_and(|kind| kind == "rebase") => {
                flush(repo, store)?;
                catch_up(
                    repo,
                    store,
                    Occasion {
                        ran: None,
                        rebase_done: true,
                    },
                    |_| Ok(()),
                )
            }
            // A rebase is recorded once, when it is done.
            "prepare-commit-msg" | "commit-msg" | "post-commit" if repo.is_rebasing() => Ok(()),
            "prepare-commit-msg" => {
                let ran = flush(repo, store)?;
                catch_up(repo, store, Occasion::default(), |recorder| {
                    recorder.remember_sources()?;
                    // A trailer in the editor would keep an empty message from aborting the commit.
                    if is_edited {
                        Ok(())
                    } else {
                        recorder.add_trailers(message()?, false, committer(ran.as_ref()))
                    }
                })
            }
            "commit-msg" if is_edited => catch_up(repo, store, Occasion::default(), |recorder| {
                recorder.add_trailers(message()?, true, committer(running().as_ref()))
            }),
            "post-commit" => catch_up(
                repo,
                store,
                Occasion {
                    ran: running().as_ref(),
                    rebase_done: false,
                },
                |_| Ok(()),
            ),
            "pre-push" => {
                let recorded = catch_up(repo, store, Occasion::default(), |_| Ok(()));
                let remote = args.first().map(|name| name.to_string_lossy());
                let pushed =
                    push::push_notes(repo, remote.as_deref(), &push::pushed_tips(repo, input));
                warning = pushed.as_ref().err().map(|error| {
                    let cause = Redactor::default().redact(&error::causes(error));
                    format!("your commits are pushed without their notes ({cause}); `git agentnote sync` tries again")
                });
                pushed.and(recorded)
            }
            _ => Ok(()),
        }
    });
    warning
}

/// If an agent's command runs git, stores what the command has changed so far.
fn flush(repo: &Repo, store: &Store) -> Result<Option<Ran>> {
    for (agent, session) in agents::calling_sessions() {
        if let Some(ran) = flush_window(repo, store, &session)? {
            return Ok(Some(ran));
        }
        // No hook has told us of the command. If none has told us of the session either, its
        // transcript must.
        let is_unhooked = !store.has_session(&session) || store.replayed_turn(&session).is_some();
        if let Some((transcripts, files)) = agent.transcripts().zip(
            is_unhooked
                .then(|| agent.unhooked_transcript(&session))
                .flatten(),
        ) && let Some(past) = transcripts.read(&files)?
        {
            store.replay(repo, agent, &past, false)?;
            record::complete_replies(repo, store, &session)?;
            return Ok(store.replayed_turn(&session));
        }
    }
    Ok(None)
}

/// The command, unless all that it does with git is pick, merge or revert what others committed.
fn committer(ran: Option<&Ran>) -> Option<&Ran> {
    ran.filter(|ran| ran.git_commands.is_empty() || ran.git("commit").next().is_some())
}
