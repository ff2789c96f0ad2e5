//! What the tools do. Their answers are short, and are for a model to read.
//!
//! `tools.json` describes each tool to the model, and [`call`] runs it. Text from notes and
//! memories is always [`quoted`], within a budget of tokens.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::history::{self, heading};
use crate::base::json::Value;
use crate::base::words::{count, one_line};
use crate::explain::{self, EvidenceKind, Question, Reader, Span, Subject, Target};
use crate::logbook;
use crate::memory::quote::{CAUTION, ORIGIN, quoted};
use crate::memory::{Draft, Memories, Query, Recall, Source};
use crate::note::Interaction;
use crate::repo::Repo;

const BAD_ARGUMENTS: &str = "cannot read the arguments";
const NO_REPOSITORY: &str = "the server was not started in a git repository";

/// How many hits `recall` gives unless it is asked for another number.
const DEFAULT_HITS: usize = 5;
const MAX_HITS: usize = 10;
const HIT_TOKENS: usize = 180;
/// How many origins `why` tells of.
const MAX_ORIGINS: usize = 8;
/// How many stretches of lines it names for one origin.
const MAX_PLACES: usize = 10;
/// How many entries of the logbook it adds.
const MAX_ENTRIES: usize = 3;
/// The tokens for a prompt, or for a reply, that an answer is mainly about.
const MAIN_TOKENS: usize = 400;
/// The tokens for a line that only adds to that.
const ASIDE_TOKENS: usize = 100;

/// The arguments of all tools that have no type of their own. `tools.json` says which takes which.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    path: Option<String>,
    line: Option<usize>,
    end_line: Option<usize>,
    query: Option<String>,
    source: Option<String>,
    since: Option<String>,
    limit: Option<usize>,
    text: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    tags: Vec<String>,
    global: bool,
    team: bool,
    id: Option<String>,
    commit: Option<String>,
}

/// Parses the argument `name`, if it was given.
fn parsed<T: FromStr<Err = &'static str>>(name: &str, text: Option<String>) -> Result<Option<T>> {
    let Some(text) = text else {
        return Ok(None);
    };
    match text.parse() {
        Ok(value) => Ok(Some(value)),
        Err(why) => bail!("`{name}` is `{text}`: {why}"),
    }
}

/// Runs `tool` on `input`, and returns its answer.
pub(super) fn call(tool: &str, input: Value) -> Result<String> {
    let args = Arguments::deserialize(&input).context(BAD_ARGUMENTS)?;
    // The server lives as long as a session, so each call looks at the repository anew.
    let repo = match Repo::from_environment() {
        Ok(repo) => Some(repo.with_mailmap()),
        Err(error) => {
            log::debug!("`{tool}` runs without a repository: {error:#}");
            None
        }
    };
    let repo = repo.as_ref();
    match tool {
        "why" => why(repo.context(NO_REPOSITORY)?, args),
        "history" => {
            let args = history::Arguments::deserialize(&input).context(BAD_ARGUMENTS)?;
            history::history(repo.context(NO_REPOSITORY)?, args)
        }
        "show_commit" => show_commit(
            repo.context(NO_REPOSITORY)?,
            args.commit.as_deref().unwrap_or("HEAD"),
        ),
        "recall" => recall(repo, args),
        "remember" => remember(repo, args),
        "forget" => forget(repo, &args.id.context("`id` is missing")?),
        "logbook_add" => {
            let draft = logbook::Draft::deserialize(&input).context(BAD_ARGUMENTS)?;
            logbook_add(repo, &draft)
        }
        "memory_status" => memory_status(repo),
        _ => bail!("there is no tool `{tool}`"),
    }
}

fn remember(repo: Option<&Repo>, args: Arguments) -> Result<String> {
    let memories = Memories::open(repo)?;
    let text = args.text.context("`text` is missing")?;
    if args.kind.as_deref() == Some("identity") {
        memories.set_identity(&text)?;
        return Ok("Saved the identity.".to_owned());
    }
    let memory = memories.add(Draft {
        text,
        kind: parsed("type", args.kind)?.unwrap_or_default(),
        tags: args.tags,
        global: args.global,
        team: args.team,
        ..Draft::default()
    })?;
    Ok(format!(
        "Saved as the {} memory {}.",
        memory.scope.name(),
        memory.id
    ))
}

fn forget(repo: Option<&Repo>, id: &str) -> Result<String> {
    Recall::with(repo, |recall| {
        let memory = recall.memories.find(id)?;
        recall.remove(&memory)?;
        Ok(format!("Removed the memory {}.", memory.id))
    })
}

/// Adds a finished entry. A journal only grows, so one that the check would refuse is refused now.
fn logbook_add(repo: Option<&Repo>, draft: &logbook::Draft) -> Result<String> {
    let says_something = !draft.decision.is_empty() || !draft.facts.is_empty();
    ensure!(
        !draft.title.trim().is_empty() && says_something,
        "an entry needs a title, and a decision or a fact"
    );
    if let Some(fact) = draft.unsourced() {
        bail!(
            "the fact \"{}\" has no (src: …): add one, or make it an assumption",
            one_line(fact, 60)
        );
    }
    let logbook::Added { file, line } = logbook::add(&logbook::Source::here(repo)?, draft)?;
    Ok(format!(
        "Added the entry at {file}:{line}. Commit it with the change."
    ))
}

fn memory_status(repo: Option<&Repo>) -> Result<String> {
    Recall::with(repo, |recall| {
        recall.refresh(usize::MAX, &|_, _, _| {})?;
        Ok(recall.status()?.to_string())
    })
}

fn recall(repo: Option<&Repo>, args: Arguments) -> Result<String> {
    let source = parsed("source", args.source)?;
    ensure!(
        source != Some(Source::Talk),
        "talk that no note holds is not given to agents"
    );
    let mut query = Query {
        text: args.query.context("`query` is missing")?,
        source,
        limit: args.limit.unwrap_or(DEFAULT_HITS).min(MAX_HITS),
        ..Query::default()
    };
    if let Some(path) = args.path {
        let repo = repo.context(NO_REPOSITORY)?;
        query.path = repo
            .locate_part(Path::new(&path))?
            .map(|path| path.to_string());
    }
    if let Some(since) = args.since {
        let second = Repo::parse_date(&since).with_context(|| {
            format!("`since` is `{since}`: it must be a date like `2026-03-14` or `2 weeks ago`")
        })?;
        query.since = Some(second);
    }
    let found = Recall::with(repo, |recall| {
        recall.recall(&query, HIT_TOKENS - ORIGIN, &|_, _, _| {})
    })?;
    let mut text = if found.hits.is_empty() {
        "Nothing matches.\n".to_owned()
    } else {
        format!("{CAUTION}\n")
    };
    for hit in &found.hits {
        text += &quoted(&hit.cited(), HIT_TOKENS);
    }
    if let Some(notice) = found.notice() {
        text += &format!("Note: {notice}.");
    }
    Ok(text)
}

/// Says which prompts wrote some lines, and what the logbook has on them.
fn why(repo: &Repo, args: Arguments) -> Result<String> {
    let typed = args.path.context("`path` is missing")?;
    let mut target = Target::parse(Path::new(&typed), Path::exists)?;
    if let Some(first) = args.line {
        let last = args.end_line.unwrap_or(first);
        ensure!(
            (1..=last).contains(&first),
            "lines count from 1, and a range runs forwards"
        );
        target.lines = Some(first..=last);
    }
    let path = repo.locate(&target.path)?;
    let lines = target.lines_in(repo, &path, &Subject::Working)?;
    let question = Question {
        path: path.clone(),
        lines: lines.map(|lines| vec![lines]),
        subject: Subject::Working,
    };
    let answer = explain::why(&Reader::open(repo)?, question)?;

    let origins = answer.by_origin();
    // The origins share the budget, down to a quarter each.
    let budget = MAIN_TOKENS / origins.len().clamp(1, 4);
    let mut text = format!("{CAUTION}\n");
    for spans in origins.iter().take(MAX_ORIGINS) {
        text += &describe_origin(repo, spans, budget)?;
    }
    if origins.len() > MAX_ORIGINS {
        let more = count(origins.len() - MAX_ORIGINS, "more origin");
        text += &format!("\nThe other lines have {more}. Ask about fewer.\n");
    }
    let entries = logbook::about(repo, &path, &answer.commits())?;
    for entry in entries.iter().rev().take(MAX_ENTRIES) {
        let remark = if entry.corrected {
            ", since corrected"
        } else {
            ""
        };
        let line = format!(
            "Logbook{remark}: {}. {}",
            entry.heading,
            entry.decision.join(" ")
        );
        text += &quoted(&line, ASIDE_TOKENS);
    }
    Ok(text)
}

/// Says where `spans` came from. They all have one origin.
fn describe_origin(repo: &Repo, spans: &[&Span], budget: usize) -> Result<String> {
    let Some(first) = spans.first() else {
        return Ok(String::new());
    };
    let origin = &first.origin;
    let turns = &origin.interactions;
    let verdict = match origin.evidence {
        EvidenceKind::Line if turns.is_empty() => "written by a person",
        EvidenceKind::Line => "written by an agent, for this prompt",
        EvidenceKind::Unsure => {
            "changed while an agent's command ran; it is not known who wrote them"
        }
        _ if turns.is_empty() => "no prompt was recorded",
        _ => "these prompts are related, and not proven to have written them",
    };
    let places: Vec<String> = spans
        .iter()
        .take(MAX_PLACES)
        .map(|span| span.place())
        .collect();
    let mut text = format!("\nLines {}: {verdict}.\n", places.join(", "));
    match origin.commit {
        Some(id) => text += &heading(&repo.commit(id)?),
        None => text += "Not committed yet.\n",
    }
    if let Some(reason) = &origin.reason
        && let Some(agreed) = reason.agreed()
    {
        text += &quoted(&format!("Agreed to: {agreed}"), 80);
    }
    // The turn itself, and the talk just before it.
    if let Some((turn, talk)) = turns.split_first() {
        text += &exchange(turn, budget);
        if let Some(latest) = talk.last() {
            text += &exchange(latest, budget);
        }
    }
    if let Some(mover) = &first.moved_by {
        text += "Later formatted or moved for this prompt:\n";
        text += &exchange(mover, ASIDE_TOKENS);
    }
    Ok(text)
}

/// Says what the note of a commit holds: the agents' share, their files, and each turn.
fn show_commit(repo: &Repo, revision: &str) -> Result<String> {
    let commit = repo.commit(repo.parse_commit(revision)?)?;
    let Some(note) = Reader::open(repo)?.note(commit.id)? else {
        return Ok(heading(&commit) + "It has no note.");
    };
    let mut text = format!("{CAUTION}\n{}", heading(&commit));
    if let Some(ratio) = note.ratio() {
        text += &format!("Agents wrote {ratio}% of it.\n");
    }
    let files: Vec<&str> = note
        .files
        .iter()
        .filter(|file| file.by_ai)
        .map(|file| file.path.as_str())
        .collect();
    text += &quoted(&format!("Files: {}", files.join(", ")), ASIDE_TOKENS);
    // The turns share twice the budget of one, and each keeps enough for a sentence.
    let budget = (2 * MAIN_TOKENS / note.interactions.len().max(1)).clamp(40, MAIN_TOKENS);
    for turn in &note.interactions {
        text += &exchange(turn, budget);
    }
    Ok(text)
}

/// Quotes the prompt, the decisions and the reply of `turn`, each in `budget` tokens.
fn exchange(turn: &Interaction, budget: usize) -> String {
    let mut text = quoted(&format!("Prompt: {}", turn.shown_prompt()), budget);
    for decision in &turn.decisions {
        text += &quoted(
            &format!("{}: {}", decision.heading(), decision.text),
            budget,
        );
    }
    if let Some(reply) = &turn.response {
        text += &quoted(&format!("Reply: {reply}"), budget);
    }
    text
}
