//! Prints a branch as its prompts, for `show RANGE` and for `pr` on a terminal.

use anyhow::Result;

use super::render::{self, count};
use super::ui::{self, Label, Ui};
use crate::cost::Cost;
use crate::dialogue::{CommandStatus, Usage};
use crate::explain::{Finding, Place, Review, ReviewedPrompt};
use crate::note::{LineCounts, Note};
use crate::repo::Commit;

/// How many places are listed for one prompt or one finding.
const MOST_PLACES: usize = 6;
/// The width of the names in the summary.
const NAMES: usize = 9;

/// Prints the sums of `commits`, what deserves a look in them, and a line for each.
pub(super) fn print_summary(
    ui: &mut Ui,
    review: &Review,
    commits: &[(&Commit, Option<&Note>)],
    lines: LineCounts,
    cost: Cost,
) -> Result<()> {
    let unnoted = commits
        .iter()
        .filter(|(commit, note)| note.is_none() && commit.parents.len() < 2);
    let mut sizes = format!(
        "{}, with {}",
        commits.len(),
        count(review.prompts.len(), "prompt")
    );
    match unnoted.count() {
        0 => {}
        1 => sizes += "; 1 has no note, and counts as people's",
        many => sizes += &format!("; {many} have no note, and count as people's"),
    }
    say!(ui, Dim: format!("{:NAMES$}", "Commits"), Plain: sizes)?;
    render::share(ui, NAMES, lines.ratio(), &lines.describe())?;
    let tokens = Usage::sum(review.prompts.iter().map(|prompt| prompt.turn.usage));
    render::spending(ui, NAMES, tokens, cost)?;

    if !review.findings.is_empty() {
        say!(ui)?;
        say!(ui, Warning: "Worth a look")?;
    }
    for finding in &review.findings {
        print_finding(ui, review, finding)?;
    }
    say!(ui)?;
    for (commit, _) in commits {
        render::commit_line(ui, "", commit)?;
    }
    Ok(())
}

fn print_finding(ui: &mut Ui, review: &Review, finding: &Finding) -> Result<()> {
    say!(ui, Plain: format!("  - {}.", finding.sentence()))?;
    if let Some((number, prompt)) = review.prompt(&finding.interaction) {
        let start = format!("    prompt {number}: ");
        let reason = prompt.reason.line(ui.columns().saturating_sub(start.len()));
        say!(ui, Dim: start, Dim: reason)?;
    }
    ui.block((Label::Plain, "    "), Label::Dim, &list(&finding.places))
}

/// Prints the prompt with this `number`, the `reply` to it, and what ran after its edits.
pub(super) fn print_prompt(
    ui: &mut Ui,
    number: usize,
    prompt: &ReviewedPrompt,
    reply: Option<String>,
) -> Result<()> {
    let turn = &prompt.turn;
    let mut about = format!("  {}", render::agent_of(turn));
    if let Some(person) = &turn.author {
        about += &format!(", asked by {person}");
    }
    say!(ui)?;
    say!(ui, Commit: format!("Prompt {number}"), Dim: about)?;
    render::exchange_with(ui, "", turn, reply.as_deref(), usize::MAX)?;
    if !prompt.wrote.is_empty() {
        let lines = count(Place::count_lines(&prompt.wrote), "line");
        let wrote = format!("Wrote {lines}: {}", list(&prompt.wrote));
        ui.block((Label::Plain, "  "), Label::Dim, &wrote)?;
    }
    if prompt.removed > 0 {
        say!(ui, Dim: format!("  Removed {}", count(prompt.removed, "line")))?;
    }
    print_checks(ui, prompt)
}

fn print_checks(ui: &mut Ui, prompt: &ReviewedPrompt) -> Result<()> {
    let start = if prompt.turn.is_primary() {
        "  After its last edit: "
    } else {
        "  Ran: "
    };
    let mut has_run = false;
    for command in prompt.ran_afterwards() {
        has_run = true;
        let end = format!("  ({})", command.shown_end());
        let room = ui.columns().saturating_sub(start.len() + end.len());
        let label = match command.end {
            Some(end) if end.status == CommandStatus::Failed => Label::Warning,
            _ => Label::Dim,
        };
        let text = ui::cut(command.shown(), room);
        ui.line(&[(Label::Dim, &start), (Label::Plain, &text), (label, &end)])?;
    }
    if !has_run && prompt.turn.is_primary() && prompt.has_record_of_commands() {
        say!(ui, Dim: start, Dim: "no build, test or script is on record")?;
    }
    Ok(())
}

fn list(places: &[Place]) -> String {
    let labels: Vec<String> = places.iter().take(MOST_PLACES).map(Place::label).collect();
    match places.len() - labels.len() {
        0 => labels.join(", "),
        more => format!("{} and {more} more", labels.join(", ")),
    }
}
