//! The rows of the dashboard's lists. They hold no text of any note, so they are small and need no
//! filter.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::base::words::{count, one_line};
use crate::explain::Share;
use crate::explain::{Filter, Noted, Reader};
use crate::note::{Exclusions, Interaction, LineCounts, Note, PullRequest};
use crate::repo::{Commit, Oid, RFC_3339, Repo, Revisions};
use crate::report::Span;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum List {
    Pull,
    Commit,
    File,
    Session,
}

impl List {
    pub(super) const ALL: [List; 4] = [List::Pull, List::Commit, List::File, List::Session];

    pub(super) fn name(self) -> &'static str {
        ["pull", "commit", "file", "session"][self as usize]
    }
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Row {
    /// Names it in a URL and in a file's name.
    pub key: String,
    label: String,
    /// A subject, a path or a session's id.
    pub title: String,
    detail: String,
    date: String,
    ratio: Option<u32>,
    prompts: usize,
    agent: Option<String>,
    /// Oldest first.
    #[serde(skip)]
    pub commits: Vec<Oid>,
    /// What a pull request's diff is between.
    #[serde(skip)]
    pub span: Option<Span>,
}

impl Row {
    /// Whether a turn in one of its commits is part of its story.
    pub(super) fn holds(&self, list: List, turn: &Interaction) -> bool {
        list != List::Session || turn.session_id.as_ref() == Some(&self.title)
    }

    fn of(commit: &Commit, note: Option<&Note>) -> Self {
        Row {
            key: commit.id.to_string(),
            label: commit.id.short(),
            title: one_line(&commit.subject(), 300),
            detail: commit.author.name.clone(),
            date: commit.author.format(RFC_3339),
            ratio: note.and_then(Note::ratio),
            prompts: note.map_or(0, |note| note.interactions.len()),
            agent: note.map(|note| note.agent.clone().unwrap_or_else(|| "agent".to_owned())),
            commits: vec![commit.id],
            span: None,
        }
    }

    /// A row for what is `named`, with the date of its `latest` commit.
    fn named(title: &str, latest: &Row) -> Self {
        Row {
            key: key_of(title),
            title: title.to_owned(),
            date: latest.date.clone(),
            agent: latest.agent.clone(),
            ..Row::default()
        }
    }
}

pub(super) fn key_of(name: &str) -> String {
    blake3::hash(name.as_bytes()).to_hex()[..16].to_owned()
}

/// The history of `HEAD` from its first note on, and that of the pull requests that have been
/// fetched.
#[derive(Default)]
pub(super) struct Catalog {
    lists: [Vec<Row>; 4],
    places: HashMap<(List, String), usize>,
    pub head: Option<Oid>,
}

impl Catalog {
    pub(super) fn new(repo: &Repo, reader: &Reader<'_>) -> Result<Self> {
        let Some(head) = repo.head()? else {
            return Ok(Catalog::default());
        };
        let fetched = [repo.refs("refs/pull/")?, repo.refs("refs/merge-requests/")?].concat();
        let number = |name: &str| {
            name.strip_suffix("/head")?
                .rsplit('/')
                .next()?
                .parse::<u64>()
                .ok()
        };
        let mut fetched: Vec<(u64, Oid)> = fetched
            .iter()
            .filter_map(|(name, tip)| Some((number(name)?, *tip)))
            .collect();

        let mut gathered = Gathered::default();
        reader.each(
            &reader.since_first_note(&Revisions::between(None, head))?,
            &Filter::default(),
            |noted| gathered.add(&noted, true),
        )?;
        gathered.commits.truncate(
            gathered
                .commits
                .iter()
                .rposition(|row| row.agent.is_some())
                .map_or(0, |last| last + 1),
        );
        fetched.retain(|(number, _)| !gathered.pulls.contains_key(number));
        let tips = fetched.iter().map(|(_, tip)| *tip).collect();
        reader.each(
            &Revisions {
                tips,
                hidden: vec![head],
            },
            &Filter::default(),
            |noted| gathered.add(&noted, false),
        )?;

        let Gathered {
            mut commits,
            mut pulls,
            sessions,
            files,
            ..
        } = gathered;
        commits
            .sort_by_cached_key(|row| std::cmp::Reverse(row.date.parse::<jiff::Timestamp>().ok()));
        let mut catalog = Catalog {
            head: Some(head),
            ..Catalog::default()
        };
        catalog.set(List::Commit, commits);
        for (number, tip) in fetched {
            let span = repo
                .merge_base(head, tip)
                .map(|base| Span { base, head: tip });
            pulls.extend(span.map(|span| {
                (
                    number,
                    Pull {
                        title: None,
                        span,
                        is_merged: false,
                    },
                )
            }));
        }
        let exclusions = Exclusions::of(repo)?;
        let pulls = pulls.into_iter().rev().filter_map(|(number, pull)| {
            catalog
                .pull_row(repo, reader, &exclusions, number, pull)
                .transpose()
        });
        let pulls = pulls.collect::<Result<_>>()?;
        catalog.set(List::Pull, pulls);

        let mut sessions: Vec<Row> = sessions.into_values().collect();
        for row in &mut sessions {
            row.commits.reverse();
            row.detail = count(row.commits.len(), "commit");
        }
        sessions.sort_by(|a, b| b.date.cmp(&a.date));
        catalog.set(List::Session, sessions);

        let present: HashSet<String> = repo
            .tree_changes(None, Some(repo.commit(head)?.tree))?
            .iter()
            .map(|change| change.path.to_string())
            .collect();
        let mut files: Vec<(usize, Row)> = files
            .into_values()
            .filter(|(_, row)| present.contains(&row.title))
            .collect();
        files.sort_by_key(|(commits, _)| std::cmp::Reverse(*commits));
        catalog.set(
            List::File,
            files
                .into_iter()
                .map(|(commits, row)| Row {
                    detail: count(commits, "agent commit"),
                    ..row
                })
                .collect(),
        );
        Ok(catalog)
    }

    pub(super) fn rows(&self, list: List) -> &[Row] {
        &self.lists[list as usize]
    }

    pub(super) fn find(&self, list: List, key: &str) -> Option<&Row> {
        self.rows(list)
            .get(*self.places.get(&(list, key.to_owned()))?)
    }

    pub(super) fn keep_files(&mut self, limit: usize) {
        self.lists[List::File as usize].truncate(limit);
    }

    pub(super) fn retitle(&mut self, number: u64, title: &str) {
        let place = self.places.get(&(List::Pull, number.to_string()));
        if let Some(&at) = place {
            self.lists[List::Pull as usize][at].title = title.to_owned();
        }
    }

    fn set(&mut self, list: List, rows: Vec<Row>) {
        self.places.extend(
            rows.iter()
                .enumerate()
                .map(|(at, row)| ((list, row.key.clone()), at)),
        );
        self.lists[list as usize] = rows;
    }

    /// None, if the pull request is from before the first note.
    fn pull_row(
        &self,
        repo: &Repo,
        reader: &Reader<'_>,
        exclusions: &Exclusions,
        number: u64,
        pull: Pull,
    ) -> Result<Option<Row>> {
        if self
            .find(List::Commit, &pull.span.head.to_string())
            .is_none()
        {
            return Ok(None);
        }
        let commits = repo.list(&pull.span.revisions(), usize::MAX)?;
        let rows: Vec<&Row> = commits
            .iter()
            .filter_map(|id| self.find(List::Commit, &id.to_string()))
            .collect();
        let Some(&last) = rows.last() else {
            return Ok(None);
        };
        let mut lines = LineCounts::default();
        for noted in reader.read(&commits)? {
            lines += Share::of(repo, exclusions, &noted.commit, noted.readable())?.sum();
        }
        let has_notes = rows.iter().any(|row| row.agent.is_some());
        let state = if pull.is_merged { "" } else { " · not merged" };
        Ok(Some(Row {
            key: number.to_string(),
            label: format!("#{number}"),
            title: pull
                .title
                .map_or(last.title.clone(), |title| one_line(&title, 300)),
            detail: format!(
                "{} · {}{state}",
                last.detail,
                count(commits.len(), "commit")
            ),
            ratio: lines
                .ratio()
                .filter(|_| has_notes)
                .or(rows.iter().rev().find_map(|row| row.ratio)),
            prompts: rows.iter().map(|row| row.prompts).sum(),
            agent: rows.iter().rev().find_map(|row| row.agent.clone()),
            span: repo
                .merge_base(pull.span.base, pull.span.head)
                .map(|base| Span { base, ..pull.span }),
            commits,
            ..last.clone()
        }))
    }
}

struct Pull {
    title: Option<String>,
    span: Span,
    is_merged: bool,
}

/// What a walk from the newest commit to the oldest has found.
#[derive(Default)]
struct Gathered {
    commits: Vec<Row>,
    pulls: BTreeMap<u64, Pull>,
    sessions: BTreeMap<String, Row>,
    /// Each with the number of commits in which an agent changed it.
    files: BTreeMap<String, (usize, Row)>,
    turns: HashSet<crate::note::InteractionId>,
}

impl Gathered {
    fn add(&mut self, noted: &Noted, is_merged: bool) -> Result<()> {
        let commit = &noted.commit;
        let note = noted.readable();
        let row = Row::of(commit, note);
        for turn in note.iter().flat_map(|note| note.whole_interactions()) {
            let id = turn.session_id.unwrap_or_default();
            let first = || Row {
                label: turn.model.unwrap_or_default(),
                agent: turn.agent,
                ..Row::named(&id, &row)
            };
            let session = self.sessions.entry(id.clone()).or_insert_with(first);
            session
                .commits
                .extend((session.commits.last() != Some(&commit.id)).then_some(commit.id));
            session.prompts += usize::from(self.turns.insert(turn.id));
        }
        for file in note
            .iter()
            .flat_map(|note| &note.files)
            .filter(|file| file.by_ai && file.counts())
        {
            self.files
                .entry(file.path.clone())
                .or_insert_with(|| (0, Row::named(&file.path, &row)))
                .0 += 1;
        }
        let merged = note
            .and_then(|note| note.pull_request.clone())
            .or_else(|| named_pull(commit));
        if let Some((PullRequest { number, title }, &base)) =
            merged.zip(commit.parents.first()).filter(|_| is_merged)
        {
            let span = Span {
                base,
                head: commit.parents.get(1).copied().unwrap_or(commit.id),
            };
            let pull = self.pulls.entry(number).or_insert(Pull {
                title: None,
                span,
                is_merged,
            });
            pull.title = pull.title.take().or(title);
            if commit.parents.len() > 1 {
                pull.span = span;
            } else if pull.span.base == commit.id {
                // A rebase leaves several commits in a row.
                pull.span.base = base;
            }
        }
        self.commits.push(row);
        Ok(())
    }
}

/// The pull request that a forge names in the message of its merge or squash.
fn named_pull(commit: &Commit) -> Option<PullRequest> {
    let subject = commit.subject();
    let message = commit.message.to_str_lossy();
    let body = || {
        message
            .lines()
            .skip(1)
            .map(str::trim)
            .filter(|line| !line.is_empty())
    };
    let (number, title) = if let Some(rest) = subject.strip_prefix("Merge pull request #") {
        (rest.split(' ').next()?, body().next())
    } else if let Some(line) = body().find(|line| line.starts_with("See merge request ")) {
        (
            line.rsplit(['!', '/']).next()?,
            body().next().filter(|first| *first != line),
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
