//! Where a line came from, as one commit's note tells it.

use std::rc::Rc;

use foldhash::HashMap;
use serde::Serialize;

use crate::note::{
    Carried, Command, File, Interaction, InteractionId, Note, Range, Reason, span_at,
};
use crate::repo::{Oid, RepoPath};
use crate::talk::has_no_subject;

/// How strong an answer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EvidenceKind {
    /// It is known for these very lines.
    Line,
    /// They changed while an agent's command ran, and nothing shows who changed them.
    Unsure,
    /// An agent changed the file in that commit.
    File,
    /// An agent had a part in that commit.
    Commit,
    /// There is no note.
    None,
}

/// Where some lines came from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The commit that wrote them, unless they are not committed.
    pub commit: Option<Oid>,
    /// How strong this is.
    pub evidence: EvidenceKind,
    /// With line evidence, the turn that wrote them and then the talk that led to it, or none for a
    /// person's lines. For unsure lines, the turn that was running. With weaker evidence, the turns
    /// that are related.
    pub interactions: Vec<Interaction>,
    /// Why the first of `interactions` did its work.
    pub reason: Option<Reason>,
    /// The talk of the writer's session between its last edits and the commit.
    pub later_talk: Vec<Interaction>,
    /// For unsure lines, the id of the command that was running.
    command_id: Option<String>,
}

impl Origin {
    fn new(commit: Option<Oid>, evidence: EvidenceKind, interactions: Vec<Interaction>) -> Self {
        // The talk is oldest first.
        let talk = match interactions.split_first() {
            Some((_, talk)) if evidence == EvidenceKind::Line => talk,
            _ => &[],
        };
        Origin {
            commit,
            evidence,
            reason: interactions
                .first()
                .map(|turn| turn.reason(talk.iter().rev())),
            interactions,
            later_talk: Vec::new(),
            command_id: None,
        }
    }

    /// Nothing is known but the commit.
    pub(super) fn unknown(commit: Option<Oid>) -> Self {
        Origin::new(commit, EvidenceKind::None, Vec::new())
    }

    /// A person wrote the lines.
    pub(super) fn person(commit: Option<Oid>) -> Self {
        Origin::new(commit, EvidenceKind::Line, Vec::new())
    }

    /// The first of `interactions` wrote the lines.
    pub(super) fn agent(commit: Option<Oid>, interactions: Vec<Interaction>) -> Self {
        Origin::new(commit, EvidenceKind::Line, interactions)
    }

    /// The lines changed while `turn` ran the command with this id.
    pub(super) fn unsure(
        commit: Option<Oid>,
        turn: Option<Interaction>,
        command_id: Option<String>,
    ) -> Self {
        Origin {
            command_id,
            ..Origin::new(commit, EvidenceKind::Unsure, Vec::from_iter(turn))
        }
    }

    /// Whether an agent wrote the lines, if that is known.
    pub fn by_ai(&self) -> Option<bool> {
        (self.evidence == EvidenceKind::Line).then_some(!self.interactions.is_empty())
    }

    /// The turn that wrote the lines, if one is known to have.
    pub fn writer(&self) -> Option<&Interaction> {
        self.interactions
            .first()
            .filter(|_| self.evidence == EvidenceKind::Line)
    }

    /// The command that was running when unsure lines changed.
    pub fn command(&self) -> Option<&Command> {
        let id = self.command_id.as_ref()?;
        self.interactions
            .first()?
            .commands
            .iter()
            .find(|command| command.id == *id)
    }
}

/// The origins of the lines that one commit adds to one file. Lines with one origin share one
/// [`Rc`].
pub struct FileOrigins<'a> {
    commit: Oid,
    path: String,
    note: Option<&'a Note>,
    file: Option<&'a File>,
    made: HashMap<Kind<'a>, Rc<Origin>>,
}

/// What tells one origin in a file from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind<'a> {
    Agent(&'a InteractionId),
    /// With the id of the command.
    Unsure(&'a InteractionId, Option<&'a str>),
    Person,
    /// The note names no lines of the file.
    Related,
    Unknown,
}

impl<'a> FileOrigins<'a> {
    /// Reads what `note`, which is that of `commit`, says about `path`.
    pub fn new(commit: Oid, note: Option<&'a Note>, path: &RepoPath) -> Self {
        let path = path.to_string();
        let file = note.and_then(|note| note.file(&path));
        FileOrigins {
            commit,
            path,
            note,
            file,
            made: HashMap::default(),
        }
    }

    /// The origin of `line`, if the note names that very line.
    pub(super) fn named(&mut self, line: usize) -> Option<Rc<Origin>> {
        let kind = self.named_kind(line)?;
        Some(self.of_kind(kind))
    }

    /// The origin of `line`, as far as this commit tells. That of a carried line is unknown here.
    pub fn at(&mut self, line: usize) -> Rc<Origin> {
        let kind = self
            .named_kind(line)
            .unwrap_or_else(|| self.unnamed_kind(line));
        self.of_kind(kind)
    }

    /// Whether a person is known to have written `line`.
    pub(super) fn is_persons(&self, line: usize) -> bool {
        let kind = self.named_kind(line);
        kind.unwrap_or_else(|| self.unnamed_kind(line)) == Kind::Person
    }

    /// The turn that only formatted or moved `line`, if one is known to have.
    pub(super) fn mover(&mut self, line: usize) -> Option<Rc<Origin>> {
        let turn = self.carried(line)?.interaction.as_ref()?;
        Some(self.of_kind(Kind::Agent(turn)))
    }

    /// The turn that removed `line` of the parent's file, if one is known to have.
    pub(super) fn remover(&mut self, line: usize) -> Option<Rc<Origin>> {
        let removal = span_at(self.file?.removals(), line)?;
        Some(self.of_kind(Kind::Agent(&removal.interaction)))
    }

    /// Whether the note says which turns removed lines from the file. Older notes do not.
    pub(super) fn has_removals(&self) -> bool {
        self.file.is_some_and(|file| file.removed.is_some())
    }

    /// For a note that does not say so, the turn that most likely removed lines: the only one that
    /// changed the file and has no line in it, or else any that worked on it.
    pub(super) fn likely_remover(&mut self) -> Option<Rc<Origin>> {
        let file = self.file.filter(|file| file.by_ai)?;
        if file.ranges.is_none() {
            return Some(self.of_kind(Kind::Related));
        }
        let turns = self.note?.interactions.iter();
        let workers: Vec<&Interaction> = turns
            .filter(|turn| turn.files_touched.contains(&self.path))
            .collect();
        let mut lineless = workers.clone();
        lineless.retain(|turn| !file.has_lines_of(&turn.id));
        match (&lineless[..], &workers[..]) {
            (&[only], _) | (_, &[only]) => Some(self.of_kind(Kind::Agent(&only.id))),
            _ => None,
        }
    }

    /// What the note says of `line` as an older one that was formatted or moved.
    pub fn carried(&self, line: usize) -> Option<&'a Carried> {
        span_at(&self.file?.carried, line)
    }

    /// Whether the note says who wrote `line`, or where it was before.
    pub(super) fn accounts_for(&self, line: usize) -> bool {
        self.named_kind(line).is_some()
            || self
                .carried(line)
                .is_some_and(|carried| carried.from.is_some())
    }

    fn named_kind(&self, line: usize) -> Option<Kind<'a>> {
        let file = self.file?;
        if let Some(range) = span_at(file.agent_ranges(), line) {
            return Some(Kind::Agent(&range.interaction));
        }
        if let Some(Range {
            interaction,
            command,
            ..
        }) = span_at(&file.unsure, line)
        {
            return Some(Kind::Unsure(interaction, command.as_deref()));
        }
        file.correction_at(line).map(|_| Kind::Person)
    }

    fn unnamed_kind(&self, line: usize) -> Kind<'a> {
        let Some(file) = self.file.filter(|file| file.ranges.is_some()) else {
            return Kind::Related;
        };
        let is_persons = match &file.people {
            Some(people) => people.iter().any(|lines| lines.contains(&line)),
            None => self.carried(line).is_none(),
        };
        if is_persons {
            Kind::Person
        } else {
            Kind::Unknown
        }
    }

    fn of_kind(&mut self, kind: Kind<'a>) -> Rc<Origin> {
        if let Some(origin) = self.made.get(&kind) {
            return Rc::clone(origin);
        }
        let origin = Rc::new(self.make(kind));
        self.made.insert(kind, Rc::clone(&origin));
        origin
    }

    fn make(&self, kind: Kind<'_>) -> Origin {
        let commit = Some(self.commit);
        let Some(note) = self.note else {
            return Origin::unknown(commit);
        };
        match kind {
            Kind::Agent(id) => match writer_and_talk(note, id) {
                Some(turns) => Origin {
                    reason: turns.first().map(|writer| note.reason(writer)),
                    later_talk: later_talk(note, id),
                    ..Origin::agent(commit, turns)
                },
                None => Origin::unknown(commit),
            },
            Kind::Unsure(id, command) => {
                let turn = note.interaction(id).map(|turn| note.spelled_out(turn));
                Origin::unsure(commit, turn, command.map(str::to_owned))
            }
            Kind::Person => Origin::person(commit),
            Kind::Related if self.file.is_some_and(|file| file.by_ai) => {
                Origin::new(commit, EvidenceKind::File, related(note, &self.path))
            }
            Kind::Related => Origin::new(commit, EvidenceKind::Commit, related(note, &self.path)),
            Kind::Unknown => Origin::unknown(commit),
        }
    }
}

/// The turn of `note` with this id, and then the talk of its session that led to it.
pub(super) fn writer_and_talk(note: &Note, id: &InteractionId) -> Option<Vec<Interaction>> {
    let index = note.interactions.iter().position(|turn| turn.id == *id)?;
    let writer = &note.interactions[index];
    let mut turns = vec![note.spelled_out(writer)];
    for earlier in note.interactions[..index].iter().rev() {
        if earlier.session_id != writer.session_id || earlier.withheld {
            continue;
        }
        if earlier.is_primary() {
            break;
        }
        turns.insert(1, note.spelled_out(earlier));
    }
    Some(turns)
}

/// The talk that follows the turn with this `id` in its session, unless that leads to more edits.
/// "Commit it" is left out.
fn later_talk(note: &Note, id: &InteractionId) -> Vec<Interaction> {
    let mut from_writer = note.interactions.iter().skip_while(|turn| turn.id != *id);
    let Some(writer) = from_writer.next() else {
        return Vec::new();
    };
    let mut talk = Vec::new();
    for turn in from_writer.filter(|turn| turn.session_id == writer.session_id) {
        if turn.is_primary() {
            return Vec::new();
        }
        if !turn.prompt.is_empty() && !has_no_subject(&turn.prompt) {
            talk.push(note.spelled_out(turn));
        }
    }
    talk
}

/// The turns of `note` that are the most closely tied to `path`.
fn related(note: &Note, path: &str) -> Vec<Interaction> {
    let closeness = |turn: &Interaction| {
        (
            turn.files_touched.iter().any(|touched| touched == path),
            turn.is_primary(),
        )
    };
    let closest = note.interactions.iter().map(closeness).max();
    let related = note
        .interactions
        .iter()
        .filter(|turn| Some(closeness(turn)) == closest);
    related.map(|turn| note.spelled_out(turn)).collect()
}
