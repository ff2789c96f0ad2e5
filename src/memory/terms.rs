//! Cuts text into the words that are indexed and searched for. Pure.
//!
//! A *word* is a run of letters and digits. An identifier in camel case also has *parts*, by which
//! it can be found. In a script with no spaces, each pair of characters counts as a word.

use foldhash::HashSet;

const STOP_WORDS: &str = "a about all also an and any are as at be been but by can could did do does for from had has have \
    how i if in into is it its just me my no not of on or our please should so than that the their them then there these \
    they this to us was we were what when where which who why will with would you your";
/// How many words of a query are searched for.
const MAX_QUERY_TERMS: usize = 48;

/// The terms of a text, in lower case.
#[derive(Default)]
pub(super) struct Terms {
    pub words: Vec<String>,
    /// The parts of those words that have more than one.
    pub parts: Vec<String>,
}

impl Terms {
    pub(super) fn of(text: &str) -> Self {
        let mut terms = Terms::default();
        for word in text.split(|c: char| !c.is_alphanumeric()) {
            let chars: Vec<char> = word.chars().collect();
            for run in chars.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
                if is_unspaced(run[0]) {
                    terms.add_unspaced(run);
                } else {
                    terms.add_word(run);
                }
            }
        }
        terms
    }

    fn add_unspaced(&mut self, run: &[char]) {
        for pair in run.windows(2) {
            self.words.push(lower_case(pair));
        }
        // The last character stands alone too, so that every character starts a word.
        if let Some(&last) = run.last() {
            self.words.push(lower_case(&[last]));
        }
    }

    fn add_word(&mut self, word: &[char]) {
        self.words.push(lower_case(word));
        let mut start = 0;
        for index in 1..word.len() {
            if starts_part(word, index) {
                self.parts.push(lower_case(&word[start..index]));
                start = index;
            }
        }
        if start > 0 {
            self.parts.push(lower_case(&word[start..]));
        }
    }
}

/// Whether a part of `word` starts at `index`, which is not 0.
///
/// A capital starts one after a small letter, or before two. So `parseHTTPHeader` has three parts,
/// and `APIs` has one.
fn starts_part(word: &[char], index: usize) -> bool {
    if !word[index].is_uppercase() {
        return false;
    }
    let next_two = word.get(index + 1..index + 3);
    word[index - 1].is_lowercase()
        || next_two.is_some_and(|next| next.iter().all(|c| c.is_lowercase()))
}

fn lower_case(chars: &[char]) -> String {
    chars.iter().flat_map(|c| c.to_lowercase()).collect()
}

/// Whether `c` is of a script in which spaces do not mark each word.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{0e00}'..='\u{0eff}' // Thai and Lao
        | '\u{3005}' // the mark that repeats an ideograph
        | '\u{3040}'..='\u{30ff}' // hiragana and katakana
        | '\u{3400}'..='\u{9fff}' // ideographs
        | '\u{ac00}'..='\u{d7af}' // hangul
        | '\u{f900}'..='\u{faff}' // compatibility ideographs
        | '\u{ff66}'..='\u{ff9f}' // half-width katakana
    )
}

/// Returns the words of `text` and then the parts of its identifiers, in lower case.
pub(super) fn words(text: &str) -> Vec<String> {
    let Terms { mut words, parts } = Terms::of(text);
    words.extend(parts);
    words
}

/// Whether a word, or a phrase of one, says nothing about what a text is about. BM25 knows that
/// only in a large index.
pub(super) fn is_stop_word(word: &str) -> bool {
    STOP_WORDS
        .split_whitespace()
        .any(|stop| stop == word.trim_matches('"'))
}

/// Returns what to search for, each as a phrase of FTS5. Nothing in `query` is syntax.
pub(super) fn phrases(query: &str) -> Vec<String> {
    let mut words = words(query);
    // One character alone matches far too much, unless there is nothing else to search for.
    if !words.iter().all(|word| is_lone_character(word)) {
        words.retain(|word| !is_lone_character(word));
    }
    if words.len() > MAX_QUERY_TERMS {
        words.retain(|word| !is_stop_word(word));
    }
    let mut seen = HashSet::default();
    words.retain(|word| seen.insert(word.clone()));
    words
        .iter()
        .take(MAX_QUERY_TERMS)
        .map(|word| phrase(word))
        .collect()
}

fn phrase(word: &str) -> String {
    if is_lone_character(word) {
        // The index has it as the start of a pair.
        format!("\"{word}\"*")
    } else {
        format!("\"{word}\"")
    }
}

/// Whether `word` is one character of a script with no spaces.
fn is_lone_character(word: &str) -> bool {
    word.chars().count() == 1 && word.starts_with(is_unspaced)
}

#[cfg(test)]
mod tests {
    #[test]
    fn identifiers_and_unspaced_text_are_cut_up() {
        assert_eq!(
            super::words("parseHTTPHeader(max_len)").join(" "),
            "parsehttpheader max len parse http header"
        );
        assert_eq!(
            super::words("APIsの再試行").join(" "),
            "apis の再 再試 試行 行"
        );
    }
}
