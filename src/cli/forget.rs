//! `forget`

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};
use jiff::Timestamp;
use regex::Regex;
use shell_words::quote;

use super::render::count;
use super::ui::{self, Ui};
use super::{args, progress};
use crate::base::error::Usage;
use crate::base::files;
use crate::capture::{INDEX, MemoryRequest, Store};
use crate::hook::ask_memory;
use crate::logbook;
use crate::note::{Interaction, LOCAL_REF, remote_of};
use crate::record::{Forget, Removal};
use crate::repo::{Oid, Repo};
use crate::sync::Knowledge;

/// How many columns of a prompt are listed.
const PROMPT_WIDTH: usize = 72;

/// Remove the text of prompts and replies for good. Line attribution stays.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "forget", help_triggers("--help"))]
pub(super) struct Args {
    /// the commits, or ranges, whose notes to look in (default: all, and uncommitted turns)
    #[argh(positional, arg_name = "rev")]
    revs: Vec<String>,
    /// only the turn with this id, which show prints
    #[argh(option, arg_name = "id")]
    interaction: Option<String>,
    /// only turns whose text matches
    #[argh(option, long = "match", arg_name = "regex", from_str_fn(args::pattern))]
    pattern: Option<Regex>,
    /// list what would be removed, and remove nothing
    #[argh(switch)]
    dry_run: bool,
}

/// A shorter start of an id could match another turn by chance, and nothing brings its text back.
const SHORTEST_ID: usize = 6;

impl Args {
    /// Refuses arguments that would forget more than anyone means to.
    fn check(&self) -> Result<()> {
        if self.revs.is_empty() && self.interaction.is_none() && self.pattern.is_none() {
            bail!(Usage(
                "say what to forget: a commit, --interaction or --match".into()
            ));
        }
        if let Some(id) = &self.interaction
            && id.len() < SHORTEST_ID
        {
            bail!(Usage("give at least six digits of the id".into()));
        }
        if let Some(pattern) = &self.pattern
            && pattern.is_match("")
        {
            bail!(Usage("that pattern matches every text".into()));
        }
        Ok(())
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    args.check()?;
    let repo = Repo::from_environment()?;
    let mut which = Forget {
        commits: None,
        ids: args.interaction.map(|id| vec![id]),
        pattern: args.pattern,
        summarised: summarised(&repo),
    };
    if !args.revs.is_empty() {
        which.commits = Some(commits(&repo, &args.revs)?);
    }
    let removal = forget_in(&repo, &which, args.dry_run)?;
    if removal.turns.is_empty() {
        ensure_all_were_read(&removal.unreadable)?;
        bail!("no such prompt or reply is recorded, so nothing was forgotten");
    }

    let mut ui = Ui::new(Some(&repo));
    let verb = if args.dry_run {
        "Would forget"
    } else {
        "Forgot"
    };
    print_turns(&mut ui, verb, &removal)?;
    let mut is_pushed = print_copies(&mut ui, &repo, &removal, "git")?;

    let ids = removal.turns.iter().map(|turn| turn.id.to_string());
    let by_id = Forget {
        ids: Some(ids.collect()),
        ..Forget::default()
    };
    let mut unreadable = removal.unreadable;
    for other in other_clones(&removal.other_clones)? {
        let there = forget_in(&other, &by_id, args.dry_run)?;
        let root = other.require_root()?.to_string_lossy();
        say!(ui, Plain: format!("{verb} {} in {root} too.", count(there.turns.len(), "turn")))?;
        is_pushed |= print_copies(&mut ui, &other, &there, &format!("git -C {}", quote(&root)))?;
        unreadable.extend(there.unreadable);
    }
    if !args.dry_run && unreadable.is_empty() {
        say!(ui)?;
        if !is_pushed {
            say!(ui, Plain: "No remote is known to have the text, and no push will send it.")?;
        }
        say!(ui, Dim: "The agent's own transcript still has it, and so has this clone until `git gc --prune=now`.")?;
    }
    ui.finish()?;
    ensure_all_were_read(&unreadable)
}

fn print_turns(ui: &mut Ui, verb: &str, removal: &Removal) -> Result<()> {
    let turns = count(removal.turns.len(), "turn");
    let notes = count(removal.commits.len(), "note");
    say!(ui, Strong: format!("{verb} {turns}, in {notes}:"))?;
    for turn in &removal.turns {
        let prompt = ui::cut(turn.shown_prompt(), PROMPT_WIDTH);
        say!(ui, Commit: format!("  {}", turn.id), Plain: format!(" {prompt}"))?;
    }
    Ok(())
}

/// Forgets in one clone, and in its memory.
fn forget_in(repo: &Repo, which: &Forget, is_dry_run: bool) -> Result<Removal> {
    // A commit that a forge squashed may have its prompts from other commits' notes alone.
    let named = which.commits.as_deref().unwrap_or_default();
    super::record::catch_up_and(repo, |recorder| recorder.write_down_for(named))?;
    let removal = progress::during("Forgetting", || which.run(repo, is_dry_run))?;
    let index = Store::of(repo).path(INDEX);
    if !is_dry_run
        && !removal.turns.is_empty()
        && index.exists()
        && let Err(error) = ask_memory::<bool>(repo, &MemoryRequest::DropForgotten, None)
    {
        ui::warn(&error.context("summaries of sessions lose the text when memory is next used"));
        // The index is built again when it is needed.
        for ending in ["", "-wal", "-shm"] {
            files::remove(&index.with_file_name(format!("{INDEX}{ending}")))?;
        }
    }
    Ok(removal)
}

/// The turns that summaries of sessions quote. Whatever is wrong with memory, the notes must still
/// forget.
fn summarised(repo: &Repo) -> Vec<Interaction> {
    if !Store::of(repo).path(INDEX).exists() {
        return Vec::new();
    }
    ask_memory(repo, &MemoryRequest::ListSummarised, None).unwrap_or_else(|error| {
        ui::warn(&error.context("summaries of sessions are not searched"));
        Vec::new()
    })
}

/// Opens the clones that `roots` are work trees of, once each, as far as they still exist.
fn other_clones(roots: &BTreeSet<PathBuf>) -> Result<Vec<Repo>> {
    let mut clones: Vec<Repo> = Vec::new();
    for root in roots.iter().filter(|root| root.join(".git").exists()) {
        let clone = Repo::open(root)?;
        if clones
            .iter()
            .all(|known| known.common_dir() != clone.common_dir())
        {
            clones.push(clone);
        }
    }
    Ok(clones)
}

/// Names the copies that we cannot remove, and says how the person can. `git` starts a command in
/// `repo`. Returns whether a remote may have one.
fn print_copies(ui: &mut Ui, repo: &Repo, removal: &Removal, git: &str) -> Result<bool> {
    let known = Knowledge::load(repo)?;
    for tracking in &removal.pushed {
        let remote = quote(known.target_of(tracking).unwrap_or(remote_of(tracking)));
        let purged = format!("$({git} commit-tree -m Purge {}^{{tree}})", quote(tracking));
        say!(ui)?;
        say!(ui, Warning: format!("The text was already pushed to {remote}."), Plain: " Revoke any secret in it: clones may have it.")?;
        say!(ui, Plain: "These remove it from the notes there, from their history, and from your copy of them:")?;
        say!(ui, Strong: format!("  {git} agentnote sync {remote}"))?;
        say!(ui, Strong: format!("  {git} push --force {remote} \"{purged}\":{LOCAL_REF}"))?;
        say!(ui, Strong: format!("  {git} agentnote sync {remote}"))?;
    }
    let mut is_pushed = !removal.pushed.is_empty();
    if !removal.commits.is_empty() {
        let earliest = removal.turns.iter().map(began).min();
        for address in known.mirrors_since(earliest.unwrap_or(Timestamp::MIN)) {
            is_pushed = true;
            say!(ui)?;
            say!(ui, Warning: format!("A mirror push may have sent the text to {address}."), Plain: " Revoke any secret in it, and push the mirror again.")?;
        }
    }
    for place in logbook::places_quoting(repo, |line| removal.is_quoted_in(line))? {
        say!(ui, Warning: format!("The logbook quotes the text at {place}."), Plain: " That is yours to edit.")?;
    }
    Ok(is_pushed)
}

/// When `turn` began. One with no time may be of any age.
fn began(turn: &Interaction) -> Timestamp {
    match &turn.timestamp {
        Some(time) => time.parse().unwrap_or(Timestamp::MIN),
        None => Timestamp::MIN,
    }
}

fn ensure_all_were_read(unreadable: &[anyhow::Error]) -> Result<()> {
    for error in unreadable {
        ui::warn(error);
    }
    ensure!(
        unreadable.is_empty(),
        "{} could not be read, and may still hold the text",
        count(unreadable.len(), "note")
    );
    Ok(())
}

fn commits(repo: &Repo, revs: &[String]) -> Result<Vec<Oid>> {
    let mut commits = Vec::new();
    for rev in revs {
        commits.extend(repo.named(&repo.parse_revisions(&[rev])?)?);
    }
    Ok(commits)
}
