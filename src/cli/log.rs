//! `log`

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};
use regex::Regex;
use serde_json::json;

use super::render::{self, count};
use super::ui::{self, Label, Ui};
use super::{args, changes, lines};
use crate::base::error::{self, Usage, hint};
use crate::base::json::Value;
use crate::explain::{self, Chapter, Filter, Maker, Noted, Part, Reader};
use crate::note::Note;
use crate::repo::{RFC_3339, Repo, Revisions, Side, Sought};
use crate::talk::Concern;

/// How many changed lines are shown for each prompt of a story. `--json` has them all.
const DIFF_LINES: usize = 24;
/// How many characters of a reply are shown there.
const REPLY_ROOM: usize = 280;

/// List commits with their agent share, or tell the story of some lines or some text.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "log",
    help_triggers("--help"),
    note = "Paths after `--` keep the commits that change them."
)]
pub(super) struct Args {
    /// how many commits, and which (default: all of HEAD)
    #[argh(positional, arg_name = "n-or-range")]
    revs: Vec<String>,
    /// each change of these lines, with its prompt: 12,20:FILE or :FUNCTION:FILE
    #[argh(option, short = 'L', arg_name = "range:file")]
    lines: Vec<String>,
    /// the prompts that put this text in or took it out
    #[argh(option, short = 'S', arg_name = "text")]
    text: Option<String>,
    /// the prompts that added or removed a line that matches
    #[argh(option, short = 'G', arg_name = "regex")]
    pattern: Option<String>,
    /// at most this many commits
    #[argh(option, short = 'n', arg_name = "n")]
    max_count: Option<usize>,
    /// only commits that this agent had a part in
    #[argh(option, arg_name = "name", from_str_fn(args::known_agent))]
    agent: Option<String>,
    /// only commits since this date
    #[argh(option, arg_name = "date", from_str_fn(args::date))]
    since: Option<i64>,
    /// only commits with a prompt or a reply that matches
    #[argh(option, arg_name = "regex", from_str_fn(args::pattern))]
    grep: Option<Regex>,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(mut args: Args, paths: Vec<String>) -> Result<()> {
    let repo = super::open_for_answering()?;
    let count = take_count(&mut args.revs);
    let revisions = parse_revisions(&repo, &args.revs)?;
    let sought = sought(&repo, &args, &revisions, &paths)?;
    let filter = Filter {
        agent: args.agent,
        since: args.since,
        pattern: args.grep,
        paths,
        limit: args.max_count.or(count),
    };
    let reader = Reader::open(&repo)?;
    let mut ui = Ui::paged(&repo);
    let mut rows = Vec::new();
    let mut is_first = true;
    match &sought {
        None => reader.each(&revisions, &filter, |noted| {
            if !args.json {
                return print_row(&mut ui, &noted);
            }
            rows.push(to_json(&noted));
            Ok(())
        })?,
        Some(sought) => explain::evolution(&reader, sought, &revisions, &filter, |chapter| {
            if !args.json {
                return print_chapter(&mut ui, &chapter, std::mem::take(&mut is_first));
            }
            let mut row = to_json(&chapter.noted);
            row["changes"] = chapter.parts.iter().map(changes::to_json).collect();
            rows.push(row);
            Ok(())
        })?,
    }
    if args.json {
        ui.json(&json!({"commits": rows}))?;
    } else if sought.is_some() && is_first {
        ui::complain("hint", "no commit here changes that");
    }
    ui.finish()
}

/// Takes the number from `log 5`. Seven digits are more likely the start of a commit's id.
fn take_count(revs: &mut Vec<String>) -> Option<usize> {
    let word = revs.first().filter(|word| word.len() < 7)?;
    let count = word.parse().ok()?;
    revs.remove(0);
    Some(count)
}

fn parse_revisions(repo: &Repo, revs: &[String]) -> Result<Revisions> {
    let parsed = repo.parse_revisions(revs);
    match revs.iter().find(|rev| Path::new(rev).exists()) {
        Some(path) => parsed.context(hint(format!(
            "a path goes after `--`: git agentnote log -- {path}"
        ))),
        None => parsed,
    }
}

/// What `-L`, `-S` or `-G` asks for, if one is given.
fn sought(
    repo: &Repo,
    args: &Args,
    revisions: &Revisions,
    paths: &[String],
) -> Result<Option<Sought>> {
    let sought = match (&args.lines[..], &args.text, &args.pattern) {
        ([], None, None) => return Ok(None),
        ([], Some(text), None) if !text.is_empty() => Sought::Text(text.clone()),
        ([], None, Some(pattern)) if !pattern.is_empty() => Sought::Pattern(pattern.clone()),
        ([], Some(_), None) | ([], None, Some(_)) => {
            bail!(Usage("-S and -G need something to look for".into()))
        }
        (ranges, None, None) => {
            ensure!(
                paths.is_empty(),
                Usage("-L names its own file: leave out the paths after `--`".into())
            );
            let ranges = ranges.iter().map(|range| from_root(repo, range, revisions));
            Sought::Lines(ranges.collect::<Result<_>>()?)
        }
        _ => bail!(Usage("give only one of -L, -S and -G".into())),
    };
    Ok(Some(sought))
}

/// `RANGE:FILE`, with the file's path counted from the root. The spellings of `blame-why`, such as
/// `FILE:12-20`, are taken too.
fn from_root(repo: &Repo, typed: &str, revisions: &Revisions) -> Result<String> {
    if let Some((range, file)) = typed.rsplit_once(':')
        && !file.is_empty()
    {
        let is_numbered = !range.is_empty()
            && range
                .chars()
                .all(|one| one.is_ascii_digit() || ",+-".contains(one));
        if is_numbered || (range.starts_with([':', '^', '/', ',']) && !Path::new(range).exists()) {
            let range = match range.split_once('-') {
                Some((first, last)) if is_numbered && !range.contains(',') => {
                    format!("{first},{last}")
                }
                _ => range.to_owned(),
            };
            return Ok(format!("{range}:{}", repo.locate(Path::new(file))?));
        }
    }
    let &tip = revisions.tips.first().context("there are no commits yet")?;
    lines::target(Path::new(typed))?.log_range(repo, tip)
}

fn to_json(noted: &Noted) -> Value {
    let commit = &noted.commit;
    let note = noted.readable();
    json!({
        "commit": commit.id,
        "subject": commit.subject(),
        "author": commit.author.name,
        "date": commit.author.format(RFC_3339),
        "agent": note.and_then(|note| note.agent.as_ref()),
        "ai_ratio": note.and_then(|note| note.ratio()),
        "unsure": note.map_or(0, unsure_lines),
        "method": note.map(|note| note.attribution.method),
        "prompts": note.map_or(0, |note| note.interactions.len()),
        "error": noted.note.as_ref().err().map(error::causes),
    })
}

fn unsure_lines(note: &Note) -> u64 {
    note.attribution.lines.map_or(0, |lines| lines.unsure)
}

fn print_row(ui: &mut Ui, noted: &Noted) -> Result<()> {
    /// The columns of the id before a subject, and of the figures after it.
    const AROUND: usize = 9 + 34;
    let id = noted.commit.id.short();
    let width = ui.columns().saturating_sub(AROUND).clamp(16, 72);
    let subject = ui::fit(&noted.commit.subject(), width);
    let note = match &noted.note {
        Ok(Some(note)) => note,
        Ok(None) => return say!(ui, Commit: id, Plain: format!(" {}", subject.trim_end())),
        Err(error) => {
            return say!(ui, Commit: id, Plain: format!(" {subject} "), Warning: error::causes(error));
        }
    };
    let share = match note.ratio() {
        Some(ratio) => format!("{} {ratio:3}%", render::bar(ratio, 5)),
        None => " ".repeat(10),
    };
    let prompts = match note.interactions.len() {
        1 => "  1 prompt  ".to_owned(),
        many => format!(" {many:>2} prompts "),
    };
    let mut agent = format!(" {}", note.agent.as_deref().unwrap_or_default());
    if unsure_lines(note) > 0 {
        agent += &format!(", {} unsure", count(unsure_lines(note), "line"));
    }
    say!(ui, Commit: id, Plain: format!(" {subject} "), Agent: share, Plain: prompts, Dim: agent.trim_end())
}

fn print_chapter(ui: &mut Ui, chapter: &Chapter, is_first: bool) -> Result<()> {
    if !is_first {
        say!(ui)?;
    }
    render::commit_line(ui, "", &chapter.noted.commit)?;
    if let Err(error) = &chapter.noted.note {
        say!(ui, Warning: format!("  {}", error::causes(error)))?;
    }
    for (index, part) in chapter.parts.iter().enumerate() {
        if index > 0 {
            say!(ui)?;
        }
        print_maker(ui, part)?;
        changes::print(ui, &part.files, "", DIFF_LINES)?;
    }
    // Git may take long to find the next.
    ui.flush()
}

/// Says who made `part`, and why.
fn print_maker(ui: &mut Ui, part: &Part) -> Result<()> {
    let verb = match (part.count(Side::Removed), part.count(Side::Added)) {
        (0, _) => "Added",
        (_, 0) => "Removed",
        _ => "Changed",
    };
    let (Some(turn), Some(reason)) = (&part.turn, &part.reason) else {
        return match part.maker {
            Maker::Person => say!(ui, Dim: format!("  {verb} by a person")),
            _ => say!(ui, Dim: format!("  {verb} with no prompt on record")),
        };
    };
    let (before, after) = match part.maker {
        Maker::Moved => ("  Formatted or moved by ".to_owned(), ""),
        Maker::Unsure => (
            format!("  Unsure: {} while ", verb.to_lowercase()),
            " ran a command",
        ),
        Maker::Related => (
            format!("  {verb}, perhaps by "),
            ", which worked on the file",
        ),
        _ => (format!("  {verb} by "), ""),
    };
    let person = turn
        .author
        .as_ref()
        .map(|person| format!(", asked by {person}"));
    say!(ui, Plain: before, Agent: render::agent_of(turn), Plain: after, Dim: person.unwrap_or_default())?;
    ui.block((Label::Agent, "  > "), Label::Strong, &reason.to_string())?;
    if let Some(reply) = &turn.response {
        let passage = Concern::of(&part.text()).passage(reply, REPLY_ROOM);
        ui.block((Label::Plain, "    "), Label::Dim, &passage)?;
    }
    Ok(())
}
