//! Splits text into terms: the names and words that two texts can be said to share.
//!
//! There is no dictionary and no guess at the language. Each script gets the simplest rule that
//! makes two forms of one word meet, and a script without a rule yields no words at all.

/// A name or a word, reduced to a hash that its other forms share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term(u64);

impl Term {
    const EMPTY: Term = Term(0xcbf2_9ce4_8422_2325);

    /// Returns this term with one more letter, by the FNV-1a step.
    fn with(self, letter: char) -> Term {
        Term((self.0 ^ u64::from(letter)).wrapping_mul(0x0100_0000_01b3))
    }

    /// Returns the term for the first `letters` letters of `text`, whatever their case.
    fn of(text: &str, letters: usize) -> Term {
        let mut term = Term::EMPTY;
        for letter in text.chars().take(letters) {
            term = term.with(lowercase(letter));
        }
        term
    }

    /// Returns the term for a file name or an identifier, which only matches as a whole.
    fn of_name(name: &str) -> Term {
        // The mark keeps the identifier `setUp` apart from the word "setup".
        Term::of(name, usize::MAX).with('/')
    }
}

/// What a term was in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Letters joined as prose never joins them: `upload.py`, `max_retries`, `retryCount`.
    Name,
    /// A word of prose, or one part of a name.
    Word,
    /// A run of letters in a script that has no rule here. It says something, and matches nothing.
    Unreadable,
}

/// The groups of letters that are split by different rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Script {
    /// Latin, Greek and Cyrillic letters, with the digits and `_` that identifiers add.
    Alphabet,
    Han,
    Katakana,
    Hangul,
    /// Spaces, punctuation and symbols; and hiragana, which mostly spells Japanese grammar.
    Separator,
    Other,
}

impl Script {
    fn of(letter: char) -> Script {
        match letter {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => Script::Alphabet,
            '\0'..='\u{bf}' | '×' | '÷' | '\u{3040}'..='\u{309f}' => Script::Separator,
            '\u{c0}'..='\u{52f}' | '\u{1e00}'..='\u{1fff}' => Script::Alphabet,
            '\u{3400}'..='\u{9fff}' | '々' => Script::Han,
            '\u{30a1}'..='\u{30fa}' | 'ー' => Script::Katakana,
            '\u{ac00}'..='\u{d7a3}' => Script::Hangul,
            _ if letter.is_alphabetic() => Script::Other,
            _ => Script::Separator,
        }
    }
}

/// Calls `visit` with each term of `text`, in order, repeats included.
pub fn scan(text: &str, visit: &mut impl FnMut(Kind, Term)) {
    let mut start = 0;
    let mut script = Script::Separator;
    for (at, letter) in text.char_indices() {
        let next = if letter == '.' || letter == '-' {
            script_of_joiner(script, &text.as_bytes()[at + 1..])
        } else {
            Script::of(letter)
        };
        if next != script {
            scan_run(script, &text[start..at], visit);
            start = at;
            script = next;
        }
    }
    scan_run(script, &text[start..], visit);
}

/// Returns the script of a dot or a hyphen: inside `pre-push.sh` they are part of the name.
fn script_of_joiner(before: Script, after: &[u8]) -> Script {
    if before == Script::Alphabet && after.first().is_some_and(u8::is_ascii_alphanumeric) {
        Script::Alphabet
    } else {
        Script::Separator
    }
}

fn scan_run(script: Script, run: &str, visit: &mut impl FnMut(Kind, Term)) {
    match script {
        Script::Alphabet => scan_alphabet(run, visit),
        Script::Han => scan_han(run, visit),
        // A loan word is written with or without its last long vowel: サーバー, サーバ.
        Script::Katakana => visit(Kind::Word, Term::of(run.trim_end_matches('ー'), usize::MAX)),
        // Korean adds particles and endings to a stem that most often has two syllables.
        Script::Hangul if has_letters(run, 2) => visit(Kind::Word, Term::of(run, 2)),
        Script::Hangul | Script::Separator => {}
        Script::Other => visit(Kind::Unreadable, Term::of(run, usize::MAX)),
    }
}

/// Yields each pair of neighbours, since Han has no spaces and most of its words are two long.
fn scan_han(run: &str, visit: &mut impl FnMut(Kind, Term)) {
    // Pronouns and particles of Chinese. A pair that holds one lies across two words.
    const PARTICLES: &str = "的了是在我你您他她它们們这這那吗嗎呢吧啊把被和也就都很还還个個请請";

    let mut previous = None;
    for letter in run.chars() {
        if PARTICLES.contains(letter) {
            previous = None;
            continue;
        }
        if let Some(previous) = previous {
            visit(Kind::Word, Term::EMPTY.with(previous).with(letter));
        }
        previous = Some(letter);
    }
}

/// Yields the words of a run such as `self.retryCount`, and the names that it holds.
fn scan_alphabet(run: &str, visit: &mut impl FnMut(Kind, Term)) {
    let bytes = run.as_bytes();
    let mut word_start = 0;
    let mut member_start = 0;
    let mut member_is_compound = false;
    for (at, &byte) in bytes.iter().enumerate() {
        if matches!(byte, b'.' | b'-' | b'_') {
            visit_word(&run[word_start..at], visit);
            word_start = at + 1;
            if byte == b'_' {
                member_is_compound = true;
                continue;
            }
            if member_is_compound {
                visit_name(&run[member_start..at], visit);
            }
            member_start = at + 1;
            member_is_compound = false;
        } else if byte.is_ascii_uppercase() && at > 0 && bytes[at - 1].is_ascii_lowercase() {
            visit_word(&run[word_start..at], visit);
            word_start = at;
            member_is_compound = true;
        }
    }
    visit_word(&run[word_start..], visit);
    if member_is_compound {
        visit_name(&run[member_start..], visit);
    }
    // A hyphen alone makes no name, because prose has "long-term" and "follow-up".
    if member_start > 0 && bytes.contains(&b'.') {
        visit_name(run, visit);
    }
}

fn visit_name(name: &str, visit: &mut impl FnMut(Kind, Term)) {
    // Shorter ones are abbreviations ("e.g", "z.B"), and a leading digit is a number or a version.
    if name.len() >= 4 && !name.starts_with(|first: char| first.is_ascii_digit()) {
        visit(Kind::Name, Term::of_name(name));
    }
}

fn visit_word(word: &str, visit: &mut impl FnMut(Kind, Term)) {
    // Longer words differ mostly in their endings: "configure", "configuration".
    const STEM_LETTERS: usize = 7;

    if !has_letters(word, 3) || word.starts_with(|first: char| first.is_ascii_digit()) {
        return;
    }
    visit(Kind::Word, Term::of(stem(word), STEM_LETTERS));
}

/// Drops the endings that European languages inflect: "retry", "retries" and "retried" meet.
fn stem(word: &str) -> &str {
    let mut stem = word;
    stem = without_ending(stem, "s");
    stem = without_ending(stem, "ing");
    stem = without_ending(stem, "ed");
    stem = without_ending(stem, "en");
    while let Some(shorter) = stem.strip_suffix(is_vowel)
        && is_long_enough_for_a_stem(shorter)
    {
        stem = shorter;
    }
    stem
}

fn without_ending<'a>(word: &'a str, ending: &str) -> &'a str {
    match word.strip_suffix(ending) {
        Some(shorter) if is_long_enough_for_a_stem(shorter) => shorter,
        _ => word,
    }
}

/// With fewer than four letters, words that have nothing in common would meet: "car", "care".
fn is_long_enough_for_a_stem(stem: &str) -> bool {
    has_letters(stem, 4)
}

/// Returns whether `word` has at least `count` letters.
fn has_letters(word: &str, count: usize) -> bool {
    // Most words of a diff start with ASCII, and need no decoding.
    match word.as_bytes().get(..count) {
        Some(start) => start.is_ascii() || word.chars().take(count).count() == count,
        None => false,
    }
}

fn is_vowel(letter: char) -> bool {
    match letter {
        'a' | 'e' | 'i' | 'o' | 'u' | 'y' => true,
        '\0'..='\u{7f}' => false,
        _ => "àáèéìíòóąęаеиоуыэюяйьії".contains(letter),
    }
}

fn lowercase(letter: char) -> char {
    if letter.is_ascii() {
        letter.to_ascii_lowercase()
    } else {
        letter.to_lowercase().next().unwrap_or(letter)
    }
}
