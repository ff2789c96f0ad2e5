//! Who wrote the lines of a story.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;

use super::conversation::Conversation;
use super::source::{Mention, Source};
use crate::dashboard::history::Shown;
use crate::explain::{self, EvidenceKind, FileOrigins, Origin, Question, Subject};
use crate::note::Interaction;
use crate::repo::{Oid, RepoPath};

/// Who wrote some lines.
#[derive(PartialEq, Serialize)]
pub(super) struct Owner {
    evidence: EvidenceKind,
    /// As `blame` has it: an agent, an agent and `?`, or a person.
    name: String,
    /// The places of the turn that wrote them or, with weaker evidence, of those that are related.
    /// With line evidence and none, a person wrote them.
    turns: Vec<usize>,
    commit: Option<Mention>,
}

/// The place among the owners of each line that was asked about.
pub(super) type Owned = HashMap<usize, usize>;

/// The owners that have been found so far, and the turns that they name.
pub(super) struct Owners<'a> {
    source: &'a Source<'a>,
    pub all: Vec<Owner>,
    pub conversation: Conversation,
    commits: HashMap<Oid, Arc<Shown>>,
}

impl<'a> Owners<'a> {
    pub(super) fn new(source: &'a Source<'a>) -> Self {
        Owners {
            source,
            all: Vec::new(),
            conversation: Conversation::default(),
            commits: HashMap::default(),
        }
    }

    /// The owners of `runs`, which `commit` adds to `path`. Its own note says who wrote them, with
    /// no walk through history. Only the lines that it carries need one.
    pub(super) fn by_note(
        &mut self,
        commit: Oid,
        path: &RepoPath,
        runs: Vec<Range<usize>>,
    ) -> Result<Owned> {
        let shown = self.shown(commit)?;
        let mut origins = FileOrigins::new(commit, shown.note.as_ref(), path);
        let mut places: HashMap<*const Origin, usize> = HashMap::default();
        let mut owned = Owned::default();
        let mut carried = Vec::new();
        for line in runs.into_iter().flatten() {
            if origins.carried(line).is_some() {
                carried.push(line..line + 1);
                continue;
            }
            let origin = origins.at(line);
            let place = match places.get(&Rc::as_ptr(&origin)) {
                Some(&place) => place,
                None => self.place_of(&origin, None, path)?,
            };
            places.insert(Rc::as_ptr(&origin), place);
            owned.insert(line, place);
        }
        owned.extend(self.by_blame(commit, path, carried)?);
        Ok(owned)
    }

    /// The owners of `runs` of `path`, as `blame-why --rev COMMIT` finds them.
    pub(super) fn by_blame(
        &mut self,
        commit: Oid,
        path: &RepoPath,
        runs: Vec<Range<usize>>,
    ) -> Result<Owned> {
        let mut owned = Owned::default();
        if runs.iter().all(Range::is_empty) {
            return Ok(owned);
        }
        let question = Question {
            path: path.clone(),
            lines: Some(runs),
            subject: Subject::Commit(commit),
        };
        let answer = explain::why(self.source.reader, question)?;
        for span in &answer.spans {
            // The note knows the file by the name that it had then.
            let then = answer
                .written_at(span.lines.start)
                .map_or(path, |(then, _)| then);
            let place = self.place_of(&span.origin, span.via, then)?;
            owned.extend(span.lines.clone().map(|line| (line, place)));
        }
        Ok(owned)
    }

    /// The place of the owner of lines with `origin`, which the commit `via` may have moved since.
    fn place_of(&mut self, origin: &Origin, via: Option<Oid>, path: &RepoPath) -> Result<usize> {
        let mut owner = Owner {
            evidence: origin.evidence,
            name: self.name(origin, via)?,
            turns: Vec::new(),
            commit: None,
        };
        if let Some(id) = origin.commit {
            let shown = self.shown(id)?;
            owner.commit = Some(self.source.mention(&shown.commit));
            owner.turns = self.turns(origin, &shown, path);
        }
        if let Some(place) = self.all.iter().rposition(|known| *known == owner) {
            return Ok(place);
        }
        self.all.push(owner);
        Ok(self.all.len() - 1)
    }

    fn name(&mut self, origin: &Origin, via: Option<Oid>) -> Result<String> {
        let turn = origin.interactions.first();
        let agent = turn.map(|turn| turn.agent.as_deref().unwrap_or("agent"));
        Ok(match (origin.evidence, agent, via.or(origin.commit)) {
            (EvidenceKind::Line, Some(agent), _) => agent.to_owned(),
            (EvidenceKind::Unsure | EvidenceKind::File, Some(agent), _) => format!("{agent}?"),
            (.., Some(commit)) => self.shown(commit)?.commit.author.name.clone(),
            (.., None) => "unknown".to_owned(),
        })
    }

    /// Adds the turns of `origin` to the conversation. Its own text is not used: they are looked up
    /// again in the note as the site may show it.
    fn turns(&mut self, origin: &Origin, shown: &Arc<Shown>, path: &RepoPath) -> Vec<usize> {
        let Some(note) = &shown.note else {
            return Vec::new();
        };
        let related;
        let turns: &[Interaction] = match origin.evidence {
            EvidenceKind::Line | EvidenceKind::Unsure => {
                origin.interactions.get(..1).unwrap_or_default()
            }
            EvidenceKind::File => {
                related = FileOrigins::new(shown.commit.id, Some(note), path).at(0);
                &related.interactions
            }
            EvidenceKind::Commit | EvidenceKind::None => &[],
        };
        let mut places = Vec::new();
        for turn in turns.iter().filter_map(|turn| note.interaction(&turn.id)) {
            places.push(self.conversation.add_noted(shown, note, turn));
        }
        places
    }

    fn shown(&mut self, id: Oid) -> Result<Arc<Shown>> {
        if let Some(shown) = self.commits.get(&id) {
            return Ok(Arc::clone(shown));
        }
        let shown = self.source.shown(id)?;
        self.commits.insert(id, Arc::clone(&shown));
        Ok(shown)
    }
}
