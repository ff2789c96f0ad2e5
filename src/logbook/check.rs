//! Applies each [`Rule`] to one version of a logbook.

use anyhow::{Context, Result, bail};
use foldhash::HashSet;
use jiff::civil::Date;

use super::SUMMARY;
use super::entry::{self, Baseline, BaselineKind, Entry, Field};
use super::links;
use super::outcome::{Finding, Level, Outcome, Rule};
use super::source::{Journal, Source, corrected, normalized, plain_text};
use crate::attribution::{Text, hunks};
use crate::base::json::{self, Value};
use crate::base::words::one_line;
use crate::repo::{Oid, Repo};

/// The file that may list the registered folders.
const SETTINGS: &str = ".logbookrc.json";
/// The way out where a fix has to change a committed journal.
const PAST_R5: &str = "`--no-verify` gets that one commit and push past R5";
/// The fix for a journal that has lost text.
const RESTORE: &str = "restore it, and add an entry that `Corrects:` the old one";

/// A line of one of the logbook's files.
#[derive(Clone, Copy)]
struct Place<'a> {
    file: &'a str,
    line: usize,
}

/// Where a finding about the logbook as a whole is reported.
const WHOLE_LOGBOOK: Place<'static> = Place {
    file: SUMMARY,
    line: 1,
};

/// Checks the logbook in `source`.
///
/// Its journals must have grown from those in each commit of `earlier`, and from those in `since`.
/// It must also have an entry that `since` lacks.
pub fn check(source: &Source<'_>, earlier: &[Oid], since: Option<Oid>) -> Result<Outcome> {
    let journals = source.journals()?;
    // The summary is missing from a commit that deletes the logbook, which is checked too.
    let summary = source.text(SUMMARY)?.unwrap_or_default();

    let mut checker = Checker::new(source);
    checker.check_links(SUMMARY, &summary);
    checker.check_index(&summary)?;
    checker.check_journals(&journals)?;
    if checker.history.is_some() {
        for &commit in earlier.iter().chain(&since) {
            let old = source.in_commit(Some(commit))?.journals()?;
            checker.check_growth(&old, &journals, commit);
            if since == Some(commit) {
                checker.check_new_entry(&old, &journals, commit);
            }
        }
    }
    let entries = journals.iter().map(|journal| journal.entries.len()).sum();
    Ok(Outcome::new(entries, checker.findings))
}

/// Gathers the findings of one check.
struct Checker<'a> {
    source: &'a Source<'a>,
    /// The logbook's repository, if it has a commit. R1 and R5 need one.
    history: Option<&'a Repo>,
    findings: Vec<Finding>,
}

impl<'a> Checker<'a> {
    fn new(source: &'a Source<'a>) -> Self {
        let mut checker = Checker {
            source,
            history: None,
            findings: Vec::new(),
        };
        match source.repo {
            Some(repo) if has_commit(repo) => checker.history = Some(repo),
            Some(_) => checker.skip_history("there is no commit yet"),
            None => checker.skip_history("this is not in a git repository"),
        }
        checker
    }

    fn skip_history(&mut self, why: &str) {
        for rule in [Rule::Baseline, Rule::Growth] {
            self.report(
                Level::Skipped,
                rule,
                WHOLE_LOGBOOK,
                format!("skipped: {why}"),
            );
        }
    }

    /// Adds a finding, and returns it so that it can be given a fix.
    fn report(&mut self, level: Level, rule: Rule, at: Place<'_>, message: String) -> &mut Finding {
        let index = self.findings.len();
        self.findings.push(Finding {
            level,
            rule,
            file: at.file.to_owned(),
            line: at.line,
            message,
            fix: None,
        });
        &mut self.findings[index]
    }

    fn fail(&mut self, rule: Rule, at: Place<'_>, message: String) -> &mut Finding {
        self.report(Level::Error, rule, at, message)
    }

    fn warn(&mut self, rule: Rule, at: Place<'_>, message: String) -> &mut Finding {
        self.report(Level::Warning, rule, at, message)
    }

    /// Applies the rules that need only the present text of the journals.
    fn check_journals(&mut self, journals: &[Journal]) -> Result<()> {
        let keys: HashSet<&str> = all_entries(journals)
            .map(|entry| entry.key.as_str())
            .collect();
        let corrected = corrected(journals);
        let mut baselines = Vec::new();
        for journal in journals {
            let file = journal.path.as_str();
            self.check_links(file, &journal.text);
            self.check_headings(journal);
            for entry in &journal.entries {
                let baseline = self.check_baselines(file, entry);
                self.check_corrections(file, entry, &keys);
                self.check_sources(file, entry);
                self.check_syntax(file, entry);
                let Some(baseline) = baseline else {
                    continue;
                };
                baselines.push((
                    baseline,
                    Place {
                        file,
                        line: entry.heading_line,
                    },
                ));
                // Correcting an entry is the fix for its drift, so that must end the warning.
                if !corrected.contains(&entry.key) {
                    self.check_drift(file, entry, baseline)?;
                }
            }
        }
        self.check_reachable(&baselines)
    }

    /// R1. Returns the first of the entry's baselines that is a commit in this repository.
    fn check_baselines(&mut self, file: &str, entry: &Entry) -> Option<Oid> {
        let baselines = entry.baselines();
        if baselines.is_empty() {
            let at = Place {
                file,
                line: entry.heading_line,
            };
            let message = format!("the entry \"{}\" has no baseline", entry.heading);
            self.fail(Rule::Baseline, at, message)
                .fix("add `Baseline:` with the commit that it holds for");
        }
        let mut first = None;
        for baseline in &baselines {
            let commit = self.check_baseline(file, baseline);
            first = first.or(commit);
        }
        first
    }

    /// R1, for one word. Returns the commit that it names, if that is in this repository.
    fn check_baseline(&mut self, file: &str, baseline: &Baseline<'_>) -> Option<Oid> {
        let at = Place {
            file,
            line: baseline.line,
        };
        let word = baseline.word;
        match baseline.kind() {
            BaselineKind::Local => self.find_commit(at, word),
            BaselineKind::Foreign => {
                let message = format!("skipped: {word} is in another repository");
                self.report(Level::Skipped, Rule::Baseline, at, message);
                None
            }
            BaselineKind::Malformed => {
                let message = format!("the baseline \"{word}\" is not a commit's hash");
                self.fail(Rule::Baseline, at, message)
                    .fix("write 7 to 40 hex digits, such as `git rev-parse --short HEAD` prints");
                None
            }
        }
    }

    /// Returns the commit that `hash` names, or else reports that there is none.
    fn find_commit(&mut self, at: Place<'_>, hash: &str) -> Option<Oid> {
        let repo = self.history?;
        match repo.parse_commit(&format!("{hash}^{{commit}}")) {
            Ok(commit) => return Some(commit),
            Err(error) => log::debug!("the baseline {hash} is not found: {error:#}"),
        }
        if repo.is_shallow() {
            let message = format!(
                "the baseline {hash} is not here, and this clone is shallow: history is missing"
            );
            self.fail(Rule::Baseline, at, message)
                .fix("run `git fetch --unshallow`; in a workflow, check out with `fetch-depth: 0`");
        } else {
            let message = format!("the baseline {hash} is no commit in this repository");
            self.fail(Rule::Baseline, at, message).fix(format!(
                "correct the hash, or write `other-repo@{hash}`; if the entry is committed, {PAST_R5}"
            ));
        }
        None
    }

    /// Warns of baselines that are on no branch.
    ///
    /// A commit that a rebase or a squash has replaced is still here, so R1 holds. It will fail in
    /// the next clone.
    fn check_reachable(&mut self, baselines: &[(Oid, Place<'_>)]) -> Result<()> {
        let Some(repo) = self.history else {
            return Ok(());
        };
        let commits = baselines.iter().map(|&(commit, _)| commit).collect();
        let reachable = repo.reachable(commits, repo.branch_tips()?)?;
        let reachable: HashSet<Oid> = reachable.into_iter().collect();
        for &(commit, at) in baselines {
            if reachable.contains(&commit) {
                continue;
            }
            let commit = commit.short();
            let message =
                format!("the baseline {commit} is on no branch, so other clones may lack it");
            self.warn(Rule::Baseline, at, message)
                .fix(format!("name the commit that replaced it; {PAST_R5}"));
        }
        Ok(())
    }

    /// R2, for the links in `text`, which is that of `file`.
    fn check_links(&mut self, file: &str, text: &str) {
        let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
        for link in links::links(text) {
            // A leading slash stands for the logbook's root.
            let start = if link.path.starts_with('/') {
                ""
            } else {
                folder
            };
            if self.source.has(&format!("{start}/{}", link.path)) {
                continue;
            }
            let fix = if self.source.has(&link.path) {
                let path = normalized(&link.path);
                format!("a link starts from the file that holds it: write ../{path}")
            } else {
                "correct the path, or remove the link".to_owned()
            };
            // agent-logbook does not see links by reference, and what passes there must pass here.
            let level = if link.is_inline {
                Level::Error
            } else {
                Level::Warning
            };
            let at = Place {
                file,
                line: link.line,
            };
            let message = format!("the link {} leads to no file", link.target);
            self.report(level, Rule::References, at, message).fix(fix);
        }
    }

    /// R2, for what `entry` corrects. `keys` are those of all entries.
    fn check_corrections(&mut self, file: &str, entry: &Entry, keys: &HashSet<&str>) {
        for item in entry.items(Field::Corrects) {
            if item
                .corrected_key()
                .is_some_and(|key| keys.contains(key.as_str()))
            {
                continue;
            }
            let at = Place {
                file,
                line: item.line,
            };
            let message = format!("\"{}\" names no entry in the journal", item.first_line());
            self.fail(Rule::References, at, message)
                .fix("repeat the date and the topic of its heading");
        }
    }

    /// R3. `summary` is the text that holds the document index.
    fn check_index(&mut self, summary: &str) -> Result<()> {
        let folders = registered_folders(self.source)?;
        let index = links::document_index(summary);
        let listed: HashSet<String> = index.paths.iter().map(|path| normalized(path)).collect();
        let at = Place {
            file: SUMMARY,
            line: index.line,
        };
        for folder in &folders {
            for file in self.source.files(folder) {
                if !listed.contains(&file) {
                    self.fail(
                        Rule::Index,
                        at,
                        format!("{file} is not in the document index"),
                    )
                    .fix("add a row for it to the table under `## Document index`");
                }
            }
        }
        Ok(())
    }

    /// R4.
    fn check_sources(&mut self, file: &str, entry: &Entry) {
        for fact in entry.items(Field::Facts) {
            let message = match entry::source_of(&fact.text) {
                None => format!(
                    "the fact \"{}\" has no source",
                    one_line(fact.first_line(), 60)
                ),
                Some(source) if source.starts_with('<') && source.ends_with('>') => {
                    format!("the source {source} is a placeholder")
                }
                Some(_) => continue,
            };
            let at = Place {
                file,
                line: fact.line,
            };
            self.fail(Rule::Sources, at, message).fix(
                "add (src: FILE), (src: $ COMMAND) or (src: URL), or move it to `Assumptions:`",
            );
        }
    }

    /// R5. Each of the `old` journals, which are those in `commit`, must begin a `new` one.
    fn check_growth(&mut self, old: &[Journal], new: &[Journal], commit: Oid) {
        let commit = commit.short();
        for before in old {
            let file = before.path.as_str();
            let Some(after) = new.iter().find(|journal| journal.path == file) else {
                let message = format!("this journal, which {commit} has, was deleted");
                self.fail(Rule::Growth, Place { file, line: 1 }, message)
                    .fix(RESTORE);
                continue;
            };
            if after.text.starts_with(&before.text) {
                continue;
            }
            let at = Place {
                file,
                line: first_different_line(&before.text, &after.text),
            };
            if keeps_every_line(&before.text, &after.text) {
                let message = format!("text was inserted into the journal that {commit} has");
                self.fail(Rule::Growth, at, message).fix(format!(
                    "move it to the end; in a merge, put the default branch's entries first, and {PAST_R5}"
                ));
            } else {
                let message = format!("text that {commit} has was changed or removed");
                self.fail(Rule::Growth, at, message).fix(RESTORE);
            }
        }
    }

    /// Demands a filled-in entry that the `old` journals, which are those in `since`, lack.
    fn check_new_entry(&mut self, old: &[Journal], new: &[Journal], since: Oid) {
        if !filled_in_keys(new).is_subset(&filled_in_keys(old)) {
            return;
        }
        let since = since.short();
        let message =
            format!("no entry with a baseline and a decision or a fact was added since {since}");
        self.fail(Rule::NewEntry, WHOLE_LOGBOOK, message)
            .fix("run `git agentnote logbook add TITLE`, and fill it in");
    }

    /// Warns of each fact whose cited lines have changed since `baseline`.
    fn check_drift(&mut self, file: &str, entry: &Entry, baseline: Oid) -> Result<()> {
        let Some(repo) = self.history else {
            return Ok(());
        };
        for citation in entry.citations() {
            let Some(cited) = citation.lines else {
                continue;
            };
            let path = self.source.in_repository(citation.file);
            let blob = repo.entry(repo.commit(baseline)?.tree, &path.as_str().into())?;
            let Some(old) = repo.text(blob)? else {
                continue;
            };
            // Lines that the baseline does not have give nothing to compare with.
            if cited.start >= old.len() {
                continue;
            }
            let old = Text::new(plain_text(old.bytes()));
            // A file that is gone has lost all its lines.
            let new = Text::new(self.source.text(citation.file)?.unwrap_or_default());
            let has_changed = hunks(&old, &new)
                .iter()
                .any(|hunk| hunk.old.start < cited.end && cited.start < hunk.old.end);
            if has_changed {
                let at = Place {
                    file,
                    line: citation.fact_line,
                };
                let message = format!(
                    "the lines of {} that this fact cites have changed since {}",
                    citation.file,
                    baseline.short()
                );
                self.warn(Rule::Drift, at, message)
                    .fix("if it no longer holds, add an entry that `Corrects:` this one");
            }
        }
        Ok(())
    }

    /// Warns of `##` headings that start no entry, since no rule sees the fields below them.
    fn check_headings(&mut self, journal: &Journal) {
        for stray in entry::stray_headings(&journal.text) {
            let at = Place {
                file: &journal.path,
                line: stray.line,
            };
            let message = format!("the heading \"{}\" starts no entry", stray.title);
            self.warn(Rule::Syntax, at, message)
                .fix("an entry's is `## YYYY-MM-DD — topic`");
        }
    }

    /// Warns of a date that is in no calendar, and of fields that are unknown or given twice.
    fn check_syntax(&mut self, file: &str, entry: &Entry) {
        if let Some((date, _topic)) = entry.key.split_once(' ')
            && date.parse::<Date>().is_err()
        {
            let at = Place {
                file,
                line: entry.heading_line,
            };
            self.warn(Rule::Syntax, at, format!("{date} is no date"));
        }
        for stray in &entry.stray_fields {
            let at = Place {
                file,
                line: stray.line,
            };
            let name = &stray.name;
            if stray.is_repeated {
                let message = format!("`{name}:` is given again, and only the last counts");
                self.warn(Rule::Syntax, at, message).fix("join the two");
            } else {
                self.warn(Rule::Syntax, at, format!("`{name}:` is no field"))
                    .fix(
                        "the fields are Baseline, Corrects, Decision, Facts, Assumptions and Next",
                    );
            }
        }
    }
}

fn has_commit(repo: &Repo) -> bool {
    match repo.head() {
        Ok(head) => head.is_some(),
        Err(error) => {
            log::warn!("R1 and R5 are skipped, since HEAD cannot be read: {error:#}");
            false
        }
    }
}

/// Returns the folders whose files must all be in the document index.
fn registered_folders(source: &Source<'_>) -> Result<Vec<String>> {
    let settings: Value = match source.text(SETTINGS)? {
        Some(text) => {
            json::parse(text.as_bytes()).with_context(|| format!("cannot read {SETTINGS}"))?
        }
        None => Value::Null,
    };
    match settings.get("registeredDirs") {
        None => Ok(vec!["reviews".to_owned()]),
        Some(Value::Array(list)) if list.iter().all(Value::is_string) => Ok(list
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect()),
        Some(_) => bail!("cannot read {SETTINGS}: `registeredDirs` must be a list of strings"),
    }
}

fn all_entries(journals: &[Journal]) -> impl Iterator<Item = &Entry> {
    journals.iter().flat_map(|journal| &journal.entries)
}

fn filled_in_keys(journals: &[Journal]) -> HashSet<&str> {
    all_entries(journals)
        .filter(|entry| entry.is_filled_in())
        .map(|entry| entry.key.as_str())
        .collect()
}

/// Returns the number of the first line in which two texts differ, from 1.
fn first_different_line(old: &str, new: &str) -> usize {
    let shared = old
        .bytes()
        .zip(new.bytes())
        .take_while(|(old, new)| old == new);
    shared.filter(|&(byte, _)| byte == b'\n').count() + 1
}

/// Whether each line of `old` that is not empty is in `new`, in the same order.
fn keeps_every_line(old: &str, new: &str) -> bool {
    let mut rest = new.lines();
    old.lines()
        .all(|line| line.is_empty() || rest.any(|candidate| candidate == line))
}
