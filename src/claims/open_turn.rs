//! What the fold remembers of a turn that is under way.
//!
//! An agent moves code in two edits, in either order, and takes lines out to see a test fail.
//! Neither is writing. To tell so, the fold must know what the turn has removed and added so far.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::claim::{Author, Role, Run};
use super::texts::Texts;
use crate::attribution::{Block, Owners, Pool, Shape, Trace};
use crate::capture::{Edit, Version};
use crate::note::InteractionId;
use crate::repo::{Oid, RepoPath};

/// How many lines are remembered of one turn. Beyond that, a commit still sees the moves of
/// committed lines.
const MAX_LINES: usize = 20_000;

/// A turn that has not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenTurn {
    pub id: InteractionId,
    files: Vec<EditedFile>,
    /// How many lines `files` hold.
    lines: usize,
}

/// A file that the turn has edited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct EditedFile {
    worktree: String,
    path: RepoPath,
    /// The commit that was checked out. Another one starts the file's story anew.
    head: Option<Oid>,
    /// The file before the turn's first edit.
    start: Version,
    /// The authors of its lines then.
    start_runs: Vec<Run>,
    /// The lines that the turn has removed, and had not written itself.
    removed: Vec<Removed>,
    /// Those of them that it has put back.
    put_back: Vec<Shape>,
    /// The significant lines that it has added.
    added: Vec<Shape>,
}

/// Lines in a row that an edit has removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Removed {
    shapes: Vec<Shape>,
    /// Their authors, with the lines counted from the first of them.
    runs: Vec<Run>,
}

/// A line that looked like the turn's writing, and is an older one.
pub(super) struct OlderLine {
    pub line: usize,
    /// Its author before the turn, if it had a claim.
    pub author: Option<Author>,
    /// The file that it was in.
    pub from: RepoPath,
}

impl Removed {
    /// The `block`, whose lines have their authors in `owners`.
    pub(super) fn new(block: &Block, owners: &Owners<&Author>) -> Self {
        let mut own = Owners::none(block.keys.len());
        for (offset, line) in block.lines().enumerate() {
            own.set(offset..offset + 1, owners.get(line));
        }
        Removed {
            shapes: block.keys.clone(),
            runs: Run::all(&own),
        }
    }

    fn author(&self, offset: usize) -> Option<Author> {
        author_at(&self.runs, offset)
    }
}

impl OpenTurn {
    pub(super) fn new(id: InteractionId) -> Self {
        OpenTurn {
            id,
            files: Vec::new(),
            lines: 0,
        }
    }

    /// Notes that the turn has reached the file of `edit`, whose lines have `owners`. Returns
    /// whether it is the first time.
    pub(super) fn enter(&mut self, edit: &Edit, owners: &Owners<&Author>) -> bool {
        self.files
            .retain(|file| !file.is_of(edit) || file.head == edit.at.head);
        if self.file(edit).is_some() {
            return false;
        }
        self.files.push(EditedFile {
            worktree: edit.at.worktree.clone(),
            path: edit.path.clone(),
            head: edit.at.head,
            start: edit.before.clone(),
            start_runs: Run::all(owners),
            removed: Vec::new(),
            put_back: Vec::new(),
            added: Vec::new(),
        });
        true
    }

    /// Forgets the files of `worktree` that were edited on another commit than `head`.
    pub(super) fn keep_only_at(&mut self, worktree: &str, head: Option<Oid>) {
        self.files
            .retain(|file| file.worktree != worktree || file.head == head);
        if self.files.is_empty() {
            self.lines = 0;
        }
    }

    /// Remembers what `edit` has removed and added.
    pub(super) fn remember(&mut self, edit: &Edit, removed: &[Removed], added: &[Block]) {
        let added: Vec<Shape> = significant(added).collect();
        let lines = added.len()
            + removed
                .iter()
                .map(|block| block.shapes.len())
                .sum::<usize>();
        if self.lines + lines <= MAX_LINES
            && let Some(file) = self.files.iter_mut().find(|file| file.is_of(edit))
        {
            file.removed.extend_from_slice(removed);
            file.added.extend(added);
            self.lines += lines;
        }
    }

    /// The significant lines that the turn has added to the file of `edit`.
    pub(super) fn added_to(&self, edit: &Edit) -> HashSet<Shape> {
        self.file(edit)
            .map(|file| file.added.iter().copied().collect())
            .unwrap_or_default()
    }

    /// The lines that the turn has both removed from the file of `edit` and added to it, and that
    /// the file had before the turn. `is_own` says whether a line now counts as the turn's.
    pub(super) fn put_back(
        &mut self,
        edit: &Edit,
        is_own: impl Fn(usize) -> bool,
        texts: &impl Texts,
    ) -> Vec<OlderLine> {
        let mut older = Vec::new();
        let added = self.added_to(edit);
        let Some(file) = self.files.iter_mut().find(|file| file.is_of(edit)) else {
            return older;
        };
        let mut missing = file.still_missing();
        // A first edit's own diff has already said all that there is to say.
        if file.start == edit.before
            || !added
                .iter()
                .any(|shape| missing.get(shape).is_some_and(|count| *count > 0))
        {
            return older;
        }
        let (Some(start), Some(after)) = (texts.text(&file.start), texts.text(&edit.after)) else {
            return older;
        };
        for (line, origin) in Trace::new(&start, &after).origins.into_iter().enumerate() {
            let Some(origin) = origin.filter(|_| is_own(line)) else {
                continue;
            };
            // Where text repeats, only as many lines can be back as were taken out.
            let shape = Shape::of(start.line(origin));
            if shape == Shape::of(after.line(line))
                && let Some(count @ 1..) = missing.get_mut(&shape)
            {
                *count -= 1;
                file.put_back.push(shape);
                older.push(OlderLine {
                    line,
                    author: author_at(&file.start_runs, origin),
                    from: file.path.clone(),
                });
            }
        }
        older
    }

    /// The lines of `added` that are blocks which the turn has removed from any file.
    pub(super) fn moved_in(&self, added: &[Block]) -> Vec<OlderLine> {
        if !added.iter().any(Block::is_substantial) {
            return Vec::new();
        }
        let wanted: HashSet<Shape> = significant(added).collect();
        let mut sources = Vec::new();
        for file in &self.files {
            for removed in &file.removed {
                if removed.shapes.iter().any(|shape| wanted.contains(shape)) {
                    sources.push((&file.path, removed));
                }
            }
        }
        find_moved(&sources, added)
    }

    /// The other files of the same work tree to which the turn has added some of the lines that
    /// `edit` has `removed`.
    pub(super) fn files_with_copies(&self, edit: &Edit, removed: &[Removed]) -> Vec<RepoPath> {
        let shapes: HashSet<&Shape> = removed.iter().flat_map(|block| &block.shapes).collect();
        let mut paths = Vec::new();
        for file in &self.files {
            let is_other = file.worktree == edit.at.worktree && file.path != edit.path;
            if is_other
                && !shapes.is_empty()
                && file.added.iter().any(|shape| shapes.contains(shape))
            {
                paths.push(file.path.clone());
            }
        }
        paths
    }

    fn file(&self, edit: &Edit) -> Option<&EditedFile> {
        self.files.iter().find(|file| file.is_of(edit))
    }
}

impl EditedFile {
    fn is_of(&self, edit: &Edit) -> bool {
        self.path == edit.path && self.worktree == edit.at.worktree
    }

    /// How many lines of each shape have been removed and not put back.
    fn still_missing(&self) -> HashMap<Shape, usize> {
        let mut counts: HashMap<Shape, usize> = HashMap::default();
        for shape in self.removed.iter().flat_map(|block| &block.shapes) {
            *counts.entry(*shape).or_default() += 1;
        }
        for shape in &self.put_back {
            counts
                .entry(*shape)
                .and_modify(|count| *count = count.saturating_sub(1));
        }
        counts
    }
}

impl OlderLine {
    /// The author that the line has from now on, where the turn of `mover` has moved it.
    pub(super) fn into_author(self, mover: &Author) -> Option<Author> {
        let from = match self.author {
            Some(Author {
                role: Role::Moved { from },
                ..
            }) => from,
            Some(author) => return Some(author),
            None => self.from,
        };
        // Who moved a line is no surer than who wrote one.
        mover.is_sure().then(|| Author {
            role: Role::Moved { from },
            ..mover.clone()
        })
    }
}

/// The lines of `targets` that are blocks among `sources`, each of which is given with its file.
pub(super) fn find_moved(sources: &[(&RepoPath, &Removed)], targets: &[Block]) -> Vec<OlderLine> {
    let blocks = sources.iter().map(|&(path, removed)| {
        (
            (path, removed),
            Block {
                start: 0,
                keys: removed.shapes.clone(),
            },
        )
    });
    let pool: Pool<(&RepoPath, &Removed)> = blocks.collect();
    let mut older = Vec::new();
    for found in pool.moves(targets) {
        let &(path, removed) = found.source;
        for (offset, line) in found.pairs() {
            older.push(OlderLine {
                line,
                author: removed.author(offset),
                from: path.clone(),
            });
        }
    }
    older
}

fn significant(blocks: &[Block]) -> impl Iterator<Item = Shape> {
    blocks
        .iter()
        .flat_map(|block| &block.keys)
        .copied()
        .filter(|shape| shape.is_significant())
}

fn author_at(runs: &[Run], line: usize) -> Option<Author> {
    let run = runs.get(runs.partition_point(|run| run.lines.end <= line))?;
    run.lines.contains(&line).then(|| run.author.clone())
}
