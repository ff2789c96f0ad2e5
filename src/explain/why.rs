//! Says why lines exist: the commit that added each, and the prompt that its note gives for it.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use foldhash::HashMap;
use serde::Serialize;

use super::{Reader, through, uncommitted};
use crate::attribution::{Text, Trace};
use crate::base::error::hint;
use crate::base::files;
use crate::note::{Interaction, InteractionId, Note};
use crate::repo::{Blamed, Blamer, Lines, Oid, Repo, RepoPath};

/// What is asked.
pub struct Question {
    /// The file.
    pub path: RepoPath,
    /// Runs of its lines, from 0 and in order, or all of them. The last may run past the end.
    pub lines: Option<Vec<Range<usize>>>,
    /// The version that the line numbers are of.
    pub subject: Subject,
}

/// A version of a file.
pub enum Subject {
    /// The working file or, if there is none, the one in `HEAD`.
    Working,
    /// An editor's buffer.
    Contents(Vec<u8>),
    /// The one in a commit.
    Commit(Oid),
}

/// How strong an answer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// It is known for these very lines.
    Line,
    /// An agent changed the file in that commit.
    File,
    /// An agent had a part in that commit.
    Commit,
    /// There is no note.
    None,
}

/// Where some lines came from.
#[derive(Debug)]
pub struct Origin {
    /// The commit that wrote them, unless they are not committed.
    pub commit: Option<Oid>,
    /// How strong this is.
    pub evidence: Evidence,
    /// With line evidence, the turn that wrote them and then the talk that led to it, or none for a
    /// person's lines. With weaker evidence, the turns that are related.
    pub interactions: Vec<Interaction>,
}

impl Origin {
    /// Whether an agent wrote the lines, if that is known.
    pub fn by_ai(&self) -> Option<bool> {
        (self.evidence == Evidence::Line).then_some(!self.interactions.is_empty())
    }

    /// The turn that wrote the lines, if one is known to have.
    pub fn writer(&self) -> Option<&Interaction> {
        self.interactions
            .first()
            .filter(|_| self.evidence == Evidence::Line)
    }
}

/// Lines in a row with one origin.
#[derive(Debug)]
pub struct Span {
    /// The lines, from 0.
    pub lines: Range<usize>,
    /// Their origin.
    pub origin: Rc<Origin>,
    /// The latest commit that only formatted or moved them. It is the one that `git blame` names.
    pub via: Option<Oid>,
}

/// The answer for every line that was asked about.
pub struct Answer {
    /// The file's text.
    pub text: Text,
    /// The lines, in order.
    pub spans: Vec<Span>,
    /// Why some notes could not be used.
    pub warnings: Vec<anyhow::Error>,
}

impl Span {
    /// `12`, or `12-20`.
    pub fn place(&self) -> String {
        match self.lines.len() {
            1 => self.lines.end.to_string(),
            _ => format!("{}-{}", self.lines.start + 1, self.lines.end),
        }
    }
}

impl Answer {
    /// The spans of each origin together, wherever in the file they are.
    pub fn by_origin(&self) -> Vec<Vec<&Span>> {
        let mut groups = Vec::<Vec<&Span>>::new();
        let mut places = HashMap::default();
        for span in &self.spans {
            let at = *places
                .entry((Rc::as_ptr(&span.origin), span.via))
                .or_insert(groups.len());
            groups.resize_with(groups.len().max(at + 1), Vec::new);
            groups[at].push(span);
        }
        groups
    }

    /// The commits that wrote the lines, once each.
    pub fn commits(&self) -> Vec<Oid> {
        let commits: std::collections::BTreeSet<Oid> = self
            .spans
            .iter()
            .filter_map(|span| span.origin.commit)
            .collect();
        commits.into_iter().collect()
    }
}

/// Answers `question`.
pub fn why(reader: &Reader<'_>, question: Question) -> Result<Answer> {
    let repo = reader.repo;
    let path = &question.path;
    ensure!(
        !matches!(question.subject, Subject::Working)
            || repo
                .on_disk(path)
                .is_none_or(|file| !file.is_dir() || file.is_symlink()),
        anyhow!("{path} is a folder")
            .context(hint("name a file, or run `git agentnote log -- FOLDER`"))
    );
    let head = match question.subject {
        Subject::Commit(commit) => Some(commit),
        _ => repo.head()?,
    };
    let working = match question.subject {
        Subject::Working => repo
            .on_disk(path)
            .filter(|file| file.is_file() && !file.is_symlink())
            .map(|file| files::read(&file))
            .transpose()?
            .flatten(),
        Subject::Contents(bytes) => Some(bytes),
        Subject::Commit(_) => None,
    };
    let mut bases: Vec<_> = head
        .map(|head| committed(repo, head, path, working.is_some()))
        .transpose()?
        .flatten()
        .into_iter()
        .collect();
    let is_working = working.is_some();
    let text = match (working, bases.first()) {
        (Some(bytes), _) => Text::new(bytes),
        (None, Some((_, _, text))) => text.clone(),
        (None, None) => {
            let place = head.map_or("the work tree".to_owned(), |head| {
                format!("commit {}", head.short())
            });
            let hint = hint(
                "write `path`, `path:12` or `path:12-20`; `--rev` names a commit that has the file",
            );
            bail!(anyhow!("there is no file {path} in {place}").context(hint))
        }
    };
    ensure!(
        text.len() <= Text::MAX_LINES,
        "{path} has over {} lines",
        Text::MAX_LINES
    );
    let asked: Vec<usize> = match &question.lines {
        Some(runs) => runs
            .iter()
            .flat_map(|run| run.start..run.end.min(text.len()))
            .collect(),
        None => (0..text.len()).collect(),
    };
    ensure!(
        question.lines.is_none() || !asked.is_empty(),
        "{path} has only {} lines",
        text.len()
    );

    let mut search = Search {
        reader,
        blamer: Blamer::new(repo),
        found: vec![(None, None); text.len()],
        notes: HashMap::default(),
        warnings: Vec::new(),
    };
    if let Some(merging) = repo.state_head("MERGE_HEAD").filter(|_| is_working) {
        bases.extend(committed(repo, merging, path, false)?);
    }
    let mut rest = asked.clone();
    for (commit, path, old) in &bases {
        let origins = (old.bytes() != text.bytes()).then(|| Trace::new(old, &text).origins);
        let origin = |line: usize| origins.as_ref().map_or(Some(line), |origins| origins[line]);
        search.blamer.ask(
            *commit,
            path,
            rest.iter()
                .filter_map(|&line| Some((line, origin(line)?)))
                .collect(),
        )?;
        rest.retain(|&line| origin(line).is_none());
    }
    if !rest.is_empty() {
        let origins = uncommitted::origins(
            reader,
            path,
            bases.first().map(|(_, path, text)| (path, text)),
            &text,
        )?;
        for line in rest {
            search.found[line].0 = origins[line].clone();
        }
    }
    search.run(asked.len())?;

    let unknown = Rc::new(Origin {
        commit: None,
        evidence: Evidence::None,
        interactions: Vec::new(),
    });
    let mut spans: Vec<Span> = Vec::new();
    for line in asked {
        let (origin, via) = std::mem::take(&mut search.found[line]);
        let origin = origin.unwrap_or_else(|| Rc::clone(&unknown));
        match spans.last_mut().filter(|last| {
            last.lines.end == line && Rc::ptr_eq(&last.origin, &origin) && last.via == via
        }) {
            Some(last) => last.lines.end = line + 1,
            None => spans.push(Span {
                lines: line..line + 1,
                origin,
                via,
            }),
        }
    }
    Ok(Answer {
        text,
        spans,
        warnings: search.warnings,
    })
}

/// The file in `commit`: under its own name or, if a `staged_rename` counts, the one that it had.
fn committed(
    repo: &Repo,
    commit: Oid,
    path: &RepoPath,
    staged_rename: bool,
) -> Result<Option<(Oid, RepoPath, Text)>> {
    let mut found = repo
        .entry(repo.commit(commit)?.tree, path)?
        .map(|entry| (path.clone(), entry));
    if found.is_none() && staged_rename {
        let change = repo
            .find_renames(repo.staged_changes()?)?
            .into_iter()
            .find(|change| change.path == *path);
        found = change.and_then(|change| change.renamed_from.zip(change.old));
    }
    let read = |(path, entry): (RepoPath, crate::repo::Entry)| {
        let bytes = repo
            .blob(entry.id)
            .with_context(|| format!("{path} is not a file"))?;
        Ok((commit, path, Text::new(bytes)))
    };
    found.map(read).transpose()
}

struct Search<'a> {
    reader: &'a Reader<'a>,
    blamer: Blamer<'a>,
    /// For each line, its origin and the commit that it came there by.
    found: Vec<(Option<Rc<Origin>>, Option<Oid>)>,
    notes: HashMap<Oid, Option<Rc<Note>>>,
    warnings: Vec<anyhow::Error>,
}

impl Search<'_> {
    /// Follows `count` lines to their origins.
    fn run(&mut self, count: usize) -> Result<()> {
        /// How many commits the walk gets ahead of looking through them. Lines that are sent back
        /// must catch up.
        const AHEAD: usize = 8;
        // Looking through a commit costs a diff of it, and with no notes at all there is no prompt
        // to find.
        let has_notes = !self.reader.is_empty();
        let look = |repo: &Repo, mut blamed: Blamed| {
            let Blamed {
                commit,
                path,
                lines,
            } = &mut blamed;
            let earlier = if has_notes {
                through::earlier(repo, *commit, path, lines)?
            } else {
                Vec::new()
            };
            anyhow::Ok((blamed, earlier))
        };
        self.reader.repo.pipeline(count, look, |mut looking| {
            loop {
                let next = self.blamer.next_commit()?;
                let ahead = if next.is_some() { AHEAD } else { 0 };
                if let Some(rest) = next.and_then(|blamed| self.credit_agents(blamed)) {
                    looking.push(rest);
                }
                match looking.pop(ahead).transpose()? {
                    Some((blamed, earlier)) => {
                        for (parent, path, lines) in earlier {
                            for &(asked, _) in &lines {
                                _ = self.found[asked].1.get_or_insert(blamed.commit);
                            }
                            self.blamer.ask(parent, &path, lines)?;
                        }
                        self.credit_commit(blamed);
                    }
                    None if ahead == 0 => return Ok(()),
                    None => {}
                }
            }
        })
    }

    fn note(&mut self, commit: Oid) -> Option<Rc<Note>> {
        let note = self.notes.entry(commit).or_insert_with(|| {
            self.reader
                .note(commit)
                .map_err(|error| self.warnings.push(error))
                .ok()
                .flatten()
                .map(Rc::new)
        });
        note.clone()
    }

    /// Answers for the lines that the commit's note gives to a turn, and returns any others.
    fn credit_agents(
        &mut self,
        Blamed {
            commit,
            path,
            lines,
        }: Blamed,
    ) -> Option<Blamed> {
        let note = self.note(commit);
        let file = note.as_ref().and_then(|note| note.file(&path.to_text()));
        let ranges = file
            .and_then(|file| file.ranges.as_deref())
            .unwrap_or_default();

        let mut writers: HashMap<&InteractionId, Option<Rc<Origin>>> = HashMap::default();
        let mut rest = Lines::new();
        for (asked, line) in lines {
            let range = ranges
                .get(ranges.partition_point(|range| range.lines().end <= line))
                .filter(|range| range.lines().contains(&line));
            let origin = range.zip(note.as_ref()).and_then(|(range, note)| {
                writers
                    .entry(&range.interaction)
                    .or_insert_with(|| written_by(Some(commit), note, &range.interaction))
                    .clone()
            });
            match origin {
                Some(origin) => self.found[asked].0 = Some(origin),
                None => rest.push((asked, line)),
            }
        }
        (!rest.is_empty()).then_some(Blamed {
            commit,
            path,
            lines: rest,
        })
    }

    /// Answers for lines that the commit did write, and that are in no range.
    fn credit_commit(
        &mut self,
        Blamed {
            commit,
            path,
            lines,
        }: Blamed,
    ) {
        let note = self.note(commit);
        let file = note.as_ref().and_then(|note| note.file(&path.to_text()));
        let origin = Rc::new(unclaimed(commit, note.as_deref(), &path));
        let unknown = Rc::new(unclaimed(commit, None, &path));
        let people = file.and_then(|file| file.people.as_deref());
        for (asked, line) in lines {
            let is_known =
                people.is_none_or(|people| people.iter().any(|lines| lines.contains(&line)));
            self.found[asked].0 = Some(Rc::clone(if is_known { &origin } else { &unknown }));
        }
    }
}

/// The origin of lines that a turn of `note` wrote.
pub fn written_by(commit: Option<Oid>, note: &Note, id: &InteractionId) -> Option<Rc<Origin>> {
    let at = note.interactions.iter().position(|one| one.id == *id)?;
    let writer = &note.interactions[at];
    let earlier = note.interactions[..at]
        .iter()
        .rev()
        .filter(|one| one.session_id == writer.session_id);
    let mut talk: Vec<&Interaction> = earlier.take_while(|one| !one.is_primary()).collect();
    talk.push(writer);
    talk.reverse();
    let interactions = talk.into_iter().map(|one| note.spelled_out(one)).collect();
    Some(Rc::new(Origin {
        commit,
        evidence: Evidence::Line,
        interactions,
    }))
}

/// The origin of the lines that `commit` adds to `path` and that are in no range.
pub fn unclaimed(commit: Oid, note: Option<&Note>, path: &RepoPath) -> Origin {
    let commit = Some(commit);
    let path = path.to_string();
    let Some(note) = note else {
        return Origin {
            commit,
            evidence: Evidence::None,
            interactions: Vec::new(),
        };
    };
    let evidence = match note.file(&path) {
        Some(file) if file.ranges.is_some() => {
            return Origin {
                commit,
                evidence: Evidence::Line,
                interactions: Vec::new(),
            };
        }
        Some(file) if file.by_ai => Evidence::File,
        _ => Evidence::Commit,
    };
    let closeness = |one: &Interaction| (one.files_touched.contains(&path), one.is_primary());
    let closest = note.interactions.iter().map(closeness).max();
    let related = note
        .interactions
        .iter()
        .filter(|one| Some(closeness(one)) == closest);
    Origin {
        commit,
        evidence,
        interactions: related.map(|one| note.spelled_out(one)).collect(),
    }
}
