//! Answers for lines that no commit has yet, from the journals.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use super::answer::Found;
use super::commits::Reader;
use super::origin::{self, Origin};
use crate::agents::SessionId;
use crate::attribution::Text;
use crate::base::{error, platform};
use crate::capture::{Store, Turn};
use crate::claims::{self, Author, Claim, Ledger, Role, State, Stored};
use crate::note::{self, Interaction, InteractionId};
use crate::redact::Redactor;
use crate::repo::{Repo, RepoPath};
use crate::talk::{self, Topic};

/// Puts into `found` who wrote or moved the lines that `text` adds to `parents`. The file has or
/// had one of `paths`.
pub(super) fn answer(
    reader: &Reader<'_>,
    paths: &[&RepoPath],
    parents: &[Text],
    text: &Text,
    found: &mut [Found],
) -> Result<()> {
    let store = Store::of(reader.repo);
    let stored = Stored {
        repo: reader.repo,
        store: &store,
    };
    let mut ledger = Ledger::load(&store);
    ledger.fold_all(stored)?;
    for path in paths {
        ledger.fetch(&store, path)?;
    }
    let claims: Vec<&Claim> = ledger
        .claims()
        .iter()
        .filter(|claim| paths.contains(&&claim.path) && claim.reaches(stored))
        .collect();
    if claims.is_empty() {
        return Ok(());
    }
    let new_file = [Text::default()];
    let parents = if parents.is_empty() {
        &new_file
    } else {
        parents
    };
    let placement = claims::place(&claims, parents, text, || None, &stored);

    let mut known = Known {
        reader,
        store: &store,
        origins: Vec::new(),
    };
    for (lines, author) in placement.outcome.owners.runs() {
        let origin = known.origin(author)?;
        for line in lines {
            found[line].origin = Some(Rc::clone(&origin));
        }
    }
    for (lines, author) in placement.movers.runs() {
        let mover = known.origin(author)?.writer().cloned().map(Rc::new);
        for line in lines {
            found[line].moved_by = mover.clone();
        }
    }
    Ok(())
}

/// The authors that have been looked up so far.
struct Known<'a> {
    reader: &'a Reader<'a>,
    store: &'a Store,
    origins: Vec<(&'a Author, Rc<Origin>)>,
}

impl<'a> Known<'a> {
    fn origin(&mut self, author: &'a Author) -> Result<Rc<Origin>> {
        if let Some((_, origin)) = self.origins.iter().find(|(other, _)| *other == author) {
            return Ok(Rc::clone(origin));
        }
        let turns = self.turns(author)?;
        let origin = Rc::new(match &author.role {
            Role::Person => Origin::person(None),
            Role::Unsure { command } => {
                Origin::unsure(None, turns.into_iter().next(), command.clone())
            }
            _ if turns.is_empty() => Origin::unknown(None),
            _ => Origin::agent(None, turns),
        });
        self.origins.push((author, Rc::clone(&origin)));
        Ok(origin)
    }

    /// The turn of `author`, and then the talk that led to it.
    fn turns(&self, author: &Author) -> Result<Vec<Interaction>> {
        if let Some(commit) = author.note {
            let note = self.reader.note(commit)?;
            return Ok(note
                .and_then(|note| origin::writer_and_talk(&note, &author.id))
                .unwrap_or_default());
        }
        match &author.session {
            Some(session) => journal_turn_and_talk(self.store, session, &author.id),
            None => Ok(Vec::new()),
        }
    }
}

/// `turn` of a note with all its text, if this clone's journal has that.
pub(super) fn whole_turn(repo: &Repo, turn: &Interaction) -> Option<Interaction> {
    // Another tool's session need not have an id that is valid here.
    let session = SessionId::try_from(turn.session_id.clone()?).ok()?;
    journal_turn(&Store::of(repo), &session, &turn.id).unwrap_or_else(|error| {
        log::warn!("the journal is not used: {}", error::causes(&error));
        None
    })
}

fn journal_turn(
    store: &Store,
    session: &SessionId,
    id: &InteractionId,
) -> Result<Option<Interaction>> {
    let turns = store.journals().turns(session, 0)?;
    let turn = turns.iter().find(|turn| turn.id() == id);
    Ok(turn.map(|turn| turn.to_interaction(&Redactor::new(platform::home().as_deref()))))
}

/// The turn with `id`, and then the talk since its session's last edits that is about its work. The
/// rules are those that choose the talk of a note.
fn journal_turn_and_talk(
    store: &Store,
    session: &SessionId,
    id: &InteractionId,
) -> Result<Vec<Interaction>> {
    let redactor = Redactor::new(platform::home().as_deref());
    let turns = store.journals().turns(session, 0)?;
    let Some(index) = turns.iter().position(|turn| turn.id() == id) else {
        return Ok(Vec::new());
    };
    let mut found = vec![turns[index].to_interaction(&redactor)];
    let mut topic = Topic::default();
    for path in &turns[index].files {
        topic.add_path(&path.to_text());
    }
    topic.add_turn(&found[0].request(), found[0].response.as_deref());
    let rewound = Turn::rewound_among(&turns)?;
    let earlier = turns[..index]
        .iter()
        .rev()
        .take_while(|turn| !turn.has_edited());
    let mut is_agreed_to = talk::is_assent(&found[0].prompt);
    for turn in earlier.filter(|turn| turn.is_complete() && !rewound.contains(turn.id())) {
        let talk = turn.to_interaction(&redactor);
        // No commit has a subject yet, so the topic is thin, and an agreement is believed.
        let is_answered = std::mem::take(&mut is_agreed_to);
        if !talk.forgotten && (is_answered || note::is_related(&topic, &talk)) {
            found.insert(1, talk);
        }
    }
    Ok(found)
}

/// Agents' lines in one working file that no commit has yet.
#[derive(Debug, Serialize)]
pub struct Waiting {
    /// The file.
    pub path: String,
    /// How many.
    pub lines: usize,
}

/// The agents' lines in this work tree that wait for a commit.
pub fn waiting(repo: &Repo) -> Result<Vec<Waiting>> {
    let store = Store::of(repo);
    let stored = Stored {
        repo,
        store: &store,
    };
    let mut ledger = Ledger::current(stored)?;
    ledger.settle_claims(stored, |_| true);
    let worktree = repo.worktree_name();
    let mut files: BTreeMap<String, usize> = BTreeMap::new();
    for claim in ledger.claims() {
        if claim.state != State::Live || claim.worktree != worktree {
            continue;
        }
        for run in claim
            .runs
            .iter()
            .filter(|run| run.author.role == Role::Wrote)
        {
            *files.entry(claim.path.to_string()).or_default() += run.lines.len();
        }
    }
    Ok(files
        .into_iter()
        .map(|(path, lines)| Waiting { path, lines })
        .collect())
}
