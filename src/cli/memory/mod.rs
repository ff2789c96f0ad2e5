//! `memory`

mod args;
mod eval;

use std::io::Read;

use anyhow::{Result, ensure};
use serde_json::json;

pub(super) use self::args::Args;
use self::args::{Command, ModelCommand};
use super::ui::{self, Label, Ui};
use super::{progress, render};
use crate::base::error::Usage;
use crate::base::json::{self, Value};
use crate::base::words::{count, one_line};
use crate::capture::MemoryRequest;
use crate::memory::{self, DEFAULT_MODEL, Draft, Memories, Memory, Recall};
use crate::repo::Repo;

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_reading().ok();
    let (repo, mut ui) = (repo.as_ref(), Ui::new(repo.as_ref()));
    let open = || {
        Memories::open(repo).inspect(|memories| {
            memories
                .notices
                .iter()
                .for_each(|notice| ui::complain("warning", notice));
        })
    };
    let change = |ui: &mut Ui, id: &str, change: &dyn Fn(&Memories<'_>, Memory) -> Result<()>| {
        let memories = open()?;
        change(&memories, memories.find(id)?)?;
        line(ui, &memories.find(id)?)
    };
    let paths = |typed: Vec<super::args::TypedPath>| {
        typed.into_iter().map(|path| path.0).collect::<Vec<_>>()
    };
    match args.command {
        Command::Add(args) => {
            let text = args.text.join(" ");
            let kind = args.kind.unwrap_or_default();
            let draft = Draft {
                text,
                kind,
                tags: args.tag,
                global: args.global,
                team: args.team,
                ..Draft::default()
            };
            line(&mut ui, &open()?.add(draft)?)?;
        }
        Command::List(args) => {
            let mut all = open()?.all()?;
            all.retain(|memory| args.tier.is_none_or(|tier| tier == memory.tier));
            match &all[..] {
                all if args.json => ui.json(&json!({"memories": all}))?,
                [] => {
                    say!(ui, Plain: "There are no memories. `git agentnote memory add TEXT` saves one.")?;
                }
                all => all.iter().try_for_each(|memory| line(&mut ui, memory))?,
            }
        }
        Command::Show(args) => show(&mut ui, &open()?, &args.id, args.json)?,
        Command::Edit(args) => {
            ensure!(
                !args.text.is_empty() || args.kind.is_some() || !args.tag.is_empty(),
                Usage("give a new text, --type or --tag".into())
            );
            change(&mut ui, &args.id, &|memories, old| {
                let text = if args.text.is_empty() {
                    old.text
                } else {
                    args.text.join(" ")
                };
                let tags = if args.tag.is_empty() {
                    old.tags
                } else {
                    args.tag.clone()
                };
                memories.edit(&Memory {
                    text,
                    tags,
                    kind: args.kind.unwrap_or(old.kind),
                    ..old
                })
            })?;
        }
        Command::Remove(args) => {
            Recall::with(repo, |recall| {
                recall.remove(&recall.memories.find(&args.id)?)
            })?;
            say!(ui, Plain: "Removed.")?;
        }
        Command::Promote(args) => change(&mut ui, &args.id, &|all, one| {
            all.place(&one, one.tier.next(true), one.pinned)
        })?,
        Command::Demote(args) => change(&mut ui, &args.id, &|all, one| {
            all.place(&one, one.tier.next(false), one.pinned)
        })?,
        Command::Pin(args) => change(&mut ui, &args.id, &|all, one| {
            all.place(&one, one.tier, !args.off)
        })?,
        Command::Identity(args) => {
            let memories = open()?;
            args.text
                .map(|text| memories.set_identity(&text))
                .transpose()?;
            let identity = memories.identity()?.filter(|text| !text.is_empty());
            let said = identity
                .as_deref()
                .unwrap_or("Agents are told nothing about you.");
            if args.json {
                ui.json(&json!({"identity": identity}))
            } else {
                ui.block((Label::Plain, ""), Label::Plain, said)
            }?;
        }
        Command::Import(args) => {
            let imported = memory::import(&open()?, &paths(args.sources))?;
            for (file, new) in &imported {
                say!(ui, Plain: format!("{new:5} new from {}", file.display()))?;
            }
            if imported.is_empty() {
                say!(ui, Plain: "No memory file was found.")?;
            }
            if imported.iter().any(|(_, new)| *new > 0) {
                ui.flush()?;
                index(repo)?;
            }
        }
        Command::Export(args::Export {}) => export(&mut ui, &open()?)?,
        Command::Ingest(args) => {
            ensure!(
                !args.paths.is_empty(),
                Usage("name a file or a folder".into())
            );
            let documents = open()?.ingest(&paths(args.paths), args.collection.as_deref())?;
            index(repo)?;
            say!(ui, Plain: format!("Took in {}.", count(documents, "document")))?;
        }
        Command::Status(args) => {
            let status = Recall::with(repo, |recall| {
                let _ = progress::counted(|progress| recall.refresh(usize::MAX, progress))?;
                recall.status()
            })?;
            if args.json {
                ui.json(&status)
            } else {
                print_status(&mut ui, &status)
            }?;
        }
        Command::Index(args::Index {}) => say!(ui, Plain: index(repo)?)?,
        Command::Model(args::Model {
            command: ModelCommand::Install(args),
        }) => {
            let name = args.name.as_deref().unwrap_or(DEFAULT_MODEL);
            progress::counted(|progress| memory::install_model(name, progress))?;
            say!(ui, Plain: format!("Installed {name}."))?;
            ui.flush()?;
            say!(ui, Plain: index(repo)?)?;
        }
        Command::Eval(args) => {
            Recall::with(repo, |recall| eval::run(&mut ui, recall, &args.command))?;
        }
        Command::Hook(args::Hook {}) => {
            let mut input = Vec::new();
            std::io::stdin().read_to_end(&mut input)?;
            let repo = super::open_for_reading()?;
            match json::parse(&input)? {
                MemoryRequest::Brief(moment) => ui.json(&memory::brief(&repo, &moment)?)?,
                MemoryRequest::ListSummarised => {
                    ui.json(&Memories::open(Some(&repo))?.summarised()?)?;
                }
                MemoryRequest::DropForgotten => {
                    let is_whole = Recall::with(Some(&repo), |recall| {
                        recall.refresh(usize::MAX, &|_, _, _| ())
                    })?;
                    ui.json(&is_whole)?;
                }
            }
        }
    }
    ui.finish()
}

fn index(repo: Option<&Repo>) -> Result<&'static str> {
    let is_done = Recall::with(repo, |recall| {
        progress::counted(|progress| memory::keep_up(recall, progress))
    })?;
    Ok(if is_done {
        "The index is up to date."
    } else {
        "Another process is bringing the index up to date."
    })
}

fn export(ui: &mut Ui, memories: &Memories<'_>) -> Result<()> {
    let identity = memories.identity()?.filter(|text| !text.is_empty());
    let lines = memories.all()?.into_iter().map(|Memory { text, kind, tags, scope, tier, pinned, .. }| {
        json!({"content": text, "type": kind, "tags": tags, "scope": scope, "tier": tier, "pinned": pinned})
    });
    let identity = identity.map(|text| json!({"content": text, "type": "identity"}));
    lines
        .chain(identity)
        .try_for_each(|line| ui.json_text(&line.to_string()))
}

fn line(ui: &mut Ui, memory: &Memory) -> Result<()> {
    let tier = format!(
        " {:5}",
        format!(
            "{}{}",
            memory.tier.name(),
            if memory.pinned { "*" } else { "" }
        )
    );
    let text = ui::cut(
        &one_line(&memory.text, 400),
        ui.width
            .map_or(400, |width| width.saturating_sub(35).max(20)),
    );
    say!(
        ui,
        Commit: memory.id.get(..8).unwrap_or(&memory.id),
        Agent: tier,
        Dim: format!(" {:7} {:10} ", memory.scope, memory.kind.name()),
        Plain: text
    )
}

fn show(ui: &mut Ui, memories: &Memories<'_>, id: &str, as_json: bool) -> Result<()> {
    let memory = memories.find(id)?;
    let moves = memories.moves(&memory)?;
    if as_json {
        let mut whole = json!(memory);
        whole["moves"] = moves
            .iter()
            .map(|(time, tier, reason)| json!({"time": time, "tier": tier, "reason": reason}))
            .collect();
        return ui.json(&whole);
    }
    let pinned = if memory.pinned { ", pinned" } else { "" };
    say!(
        ui,
        Commit: memory.id,
        Plain: format!("  {} {}", memory.scope, memory.kind.name()),
        Dim: format!("  {}", memory.tags.join(", "))
    )?;
    say!(
        ui,
        Agent: format!("{}{pinned}", memory.tier.name()),
        Dim: format!("  score {:.2}, recalled {}", memory.score, count(memory.uses, "time"))
    )?;
    say!(ui)?;
    ui.block((Label::Plain, "  "), Label::Plain, &memory.text)?;
    say!(ui)?;
    say!(ui, Dim: render::local(memory.created), Plain: "  saved")?;
    moves.iter().try_for_each(
        |(time, tier, reason)| say!(ui, Dim: render::local(*time), Plain: format!("  to {tier} ({reason})")),
    )
}

fn print_status(ui: &mut Ui, status: &Value) -> Result<()> {
    let counts = |name: &str| {
        status[name]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, count)| format!("{count} {key}"))
            .collect::<Vec<_>>()
    };
    let waiting = status["unembedded"]
        .as_u64()
        .filter(|left| *left > 0)
        .map(|left| {
            format!(
                "{} to embed: run `git agentnote memory index`",
                count(left, "text")
            )
        });
    let model =
        json::text(&status["model"]).unwrap_or("none, so searches go by words alone".to_owned());
    let changed = json::items(&status["changed_documents"])
        .iter()
        .filter_map(json::text)
        .collect();
    let rows = [
        ("Model", [model].into_iter().chain(waiting).collect()),
        ("Memories", counts("memories")),
        ("Indexed", counts("indexed")),
        ("Documents", counts("collections")),
        ("Changed", changed),
    ];
    rows.into_iter().try_for_each(|(name, items)| {
        say!(
            ui,
            Dim: format!("{name:11}"),
            Plain: if items.is_empty() { "none".to_owned() } else { items.join(", ") }
        )
    })
}
