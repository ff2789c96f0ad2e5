//! Gives the lines of a transcript as JSON, in whichever form the file has them.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memchr::memmem::Finder;

use crate::base::files;
use crate::base::json::{self, Value};

/// A longer line holds a tool's output or an image, and nothing that we need.
pub(super) const MAX_LINE: usize = 16 << 20;
/// A document is parsed whole, so a larger one is refused.
const MAX_DOCUMENT: u64 = 256 << 20;

/// How a file holds its lines, and so what an offset into it counts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// A JSON object on each line. Offsets count bytes.
    Log,
    /// Such a log that its agent has compressed, and adds to no more. Offsets count the log's
    /// bytes.
    Compressed,
    /// One object, which is written anew whenever its `messages` grow. Its first line is the object
    /// without them, and each of them is another. Offsets count lines.
    Document,
}

impl Form {
    pub(super) fn of(path: &Path) -> Self {
        match path.extension().and_then(|ending| ending.to_str()) {
            Some("zst") => Form::Compressed,
            Some("json") => Form::Document,
            _ => Form::Log,
        }
    }
}

/// The part of a log that is worth parsing. Most of its bytes are of no use to us.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    /// A line must hold one of these texts. With none, any line does.
    pub needles: &'static [&'static str],
    /// The only members that are built, at any depth. With none, all are.
    pub members: &'static [&'static str],
}

/// Visits the offset and the value of each wanted line from `start` on. Returns where it stopped.
pub fn each_value(
    path: &Path,
    start: u64,
    wanted: Wanted,
    mut visit: impl FnMut(u64, &Value) -> ControlFlow<()>,
) -> Result<u64> {
    if Form::of(path) == Form::Document {
        return each_message(path, start, visit);
    }
    let finders: Vec<Finder<'_>> = wanted.needles.iter().map(Finder::new).collect();
    each_line(path, start, |offset, line| {
        if !finders.is_empty() && finders.iter().all(|finder| finder.find(line).is_none()) {
            return ControlFlow::Continue(());
        }
        match json::parse_members(line, wanted.members) {
            Ok(value) => visit(offset, &value),
            // A crash of the agent tears a line, and the rest still holds.
            Err(error) => {
                log::debug!("{} has no JSON at {offset}: {error}", path.display());
                ControlFlow::Continue(())
            }
        }
    })
}

/// Visits the text of each line of a file, compressed or not, from `start` on.
pub fn each_line(
    path: &Path,
    start: u64,
    mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
) -> Result<u64> {
    if Form::of(path) != Form::Compressed {
        return files::each_line(path, start, MAX_LINE, visit);
    }
    let unreadable = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(unreadable)?;
    let log = ruzstd::decoding::StreamingDecoder::new(file).with_context(unreadable)?;
    let from_start = |offset, line: &[u8]| {
        if offset < start {
            return ControlFlow::Continue(());
        }
        visit(offset, line)
    };
    files::each_line_of(log, 0, MAX_LINE, from_start).with_context(unreadable)
}

fn each_message(
    path: &Path,
    start: u64,
    mut visit: impl FnMut(u64, &Value) -> ControlFlow<()>,
) -> Result<u64> {
    ensure!(
        !std::fs::metadata(path).is_ok_and(|meta| meta.len() > MAX_DOCUMENT),
        "{} is over 256 MiB, and was not read",
        path.display()
    );
    let Some(bytes) = files::read(path)? else {
        return Ok(start);
    };
    let mut document: Value =
        json::parse(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
    let messages = document
        .get_mut("messages")
        .map_or(Value::Null, Value::take);
    let lines = std::iter::once(&document).chain(json::items(&messages));
    let mut end = start;
    for (offset, line) in (0..).zip(lines) {
        if offset < start {
            continue;
        }
        if visit(offset, line).is_break() {
            return Ok(offset);
        }
        end = offset + 1;
    }
    Ok(end)
}
