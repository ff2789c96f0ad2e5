//! Cuts a commit's diff into the parts that each turn made.

use std::rc::Rc;

use foldhash::HashMap;
use serde::Serialize;

use super::origin::{EvidenceKind, FileOrigins, Origin};
use crate::note::{Interaction, Note, Reason};
use crate::repo::{DiffLine, FileDiff, Oid, RepoPath, Side};

/// Who made some changes. The earlier variants say more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Maker {
    /// A turn wrote or removed the lines.
    Agent,
    /// A turn only formatted or moved them.
    Moved,
    /// A turn worked on the file, and the note does not say on which lines.
    Related,
    /// They changed while a turn's command ran.
    Unsure,
    /// A person wrote them.
    Person,
    /// Nothing is on record.
    Unknown,
}

/// The changes of one commit that have one maker.
#[derive(Debug)]
pub struct Part {
    /// What is known of who made them.
    pub maker: Maker,
    /// The turn, if one had to do with them.
    pub turn: Option<Interaction>,
    /// Why that turn did its work.
    pub reason: Option<Reason>,
    /// The changes.
    pub files: Vec<FileDiff>,
}

/// Who made the change of one line.
#[derive(Clone)]
struct Made {
    maker: Maker,
    origin: Option<Rc<Origin>>,
}

impl Made {
    const UNKNOWN: Made = Made {
        maker: Maker::Unknown,
        origin: None,
    };

    fn of(origin: Rc<Origin>) -> Self {
        let maker = match origin.evidence {
            EvidenceKind::Line if origin.interactions.is_empty() => Maker::Person,
            EvidenceKind::Line => Maker::Agent,
            EvidenceKind::Unsure => Maker::Unsure,
            EvidenceKind::File => Maker::Related,
            EvidenceKind::Commit | EvidenceKind::None => return Made::UNKNOWN,
        };
        Made {
            maker,
            origin: Some(origin),
        }
    }

    fn turn(&self) -> Option<&Interaction> {
        self.origin.as_ref()?.interactions.first()
    }

    /// Whether the line belongs in `part`. What a turn wrote, removed and moved is one part, and
    /// what may be its doing is another.
    fn belongs_in(&self, part: &Part) -> bool {
        let is_sure = |maker| maker <= Maker::Related;
        match self.turn() {
            Some(turn) => part.is_of(turn) && is_sure(self.maker) == is_sure(part.maker),
            None => part.turn.is_none() && self.maker == part.maker,
        }
    }
}

/// Cuts `diff`, which is of `commit`, by what its `note` says. Only the lines that are `wanted` are
/// kept. The parts are in the order of their turns, with those that have none last.
pub fn parts(
    commit: Oid,
    note: Option<&Note>,
    diff: Vec<FileDiff>,
    wanted: impl Fn(&DiffLine) -> bool,
) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for file in diff {
        let mut origins = FileOrigins::new(commit, note, &RepoPath::from(file.path.as_str()));
        let movers = movers_by_text(&mut origins, &file);
        for hunk in &file.hunks {
            let mut last_part = None;
            for (line, made) in hunk.iter().zip(makers(&mut origins, &movers, hunk)) {
                if !wanted(line) {
                    last_part = None;
                    continue;
                }
                let index = part_for(&mut parts, &made);
                let goes_on = last_part.replace(index) == Some(index);
                parts[index].push(&file.path, line.clone(), goes_on);
            }
        }
    }
    let turns = note.map_or(&[][..], |note| &note.interactions);
    parts.sort_by_key(|part| {
        let position = turns.iter().position(|turn| part.is_of(turn));
        (position.unwrap_or(usize::MAX), part.maker)
    });
    parts
}

/// The index of the part for a line that was `made` so. One is added if there is none.
fn part_for(parts: &mut Vec<Part>, made: &Made) -> usize {
    if let Some(index) = parts.iter().position(|part| made.belongs_in(part)) {
        parts[index].maker = parts[index].maker.min(made.maker);
        return index;
    }
    parts.push(Part {
        maker: made.maker,
        turn: made.turn().cloned(),
        reason: made
            .origin
            .as_ref()
            .and_then(|origin| origin.reason.clone()),
        files: Vec::new(),
    });
    parts.len() - 1
}

impl Part {
    /// Adds a `line` of `path`, to the last hunk if it `goes_on` from that.
    fn push(&mut self, path: &str, line: DiffLine, goes_on: bool) {
        match self.files.last_mut() {
            Some(file) if file.path == path => match file.hunks.last_mut() {
                Some(hunk) if goes_on => hunk.push(line),
                _ => file.hunks.push(vec![line]),
            },
            _ => self.files.push(FileDiff {
                path: path.to_owned(),
                hunks: vec![vec![line]],
            }),
        }
    }

    /// Whether `turn` is the one that had to do with it.
    pub fn is_of(&self, turn: &Interaction) -> bool {
        self.turn.as_ref().is_some_and(|own| own.is_same_turn(turn))
    }

    /// Its paths and its lines, as one text.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for file in &self.files {
            text.extend([&file.path, "\n"]);
            for line in file.hunks.iter().flatten() {
                text.extend([&line.text, "\n"]);
            }
        }
        text
    }

    /// How many of its lines are on this `side`.
    pub fn count(&self, side: Side) -> usize {
        let lines = self.files.iter().flat_map(|file| &file.hunks).flatten();
        lines.filter(|line| line.change == side).count()
    }
}

/// Who made each line of `hunk`.
fn makers(
    origins: &mut FileOrigins<'_>,
    movers: &HashMap<&str, Made>,
    hunk: &[DiffLine],
) -> Vec<Made> {
    let first_added = hunk.iter().find(|line| line.change == Side::Added);
    let replacer = first_added.map(|line| maker_of_added(origins, line));
    let mut makers: Vec<Made> = Vec::new();
    for line in hunk {
        if line.change == Side::Added {
            makers.push(maker_of_added(origins, line));
            continue;
        }
        let is_significant = line.text.contains(char::is_alphanumeric);
        makers.push(match origins.remover(line.number.saturating_sub(1)) {
            Some(origin) => Made::of(origin),
            // Git's diff may cut at another brace or blank line than ours did.
            None if !is_significant && !makers.is_empty() => makers[makers.len() - 1].clone(),
            None => match movers.get(line.text.trim()) {
                Some(mover) => mover.clone(),
                None => unrecorded_remover(origins, replacer.as_ref()),
            },
        });
    }
    makers
}

fn maker_of_added(origins: &mut FileOrigins<'_>, line: &DiffLine) -> Made {
    let index = line.number.saturating_sub(1);
    match origins.mover(index) {
        Some(origin) => Made {
            maker: Maker::Moved,
            origin: Some(origin),
        },
        None => Made::of(origins.at(index)),
    }
}

/// What can be said of a removed line that the note does not name. The `replacer` made the lines
/// that took its place.
fn unrecorded_remover(origins: &mut FileOrigins<'_>, replacer: Option<&Made>) -> Made {
    let replacing_turn = match replacer {
        Some(made) if made.maker != Maker::Agent => return made.clone(),
        Some(made) => made.origin.clone(),
        None => None,
    };
    // An earlier turn, or a person, may have removed what a later turn wrote in place of.
    if origins.has_removals() {
        return Made::UNKNOWN;
    }
    match replacing_turn.or_else(|| origins.likely_remover()) {
        Some(origin) => Made {
            maker: Maker::Related,
            origin: Some(origin),
        },
        None => Made::UNKNOWN,
    }
}

/// The turns that moved lines within `file`, by the text of those lines. Where such a text is
/// removed, that is the other half of the move.
fn movers_by_text<'a>(origins: &mut FileOrigins<'_>, file: &'a FileDiff) -> HashMap<&'a str, Made> {
    let mut movers = HashMap::default();
    for line in file.hunks.iter().flatten() {
        if line.change == Side::Added {
            let made = maker_of_added(origins, line);
            if made.maker == Maker::Moved {
                movers.insert(line.text.trim(), made);
            }
        }
    }
    movers
}
