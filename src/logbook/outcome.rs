//! What a check of the logbook has to say.

use std::fmt;

use serde::{Serialize, Serializer};

/// What a finding is about. Findings on one line are given in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// R1: each entry has a baseline, and that is a commit.
    Baseline,
    /// R2: links lead to files, and corrections to entries.
    References,
    /// R3: each file in a registered folder is in the document index.
    Index,
    /// R4: each fact has a source.
    Sources,
    /// R5: journals only grow.
    Growth,
    /// The lines that a fact cites have changed since its baseline.
    Drift,
    /// A change comes with a new entry, where the caller demands one.
    NewEntry,
    /// A heading or a field is probably mistyped.
    Syntax,
}

impl Rule {
    /// The five rules of the format, R1 to R5.
    pub const NUMBERED: [Rule; 5] = [
        Rule::Baseline,
        Rule::References,
        Rule::Index,
        Rule::Sources,
        Rule::Growth,
    ];
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Rule::Baseline => "R1",
            Rule::References => "R2",
            Rule::Index => "R3",
            Rule::Sources => "R4",
            Rule::Growth => "R5",
            Rule::Drift => "drift",
            Rule::NewEntry => "entry",
            Rule::Syntax => "syntax",
        })
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How much a finding matters.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The check fails.
    Error,
    /// The check passes all the same.
    Warning,
    /// Something could not be checked.
    Skipped,
}

/// One thing that the check has to say about one line.
#[derive(Serialize)]
pub struct Finding {
    /// How much the finding matters.
    pub level: Level,
    /// What the finding is about.
    pub rule: Rule,
    /// The file, from the logbook's root.
    pub file: String,
    /// The line in that file, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
    /// How to mend what is wrong.
    pub fix: Option<String>,
}

impl Finding {
    /// Says how to mend what is wrong.
    pub(super) fn fix(&mut self, fix: impl Into<String>) {
        self.fix = Some(fix.into());
    }

    fn sort_key(&self) -> (&str, usize, Rule) {
        (&self.file, self.line, self.rule)
    }

    /// Whether `self` says nothing that `other` does not.
    fn repeats(&self, other: &Finding) -> bool {
        // One edit of a journal breaks R5 against each earlier commit, and each message names its
        // own commit.
        self.sort_key() == other.sort_key()
            && (self.rule == Rule::Growth || self.message == other.message)
    }
}

/// The result of a check.
#[derive(Serialize)]
pub struct Outcome {
    /// Whether the check passed, which it does when no finding is an error.
    pub ok: bool,
    /// How many entries the journals have.
    pub entries: usize,
    /// What the check found, by file and line.
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// Puts `findings` in order, and drops those that repeat another.
    pub(super) fn new(entries: usize, mut findings: Vec<Finding>) -> Self {
        findings.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        findings.dedup_by(|later, earlier| later.repeats(earlier));
        Outcome {
            ok: findings.iter().all(|finding| finding.level != Level::Error),
            entries,
            findings,
        }
    }

    /// Returns the findings that make the check fail.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(|finding| finding.level == Level::Error)
    }
}
