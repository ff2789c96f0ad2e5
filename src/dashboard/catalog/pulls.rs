//! Finds the pull requests: in what forges write into commits, and in the refs that were fetched.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;

use crate::base::words::{count, one_line};
use crate::dashboard::history::{Entry, History};
use crate::dashboard::row::{Figures, Row, TITLE_LENGTH};
use crate::explain::{Prices, Reader};
use crate::note::PullRequest;
use crate::repo::{Commit, Oid, RFC_3339, Repo};
use crate::report::Span;

/// A row names so many of its authors.
const MOST_AUTHORS: usize = 3;

/// A pull request, or a merge request.
#[derive(Default)]
pub(super) struct Pull {
    pub number: u64,
    title: Option<String>,
    /// Each stretch of commits that is its work, the latest first. It has several where a
    /// follow-up names it too.
    spans: Vec<Span>,
    pub is_merged: bool,
    /// Its branch as the forge has it, if that was fetched.
    pub fetched: Option<Oid>,
}

/// The pull requests, the highest number first. `history` has that of `head`, newest first.
pub(super) fn find(repo: &Repo, head: Oid, history: &History) -> Result<Vec<Pull>> {
    let mut pulls: BTreeMap<u64, Pull> = BTreeMap::new();
    for entry in history.all() {
        let commit = &entry.shown.commit;
        let noted = entry
            .shown
            .note
            .as_ref()
            .and_then(|note| note.pull_request.clone());
        if let Some(named) = noted.or_else(|| named_in_message(&commit.message.to_str_lossy())) {
            pulls
                .entry(named.number)
                .or_default()
                .add_landing(commit, named.title);
        }
    }
    for (number, tip) in fetched(repo)? {
        let pull = pulls.entry(number).or_default();
        pull.fetched = Some(tip);
        if !pull.is_merged
            && let Some(base) = repo.merge_base(head, tip)
        {
            pull.spans.push(Span { base, head: tip });
        }
    }
    let numbered = pulls.into_iter().rev();
    Ok(numbered
        .map(|(number, pull)| Pull { number, ..pull })
        .collect())
}

/// The number and the tip of each pull request that has been fetched.
fn fetched(repo: &Repo) -> Result<BTreeMap<u64, Oid>> {
    let mut tips = BTreeMap::new();
    for prefix in ["refs/pull/", "refs/merge-requests/"] {
        for (name, tip) in repo.refs(prefix)? {
            let number = name
                .strip_prefix(prefix)
                .and_then(|rest| rest.strip_suffix("/head"));
            if let Some(Ok(number)) = number.map(str::parse) {
                tips.insert(number, tip);
            }
        }
    }
    Ok(tips)
}

impl Pull {
    /// Adds a commit that names it. Such commits must come newest first.
    fn add_landing(&mut self, commit: &Commit, title: Option<String>) {
        self.is_merged = true;
        // The oldest is the pull request itself, and later ones follow up on it.
        self.title = title.or(self.title.take());
        match (&commit.parents[..], self.spans.last_mut()) {
            (&[base, head, ..], _) => self.spans.push(Span { base, head }),
            // A rebase leaves several commits in a row.
            (&[base], Some(later)) if later.base == commit.id => later.base = base,
            (&[base], _) => self.spans.push(Span {
                base,
                head: commit.id,
            }),
            ([], _) => {}
        }
    }

    /// Its row, unless it has no commits of its own. Those are added to `history`.
    pub(super) fn row(
        &self,
        repo: &Repo,
        reader: &Reader<'_>,
        history: &mut History,
        prices: &Prices,
    ) -> Result<Option<Row>> {
        let mut commits: Vec<Oid> = Vec::new();
        let mut spans = Vec::new();
        for span in self.spans.iter().rev() {
            let mut own = repo.list(&span.revisions(), usize::MAX)?;
            // A merge brings the commits below it, which may name the pull request too.
            spans.retain(|earlier: &Span| !own.contains(&earlier.head));
            own.retain(|id| !commits.contains(id));
            if own.is_empty() && !commits.contains(&span.head) {
                continue;
            }
            let base = repo.merge_base(span.base, span.head).unwrap_or(span.base);
            spans.push(Span { base, ..*span });
            commits.extend(own);
        }
        let newest_first: Vec<Oid> = commits.iter().rev().copied().collect();
        history.add(repo, reader, &newest_first)?;
        let entries = history.entries(repo, reader, &commits)?;
        let Some(last) = entries.last().map(|entry| &entry.shown.commit) else {
            return Ok(None);
        };
        let mut details = vec![authors(&entries), count(commits.len(), "commit")];
        if !self.is_merged {
            details.push("not merged".to_owned());
        }
        let title = self.title.clone().unwrap_or_else(|| last.subject());
        Ok(Some(Row {
            key: self.number.to_string(),
            label: format!("#{}", self.number),
            title: one_line(&title, TITLE_LENGTH),
            details,
            date: Some(last.author.format(RFC_3339)),
            figures: Figures::of_commits(&entries, prices)?,
            commits,
            spans,
            ..Row::default()
        }))
    }
}

/// Who wrote the commits of `entries`, in the order in which they joined.
fn authors(entries: &[Arc<Entry>]) -> String {
    let mut names: Vec<&str> = Vec::new();
    for entry in entries {
        let name = entry.shown.commit.author.name.as_str();
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let others = names.split_off(names.len().min(MOST_AUTHORS));
    match others.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// The pull request that a forge names in the `message` of its merge or squash.
fn named_in_message(message: &str) -> Option<PullRequest> {
    let mut lines = message
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let subject = lines.next()?;
    let body: Vec<&str> = lines.collect();
    let gitlabs_line = body
        .iter()
        .position(|line| line.starts_with("See merge request "));
    let (number, title) = if let Some(rest) = subject.strip_prefix("Merge pull request #") {
        (rest.split(' ').next()?, body.first().copied())
    } else if let Some(place) = gitlabs_line {
        (
            body[place].rsplit(['!', '/']).next()?,
            body[..place].first().copied(),
        )
    } else {
        let (title, number) = subject.strip_suffix(')')?.rsplit_once(" (#")?;
        (number, Some(title))
    };
    Some(PullRequest {
        number: number.parse().ok()?,
        title: title.map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_forges_message_gives_the_number_and_the_title() {
        for message in [
            "Merge pull request #7 from team/topic\n\nAdd retries",
            "Merge branch 'topic'\n\nAdd retries\n\nSee merge request team/app!7",
            "Add retries (#7)\n\n* One\n* Two",
        ] {
            let named = named_in_message(message).unwrap();
            assert_eq!(
                (named.number, named.title.as_deref()),
                (7, Some("Add retries"))
            );
        }
    }

    #[test]
    fn a_mention_names_no_pull_request() {
        assert_eq!(named_in_message("Fix what (#7) broke\n\nSee (#8)"), None);
    }
}
