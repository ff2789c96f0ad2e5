//! `memory eval`: measures how well searches go.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::args::{self, EvalCommand};
use crate::base::error::Usage;
use crate::cli::progress;
use crate::cli::ui::{self, Ui};
use crate::memory::{self, Figures, Miss, Recall};

/// The width of the column that names a row.
const NAME_WIDTH: usize = 12;

pub(super) fn run(ui: &mut Ui, recall: &Recall<'_>, command: &EvalCommand) -> Result<()> {
    match command {
        EvalCommand::Run(args) => benchmark(ui, recall, args),
        EvalCommand::Report(args) => report(ui, recall, args),
        EvalCommand::Snapshot(args) => {
            memory::save_snapshot(recall, &args.name)?;
            say!(ui, Plain: format!("The present settings are `{}`.", args.name))
        }
        EvalCommand::Compare(args) => compare(ui, recall, args),
        EvalCommand::Grow(args) => match &args.case[..] {
            [] => grow(ui, recall),
            [query, answer] => keep(ui, recall, query, answer),
            _ => bail!(Usage(
                "give a query and its answer, each in quotes, or neither".into()
            )),
        },
    }
}

fn benchmark(ui: &mut Ui, recall: &Recall<'_>, args: &args::Run) -> Result<()> {
    let set = args.set.as_ref().map(|set| &*set.0);
    let benchmark = progress::counted(|progress| memory::run_benchmark(recall, set, progress))?;
    if args.json {
        return ui.json(&benchmark);
    }
    print_header(ui)?;
    print_row(ui, "lexical", &benchmark.lexical)?;
    if let Some(vector) = &benchmark.vector {
        print_row(ui, "vector", vector)?;
    }
    if let Some(fused) = &benchmark.fused {
        print_row(ui, "fused", fused)?;
    }
    // The misses that matter are those of the way in which `recall` searches.
    print_misses(ui, benchmark.fused.as_ref().unwrap_or(&benchmark.lexical))
}

fn report(ui: &mut Ui, recall: &Recall<'_>, args: &args::Report) -> Result<()> {
    let figures = memory::logged_figures(&recall.memories, None)?;
    if args.json {
        return ui.json(&figures);
    }
    print_header(ui)?;
    print_row(ui, "searches", &figures)?;
    print_misses(ui, &figures)
}

fn compare(ui: &mut Ui, recall: &Recall<'_>, args: &args::Compare) -> Result<()> {
    let before = memory::trial(recall, Some(&args.before))?;
    let after = memory::trial(recall, args.after.as_deref())?;
    if args.json {
        return ui.json(&json!({"before": before, "after": after}));
    }
    let after_name = args.after.as_deref().unwrap_or("now");
    say!(ui, Plain: ui::fit(&args.before, NAME_WIDTH), Dim: before.settings)?;
    say!(ui, Plain: ui::fit(after_name, NAME_WIDTH), Dim: after.settings)?;
    print_header(ui)?;
    print_row(ui, &args.before, &before.figures)?;
    print_row(ui, after_name, &after.figures)?;
    print_misses(ui, &after.figures)
}

fn grow(ui: &mut Ui, recall: &Recall<'_>) -> Result<()> {
    update_index(recall)?;
    let misses = memory::grow(recall)?;
    if misses.is_empty() {
        return say!(ui, Plain: "No search has missed.");
    }
    for Miss { query, answer } in &misses {
        match answer {
            Some(answer) => print_kept(ui, query, answer)?,
            None => say!(ui, Warning: "no answer  ", Plain: query)?,
        }
    }
    Ok(())
}

fn keep(ui: &mut Ui, recall: &Recall<'_>, query: &str, answer: &str) -> Result<()> {
    update_index(recall)?;
    ensure!(!answer.is_empty(), "every text holds an empty one");
    memory::keep_query(&recall.memories, query, answer)?;
    print_kept(ui, query, answer)
}

fn update_index(recall: &Recall<'_>) -> Result<()> {
    progress::counted(|progress| {
        recall.refresh(usize::MAX, progress)?;
        recall.embed(usize::MAX, progress)?;
        Ok(())
    })
}

fn print_kept(ui: &mut Ui, query: &str, answer: &str) -> Result<()> {
    say!(ui, Added: "kept       ", Plain: query, Dim: format!("  → {answer}"))
}

fn print_header(ui: &mut Ui) -> Result<()> {
    let header = format!(
        "{:NAME_WIDTH$}{:>8}{:>8}{:>10}{:>8}{:>10}",
        "", "queries", "first", "in three", "MRR", "ms"
    );
    say!(ui, Dim: header)
}

fn print_row(ui: &mut Ui, name: &str, figures: &Figures) -> Result<()> {
    let numbers = format!(
        "{:8}{:8.2}{:10.2}{:8.2}{:10.1}",
        figures.queries,
        figures.hit_rate_at_1,
        figures.hit_rate_at_3,
        figures.mrr,
        figures.milliseconds
    );
    say!(ui, Plain: ui::fit(name, NAME_WIDTH), Plain: numbers)
}

fn print_misses(ui: &mut Ui, figures: &Figures) -> Result<()> {
    for query in &figures.misses {
        say!(ui, Dim: "missed: ", Plain: query)?;
    }
    Ok(())
}
