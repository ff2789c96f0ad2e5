//! What the tools do. Their answers are short, and are for a model to read.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::history::{self, heading};
use crate::base::json::Value;
use crate::base::words::{count, one_line};
use crate::explain::{self, Evidence, Question, Reader, Subject, Target};
use crate::logbook;
use crate::memory::briefing::{CAUTION, ORIGIN, quoted};
use crate::memory::{Draft, Memories, Query, Recall, Source};
use crate::note::Interaction;
use crate::repo::Repo;

const MAX_HITS: usize = 10;
const HIT_TOKENS: usize = 180;
const MAX_ORIGINS: usize = 8;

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

fn parsed<T: std::str::FromStr<Err = &'static str>>(
    name: &str,
    text: Option<String>,
) -> Result<Option<T>> {
    text.map(|text| {
        text.parse()
            .map_err(|why| anyhow!("`{name}` is `{text}`: {why}"))
    })
    .transpose()
}

pub(super) fn call(tool: &str, input: Value) -> Result<String> {
    let args = Arguments::deserialize(&input).context("cannot read the arguments")?;
    let opened = Repo::from_environment().ok().map(Repo::with_mailmap);
    let repo = opened.as_ref();
    let required = || {
        opened
            .as_ref()
            .context("the server was not started in a git repository")
    };
    match tool {
        "why" => why(required()?, args),
        "history" => {
            let args =
                history::Arguments::deserialize(&input).context("cannot read the arguments")?;
            history::history(required()?, args)
        }
        "show_commit" => show_commit(required()?, args.commit.as_deref().unwrap_or("HEAD")),
        "recall" => recall(repo, args),
        "remember" => {
            let memories = Memories::open(repo)?;
            let text = args.text.context("`text` is missing")?;
            if args.kind.as_deref() == Some("identity") {
                return memories
                    .set_identity(&text)
                    .map(|()| "Saved the identity.".to_owned());
            }
            let kind = parsed("type", args.kind)?.unwrap_or_default();
            let memory = memories.add(Draft {
                text,
                kind,
                tags: args.tags,
                global: args.global,
                team: args.team,
                ..Draft::default()
            })?;
            Ok(format!(
                "Saved as the {} memory {}.",
                memory.scope, memory.id
            ))
        }
        "forget" => Recall::with(repo, |recall| {
            let memory = recall
                .memories
                .find(args.id.as_deref().context("`id` is missing")?)?;
            recall
                .remove(&memory)
                .map(|()| format!("Removed the memory {}.", memory.id))
        }),
        "logbook_add" => {
            let draft = logbook::Draft::deserialize(&input).context("cannot read the arguments")?;
            ensure!(
                !draft.title.trim().is_empty() && draft.decision.len() + draft.facts.len() > 0,
                "an entry needs a title, and a decision or a fact"
            );
            if let Some(fact) = draft.unsourced() {
                bail!(
                    "the fact \"{}\" has no (src: …): add one, or make it an assumption",
                    one_line(fact, 60)
                );
            }
            let logbook::Added { file, line } =
                logbook::add(&logbook::Source::here(repo)?, &draft)?;
            Ok(format!(
                "Added the entry at {file}:{line}. Commit it with the change."
            ))
        }
        _ => Recall::with(repo, |recall| {
            let _ = recall.refresh(usize::MAX, &|_, _, _| {})?;
            Ok(recall.status()?.to_string())
        }),
    }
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
        limit: args.limit.unwrap_or(5).min(MAX_HITS),
        ..Query::default()
    };
    if let Some(path) = args.path {
        let repo = repo.context("the server was not started in a git repository")?;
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

fn why(repo: &Repo, args: Arguments) -> Result<String> {
    let mut target = Target::parse(
        Path::new(&args.path.context("`path` is missing")?),
        Path::exists,
    )?;
    if let Some(first) = args.line {
        let last = args.end_line.unwrap_or(first);
        ensure!(
            (1..=last).contains(&first),
            "lines count from 1, and a range runs forwards"
        );
        target.lines = Some(first..=last);
    }
    let path = repo.locate(&target.path)?;
    let lines = target
        .lines_in(repo, &path, &Subject::Working)?
        .map(|lines| vec![lines]);
    let reader = Reader::open(repo)?;
    let answer = explain::why(
        &reader,
        Question {
            path: path.clone(),
            lines,
            subject: Subject::Working,
        },
    )?;
    let groups = answer.by_origin();
    let mut text = format!("{CAUTION}\n");
    for spans in groups.iter().take(MAX_ORIGINS) {
        let origin = &spans[0].origin;
        let places: Vec<String> = spans.iter().take(10).map(|span| span.place()).collect();
        let verdict = match (origin.evidence, origin.interactions.is_empty()) {
            (Evidence::Line, true) => "written by a person",
            (Evidence::Line, false) => "written by an agent, for this prompt",
            (Evidence::Unsure, _) => {
                "changed while an agent's command ran; it is not known who wrote them"
            }
            (_, false) => "these prompts are related, and not proven to have written them",
            (_, true) => "no prompt was recorded",
        };
        text += &format!("\nLines {}: {verdict}.\n", places.join(", "));
        text += &origin
            .commit
            .map(|id| repo.commit(id))
            .transpose()?
            .map_or("Not committed yet.\n".to_owned(), |commit| heading(&commit));
        if let Some(agreed) = origin.reason.as_ref().and_then(|reason| reason.agreed()) {
            text += &quoted(&format!("Agreed to: {agreed}"), 80);
        }
        // The turn itself, and the talk just before it.
        let turns = &origin.interactions;
        for turn in turns.first().into_iter().chain(turns.iter().skip(1).last()) {
            text += &exchange(turn, 400 / groups.len().min(4));
        }
        if let Some(mover) = &spans[0].moved_by {
            text += "Later formatted or moved for this prompt:\n";
            text += &exchange(mover, 100);
        }
    }
    if groups.len() > MAX_ORIGINS {
        text += &format!(
            "\nThe other lines have {}. Ask about fewer.\n",
            count(groups.len() - MAX_ORIGINS, "more origin")
        );
    }
    for entry in logbook::about(repo, &path, &answer.commits())?
        .iter()
        .rev()
        .take(3)
    {
        let corrected = if entry.corrected {
            ", since corrected"
        } else {
            ""
        };
        text += &quoted(
            &format!(
                "Logbook{corrected}: {}. {}",
                entry.heading,
                entry.decision.join(" ")
            ),
            100,
        );
    }
    Ok(text)
}

fn show_commit(repo: &Repo, rev: &str) -> Result<String> {
    let commit = repo.commit(repo.parse_commit(rev)?)?;
    let Some(note) = Reader::open(repo)?.note(commit.id)? else {
        return Ok(heading(&commit) + "It has no note.");
    };
    let files: Vec<&str> = note
        .files
        .iter()
        .filter(|file| file.by_ai)
        .map(|file| file.path.as_str())
        .collect();
    let share = note
        .ratio()
        .map(|ratio| format!("Agents wrote {ratio}% of it.\n"))
        .unwrap_or_default();
    let budget = (800 / note.interactions.len().max(1)).clamp(40, 400);
    let said: String = note
        .interactions
        .iter()
        .map(|turn| exchange(turn, budget))
        .collect();
    Ok(format!(
        "{CAUTION}\n{}{share}{}{said}",
        heading(&commit),
        quoted(&format!("Files: {}", files.join(", ")), 100)
    ))
}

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
