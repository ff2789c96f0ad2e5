//! Asks git which commits changed some lines or some text, and where a function is.
//!
//! gix has none of `log -L`, `-S`, `-G` and `blame -L :name`. They depend on git's patterns for
//! each language and on the user's own, so only git can give the answers that users know.

use std::ffi::OsString;
use std::io::Write;
use std::ops::{ControlFlow, Range};

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use tempfile::{NamedTempFile, TempDir};

use super::patch::{FileDiff, PatchReader};
use super::{Git, Oid, Repo, RepoPath, Revisions};
use crate::base::error::{self, hint};

/// Attributes that give each language git's own pattern for the start of a function. Without them
/// git sees only what starts in the first column, and so no method.
const LANGUAGES: &str = "*.py diff=python\n*.rs diff=rust\n*.go diff=golang\n*.java diff=java\n\
    *.kt diff=kotlin\n*.cs diff=csharp\n*.rb diff=ruby\n*.php diff=php\n*.ex diff=elixir\n\
    *.exs diff=elixir\n*.sh diff=bash\n*.md diff=markdown\n\
    *.[jt]s diff=agentnote\n*.[jt]sx diff=agentnote\n*.[cm][jt]s diff=agentnote\n";
/// Git has no pattern for JavaScript. This one takes functions, classes and methods.
const JAVASCRIPT: &str = "diff.agentnote.xfuncname=\
    !^[ \t]*(if|for|while|switch|catch|return|else)[ (]\n\
    ^[ \t]*((export|default|async|static|public|private|protected|get|set) +)*\
    (function[ *].*|class .*|[A-Za-z_$#][A-Za-z0-9_$]*(<.*>)?\\([^'\"]*\\).*\\{|\
    (const|let) [A-Za-z0-9_$]+ = .*=> \\{)$";

/// What is sought in the history.
#[derive(Clone, Debug)]
pub enum Sought {
    /// The changes of some lines. Each is written as `git log -L` takes it, `12,20:FILE` or
    /// `:NAME:FILE`, with the path counted from the root.
    Lines(Vec<String>),
    /// The changes of how often a text is there, as with `git log -S`.
    Text(String),
    /// The changes of lines that match an extended regular expression, as with `git log -G`.
    Pattern(String),
}

impl Repo {
    /// Visits the commits of `revisions` that change what is `sought`, newest first, each with the
    /// files' diffs that git shows for it. `pathspecs` count from the current folder, and go only
    /// with a text or a pattern.
    pub fn search_history(
        &self,
        sought: &Sought,
        revisions: &Revisions,
        pathspecs: &[String],
        mut visit: impl FnMut(Oid, Vec<FileDiff>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        if revisions.tips.is_empty() {
            return Ok(());
        }
        // The user's settings for how a diff looks must not reach our reader.
        let mut args: Vec<String> =
            "log --format=%x00%H --root --no-color --no-ext-diff --no-textconv \
            --no-show-signature --src-prefix=a/ --dst-prefix=b/"
                .split(' ')
                .map(str::to_owned)
                .collect();
        match sought {
            Sought::Lines(ranges) => args.extend(ranges.iter().map(|range| format!("-L{range}"))),
            Sought::Text(text) => args.push(format!("-S{text}")),
            Sought::Pattern(regex) => args.push(format!("-G{regex}")),
        }
        if !matches!(sought, Sought::Lines(_)) {
            args.extend(["--patch", "--unified=0"].map(str::to_owned));
        }
        args.extend(revisions.tips.iter().map(Oid::to_string));
        args.extend(revisions.hidden.iter().map(|id| format!("^{id}")));
        args.push("--".to_owned());
        args.extend_from_slice(pathspecs);

        let mut run = |git: Git| {
            let mut patch = PatchReader::default();
            let mut commit = None;
            let flow = git.each_line(|line| {
                let Some(next) = line.strip_prefix(b"\0").and_then(Oid::parse) else {
                    patch.read(line);
                    return Ok(ControlFlow::Continue(()));
                };
                match commit.replace(next) {
                    Some(finished) => visit(finished, patch.take()),
                    None => Ok(ControlFlow::Continue(())),
                }
            })?;
            if let Some(last) = commit
                && flow.is_continue()
            {
                let _nothing_follows = visit(last, patch.take())?;
            }
            Ok(())
        };
        match sought {
            Sought::Lines(_) => self.knowing_functions(&args, run),
            _ => run(Git::new(
                ["-c", "diff.relative=false"]
                    .map(str::to_owned)
                    .iter()
                    .chain(&args),
            )),
        }
    }

    /// The lines of `text`, which is a version of `path`, that `git blame -L RANGE` would show.
    /// They count from 0.
    pub fn lines_in_range(
        &self,
        range: &str,
        path: &RepoPath,
        text: &[u8],
    ) -> Result<Range<usize>> {
        let file = Blameable::new(self, path, text)?;
        self.knowing_functions(&file.arguments(range), |git| file.lines(git))
    }

    /// The lines of the function or class called `name` in `text`, which is a version of `path`.
    /// `Type.name` is the first so called from that type on.
    ///
    /// Git's own `:name` takes the first line in the first column that has those letters anywhere,
    /// which is often an import.
    pub fn lines_of_function(
        &self,
        name: &str,
        path: &RepoPath,
        text: &[u8],
    ) -> Result<Range<usize>> {
        let mut text = text.to_vec();
        let mut lines = 0..0;
        for part in name.split(['.', ':']).filter(|part| !part.is_empty()) {
            // Lines keep their numbers, and those above the last part can match no more.
            let rest = text.lines_with_terminator().skip(lines.start).flatten();
            text = std::iter::repeat_n(&b'\n', lines.start)
                .chain(rest)
                .copied()
                .collect();
            lines = self.definition(part, &Blameable::new(self, path, &text)?)?;
        }
        Ok(lines)
    }

    fn definition(&self, name: &str, file: &Blameable<'_>) -> Result<Range<usize>> {
        let name = name.replace('$', "[$]");
        let mut found = Err(anyhow!("no name is given"));
        // A name with parameters, a name as a whole word, and one that starts a line.
        for pattern in [
            format!("[ \t*&]{name} *[(<]"),
            format!("[ \t]{name}[^A-Za-z0-9_,]"),
            format!("^{name}[^A-Za-z0-9_]"),
        ] {
            let args = file.arguments(&format!(":{pattern}"));
            found = self.with_languages(&args, |git| file.lines(git));
            if !found.as_ref().is_err_and(is_no_match) {
                return found;
            }
        }
        found.map_err(|_| {
            no_such_function(anyhow!(
                "nothing called `{name}` is defined in {}",
                file.path
            ))
        })
    }

    /// Runs git with `args`. If it finds no function of the name in them, runs it again with
    /// patterns that know methods. So wherever git has an answer, that is ours.
    fn knowing_functions<T>(
        &self,
        args: &[impl Into<OsString> + Clone],
        mut run: impl FnMut(Git) -> Result<T>,
    ) -> Result<T> {
        match run(in_english(
            self.git(args.iter().cloned().map(Into::<OsString>::into)),
        )) {
            Err(failure) if is_no_match(&failure) => {}
            outcome => return outcome,
        }
        match self.with_languages(args, run) {
            Err(failure) if is_no_match(&failure) => Err(no_such_function(
                failure.context("there is no such function in the file"),
            )),
            outcome => outcome,
        }
    }

    /// Runs git with `args`, and with its pattern for each language that the repository gives none.
    fn with_languages<T>(
        &self,
        args: &[impl Into<OsString> + Clone],
        run: impl FnOnce(Git) -> Result<T>,
    ) -> Result<T> {
        let mut attributes = NamedTempFile::new().context("cannot make a temporary file")?;
        attributes.write_all(LANGUAGES.as_bytes())?;
        let mut setting = OsString::from("core.attributesFile=");
        setting.push(attributes.path());
        let settings = ["-c".into(), setting, "-c".into(), JAVASCRIPT.into()];
        let args = args.iter().cloned().map(Into::into);
        run(in_english(self.git(settings.into_iter().chain(args))))
    }
}

/// A text that git can blame as the file at `path`.
struct Blameable<'a> {
    path: &'a RepoPath,
    /// It has the text, and an index that lists the path. Git blames only a file that it knows, and
    /// a new one is in no index yet.
    folder: TempDir,
}

impl<'a> Blameable<'a> {
    fn new(repo: &Repo, path: &'a RepoPath, text: &[u8]) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        std::fs::write(folder.path().join("contents"), text)
            .context("cannot write a temporary file")?;
        let entry = format!("100644,{},{path}", repo.blob_id(text)?);
        let add = [
            "update-index",
            "--add",
            "--info-only",
            "--cacheinfo",
            &entry,
        ];
        repo.git(["-c", "core.splitIndex=false"].iter().chain(&add))
            .env("GIT_INDEX_FILE", folder.path().join("index"))
            .output()?;
        Ok(Blameable { path, folder })
    }

    /// With `HEAD` left out of the history, git does not go on to find the lines' commits.
    fn arguments(&self, range: &str) -> Vec<OsString> {
        vec![
            "blame".into(),
            "--incremental".into(),
            format!("-L{range}").into(),
            "--contents".into(),
            self.folder.path().join("contents").into(),
            "^HEAD".into(),
            "--".into(),
            self.path.to_string().into(),
        ]
    }

    /// Runs `git`, which has those arguments, and returns the lines that it blames.
    fn lines(&self, git: Git) -> Result<Range<usize>> {
        let blamed = git
            .env("GIT_INDEX_FILE", self.folder.path().join("index"))
            .output()?;
        let runs = blamed.lines().filter_map(blamed_run);
        runs.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .with_context(|| format!("that names no line of {}", self.path))
    }
}

/// Git's message is the only sign that a name was not found, and must not be translated.
fn in_english(git: Git) -> Git {
    git.env("LANGUAGE", "en")
}

fn no_such_function(error: anyhow::Error) -> anyhow::Error {
    error.context(hint(
        "a function is found by the line that starts it; `path:12-20` names any lines",
    ))
}

fn is_no_match(failure: &anyhow::Error) -> bool {
    error::causes(failure).ends_with(": no match")
}

/// The lines in an entry of `git blame --incremental`: a commit, the first line there, the first
/// line in the file, and how many.
fn blamed_run(line: &[u8]) -> Option<Range<usize>> {
    let mut fields = line.to_str().ok()?.split(' ');
    // Lines that are not committed have an id of zeros, which is no `Oid`.
    let commit = fields.next()?;
    if !commit.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    let start = fields.nth(1)?.parse::<usize>().ok()?.checked_sub(1)?;
    let count: usize = fields.next()?.parse().ok()?;
    Some(start..start + count)
}
