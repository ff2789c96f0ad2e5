//! `show RANGE`

use anyhow::Result;
use serde_json::json;

use super::ui::{self, Ui};
use super::{changes, review};
use crate::base::json::Value;
use crate::explain::{self, Part, Prices, Reader, Review, Share};
use crate::note::{Exclusions, LineCounts, Note};
use crate::repo::{Commit, Oid, Repo, Revisions};

pub(super) fn run(repo: &Repo, revisions: &Revisions, has_diff: bool, is_json: bool) -> Result<()> {
    let noted = Reader::open(repo)?.read(&repo.list(revisions, usize::MAX)?)?;
    let exclusions = Exclusions::of(repo)?;
    let mut commits: Vec<(&Commit, Option<&Note>)> = Vec::new();
    let mut lines = LineCounts::default();
    let mut parts: Vec<(Oid, Part)> = Vec::new();
    for one in &noted {
        if let Err(error) = &one.note {
            ui::warn(error);
        }
        let commit = &one.commit;
        let note = one.readable();
        commits.push((commit, note));
        lines += Share::of(repo, &exclusions, commit, note)?.sum();
        // What a merge brings is in the commits that it joins.
        if has_diff && commit.parents.len() < 2 {
            let own = explain::parts(commit.id, note, repo.commit_diff(commit)?, |_| true);
            parts.extend(own.into_iter().map(|part| (commit.id, part)));
        }
    }
    let review = Review::of(repo, &commits)?;
    let cost = review.cost(&Prices::of(Some(repo)))?;

    let mut ui = Ui::paged(repo);
    if is_json {
        let commits = commits
            .iter()
            .map(|(commit, note)| json!({"commit": commit.id, "note": note}));
        let mut value = json!({
            "commits": commits.collect::<Vec<_>>(),
            "lines": lines,
            "cost": cost.dollars,
            "unpriced_tokens": cost.unpriced_tokens,
            "review": review,
        });
        if has_diff {
            value["changes"] = parts.iter().map(part_to_json).collect();
        }
        ui.json(&value)?;
    } else if commits.is_empty() {
        say!(ui, Plain: "The range has no commits.")?;
    } else {
        review::print_summary(&mut ui, &review, &commits, lines, cost)?;
        print_prompts(&mut ui, &review, parts)?;
    }
    ui.finish()
}

fn part_to_json((commit, part): &(Oid, Part)) -> Value {
    let mut value = changes::to_json(part);
    value["commit"] = json!(commit);
    value
}

/// Prints each prompt above its own `parts`, and then the parts that no prompt made.
fn print_prompts(ui: &mut Ui, review: &Review, mut parts: Vec<(Oid, Part)>) -> Result<()> {
    for (number, prompt) in (1..).zip(&review.prompts) {
        review::print_prompt(ui, number, prompt, prompt.turn.response.clone())?;
        for (commit, part) in parts.extract_if(.., |(_, part)| part.is_of(&prompt.turn)) {
            changes::print_whole(ui, &part, &format!("  in {}", commit.short()))?;
        }
    }
    if !parts.is_empty() {
        say!(ui)?;
        say!(ui, Commit: "No prompt")?;
    }
    for (commit, part) in parts {
        changes::print_whole(ui, &part, &format!("  in {}", commit.short()))?;
    }
    Ok(())
}
