//! Removes the text of some turns from the notes and the journals, and keeps what is known about
//! their lines.

use anyhow::Result;
use foldhash::HashSet;
use regex_lite::Regex;

use crate::capture::Store;
use crate::note::{self, Interaction, InteractionId, Notes, Overwrite};
use crate::redact::Redactor;
use crate::repo::{Oid, Repo};

/// The file in the store that lists the turns that memory has yet to forget.
pub const FORGOTTEN: &str = "forgotten";

/// Which turns to forget. All that is given must hold.
pub struct Forget {
    /// Those in the notes of these commits. With none, any, committed or not.
    pub commits: Option<Vec<Oid>>,
    /// The one whose id starts like this.
    pub id: Option<String>,
    /// Those with text that matches.
    pub pattern: Option<Regex>,
    /// Turns that only the summaries of sessions may still have, with what they have of them.
    pub summarised: Vec<Interaction>,
}

/// What was forgotten.
#[derive(Debug, Default)]
pub struct Forgotten {
    /// How many turns.
    pub turns: usize,
    /// The commits whose notes held them.
    pub commits: Vec<Oid>,
    /// The tracking refs in which the text was found: it has been pushed to their remotes.
    pub pushed: Vec<String>,
}

impl Forget {
    fn matches(&self, interaction: &Interaction) -> bool {
        let contexts = interaction.contexts.iter().map(|context| &context.text);
        let mut texts = contexts
            .chain(&interaction.response)
            .chain([&interaction.prompt]);
        self.id
            .as_ref()
            .is_none_or(|id| interaction.id.as_str().starts_with(id))
            && self
                .pattern
                .as_ref()
                .is_none_or(|pattern| texts.any(|text| pattern.is_match(text)))
    }
}

/// Forgets the turns in every note that holds them, and drops the history of the local notes ref.
pub fn forget(repo: &Repo, which: &Forget) -> Result<Forgotten> {
    let store = Store::of(repo);
    let _lock = store.lock()?;
    let notes = Notes::open(repo)?;
    let all = notes.commits()?;
    let mut chosen: Vec<Interaction> = Vec::new();
    for batch in which.commits.as_ref().unwrap_or(&all).chunks(1024) {
        let interactions = notes
            .get_all(batch)?
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|note| note.whole_interactions());
        chosen.extend(interactions.filter(|one| which.matches(one)));
    }
    chosen.extend(
        which
            .summarised
            .iter()
            .filter(|one| which.commits.is_none() && which.matches(one))
            .cloned(),
    );
    let mut ids: HashSet<InteractionId> = chosen.iter().map(|one| one.id.clone()).collect();
    for (session, ..) in store.sessions() {
        let turns = store
            .turns(&session, 0)?
            .into_iter()
            .map(|turn| turn.to_interaction(&Redactor::default()));
        // A reply that a forgotten context quotes would be quoted again.
        let is_quoted = |one: &Interaction| {
            let mut quotes = chosen
                .iter()
                .flat_map(|other| &other.contexts)
                .map(|context| &context.text);
            let is_secret = |quote: &String| {
                which
                    .pattern
                    .as_ref()
                    .is_some_and(|pattern| pattern.is_match(quote))
            };
            one.response
                .as_ref()
                .is_some_and(|reply| quotes.any(|quote| is_secret(quote) && reply.contains(quote)))
        };
        let is_chosen = |one: &Interaction| {
            ids.contains(&one.id)
                || (which.commits.is_none() && which.matches(one))
                || is_quoted(one)
        };
        let found: Vec<Interaction> = turns
            .filter(|one| !one.forgotten && is_chosen(one))
            .collect();
        store.forget(
            &session,
            &found.iter().map(|one| &one.id).collect::<Vec<_>>(),
        )?;
        ids.extend(found.iter().map(|one| one.id.clone()));
        chosen.extend(found);
    }
    if ids.is_empty() {
        return Ok(Forgotten::default());
    }

    // Memory has copies of the text. It removes them before it does anything else.
    let listed: Vec<&str> = ids.iter().map(InteractionId::as_str).collect();
    crate::base::files::append_lines(&store.path(FORGOTTEN), listed.join("\n").as_bytes())?;
    let is_from_reply = |text: &str| {
        chosen.iter().any(|one| {
            one.response
                .as_ref()
                .is_some_and(|reply| reply.contains(text))
        })
    };
    let mut changed = Vec::new();
    let mut commits = Vec::new();
    let mut quoting = HashSet::default();
    for batch in all.chunks(1024) {
        for (&commit, note) in batch.iter().zip(notes.get_all(batch)?) {
            let Ok(Some(mut note)) = note else { continue };
            let before = note.whole_interactions();
            let mut after = before.clone();
            for interaction in &mut after {
                interaction.forgotten |= ids.contains(&interaction.id);
                if interaction
                    .contexts
                    .iter()
                    .any(|context| is_from_reply(&context.text))
                {
                    interaction.contexts_forgotten = true;
                    quoting.insert(interaction.id.clone());
                }
            }
            // A note that an earlier run emptied may still have its text in a remote's history.
            if after != before || after.iter().any(|one| ids.contains(&one.id)) {
                commits.push(commit);
            }
            if after != before {
                note.set_interactions(after);
                changed.push((commit, note));
            }
        }
    }
    let pushed = notes.remotes_holding(&commits, |one| {
        (ids.contains(&one.id) && (!one.prompt.is_empty() || one.response.is_some()))
            || (quoting.contains(&one.id) && !one.contexts.is_empty())
    })?;
    note::write(repo, &changed, Overwrite::WithHistory)?
        .into_iter()
        .try_for_each(Err)?;
    Ok(Forgotten {
        turns: ids.len(),
        commits,
        pushed,
    })
}
