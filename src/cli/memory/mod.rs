//! `memory`: looks after memories, documents and the search index.
//!
//! [`args`] declares the commands, and [`help`] lists them. Each has one function here, but for
//! those of [`eval`]. [`print`] has what they show. Outside a repository they work on the memories
//! that hold in every project.

mod args;
mod eval;
mod help;
mod print;

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use self::args::{Command, ModelCommand};
pub(super) use self::help::Args;
use super::args::TypedPath;
use super::progress;
use super::ui::{self, Label, Ui};
use crate::base::error::Usage;
use crate::base::json;
use crate::base::words::count;
use crate::capture::MemoryRequest;
use crate::memory::{self, DEFAULT_MODEL, Draft, Memories, Recall, Tier};
use crate::repo::Repo;

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_if_any().map(super::for_reading);
    let repo = repo.as_ref();
    let mut ui = Ui::new(repo);
    let done = run_command(&mut ui, repo, args.command);
    warn_of_damage();
    done?;
    ui.finish()
}

fn run_command(ui: &mut Ui, repo: Option<&Repo>, command: Command) -> Result<()> {
    match command {
        Command::Add(args) => add(ui, repo, args),
        Command::List(args) => list(ui, repo, &args),
        Command::Show(args) => show(ui, repo, &args),
        Command::Edit(args) => edit(ui, repo, args),
        Command::Remove(args) => remove(ui, repo, &args.id),
        Command::Promote(args) => move_to_tier(ui, repo, &args.id, Tier::warmer),
        Command::Demote(args) => move_to_tier(ui, repo, &args.id, Tier::colder),
        Command::Pin(args) => pin(ui, repo, &args),
        Command::Identity(args) => identity(ui, repo, &args),
        Command::Import(args) => import(ui, repo, args),
        Command::Export(args::Export {}) => export(ui, repo),
        Command::Ingest(args) => ingest(ui, repo, args),
        Command::Status(args) => status(ui, repo, &args),
        Command::Index(args::Index {}) => index(ui, repo),
        Command::Model(args) => match args.command {
            ModelCommand::Install(args) => install_model(ui, repo, &args),
        },
        Command::Eval(args) => Recall::with(repo, |recall| eval::run(ui, recall, &args.command)),
        Command::Hook(args::Hook {}) => answer_hook(ui),
    }
}

/// Tells of memories that were found damaged. A hook may have been the first to find that, with
/// nobody to tell, so this goes by the files that it has left.
pub(super) fn warn_of_damage() {
    for file in Memories::set_aside() {
        let warning = format!(
            "the memories were damaged, and are set aside in {}; move or delete that to end this warning",
            file.display()
        );
        ui::complain("warning", &warning);
    }
}

fn add(ui: &mut Ui, repo: Option<&Repo>, args: args::Add) -> Result<()> {
    let memory = Memories::open(repo)?.add(Draft {
        text: args.text.join(" "),
        kind: args.kind.unwrap_or_default(),
        tags: args.tag,
        global: args.global,
        team: args.team,
        ..Draft::default()
    })?;
    print::line(ui, &memory)
}

fn list(ui: &mut Ui, repo: Option<&Repo>, args: &args::List) -> Result<()> {
    let mut all = Memories::open(repo)?.all()?;
    if let Some(tier) = args.tier {
        all.retain(|memory| memory.tier == tier);
    }
    if args.json {
        return ui.json(&json!({"memories": all}));
    }
    if all.is_empty() {
        return say!(ui, Plain: "There are no memories. `git agentnote memory add TEXT` saves one.");
    }
    for memory in &all {
        print::line(ui, memory)?;
    }
    Ok(())
}

fn show(ui: &mut Ui, repo: Option<&Repo>, args: &args::Show) -> Result<()> {
    let memories = Memories::open(repo)?;
    let memory = memories.find(&args.id)?;
    let moves = memories.moves(&memory)?;
    if args.json {
        let mut whole = json!(memory);
        whole["moves"] = json!(moves);
        return ui.json(&whole);
    }
    print::details(ui, &memory, &moves)
}

fn edit(ui: &mut Ui, repo: Option<&Repo>, args: args::Edit) -> Result<()> {
    ensure!(
        !args.text.is_empty() || args.kind.is_some() || !args.tag.is_empty(),
        Usage("give a new text, --type or --tag".into())
    );
    let memories = Memories::open(repo)?;
    let mut memory = memories.find(&args.id)?;
    if !args.text.is_empty() {
        memory.text = args.text.join(" ");
    }
    if let Some(kind) = args.kind {
        memory.kind = kind;
    }
    if !args.tag.is_empty() {
        memory.tags = args.tag;
    }
    memories.edit(&memory)?;
    // It is read again, since what was saved has lost its secrets.
    print::line(ui, &memories.find(&args.id)?)
}

fn remove(ui: &mut Ui, repo: Option<&Repo>, id: &str) -> Result<()> {
    Recall::with(repo, |recall| recall.remove(&recall.memories.find(id)?))?;
    say!(ui, Plain: "Removed.")
}

/// Moves a memory to the tier that `step` gives for its present one.
fn move_to_tier(ui: &mut Ui, repo: Option<&Repo>, id: &str, step: fn(Tier) -> Tier) -> Result<()> {
    let memories = Memories::open(repo)?;
    let memory = memories.find(id)?;
    memories.place(&memory, step(memory.tier), memory.pinned)?;
    print::line(ui, &memories.find(id)?)
}

fn pin(ui: &mut Ui, repo: Option<&Repo>, args: &args::Pin) -> Result<()> {
    let memories = Memories::open(repo)?;
    let memory = memories.find(&args.id)?;
    memories.place(&memory, memory.tier, !args.off)?;
    print::line(ui, &memories.find(&args.id)?)
}

fn identity(ui: &mut Ui, repo: Option<&Repo>, args: &args::Identity) -> Result<()> {
    let memories = Memories::open(repo)?;
    if let Some(text) = &args.text {
        memories.set_identity(text)?;
    }
    let identity = stated_identity(&memories)?;
    if args.json {
        return ui.json(&json!({"identity": identity}));
    }
    let text = identity
        .as_deref()
        .unwrap_or("Agents are told nothing about you.");
    ui.block((Label::Plain, ""), Label::Plain, text)
}

/// Returns who the person is, unless they were never asked or have declined to say.
fn stated_identity(memories: &Memories<'_>) -> Result<Option<String>> {
    Ok(memories.identity()?.filter(|text| !text.is_empty()))
}

fn import(ui: &mut Ui, repo: Option<&Repo>, args: args::Import) -> Result<()> {
    let imported = memory::import(&Memories::open(repo)?, &plain_paths(args.sources))?;
    if imported.is_empty() {
        return say!(ui, Plain: "No memory file was found.");
    }
    for one in &imported {
        say!(ui, Plain: format!("{:5} new from {}", one.new, one.file.display()))?;
    }
    if imported.iter().any(|one| one.new > 0) {
        // Indexing may take a while.
        ui.flush()?;
        keep_up(repo)?;
    }
    Ok(())
}

/// Prints each memory, and then the identity, as the lines of JSON that `import` reads.
fn export(ui: &mut Ui, repo: Option<&Repo>) -> Result<()> {
    let memories = Memories::open(repo)?;
    for memory in memories.all()? {
        let line = json!({
            "content": memory.text,
            "type": memory.kind,
            "tags": memory.tags,
            "scope": memory.scope,
            "tier": memory.tier,
            "pinned": memory.pinned,
        });
        ui.json_text(&line.to_string())?;
    }
    if let Some(identity) = stated_identity(&memories)? {
        ui.json_text(&json!({"content": identity, "type": "identity"}).to_string())?;
    }
    Ok(())
}

fn ingest(ui: &mut Ui, repo: Option<&Repo>, args: args::Ingest) -> Result<()> {
    ensure!(
        !args.paths.is_empty(),
        Usage("name a file or a folder".into())
    );
    let paths = plain_paths(args.paths);
    let documents = memory::ingest(&Memories::open(repo)?, &paths, args.collection.as_deref())?;
    keep_up(repo)?;
    say!(ui, Plain: format!("Took in {}.", count(documents, "document")))
}

fn plain_paths(typed: Vec<TypedPath>) -> Vec<PathBuf> {
    typed.into_iter().map(|path| path.0).collect()
}

fn status(ui: &mut Ui, repo: Option<&Repo>, args: &args::Status) -> Result<()> {
    let status = Recall::with(repo, |recall| {
        progress::counted(|progress| recall.refresh(usize::MAX, progress))?;
        recall.status()
    })?;
    if args.json {
        ui.json(&status)
    } else {
        print::status(ui, &status)
    }
}

fn index(ui: &mut Ui, repo: Option<&Repo>) -> Result<()> {
    if keep_up(repo)? {
        say!(ui, Plain: "The index is up to date.")
    } else {
        say!(ui, Plain: "Another process is bringing the index up to date.")
    }
}

/// Brings the index up to date, and shows the progress. Returns false if another process is at it.
fn keep_up(repo: Option<&Repo>) -> Result<bool> {
    Recall::with(repo, |recall| {
        progress::counted(|progress| memory::keep_up(recall, progress))
    })
}

fn install_model(ui: &mut Ui, repo: Option<&Repo>, args: &args::Install) -> Result<()> {
    let name = args.name.as_deref().unwrap_or(DEFAULT_MODEL);
    progress::counted(|progress| memory::install_model(name, progress))?;
    say!(ui, Plain: format!("Installed {name}."))?;
    ui.flush()?;
    index(ui, repo)
}

/// Answers the request on standard input, as JSON. The program that runs hooks has no SQLite, and
/// so asks this one.
fn answer_hook(ui: &mut Ui) -> Result<()> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let repo = super::open_for_reading()?;
    match json::parse(&input)? {
        MemoryRequest::Brief(moment) => ui.json(&memory::brief(&repo, &moment)?),
        MemoryRequest::ListSummarised => {
            let memories = Memories::open(Some(&repo))?;
            ui.json(&memory::summarised(&memories)?)
        }
        // A refresh begins by dropping what has been forgotten.
        MemoryRequest::DropForgotten => {
            let is_whole = Recall::with(Some(&repo), |recall| {
                recall.refresh(usize::MAX, &|_, _, _| ())
            })?;
            ui.json(&is_whole)
        }
    }
}
