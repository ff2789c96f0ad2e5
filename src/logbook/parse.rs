//! Reads entries, links and the document index. Pure.
//!
//! CommonMark says what is code and what is a link. Headings, fields and items go by their lines,
//! as the format defines them: to CommonMark, `Facts:` right below a list is more of its last item.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

/// The fields of an entry that something reads, in the order of their names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// The commits that its conclusions hold for.
    Baseline,
    /// The entries that it replaces.
    Corrects,
    /// What was decided.
    Decision,
    /// What is true, each with its source.
    Facts,
    /// What to do next.
    Next,
}

const FIELDS: [&str; 6] = [
    "baseline",
    "corrects",
    "decision",
    "facts",
    "next",
    "assumptions",
];

/// An entry of the journal.
#[derive(Clone, Default)]
pub struct Entry {
    /// Its heading, without the `##`.
    pub heading: String,
    /// Its date and topic, by which `Corrects` names it.
    pub key: String,
    /// The lines of its heading and of its end, from 1.
    pub lines: Range<usize>,
    fields: [Option<Vec<Item>>; 6],
    /// The line and the name of each field that is unknown, or that is given again.
    pub(super) strays: Vec<(usize, String, bool)>,
}

/// A bullet of a field, or the rest of the field's own line.
#[derive(Clone)]
pub struct Item {
    /// Where it starts, from 1.
    pub line: usize,
    /// Its text, over all its lines.
    pub text: String,
}

impl Entry {
    /// The items of a field.
    pub fn items(&self, field: Field) -> &[Item] {
        self.fields[field as usize].as_deref().unwrap_or_default()
    }

    /// Each word of its baseline, with its line. A `<placeholder>` is one word.
    pub(super) fn baselines(&self) -> Vec<(usize, &str)> {
        let mut words = Vec::new();
        for item in self.items(Field::Baseline) {
            let (plain, placeholders) = split_placeholders(item.first_line());
            let plain = plain
                .into_iter()
                .flat_map(|text| text.split([',', ';', ' ', '\t']))
                .map(|word| word.trim_end_matches('.'));
            words.extend(
                plain
                    .chain(placeholders)
                    .filter(|word| !word.is_empty())
                    .map(|word| (item.line, word)),
            );
        }
        words
    }

    /// Whether it is more than a skeleton.
    pub(super) fn is_filled_in(&self) -> bool {
        let says_something = |item: &Item| {
            let line = item.first_line();
            let (before, rest) = line.split_once("(src:").unwrap_or((line, ""));
            let parts = [before, rest.split_once(')').map_or("", |(_, after)| after)];
            parts
                .into_iter()
                .flat_map(|part| split_placeholders(part).0)
                .any(|text| text.contains(char::is_alphanumeric))
        };
        self.baselines()
            .iter()
            .any(|(_, word)| hash_of(word).is_some())
            && [Field::Decision, Field::Facts]
                .into_iter()
                .flat_map(|field| self.items(field))
                .any(says_something)
    }

    /// The files that its facts cite, each with the fact's line and the lines cited, from 0.
    pub fn citations(&self) -> impl Iterator<Item = (usize, &str, Option<Range<usize>>)> {
        let sources = self
            .items(Field::Facts)
            .iter()
            .filter_map(|item| Some((item.line, item.source()?)));
        let files = sources
            .filter(|(_, source)| !source.starts_with('$'))
            .flat_map(|(line, source)| source.split([',', ';']).map(move |one| (line, one)));
        files
            .filter(|(_, source)| !source.contains("://"))
            .map(|(line, source)| {
                let source = source.trim().trim_matches('`').trim_start_matches("./");
                let numbered = source.rsplit_once([':', '#']).and_then(|(path, lines)| {
                    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
                    let number = |text: &str| text.trim_start_matches('L').parse::<usize>().ok();
                    Some((path, number(first)?.checked_sub(1)?..number(last)?))
                });
                (
                    line,
                    numbered.as_ref().map_or(source, |(path, _)| path),
                    numbered.map(|(_, lines)| lines),
                )
            })
    }
}

impl Item {
    /// Its first line.
    pub fn first_line(&self) -> &str {
        self.text.lines().next().unwrap_or_default().trim()
    }

    pub(super) fn source(&self) -> Option<&str> {
        Some(self.text.split_once("(src:")?.1.split_once(')')?.0.trim())
            .filter(|source| !source.is_empty())
    }

    /// The key of the entry that it names.
    pub(super) fn target(&self) -> Option<String> {
        const QUOTES: [char; 3] = ['"', '\'', '`'];
        let line = self.first_line();
        key_of(
            line.strip_prefix(QUOTES)
                .map_or(line, |quoted| quoted.strip_suffix(QUOTES).unwrap_or(quoted)),
        )
    }
}

/// The repository, if it is another, and the hash that a word of a baseline names.
pub(super) fn hash_of(word: &str) -> Option<(Option<&str>, &str)> {
    let (repo, hash) = word
        .rsplit_once('@')
        .filter(|(repo, _)| !repo.is_empty())
        .map_or((None, word), |(repo, hash)| (Some(repo), hash));
    ((7..=40).contains(&hash.len()) && hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .then_some((repo, hash))
}

/// The text outside angle brackets, and the parts inside with their brackets.
fn split_placeholders(mut text: &str) -> (Vec<&str>, Vec<&str>) {
    let mut plain = Vec::new();
    let mut placeholders = Vec::new();
    while let Some(start) = text.find('<') {
        let end = text[start..]
            .find('>')
            .map_or(text.len(), |end| start + end + 1);
        plain.push(&text[..start]);
        placeholders.push(&text[start..end]);
        text = &text[end..];
    }
    plain.push(text);
    (plain, placeholders)
}

fn key_of(heading: &str) -> Option<String> {
    fn after<'a>(shape: &str, text: &'a str) -> Option<&'a str> {
        let (start, rest) = text.split_at_checked(shape.len())?;
        start
            .bytes()
            .zip(shape.bytes())
            .all(|(byte, wanted)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit()))
            .then_some(rest)
    }
    const SEPARATORS: [char; 4] = ['-', '–', '—', ':'];
    let rest = after("0000-00-00", heading)?.trim_start();
    let topic = after("00:00", rest)
        .unwrap_or(rest)
        .trim_start()
        .strip_prefix(SEPARATORS)?
        .trim_start_matches(SEPARATORS)
        .trim();
    (!topic.is_empty()).then(|| format!("{} {}", &heading[..10], topic.to_lowercase()))
}

/// Each line with its number, and whether it is in fenced code.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str, bool)> {
    let fences = Parser::new(text)
        .into_offset_iter()
        .filter_map(|(event, span)| {
            matches!(
                event,
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))
            )
            .then_some(span)
        });
    let mut fences = fences.collect::<Vec<_>>().into_iter().peekable();
    let mut end = 0;
    (1..)
        .zip(text.split_inclusive('\n'))
        .map(move |(number, line)| {
            let start = end;
            end = start + line.len();
            while fences.next_if(|fence| fence.end <= start).is_some() {}
            // A fence may open behind a bullet, and the bullet is then still one.
            let opens_item = |fence: &Range<usize>| fence.start > start && bullet(line).is_some();
            (
                number,
                line.trim_end(),
                fences
                    .peek()
                    .is_some_and(|fence| fence.start < end && !opens_item(fence)),
            )
        })
}

/// The level and the text of a heading.
fn heading(line: &str) -> Option<(usize, &str)> {
    let text = line.trim_start_matches('#');
    let level = line.len() - text.len();
    ((1..=6).contains(&level) && text.starts_with(char::is_whitespace))
        .then(|| (level, text.trim()))
}

/// The text of a bullet that is not nested.
fn bullet(line: &str) -> Option<&str> {
    let line = line.strip_prefix([' ', '\t']).unwrap_or(line);
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+'])
    }?;
    rest.starts_with(char::is_whitespace).then(|| rest.trim())
}

pub(super) fn entries(text: &str) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    let mut is_open = false;
    let mut field = None;
    for (number, line, is_code) in lines(text) {
        if let Some((level, title)) = heading(line).filter(|_| !is_code) {
            let key = key_of(title).filter(|_| level == 2);
            (is_open, field) = (key.is_some(), None);
            entries.extend(key.map(|key| Entry {
                heading: title.to_owned(),
                key,
                lines: number..number,
                ..Entry::default()
            }));
            continue;
        }
        let Some(entry) = entries.last_mut().filter(|_| is_open) else {
            continue;
        };
        entry.lines.end = number;
        let is_name = |name: &str| {
            !is_code && !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic())
        };
        let start = match line.split_once(':').filter(|(name, _)| is_name(name)) {
            Some((name, rest)) => {
                field = FIELDS
                    .iter()
                    .position(|known| known.eq_ignore_ascii_case(name));
                let is_stray =
                    field.is_none_or(|field| entry.fields[field].replace(Vec::new()).is_some());
                entry
                    .strays
                    .extend(is_stray.then(|| (number, name.to_owned(), field.is_some())));
                Some(rest.trim()).filter(|rest| !rest.is_empty())
            }
            None => bullet(line).filter(|_| !is_code),
        };
        let Some(items) = field.and_then(|field| entry.fields[field].as_mut()) else {
            continue;
        };
        match (start, items.last_mut()) {
            (Some(text), _) => items.push(Item {
                line: number,
                text: text.to_owned(),
            }),
            (None, Some(last)) => last.text.extend(["\n", line]),
            (None, None) => {}
        }
    }
    entries
}

/// The line and the text of each `##` heading that starts no entry.
pub(super) fn stray_headings(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let headings = lines(text)
        .filter_map(|(number, line, is_code)| Some((number, heading(line).filter(|_| !is_code)?)));
    headings
        .filter(|(_, (level, title))| *level == 2 && key_of(title).is_none())
        .map(|(number, (_, title))| (number, title))
}

/// Reads a text in every way, and keeps nothing. For fuzzing.
pub fn examine(text: &str) {
    for entry in entries(text) {
        assert!(entry.lines.start <= entry.lines.end);
        for item in entry.items(Field::Corrects) {
            _ = item.target();
        }
        _ = (entry.is_filled_in(), entry.citations().count());
    }
    _ = (stray_headings(text).count(), links(text), index(text));
}

/// A link to a file.
pub(super) struct Link {
    pub line: usize,
    /// As it is written.
    pub target: String,
    /// Decoded, and without an anchor.
    pub path: String,
    pub is_inline: bool,
}

pub(super) fn links(text: &str) -> Vec<Link> {
    let mut line = 1;
    let mut counted = 0;
    let found = Parser::new_ext(text, Options::ENABLE_FOOTNOTES)
        .into_offset_iter()
        .filter_map(|(event, span)| {
            let Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    ..
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    ..
                },
            ) = event
            else {
                return None;
            };
            line += text
                .get(counted..span.start)
                .unwrap_or_default()
                .matches('\n')
                .count();
            counted = counted.max(span.start);
            let is_scheme = |scheme: &str| {
                scheme.starts_with(char::is_alphabetic) && !scheme.contains(['/', '#', '?'])
            };
            let is_external = link_type == LinkType::Email
                || dest_url.starts_with("//")
                || dest_url
                    .split_once(':')
                    .is_some_and(|(scheme, _)| is_scheme(scheme));
            let path = dest_url
                .split(['#', '?'])
                .next()
                .filter(|path| !path.is_empty() && !is_external)?;
            let path = percent_encoding::percent_decode_str(path)
                .decode_utf8_lossy()
                .into_owned();
            Some(Link {
                line,
                target: dest_url.to_string(),
                path,
                is_inline: link_type == LinkType::Inline,
            })
        });
    found.collect()
}

/// The line of the document index's heading, and every path in its table, linked or bare.
pub(super) fn index(text: &str) -> (usize, Vec<String>) {
    let is_title = |title: &str| {
        matches!(
            title.to_lowercase().split_whitespace().collect::<Vec<_>>()[..],
            ["document" | "documents", "index"]
        )
    };
    let mut rest = lines(text)
        .filter(|(.., is_code)| !is_code)
        .skip_while(|(_, line, _)| !heading(line).is_some_and(|(_, title)| is_title(title)));
    let start = rest.next().map_or(1, |(number, ..)| number);
    let rows = rest
        .map(|(_, line, _)| line)
        .take_while(|line| heading(line).is_none())
        .filter(|line| line.contains('|'));
    let paths = |cell: &str| {
        links(cell.trim())
            .into_iter()
            .map(|link| link.path)
            .chain([cell.replace('`', "").trim().to_owned()])
    };
    (
        start,
        rows.flat_map(|row| row.split('|'))
            .flat_map(paths)
            .collect(),
    )
}
