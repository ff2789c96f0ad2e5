//! What `.gitignore`, `.gitattributes` and files like them say about a path.

use anyhow::Result;
use gix::attrs::StateRef;
use gix::worktree::stack::state::{attributes, ignore};

use super::{Repo, RepoPath};

/// The attributes that matter to attribution.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    /// `linguist-generated`, if it is set or unset.
    pub generated: Option<bool>,
    /// Whether git stores something other than the lines on disk, as with LFS, or is told that they
    /// are no text.
    pub opaque: bool,
}

impl Repo {
    /// Whether git ignores `path`. A tracked file is never ignored, but the index is read only to
    /// make sure of that.
    pub fn is_ignored(&self, path: &RepoPath) -> Result<bool> {
        let mut stack = self.inner.excludes(
            &self.empty_index(),
            None,
            ignore::Source::WorktreeThenIdMappingIfNotSkipped,
        )?;
        Ok(stack
            .at_entry(path.as_bstr(), Some(gix::index::entry::Mode::FILE))?
            .is_excluded()
            && self
                .inner
                .index_or_empty()?
                .entry_by_path(path.as_bstr())
                .is_none())
    }

    /// The attributes of each path, by the work tree's files. The index is not read.
    pub fn attributes<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<Vec<Attributes>> {
        let mut stack = self.inner.attributes_only(
            &self.empty_index(),
            attributes::Source::WorktreeThenIdMapping,
        )?;
        let mut found = stack.selected_attribute_matches([
            "linguist-generated",
            "filter",
            "binary",
            "working-tree-encoding",
        ]);
        let mut of = |path: &RepoPath| {
            let mut attributes = Attributes::default();
            let Ok(place) = stack.at_entry(path.as_bstr(), Some(gix::index::entry::Mode::FILE))
            else {
                return attributes;
            };
            place.matching_attributes(&mut found);
            let mut states = found
                .iter_selected()
                .map(|found| match found.assignment.state {
                    StateRef::Unspecified => None,
                    StateRef::Value(value) => Some(value.as_bstr() != "false"),
                    state => Some(state.is_set()),
                });
            attributes.generated = states.next().flatten();
            attributes.opaque = states.any(|state| state == Some(true));
            attributes
        };
        Ok(paths.into_iter().map(&mut of).collect())
    }

    /// The bytes that git would store for a working file at `path` that has `bytes`, if it has a
    /// `working-tree-encoding`.
    pub fn decode_working(&self, path: &RepoPath, bytes: Vec<u8>) -> Result<Vec<u8>> {
        use gix::filter::plumbing::worktree::{encode_to_git, encoding};

        let mut stack = self.inner.attributes_only(
            &self.empty_index(),
            attributes::Source::WorktreeThenIdMapping,
        )?;
        let mut found = stack.selected_attribute_matches(["working-tree-encoding"]);
        stack
            .at_entry(path.as_bstr(), Some(gix::index::entry::Mode::FILE))?
            .matching_attributes(&mut found);
        let Some(StateRef::Value(label)) = found
            .iter_selected()
            .next()
            .map(|found| found.assignment.state)
        else {
            return Ok(bytes);
        };
        // Git's `UTF-16LE-BOM` is the encoding of that name, with a mark that says so again.
        let label = label.as_bstr().to_string().to_uppercase();
        let encoding = encoding::for_label(label.trim_end_matches("-BOM"))?;
        let mut decoded = Vec::new();
        encode_to_git(
            &bytes,
            encoding,
            &mut decoded,
            encode_to_git::RoundTripCheck::Skip,
        )?;
        Ok(decoded)
    }

    pub(super) fn empty_index(&self) -> gix::index::State {
        gix::index::State::new(self.inner.object_hash())
    }
}

/// Patterns in the syntax of `.gitignore`.
#[derive(Default)]
pub struct Patterns(gix::ignore::Search);

impl Patterns {
    /// Parses the contents of a file at the root.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut search = gix::ignore::Search::default();
        search.add_patterns_buffer(bytes, "", None, Default::default())?;
        Ok(Patterns(search))
    }

    /// Whether `path`, or a folder above it, is matched.
    pub fn matches(&self, path: &RepoPath) -> bool {
        let bytes = path.as_bstr();
        let folders = memchr::memchr_iter(b'/', bytes).map(|end| (&bytes[..end], true));
        folders.chain([(bytes, false)]).any(|(path, is_folder)| {
            let found = self.0.pattern_matching_relative_path(
                path,
                Some(is_folder),
                gix::glob::pattern::Case::Sensitive,
            );
            found.is_some_and(|found| !found.pattern.is_negative())
        })
    }
}
