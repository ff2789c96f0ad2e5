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
use gix::objs::Kind;
use smallvec::SmallVec;

use super::{Oid, Repo, RepoPath};
use crate::attribution::{Pairing, Text, Trace};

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
    graph: Option<gix::commitgraph::Graph>,
    ignored: HashSet<Oid>,
    queue: BinaryHeap<(i64, Oid)>,
    waiting: HashMap<Oid, (Node, Vec<Suspect>)>,
    buffer: Vec<u8>,
    /// How many more commits to look at. When it runs out, the lines that are left get no answer.
    pub budget: usize,
}

/// The little of a commit that the walk needs.
struct Node {
    tree: Oid,
    parents: SmallVec<[Oid; 2]>,
    seconds: i64,
}

/// The ids on the way down to a file: the root tree, each folder, and last the blob.
type Descent = SmallVec<[Oid; 6]>;

struct Suspect {
    path: Rc<RepoPath>,
    descent: Descent,
    text: Option<Rc<Text>>,
    lines: Lines,
}

impl<'a> Blamer<'a> {
    /// Starts with no lines. Revisions in `blame.ignoreRevsFile` are passed through.
    pub fn new(repo: &'a Repo) -> Self {
        let lists = repo.config_file("blame.ignoreRevsFile");
        let ids = lists
            .iter()
            .flat_map(|list| list.lines())
            .filter_map(|line| Oid::parse(line.split_str("#").next()?));
        Blamer {
            repo,
            graph: repo.inner.commit_graph_if_enabled().ok().flatten(),
            ignored: ids.collect(),
            queue: BinaryHeap::new(),
            waiting: HashMap::default(),
            buffer: Vec::new(),
            budget: usize::MAX,
        }
    }

    /// Asks who added `lines` of `path` as it is in `commit`.
    pub fn ask(&mut self, commit: Oid, path: &RepoPath, lines: Lines) -> Result<()> {
        let node = self.node(commit)?;
        let descent = self.descend(node.tree, path, &[])?;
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

    /// The next commit that added some of the lines.
    pub fn next_commit(&mut self) -> Result<Option<Blamed>> {
        self.next_commit_by_notes(&mut |_, _, _| false)
    }

    /// Like [`Blamer::next_commit`], but a line that git's diff takes for an old twin stays with a
    /// commit whose note has it. `is_noted` is asked only about lines next to what a commit adds.
    pub fn next_commit_by_notes(&mut self, is_noted: &mut IsNoted<'_>) -> Result<Option<Blamed>> {
        while let Some((seconds, commit)) = self.queue.pop().filter(|_| self.budget > 0) {
            ensure!(!self.repo.interrupt.is_set(), "the blame was interrupted");
            self.budget -= 1;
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
            let node = self.node(parent)?;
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

        let mut rest = std::mem::take(&mut suspect.lines);
        rest.sort_unstable_by_key(|&(_, line)| line);
        for (_, _, source) in &mut sources {
            if rest.is_empty() {
                break;
            }
            let pairing = Pairing::new(&*self.text(source)?, &*self.text(&mut suspect)?);
            rest.retain(|&(asked, line)| {
                let Some(origin) = pairing.origin(line) else {
                    return true;
                };
                if pairing.may_be_copy(line) && is_noted(commit, &suspect.path, line) {
                    return true;
                }
                source.lines.push((asked, origin));
                false
            });
        }
        if let Some((_, _, source)) = sources
            .first_mut()
            .filter(|_| self.ignored.contains(&commit))
        {
            let trace = Trace::new(&*self.text(source)?, &*self.text(&mut suspect)?);
            rest.retain(|&(asked, line)| {
                let hunk = trace
                    .hunks
                    .get(trace.hunks.partition_point(|hunk| hunk.new.end <= line));
                let by_position =
                    hunk.and_then(|hunk| hunk.old.clone().nth(line.checked_sub(hunk.new.start)?));
                let origin = trace.origins.get(line).copied().flatten().or(by_position);
                source.lines.extend(origin.map(|origin| (asked, origin)));
                origin.is_none()
            });
        }
        for (parent, node, source) in sources {
            self.pass(parent, node, source);
        }
        Ok((!rest.is_empty()).then(|| Blamed {
            commit,
            path: (*suspect.path).clone(),
            lines: rest,
        }))
    }

    /// The suspect's file in a parent's tree, perhaps under another name, with no lines yet.
    fn source(&mut self, suspect: &Suspect, tree: Oid) -> Result<Option<Suspect>> {
        let mut path = Rc::clone(&suspect.path);
        let mut descent = self.descend(tree, &path, &suspect.descent)?;
        if descent.is_none()
            && let Some((old, _)) = self.repo.renamed_in(tree, suspect.descent[0], &path)?
        {
            descent = self.descend(tree, &old, &[])?;
            path = Rc::new(old);
        }
        Ok(descent.map(|descent| Suspect {
            path,
            descent,
            text: None,
            lines: Vec::new(),
        }))
    }

    /// Goes down `path` from `tree`, and stops reading at the first folder that `known` has too.
    fn descend(&mut self, tree: Oid, path: &RepoPath, known: &[Oid]) -> Result<Option<Descent>> {
        let mut descent: Descent = smallvec::smallvec![tree];
        let mut names = path.names().enumerate().peekable();
        while let Some((depth, name)) = names.next() {
            if known.get(depth) == Some(&descent[depth]) {
                descent.extend_from_slice(&known[depth + 1..]);
                break;
            }
            let is_last = names.peek().is_none();
            match self.repo.child(descent[depth], name, &mut self.buffer)? {
                Some(entry) if entry.mode.is_tree() != is_last && !entry.mode.is_commit() => {
                    descent.push(entry.id);
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(descent))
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

    fn node(&mut self, id: Oid) -> Result<Node> {
        let mut node = match self
            .graph
            .as_ref()
            .and_then(|graph| Some((graph, graph.commit_by_id(id.0)?)))
        {
            Some((graph, commit)) => {
                let parents = commit
                    .iter_parents()
                    .map(|at| Ok(Oid(graph.id_at(at?).to_owned())));
                let tree = Oid(commit.root_tree_id().to_owned());
                let seconds = commit.committer_timestamp() as i64;
                Node {
                    tree,
                    parents: parents.collect::<Result<_>>()?,
                    seconds,
                }
            }
            None => {
                self.repo.read(id, Kind::Commit, &mut self.buffer)?;
                let fields = || gix::objs::CommitRefIter::from_bytes(&self.buffer, id.0.kind());
                let seconds = fields()
                    .committer()
                    .map_or(0, |committer| committer.seconds());
                Node {
                    tree: Oid(fields().tree_id()?),
                    parents: fields().parent_ids().map(Oid).collect(),
                    seconds,
                }
            }
        };
        node.parents.retain(|_| !self.repo.is_shallow_edge(id));
        Ok(node)
    }
}
