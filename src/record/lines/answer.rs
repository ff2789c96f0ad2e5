//! Gives each line that a commit adds to a file one of the four answers: agent, unsure, carried or
//! person.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::file::{Placed, PlacedLines};
use super::removals::MarkedRun;
use super::subject::Subject;
use crate::attribution::{Block, Printed, Shape, Trace};
use crate::base::words::count;
use crate::claims::{Author, Role, Run};
use crate::note::Spot;
use crate::repo::{Repo, RepoPath};

/// Who did what to one file.
pub struct FileLines {
    pub path: RepoPath,
    pub is_generated: bool,
    /// How many lines git shows as added, if the file has lines.
    pub added: Option<usize>,
    /// How many as removed.
    pub deleted: Option<usize>,
    /// The lines that it writes and that a claim is on. The others are a person's.
    pub runs: Vec<Run>,
    /// The lines that it only formats, moves or copies.
    pub carried: Vec<CarriedRun>,
    /// The parent's lines that turns removed.
    pub removed: Vec<MarkedRun>,
    /// The lines that a person wrote in place of a turn's.
    pub rewritten: Vec<MarkedRun>,
    /// The turns that deleted some of its lines.
    pub deleters: Vec<Author>,
    /// The turns that changed it, with nothing to say which lines are theirs.
    pub changers: Vec<Author>,
    /// The start of what it writes.
    pub sample: String,
    /// The prints of the lines that it writes.
    pub prints: Vec<Printed>,
}

/// Older lines in a row.
pub struct CarriedRun {
    pub lines: Range<usize>,
    /// The turn that carried them.
    pub mover: Option<Author>,
    /// Where the parent has the first, if only the mover's claim shows that.
    pub from: Option<Spot>,
}

impl FileLines {
    /// Every author that the file's evidence names, sure or not.
    pub fn authors(&self) -> impl Iterator<Item = &Author> {
        let writers = self.runs.iter().map(|run| &run.author);
        let movers = self.carried.iter().filter_map(|run| run.mover.as_ref());
        writers
            .chain(movers)
            .chain(&self.deleters)
            .chain(&self.changers)
    }

    /// The turns that are known to have worked on it.
    pub fn workers(&self) -> impl Iterator<Item = &Author> {
        self.authors()
            .filter(|author| author.is_sure() || self.changers.contains(author))
    }
}

/// The answers for `file`, which is one of `all` that `subject` changes.
pub(super) fn of(
    repo: &Repo,
    subject: &Subject,
    file: &Placed<'_>,
    all: &[Placed<'_>],
) -> Result<FileLines> {
    let mut answer = FileLines {
        path: file.change.path.clone(),
        is_generated: file.is_generated,
        added: None,
        deleted: None,
        runs: Vec::new(),
        carried: Vec::new(),
        removed: file.removed.clone(),
        rewritten: Vec::new(),
        deleters: file.deleters.iter().copied().cloned().collect(),
        changers: file.changers.iter().copied().cloned().collect(),
        sample: String::new(),
        prints: Vec::new(),
    };
    if let Some(lines) = &file.lines {
        let sources = find_sources(repo, subject, file, lines, all)?;
        answer.added = Some(lines.outcome.added);
        answer.deleted = Some(lines.outcome.deleted);
        answer.runs = written_runs(lines, &sources, file.changers.first().copied());
        // Lines may have turned out to be moved, or an agent's from another file.
        for run in &file.rewritten {
            let mut numbers = run.lines.clone();
            let is_persons =
                numbers.all(|line| lines.is_unclaimed(line) && !sources.contains_key(&line));
            if is_persons && file.changers.is_empty() {
                answer.rewritten.push(run.clone());
            }
        }
        answer.carried = carried_runs(lines, sources);
        answer.sample.clone_from(&lines.sample);
        answer.prints.clone_from(&lines.prints);
    }
    if log::log_enabled!(log::Level::Debug) {
        explain(&answer);
    }
    Ok(answer)
}

/// Where the parent has the lines that look written, and that a turn is known to have only moved or
/// copied.
///
/// A diff sees no move in one line that has new neighbours, nor in a copy. A line that the parent
/// lacks was a person's, and not yet committed.
fn find_sources(
    repo: &Repo,
    subject: &Subject,
    file: &Placed<'_>,
    lines: &PlacedLines<'_>,
    all: &[Placed<'_>],
) -> Result<HashMap<usize, Spot>> {
    let mut sources = HashMap::default();
    for &(line, origin) in &lines.outcome.mistaken {
        sources.insert(line, spot(file.change.old_path(), origin));
    }
    let moved = moved_lines_by_file(lines);
    if moved.is_empty() {
        return Ok(sources);
    }
    let (Some(tree), Some(committed)) =
        (repo.tree_of(subject.parent)?, repo.text(file.change.new)?)
    else {
        return Ok(sources);
    };
    for (from, wanted) in moved {
        let changed = all
            .iter()
            .find(|other| other.change.path == *from || other.change.old_path() == from);
        let old_path = changed.map_or(from, |other| other.change.old_path());
        // For each committed line, the line of the other file that it is a copy of.
        let mut copied = Vec::new();
        if old_path != file.change.old_path()
            && let Some(original) = repo.text(repo.entry(tree, old_path)?)?
        {
            copied = Trace::new(&original, &committed).origins;
        }
        let mut removed = changed.map(removed_lines_by_shape).unwrap_or_default();
        for line in wanted {
            let alike = removed.get_mut(&Shape::of(committed.line(line)));
            let moved_from = alike.and_then(VecDeque::pop_front);
            let copied_from = copied.get(line).copied().flatten();
            if let Some(origin) = copied_from.or(moved_from) {
                sources.insert(line, spot(old_path, origin));
            }
        }
    }
    Ok(sources)
}

/// The unclaimed lines that a turn has moved or copied here, by the file that they come from.
fn moved_lines_by_file<'a>(lines: &PlacedLines<'a>) -> HashMap<&'a RepoPath, Vec<usize>> {
    let mut by_file: HashMap<&RepoPath, Vec<usize>> = HashMap::default();
    for (run, mover) in lines.movers.runs() {
        let Role::Moved { from } = &mover.role else {
            continue;
        };
        for line in run {
            if lines.is_unclaimed(line) {
                by_file.entry(from).or_default().push(line);
            }
        }
    }
    by_file
}

/// The parent's lines that the commit removes from `file`, in order.
fn removed_lines_by_shape(file: &Placed<'_>) -> HashMap<Shape, VecDeque<usize>> {
    let mut removed: HashMap<Shape, VecDeque<usize>> = HashMap::default();
    if let Some(lines) = &file.lines {
        for (line, shape) in lines.outcome.gone.iter().flat_map(Block::entries) {
            removed.entry(shape).or_default().push_back(line);
        }
    }
    removed
}

/// A `line` of the file at `path`, as a note has it: counted from 1.
fn spot(path: &RepoPath, line: usize) -> Spot {
    Spot {
        path: path.to_string(),
        line: line as u32 + 1,
    }
}

/// The runs of written lines that are not a person's for lack of a claim. Where a `changer` is
/// known to have changed the file somewhere, those are unsure.
fn written_runs(
    lines: &PlacedLines<'_>,
    sources: &HashMap<usize, Spot>,
    changer: Option<&Author>,
) -> Vec<Run> {
    let outcome = &lines.outcome;
    // With no claim at all, the note says of the whole file that it has no line evidence.
    if outcome.owners.is_empty() {
        return Vec::new();
    }
    let Some(changer) = changer else {
        return Run::all(&outcome.owners);
    };
    let unsure = Author {
        role: Role::Unsure { command: None },
        ..changer.clone()
    };
    let mut owners = outcome.owners.clone();
    for line in outcome.written() {
        if owners.get(line).is_none() && !sources.contains_key(&line) {
            owners.set(line..line + 1, Some(&unsure));
        }
    }
    Run::all(&owners)
}

/// The older lines among those that the commit adds: what the diff sees as such, and the `sources`.
fn carried_runs(lines: &PlacedLines<'_>, mut sources: HashMap<usize, Spot>) -> Vec<CarriedRun> {
    let mut numbers: Vec<usize> = lines
        .outcome
        .carried()
        .chain(sources.keys().copied())
        .collect();
    numbers.sort_unstable();
    numbers.dedup();
    let mut runs: Vec<CarriedRun> = Vec::new();
    for line in numbers {
        // A turn that seemed to write an older line has put it there.
        let claimed = lines
            .outcome
            .claimed
            .get(line)
            .filter(|author| author.is_sure());
        let mover = lines.movers.get(line).or(claimed);
        let from = sources.remove(&line);
        match runs.last_mut() {
            Some(last) if last.goes_on_with(line, mover, from.as_ref()) => last.lines.end += 1,
            _ => runs.push(CarriedRun {
                lines: line..line + 1,
                mover: mover.cloned(),
                from,
            }),
        }
    }
    runs
}

impl CarriedRun {
    fn goes_on_with(&self, line: usize, mover: Option<&Author>, from: Option<&Spot>) -> bool {
        let next = self.from.as_ref().map(|from| Spot {
            line: from.line + self.lines.len() as u32,
            ..from.clone()
        });
        self.lines.end == line
            && self.mover.as_ref().map(|own| &own.id) == mover.map(|mover| &mover.id)
            && next.as_ref() == from
    }
}

/// Logs why each line of `file` has its answer.
fn explain(file: &FileLines) {
    let path = &file.path;
    let mut unclaimed = file.added.unwrap_or(0);
    for Run { lines, author } in &file.runs {
        let source = match author.note {
            Some(commit) => format!("the note of {}", commit.short()),
            None => "its journal".to_owned(),
        };
        let why = match author.role {
            _ if author.corrected.is_some() => "is as a person corrected it".to_owned(),
            Role::Unsure { .. } => format!(
                "is unsure: it changed while turn {} ran a command, by {source}",
                author.id
            ),
            _ => format!("is the agent's: turn {} wrote it, by {source}", author.id),
        };
        log::debug!("{path}:{}-{} {why}", lines.start + 1, lines.end);
        unclaimed = unclaimed.saturating_sub(lines.len());
    }
    for CarriedRun { lines, mover, .. } in &file.carried {
        let by = match mover {
            Some(mover) => format!("turn {}", mover.id),
            None => "no turn".to_owned(),
        };
        log::debug!(
            "{path}:{}-{} is carried: the parent has it, and {by} formatted or moved it",
            lines.start + 1,
            lines.end
        );
        unclaimed = unclaimed.saturating_sub(lines.len());
    }
    let others: HashSet<_> = file
        .deleters
        .iter()
        .chain(&file.changers)
        .map(|author| author.id.as_str())
        .collect();
    if !others.is_empty() {
        log::debug!("{path} is changed by the turns {others:?}, with no added line to show");
    }
    if file.changers.is_empty() && (unclaimed > 0 || file.authors().next().is_none()) {
        log::debug!(
            "{path}: {} a person's: no claim is on them",
            count(unclaimed, "line")
        );
    }
}
