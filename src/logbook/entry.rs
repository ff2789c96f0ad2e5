//! Reads the entries of a journal. Pure.
//!
//! ```text
//! ## 2025-03-01 14:00 — Cache the index      the heading; the key is "2025-03-01 cache the index"
//!
//! Baseline: 3c2372a                          a field, with one item on its own line
//! Facts:                                     a field, with an item in each bullet
//! - It took 4 s (src: bench.txt:12-14)       an item, whose source cites three lines of a file
//! ```
//!
//! A *placeholder* is text in angle brackets, such as `<commit>`, that is still to be filled in.

use std::collections::BTreeMap;
use std::ops::Range;

use super::markdown::{self, Heading, Line};

/// The level of an entry's heading: `##`.
const ENTRY_LEVEL: usize = 2;
/// What may stand between the date and the topic in a heading.
const SEPARATORS: [char; 4] = ['-', '–', '—', ':'];

/// A named part of an entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    /// The commits that the entry's conclusions hold for.
    Baseline,
    /// The earlier entries that the entry replaces.
    Corrects,
    /// What was decided.
    Decision,
    /// What is true, each with its source.
    Facts,
    /// What is believed, and was not checked.
    Assumptions,
    /// What to do next.
    Next,
}

impl Field {
    fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "baseline" => Some(Field::Baseline),
            "corrects" => Some(Field::Corrects),
            "decision" => Some(Field::Decision),
            "facts" => Some(Field::Facts),
            "assumptions" => Some(Field::Assumptions),
            "next" => Some(Field::Next),
            _ => None,
        }
    }
}

/// A dated heading in a journal, and the fields below it.
#[derive(Clone)]
pub struct Entry {
    /// The text of the heading, without the `##`.
    pub heading: String,
    /// The date and the topic in lower case, by which a later entry's `Corrects` finds this one.
    pub key: String,
    /// The line of the heading, from 1.
    pub heading_line: usize,
    /// The last line before the next heading or the end of the file, from 1.
    pub last_line: usize,
    fields: BTreeMap<Field, Vec<Item>>,
    /// The fields that are unknown, or given twice.
    pub(super) stray_fields: Vec<StrayField>,
}

/// A line such as `Name:` that is probably a mistake.
#[derive(Clone)]
pub(super) struct StrayField {
    pub line: usize,
    pub name: String,
    /// Whether the field is known, and was given before. If not, there is no such field.
    pub is_repeated: bool,
}

/// A bullet of a field, or the rest of the field's own line.
#[derive(Clone)]
pub struct Item {
    /// The line that the item starts on, from 1.
    pub line: usize,
    /// The text of the item, over all its lines.
    pub text: String,
}

/// One word of the `Baseline` field, which should name a commit.
pub(super) struct Baseline<'a> {
    pub line: usize,
    pub word: &'a str,
}

/// What a word of the `Baseline` field names.
#[derive(PartialEq, Eq)]
pub(super) enum BaselineKind {
    /// The hash of a commit in this repository.
    Local,
    /// `other-repo@hash`.
    Foreign,
    /// No hash at all, such as a branch's name or a placeholder.
    Malformed,
}

/// A file that a fact gives as its source.
pub struct Citation<'a> {
    /// The line of the fact in its journal, from 1.
    pub fact_line: usize,
    /// The cited file, from the logbook's root.
    pub file: &'a str,
    /// The cited lines of that file, from 0, if the source names any.
    pub lines: Option<Range<usize>>,
}

impl Entry {
    /// Returns the items of `field`: none, if the entry lacks it.
    pub fn items(&self, field: Field) -> &[Item] {
        match self.fields.get(&field) {
            Some(items) => items,
            None => &[],
        }
    }

    /// Returns each word of the `Baseline` field. A placeholder is one word, even with spaces.
    pub(super) fn baselines(&self) -> Vec<Baseline<'_>> {
        let mut baselines = Vec::new();
        for item in self.items(Field::Baseline) {
            let parts = Parts::of(item.first_line());
            let words = parts
                .written
                .into_iter()
                .flat_map(|text| text.split([',', ';', ' ', '\t']))
                .map(|word| word.trim_end_matches('.'));
            for word in words.chain(parts.placeholders) {
                if !word.is_empty() {
                    baselines.push(Baseline {
                        line: item.line,
                        word,
                    });
                }
            }
        }
        baselines
    }

    /// Whether the entry is more than a skeleton: it has a hash, and a decision or a fact.
    pub(super) fn is_filled_in(&self) -> bool {
        let has_hash = self
            .baselines()
            .iter()
            .any(|baseline| baseline.kind() != BaselineKind::Malformed);
        let mut statements = self
            .items(Field::Decision)
            .iter()
            .chain(self.items(Field::Facts));
        has_hash && statements.any(Item::says_something)
    }

    /// Returns the files that the entry's facts cite. Commands and URLs are left out.
    pub fn citations(&self) -> Vec<Citation<'_>> {
        let mut citations = Vec::new();
        for fact in self.items(Field::Facts) {
            let Some(sources) = source_of(&fact.text) else {
                continue;
            };
            // A command is one source, whatever commas and semicolons it has.
            if sources.starts_with('$') {
                continue;
            }
            for source in sources.split([',', ';']) {
                if !source.contains("://") {
                    citations.push(Citation::parse(fact.line, source));
                }
            }
        }
        citations
    }

    /// Takes the next line below the heading. `open` is the field that the line before belongs to.
    /// Returns the field that this line belongs to.
    fn add_line(&mut self, line: &Line<'_>, open: Option<Field>) -> Option<Field> {
        self.last_line = line.number;
        if let Some((name, rest)) = line.field() {
            return self.start_field(line.number, name, rest);
        }
        let items = self.fields.get_mut(&open?)?;
        if let Some(text) = line.bullet() {
            items.push(Item::new(line.number, text));
        } else if let Some(last) = items.last_mut() {
            last.text.push('\n');
            last.text.push_str(line.text);
        }
        open
    }

    /// Takes the line `name: rest`, and returns the field that it starts, if there is such a field.
    fn start_field(&mut self, line: usize, name: &str, rest: &str) -> Option<Field> {
        let field = Field::named(name);
        let is_repeated = field.is_some_and(|field| self.fields.contains_key(&field));
        if field.is_none() || is_repeated {
            self.stray_fields.push(StrayField {
                line,
                name: name.to_owned(),
                is_repeated,
            });
        }
        let mut items = Vec::new();
        if !rest.is_empty() {
            items.push(Item::new(line, rest));
        }
        self.fields.insert(field?, items);
        field
    }
}

impl Item {
    fn new(line: usize, text: &str) -> Self {
        Item {
            line,
            text: text.to_owned(),
        }
    }

    /// Returns the first line of the item's text, trimmed.
    pub fn first_line(&self) -> &str {
        self.text.lines().next().unwrap_or("").trim()
    }

    /// Reads an item of `Corrects`, which is a heading that may be in quotes, and returns the key
    /// of the entry that it names.
    pub(super) fn corrected_key(&self) -> Option<String> {
        const QUOTES: [char; 3] = ['"', '\'', '`'];
        let mut heading = self.first_line();
        if let Some(quoted) = heading.strip_prefix(QUOTES) {
            heading = quoted.strip_suffix(QUOTES).unwrap_or(quoted);
        }
        key_of(heading)
    }

    /// Whether the first line has a letter or a digit outside its source and its placeholders.
    fn says_something(&self) -> bool {
        let line = self.first_line();
        let Some((before, rest)) = line.split_once("(src:") else {
            return has_written_text(line);
        };
        has_written_text(before)
            || rest
                .split_once(')')
                .is_some_and(|(_, after)| has_written_text(after))
    }
}

impl Baseline<'_> {
    /// Says what the word names, by its form alone.
    pub(super) fn kind(&self) -> BaselineKind {
        match self.word.rsplit_once('@') {
            None if is_hash(self.word) => BaselineKind::Local,
            Some((repo, hash)) if !repo.is_empty() && is_hash(hash) => BaselineKind::Foreign,
            _ => BaselineKind::Malformed,
        }
    }
}

fn is_hash(word: &str) -> bool {
    (7..=40).contains(&word.len()) && word.bytes().all(|digit| digit.is_ascii_hexdigit())
}

impl<'a> Citation<'a> {
    /// Reads a source such as `a.rs`, `a.rs:12`, `a.rs:12-14` or `a.rs#L12-L14`.
    fn parse(fact_line: usize, source: &'a str) -> Self {
        let source = source.trim().trim_matches('`').trim_start_matches("./");
        if let Some((file, numbers)) = source.rsplit_once([':', '#'])
            && let Some(lines) = line_range(numbers)
        {
            return Citation {
                fact_line,
                file,
                lines: Some(lines),
            };
        }
        Citation {
            fact_line,
            file: source,
            lines: None,
        }
    }
}

/// Reads `12`, `12-14` or `L12-L14`, which count from 1, as a range that counts from 0.
fn line_range(text: &str) -> Option<Range<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let first: usize = first.trim_start_matches('L').parse().ok()?;
    let last: usize = last.trim_start_matches('L').parse().ok()?;
    Some(first.checked_sub(1)?..last)
}

/// Returns what stands in the `(src: …)` of `fact`, unless that is nothing.
pub(super) fn source_of(fact: &str) -> Option<&str> {
    let (_, rest) = fact.split_once("(src:")?;
    let (source, _) = rest.split_once(')')?;
    match source.trim() {
        "" => None,
        source => Some(source),
    }
}

/// A text, split at its placeholders.
#[derive(Default)]
struct Parts<'a> {
    /// The stretches outside angle brackets.
    written: Vec<&'a str>,
    /// The placeholders, with their brackets. One that is not closed runs to the end.
    placeholders: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(mut text: &'a str) -> Self {
        let mut parts = Parts::default();
        while let Some(start) = text.find('<') {
            let end = match text[start..].find('>') {
                Some(length) => start + length + 1,
                None => text.len(),
            };
            parts.written.push(&text[..start]);
            parts.placeholders.push(&text[start..end]);
            text = &text[end..];
        }
        parts.written.push(text);
        parts
    }
}

/// Whether `text` has a letter or a digit outside its placeholders.
fn has_written_text(text: &str) -> bool {
    Parts::of(text)
        .written
        .iter()
        .any(|part| part.contains(char::is_alphanumeric))
}

/// Returns the key for a heading of the form `YYYY-MM-DD [HH:MM] — topic`.
///
/// The time, the kind of dash and the case are left out, so `Corrects` need not repeat them.
fn key_of(heading: &str) -> Option<String> {
    let (date, rest) = split_shape("0000-00-00", heading)?;
    let mut rest = rest.trim_start();
    if let Some((_time, after_time)) = split_shape("00:00", rest) {
        rest = after_time.trim_start();
    }
    let topic = rest
        .strip_prefix(SEPARATORS)?
        .trim_start_matches(SEPARATORS)
        .trim();
    if topic.is_empty() {
        return None;
    }
    Some(format!("{date} {}", topic.to_lowercase()))
}

/// Splits off the start of `text`, if that looks like `shape`, in which `0` stands for any digit.
fn split_shape<'a>(shape: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    let (start, rest) = text.split_at_checked(shape.len())?;
    for (byte, wanted) in start.bytes().zip(shape.bytes()) {
        let fits = byte == wanted || (wanted == b'0' && byte.is_ascii_digit());
        if !fits {
            return None;
        }
    }
    Some((start, rest))
}

/// Reads the entries in the text of a journal. A heading of any level ends the entry above it.
pub(super) fn entries(text: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut is_in_entry = false;
    let mut open_field = None;
    for line in markdown::lines(text) {
        if let Some(heading) = line.heading() {
            is_in_entry = false;
            open_field = None;
            if let Some(entry) = start_entry(&heading, line.number) {
                entries.push(entry);
                is_in_entry = true;
            }
        } else if is_in_entry && let Some(entry) = entries.last_mut() {
            open_field = entry.add_line(&line, open_field);
        }
    }
    entries
}

/// Returns the empty entry that `heading` starts, if it starts one.
fn start_entry(heading: &Heading<'_>, line: usize) -> Option<Entry> {
    if heading.level != ENTRY_LEVEL {
        return None;
    }
    Some(Entry {
        key: key_of(heading.title)?,
        heading: heading.title.to_owned(),
        heading_line: line,
        last_line: line,
        fields: BTreeMap::new(),
        stray_fields: Vec::new(),
    })
}

/// A `##` heading that starts no entry, since it lacks a date or a topic.
pub(super) struct StrayHeading<'a> {
    pub line: usize,
    pub title: &'a str,
}

/// Returns the headings in the text of a journal that were probably meant to start entries.
pub(super) fn stray_headings(text: &str) -> Vec<StrayHeading<'_>> {
    let mut strays = Vec::new();
    for line in markdown::lines(text) {
        if let Some(Heading {
            level: ENTRY_LEVEL,
            title,
        }) = line.heading()
            && key_of(title).is_none()
        {
            strays.push(StrayHeading {
                line: line.number,
                title,
            });
        }
    }
    strays
}
