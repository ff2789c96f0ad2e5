//! What the release build costs, each time as a ratio to git doing like work in the same run.
//!
//! `cargo bench` runs every group, and `cargo bench -- NAME…` some. `docs/speed.md` has the method
//! and the figures.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod aging;
mod commits;
mod editor;
mod events;
mod features;
mod pushes;
mod reading;
mod rig;

const GROUPS: &[(&str, fn())] = &[
    ("events", events::events),
    ("shell", events::shell),
    ("transcript", events::transcript),
    ("commit", commits::commit),
    ("record", commits::record),
    ("rebase", commits::rebase),
    ("push", pushes::push),
    ("waiting", aging::waiting),
    ("sessions", aging::sessions),
    ("disk", aging::disk),
    ("shared-prompts", aging::shared_prompts),
    ("surviving", aging::surviving),
    ("notes", reading::notes),
    ("blame", reading::blame),
    ("story", reading::story),
    ("editor", editor::editor),
    ("dashboard", features::dashboard),
    ("usage", features::usage),
    ("memory", features::memory),
];

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    println!("| Work | Baseline | Ratio | Times in ms | Peak memory |\n|---|---|---|---|---|");
    for (_, run) in GROUPS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        run();
    }
}
