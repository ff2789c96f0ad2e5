//! `carry`

use std::path::Path;

use anyhow::{Context, Result, bail};
use argh::{ArgsInfo, FromArgs};

use super::args::TypedPath;
use super::progress;
use crate::base::error::{self, Usage, hint};
use crate::capture::Store;
use crate::note::PullRequest;
use crate::record::Recorder;
use crate::repo::{Oid, Repo, Revisions};

/// Write notes for commits made where no hook ran, such as a forge's squash.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "carry", help_triggers("--help"))]
#[argh(note = "With no options, finds recent commits that make the same change as noted ones.")]
pub(super) struct Args {
    /// the commits that have the notes
    #[argh(option, arg_name = "base..head")]
    from: Option<String>,
    /// the commit, or the range, that took their place
    #[argh(option, arg_name = "rev")]
    to: Option<String>,
    /// a file with an old and a new id on each line, such as filter-repo's commit-map
    #[argh(option, arg_name = "file")]
    map: Option<TypedPath>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_reading()?;
    let store = Store::of(&repo);
    let mut recorder = Recorder::open(&repo, &store)?;
    progress::during("Carrying notes", || carry(&repo, &mut recorder, &args))?;
    let outcome = recorder.finish()?;
    super::record::report(&repo, &outcome)?;
    if outcome.noted.is_empty() && !repo.remotes().is_empty() {
        super::ui::complain(
            "hint",
            "if the old commits' notes are on the remote, run `git agentnote sync` first",
        );
    }
    Ok(())
}

fn carry(repo: &Repo, recorder: &mut Recorder<'_>, args: &Args) -> Result<()> {
    match (&args.from, &args.to, &args.map) {
        (Some(from), Some(to), None) => {
            let to = revisions(repo, to)?;
            recorder.carry(&revisions(repo, from)?, &to)?;
            if let Some(pull) = pull_in(from) {
                recorder.name_pull(&to, &pull)?;
            }
            Ok(())
        }
        (None, None, Some(map)) => recorder.carry_pairs(&read_map(&map.0)?),
        (None, None, None) => recorder.carry_by_change(),
        _ => bail!(Usage("give --from with --to, or --map, or neither".into())),
    }
}

fn revisions(repo: &Repo, typed: &str) -> Result<Revisions> {
    const IF_MISSING: &str = "a forge keeps a merged branch: try `git fetch origin \
        refs/pull/N/head`, with `--unshallow` in a shallow clone";
    // The error's own hint is for a mistyped name, and gives way to this one.
    repo.parse_revisions(&[typed])
        .map_err(|error| anyhow::anyhow!(error::causes(&error)))
        .context(hint(IF_MISSING))
}

/// The old and the new id on each line of `file`.
fn read_map(file: &Path) -> Result<Vec<(Oid, Oid)>> {
    let name = file.display();
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {name}"))?;
    let mut pairs = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let pair = match words[..] {
            // filter-repo names the columns on the first line.
            [] | ["old", "new"] => continue,
            // A commit that was filtered out has zeros for its new id.
            [_, new] if new.bytes().all(|digit| digit == b'0') => continue,
            [old, new] => Oid::parse(old).zip(Oid::parse(new)),
            _ => None,
        };
        let Some(pair) = pair else {
            bail!("line {number} of {name} is not two full commit ids");
        };
        pairs.push(pair);
    }
    Ok(pairs)
}

/// The pull request that a range ends at: `main..refs/pull/12/head`, or `…/merge-requests/12/head`.
fn pull_in(range: &str) -> Option<PullRequest> {
    let last_name = range.strip_suffix("/head")?.rsplit('/').next()?;
    Some(PullRequest {
        number: last_name.parse().ok()?,
        title: None,
    })
}
