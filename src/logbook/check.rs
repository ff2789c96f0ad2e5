//! The five rules, and the demand that a change comes with an entry.

use anyhow::{Context, Result, bail};
use foldhash::HashSet;
use jiff::civil::Date;
use serde::Serialize;

use super::parse::{self, Entry, Field, hash_of};
use super::source::{normalized, plain};
use super::{Journal, SUMMARY, Source};
use crate::attribution::{Text, hunks};
use crate::base::json::{self, Value};
use crate::base::words::one_line;
use crate::repo::{Oid, Repo};

/// The rules, in order.
pub const RULES: [&str; 5] = ["R1", "R2", "R3", "R4", "R5"];
const SETTINGS: &str = ".logbookrc.json";
const PAST_R5: &str = "`--no-verify` gets that one commit and push past R5";

/// How much a finding matters.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The check fails.
    Error,
    /// It passes all the same.
    Warning,
    /// Something could not be checked.
    Skipped,
}

/// Something that the check has to say.
#[derive(Serialize)]
pub struct Finding {
    /// How much it matters.
    pub level: Level,
    /// `R1` to `R5`; `entry` if none was added; `syntax`; or `drift`, where cited lines have
    /// changed.
    pub rule: &'static str,
    /// The file, from the logbook's root.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub fix: Option<String>,
}

/// The result of a check.
#[derive(Default, Serialize)]
pub struct Outcome {
    /// Whether it passed.
    pub ok: bool,
    /// How many entries the journal has.
    pub entries: usize,
    /// What it found, by file and line.
    pub findings: Vec<Finding>,
}

impl Outcome {
    fn add(
        &mut self,
        (level, rule): (Level, &'static str),
        (file, line): (&str, usize),
        message: String,
        fix: &str,
    ) {
        let fix = (!fix.is_empty()).then(|| fix.to_owned());
        self.findings.push(Finding {
            level,
            rule,
            file: file.to_owned(),
            line,
            message,
            fix,
        });
    }

    fn fail(&mut self, rule: &'static str, place: (&str, usize), message: String, fix: &str) {
        self.add((Level::Error, rule), place, message, fix);
    }
}

/// Checks `source`. Its journal must have grown from that of each of `earlier`, and have a new
/// entry `since` a commit.
pub fn check(source: &Source<'_>, earlier: &[Oid], since: Option<Oid>) -> Result<Outcome> {
    let journals = source.journals()?;
    let mut outcome = Outcome::default();
    let repo = source
        .repo
        .filter(|repo| repo.head().is_ok_and(|head| head.is_some()));
    if repo.is_none() {
        let why = if source.repo.is_none() {
            "this is not in a git repository"
        } else {
            "there is no commit yet"
        };
        for rule in ["R1", "R5"] {
            outcome.add(
                (Level::Skipped, rule),
                (SUMMARY, 1),
                format!("skipped: {why}"),
                "",
            );
        }
    }
    let keys: HashSet<&String> = journals
        .iter()
        .flat_map(|journal| &journal.entries)
        .map(|entry| &entry.key)
        .collect();
    let corrected = super::corrected(&journals);
    let summary = source.text(SUMMARY)?.unwrap_or_default();
    links(&mut outcome, source, SUMMARY, &summary);
    documents(&mut outcome, source, &summary)?;
    let mut found = Vec::new();
    for Journal {
        path,
        text,
        entries,
    } in &journals
    {
        links(&mut outcome, source, path, text);
        for (line, title) in parse::stray_headings(text) {
            let message = format!("the heading \"{title}\" starts no entry");
            outcome.add(
                (Level::Warning, "syntax"),
                (path, line),
                message,
                "an entry's is `## YYYY-MM-DD — topic`",
            );
        }
        for entry in entries {
            let baseline = baselines(&mut outcome, repo, path, entry);
            found.extend(baseline.map(|baseline| (baseline, (path.as_str(), entry.lines.start))));
            contents(&mut outcome, path, entry, &keys);
            if let Some((repo, baseline)) = repo
                .zip(baseline)
                .filter(|_| !corrected.contains(&entry.key))
            {
                drift(&mut outcome, source, (repo, baseline), path, entry)?;
            }
        }
        outcome.entries += entries.len();
    }
    repo.map(|repo| stranded(&mut outcome, repo, &found))
        .transpose()?;
    for &commit in earlier.iter().chain(&since).filter(|_| repo.is_some()) {
        let old = source.in_commit(Some(commit))?.journals()?;
        growth(&mut outcome, &old, &journals, commit);
        if since == Some(commit) {
            new_entry(&mut outcome, &old, &journals, commit);
        }
    }
    outcome
        .findings
        .sort_by(|a, b| (&a.file, a.line, a.rule).cmp(&(&b.file, b.line, b.rule)));
    outcome.findings.dedup_by(|a, b| {
        (&a.file, a.line, a.rule) == (&b.file, b.line, b.rule)
            && (a.rule == "R5" || a.message == b.message)
    });
    outcome.ok = outcome
        .findings
        .iter()
        .all(|finding| finding.level != Level::Error);
    Ok(outcome)
}

/// R1. Returns the first baseline that is here.
fn baselines(outcome: &mut Outcome, repo: Option<&Repo>, path: &str, entry: &Entry) -> Option<Oid> {
    let words = entry.baselines();
    let mut first = None;
    if words.is_empty() {
        let message = format!("the entry \"{}\" has no baseline", entry.heading);
        outcome.fail(
            "R1",
            (path, entry.lines.start),
            message,
            "add `Baseline:` with the commit that it holds for",
        );
    }
    for (line, word) in words {
        match (hash_of(word), repo) {
            (None, _) => {
                let fix = "write 7 to 40 hex digits, such as `git rev-parse --short HEAD` prints";
                outcome.fail(
                    "R1",
                    (path, line),
                    format!("the baseline \"{word}\" is not a commit's hash"),
                    fix,
                );
            }
            (Some((Some(_), _)), _) => {
                outcome.add(
                    (Level::Skipped, "R1"),
                    (path, line),
                    format!("skipped: {word} is in another repository"),
                    "",
                );
            }
            (Some((None, hash)), Some(repo)) => {
                match repo.parse_commit(&format!("{hash}^{{commit}}")) {
                    Ok(commit) => first = first.or(Some(commit)),
                    Err(_) if repo.is_shallow() => {
                        let message = format!(
                            "the baseline {hash} is not here, and this clone is shallow: history is missing"
                        );
                        outcome.fail(
                        "R1",
                        (path, line),
                        message,
                        "run `git fetch --unshallow`; in a workflow, check out with `fetch-depth: 0`",
                    );
                    }
                    Err(_) => {
                        let fix = format!(
                            "correct the hash, or write `other-repo@{hash}`; if the entry is committed, {PAST_R5}"
                        );
                        outcome.fail(
                            "R1",
                            (path, line),
                            format!("the baseline {hash} is no commit in this repository"),
                            &fix,
                        );
                    }
                }
            }
            (Some(_), None) => {}
        }
    }
    first
}

/// R1 holds here for a baseline that a rebase or a squash has replaced, and fails in the next
/// clone.
fn stranded(outcome: &mut Outcome, repo: &Repo, baselines: &[(Oid, (&str, usize))]) -> Result<()> {
    let kept = repo.reachable(
        baselines.iter().map(|(id, _)| *id).collect(),
        repo.branch_tips()?,
    )?;
    let kept: HashSet<Oid> = kept.into_iter().collect();
    for (baseline, place) in baselines.iter().filter(|(id, _)| !kept.contains(id)) {
        let message = format!(
            "the baseline {} is on no branch, so other clones may lack it",
            baseline.short()
        );
        let fix = format!("name the commit that replaced it; {PAST_R5}");
        outcome.add((Level::Warning, "R1"), *place, message, &fix);
    }
    Ok(())
}

/// R2, for links.
fn links(outcome: &mut Outcome, source: &Source<'_>, path: &str, text: &str) {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    for link in parse::links(text) {
        if !source.has(&format!(
            "{}/{}",
            if link.path.starts_with('/') {
                ""
            } else {
                folder
            },
            link.path
        )) {
            let fix = if source.has(&link.path) {
                format!(
                    "a link starts from the file that holds it: write ../{}",
                    normalized(&link.path)
                )
            } else {
                "correct the path, or remove the link".to_owned()
            };
            // agent-logbook does not see links by reference, and what passes there must pass here.
            let level = if link.is_inline {
                Level::Error
            } else {
                Level::Warning
            };
            outcome.add(
                (level, "R2"),
                (path, link.line),
                format!("the link {} leads to no file", link.target),
                &fix,
            );
        }
    }
}

/// R2 for corrections, and R4.
fn contents(outcome: &mut Outcome, path: &str, entry: &Entry, keys: &HashSet<&String>) {
    for item in entry
        .items(Field::Corrects)
        .iter()
        .filter(|item| item.target().is_none_or(|key| !keys.contains(&key)))
    {
        let message = format!("\"{}\" names no entry in the journal", item.first_line());
        outcome.fail(
            "R2",
            (path, item.line),
            message,
            "repeat the date and the topic of its heading",
        );
    }
    for item in entry.items(Field::Facts) {
        let message = match item.source() {
            None => format!(
                "the fact \"{}\" has no source",
                one_line(item.first_line(), 60)
            ),
            Some(source) if source.starts_with('<') && source.ends_with('>') => {
                format!("the source {source} is a placeholder")
            }
            Some(_) => continue,
        };
        outcome.fail(
            "R4",
            (path, item.line),
            message,
            "add (src: FILE), (src: $ COMMAND) or (src: URL), or move it to `Assumptions:`",
        );
    }
    if let Some((date, _)) = entry
        .key
        .split_once(' ')
        .filter(|(date, _)| date.parse::<Date>().is_err())
    {
        outcome.add(
            (Level::Warning, "syntax"),
            (path, entry.lines.start),
            format!("{date} is no date"),
            "",
        );
    }
    for (line, name, is_repeated) in &entry.strays {
        let (message, fix) = match is_repeated {
            true => (
                format!("`{name}:` is given again, and only the last counts"),
                "join the two",
            ),
            false => (
                format!("`{name}:` is no field"),
                "the fields are Baseline, Corrects, Decision, Facts, Assumptions and Next",
            ),
        };
        outcome.add((Level::Warning, "syntax"), (path, *line), message, fix);
    }
}

/// R3.
fn documents(outcome: &mut Outcome, source: &Source<'_>, summary: &str) -> Result<()> {
    let settings = source
        .text(SETTINGS)?
        .map(|text| json::parse::<Value>(text.as_bytes()))
        .transpose();
    let settings = settings
        .with_context(|| format!("cannot read {SETTINGS}"))?
        .unwrap_or_default();
    let folders: Vec<&str> = match settings.get("registeredDirs") {
        None => vec!["reviews"],
        Some(Value::Array(list)) if list.iter().all(Value::is_string) => {
            list.iter().filter_map(Value::as_str).collect()
        }
        Some(_) => bail!("cannot read {SETTINGS}: `registeredDirs` must be a list of strings"),
    };
    let (line, listed) = parse::index(summary);
    let listed: HashSet<String> = listed.iter().map(|path| normalized(path)).collect();
    for file in folders
        .into_iter()
        .flat_map(|folder| source.files(folder))
        .filter(|file| !listed.contains(file))
    {
        let message = format!("{file} is not in the document index");
        outcome.fail(
            "R3",
            (SUMMARY, line),
            message,
            "add a row for it to the table under `## Document index`",
        );
    }
    Ok(())
}

/// R5.
fn growth(outcome: &mut Outcome, old: &[Journal], journals: &[Journal], commit: Oid) {
    const FIX: &str = "restore it, and add an entry that `Corrects:` the old one";
    for Journal { path, text, .. } in old {
        match journals.iter().find(|journal| journal.path == *path) {
            Some(now) if now.text.starts_with(text) => {}
            Some(now) => {
                let same = text
                    .bytes()
                    .zip(now.text.bytes())
                    .take_while(|(old, new)| old == new);
                let line = same.filter(|(byte, _)| *byte == b'\n').count() + 1;
                let mut lines = now.text.lines();
                if text
                    .lines()
                    .all(|old| old.is_empty() || lines.any(|new| new == old))
                {
                    let message = format!(
                        "text was inserted into the journal that {} has",
                        commit.short()
                    );
                    let fix = format!(
                        "move it to the end; in a merge, put the default branch's entries first, and {PAST_R5}"
                    );
                    outcome.fail("R5", (path, line), message, &fix);
                } else {
                    let message =
                        format!("text that {} has was changed or removed", commit.short());
                    outcome.fail("R5", (path, line), message, FIX);
                }
            }
            None => outcome.fail(
                "R5",
                (path, 1),
                format!("this journal, which {} has, was deleted", commit.short()),
                FIX,
            ),
        }
    }
}

fn new_entry(outcome: &mut Outcome, old: &[Journal], journals: &[Journal], since: Oid) {
    fn filled(journals: &[Journal]) -> impl Iterator<Item = &String> {
        journals
            .iter()
            .flat_map(|journal| &journal.entries)
            .filter(|entry| entry.is_filled_in())
            .map(|entry| &entry.key)
    }
    let known: HashSet<&String> = filled(old).collect();
    if filled(journals).all(|key| known.contains(key)) {
        let message = format!(
            "no entry with a baseline and a decision or a fact was added since {}",
            since.short()
        );
        outcome.fail(
            "entry",
            (SUMMARY, 1),
            message,
            "run `git agentnote logbook add TITLE`, and fill it in",
        );
    }
}

fn drift(
    outcome: &mut Outcome,
    source: &Source<'_>,
    (repo, baseline): (&Repo, Oid),
    path: &str,
    entry: &Entry,
) -> Result<()> {
    for (line, file, cited) in entry
        .citations()
        .filter_map(|(line, file, cited)| Some((line, file, cited?)))
    {
        let then = repo.entry(
            repo.commit(baseline)?.tree,
            &source.in_repository(file).as_str().into(),
        )?;
        let Some(then) = repo.text(then)?.filter(|text| cited.start < text.len()) else {
            continue;
        };
        let now = Text::new(source.text(file)?.unwrap_or_default());
        if hunks(&Text::new(plain(then.bytes())), &now)
            .iter()
            .any(|hunk| hunk.old.start < cited.end && cited.start < hunk.old.end)
        {
            let message = format!(
                "the lines of {file} that this fact cites have changed since {}",
                baseline.short()
            );
            outcome.add(
                (Level::Warning, "drift"),
                (path, line),
                message,
                "if it no longer holds, add an entry that `Corrects:` this one",
            );
        }
    }
    Ok(())
}
