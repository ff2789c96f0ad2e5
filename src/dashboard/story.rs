//! A story: the conversation of a pull request, a commit, a file or a session, and the lines that
//! came of it.

use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use serde_json::json;

use super::catalog::{List, Row, key_of};
use super::{Source, reply};
use crate::attribution::{Hunk, Text, hunks};
use crate::base::json::Value;
use crate::base::words::shortened;
use crate::dialogue::EarlyEnd;
use crate::explain::{self, Evidence, FileOrigins, Origin, Question, Subject};
use crate::note::{Interaction, InteractionId, Note, is_generated};
use crate::repo::{Change, Oid, RepoPath};

const CONTEXT: usize = 3;
const LINES_PER_FILE: usize = 5_000;
const LINES_PER_STORY: usize = 20_000;
const LINE_LENGTH: usize = 1_000;

/// Who wrote some lines.
#[derive(Clone, PartialEq, Serialize)]
struct Owner {
    evidence: Evidence,
    /// The turn that did or, with weaker evidence, those that are related. With line evidence and
    /// none, a person.
    turns: Vec<usize>,
    commit: Option<Oid>,
}

/// A mark (`+`, `-`, a space, or `@` for a gap), the number in the newer file, the text, and the
/// owner.
type Line = (char, Option<usize>, String, Option<usize>);

struct Story<'a> {
    source: &'a Source<'a>,
    turns: Vec<Value>,
    places: HashMap<InteractionId, usize>,
    notes: HashMap<Oid, Option<Rc<Note>>>,
    owners: Vec<Owner>,
    files: Vec<Value>,
    lines_left: usize,
}

pub(super) fn tell(source: &Source<'_>, list: List, row: &Row) -> Result<Value> {
    let repo = source.repo;
    let site = source.site;
    let (turns, places, notes, owners, files) = Default::default();
    let mut story = Story {
        source,
        turns,
        places,
        notes,
        owners,
        files,
        lines_left: LINES_PER_STORY,
    };
    for &commit in &row.commits {
        let turns = story
            .note(commit)?
            .map(|note| note.whole_interactions())
            .unwrap_or_default();
        for turn in turns.into_iter().filter(|turn| row.holds(list, turn)) {
            _ = story.turn(commit, turn);
        }
    }
    match (list, &row.commits[..], row.span) {
        (List::Session, ..) => {}
        (List::File, ..) => site.catalog.head.map_or(Ok(()), |head| {
            story.whole_file(head, &row.title.as_str().into())
        })?,
        (_, &[only], _) => {
            let changes = if repo.is_shallow_edge(only) {
                Vec::new()
            } else {
                repo.commit_changes(&repo.commit(only)?)?
            };
            changes.iter().try_for_each(|change| {
                story.diff(change, |story, runs| {
                    story.by_note(only, &change.path, runs)
                })
            })?;
        }
        (.., Some(span)) => {
            let [old, new] = [repo.commit(span.base)?.tree, repo.commit(span.head)?.tree];
            for change in repo.find_renames(repo.tree_changes(Some(old), Some(new))?)? {
                story.diff(&change, |story, runs| {
                    story.by_blame(span.head, &change.path, runs)
                })?;
            }
        }
        (.., None) => {}
    }
    let link = site.forge.as_ref().and_then(|forge| match list {
        List::Pull => Some(forge.pull_page(row.key.parse().ok()?)),
        List::Commit => Some(forge.page("commit", &row.key)),
        _ => None,
    });
    let mut commits: Vec<Oid> = story
        .notes
        .keys()
        .copied()
        .filter(|_| list == List::File)
        .collect();
    commits.sort_unstable();
    let commits = row
        .commits
        .iter()
        .chain(&commits)
        .filter_map(|id| site.catalog.find(List::Commit, &id.to_string()));
    let Story {
        turns,
        owners,
        files,
        ..
    } = story;
    Ok(json!({
        "row": row,
        "link": link,
        "commits": commits.collect::<Vec<_>>(),
        "turns": turns,
        "owners": owners,
        "files": files,
    }))
}

/// The owner of each line that was asked about.
type Owned = HashMap<usize, usize>;

impl Story<'_> {
    fn note(&mut self, commit: Oid) -> Result<Option<Rc<Note>>> {
        if !self.notes.contains_key(&commit) {
            // Origins name turns by id, which Agent Note's have only once they are made whole.
            let whole = |note: Note| {
                Rc::new(Note {
                    interactions: note.whole_interactions(),
                    ..note
                })
            };
            self.notes
                .insert(commit, self.source.noted(commit)?.1.map(whole));
        }
        Ok(self.notes[&commit].clone())
    }

    fn turn(&mut self, commit: Oid, turn: Interaction) -> usize {
        *self.places.entry(turn.id.clone()).or_insert_with(|| {
            let contexts = turn
                .contexts
                .iter()
                .filter(|context| context.source != "current_response");
            self.turns.push(json!({
                "prompt": turn.shown_prompt(),
                "decisions": turn.decisions.iter().map(|one| json!({"heading": one.heading(), "text": one.text})).collect::<Vec<_>>(),
                "commands": turn.commands.iter().map(|one| json!({"text": one.shown(), "end": one.shown_end()})).collect::<Vec<_>>(),
                "ended": turn.ended_early.map(EarlyEnd::sentence),
                "reply": turn.response.as_deref().map(reply::to_html),
                "contexts": contexts.map(|context| &context.text).collect::<Vec<_>>(),
                "agent": turn.agent,
                "model": turn.model,
                "session": turn.session_id.as_deref().map(key_of),
                "tools": turn.tools.as_deref().unwrap_or_default(),
                "files": turn.files_touched,
                "tokens": turn.usage.map(|usage| usage.total()),
                "primary": turn.is_primary(),
                "commit": commit,
            }));
            self.turns.len() - 1
        })
    }

    /// The text of `origin` is not used: its turns are looked up again in the note as the site may
    /// show it.
    fn owner(&mut self, origin: &Origin, path: &RepoPath) -> Result<usize> {
        let mut owner = Owner {
            evidence: origin.evidence,
            turns: Vec::new(),
            commit: origin.commit,
        };
        if let Some(commit) = origin.commit
            && let Some(note) = self.note(commit)?
        {
            let turns = match (origin.evidence, origin.interactions.first()) {
                (Evidence::Line | Evidence::Unsure, Some(turn)) => {
                    Vec::from_iter(note.interaction(&turn.id).cloned())
                }
                (Evidence::File, _) => FileOrigins::new(commit, Some(&note), path)
                    .at(0)
                    .interactions
                    .clone(),
                _ => Vec::new(),
            };
            owner.turns = turns
                .into_iter()
                .map(|turn| self.turn(commit, turn))
                .collect();
        }
        if let Some(index) = self.owners.iter().rposition(|known| *known == owner) {
            return Ok(index);
        }
        self.owners.push(owner);
        Ok(self.owners.len() - 1)
    }

    /// One commit's own note says who wrote what it adds, with no walk through history. Only the
    /// lines that it carries need one.
    fn by_note(&mut self, commit: Oid, path: &RepoPath, runs: Vec<Range<usize>>) -> Result<Owned> {
        let note = self.note(commit)?;
        let mut origins = FileOrigins::new(commit, note.as_deref(), path);
        let mut owners: HashMap<*const Origin, usize> = HashMap::default();
        let mut owned = Owned::default();
        let mut carried = Vec::new();
        for line in runs.into_iter().flatten() {
            if origins.carried(line).is_some() {
                carried.push(line..line + 1);
                continue;
            }
            let origin = origins.at(line);
            let owner = match owners.get(&Rc::as_ptr(&origin)) {
                Some(&owner) => owner,
                None => self.owner(&origin, path)?,
            };
            owners.insert(Rc::as_ptr(&origin), owner);
            owned.insert(line, owner);
        }
        if !carried.is_empty() {
            owned.extend(self.by_blame(commit, path, carried)?);
        }
        Ok(owned)
    }

    fn by_blame(&mut self, commit: Oid, path: &RepoPath, runs: Vec<Range<usize>>) -> Result<Owned> {
        let question = Question {
            path: path.clone(),
            lines: Some(runs),
            subject: Subject::Commit(commit),
        };
        let mut owned = Owned::default();
        for span in explain::why(&self.source.reader, question)?.spans {
            let owner = self.owner(&span.origin, path)?;
            owned.extend(span.lines.map(|line| (line, owner)));
        }
        Ok(owned)
    }

    fn diff(
        &mut self,
        change: &Change,
        owners: impl FnOnce(&mut Self, Vec<Range<usize>>) -> Result<Owned>,
    ) -> Result<()> {
        let repo = self.source.repo;
        let Some((old, new)) = repo.text(change.old)?.zip(repo.text(change.new)?) else {
            return self.add_file(&change.path, (0, 0), Err("This is not a text file."));
        };
        let hunks = hunks(&old, &new);
        let counts = hunks.iter().fold((0, 0), |sum, hunk| {
            (sum.0 + hunk.new.len(), sum.1 + hunk.old.len())
        });
        let lines = if is_generated(&change.path, Some(&new)) {
            Err("A program generated this file.")
        } else if change.new.is_none() {
            Err("This file was deleted.")
        } else if counts.0 + counts.1 > LINES_PER_FILE.min(self.lines_left) {
            Err("This diff is too long to show.")
        } else {
            let runs: Vec<_> = hunks
                .iter()
                .map(|hunk| hunk.new.clone())
                .filter(|run| !run.is_empty())
                .collect();
            let owned = if runs.is_empty() {
                Owned::default()
            } else {
                owners(self, runs)?
            };
            Ok(with_context(&old, &new, &hunks, &owned))
        };
        self.add_file(&change.path, counts, lines)
    }

    fn whole_file(&mut self, head: Oid, path: &RepoPath) -> Result<()> {
        let repo = self.source.repo;
        let lines = match repo.text(repo.entry(repo.commit(head)?.tree, path)?)? {
            Some(text) if text.is_empty() => Err("This file is empty."),
            Some(text) if text.len() <= LINES_PER_STORY => {
                let owned = self.by_blame(head, path, Vec::from_iter(Some(0..text.len())))?;
                Ok((0..text.len())
                    .map(|at| line(' ', &text, at, owned.get(&at).copied()))
                    .collect())
            }
            _ => Err("This is not a text file, or is too long to show."),
        };
        self.add_file(path, (0, 0), lines)
    }

    fn add_file(
        &mut self,
        path: &RepoPath,
        (added, deleted): (usize, usize),
        lines: Result<Vec<Line>, &str>,
    ) -> Result<()> {
        let path = path.to_string();
        let left_out = lines.as_ref().err().copied();
        let lines = lines.unwrap_or_default();
        self.lines_left = self.lines_left.saturating_sub(lines.len());
        let key = self
            .source
            .site
            .catalog
            .find(List::File, &key_of(&path))
            .map(|row| &row.key);
        self.files.push(json!({
            "path": path,
            "key": key,
            "added": added,
            "deleted": deleted,
            "left_out": left_out,
            "lines": lines,
        }));
        Ok(())
    }
}

fn line(mark: char, text: &Text, at: usize, owner: Option<usize>) -> Line {
    let whole = String::from_utf8_lossy(text.line(at));
    let indent = &whole[..whole.len() - whole.trim_start_matches([' ', '\t']).len()];
    (
        mark,
        (mark != '-').then_some(at + 1),
        format!("{indent}{}", shortened(&whole, LINE_LENGTH)),
        owner,
    )
}

fn with_context(old: &Text, new: &Text, hunks: &[Hunk], owned: &Owned) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut shown = 0;
    for (at, hunk) in hunks.iter().enumerate() {
        let start = hunk.new.start.saturating_sub(CONTEXT).max(shown);
        lines.extend((start > shown).then_some(('@', None, String::new(), None)));
        lines.extend((start..hunk.new.start).map(|at| line(' ', new, at, None)));
        lines.extend(hunk.old.clone().map(|at| line('-', old, at, None)));
        lines.extend(
            hunk.new
                .clone()
                .map(|at| line('+', new, at, owned.get(&at).copied())),
        );
        shown = (hunk.new.end + CONTEXT)
            .min(hunks.get(at + 1).map_or(new.len(), |next| next.new.start));
        lines.extend((hunk.new.end..shown).map(|at| line(' ', new, at, None)));
    }
    lines
}
