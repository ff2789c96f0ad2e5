//! An argument of a command, after the shell has expanded it.

/// How much is known of a word's value. A word made of parts is as vague as its vaguest part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value {
    /// The text is the value.
    #[default]
    Exact,
    /// The text is a pattern that the shell matches against file names, such as `src/*.rs`.
    Glob,
    /// Some part is known only when the command runs, such as `$1` or `$(date)`.
    Unknown,
    /// Some part is the content of a file, such as `$(cat notes.txt)`.
    FileContent,
}

/// An argument without its quotes. Parts of unknown value keep the spelling that they had.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Word {
    pub text: String,
    pub value: Value,
}

impl Word {
    pub fn new(text: impl Into<String>, value: Value) -> Word {
        Word {
            text: text.into(),
            value,
        }
    }

    pub fn exact(text: impl Into<String>) -> Word {
        Word::new(text, Value::Exact)
    }

    pub fn unknown(spelling: impl Into<String>) -> Word {
        Word::new(spelling, Value::Unknown)
    }

    /// Makes a word of text that stood outside quotes, where `*`, `?` and `[` make a glob.
    pub fn unquoted(text: impl Into<String>) -> Word {
        let mut word = Word::exact(text);
        if has_wildcard(&word.text) {
            word.value = Value::Glob;
        }
        word
    }

    pub fn is_exact(&self) -> bool {
        self.value == Value::Exact
    }

    /// Whether the text says all that there is to say: it is exact, or a glob.
    pub fn is_known(&self) -> bool {
        self.value <= Value::Glob
    }

    /// Adds the next part of the same argument.
    pub fn push(&mut self, part: &Word) {
        // In `"[id]"/*.ts` only some wildcards are active, which one pattern cannot say.
        let has_quoted_wildcard =
            self.has_quoted_wildcard_for(part) || part.has_quoted_wildcard_for(self);
        if has_quoted_wildcard {
            self.value = Value::Unknown;
        }
        self.text.push_str(&part.text);
        self.value = self.value.max(part.value);
    }

    /// Whether this word has a wildcard that stands for itself, while `other` has an active one.
    fn has_quoted_wildcard_for(&self, other: &Word) -> bool {
        other.value == Value::Glob && self.is_exact() && has_wildcard(&self.text)
    }

    /// The last name of the path that this word is: `git` for `/usr/bin/git` and for `git.exe`.
    pub fn program_name(&self) -> &str {
        let name = self.text.rsplit(['/', '\\']).next().unwrap_or(&self.text);
        name.strip_suffix(".exe").unwrap_or(name)
    }

    /// Expands `src/{a,b}.rs` to two words. Ranges, and several groups, give one unknown word.
    pub fn expand_braces(self) -> Vec<Word> {
        let Some((prefix, choices, suffix)) = only_brace_group(&self.text) else {
            return vec![Word::unknown(self.text)];
        };
        choices
            .split(',')
            .map(|choice| Word::new(format!("{prefix}{choice}{suffix}"), self.value))
            .collect()
    }
}

/// Whether `text` has a character that is special in a glob.
pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// What stands before, in and after the braces, if `text` has just one group of choices.
fn only_brace_group(text: &str) -> Option<(&str, &str, &str)> {
    /// Each choice copies the text, so a longer one could take much memory.
    const MAX_BYTES: usize = 1024;

    let (prefix, rest) = text.split_once('{')?;
    let (choices, suffix) = rest.split_once('}')?;
    let is_simple = text.len() <= MAX_BYTES && choices.contains(',') && !rest.contains('{');
    is_simple.then_some((prefix, choices, suffix))
}
