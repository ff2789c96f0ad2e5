mod commits;
mod diffs;
mod edits;
mod formatting;
mod models;

use super::{Claim, Outcome, Owners, Text, Trace, attribute};

/// The author of a line that no agent wrote.
const PERSON: char = '.';

/// Plays `versions`, each an author and a text, and commits the last on top of the first.
fn commit(versions: &[(char, &str)]) -> Outcome<char> {
    let parent = Text::new(versions[0].1);
    let mut text = parent.clone();
    let mut owners = Owners::none(text.len());
    for &(author, next) in &versions[1..] {
        let next = Text::new(next);
        let trace = Trace::new(&text, &next);
        let agent = (author != PERSON).then_some(author);
        owners = owners.follow(&trace, agent).0;
        for block in &trace.fresh {
            owners.set(block.lines(), agent);
        }
        text = next;
    }
    let claim = Claim {
        text: &text,
        owners,
    };
    attribute(&[parent], &text, &[claim])
}

/// For each line of the last of `versions`, the agent that [`commit`] finds, or else [`PERSON`].
fn authors(versions: &[(char, &str)]) -> String {
    let outcome = commit(versions);
    let line_count = versions[versions.len() - 1].1.lines().count();
    (0..line_count)
        .map(|line| outcome.owners.get(line).unwrap_or(PERSON))
        .collect()
}

/// The lines of `new` that have no origin in `old`.
fn fresh_lines<'a>(old: &str, new: &'a str) -> Vec<&'a str> {
    let trace = Trace::new(&Text::new(old), &Text::new(new));
    let lines = new.lines().zip(trace.origins);
    lines
        .filter_map(|(line, origin)| origin.is_none().then_some(line))
        .collect()
}
