//! Puts a note together: the files, the conversation from journals and from predecessors' notes,
//! and the ratio.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::history::{Made, Making};
use super::lines::FileLines;
use super::select::Selector;
use super::signals::Topic;
use super::{Recorder, reply};
use crate::agents::SessionId;
use crate::base::clock;
use crate::capture::Ran;
use crate::note::{
    Attribution, Exclusions, File, Interaction, InteractionId, Note, Range, Selection, Source,
};
use crate::repo::Oid;

/// How many commits back a turn is sought whose reply a prompt may answer.
const JUST_BEFORE: usize = 20;

impl Recorder<'_> {
    /// The note of `commit`, unless no agent had a part in it.
    pub(super) fn compose(
        &mut self,
        made: &Made,
        files: &[FileLines],
        replaces: &[Oid],
        ran: Option<&Ran>,
    ) -> Result<Option<Note>> {
        let replaced: Vec<_> = replaces
            .iter()
            .filter_map(|&old| self.book.get(old).ok()?)
            .collect();
        // Such a note rests on no line, so no rewrite can take its ground away.
        let has_no_lines = |note: &Note| {
            note.files
                .iter()
                .all(|file| !file.by_ai || file.ranges.is_none())
        };
        let mut touched: HashMap<&InteractionId, Vec<String>> = HashMap::default();
        for (file, author) in files
            .iter()
            .flat_map(|file| file.authors().map(move |author| (file, author)))
        {
            let paths = touched.entry(&author.id).or_default();
            let path = file.path.to_string();
            paths.extend((paths.last() != Some(&path)).then_some(path));
        }
        if touched.is_empty() && ran.is_none() && !replaced.iter().any(|note| has_no_lines(note)) {
            return Ok(None);
        }

        let mut interactions = self.carried(made, files, replaces, &touched)?;
        interactions.extend(self.captured(made, files, replaces, ran)?);
        for interaction in &mut interactions {
            let paths = touched.get(&interaction.id);
            if paths.is_some() != interaction.is_primary() {
                interaction.selection = Some(Selection::new(
                    if paths.is_some() {
                        Source::Primary
                    } else {
                        Source::Window
                    },
                    Vec::new(),
                ));
            }
            interaction.files_touched = paths.cloned().unwrap_or_default();
        }

        let mut note = Note {
            v: Note::VERSION,
            timestamp: format!("{:.3}", clock::now()),
            ..Note::default()
        };
        let known: HashSet<&InteractionId> = interactions
            .iter()
            .map(|interaction| &interaction.id)
            .collect();
        let exclusions = Exclusions::of(self.repo)?;
        note.files = files
            .iter()
            .map(|file| entry(file, &known, &exclusions))
            .collect();
        note.attribution = Attribution::of(&note.files);
        let mut sources = files
            .iter()
            .flat_map(FileLines::authors)
            .filter_map(|author| self.book.get(author.note?).ok()?);
        note.imported = sources.any(|old| old.imported) || replaced.iter().any(|old| old.imported);
        for old in &replaced {
            keep_unknown(&mut note, old);
        }
        if let [old] = &replaced[..] {
            note.keep_counts_of_agent_note(old);
        }

        if !note.set_conversation(interactions) {
            // Some of Agent Note's notes have no conversation at all.
            let Some(old) = replaced.first() else {
                return Ok(None);
            };
            (note.agent, note.session_id, note.model) =
                (old.agent.clone(), old.session_id.clone(), old.model.clone());
        }
        Ok(Some(note))
    }

    /// From earlier notes, the turns whose work is here and the talk that led to them. A commit
    /// that was replaced gives the rest of its talk too, and the parts of a squash give all that
    /// they have.
    fn carried(
        &self,
        made: &Made,
        files: &[FileLines],
        replaces: &[Oid],
        touched: &HashMap<&InteractionId, Vec<String>>,
    ) -> Result<Vec<Interaction>> {
        let commit = &made.commit;
        let is_squash = made.is_squash || replaces.len() > 1;
        let mut sources: Vec<Oid> = files
            .iter()
            .flat_map(FileLines::authors)
            .filter_map(|author| author.note)
            .chain(replaces.iter().copied())
            .collect();
        sources.sort_unstable();
        sources.dedup();
        let mut carried = Vec::new();
        for source in sources {
            let Ok(Some(note)) = self.book.get(source) else {
                continue;
            };
            let source_author = self
                .repo
                .commit(source)
                .map(|source| source.author.email)
                .ok();
            let mut talk = Vec::new();
            for mut interaction in note.whole_interactions() {
                interaction.author = interaction
                    .author
                    .or(source_author.clone())
                    .filter(|author| *author != commit.author.email);
                let is_here = touched.contains_key(&interaction.id);
                let was_primary = interaction.is_primary();
                let is_replaced = replaces.contains(&source);
                if is_here
                    || (is_replaced && (is_squash || !was_primary || !note.has_line_evidence()))
                {
                    carried.append(&mut talk);
                    carried.push(interaction);
                } else if was_primary {
                    talk.clear();
                } else {
                    talk.push(interaction);
                }
            }
        }
        for interaction in carried
            .iter()
            .filter(|one| one.response.is_none() && !one.forgotten)
        {
            let session = interaction
                .session_id
                .clone()
                .and_then(|session| SessionId::try_from(session).ok());
            if let Some(session) = session.filter(|session| self.store.has_session(session)) {
                reply::expect(self.store, &session, commit.id, 0)?;
            }
        }
        Ok(carried)
    }

    /// The turns that the journals have for the commit.
    fn captured(
        &mut self,
        made: &Made,
        files: &[FileLines],
        replaces: &[Oid],
        ran: Option<&Ran>,
    ) -> Result<Vec<Interaction>> {
        let commit = &made.commit;
        let made_at = if let Making::Past(time) = made.how {
            Some(time)
        } else {
            None
        };
        let mut sessions: BTreeMap<&SessionId, HashSet<&InteractionId>> = BTreeMap::new();
        for author in files
            .iter()
            .flat_map(FileLines::authors)
            .filter(|author| author.note.is_none())
        {
            if let Some(session) = &author.session {
                sessions.entry(session).or_default().insert(&author.id);
            }
        }
        if let Some(ran) = ran {
            sessions.entry(&ran.session).or_default();
        }
        if sessions.is_empty() {
            return Ok(Vec::new());
        }

        let repo = self.repo;
        let answers = RefCell::new(HashMap::default());
        let continues = |head: Oid| {
            let is_ancestor = || {
                commit
                    .parents
                    .iter()
                    .any(|&parent| repo.is_ancestor(head, parent))
            };
            replaces.contains(&head)
                || *answers.borrow_mut().entry(head).or_insert_with(is_ancestor)
        };
        let follows = |turn: &InteractionId| {
            let parent = |&id: &Oid| repo.commit(id).ok()?.parents.first().copied();
            let mut recent =
                std::iter::successors(commit.parents.first().copied(), parent).take(JUST_BEFORE);
            recent.any(|id| {
                self.book
                    .get(id)
                    .ok()
                    .flatten()
                    .is_some_and(|note| note.interaction(turn).is_some())
            })
        };
        let mut interactions = Vec::new();
        let topic = Topic::new(&commit.subject(), files);
        for (session, primary) in sessions {
            let mut progress = self
                .ledger
                .sessions
                .get(session)
                .cloned()
                .unwrap_or_default();
            let selector = Selector {
                store: self.store,
                redactor: self.redactor()?,
                topic: &topic,
                continues: &continues,
                follows: &follows,
                made_at,
            };
            let ran = ran
                .filter(|ran| ran.session == *session)
                .map(|ran| &ran.turn);
            for selected in selector.select(session, &mut progress, &primary, ran)? {
                if let Some(offset) = selected.unfinished {
                    reply::expect(self.store, session, commit.id, offset)?;
                }
                interactions.push(selected.interaction);
            }
            self.ledger.sessions.insert(session.clone(), progress);
        }
        Ok(interactions)
    }
}

/// A range must name an interaction of its note, so lines whose turn is lost are left out.
fn entry(file: &FileLines, known: &HashSet<&InteractionId>, exclusions: &Exclusions) -> File {
    let mut ranges: Vec<Range> = Vec::new();
    for run in file
        .runs
        .iter()
        .filter(|run| run.author.sure && known.contains(&run.author.id))
    {
        match ranges
            .last_mut()
            .filter(|last| last.interaction == run.author.id && last.lines().end == run.lines.start)
        {
            Some(last) => last.end = run.lines.end as u32,
            None => ranges.push(Range::new(run.lines.clone(), run.author.id.clone())),
        }
    }
    let has_line_evidence =
        file.counts.is_some() && (!ranges.is_empty() || file.authors().all(|author| author.sure));
    File {
        path: file.path.to_string(),
        by_ai: file.authors().any(|author| known.contains(&author.id)),
        generated: file.generated,
        ai_ratio_excluded: exclusions.ignores(&file.path),
        added: file.counts.map(|(added, _)| added as u64),
        deleted: file.counts.map(|(_, deleted)| deleted as u64),
        ranges: has_line_evidence.then_some(ranges),
        ..File::default()
    }
}

fn keep_unknown(note: &mut Note, old: &Note) {
    note.extra.extend(old.extra.clone());
    note.attribution.extra.extend(old.attribution.extra.clone());
    for old in old.files.iter().filter(|old| !old.extra.is_empty()) {
        for file in note.files.iter_mut().filter(|file| file.path == old.path) {
            file.extra.extend(old.extra.clone());
        }
    }
}
