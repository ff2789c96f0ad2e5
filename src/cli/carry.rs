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
use crate::repo::Oid;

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
    let revisions = |rev: &String| {
        let missing = "a forge keeps a merged branch: try `git fetch origin refs/pull/N/head`, with \
            `--unshallow` in a shallow clone";
        repo.parse_revisions(&[rev])
            .map_err(|error| anyhow::anyhow!(error::causes(&error)))
            .context(hint(missing))
    };
    progress::during("Carrying notes", || {
        match (&args.from, &args.to, &args.map) {
            (Some(from), Some(to), None) => {
                let to = revisions(to)?;
                recorder.carry(&revisions(from)?, &to)?;
                pull_in(from).map_or(Ok(()), |pull| recorder.name_pull(&to, &pull))
            }
            (None, None, Some(map)) => recorder.carry_pairs(&read_map(&map.0)?),
            (None, None, None) => recorder.carry_by_change(),
            _ => bail!(Usage("give --from with --to, or --map, or neither".into())),
        }
    })?;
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

/// A commit that was filtered out has zeros for its new id, and a first line may name the columns.
fn read_map(file: &Path) -> Result<Vec<(Oid, Oid)>> {
    let text =
        std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut pairs = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["old", "new"] => {}
            [_, new] if new.bytes().all(|digit| digit == b'0') => {}
            ref ids => {
                let pair = <[&str; 2]>::try_from(ids)
                    .ok()
                    .and_then(|[old, new]| Oid::parse(old).zip(Oid::parse(new)));
                pairs.push(pair.with_context(|| {
                    format!(
                        "line {number} of {} is not two full commit ids",
                        file.display()
                    )
                })?);
            }
        }
    }
    Ok(pairs)
}

/// The pull request that a range ends at: `main..refs/pull/12/head`, or `…/merge-requests/12/head`.
fn pull_in(range: &str) -> Option<PullRequest> {
    let number = range
        .strip_suffix("/head")?
        .rsplit('/')
        .next()?
        .parse()
        .ok()?;
    Some(PullRequest {
        number,
        title: None,
    })
}
