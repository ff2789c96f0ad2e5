//! `memory eval`

use anyhow::{Result, bail};
use serde_json::json;

use super::args::EvalCommand;
use crate::base::error::Usage;
use crate::cli::progress;
use crate::cli::ui::{self, Ui};
use crate::memory::{self, Benchmark, Figures, Recall};

pub(super) fn run(ui: &mut Ui, recall: &Recall<'_>, command: &EvalCommand) -> Result<()> {
    match command {
        EvalCommand::Run(args) => {
            let set = args.set.as_ref().map(|set| &*set.0);
            let benchmark =
                progress::counted(|progress| memory::run_benchmark(recall, set, progress))?;
            let Benchmark {
                lexical,
                vector,
                fused,
            } = &benchmark;
            let rows = [
                ("lexical", Some(lexical)),
                ("vector", vector.as_ref()),
                ("fused", fused.as_ref()),
            ];
            let rows: Vec<_> = rows
                .into_iter()
                .filter_map(|(name, figures)| Some((name, figures?)))
                .collect();
            if args.json {
                ui.json(&benchmark)
            } else {
                table(ui, &rows)
            }
        }
        EvalCommand::Report(args) => {
            let figures = recall.memories.figures(None)?;
            if args.json {
                ui.json(&figures)
            } else {
                table(ui, &[("searches", &figures)])
            }
        }
        EvalCommand::Snapshot(args) => {
            recall.snapshot(&args.name)?;
            say!(ui, Plain: format!("The present settings are `{}`.", args.name))
        }
        EvalCommand::Compare(args) => {
            let [before, after] = [
                recall.under(Some(&args.before))?,
                recall.under(args.after.as_deref())?,
            ];
            if args.json {
                let [before, after] = [before, after]
                    .map(|(settings, figures)| json!({"settings": settings, "figures": figures}));
                return ui.json(&json!({"before": before, "after": after}));
            }
            let names = [args.before.as_str(), args.after.as_deref().unwrap_or("now")];
            for (name, settings) in names.iter().zip([&before.0, &after.0]) {
                say!(ui, Plain: ui::fit(name, 12), Dim: settings)?;
            }
            table(ui, &[(names[0], &before.1), (names[1], &after.1)])
        }
        EvalCommand::Grow(args) => {
            let given = match &args.case[..] {
                [] => None,
                [query, answer] => Some((query.as_str(), answer.as_str())),
                _ => bail!(Usage(
                    "give a query and its answer, each in quotes, or neither".into()
                )),
            };
            progress::counted(|progress| {
                let _ = recall.refresh(usize::MAX, progress)?;
                recall.embed(usize::MAX, progress)
            })?;
            let cases = memory::grow(recall, given)?;
            cases
                .is_empty()
                .then(|| say!(ui, Plain: "No search has missed."))
                .transpose()?;
            cases.iter().try_for_each(|(query, answer)| match answer {
                Some(answer) => {
                    say!(ui, Added: "kept       ", Plain: query, Dim: format!("  → {answer}"))
                }
                None => say!(ui, Warning: "no answer  ", Plain: query),
            })
        }
    }
}

/// The misses are those of the last row.
fn table(ui: &mut Ui, rows: &[(&str, &Figures)]) -> Result<()> {
    say!(ui, Dim: format!("{:12}{:>8}{:>8}{:>10}{:>8}{:>10}", "", "queries", "first", "in three", "MRR", "ms"))?;
    for (
        name,
        Figures {
            queries,
            hit_rate_at_1,
            hit_rate_at_3,
            mrr,
            milliseconds,
            ..
        },
    ) in rows
    {
        say!(
            ui,
            Plain: ui::fit(name, 12),
            Plain: format!("{queries:8}{hit_rate_at_1:8.2}{hit_rate_at_3:10.2}{mrr:8.2}{milliseconds:10.1}")
        )?;
    }
    rows.last()
        .iter()
        .flat_map(|(_, figures)| &figures.misses)
        .try_for_each(|query| say!(ui, Dim: "missed: ", Plain: query))
}
