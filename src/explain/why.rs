//! Says why lines exist: the commit that added each, and the prompt that its note gives for it.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};

use super::answer::Answer;
use super::commits::Reader;
use super::search::Search;
use super::uncommitted;
use crate::attribution::{Text, Trace};
use crate::base::error::hint;
use crate::base::files;
use crate::repo::{Lines, Oid, Repo, RepoPath};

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

/// A committed version of the file, which the one that is asked about follows.
struct Base {
    commit: Oid,
    path: RepoPath,
    text: Text,
}

/// The lines of a file that `range` names, in any form that `git blame -L` takes, such as `:name`.
pub fn named_lines(
    repo: &Repo,
    path: &RepoPath,
    subject: &Subject,
    range: &str,
) -> Result<Range<usize>> {
    let (text, _) = versions(repo, path, subject)?;
    repo.lines_in_range(range, path, text.bytes())
}

/// The lines of the function called `name` in a file.
pub(super) fn function_lines(
    repo: &Repo,
    path: &RepoPath,
    subject: &Subject,
    name: &str,
) -> Result<Range<usize>> {
    let (text, _) = versions(repo, path, subject)?;
    repo.lines_of_function(name, path, text.bytes())
}

/// The text that is asked about, and the committed versions that it follows.
fn versions(repo: &Repo, path: &RepoPath, subject: &Subject) -> Result<(Text, Vec<Base>)> {
    let (head, working) = match subject {
        Subject::Working => (repo.head()?, working_text(repo, path)?),
        Subject::Contents(bytes) => (repo.head()?, Some(Text::new(bytes.as_slice()))),
        Subject::Commit(commit) => (Some(*commit), None),
    };
    let mut bases = Vec::new();
    if let Some(head) = head {
        bases.extend(committed(repo, head, path, working.is_some())?);
    }
    if working.is_some()
        && let Some(merging) = repo.state_head("MERGE_HEAD")
    {
        bases.extend(committed(repo, merging, path, false)?);
    }
    match working.or_else(|| Some(bases.first()?.text.clone())) {
        Some(text) => Ok((text, bases)),
        None => Err(no_such_file(path, head)),
    }
}

/// Answers `question`.
pub fn why(reader: &Reader<'_>, question: Question) -> Result<Answer> {
    let path = &question.path;
    let (text, bases) = versions(reader.repo, path, &question.subject)?;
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

    let mut search = Search::new(reader, text.len());
    if bases.iter().all(|base| base.text.bytes() != text.bytes()) {
        let mut paths = vec![path];
        paths.extend(bases.first().map(|base| &base.path));
        let parents: Vec<Text> = bases.iter().map(|base| base.text.clone()).collect();
        uncommitted::answer(reader, &paths, &parents, &text, &mut search.found)?;
    }
    let mut rest = asked.clone();
    rest.retain(|&line| search.found[line].origin.is_none());
    for base in &bases {
        let lines = take_committed(&mut rest, &base.text, &text);
        if bases.len() == 1 {
            search.ask_only(base.commit, &base.path, lines)?;
        } else {
            search.ask(base.commit, &base.path, lines)?;
        }
    }
    let (found, warnings) = search.run(asked.len())?;
    Ok(Answer::new(text, &asked, found, warnings))
}

/// Takes from `lines`, which are of `text`, those that `old` has, each with its number there.
fn take_committed(lines: &mut Vec<usize>, old: &Text, text: &Text) -> Lines {
    if old.bytes() == text.bytes() {
        return lines.drain(..).map(|line| (line, line)).collect();
    }
    let origins = Trace::new(old, text).origins;
    let taken = lines
        .iter()
        .filter_map(|&line| Some((line, origins[line]?)))
        .collect();
    lines.retain(|&line| origins[line].is_none());
    taken
}

/// The working file at `path`, in the encoding in which git stores it.
fn working_text(repo: &Repo, path: &RepoPath) -> Result<Option<Text>> {
    let Some(file) = repo.on_disk(path).filter(|file| !file.is_symlink()) else {
        return Ok(None);
    };
    if file.is_dir() {
        return Err(anyhow!("{path} is a folder")
            .context(hint("name a file, or run `git agentnote log -- FOLDER`")));
    }
    if !file.is_file() {
        return Ok(None);
    }
    let Some(bytes) = files::read(&file)? else {
        return Ok(None);
    };
    let decoded = repo
        .decode_working(path, bytes)
        .with_context(|| format!("{path} is not in its working-tree-encoding"))?;
    Ok(Some(Text::new(decoded)))
}

/// The file in `commit`: under its own name or, if a `staged_rename` counts, the one that it had.
fn committed(
    repo: &Repo,
    commit: Oid,
    path: &RepoPath,
    staged_rename: bool,
) -> Result<Option<Base>> {
    let mut found = repo
        .entry(repo.commit(commit)?.tree, path)?
        .map(|entry| (path.clone(), entry));
    if found.is_none() && staged_rename {
        let changes = repo.find_renames(repo.staged_changes()?)?;
        let change = changes.into_iter().find(|change| change.path == *path);
        found = change.and_then(|change| change.renamed_from.zip(change.old));
    }
    let Some((path, entry)) = found else {
        return Ok(None);
    };
    let bytes = repo
        .blob(entry.id)
        .with_context(|| format!("{path} is not a file"))?;
    Ok(Some(Base {
        commit,
        path,
        text: Text::new(bytes),
    }))
}

fn no_such_file(path: &RepoPath, head: Option<Oid>) -> anyhow::Error {
    let place = match head {
        Some(head) => format!("commit {}", head.short()),
        None => "the work tree".to_owned(),
    };
    anyhow!("there is no file {path} in {place}").context(hint(
        "write `path`, `path:12-20` or `path:function`; `--rev` names a commit that has the file",
    ))
}
