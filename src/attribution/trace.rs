//! Follows lines from one version of a file to another.

use super::diff::{self, Hunk};
use super::{Block, Key, Pool, Text, reflow};

/// An edit of up to this many lines leaves the blank line or the brace beside it as it was. Beside
/// a larger one, a line like that matches by chance.
const SMALL_EDIT: usize = 2;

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
}

impl Trace {
    /// Matches the lines of `new` to those of `old`: by diff, then ignoring formatting, then as
    /// moves.
    pub fn new(old: &Text, new: &Text) -> Self {
        let hunks = diff::hunks(old, new);
        let mut matcher = Matcher {
            old,
            new,
            origins: vec![None; new.len()],
            kept: vec![false; old.len()],
            doubtful: Vec::new(),
        };
        let mut formatted = false;
        for gap in matcher.align(
            &Hunk {
                old: 0..old.len(),
                new: 0..new.len(),
            },
            &hunks,
        ) {
            formatted |= matcher.match_formatted(&gap);
        }
        matcher.match_moved();
        matcher.match_doubtful();
        if formatted {
            matcher.match_spacing();
        }
        let (fresh, gone) = matcher.unmatched();
        let significant = (0..old.len())
            .filter(|_| !gone.is_empty())
            .map(|line| old.is_significant(line))
            .collect();
        Trace {
            hunks,
            origins: matcher.origins,
            fresh,
            gone,
            kept: matcher.kept,
            significant,
        }
    }

    /// The keys of the lines that were removed with nothing written in their place. Only
    /// significant ones, if any is.
    pub fn deletions(&self) -> Vec<Key> {
        let replaced = |line: usize| {
            let hunk = self
                .hunks
                .get(self.hunks.partition_point(|hunk| hunk.old.end <= line));
            hunk.is_none_or(|hunk| !hunk.old.contains(&line) || !hunk.new.is_empty())
        };
        let lines = self
            .gone
            .iter()
            .flat_map(Block::entries)
            .filter(|(line, _)| !replaced(*line));
        let mut keys: Vec<Key> = lines.map(|(_, key)| key).collect();
        if keys.iter().any(|key| key.is_significant()) {
            keys.retain(|key| key.is_significant());
        }
        keys
    }
}

struct Matcher<'a> {
    old: &'a Text,
    new: &'a Text,
    origins: Vec<Option<usize>>,
    kept: Vec<bool>,
    /// Stretches that a diff matched though they have no significant line. They wait for the other
    /// passes.
    doubtful: Vec<Hunk>,
}

impl Matcher<'_> {
    fn link(&mut self, old: usize, new: usize) {
        self.origins[new] = Some(old);
        self.kept[old] = true;
    }

    fn unmatched(&self) -> (Vec<Block>, Vec<Block>) {
        let fresh = Block::gather(self.new, |line| self.origins[line].is_none());
        (fresh, Block::gather(self.old, |line| !self.kept[line]))
    }

    /// Links what `hunks`, a diff of `part`, leaves alone. Returns the gaps that remain with lines
    /// on both sides.
    fn align(&mut self, part: &Hunk, hunks: &[Hunk]) -> Vec<Hunk> {
        let is_small = |hunk: &Hunk| hunk.old.len().min(hunk.new.len()) <= SMALL_EDIT;
        let mut linked = Vec::new();
        for (index, same) in diff::between(hunks, part.old.len(), part.new.len()).enumerate() {
            let placed = same.within(part);
            if placed.old.clone().any(|line| self.old.is_significant(line)) {
                for (old, new) in placed.old.zip(placed.new) {
                    self.link(old, new);
                }
                linked.push(same);
            } else {
                let mut neighbours =
                    hunks[index.saturating_sub(1)..hunks.len().min(index + 1)].iter();
                if hunks.is_empty() || neighbours.any(is_small) {
                    self.doubtful.push(placed);
                }
            }
        }
        let gaps = diff::between(&linked, part.old.len(), part.new.len());
        gaps.filter(|gap| !gap.old.is_empty() && !gap.new.is_empty())
            .map(|gap| gap.within(part))
            .collect()
    }

    /// Links the lines of `gap` that differ only in white space or wrapping. Returns whether there
    /// were any.
    fn match_formatted(&mut self, gap: &Hunk) -> bool {
        let old = self.old;
        let new = self.new;
        let hunks = diff::hunks_of(
            old.lines(gap.old.clone()).map(Key::of),
            new.lines(gap.new.clone()).map(Key::of),
        );
        for rest in self.align(gap, &hunks) {
            for (line, sources) in reflow::rewrapped(old, new, &rest) {
                let origin = sources
                    .clone()
                    .rev()
                    .max_by_key(|&source| old.line(source).trim_ascii().len());
                self.origins[line] = origin;
                self.kept[sources].fill(true);
                // The bracket that a formatter closes a wrapped line with.
                let next = line + 1;
                if rest.new.contains(&next)
                    && matches!(new.line(next).trim_ascii(), b")" | b"}" | b");" | b"};")
                {
                    self.origins[next] = origin;
                }
            }
        }
        self.origins[gap.new.clone()].iter().any(Option::is_some)
    }

    /// Links moved lines. A short run counts only if the whole block that left, or that arrived, is
    /// made of moves.
    fn match_moved(&mut self) {
        if !self.kept.contains(&false) || !self.origins.contains(&None) {
            return;
        }
        let (fresh, gone) = self.unmatched();
        let pool: Pool<usize> = gone.iter().cloned().enumerate().collect();
        let found: Vec<_> = fresh.iter().map(|block| pool.matches(block)).collect();
        let mut left = vec![false; self.old.len()];
        let mut arrived = vec![false; self.new.len()];
        for (old, new) in found.iter().flatten().flat_map(|run| run.pairs()) {
            (left[old], arrived[new]) = (true, true);
        }
        let is_whole = |block: &Block, moved: &[bool]| {
            block
                .entries()
                .all(|(line, key)| moved[line] || !key.is_significant())
        };
        let left_whole: Vec<bool> = gone.iter().map(|block| is_whole(block, &left)).collect();
        for (block, runs) in fresh.iter().zip(&found) {
            let arrived_whole = is_whole(block, &arrived);
            for run in runs {
                if run.substantial
                    || (!self.kept[run.from] && (arrived_whole || left_whole[*run.source]))
                {
                    for (old, new) in run.pairs() {
                        self.link(old, new);
                    }
                }
            }
        }
    }

    fn match_doubtful(&mut self) {
        for (old, new) in std::mem::take(&mut self.doubtful)
            .into_iter()
            .flat_map(|same| same.old.zip(same.new))
        {
            if self.origins[new].is_none() && !self.kept[old] {
                self.link(old, new);
            }
        }
    }

    /// If nothing was written, the blank lines that a formatter put in follow the line above them.
    fn match_spacing(&mut self) {
        let is_blank = |line: usize| self.new.line(line).trim_ascii().is_empty();
        if (0..self.new.len()).all(|line| self.origins[line].is_some() || is_blank(line)) {
            for line in 1..self.origins.len() {
                self.origins[line] = self.origins[line].or(self.origins[line - 1]);
            }
        }
    }
}
