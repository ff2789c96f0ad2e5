//! Matches lines that a formatter wrapped, joined or punctuated differently, by their tokens.
//!
//! The words of both sides are diffed, which gives *runs* of equal words. A *passage* is a part of
//! a run that is whole lines on both sides. Its new lines come from its old ones, if the
//! punctuation around each word differs only in what is optional. So the three lines
//!
//! ```text
//! total = add(
//!     a, b,
//! )
//! ```
//!
//! come from `total = add(a, b)`, and none of them from `total = add(a, b, c)`. Likewise, a
//! paragraph that was rewrapped around an edit is no passage, and is all the editor's.

use std::cmp::Reverse;
use std::ops::Range;

use super::diff;
use super::hunk::Hunk;
use super::text::Text;
use super::tokens::{self, Kind, Place, Token};

/// A larger gap is not searched. No formatter changes this much without leaving one line its shape.
const MAX_BYTES: usize = 256 << 10;
/// How many words a run may grow by at each end. Without a bound, repeated words take long.
const MAX_GROWTH: usize = 100;

/// A new line that is old text in another layout.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub new: usize,
    /// The old lines that have a part in it.
    pub sources: Range<usize>,
}

/// Returns the lines of `gap.new` that only lay out lines of `gap.old` differently.
pub(super) fn links(old: &Text, new: &Text, gap: &Hunk) -> Vec<Link> {
    if old.slice(gap.old.clone()).len() + new.slice(gap.new.clone()).len() > MAX_BYTES {
        return Vec::new();
    }
    let before = Side::new(old, gap.old.clone());
    let after = Side::new(new, gap.new.clone());
    let mut matcher = Matcher {
        is_used: vec![false; before.lines.len()],
        is_linked: vec![false; after.lines.len()],
        before: &before,
        after: &after,
        links: Vec::new(),
    };
    for run in runs(&before, &after) {
        matcher.link_run(&run);
    }
    // The gap may start with the end of a statement, as when `]);` becomes `],` and `);`.
    // Above a line that was rewritten, though, a brace would match by chance.
    let starts_alike = if after.words.is_empty() {
        before.required_tokens().eq(after.required_tokens())
    } else {
        matcher.is_linked(after.word(0).line)
    };
    if starts_alike {
        matcher.link_punctuation_before(0, 0);
    }
    matcher.links
}

/// The tokens of one side of a gap. Its words are numbered from 0.
struct Side<'a> {
    text: &'a Text,
    lines: Range<usize>,
    tokens: Vec<Token<'a>>,
    /// The index in `tokens` of each word.
    words: Vec<usize>,
}

/// The punctuation between two words.
struct Glue<'a> {
    marks: &'a [Token<'a>],
    /// Whether a line ends somewhere between the two words.
    has_line_break: bool,
}

impl<'a> Side<'a> {
    fn new(text: &'a Text, lines: Range<usize>) -> Side<'a> {
        let tokens = tokens::of_lines(text, lines.clone());
        let words = (0..tokens.len())
            .filter(|&at| tokens[at].is_word())
            .collect();
        Side {
            text,
            lines,
            tokens,
            words,
        }
    }

    fn word(&self, word: usize) -> &Token<'a> {
        &self.tokens[self.words[word]]
    }

    fn spellings(&self) -> impl Iterator<Item = &[u8]> {
        self.words.iter().map(|&at| &*self.tokens[at].text)
    }

    fn required_tokens(&self) -> impl Iterator<Item = &[u8]> {
        let required = self.tokens.iter().filter(|token| !token.is_optional);
        required.map(|token| &*token.text)
    }

    fn has_word_on(&self, line: usize) -> bool {
        let found = self
            .words
            .binary_search_by_key(&line, |&at| self.tokens[at].line);
        found.is_ok()
    }

    /// Whether a line ends between `word` and the word before it. Either may be beyond the ends.
    fn breaks_before(&self, word: usize) -> bool {
        word == 0 || word == self.words.len() || self.word(word - 1).line < self.word(word).line
    }

    /// What stands between `word` and the word before it. Either may be beyond the ends.
    fn glue_before(&self, word: usize) -> Glue<'_> {
        let start = if word == 0 {
            0
        } else {
            self.words[word - 1] + 1
        };
        let end = self.words.get(word).copied().unwrap_or(self.tokens.len());
        Glue {
            marks: &self.tokens[start..end],
            has_line_break: self.breaks_before(word),
        }
    }

    /// The words of each line that lies wholly in `words`.
    fn whole_lines(&self, words: Range<usize>) -> Vec<Range<usize>> {
        let breaks: Vec<usize> = (words.start..=words.end)
            .filter(|&word| self.breaks_before(word))
            .collect();
        breaks.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// Whether `other` has all that matters of the line whose words are `words`, from its word
    /// `first_twin` on.
    fn line_survives_in(&self, words: Range<usize>, other: &Side<'_>, first_twin: usize) -> bool {
        let line = self.word(words.start).line;
        let mut joins_strings = false;
        let mut splits_string = false;
        for (word, twin) in (words.start..=words.end).zip(first_twin..) {
            let ours = self.glue_before(word);
            let theirs = other.glue_before(twin);
            if !theirs.has_all_of(&ours, line) {
                return false;
            }
            joins_strings |= ours.breaks_string() && !theirs.breaks_string();
            splits_string |= theirs.breaks_string() && !ours.breaks_string();
            if word < words.end && !have_one_role(self.word(word), other.word(twin)) {
                return false;
            }
        }
        // Formatters join strings or split them. To move a break is to rewrite both.
        !(joins_strings && splits_string)
    }
}

impl Glue<'_> {
    fn breaks_string(&self) -> bool {
        self.marks.iter().any(|mark| mark.kind == Kind::StringBreak)
    }

    /// Whether this has, in order, each mark that `other` has on `line` and that is not optional.
    fn has_all_of(&self, other: &Glue<'_>, line: usize) -> bool {
        let breaks_string = self.breaks_string();
        let touches_string = self.marks.iter().any(|mark| mark.place == Place::String);
        let mut available = self.marks.iter();
        for mark in other.marks.iter().filter(|mark| mark.line == line) {
            let is_replaced = match mark.kind {
                Kind::StringBreak => !breaks_string,
                // Quoted prose that is wrapped no longer looks like a string, and has lost a space.
                Kind::Space => self.has_line_break && !touches_string,
                // A line break does the job of the semicolon in `a; b`.
                _ => self.has_line_break && mark.is_mark_in(b";"),
            };
            if !mark.is_optional && !is_replaced && !available.any(|ours| ours.text == mark.text) {
                return false;
            }
        }
        true
    }
}

/// Whether two equal words are in the same kind of comment, or both in none. The marker that starts
/// a line is optional, so nothing else would tell `// run()` from `run()`.
fn have_one_role(ours: &Token<'_>, theirs: &Token<'_>) -> bool {
    match (ours.place, theirs.place) {
        (Place::CommentLine(_), _) | (_, Place::CommentLine(_)) => {
            ours.comment() == theirs.comment()
        }
        _ => true,
    }
}

/// The runs of words that both sides have, longest first. They may overlap.
///
/// A diff gives each word to one run, and not always to the right one. If `check(b)` is put above
/// `check(a)`, it may pair the old `check` with the first new one. So each run is grown as far as
/// the words agree.
fn runs(before: &Side<'_>, after: &Side<'_>) -> Vec<Hunk> {
    let all = Hunk::whole(before.words.len(), after.words.len());
    if !all.has_both_sides() {
        return Vec::new();
    }
    let are_equal = |&(old, new): &(usize, usize)| before.word(old).text == after.word(new).text;
    let mut runs = all.without(&diff::hunks_of(before.spellings(), after.spellings(), &all));
    runs.retain(|run| !run.is_empty());
    for run in &mut runs {
        let above = (0..run.old.start).rev().zip((0..run.new.start).rev());
        let above = above.take(MAX_GROWTH).take_while(are_equal).count();
        let below = (run.old.end..all.old.end).zip(run.new.end..all.new.end);
        let below = below.take(MAX_GROWTH).take_while(are_equal).count();
        run.old = run.old.start - above..run.old.end + below;
        run.new = run.new.start - above..run.new.end + below;
    }
    runs.sort_by_key(|run| Reverse(run.old.len()));
    runs
}

/// Turns runs into links. A line that one run has taken is closed to later ones.
struct Matcher<'a> {
    before: &'a Side<'a>,
    after: &'a Side<'a>,
    /// For each old line of the gap, whether a new line has its words.
    is_used: Vec<bool>,
    /// For each new line of the gap, whether it has a link.
    is_linked: Vec<bool>,
    links: Vec<Link>,
}

impl Matcher<'_> {
    /// Cuts `run` wherever a line ends on both sides, and links each of the passages between.
    fn link_run(&mut self, run: &Hunk) {
        let mut last_cut = None;
        for (old, new) in (run.old.start..=run.old.end).zip(run.new.start..) {
            if !self.before.breaks_before(old) || !self.after.breaks_before(new) {
                continue;
            }
            let Some((old_start, new_start)) = last_cut.replace((old, new)) else {
                continue;
            };
            let passage = Hunk {
                old: old_start..old,
                new: new_start..new,
            };
            if self.is_only_laid_out_anew(&passage) {
                self.link_passage(&passage);
            }
        }
    }

    /// Whether each line of `passage` is free, and has all that matters of it on the other side.
    fn is_only_laid_out_anew(&self, passage: &Hunk) -> bool {
        let before = self.before;
        let after = self.after;
        for words in before.whole_lines(passage.old.clone()) {
            let twin = passage.new.start + (words.start - passage.old.start);
            let line = before.word(words.start).line;
            if self.is_used(line) || !before.line_survives_in(words, after, twin) {
                return false;
            }
        }
        for words in after.whole_lines(passage.new.clone()) {
            let twin = passage.old.start + (words.start - passage.new.start);
            let line = after.word(words.start).line;
            if self.is_linked(line) || !after.line_survives_in(words, before, twin) {
                return false;
            }
        }
        true
    }

    fn link_passage(&mut self, passage: &Hunk) {
        let before = self.before;
        let after = self.after;
        for words in after.whole_lines(passage.new.clone()) {
            let first_twin = passage.old.start + (words.start - passage.new.start);
            let twins = first_twin..first_twin + words.len();
            let sources = before.word(twins.start).line..before.word(twins.end - 1).line + 1;
            for source in sources.clone() {
                self.is_used[source - before.lines.start] = true;
            }
            self.link(after.word(words.start).line, sources);
            self.link_punctuation_before(words.end, twins.end);
            self.link_blank_lines_above(words.start, twins.start);
        }
    }

    /// Links the lines without words just before the new `word`, such as the `)` of a wrapped call,
    /// as far as their marks stand before the old `twin` too.
    fn link_punctuation_before(&mut self, word: usize, twin: usize) {
        let before = self.before;
        let after = self.after;
        let mut source = twin
            .checked_sub(1)
            .map(|previous| before.word(previous).line);
        let mut available = before.glue_before(twin).marks;
        for marks in after
            .glue_before(word)
            .marks
            .chunk_by(|a, b| a.line == b.line)
        {
            for mark in marks {
                match take_mark(&mut available, mark) {
                    Some(line) => source = Some(line),
                    None if mark.is_optional => {}
                    None => return,
                }
            }
            let line = marks[0].line;
            // A brace that has left a rewritten line does not keep that line alive.
            if let Some(source) = source
                && (self.is_used(source) || !before.has_word_on(source))
                && !after.has_word_on(line)
                && !self.is_linked(line)
            {
                self.link(line, source..source + 1);
            }
        }
    }

    /// Links the blank lines that stand above both the new `word` and its `twin`.
    fn link_blank_lines_above(&mut self, word: usize, twin: usize) {
        let before = self.before;
        let after = self.after;
        if !before.breaks_before(twin) {
            return;
        }
        let old_lines = (before.lines.start..before.word(twin).line).rev();
        let new_lines = (after.lines.start..after.word(word).line).rev();
        for (old, new) in old_lines.zip(new_lines) {
            if !before.text.is_blank(old) || !after.text.is_blank(new) || self.is_linked(new) {
                return;
            }
            self.link(new, old..old + 1);
        }
    }

    fn link(&mut self, new: usize, sources: Range<usize>) {
        self.is_linked[new - self.after.lines.start] = true;
        self.links.push(Link { new, sources });
    }

    fn is_used(&self, old: usize) -> bool {
        self.is_used[old - self.before.lines.start]
    }

    fn is_linked(&self, new: usize) -> bool {
        self.is_linked[new - self.after.lines.start]
    }
}

/// Takes `wanted` off the start of `marks`, passing over a few optional ones, and returns its line.
fn take_mark(marks: &mut &[Token<'_>], wanted: &Token<'_>) -> Option<usize> {
    /// More optional marks than any statement ends with.
    const MAX_PASSED: usize = 8;

    for (at, mark) in marks.iter().enumerate().take(MAX_PASSED) {
        if mark.text == wanted.text {
            *marks = &marks[at + 1..];
            return Some(mark.line);
        }
        if !mark.is_optional {
            break;
        }
    }
    None
}
