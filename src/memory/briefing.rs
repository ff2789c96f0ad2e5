//! What a hook gives an agent: when its session starts, at its first prompt, and after its
//! conversation was compacted.

use anyhow::Result;
use serde::Serialize;

use super::quote::{CAUTION, ORIGIN, quoted};
use super::recall::{Query, Recall, index_in_background};
use super::saved::Memory;
use super::store::Memories;
use super::tier::Tier;
use super::{documents, searches, summary, tokens};
use crate::base::clock;
use crate::base::words::{count, span};
use crate::capture::Moment;
use crate::logbook;
use crate::repo::{Repo, Settings};

const IDENTITY_TOKENS: usize = 200;
/// For all hot memories together, unless the setting `hotTokens` gives another number.
const HOT_TOKENS: usize = 1_000;
/// For one item of a short list, such as a warm memory.
const ITEM_TOKENS: usize = 60;
/// For all that is given at the first prompt.
const FIRST_PROMPT_TOKENS: usize = 600;
/// For the tags around all that is given.
const TAG_TOKENS: usize = 16;
/// How many items a short list has.
const MOST_ITEMS: usize = 5;
/// How many hits are given at the first prompt.
const MOST_HITS: usize = 4;
/// How many notes a hook indexes itself. The rest are left to another process.
const NOTES_IN_A_HOOK: usize = 200;
/// How many vectors a hook makes itself.
const VECTORS_IN_A_HOOK: usize = 2;

const ASK_FOR_IDENTITY: &str = "At a fitting moment, ask for their role and how they like to work, and save that with the agentnote \
    tool `remember`, as type `identity`. If they decline, save an empty one, and they are not asked again.\n";
const REMINDER: &str = "The conversation was just compacted. If this session has taught you a decision, a correction or a \
    preference that the next one should know, save it now with the agentnote tool `remember`.\n";

/// What a hook gives. The default gives nothing.
#[derive(Default, Serialize)]
pub struct Briefing {
    /// The text for the model.
    context: Option<String>,
    /// The line that tells the person what the model was given.
    line: Option<String>,
}

impl Briefing {
    /// Gives the model `text`. `what` names that for the person, as in "3 hints".
    fn new(text: &str, what: &str) -> Self {
        Briefing {
            context: Some(format!("<agentnote-memory>\n{text}</agentnote-memory>")),
            line: Some(format!("git-agentnote gave the agent {what}.")),
        }
    }
}

/// Does what `moment` calls for. What would take long is left to another process.
pub fn brief(repo: &Repo, moment: &Moment) -> Result<Briefing> {
    match moment {
        Moment::Start => {
            let briefing = Recall::with(Some(repo), |recall| at_start(recall, repo))?;
            index_in_background()?;
            Ok(briefing)
        }
        Moment::Prompt(text) => Recall::with(Some(repo), |recall| {
            let is_up_to_date = recall.refresh(NOTES_IN_A_HOOK, &|_, _, _| {})?
                && recall.embed(VECTORS_IN_A_HOOK, &|_, _, _| {})?;
            let briefing = at_first_prompt(recall, text)?;
            if !is_up_to_date {
                index_in_background()?;
            }
            Ok(briefing)
        }),
        Moment::End(session) => {
            summary::save(&Memories::open(Some(repo))?, repo, session)?;
            Ok(Briefing::default())
        }
        Moment::Compacted => Ok(Briefing::new(
            REMINDER,
            "a reminder to save what it has learned",
        )),
    }
}

/// Returns what any session should know, whatever it is about.
fn at_start(recall: &Recall<'_>, repo: &Repo) -> Result<Briefing> {
    let memories = &recall.memories;
    let mut opening = Opening::default();
    opening.add_identity(memories)?;
    let all = memories.all()?;
    let hot_tokens = Settings::of(Some(repo))
        .get("hotTokens")?
        .unwrap_or(HOT_TOKENS);
    opening.add_hot_memories(&all, hot_tokens);
    opening.add_hints(&all);
    opening.add_open_items(repo)?;
    opening.add_changed_documents(memories)?;
    opening.add_decline(recall)?;
    opening.add_last_session(memories)?;
    if opening.names.is_empty() {
        return Ok(Briefing::default());
    }
    Ok(Briefing::new(
        &format!("{CAUTION}\n{}", opening.text),
        &opening.names.join(", "),
    ))
}

/// The sections of the briefing at the start of a session.
#[derive(Default)]
struct Opening {
    text: String,
    /// What each section is, for the person.
    names: Vec<String>,
}

impl Opening {
    /// Adds a section, unless its `body` is empty.
    fn add(&mut self, title: &str, body: &str, name: &str) {
        if !body.is_empty() {
            self.text += &format!("{title}\n{body}");
            self.names.push(name.to_owned());
        }
    }

    fn add_identity(&mut self, memories: &Memories<'_>) -> Result<()> {
        match memories.identity()?.as_deref() {
            // The person has declined to say.
            Some("") => {}
            Some(identity) => {
                self.add(
                    "Who you work for:",
                    &quoted(identity, IDENTITY_TOKENS),
                    "your identity",
                );
            }
            None => self.add(
                "You do not know yet who you work for.",
                ASK_FOR_IDENTITY,
                "a request to ask who you are",
            ),
        }
        Ok(())
    }

    /// Adds the hot memories that fit in `budget` tokens. One that does not is passed over, since a
    /// shorter one may follow.
    fn add_hot_memories(&mut self, all: &[Memory], mut budget: usize) {
        let mut lines = Vec::new();
        for memory in all.iter().filter(|memory| memory.tier == Tier::Hot) {
            let line = quoted(&labelled(memory), HOT_TOKENS);
            if let Some(rest) = budget.checked_sub(tokens::count(&line)) {
                budget = rest;
                lines.push(line);
            }
        }
        let name = match lines.len() {
            1 => "1 hot memory".to_owned(),
            many => format!("{many} hot memories"),
        };
        self.add("Memories:", &lines.concat(), &name);
    }

    /// Adds the starts of a few warm memories: by their kinds, and within a kind by their scores.
    fn add_hints(&mut self, all: &[Memory]) {
        let mut warm: Vec<&Memory> = all
            .iter()
            .filter(|memory| memory.tier == Tier::Warm)
            .collect();
        warm.sort_by_key(|memory| memory.kind);
        let hints: Vec<String> = warm.into_iter().take(MOST_ITEMS).map(labelled).collect();
        self.add("Hints:", &short_list(&hints), &count(hints.len(), "hint"));
    }

    fn add_open_items(&mut self, repo: &Repo) -> Result<()> {
        if let Some(root) = repo.root()
            && let Some(source) = logbook::Source::above(Some(repo), root)
            && let Some(entry) = logbook::open_items(&source)?
        {
            let name = count(entry.next.len().min(MOST_ITEMS), "open item");
            self.add("Left open in the logbook:", &short_list(&entry.next), &name);
        }
        Ok(())
    }

    fn add_changed_documents(&mut self, memories: &Memories<'_>) -> Result<()> {
        let changed = documents::changed(memories)?;
        self.add(
            "Documents that have changed since `git agentnote memory ingest` took them in:",
            &short_list(&changed),
            &count(changed.len(), "changed document"),
        );
        Ok(())
    }

    fn add_decline(&mut self, recall: &Recall<'_>) -> Result<()> {
        if let Some(searches::Decline { before, now }) =
            searches::decline(&recall.memories, &recall.weights)?
        {
            self.add(
                "Recall has been worse since its settings changed.",
                &format!("Its hit rate has fallen from {before:.2} to {now:.2}.\n"),
                "a warning that recall is worse than before its settings changed",
            );
        }
        Ok(())
    }

    fn add_last_session(&mut self, memories: &Memories<'_>) -> Result<()> {
        if let Some(ended) = summary::last_end(memories)? {
            let age = span(clock::now().as_second() - ended);
            self.add(
                "The last session here ended:",
                &format!("{age} ago.\n"),
                "the time of the last session",
            );
        }
        Ok(())
    }
}

/// Returns the first few of `items`, each as a short quoted line.
fn short_list(items: &[String]) -> String {
    items
        .iter()
        .take(MOST_ITEMS)
        .map(|item| quoted(item, ITEM_TOKENS))
        .collect()
}

/// Returns the text of `memory` behind its scope and its kind, as in `(team decision) Use tabs`.
fn labelled(memory: &Memory) -> String {
    format!(
        "({} {}) {}",
        memory.scope.name(),
        memory.kind.name(),
        memory.text
    )
}

/// Searches for `prompt`, and returns the hits that are relevant to it.
fn at_first_prompt(recall: &Recall<'_>, prompt: &str) -> Result<Briefing> {
    let query = Query {
        text: prompt.to_owned(),
        // Some will not be relevant.
        limit: 2 * MOST_HITS,
        ..Query::default()
    };
    let mut found = recall.logged(&query)?;
    found.hits.retain(|hit| hit.relevant);
    found.hits.truncate(MOST_HITS);
    if found.hits.is_empty() {
        return Ok(Briefing::default());
    }
    let room = FIRST_PROMPT_TOKENS - tokens::count(CAUTION) - TAG_TOKENS;
    let tokens_per_hit = room / found.hits.len();
    found.add_passages(prompt, tokens_per_hit.saturating_sub(ORIGIN))?;
    let mut text = format!("{CAUTION}\n");
    for hit in &found.hits {
        text += &quoted(&hit.cited(), tokens_per_hit);
    }
    Ok(Briefing::new(
        &text,
        &count(found.hits.len(), "recalled item"),
    ))
}
