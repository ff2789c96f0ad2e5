//! Tells a program's options from its operands, by the usual Unix rules.

use super::word::Word;

/// The little that must be known of a program's options to find its operands.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Syntax<'a> {
    /// Options that take a value, attached or in the next word: `-o FILE`, `--output=FILE`.
    pub valued: &'a [&'a str],
    /// Short options whose value, if any, is the rest of their word: sed's `-i.bak`.
    pub suffixed: &'a [&'a str],
    /// Whether all that follows the first operand is an operand, as after `sudo`.
    pub options_first: bool,
}

/// The arguments of one call of a program.
#[derive(Debug, Default)]
pub(super) struct Arguments {
    /// Each option with its dashes, and its value. `-rf` is there as `-r` and `-f`.
    options: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
}

impl Arguments {
    /// Splits the arguments of a program whose `valued` options take a value.
    pub fn split(words: &[Word], valued: &[&str]) -> Arguments {
        let syntax = Syntax {
            valued,
            ..Syntax::default()
        };
        Arguments::with_syntax(words, syntax)
    }

    /// Like [`Arguments::split`], for a program that takes no options after its first operand.
    pub fn split_leading(words: &[Word], valued: &[&str]) -> Arguments {
        let syntax = Syntax {
            valued,
            suffixed: &[],
            options_first: true,
        };
        Arguments::with_syntax(words, syntax)
    }

    pub fn with_syntax(words: &[Word], syntax: Syntax<'_>) -> Arguments {
        let mut arguments = Arguments::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if word.text == "--" {
                break;
            }
            if word.text.starts_with("--") {
                arguments.push_long(word, &mut words, syntax);
            } else if word.text.starts_with('-') && word.text != "-" {
                arguments.push_short(word, &mut words, syntax);
            } else {
                arguments.operands.push(word.clone());
                if syntax.options_first {
                    break;
                }
            }
        }
        arguments.operands.extend(words.cloned());
        arguments
    }

    /// Whether any of these options is given.
    pub fn has(&self, names: &[&str]) -> bool {
        self.options
            .iter()
            .any(|(name, _)| names.contains(&name.as_str()))
    }

    /// The values of these options, in the order given.
    pub fn values<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Word> {
        self.options
            .iter()
            .filter(|(name, _)| names.contains(&name.as_str()))
            .filter_map(|(_, value)| value.as_ref())
    }

    /// Removes the first operand and returns it, as for the pattern of `grep`.
    pub fn take_operand(&mut self) -> Option<Word> {
        if self.operands.is_empty() {
            return None;
        }
        Some(self.operands.remove(0))
    }

    fn push_long(&mut self, word: &Word, rest: &mut std::slice::Iter<Word>, syntax: Syntax<'_>) {
        let option = match word.text.split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(Word::new(value, word.value))),
            None if syntax.valued.contains(&word.text.as_str()) => {
                (word.text.clone(), rest.next().cloned())
            }
            None => (word.text.clone(), None),
        };
        self.options.push(option);
    }

    fn push_short(&mut self, word: &Word, rest: &mut std::slice::Iter<Word>, syntax: Syntax<'_>) {
        for (at, letter) in word.text.char_indices().skip(1) {
            let name = format!("-{letter}");
            let is_valued = syntax.valued.contains(&name.as_str());
            if !is_valued && !syntax.suffixed.contains(&name.as_str()) {
                self.options.push((name, None));
                continue;
            }
            let attached = &word.text[at + letter.len_utf8()..];
            let value = if !attached.is_empty() {
                Some(Word::new(attached, word.value))
            } else if is_valued {
                rest.next().cloned()
            } else {
                None
            };
            self.options.push((name, value));
            return;
        }
    }
}
