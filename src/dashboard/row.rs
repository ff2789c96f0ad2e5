//! The rows of the dashboard's lists.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::history::Entry;
use crate::base::words::{count, one_line};
use crate::cost::Cost;
use crate::dialogue::Usage;
use crate::explain::Prices;
use crate::note::{Interaction, LineCounts, Note};
use crate::repo::{Oid, RFC_3339};
use crate::report::{Span, overall_ratio};

/// So many characters of a title are kept. The story and the search have all of it.
pub(super) const TITLE_LENGTH: usize = 200;

/// What a list is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum List {
    Pull,
    Commit,
    File,
    Session,
}

impl List {
    pub(super) const ALL: [List; 4] = [List::Pull, List::Commit, List::File, List::Session];

    /// The word for it in addresses.
    pub(super) fn name(self) -> &'static str {
        match self {
            List::Pull => "pull",
            List::Commit => "commit",
            List::File => "file",
            List::Session => "session",
        }
    }
}

/// A pull request, a commit, a file or a session.
#[derive(Clone, Default, Serialize)]
pub(super) struct Row {
    /// Names it in a URL and in a file's name.
    pub key: String,
    /// What people call it: a short id, or a number.
    pub label: String,
    /// A subject, a path, or why a session began.
    pub title: String,
    /// A few facts, such as the author.
    pub details: Vec<String>,
    /// In RFC 3339, in its author's zone.
    pub date: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
    /// The agents' lines that `HEAD` still has of a commit, or in a file.
    pub surviving: Option<u64>,
    /// The figures of the overview that it counts in, such as `author:Ada`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facets: Vec<String>,
    /// Whether a static site leaves out its story.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unpublished: bool,
    /// The commits that its story is of, oldest first.
    #[serde(skip)]
    pub commits: Vec<Oid>,
    /// What its diffs are between. A commit that is no merge has none.
    #[serde(skip)]
    pub spans: Vec<Span>,
}

/// The sums of some commits or turns, as `pr` and `session` have them.
#[derive(Clone, Default, Serialize)]
pub(super) struct Figures {
    /// The agents' share in percent.
    pub ratio: Option<u32>,
    /// What that is a share of, unless no commit has a note.
    pub lines: Option<LineCounts>,
    /// A turn counts once, however many commits it is in.
    pub prompts: usize,
    /// The latest agent.
    pub agent: Option<String>,
    pub usage: Option<Usage>,
    /// In dollars, as the commands print them.
    pub cost: Option<String>,
}

impl Figures {
    pub(super) fn of_turns(turns: &[Interaction], prices: &Prices) -> Result<Self> {
        Ok(Figures {
            prompts: turns.len(),
            agent: turns.iter().rev().find_map(|turn| turn.agent.clone()),
            usage: Usage::sum(turns.iter().map(|turn| turn.usage)),
            cost: dollars(prices.of_turns(turns)?),
            ..Figures::default()
        })
    }

    pub(super) fn of_commits(entries: &[Arc<Entry>], prices: &Prices) -> Result<Self> {
        let mut notes: Vec<&Note> = Vec::new();
        let mut lines = LineCounts::default();
        for entry in entries {
            notes.extend(&entry.shown.note);
            lines += entry.lines;
        }
        let turns = notes.iter().flat_map(|note| note.whole_interactions());
        let mut figures = Self::of_turns(&Interaction::merge_all(turns.collect()), prices)?;
        figures.ratio = overall_ratio(&notes, lines);
        if !notes.is_empty() {
            figures.lines = Some(lines);
        }
        Ok(figures)
    }
}

impl Row {
    /// The row of a commit. The diff of a merge shows all that it brings, so its figures are those
    /// of the commits that it has `brought` too, which are oldest first.
    pub(super) fn of_commit(
        entry: &Arc<Entry>,
        brought: Vec<Arc<Entry>>,
        prices: &Prices,
    ) -> Result<Self> {
        let commit = &entry.shown.commit;
        let mut details = vec![commit.author.name.clone()];
        let mut spans = Vec::new();
        if let [base, _, ..] = commit.parents[..] {
            details.push(format!("merges {}", count(brought.len(), "commit")));
            spans.push(Span {
                base,
                head: commit.id,
            });
        }
        if entry.shown.is_unreadable {
            details.push("its note cannot be read".to_owned());
        }
        let mut entries = brought;
        entries.push(Arc::clone(entry));
        Ok(Row {
            key: commit.id.to_string(),
            label: commit.id.short(),
            title: one_line(&commit.subject(), TITLE_LENGTH),
            details,
            date: Some(commit.author.format(RFC_3339)),
            figures: Figures::of_commits(&entries, prices)?,
            commits: entries.iter().map(|entry| entry.shown.commit.id).collect(),
            spans,
            ..Row::default()
        })
    }
}

/// The key of a path or of a session's id, either of which may hold any character.
pub(super) fn key_of(name: &str) -> String {
    blake3::hash(name.as_bytes()).to_hex()[..16].to_owned()
}

/// `cost` for a row, if any of it is known.
pub(super) fn dollars(cost: Cost) -> Option<String> {
    cost.dollars.map(|_| cost.cell())
}
