//! Reads as little of commits and trees as it takes to follow one file through history.

use anyhow::Result;
use gix::objs::Kind;
use smallvec::SmallVec;

use super::{Oid, Repo, RepoPath};

/// The little of a commit that the walk needs.
pub(super) struct Node {
    pub tree: Oid,
    pub parents: SmallVec<[Oid; 2]>,
    pub seconds: i64,
}

/// The ids on the way down to a file: the root tree, each folder, and last the blob.
pub(super) type Descent = SmallVec<[Oid; 6]>;

/// Reads those, from the commit graph where there is one.
pub(super) struct Walker<'a> {
    repo: &'a Repo,
    graph: Option<gix::commitgraph::Graph>,
    buffer: Vec<u8>,
}

impl<'a> Walker<'a> {
    pub(super) fn new(repo: &'a Repo) -> Self {
        let graph = repo
            .inner
            .commit_graph_if_enabled()
            .unwrap_or_else(|error| {
                log::warn!("the commit graph is not used: {error}");
                None
            });
        Walker {
            repo,
            graph,
            buffer: Vec::new(),
        }
    }

    /// Goes down `path` from `tree`, and stops reading at the first folder that `known` has too.
    pub(super) fn descend(
        &mut self,
        tree: Oid,
        path: &RepoPath,
        known: &[Oid],
    ) -> Result<Option<Descent>> {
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

    pub(super) fn node(&mut self, id: Oid) -> Result<Node> {
        let mut node = match self.node_in_graph(id)? {
            Some(node) => node,
            None => self.read_node(id)?,
        };
        if self.repo.is_shallow_edge(id) {
            node.parents.clear();
        }
        Ok(node)
    }

    /// The graph lacks the commits that were made after it was written.
    fn node_in_graph(&self, id: Oid) -> Result<Option<Node>> {
        let Some(graph) = &self.graph else {
            return Ok(None);
        };
        let Some(commit) = graph.commit_by_id(id.0) else {
            return Ok(None);
        };
        let mut parents = SmallVec::new();
        for position in commit.iter_parents() {
            parents.push(Oid(graph.id_at(position?).to_owned()));
        }
        Ok(Some(Node {
            tree: Oid(commit.root_tree_id().to_owned()),
            parents,
            seconds: commit.committer_timestamp() as i64,
        }))
    }

    fn read_node(&mut self, id: Oid) -> Result<Node> {
        self.repo.read(id, Kind::Commit, &mut self.buffer)?;
        let mut fields = gix::objs::CommitRefIter::from_bytes(&self.buffer, id.0.kind());
        // A commit whose date does not parse is taken for 1970, as git does.
        let seconds = fields
            .committer()
            .map_or(0, |committer| committer.seconds());
        let parents = fields.parent_ids().map(Oid).collect();
        Ok(Node {
            tree: Oid(fields.tree_id()?),
            parents,
            seconds,
        })
    }
}
