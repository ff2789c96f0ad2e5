//! Cuts text into the words that are indexed and searched for. Pure.

const STOP_WORDS: &str = "a about all also an and any are as at be been but by can could did do does for from had has have \
    how i if in into is it its just me my no not of on or our please should so than that the their them then there these \
    they this to us was we were what when where which who why will with would you your";
const MAX_QUERY_TERMS: usize = 48;

/// Scripts that are written without spaces.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}')
}

/// The words of `text` and then the parts of its identifiers, in lower case.
pub(super) fn words(text: &str) -> Vec<String> {
    words_and_parts(text).into_iter().flatten().collect()
}

/// The two apart. Unspaced text gives each pair of characters as a word.
pub(super) fn words_and_parts(text: &str) -> [Vec<String>; 2] {
    let mut words = Vec::new();
    let mut parts = Vec::new();
    for word in text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        let chars: Vec<char> = word.chars().collect();
        for run in chars.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            let lower = |chars: &[char]| {
                chars
                    .iter()
                    .flat_map(|c| c.to_lowercase())
                    .collect::<String>()
            };
            if is_unspaced(run[0]) {
                // The last character stands alone too, so that every character starts a word.
                words.extend(run.windows(2).chain([&run[run.len() - 1..]]).map(lower));
                continue;
            }
            // `parseHTTPHeader` has three parts.
            let starts_part = |at: &usize| {
                run[*at].is_uppercase()
                    && (run[at - 1].is_lowercase()
                        || run
                            .get(at + 1..at + 3)
                            .is_some_and(|next| next.iter().all(|c| c.is_lowercase())))
            };
            let cuts: Vec<usize> = [0]
                .into_iter()
                .chain((1..run.len()).filter(starts_part))
                .chain([run.len()])
                .collect();
            parts.extend(
                cuts.windows(2)
                    .filter(|_| cuts.len() > 2)
                    .map(|cut| lower(&run[cut[0]..cut[1]])),
            );
            words.push(lower(run));
        }
    }
    [words, parts]
}

/// Whether a word, or a phrase of one, says nothing about what a text is about. BM25 knows that
/// only in a large index.
pub(super) fn is_stop_word(word: &str) -> bool {
    STOP_WORDS
        .split_whitespace()
        .any(|stop| stop == word.trim_matches('"'))
}

/// What to search for, each as a phrase of FTS5. Nothing in `query` is syntax.
pub(super) fn phrases(query: &str) -> Vec<String> {
    let mut words = words(query);
    let is_single = |word: &String| word.chars().count() == 1 && word.starts_with(is_unspaced);
    if !words.iter().all(is_single) {
        words.retain(|word| !is_single(word));
    }
    if words.len() > MAX_QUERY_TERMS {
        words.retain(|word| !is_stop_word(word));
    }
    let mut seen = foldhash::HashSet::default();
    words.retain(|word| seen.insert(word.clone()));
    words
        .iter()
        .take(MAX_QUERY_TERMS)
        .map(|word| format!("\"{word}\"{}", if is_single(word) { "*" } else { "" }))
        .collect()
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
