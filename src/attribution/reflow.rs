//! Matches lines that a formatter split or joined, by their words.

use std::ops::Range;

use super::diff::{self, Hunk};
use super::text::{Text, tokens};

/// No formatter rewraps this much without leaving one line as it was.
const MAX_BYTES: usize = 256 << 10;

/// Returns the lines of `gap.new` that only rewrap lines of `gap.old`, each with those lines.
///
/// A line qualifies if its words stand in a row in the old text, and none of the lines that they
/// come from lost a word. Commas and semicolons do not count, nor a bracket at the edge of a line:
/// formatters add those as they wrap.
pub(super) fn rewrapped(old: &Text, new: &Text, gap: &Hunk) -> Vec<(usize, Range<usize>)> {
    if gap.old.len() + gap.new.len() < 3
        || old.slice(gap.old.clone()).len() + new.slice(gap.new.clone()).len() > MAX_BYTES
    {
        return Vec::new();
    }
    let mut before = words(old, gap.old.clone());
    let mut after = words(new, gap.new.clone());
    let hunks = diff::hunks_of(
        before.iter().map(|word| word.text),
        after.iter().map(|word| word.text),
    );
    for same in diff::between(&hunks, before.len(), after.len()) {
        for (left, right) in same.old.zip(same.new) {
            (before[left].twin, after[right].twin) = (Some(right), Some(left));
        }
    }

    // For each old line that survives whole, the new lines that it is spread over.
    let mut spread = vec![None; gap.old.len()];
    for line in before.chunk_by(|a, b| a.line == b.line) {
        spread[line[0].line - gap.old.start] = twins(line, &after);
    }
    let found = after.chunk_by(|a, b| a.line == b.line).filter_map(|line| {
        let sources = twins(line, &before)?;
        let targets = &spread[sources.start - gap.old.start..sources.end - gap.old.start];
        // One line for one line is no wrapping: it differs by a comma that somebody meant.
        let one_for_one = matches!(targets, [Some(lines)] if lines.len() == 1);
        (targets.iter().all(Option::is_some) && !one_for_one).then_some((line[0].line, sources))
    });
    found.collect()
}

struct Word<'a> {
    text: &'a [u8],
    line: usize,
    /// The index of the same word on the other side.
    twin: Option<usize>,
}

fn words(text: &Text, lines: Range<usize>) -> Vec<Word<'_>> {
    lines
        .flat_map(|line| {
            tokens(text.line(line)).map(move |text| Word {
                text,
                line,
                twin: None,
            })
        })
        .filter(|word| !matches!(word.text, b"," | b";"))
        .collect()
}

/// The lines of the other side that hold the words of `line`, if all are there, in a row.
fn twins(line: &[Word<'_>], other: &[Word<'_>]) -> Option<Range<usize>> {
    let is_filler = |word: &Word<'_>| {
        word.twin.is_none() && matches!(word.text, b"(" | b")" | b"{" | b"}" | b"\\")
    };
    let first = line.iter().position(|word| !is_filler(word))?;
    let last = line.iter().rposition(|word| !is_filler(word))?;
    let core = &line[first..=last];
    let start = line[first].twin?;
    let end = line[last].twin?;
    let in_a_row = core.iter().all(|word| word.twin.is_some())
        && other[start..=end]
            .iter()
            .all(|word| word.twin.is_some() || is_filler(word));
    in_a_row.then(|| other[start].line..other[end].line + 1)
}
