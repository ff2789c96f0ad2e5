//! Picks the part of a long text that matched a query.
//!
//! The text is cut into clauses, and SQLite says which of them have which words. So "retries" is
//! found for "retry" here exactly where the index found it.

use std::ops::Range;

use anyhow::Result;
use rusqlite::{Connection, params};

use super::database::rows;
use super::index::TOKENIZER;
use super::lookup::Term;
use super::terms;
use super::tokens;

/// A clause is at most this share of a passage, so that a passage can be placed around it.
const CLAUSES_IN_A_PASSAGE: usize = 4;

/// Finds passages for one query.
pub(super) struct Passages<'a> {
    terms: &'a [Term],
    /// The query, for when it has no words.
    query: &'a str,
    /// In memory, since the text may be one that must stay out of temporary files.
    scratch: Connection,
}

/// A part of a sentence.
struct Clause {
    bytes: Range<usize>,
    tokens: usize,
    /// The places in the query's terms of those that it has.
    terms: Vec<usize>,
}

impl<'a> Passages<'a> {
    pub(super) fn new(query: &'a str, terms: &'a [Term]) -> Result<Self> {
        let scratch = Connection::open_in_memory()?;
        scratch.execute_batch(&format!(
            "CREATE VIRTUAL TABLE clauses USING fts5(body, content = '', tokenize = '{TOKENIZER}')"
        ))?;
        Ok(Passages {
            terms,
            query,
            scratch,
        })
    }

    /// The part of `text` that has most of the query, on one line of about `budget` tokens at most.
    /// The start of the text comes before it, since that says what the text is about. If no word
    /// matched, the start is all: that is what the model read.
    pub(super) fn find(&self, text: &str, budget: usize) -> Result<String> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if tokens::count(&text) <= budget {
            return Ok(text);
        }
        let mut clauses = clauses(&text, (budget / CLAUSES_IN_A_PASSAGE).max(1));
        self.mark(&text, &mut clauses)?;
        let mut passage = String::new();
        let mut shown = self.best_run(&clauses, budget);
        if shown.start > 0
            && let Some(opening) = clauses.first()
        {
            shown = self.best_run(&clauses, budget.saturating_sub(opening.tokens));
            if shown.start > 0 {
                passage += &text[opening.bytes.clone()];
            }
            if shown.start > 1 {
                passage = format!("{} … ", passage.trim_end());
            }
        }
        for clause in &clauses[shown.clone()] {
            passage += &text[clause.bytes.clone()];
        }
        if shown.end < clauses.len() {
            passage = format!("{}…", passage.trim_end());
        }
        Ok(passage)
    }

    /// Writes into each clause which terms it has.
    fn mark(&self, text: &str, clauses: &mut [Clause]) -> Result<()> {
        if self.terms.is_empty() {
            for clause in clauses {
                if text[clause.bytes.clone()].contains(self.query.trim()) {
                    clause.terms.push(0);
                }
            }
            return Ok(());
        }
        // It is never committed, which leaves the table empty for the next text.
        let transaction = self.scratch.unchecked_transaction()?;
        let mut insert =
            transaction.prepare_cached("INSERT INTO clauses (rowid, body) VALUES (?, ?)")?;
        for (place, clause) in clauses.iter().enumerate() {
            let words = terms::words(&text[clause.bytes.clone()]);
            insert.execute(params![place as i64, words.join(" ")])?;
        }
        let sql = "SELECT rowid FROM clauses WHERE clauses MATCH ?";
        for (number, term) in self.terms.iter().enumerate() {
            for (place,) in rows::<(i64,)>(&transaction, sql, [&term.phrase])? {
                if let Some(clause) = clauses.get_mut(place as usize) {
                    clause.terms.push(number);
                }
            }
        }
        Ok(())
    }

    /// The clauses in a row, within `budget`, whose terms are rarest together. Of equal runs, the
    /// first is taken. Any but the text's start begins with a match.
    fn best_run(&self, clauses: &[Clause], budget: usize) -> Range<usize> {
        let mut best = 0..0;
        let mut best_worth = -1.0;
        for start in 0..clauses.len() {
            if start > 0 && clauses[start].terms.is_empty() {
                continue;
            }
            let mut end = start;
            let mut spent = 0;
            let mut found: Vec<usize> = Vec::new();
            while let Some(clause) = clauses.get(end)
                && spent + clause.tokens <= budget
            {
                spent += clause.tokens;
                found.extend(&clause.terms);
                end += 1;
            }
            found.sort_unstable();
            found.dedup();
            let worth: f64 = found
                .iter()
                .map(|&number| self.terms.get(number).map_or(1.0, Term::rarity))
                .sum();
            if worth > best_worth {
                best = start..end;
                best_worth = worth;
            }
        }
        best
    }
}

/// Cuts `text` after each sentence, and a sentence of more than `longest` tokens between words.
fn clauses(text: &str, longest: usize) -> Vec<Clause> {
    let mut clauses = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let room = tokens::start_of(rest, longest);
        let length = match end_of_sentence(room) {
            Some(end) => end,
            None if room.len() == rest.len() => room.len(),
            None => end_of_last_word(room).unwrap_or(room.len()),
        };
        let end = start + length.max(first.len_utf8());
        clauses.push(Clause {
            bytes: start..end,
            tokens: tokens::count(&text[start..end]),
            terms: Vec::new(),
        });
        start = end;
    }
    clauses
}

fn end_of_sentence(text: &str) -> Option<usize> {
    [". ", "? ", "! ", "。", "？", "！"]
        .iter()
        .filter_map(|end| Some(text.find(end)? + end.len()))
        .min()
}

fn end_of_last_word(text: &str) -> Option<usize> {
    let (place, gap) = text
        .rmatch_indices(' ')
        .chain(text.rmatch_indices(|c: char| !c.is_alphanumeric()))
        .next()?;
    Some(place + gap.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILLER: &str = "Nothing of note happens in this sentence. ";

    /// The passage of `text` for `query`, whose words are equally rare.
    fn passage(text: &str, query: &str, budget: usize) -> String {
        let mut terms = Vec::new();
        for phrase in terms::phrases(query) {
            terms.push(Term {
                phrase,
                count: 1,
                pieces: 100,
            });
        }
        let passages = Passages::new(query, &terms).unwrap();
        passages.find(text, budget).unwrap()
    }

    #[test]
    fn a_short_text_is_whole_on_one_line() {
        assert_eq!(passage("One.\n\n  Two.", "two", 40), "One. Two.");
    }

    #[test]
    fn a_late_match_follows_the_opening_whatever_its_ending() {
        let text = format!("Fix uploads. {}It retries twice.", FILLER.repeat(30));
        assert_eq!(
            passage(&text, "retry", 40),
            "Fix uploads. … It retries twice."
        );
    }

    #[test]
    fn words_that_stand_together_beat_one_alone() {
        let gap = FILLER.repeat(10);
        let text = format!("Hi. {gap}Add jitter. {gap}The retry has jitter. {gap}");
        assert!(passage(&text, "retry jitter", 40).starts_with("Hi. … The retry has jitter."));
    }

    #[test]
    fn with_no_match_the_passage_is_the_start() {
        let found = passage(&format!("Fix uploads. {}", FILLER.repeat(30)), "zebra", 48);
        assert!(found.starts_with("Fix uploads. Nothing") && found.ends_with("sentence.…"));
    }

    #[test]
    fn unspaced_text_and_bare_signs_are_found() {
        let text = format!(
            "{}再試行する。{}a => b",
            "何もない。".repeat(50),
            FILLER.repeat(9)
        );
        assert!(passage(&text, "再試行", 40).contains("再試行"));
        assert!(passage(&text, "=>", 40).ends_with("a => b"));
    }

    #[test]
    fn a_passage_keeps_to_any_budget() {
        let text = format!(
            "{}{} needle {}",
            "é".repeat(90),
            FILLER.repeat(9),
            "猫".repeat(90)
        );
        for budget in 0..80 {
            // The two ellipses come on top.
            assert!(tokens::count(&passage(&text, "needle", budget)) <= budget + 3);
        }
    }
}
