//! Follows lines from one version of a file to another.

use super::align::Alignment;
use super::block::Block;
use super::hunk::{Hunk, unchanged_origin};
use super::key::Key;
use super::moves::Pool;
use super::shape::Shape;
use super::text::Text;
use super::{diff, imports, realign};

/// Where each line of a new text came from.
#[derive(Debug)]
pub struct Trace {
    /// The diff that git would show.
    pub hunks: Vec<Hunk>,
    /// For each new line, the old line that it is, perhaps moved or formatted.
    pub origins: Vec<Option<usize>>,
    /// The new lines that have no origin.
    pub fresh: Vec<Block>,
    /// The old lines of which nothing is left.
    pub gone: Vec<Block>,
    /// For each old line, whether it is left.
    pub(super) kept: Vec<bool>,
    /// For each old line, whether it is significant. Empty if no line is gone: nobody asks then.
    pub(super) significant: Vec<bool>,
    /// In order, the new lines that the diff pairs with an old line other than their origin,
    /// because formatting misled it.
    pub(super) mispaired: Vec<usize>,
    /// In order, the new lines that are known only by what they import.
    regrouped: Vec<usize>,
    /// The lines that are gone, in hunks that add nothing.
    deleted: Vec<Key>,
}

impl Trace {
    /// Matches the lines of `new` to those of `old`: by diff, then ignoring formatting, then as
    /// moves.
    pub fn new(old: &Text, new: &Text) -> Self {
        Trace::from_hunks(old, new, diff::hunks(old, new))
    }

    /// Like [`Trace::new`], for a caller that has made the diff.
    pub(super) fn from_hunks(old: &Text, new: &Text, hunks: Vec<Hunk>) -> Self {
        let aligned = realign::align(old, new, &hunks);
        let mut matcher = Matcher {
            old,
            new,
            origins: vec![None; new.len()],
            kept: vec![false; old.len()],
        };
        matcher.link_aligned(&aligned.alignment);
        let regrouped = matcher.link_imports();
        let is_formatted = matcher.has_linked_any_of(&hunks);

        let fresh = Block::gather(new, |line| matcher.origins[line].is_none());
        let gone = Block::gather(old, |line| !matcher.kept[line]);
        matcher.link_moves(&fresh, &gone);
        matcher.link_doubtful(&aligned.alignment.doubtful);
        if is_formatted {
            matcher.link_spacing();
        }

        let Matcher { origins, kept, .. } = matcher;
        let gone = Block::filter(&gone, |line, _| !kept[line]);
        let mut significant = Vec::new();
        if !gone.is_empty() {
            significant.extend((0..old.len()).map(|line| old.is_significant(line)));
        }
        Trace {
            fresh: Block::filter(&fresh, |line, _| origins[line].is_none()),
            gone,
            significant,
            regrouped,
            mispaired: mispaired_lines(&hunks, &aligned.realigned, &origins),
            deleted: deleted_keys(old, &hunks, &kept),
            hunks,
            origins,
            kept,
        }
    }

    /// Whether `line` of `new` has old words in a new order or company: it is a regrouped import,
    /// or part of a comment that was filled anew.
    ///
    /// From a formatter that is layout. Whoever types it has written the line.
    pub fn is_reworded(&self, old: &Text, new: &Text, line: usize) -> bool {
        const COMMENT_MARKS: [&[u8]; 4] = [b"//", b"# ", b"* ", b"-- "];
        let Some(origin) = self.origins[line] else {
            return false;
        };
        let text = new.line(line).trim_ascii_start();
        let is_comment = COMMENT_MARKS.iter().any(|mark| text.starts_with(mark));
        (is_comment || self.regrouped.binary_search(&line).is_ok())
            && Shape::of(old.line(origin)) != Shape::of(text)
    }

    /// The keys of the lines that were removed with nothing written in their place. Only
    /// significant ones, if any is.
    pub fn deletions(&self) -> Vec<Key> {
        let mut keys = self.deleted.clone();
        if keys.iter().any(|key| key.is_significant()) {
            keys.retain(|key| key.is_significant());
        }
        keys
    }
}

fn mispaired_lines(hunks: &[Hunk], realigned: &[Hunk], origins: &[Option<usize>]) -> Vec<usize> {
    let mut mispaired = Vec::new();
    for line in realigned.iter().flat_map(|span| span.new.clone()) {
        let by_diff = unchanged_origin(hunks, line);
        if by_diff.is_some() && by_diff != origins[line] {
            mispaired.push(line);
        }
    }
    mispaired
}

fn deleted_keys(old: &Text, hunks: &[Hunk], kept: &[bool]) -> Vec<Key> {
    let mut keys = Vec::new();
    for hunk in hunks.iter().filter(|hunk| hunk.new.is_empty()) {
        for line in hunk.old.clone().filter(|&line| !kept[line]) {
            keys.push(Key::of(old.line(line)));
        }
    }
    keys
}

/// Collects what each way of matching finds. A later one only fills in what the earlier left.
struct Matcher<'a> {
    old: &'a Text,
    new: &'a Text,
    origins: Vec<Option<usize>>,
    kept: Vec<bool>,
}

impl Matcher<'_> {
    fn link(&mut self, old: usize, new: usize) {
        self.origins[new] = Some(old);
        self.kept[old] = true;
    }

    /// Links a line that is made of several old ones. The longest of them is its origin.
    fn link_joined(&mut self, sources: impl Iterator<Item = usize>, new: usize) {
        let mut longest = None;
        for source in sources {
            self.kept[source] = true;
            let length = Some(self.old.line(source).trim_ascii().len());
            if length > longest {
                longest = length;
                self.origins[new] = Some(source);
            }
        }
    }

    fn link_aligned(&mut self, alignment: &Alignment) {
        for (old, new) in alignment.stretches.iter().flat_map(Hunk::pairs) {
            self.link(old, new);
        }
        for link in &alignment.links {
            self.link_joined(link.sources.clone(), link.new);
        }
    }

    /// Returns the new lines that it links, in order.
    fn link_imports(&mut self) -> Vec<usize> {
        let mut linked = Vec::new();
        if !self.has_loose_ends() {
            return linked;
        }
        let gone: Vec<usize> = (0..self.old.len())
            .filter(|&line| !self.kept[line])
            .collect();
        let fresh: Vec<usize> = (0..self.new.len())
            .filter(|&line| self.origins[line].is_none())
            .collect();
        for link in imports::links(self.old, self.new, &gone, &fresh) {
            self.link_joined(link.sources.into_iter(), link.new);
            linked.push(link.new);
        }
        linked.sort_unstable();
        linked
    }

    /// Whether both texts have a line that is not linked.
    fn has_loose_ends(&self) -> bool {
        self.kept.contains(&false) && self.origins.contains(&None)
    }

    /// Whether a line that one of `hunks` adds is linked.
    fn has_linked_any_of(&self, hunks: &[Hunk]) -> bool {
        let mut added = hunks.iter().flat_map(|hunk| hunk.new.clone());
        added.any(|line| self.origins[line].is_some())
    }

    /// Links moved lines.
    ///
    /// A short run counts only if the whole block that left, or that arrived, is made of moves. A
    /// `return None` in the midst of one rewrite is not the one in the midst of another.
    fn link_moves(&mut self, fresh: &[Block], gone: &[Block]) {
        if fresh.is_empty() || gone.is_empty() {
            return;
        }
        let pool: Pool<usize> = gone.iter().cloned().enumerate().collect();
        let runs_by_block: Vec<_> = fresh.iter().map(|block| pool.matches(block)).collect();
        let mut has_left = vec![false; self.old.len()];
        let mut has_arrived = vec![false; self.new.len()];
        for (old, new) in runs_by_block.iter().flatten().flat_map(|run| run.pairs()) {
            has_left[old] = true;
            has_arrived[new] = true;
        }

        let left_whole: Vec<bool> = gone
            .iter()
            .map(|block| is_all_moved(block, &has_left))
            .collect();
        for (block, runs) in fresh.iter().zip(&runs_by_block) {
            let arrived_whole = is_all_moved(block, &has_arrived);
            for run in runs {
                let is_whole = arrived_whole || left_whole[*run.source];
                if run.is_substantial || (is_whole && !self.kept[run.from]) {
                    for (old, new) in run.pairs() {
                        self.link(old, new);
                    }
                }
            }
        }
    }

    fn link_doubtful(&mut self, stretches: &[Hunk]) {
        for (old, new) in stretches.iter().flat_map(Hunk::pairs) {
            if self.origins[new].is_none() && !self.kept[old] {
                self.link(old, new);
            }
        }
    }

    /// If nothing was written, the blank lines that a formatter put in follow the line above them.
    fn link_spacing(&mut self) {
        let mut unlinked = (0..self.new.len()).filter(|&line| self.origins[line].is_none());
        if !unlinked.all(|line| self.new.is_blank(line)) {
            return;
        }
        for line in 1..self.origins.len() {
            self.origins[line] = self.origins[line].or(self.origins[line - 1]);
        }
    }
}

/// Whether `is_moved` is true of each significant line of `block`.
fn is_all_moved(block: &Block, is_moved: &[bool]) -> bool {
    block
        .entries()
        .all(|(line, shape)| is_moved[line] || !shape.is_significant())
}
