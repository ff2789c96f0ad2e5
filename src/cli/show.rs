//! `show`

use anyhow::{Context, Result};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::changes;
use super::render::{self, count};
use super::ui::{self, Ui};
use crate::base::error::hint;
use crate::dialogue::CommandEnd;
use crate::dialogue::Usage;
use crate::explain::{self, Part, Prices, Reader};
use crate::note::Interaction;
use crate::note::{File, LineCounts, Method, Note};

/// Show a commit's note, or read a range of commits as its prompts.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "show", help_triggers("--help"))]
pub(super) struct Args {
    /// the commit (default: HEAD), or a range such as main..topic
    #[argh(positional)]
    rev: Option<String>,
    /// put each prompt above the lines that it wrote and removed
    #[argh(switch)]
    diff: bool,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_answering()?;
    let revisions = repo.parse_revisions(&[args.rev.as_deref().unwrap_or("HEAD")])?;
    let commit = match (&revisions.tips[..], &revisions.hidden[..]) {
        (&[only], []) => repo.commit(only)?,
        _ => return super::show_range::run(&repo, &revisions, args.diff, args.json),
    };
    let raw = format!(
        "`git notes --ref=agentnote show {}` prints it as it is",
        commit.id.short()
    );
    let note = Reader::open(&repo)?.note(commit.id).context(hint(raw))?;
    let mut parts = Vec::new();
    if args.diff {
        let diff = repo.commit_diff(&commit)?;
        parts = explain::parts(commit.id, note.as_ref(), diff, |_| true);
    }
    let mut ui = Ui::paged(&repo);
    if args.json {
        let mut value = json!({"commit": commit.id, "note": note});
        if args.diff {
            value["changes"] = parts.iter().map(changes::to_json).collect();
        }
        ui.json(&value)?;
        return ui.finish();
    }
    render::commit_line(&mut ui, "", &commit)?;
    say!(ui)?;
    let Some(note) = note else {
        say!(ui, Plain: "This commit has no note: no agent's work in it was recorded.")?;
        return ui.finish();
    };
    print_summary(&mut ui, &note, &Prices::of(Some(&repo)))?;
    print_files(&mut ui, &note.files)?;
    print_conversation(&mut ui, &note, &parts)?;
    ui.finish()
}

fn print_summary(ui: &mut Ui, note: &Note, prices: &Prices) -> Result<()> {
    const NAMES: usize = "Session  ".len();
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
    render::share(ui, NAMES, note.ratio(), &of)?;
    let turns = note.whole_interactions();
    let tokens = Usage::sum(turns.iter().map(|turn| turn.usage));
    render::spending(ui, NAMES, tokens, prices.of_turns(&turns)?)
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
        let added = signed('+', file.added);
        let removed = signed('-', file.deleted);
        say!(ui, Plain: format!("  {path}"), Added: added, Removed: removed, Agent: who, Dim: left_out)?;
    }
    Ok(())
}

/// A number of lines after its `sign`, in a column.
fn signed(sign: char, lines: Option<u64>) -> String {
    match lines {
        Some(lines) => format!(" {:>5}", format!("{sign}{lines}")),
        None => String::new(),
    }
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

fn print_conversation(ui: &mut Ui, note: &Note, parts: &[Part]) -> Result<()> {
    let mut left: Vec<&Part> = parts.iter().collect();
    for (number, turn) in (1..).zip(&note.interactions) {
        say!(ui)?;
        say!(ui, Commit: format!("Prompt {number}"), Dim: about(note, turn))?;
        render::exchange(ui, "", turn, usize::MAX)?;
        print_commands(ui, note, turn)?;
        for part in left.extract_if(.., |part| part.is_of(turn)) {
            changes::print_whole(ui, part, "")?;
        }
    }
    if !left.is_empty() {
        say!(ui)?;
        say!(ui, Commit: "No prompt")?;
    }
    for part in left {
        changes::print_whole(ui, part, "")?;
    }
    Ok(())
}

/// What the heading of `turn` says after its number. What the whole note shares is left out.
fn about(note: &Note, turn: &Interaction) -> String {
    let mut about = String::new();
    if turn.session_id.is_some() || turn.model.is_some() {
        about += &format!("  {}", render::agent_of(&note.spelled_out(turn)));
    }
    if let Some(session) = &turn.session_id {
        about += &format!("  session {session}");
    }
    match turn.files_touched.len() {
        0 => {}
        1..=3 => about += &format!("  edited {}", turn.files_touched.join(", ")),
        many => about += &format!("  edited {}", count(many, "file")),
    }
    if !turn.id.is_empty() {
        about += &format!("  id {}", turn.id);
    }
    about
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
