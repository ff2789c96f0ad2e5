//! `import`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::render::{self, count};
use super::ui::{self, Ui};
use super::{args, progress};
use crate::record::{self, Imported, Why};
use crate::repo::Repo;

/// How many of the commits that got nothing are listed for each reason.
const LISTED: usize = 5;

/// Write notes for your past commits, from the agents' transcripts on this machine.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "import", help_triggers("--help"))]
pub(super) struct Args {
    /// only commits since this date
    #[argh(option, arg_name = "date", from_str_fn(args::date))]
    since: Option<i64>,
    /// list the commits, and write nothing
    #[argh(switch)]
    dry_run: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_reading()?;
    let imported = progress::during("Reading transcripts", || {
        record::import(&repo, args.since, args.dry_run)
    })?;
    for failure in &imported.outcome.failures {
        ui::warn(failure);
    }
    let mut ui = Ui::new(Some(&repo));
    print_found(&mut ui, &imported)?;
    let noted = &imported.outcome.noted;
    let verb = if args.dry_run { "Would write" } else { "Wrote" };
    let notes = count(noted.len(), "note");
    let sessions: usize = imported.found.iter().map(|found| found.sessions_here).sum();
    let sessions = count(sessions, "session");
    say!(ui, Strong: format!("{verb} {notes}, from {sessions} in this repository."))?;
    for &commit in noted {
        render::commit_line(&mut ui, "  ", &repo.commit(commit)?)?;
    }
    print_passed_over(&mut ui, &repo, &imported)?;
    if !noted.is_empty() {
        say!(ui)?;
        say!(ui, Plain: "Imported notes stay in this clone.")?;
        say!(ui, Plain: "`git agentnote sync --imported --dry-run` shows what sharing them would send.")?;
    }
    ui.finish()
}

fn print_found(ui: &mut Ui, imported: &Imported) -> Result<()> {
    if imported.found.is_empty() {
        say!(ui, Plain: "No agent has left a transcript on this machine.")?;
    }
    for found in &imported.found {
        let all = count(found.sessions, "session");
        let here = match found.sessions_here {
            0 => "none in this repository".to_owned(),
            here => format!(
                "{here} in this repository, with {}",
                count(found.prompts, "prompt")
            ),
        };
        say!(ui, Agent: found.agent, Plain: format!(": {all} on this machine, {here}"))?;
    }
    if let Some(first) = imported.first_turn {
        let first = render::local(first);
        say!(ui, Plain: format!("The first prompt is of {first}. No earlier commit can get a note."))?;
    }
    say!(ui)
}

fn print_passed_over(ui: &mut Ui, repo: &Repo, imported: &Imported) -> Result<()> {
    const REASONS: [(Why, &str); 5] = [
        (
            Why::OtherLines,
            "an agent edited the same files, but no transcript shows the added lines",
        ),
        (
            Why::OtherFiles,
            "no transcript shows an edit to the changed files",
        ),
        (Why::Merge, "a merge has no lines of its own"),
        (Why::Noted, "there is a note already"),
        (Why::OtherAuthor, "the author is somebody else"),
    ];
    for (why, reason) in REASONS {
        let newest_first = imported.passed_over.iter().rev();
        let commits: Vec<_> = newest_first.filter(|(_, own)| *own == why).collect();
        if commits.is_empty() {
            continue;
        }
        say!(ui)?;
        say!(ui, Plain: format!("Nothing for {}: {reason}.", count(commits.len(), "commit")))?;
        if matches!(why, Why::Merge | Why::Noted) {
            continue;
        }
        for (commit, _) in commits.iter().take(LISTED) {
            render::commit_line(ui, "  ", &repo.commit(*commit)?)?;
        }
        if commits.len() > LISTED {
            say!(ui, Dim: format!("  … {} more", commits.len() - LISTED))?;
        }
    }
    Ok(())
}
