//! Finds the lines of a file whose text a command spells out. Pure.

use std::ops::Range;
use std::path::Path;

use foldhash::HashSet;

use crate::attribution::{Owners, Text, hunks};
use crate::shell::Script;

/// How many changed lines are sought in a command. Each is a search of all its text.
const MAX_SOUGHT: usize = 2_000;
/// A command that holds fewer bytes of a change than this may do so by chance: `make test` holds
/// the line `test`.
const MIN_HELD_BYTES: usize = 8;

/// What a command spells out of one file.
#[derive(Debug, Default)]
pub(super) struct Spelled {
    /// The lines, in the file as it is now.
    pub lines: Vec<Range<usize>>,
    /// Whether the file has all the literal text that the command writes to it.
    pub is_complete: bool,
}

/// Finds what `script` spells out of the change from `before` to `after` in `file`.
pub(super) fn find(script: &Script, file: &Path, before: &Text, after: &Text) -> Spelled {
    let mut marks = Owners::none(after.len());
    let is_complete = mark_literal(script, file, after, &mut marks);
    mark_held(script, before, after, &mut marks);
    Spelled {
        lines: marks.runs().map(|(lines, ())| lines).collect(),
        is_complete,
    }
}

/// Marks the lines that a here-document or `echo` writes to `file`. Returns whether all of them are
/// there.
fn mark_literal(script: &Script, file: &Path, after: &Text, marks: &mut Owners<()>) -> bool {
    let mut literal = String::new();
    for (target, text) in script.literal_writes() {
        if target == file {
            literal.push_str(&text);
        }
    }
    let wanted: HashSet<&[u8]> = literal
        .lines()
        .map(|line| line.trim_end().as_bytes())
        .collect();
    let mut found = HashSet::default();
    for line in 0..after.len() {
        let text = after.line(line).trim_ascii_end();
        if wanted.contains(text) {
            marks.set(line..line + 1, Some(()));
            found.insert(text);
        }
    }
    found.len() == wanted.len()
}

/// Marks the changed lines that stand in the command, or whose new words all stand in its editing
/// script.
///
/// That counts only if it holds for most of them: one line among many is chance.
fn mark_held(script: &Script, before: &Text, after: &Text, marks: &mut Owners<()>) {
    let mut held = Vec::new();
    let mut wordless = Vec::new();
    let mut sought = 0;
    for hunk in hunks(before, after) {
        let old_words: HashSet<&[u8]> = words(before.slice(hunk.old)).collect();
        for line in hunk.new {
            let text = after.line(line);
            if words(text).next().is_none() {
                wordless.push(line);
            } else if sought < MAX_SOUGHT {
                sought += 1;
                if script.holds(text) || gains_only_mentioned_words(script, &old_words, text) {
                    held.push(line);
                }
            }
        }
    }
    let held_bytes: usize = held
        .iter()
        .map(|&line| after.line(line).trim_ascii().len())
        .sum();
    if held.len() * 2 > sought && held_bytes >= MIN_HELD_BYTES {
        for line in held.into_iter().chain(wordless) {
            marks.set(line..line + 1, Some(()));
        }
    }
}

/// `xargs sed -i s/fetch/load/` names no file, and has written the lines that gain `load`.
fn gains_only_mentioned_words(script: &Script, old_words: &HashSet<&[u8]>, line: &[u8]) -> bool {
    let mut gained = words(line)
        .filter(|word| !old_words.contains(word))
        .peekable();
    gained.peek().is_some() && gained.all(|word| script.editor_mentions(word))
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let pieces =
        text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_');
    pieces.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Context;

    fn spelled(command: &str, before: &str, after: &str) -> Vec<usize> {
        let context = Context {
            cwd: Path::new("/r"),
            home: None,
            resolve: &Path::to_owned,
        };
        let script = Script::parse(command, &context);
        let found = find(
            &script,
            &Path::new("/r").join("a.py"),
            &Text::new(before),
            &Text::new(after),
        );
        found.lines.into_iter().flatten().collect()
    }

    #[test]
    fn an_appended_line_is_spelled_out_and_a_save_beside_it_is_not() {
        assert_eq!(
            spelled(
                "echo 'limit = 5' >> a.py",
                "x\n",
                "mine = 1\nx\nlimit = 5\n"
            ),
            [2]
        );
    }

    #[test]
    fn a_rename_over_unnamed_files_spells_out_the_lines_that_gain_the_name() {
        let command = "git grep -l fetch | xargs sed -i s/fetch/load/";
        assert_eq!(
            spelled(command, "rows = fetch(db)\n", "rows = load(db)\n"),
            [0]
        );
    }

    #[test]
    fn a_word_of_a_test_run_spells_out_nothing() {
        assert_eq!(spelled("make test", "x\n", "x\ntest\n"), [0; 0]);
    }
}
