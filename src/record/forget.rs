//! Removes the text of some turns from all that one clone keeps, and keeps what is known about
//! their lines.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use foldhash::HashSet;
use regex::Regex;

use crate::agents::SessionId;
use crate::base::files;
use crate::capture::{self, JournalFile, Store};
use crate::claims::{Ledger, Stored};
use crate::note::{self, Interaction, InteractionId, Note, Notes, Overwrite};
use crate::redact::Redactor;
use crate::repo::{Oid, Repo};

/// The file in the store that lists the turns that memory has yet to forget.
pub const FORGOTTEN: &str = "forgotten";

/// How many notes are in memory at a time.
const BATCH: usize = 1024;
/// A shorter line of a prompt, such as "yes, do it", may stand in any file by chance.
const MIN_QUOTE: usize = 20;

/// Which turns to forget. All that is given must hold.
#[derive(Default)]
pub struct Forget {
    /// Those in the notes of these commits. With none, any, committed or not.
    pub commits: Option<Vec<Oid>>,
    /// Those whose id starts like one of these.
    pub ids: Option<Vec<String>>,
    /// Those with text that matches.
    pub pattern: Option<Regex>,
    /// Turns that only the summaries of sessions may still have, with what they have of them.
    pub summarised: Vec<Interaction>,
}

/// What there is to remove in one clone.
#[derive(Default)]
pub struct Removal {
    /// The turns, each once, with their text.
    pub turns: Vec<Interaction>,
    /// The commits whose notes hold them.
    pub commits: Vec<Oid>,
    /// The tracking refs in which the text was found: it has been pushed to their remotes.
    pub pushed: Vec<String>,
    /// The roots of work trees of other clones that the turns reached, and that have their text
    /// too.
    pub other_clones: BTreeSet<PathBuf>,
    /// Why some notes could not be searched.
    pub unreadable: Vec<anyhow::Error>,
    pattern: Option<Regex>,
    journals: Vec<(SessionId, Vec<InteractionId>)>,
    rewritten: Vec<(Oid, Note)>,
}

impl Forget {
    /// Finds what there is to remove in `repo`, and removes it unless this `is_dry_run`.
    pub fn run(&self, repo: &Repo, is_dry_run: bool) -> Result<Removal> {
        let store = Store::of(repo);
        let _lock = store.lock()?;
        let notes = Notes::open(repo)?;
        let noted = notes.commits()?;
        let mut removal = Removal {
            pattern: self.pattern.clone(),
            ..Removal::default()
        };
        for batch in self.commits.as_ref().unwrap_or(&noted).chunks(BATCH) {
            // Those that cannot be read are reported below, where all are read.
            for note in notes.get_all(batch)?.into_iter().flatten().flatten() {
                removal
                    .turns
                    .extend(self.matching(note.whole_interactions()));
            }
        }
        if self.commits.is_none() {
            removal.turns.extend(self.matching(self.summarised.clone()));
        }
        self.search_journals(&store, &mut removal)?;
        removal.turns = Interaction::merge_all(std::mem::take(&mut removal.turns));
        removal.search_notes(&notes, &noted)?;
        if !is_dry_run && !removal.turns.is_empty() {
            let store = &store;
            removal.carry_out(Stored { repo, store }, &notes)?;
        }
        Ok(removal)
    }

    fn matching(&self, mut turns: Vec<Interaction>) -> Vec<Interaction> {
        turns.retain(|turn| self.matches(turn));
        turns
    }

    fn matches(&self, turn: &Interaction) -> bool {
        if let Some(ids) = &self.ids
            && !ids.iter().any(|start| turn.id.as_str().starts_with(start))
        {
            return false;
        }
        let Some(pattern) = &self.pattern else {
            return true;
        };
        // These are the very texts that redaction goes through, so no field is missed.
        let mut copy = turn.clone();
        copy.texts_mut().iter().any(|text| pattern.is_match(text))
    }

    /// Adds to `removal` the turns of the journals that are to be forgotten.
    fn search_journals(&self, store: &Store, removal: &mut Removal) -> Result<()> {
        let chosen: HashSet<InteractionId> =
            removal.turns.iter().map(|turn| turn.id.clone()).collect();
        // A reply that a forgotten context quotes would be quoted again.
        let mut quotes = Vec::new();
        for context in removal.turns.iter().flat_map(|turn| &turn.contexts) {
            if let Some(pattern) = &self.pattern
                && pattern.is_match(&context.text)
            {
                quotes.push(context.text.clone());
            }
        }
        for JournalFile { session, .. } in store.journals().all() {
            let mut ids = Vec::new();
            for turn in store.journals().turns(&session, 0)? {
                let told = turn.to_interaction(&Redactor::default());
                let reply = told.response.as_deref().unwrap_or_default();
                let is_quoted = quotes.iter().any(|quote| reply.contains(quote));
                let is_chosen = chosen.contains(&told.id)
                    || is_quoted
                    || (self.commits.is_none() && self.matches(&told));
                if is_chosen && !told.forgotten {
                    removal.other_clones.extend(turn.reached.iter().cloned());
                    ids.push(told.id.clone());
                    removal.turns.push(told);
                }
            }
            removal.journals.push((session, ids));
        }
        Ok(())
    }
}

impl Removal {
    /// Whether `text` matches the pattern, or has a line of one of the prompts.
    pub fn is_quoted_in(&self, text: &str) -> bool {
        if let Some(pattern) = &self.pattern
            && pattern.is_match(text)
        {
            return true;
        }
        for turn in &self.turns {
            let mut decisions = turn.decisions.iter();
            if has_line_of(text, &turn.prompt)
                || decisions.any(|decision| has_line_of(text, &decision.text))
            {
                return true;
            }
        }
        false
    }

    /// Works out the new form of each of the `noted` commits' notes that holds or quotes the turns.
    fn search_notes(&mut self, notes: &Notes<'_>, noted: &[Oid]) -> Result<()> {
        let ids: HashSet<&InteractionId> = self.turns.iter().map(|turn| &turn.id).collect();
        let replies: Vec<&String> = self
            .turns
            .iter()
            .filter_map(|turn| turn.response.as_ref())
            .collect();
        let mut quoting = HashSet::default();
        for batch in noted.chunks(BATCH) {
            for (&commit, note) in batch.iter().zip(notes.get_all(batch)?) {
                let mut note = match note {
                    Ok(Some(note)) => note,
                    Ok(None) => continue,
                    Err(error) => {
                        self.unreadable.push(error);
                        continue;
                    }
                };
                let mut turns = note.whole_interactions();
                // A note that is empty already may still have the text in the local ref, or in a
                // remote's history.
                let mut holds_text = false;
                for turn in &mut turns {
                    if ids.contains(&turn.id) {
                        turn.forgotten = true;
                        holds_text = true;
                    }
                    if quotes_any(turn, &replies) {
                        turn.contexts_forgotten = true;
                        quoting.insert(turn.id.clone());
                        holds_text = true;
                    }
                }
                if holds_text {
                    note.set_interactions(turns);
                    self.commits.push(commit);
                    self.rewritten.push((commit, note));
                }
            }
        }
        self.pushed = notes.remotes_holding(&self.commits, |turn| {
            let has_text = !turn.prompt.is_empty() || turn.response.is_some();
            (ids.contains(&turn.id) && has_text)
                || (quoting.contains(&turn.id) && !turn.contexts.is_empty())
        })?;
        Ok(())
    }

    fn carry_out(&mut self, stored: Stored<'_>, notes: &Notes<'_>) -> Result<()> {
        let Stored { repo, store } = stored;
        for (session, ids) in &self.journals {
            capture::forget_turns(store, session, &ids.iter().collect::<Vec<_>>())?;
        }
        // Memory has copies of the text. It removes them before it does anything else.
        let listed: Vec<&str> = self.turns.iter().map(|turn| turn.id.as_str()).collect();
        files::append_lines(&store.path(FORGOTTEN), listed.join("\n").as_bytes())?;
        capture::forget_commands(store, |command| self.is_quoted_in(command))?;
        self.remove_snapshots(stored)?;
        self.unreadable
            .extend(note::write(repo, &self.rewritten, Overwrite::WithHistory)?);
        for (name, _) in notes.trees() {
            repo.drop_reflog(name)?;
        }
        Ok(())
    }

    /// The agent may have written the text into a file.
    fn remove_snapshots(&self, stored: Stored<'_>) -> Result<()> {
        let versions = stored
            .store
            .snapshots()
            .holding(|text| self.is_quoted_in(text))?;
        if versions.is_empty() {
            return Ok(());
        }
        // The edits that are not folded yet need them.
        let mut ledger = Ledger::current(stored)?;
        ledger.lose_versions(&versions);
        ledger.save(stored.store)?;
        capture::forget_snapshots(stored.store, &versions)
    }
}

/// Whether `text` has a line of `typed` that is too long to be there by chance.
fn has_line_of(text: &str, typed: &str) -> bool {
    let mut lines = typed.lines().map(str::trim);
    lines.any(|line| line.len() >= MIN_QUOTE && text.contains(line))
}

/// Whether a context of `turn` is a part of one of the `replies`.
fn quotes_any(turn: &Interaction, replies: &[&String]) -> bool {
    for context in &turn.contexts {
        if replies.iter().any(|reply| reply.contains(&context.text)) {
            return true;
        }
    }
    false
}
