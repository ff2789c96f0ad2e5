//! Programs in Python, JavaScript, Ruby or Perl that stand in the command itself.
//!
//! They are not parsed. One that has a call that writes is taken to edit the files that it names
//! in strings, and any of them may write other files too.

use super::call::Call;
use super::editors::{Edit, take_script};
use crate::shell::arguments::{Arguments, Syntax};
use crate::shell::facts::{Change, Reach};
use crate::shell::stream::Stream;
use crate::shell::word::Word;

/// Signs that a program writes a file: calls, and the modes that a file is opened with.
const WRITES: &[&str] = &[
    ".write_text(",
    ".write_bytes(",
    "writeFile",
    "appendFile",
    "createWriteStream",
    "File.write",
    "IO.write",
    "Bun.write",
    "inplace=True",
];
const WRITE_MODES: &[&str] = &[
    "w", "wb", "wt", "w+", "a", "ab", "a+", "r+", "rb+", "r+b", "x", ">", ">>",
];

/// Signs that a program copies or moves files, so that their text is not its own.
const COPIES: &[&str] = &[
    "shutil.",
    "copyFile",
    "cpSync",
    "FileUtils.",
    "rename(",
    "renameSync(",
];

/// How many strings of a program are taken for paths.
const MAX_PATHS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
}

impl Language {
    /// The language that `program` runs. A version may follow its name, as in `python3.12`.
    pub fn of(program: &str) -> Option<Language> {
        match program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') {
            "python" | "py" => Some(Language::Python),
            "node" | "nodejs" | "bun" => Some(Language::JavaScript),
            "ruby" => Some(Language::Ruby),
            "perl" => Some(Language::Perl),
            _ => None,
        }
    }

    /// The options whose value is a program.
    fn program_options(self) -> &'static [&'static str] {
        match self {
            Language::Python => &["-c"],
            Language::JavaScript => &["-e", "--eval", "-p", "--print"],
            Language::Ruby => &["-e"],
            Language::Perl => &["-e", "-E"],
        }
    }

    /// Whether `-p`, `-n` and `-i` make the interpreter work like sed.
    fn has_line_loop(self) -> bool {
        matches!(self, Language::Ruby | Language::Perl)
    }
}

pub(super) fn interpreter(language: Language, call: &mut Call<'_>) -> Stream {
    let syntax = Syntax {
        valued: language.program_options(),
        suffixed: &["-i", "-M", "-m", "-I", "-F", "-C", "-r", "-W", "-X"],
        options_first: true,
    };
    let mut arguments = Arguments::with_syntax(call.args, syntax);
    let reads_program = arguments
        .operands
        .first()
        .is_none_or(|word| word.text == "-");
    let program = if arguments.has(language.program_options()) {
        take_script(&mut arguments, language.program_options())
    } else if reads_program && !arguments.has(&["-m"]) {
        Word::exact(call.input.text())
    } else {
        return call.unknown_program();
    };

    if language.has_line_loop() && arguments.has(&["-p", "-n", "-i"]) {
        if ["open", "system", "`", "File", "unlink", "rename"]
            .iter()
            .any(|sign| program.text.contains(sign))
        {
            call.facts.may_reach(Reach::AnyFile);
        }
        let edit = Edit {
            script: program,
            files: &arguments.operands,
            is_in_place: arguments.has(&["-i"]),
            backup_suffix: arguments.values(&["-i"]).last(),
        };
        return edit.run(call);
    }

    call.facts.hold_editor_script(&program.text);
    note_written_files(&program.text, call);
    call.unknown_program()
}

fn note_written_files(program: &str, call: &mut Call<'_>) {
    let strings = short_strings(program);
    let change = if COPIES.iter().any(|sign| program.contains(sign)) {
        Change::Imported
    } else if WRITES.iter().any(|sign| program.contains(sign))
        || strings.iter().any(Quoted::is_write_mode)
    {
        Change::Edited
    } else {
        return;
    };
    for string in strings
        .iter()
        .filter(|string| string.may_be_path())
        .take(MAX_PATHS)
    {
        let word = Word::exact(string.text);
        call.facts.named(call.folder, &word);
        if !string.is_only_read() {
            let target = call.target(&word);
            call.facts.change(target, change);
        }
    }
}

/// A string in a program, with the rest of its line.
struct Quoted<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

impl Quoted<'_> {
    /// Whether this is the `'w'` of `open(path, 'w')`.
    fn is_write_mode(&self) -> bool {
        WRITE_MODES.contains(&self.text) && self.before.contains("open")
    }

    fn may_be_path(&self) -> bool {
        let is_path_character =
            |next: char| next.is_alphanumeric() || "/._-+@[]()~: ".contains(next);
        let has_path_form =
            self.text.contains(['/', '.']) || self.text.starts_with(char::is_uppercase);
        has_path_form
            && self.text.contains(char::is_alphanumeric)
            && self.text.chars().all(is_path_character)
    }

    /// Whether the file is plainly read here, as in `open('a')` or `Path('a').read_text()`.
    fn is_only_read(&self) -> bool {
        let after = self.after.trim_start_matches([',', ' ']);
        let opens_to_read = [")", "'r'", "\"r\"", "'rb'", "\"rb\"", "encoding"]
            .iter()
            .any(|next| after.starts_with(next));
        (self.before.ends_with("open(") && opens_to_read)
            || self.before.ends_with("readFileSync(")
            || self.before.ends_with("require(")
            || self.before.ends_with("File.read(")
            || after.starts_with(").read_")
    }
}

/// The strings that open and close on one line.
fn short_strings(program: &str) -> Vec<Quoted<'_>> {
    /// How much of a line before a string is kept. A minified program is one long line.
    const LOOK_BACK: usize = 200;

    let mut strings = Vec::new();
    for line in program.lines() {
        let mut rest = line;
        while let Some(open) = rest.find(['\'', '"', '`']) {
            let quote = &rest[open..=open];
            let Some((text, after)) = rest[open + 1..].split_once(quote) else {
                break;
            };
            let start = line.len() - rest.len() + open;
            let before = &line[line.ceil_char_boundary(start.saturating_sub(LOOK_BACK))..start];
            strings.push(Quoted {
                before,
                text,
                after,
            });
            rest = after;
        }
    }
    strings
}
