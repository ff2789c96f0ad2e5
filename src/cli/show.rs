//! `show`

use anyhow::{Context, Result};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::render::{self, count};
use super::ui::{self, Ui};
use crate::base::error::hint;
use crate::dialogue::CommandEnd;
use crate::dialogue::Usage;
use crate::explain::{self, Excerpt, Reader};
use crate::note::Interaction;
use crate::note::{File, LineCounts, Method, Note};

/// Show a commit's note: who wrote it, and the conversation.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "show", help_triggers("--help"))]
pub(super) struct Args {
    /// the commit (default: HEAD)
    #[argh(positional)]
    rev: Option<String>,
    /// put each prompt above the lines that it wrote
    #[argh(switch)]
    diff: bool,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_answering()?;
    let commit = repo.commit(repo.parse_commit(args.rev.as_deref().unwrap_or("HEAD"))?)?;
    let raw = format!(
        "`git notes --ref=agentnote show {}` prints it as it is",
        commit.id.short()
    );
    let note = Reader::open(&repo)?.note(commit.id).context(hint(raw))?;
    let mut ui = Ui::paged(&repo);
    if args.json {
        ui.json(&json!({"commit": commit.id, "note": note}))?;
        return ui.finish();
    }
    render::commit_line(&mut ui, "", &commit)?;
    say!(ui)?;
    let Some(note) = note else {
        say!(ui, Plain: "This commit has no note: no agent's work in it was recorded.")?;
        return ui.finish();
    };
    print_summary(&mut ui, &note)?;
    print_files(&mut ui, &note.files)?;
    let excerpts = if args.diff {
        explain::excerpts(&repo, &commit, Some(&note))?
    } else {
        Vec::new()
    };
    print_conversation(&mut ui, &note, &excerpts)?;
    ui.finish()
}

fn print_summary(ui: &mut Ui, note: &Note) -> Result<()> {
    say!(ui, Dim: "Agent    ", Agent: render::agent(note.agent.as_deref(), note.model.as_deref()))?;
    say!(ui, Dim: "Session  ", Plain: note.session_id)?;
    let of = match note.attribution.lines {
        Some(lines) if note.attribution.method != Method::File => lines.describe(),
        _ if note.attribution.method == Method::None => LineCounts::default().describe(),
        _ => {
            let counted: Vec<&File> = note.files.iter().filter(|file| file.counts()).collect();
            let by_ai = counted.iter().filter(|file| file.by_ai).count();
            format!("{by_ai} of {}", count(counted.len(), "file"))
        }
    };
    match note.ratio() {
        Some(ratio) => say!(
            ui,
            Dim: "Share    ",
            Agent: render::bar(ratio, 20),
            Strong: format!(" {ratio}%"),
            Plain: format!("  {of}")
        )?,
        None => say!(ui, Dim: "Share    ", Plain: of)?,
    }
    let usage = Usage::sum(
        note.interactions
            .iter()
            .map(|interaction| interaction.usage),
    );
    usage.map_or(
        Ok(()),
        |usage| say!(ui, Dim: "Tokens   ", Plain: render::tokens(usage)),
    )
}

fn print_files(ui: &mut Ui, files: &[File]) -> Result<()> {
    say!(ui)?;
    let width = files
        .iter()
        .map(|file| file.path.width())
        .filter(|&width| width <= 56)
        .max()
        .unwrap_or(0);
    for file in files {
        let who = authors(file);
        let lines = |sign, number: Option<u64>| {
            number
                .map(|number| format!(" {:>5}", format!("{sign}{number}")))
                .unwrap_or_default()
        };
        let left_out = match (file.generated, file.ai_ratio_excluded) {
            (true, _) => "  generated",
            (_, true) => "  not counted",
            _ => "",
        };
        let is_alone = file.added.is_none() && who.is_empty() && left_out.is_empty();
        let path = if is_alone {
            file.path.clone()
        } else {
            ui::fit(&file.path, width.max(file.path.width()))
        };
        say!(
            ui,
            Plain: format!("  {path}"),
            Added: lines('+', file.added),
            Removed: lines('-', file.deleted),
            Agent: who,
            Dim: left_out
        )?;
    }
    Ok(())
}

/// What is not a person's in `file`.
fn authors(file: &File) -> String {
    let mut text = match file.ai_added() {
        0 if file.by_ai => "  agent".to_owned(),
        0 => String::new(),
        lines => format!("  agent: {}", count(lines, "line")),
    };
    for (name, lines) in [
        ("unsure", file.unsure_lines()),
        ("formatted or moved", file.carried_lines()),
    ] {
        if lines > 0 {
            text += &format!("  {name}: {}", count(lines, "line"));
        }
    }
    text
}

fn print_conversation(ui: &mut Ui, note: &Note, excerpts: &[Excerpt]) -> Result<()> {
    for (number, interaction) in (1..).zip(&note.interactions) {
        let mut about = Vec::new();
        if interaction.session_id.is_some() || interaction.model.is_some() {
            let whole = note.spelled_out(interaction);
            about.push(render::agent(
                whole.agent.as_deref(),
                whole.model.as_deref(),
            ));
        }
        about.extend(
            interaction
                .session_id
                .as_ref()
                .map(|session| format!("session {session}")),
        );
        match &interaction.files_touched[..] {
            [] => {}
            files @ [_, _, _, _, ..] => {
                about.push(format!("edited {}", count(files.len(), "file")));
            }
            files => about.push(format!("edited {}", files.join(", "))),
        }
        about.extend(
            (!interaction.id.as_str().is_empty()).then(|| format!("id {}", interaction.id)),
        );
        say!(ui)?;
        say!(
            ui,
            Commit: format!("Prompt {number}"),
            Dim: about.iter().map(|part| format!("  {part}")).collect::<String>()
        )?;
        render::exchange(ui, "", interaction, usize::MAX)?;
        print_commands(ui, note, interaction)?;
        print_excerpts(
            ui,
            excerpts
                .iter()
                .filter(|excerpt| excerpt.interaction.as_ref() == Some(&interaction.id)),
        )?;
    }
    let mut rest = excerpts
        .iter()
        .filter(|excerpt| excerpt.interaction.is_none())
        .peekable();
    if rest.peek().is_some() {
        say!(ui)?;
        say!(ui, Commit: "No prompt")?;
    }
    print_excerpts(ui, rest)
}

fn print_commands(ui: &mut Ui, note: &Note, turn: &Interaction) -> Result<()> {
    if let Some(earlier) = turn.earlier_commands {
        say!(ui, Dim: format!("$ … {} before these", count(earlier, "command")))?;
    }
    for command in &turn.commands {
        let mut about = Vec::from_iter(command.end.map(CommandEnd::words));
        if note.names_command(&command.id) {
            about.push("unsure lines changed while this ran".to_owned());
        }
        let about = if about.is_empty() {
            String::new()
        } else {
            format!("  ({})", about.join("; "))
        };
        say!(ui, Dim: "$ ", Plain: command.shown(), Dim: about)?;
    }
    Ok(())
}

fn print_excerpts<'a>(ui: &mut Ui, excerpts: impl Iterator<Item = &'a Excerpt>) -> Result<()> {
    let mut last = None;
    for excerpt in excerpts {
        if last.replace(&excerpt.path) == Some(&excerpt.path) {
            say!(ui, Dim: "      ⋮")?;
        } else {
            say!(ui)?;
            say!(ui, Strong: format!("  {}", excerpt.path))?;
        }
        for line in &excerpt.lines {
            match line.number {
                Some(number) => {
                    say!(ui, Dim: format!("{number:7} "), Added: format!("+{}", line.text))?;
                }
                None => say!(ui, Removed: format!("{:7} -{}", "", line.text))?,
            }
        }
    }
    Ok(())
}
