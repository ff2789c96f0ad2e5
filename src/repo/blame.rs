//! Finds the commit that added each line, as `git blame` does.
//!
//! gix has a blame, but it cannot ignore revisions, fails at the edge of a shallow clone and on a
//! past binary version, and diffs whole trees. This one compares only the folders on the file's own
//! path.
//!
//! # Deviation
//!
//! In an ignored revision git pairs lines by their likeness. Here they pair if only formatting
//! differs, and otherwise by their position in the hunk.
//!
//! Where a commit lays lines out anew, git's diff can pair a line with a twin that happened to have
//! the new layout already. Here such a line pairs with its real origin, as it does in the note.

use std::collections::BinaryHeap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::scout::Scout;
use super::shortcuts::{Next, Shortcuts};
use super::threads::PARALLEL_FROM;
use super::walker::{Descent, Node, Walker};
use super::{Oid, Repo, RepoPath};
use crate::attribution::{Pairing, Text, Trace};

/// A scout starts only after so many commits without one. Most blames end sooner, and lines that
/// leave its way at every merge must not start one at each.
const ALONE: usize = 64;

/// Lines under way: for each, a number of the caller's, and the line in the version at hand.
pub type Lines = Vec<(usize, usize)>;

/// Says whether the note of a commit gives an author to this line of this file.
pub type IsNoted<'a> = dyn FnMut(Oid, &RepoPath, usize) -> bool + 'a;

/// Lines that one commit added to one file.
#[derive(Debug)]
pub struct Blamed {
    /// The commit.
    pub commit: Oid,
    /// The file's path in it.
    pub path: RepoPath,
    /// The lines, as numbered in it.
    pub lines: Lines,
}

/// A blame under way. It yields commits, newest first, and can be given more lines meanwhile.
pub struct Blamer<'a> {
    repo: &'a Repo,
    walker: Walker<'a>,
    ignored: HashSet<Oid>,
    queue: BinaryHeap<(i64, Oid)>,
    waiting: HashMap<Oid, (Node, Vec<Suspect>)>,
    /// How many commits have been looked at.
    examined: usize,
    scout: Option<Scout>,
    /// The value of `examined` from which another scout may start.
    next_scout: usize,
    /// How many commits to look at. When it runs out, the lines that are left get no answer.
    pub budget: usize,
    /// With these, lines from before their range get no answer.
    pub shortcuts: Option<&'a Shortcuts>,
}

/// One version of a file, with the lines that have been traced to it.
struct Suspect {
    path: Rc<RepoPath>,
    descent: Descent,
    text: Option<Rc<Text>>,
    lines: Lines,
}

impl<'a> Blamer<'a> {
    /// Starts with no lines. Revisions in `blame.ignoreRevsFile` are passed through.
    pub fn new(repo: &'a Repo) -> Self {
        let mut ignored = HashSet::default();
        for list in repo.config_file("blame.ignoreRevsFile") {
            for line in list.lines() {
                let without_comment = line.split_once_str("#").map_or(line, |(id, _)| id);
                ignored.extend(Oid::parse(without_comment));
            }
        }
        Blamer {
            repo,
            walker: Walker::new(repo),
            ignored,
            queue: BinaryHeap::new(),
            waiting: HashMap::default(),
            examined: 0,
            scout: None,
            next_scout: ALONE,
            budget: usize::MAX,
            shortcuts: None,
        }
    }

    /// Asks who added `lines` of `path` as it is in `commit`.
    pub fn ask(&mut self, commit: Oid, path: &RepoPath, lines: Lines) -> Result<()> {
        let node = self.walker.node(commit)?;
        let descent = self.walker.descend(node.tree, path, &[])?;
        let descent =
            descent.with_context(|| format!("{path} is not in commit {}", commit.short()))?;
        self.pass(
            commit,
            node,
            Suspect {
                path: Rc::new(path.clone()),
                descent,
                text: None,
                lines,
            },
        );
        Ok(())
    }

    /// Whether blame would pass all of `path` from `commit` to its ancestor `earlier` as it is. One
    /// that is far back counts as none.
    pub fn passes_unchanged(
        &mut self,
        mut commit: Oid,
        earlier: Oid,
        path: &RepoPath,
    ) -> Result<bool> {
        const FARTHEST: usize = 1_000;
        if let Some(shortcuts) = self.shortcuts
            && let Some(is_unchanged) = shortcuts.is_unchanged(commit, earlier, path)
        {
            return Ok(is_unchanged);
        }
        let mut node = self.walker.node(commit)?;
        let Some(mut known) = self.walker.descend(node.tree, path, &[])? else {
            return Ok(false);
        };
        'walk: for _ in 0..FARTHEST {
            if commit == earlier {
                return Ok(true);
            }
            for parent in std::mem::take(&mut node.parents) {
                node = self.walker.node(parent)?;
                if let Some(descent) = self.walker.descend(node.tree, path, &known)?
                    && descent.last() == known.last()
                {
                    commit = parent;
                    known = descent;
                    continue 'walk;
                }
            }
            break;
        }
        Ok(false)
    }

    /// How many commits have been looked at so far.
    pub fn examined(&self) -> usize {
        self.examined
    }

    /// The revisions that are passed through, in order.
    pub fn ignored(&self) -> Vec<Oid> {
        let mut ignored = Vec::from_iter(self.ignored.iter().copied());
        ignored.sort_unstable();
        ignored
    }

    /// The next commit that added some of the lines.
    pub fn next_commit(&mut self) -> Result<Option<Blamed>> {
        self.next_commit_by_notes(&mut |_, _, _| false)
    }

    /// Like [`Blamer::next_commit`], but a line that git's diff takes for an old twin stays with a
    /// commit whose note has it. `is_noted` is asked only about lines next to what a commit adds.
    pub fn next_commit_by_notes(&mut self, is_noted: &mut IsNoted<'_>) -> Result<Option<Blamed>> {
        while self.examined < self.budget
            && let Some((seconds, commit)) = self.queue.pop()
        {
            ensure!(!self.repo.interrupt.is_set(), "the blame was interrupted");
            self.examined += 1;
            let Some((node, mut suspects)) = self.waiting.remove(&commit) else {
                continue;
            };
            let Some(suspect) = suspects.pop() else {
                continue;
            };
            let parents = node.parents.clone();
            if !suspects.is_empty() {
                self.waiting.insert(commit, (node, suspects));
                self.queue.push((seconds, commit));
            }
            let next = match self.shortcuts {
                Some(shortcuts) => shortcuts.next(commit, &suspect.path),
                None => Next::Here,
            };
            match next {
                Next::Here => {}
                Next::At(change) => {
                    self.ask(change, &suspect.path, suspect.lines)?;
                    continue;
                }
                Next::Older => continue,
            }
            if let Some(blamed) = self.examine(commit, &parents, suspect, is_noted)? {
                return Ok(Some(blamed));
            }
        }
        Ok(None)
    }

    /// Passes on to the parents the lines that they have, and returns the rest.
    fn examine(
        &mut self,
        commit: Oid,
        parents: &[Oid],
        mut suspect: Suspect,
        is_noted: &mut IsNoted<'_>,
    ) -> Result<Option<Blamed>> {
        let mut sources: SmallVec<[(Oid, Node, Suspect); 2]> = SmallVec::new();
        for &parent in parents {
            let node = self.walker.node(parent)?;
            let Some(mut source) = self.source(&suspect, node.tree)? else {
                continue;
            };
            if source.descent.last() == suspect.descent.last() {
                (source.text, source.lines) = (suspect.text, suspect.lines);
                self.pass(parent, node, source);
                return Ok(None);
            }
            sources.push((parent, node, source));
        }

        if let Some((parent, node, source)) = sources.first_mut() {
            self.send_scout(*parent, source, suspect.lines.len());
            if let Some(scout) = &mut self.scout
                && let Some((stretch, text)) = scout.stretch_from(*parent, &source.path)
            {
                *parent = stretch.oldest;
                *node = stretch.node;
                source.descent = stretch.descent;
                source.text = Some(Rc::new(text));
            }
        }

        suspect.lines.sort_unstable_by_key(|&(_, line)| line);
        for (_, _, source) in &mut sources {
            self.take_unchanged(commit, &mut suspect, source, is_noted)?;
        }
        if self.ignored.contains(&commit)
            && let Some((_, _, source)) = sources.first_mut()
        {
            self.take_ignored(&mut suspect, source)?;
        }
        for (parent, node, source) in sources {
            self.pass(parent, node, source);
        }
        if suspect.lines.is_empty() {
            return Ok(None);
        }
        Ok(Some(Blamed {
            commit,
            path: RepoPath::clone(&suspect.path),
            lines: suspect.lines,
        }))
    }

    /// Moves from `suspect`, a file of `commit`, to `source` the lines that this has too.
    fn take_unchanged(
        &self,
        commit: Oid,
        suspect: &mut Suspect,
        source: &mut Suspect,
        is_noted: &mut IsNoted<'_>,
    ) -> Result<()> {
        if suspect.lines.is_empty() {
            return Ok(());
        }
        let pairing = Pairing::new(&*self.text(source)?, &*self.text(suspect)?);
        suspect.lines.retain(|&(asked, line)| {
            let Some(origin) = pairing.origin(line) else {
                return true;
            };
            if pairing.may_be_copy(line) && is_noted(commit, &suspect.path, line) {
                return true;
            }
            source.lines.push((asked, origin));
            false
        });
        Ok(())
    }

    /// In an ignored revision, moves on changed lines too: to the line that each was formatted from,
    /// or else to the one at its place in the hunk.
    fn take_ignored(&self, suspect: &mut Suspect, source: &mut Suspect) -> Result<()> {
        let trace = Trace::new(&*self.text(source)?, &*self.text(suspect)?);
        for (asked, line) in std::mem::take(&mut suspect.lines) {
            let formatted_from = trace.origins.get(line).copied().flatten();
            match formatted_from.or_else(|| at_same_place(&trace, line)) {
                Some(origin) => source.lines.push((asked, origin)),
                None => suspect.lines.push((asked, line)),
            }
        }
        Ok(())
    }

    /// Starts a scout at `commit`, which has `source`, if that is likely to pay.
    fn send_scout(&mut self, commit: Oid, source: &Suspect, lines: usize) {
        let is_on_its_way =
            (self.scout.as_ref()).is_some_and(|scout| scout.is_at(commit, &source.path));
        // Many lines keep a second thread busy already, and a scout heeds no budget.
        let is_lone_walk =
            lines < PARALLEL_FROM && self.queue.is_empty() && self.budget == usize::MAX;
        if is_lone_walk
            && self.shortcuts.is_none()
            && !is_on_its_way
            && self.examined >= self.next_scout
        {
            self.scout = Scout::start(self.repo, commit, &source.path);
            self.next_scout = self.examined + ALONE;
        }
    }

    /// The suspect's file in a parent's tree, perhaps under another name, with no lines yet.
    fn source(&mut self, suspect: &Suspect, tree: Oid) -> Result<Option<Suspect>> {
        let mut path = Rc::clone(&suspect.path);
        let mut descent = self.walker.descend(tree, &path, &suspect.descent)?;
        if descent.is_none()
            && let Some((old, _)) = self.repo.renamed_in(tree, suspect.descent[0], &path)?
        {
            descent = self.walker.descend(tree, &old, &[])?;
            path = Rc::new(old);
        }
        Ok(descent.map(|descent| Suspect {
            path,
            descent,
            text: None,
            lines: Vec::new(),
        }))
    }

    fn pass(&mut self, commit: Oid, node: Node, suspect: Suspect) {
        if suspect.lines.is_empty() {
            return;
        }
        let (_, suspects) = self.waiting.entry(commit).or_insert_with(|| {
            self.queue.push((node.seconds, commit));
            (node, Vec::new())
        });
        match suspects.iter_mut().find(|other| other.path == suspect.path) {
            Some(other) => other.lines.extend(suspect.lines),
            None => suspects.push(suspect),
        }
    }

    fn text(&self, suspect: &mut Suspect) -> Result<Rc<Text>> {
        if let (None, Some(&blob)) = (&suspect.text, suspect.descent.last()) {
            suspect.text = Some(Rc::new(Text::new(self.repo.blob(blob)?)));
        }
        Ok(suspect.text.clone().unwrap_or_default())
    }
}

/// The old line that stands in its hunk where the new `line` does, if the hunk has so many.
fn at_same_place(trace: &Trace, line: usize) -> Option<usize> {
    let index = trace.hunks.partition_point(|hunk| hunk.new.end <= line);
    let hunk = trace.hunks.get(index)?;
    hunk.old.clone().nth(line.checked_sub(hunk.new.start)?)
}
