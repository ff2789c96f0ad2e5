//! Matches imports that a formatter sorted, merged or split, by what they import.
//!
//! `from a import c, b` imports two *items*, `a b` and `a c`. A new line comes from the old lines
//! that had its items, if all of the items of those lines are still imported. So sorting names
//! writes nothing, while adding or dropping one is an edit. This reads the imports of Python,
//! JavaScript and Rust.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::text::Text;
use super::tokens::{self, Token};

/// A longer statement is not read.
const MAX_STATEMENT_LINES: usize = 200;
const MAX_STATEMENT_BYTES: usize = 16 << 10;

/// How the statements start.
const STARTS: &[&str] = &[
    "import ",
    "from ",
    "use ",
    "pub use ",
    "pub(crate) use ",
    "pub(super) use ",
    "export {",
];

/// A new line that imports only what old lines did.
pub(super) struct ImportLink {
    pub new: usize,
    /// The old lines that had its items. It is never empty.
    pub sources: Vec<usize>,
}

/// A name that is imported, with all that says from where and how.
struct Item {
    hash: u64,
    line: usize,
}

struct Statement {
    lines: Range<usize>,
    items: Vec<Item>,
}

/// Finds the sources of the new lines that are `fresh`, among the old lines that are `gone`.
pub(super) fn links(old: &Text, new: &Text, gone: &[usize], fresh: &[usize]) -> Vec<ImportLink> {
    let after = statements(new, fresh);
    if after.is_empty() {
        return Vec::new();
    }
    let before = statements(old, gone);
    let still_imported: HashSet<u64> = after
        .iter()
        .flat_map(|it| &it.items)
        .map(|item| item.hash)
        .collect();

    // For each item of a line that lost none, that line and its statement.
    let mut sources: HashMap<u64, (usize, &Statement)> = HashMap::default();
    for statement in &before {
        for items in statement.items.chunk_by(|a, b| a.line == b.line) {
            if items.iter().all(|item| still_imported.contains(&item.hash)) {
                sources.extend(items.iter().map(|item| (item.hash, (item.line, statement))));
            }
        }
    }

    let mut links = Vec::new();
    for statement in &after {
        link_statement(statement, &sources, &mut links);
    }
    links.retain(|link| fresh.binary_search(&link.new).is_ok());
    links
}

fn link_statement(
    statement: &Statement,
    sources: &HashMap<u64, (usize, &Statement)>,
    links: &mut Vec<ImportLink>,
) {
    for items in statement.items.chunk_by(|a, b| a.line == b.line) {
        let lines = items.iter().map(|item| Some(sources.get(&item.hash)?.0));
        if let Some(sources) = lines.collect() {
            links.push(ImportLink {
                new: items[0].line,
                sources,
            });
        }
    }

    // The lines around the items, such as `from a import (` and `)`, are old if all the items are.
    let origins = statement
        .items
        .iter()
        .map(|item| Some(sources.get(&item.hash)?.1));
    let origins: Option<Vec<&Statement>> = origins.collect();
    let Some(origin) = origins.as_ref().and_then(|origins| origins.first()) else {
        return;
    };
    for line in statement.lines.clone() {
        if statement.items.iter().all(|item| item.line != line) {
            let is_last = line + 1 == statement.lines.end;
            let source = if is_last {
                origin.lines.end - 1
            } else {
                origin.lines.start
            };
            links.push(ImportLink {
                new: line,
                sources: vec![source],
            });
        }
    }
}

/// The import statements that have one of `wanted`, which is sorted, among their lines.
fn statements(text: &Text, wanted: &[usize]) -> Vec<Statement> {
    let mut found = Vec::new();
    // The first line that has not been looked at.
    let mut next = 0;
    for &line in wanted {
        next = next.max(line.saturating_sub(MAX_STATEMENT_LINES));
        while next <= line {
            let Some(lines) = statement_at(text, next) else {
                next += 1;
                continue;
            };
            next = lines.end;
            if lines.contains(&line) {
                let items = items(&tokens::of_lines(text, lines.clone()));
                found.push(Statement { lines, items });
            }
        }
    }
    found
}

/// The lines of the import statement that starts at `start`, if one does.
fn statement_at(text: &Text, start: usize) -> Option<Range<usize>> {
    let first = text.line(start).trim_ascii_start();
    if !STARTS.iter().any(|word| first.starts_with(word.as_bytes())) {
        return None;
    }
    let mut open_brackets = 0_usize;
    for line in start..text.len().min(start + MAX_STATEMENT_LINES) {
        if text.slice(start..line + 1).len() > MAX_STATEMENT_BYTES {
            break;
        }
        for byte in text.line(line) {
            match byte {
                b'(' | b'{' => open_brackets += 1,
                b')' | b'}' => open_brackets = open_brackets.saturating_sub(1),
                _ => {}
            }
        }
        if open_brackets == 0 && !text.line(line).trim_ascii_end().ends_with(b"\\") {
            return Some(start..line + 1);
        }
    }
    None
}

/// The items of one statement, in order. Prose that starts like an import gives none.
fn items(tokens: &[Token<'_>]) -> Vec<Item> {
    let (comments, code): (Vec<&Token<'_>>, Vec<&Token<'_>>) =
        tokens.iter().partition(|token| token.comment().is_some());
    let Some(parts) = Parts::of(&code) else {
        return Vec::new();
    };

    let mut items = Vec::new();
    // The path that each open brace continues, as `a::` in `a::{b, c}`.
    let mut prefixes = vec![hash_on(hash_on(0, parts.head), parts.tail)];
    for piece in parts
        .list
        .split_inclusive(|token| token.is_mark_in(b",;(){}"))
    {
        let (name, separator) = match piece.split_last() {
            Some((last, name)) if last.is_mark_in(b",;(){}") => (name, last.mark()),
            _ => (piece, None),
        };
        let hash = hash_on(prefixes.last().copied().unwrap_or(0), name);
        if separator == Some(b'{') {
            // In JavaScript, `import a` and `import { a }` differ. In Rust the braces only group.
            prefixes.push(if name.is_empty() { !hash } else { hash });
        } else if let Some(last) = name.iter().rfind(|token| !token.is_mark_in(b"\\")) {
            items.push(Item {
                hash,
                line: last.line,
            });
        }
        if separator == Some(b'}') && prefixes.len() > 1 {
            prefixes.pop();
        }
    }

    // A comment is an item too, so that changing it is an edit.
    for comment in comments.chunk_by(|a, b| a.line == b.line) {
        items.push(Item {
            hash: hash_on(0, comment),
            line: comment[0].line,
        });
    }
    items.sort_by_key(|item| item.line);
    items
}

/// An import statement, cut around its list of names.
struct Parts<'a> {
    /// `from a import`, `import` or `pub use`.
    head: &'a [&'a Token<'a>],
    list: &'a [&'a Token<'a>],
    /// JavaScript's `from "a"`.
    tail: &'a [&'a Token<'a>],
}

impl<'a> Parts<'a> {
    fn of(code: &'a [&'a Token<'a>]) -> Option<Parts<'a>> {
        let keyword = code
            .iter()
            .position(|token| token.is_word_in(&["import", "use", "export"]))?;
        let (head, rest) = code.split_at(keyword + 1);
        let from = rest.iter().position(|token| token.is_word_in(&["from"]));
        let (list, tail) = rest.split_at(from.unwrap_or(rest.len()));
        // Two words in a row are prose, unless one of them is a keyword: `a as b`, `type A`.
        let is_name = |token: &&Token<'_>| token.is_word() && !token.is_word_in(&["as", "type"]);
        let is_prose = list.windows(2).any(|pair| pair.iter().all(is_name));
        (!is_prose).then_some(Parts { head, list, tail })
    }
}

/// Continues `hash` with the tokens that are not optional.
fn hash_on(hash: u64, tokens: &[&Token<'_>]) -> u64 {
    let mut hasher = fnv::FnvHasher::with_key(hash);
    for token in tokens.iter().filter(|token| !token.is_optional) {
        token.text.hash(&mut hasher);
    }
    hasher.finish()
}
