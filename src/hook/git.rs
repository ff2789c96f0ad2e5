//! Git's hooks.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};

use super::{catch_up, catch_up_and, push};
use crate::agents;
use crate::base::error;
use crate::capture::{self, ShellRun, Store};
use crate::record::{self, Occasion};
use crate::redact::Redactor;
use crate::repo::Repo;

/// What a hook has to say to git and to the person.
#[derive(Default)]
pub struct Response {
    /// The lines to print.
    pub lines: Vec<String>,
    /// Whether git must stop.
    pub stops_git: bool,
}

/// Acts on the git hook called `name`, which was given `args` and `input`.
pub fn on_git_hook(name: &str, args: &[OsString], input: &[u8]) -> Response {
    let mut response = Response::default();
    super::contained(name, |found| {
        // Several steps of recording read the same few commits and trees.
        let repo = &Repo::from_environment()?.with_cache();
        *found = Store::if_enabled(repo);
        let Some(store) = found.as_ref() else {
            return Ok(());
        };
        dispatch(repo, store, name, args, input, &mut response)
    });
    response
}

fn dispatch(
    repo: &Repo,
    store: &Store,
    name: &str,
    args: &[OsString],
    input: &[u8],
    response: &mut Response,
) -> Result<()> {
    // Git says so when it will start no editor.
    let is_edited = std::env::var_os("GIT_EDITOR").is_none_or(|editor| editor != ":");
    match name {
        "post-rewrite" if args.first().is_some_and(|kind| kind == "rebase") => {
            after_rebase(repo, store)
        }
        // A rebase is recorded once, when it is done.
        "prepare-commit-msg" | "commit-msg" | "post-commit" if repo.is_rebasing() => Ok(()),
        "prepare-commit-msg" => prepare_message(repo, store, message_file(args)?, is_edited),
        "commit-msg" if is_edited => after_editing(repo, store, message_file(args)?),
        "post-commit" => after_commit(repo, store),
        "pre-push" => {
            // What fails here must not keep the notes from following the push.
            if let Err(error) = record::complete_all_replies(repo, store) {
                capture::log_error(Some(store), name, &error);
            }
            let recorded = catch_up(repo, store, Occasion::default());
            before_push(repo, args, input, response).and(recorded)
        }
        push::FOLLOWER_HOOK => push::follow(repo),
        _ => Ok(()),
    }
}

fn after_rebase(repo: &Repo, store: &Store) -> Result<()> {
    flush(repo, store)?;
    let occasion = Occasion {
        run: None,
        rebase_done: true,
    };
    catch_up(repo, store, occasion)
}

fn after_editing(repo: &Repo, store: &Store, message: &Path) -> Result<()> {
    let run = running(repo, store)?;
    catch_up_and(repo, store, Occasion::default(), |recorder| {
        recorder.add_trailers(message, true, committer(run.as_ref()))
    })
}

fn after_commit(repo: &Repo, store: &Store) -> Result<()> {
    let run = running(repo, store)?;
    catch_up(repo, store, Occasion::of_command(run.as_ref()))
}

fn prepare_message(repo: &Repo, store: &Store, message: &Path, is_edited: bool) -> Result<()> {
    let run = flush(repo, store)?;
    if run.is_none() {
        capture::flush_others(repo, store)?;
    }
    catch_up_and(repo, store, Occasion::default(), |recorder| {
        recorder.remember_sources()?;
        // A trailer in the editor would keep an empty message from aborting the commit.
        if is_edited {
            Ok(())
        } else {
            recorder.add_trailers(message, false, committer(run.as_ref()))
        }
    })
}

fn before_push(
    repo: &Repo,
    args: &[OsString],
    input: &[u8],
    response: &mut Response,
) -> Result<()> {
    // A hook manager may pass on no arguments.
    let named = match args.first() {
        Some(named) => named.to_string_lossy().into_owned(),
        None => repo.push_remote().unwrap_or_else(|| "origin".to_owned()),
    };
    let url = match args.get(1) {
        Some(url) => url.to_string_lossy().into_owned(),
        None => repo.push_url(&named),
    };
    match push::before(repo, &named, &url, input) {
        Ok(lines) => response.lines = lines,
        Err(error) if error.is::<push::Forbidden>() => {
            response.lines.push(error.to_string());
            response.stops_git = true;
        }
        Err(error) => {
            let cause = Redactor::default().redact(&error::causes(&error));
            response.lines.push(format!("your commits are pushed without their notes ({cause}); `git agentnote sync` tries again"));
            return Err(error);
        }
    }
    Ok(())
}

fn message_file(args: &[OsString]) -> Result<&Path> {
    args.first()
        .map(Path::new)
        .context("git named no message file")
}

/// The agent's command that runs git, if one does.
fn running(repo: &Repo, store: &Store) -> Result<Option<ShellRun>> {
    for (agent, session) in agents::calling_sessions() {
        if let Some(run) = capture::running_command(repo, store, &session) {
            return Ok(Some(run));
        }
        if agent
            .transcripts()
            .is_some_and(|source| source.in_place_of_hooks(&session).is_some())
            && let Some(run) = capture::replayed_turn(store, &session)?
        {
            return Ok(Some(run));
        }
    }
    Ok(None)
}

/// If an agent's command runs git, stores what the command has changed so far.
fn flush(repo: &Repo, store: &Store) -> Result<Option<ShellRun>> {
    for (agent, session) in agents::calling_sessions() {
        if let Some(run) = capture::flush_window(repo, store, &session)? {
            return Ok(Some(run));
        }
        // No hook has told us of the command. If none has told us of the session either, its
        // transcript must.
        let is_unhooked =
            !store.journals().has(&session) || capture::replayed_turn(store, &session)?.is_some();
        if is_unhooked
            && let Some(transcripts) = agent.transcripts()
            && let Some(files) = transcripts.in_place_of_hooks(&session)
            && let Some(past) = transcripts.read(&files)?
        {
            capture::Replay::new(repo, store).add(agent, &past, false)?;
            record::complete_replies(repo, store, &session)?;
            return capture::replayed_turn(store, &session);
        }
    }
    Ok(None)
}

/// The command, unless all that it does with git is pick, merge or revert what others committed.
fn committer(run: Option<&ShellRun>) -> Option<&ShellRun> {
    run.filter(|run| run.git_commands.is_empty() || run.commits())
}
