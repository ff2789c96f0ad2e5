//! Guesses at text that is not shell: PowerShell, cmd, a tool's input, or a broken command.

use super::facts::{Facts, Reach};
use super::programs;
use super::target::{Context, Folder};
use super::word::Word;

/// Finds the places, programs and git commands in `text`, and takes it to write any file.
pub(super) fn facts_of(text: &str, context: &Context<'_>) -> Facts {
    let mut facts = Facts::default();
    facts.may_reach(Reach::AnyFile);
    facts.runs_other_program = true;
    let mut folder = Folder::at_start(context);
    // The text without its git commands, whose messages are written to no file.
    let mut held = String::new();
    for command in text.split_inclusive(separator_outside_quotes()) {
        let words = words_of(command);
        let Some((program, args)) = words.split_first() else {
            held.push_str(command);
            continue;
        };
        if program.program_name() != "git" {
            held.push_str(command);
        }
        facts.work += Facts::STEP;
        if facts.is_exhausted() {
            continue;
        }
        if program.text.starts_with(char::is_alphabetic) {
            facts.ran(program);
        }
        for word in args {
            facts.named(&folder, word);
        }
        match program.program_name().to_ascii_lowercase().as_str() {
            "cd" | "chdir" | "pushd" | "set-location" | "push-location" => {
                if let Some(word) = args.last() {
                    folder = folder.enter(word);
                    facts.entered(&folder);
                }
            }
            "git" => {
                programs::note_git_command(args, &folder, &mut facts);
            }
            _ => {}
        }
    }
    // The budget was for resolving paths. Holding the text once needs none.
    facts.work = 0;
    facts.hold_editor_script(&held);
    facts
}

/// Returns a test for the characters that end a command. It must see each character in turn.
fn separator_outside_quotes() -> impl FnMut(char) -> bool {
    let mut quotes = Quotes::default();
    move |character| quotes.is_bare(character) && matches!(character, ';' | '&' | '|' | '\n')
}

/// Splits at white space and at the punctuation of JSON. A backslash is part of a Windows path.
fn words_of(command: &str) -> Vec<Word> {
    let mut quotes = Quotes::default();
    let is_separator = |character: char| {
        quotes.is_bare(character) && (character.is_whitespace() || ";&|<>,(){}".contains(character))
    };
    let mut words = Vec::new();
    for text in command.split(is_separator) {
        // Of a JSON member such as `"path":"src/a.rs"`, only the value can be a place.
        let text = text.split_once("\":").map_or(text, |(_, value)| value);
        let text = text.trim_matches(['"', '\'']);
        if !text.is_empty() {
            words.push(Word::exact(text));
        }
    }
    words
}

/// Follows the quotes of a text, a character at a time.
#[derive(Default)]
struct Quotes {
    open: Option<char>,
}

impl Quotes {
    /// Takes the next character, and returns whether it is outside quotes and is no quote itself.
    fn is_bare(&mut self, character: char) -> bool {
        match self.open {
            Some(quote) if quote == character => self.open = None,
            Some(_) => {}
            None if matches!(character, '"' | '\'') => self.open = Some(character),
            None => return true,
        }
        false
    }
}
