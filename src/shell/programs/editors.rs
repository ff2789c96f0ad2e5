//! Programs that run a script over files, and either print the result or put it in place.

use super::call::Call;
use super::sed_script;
use crate::shell::arguments::{Arguments, Syntax};
use crate::shell::facts::{Change, Mode, Reach};
use crate::shell::stream::{Piece, Stream};
use crate::shell::target::Target;
use crate::shell::word::{Value, Word};

/// One run of an editor.
pub(super) struct Edit<'a> {
    pub script: Word,
    pub files: &'a [Word],
    pub is_in_place: bool,
    /// What is added to a file's name for a copy of it as it was: `.bak` for `sed -i.bak`.
    pub backup_suffix: Option<&'a Word>,
}

impl<'a> Edit<'a> {
    fn new(script: Word, files: &'a [Word], is_in_place: bool) -> Edit<'a> {
        Edit {
            script,
            files,
            is_in_place,
            backup_suffix: None,
        }
    }

    /// Notes what the edit writes, and returns what it prints.
    pub fn run(&self, call: &mut Call<'_>) -> Stream {
        let inserts_file = self.script.value == Value::FileContent;
        if !self.is_in_place {
            let mut output = call.read(self.files).filtered();
            output.append(Stream::of(Piece::EditorScript(
                self.script.text.as_str().into(),
            )));
            if inserts_file {
                output.append(Stream::copy_of(Target::Unknown));
            }
            return output;
        }

        call.facts.may_reach(Reach::Metadata);
        call.facts.hold_editor_script(&self.script.text);
        let change = if inserts_file {
            Change::Imported
        } else {
            Change::Edited
        };
        for file in self.files {
            let target = call.target(file);
            if let Some(suffix) = self.backup_suffix
                && file.is_known()
            {
                let mut name = file.clone();
                name.push(suffix);
                let backup = call.target(&name);
                let content = call.facts.read(target.clone());
                call.facts.write(backup, &content, Mode::Truncate);
            }
            call.facts.change(target, change);
        }
        Stream::default()
    }
}

/// The values of `options` as one script, or else the first operand, which is then removed.
pub(super) fn take_script(arguments: &mut Arguments, options: &[&str]) -> Word {
    if !arguments.has(options) {
        return arguments.take_operand().unwrap_or_default();
    }
    let mut script = Word::default();
    for line in arguments.values(options) {
        script.text.push_str(&line.text);
        script.text.push('\n');
        script.value = script.value.max(line.value);
    }
    script
}

pub(super) fn sed(call: &mut Call<'_>) -> Stream {
    const IN_PLACE: &[&str] = &["-i", "-I", "--in-place"];
    const SYNTAX: Syntax<'_> = Syntax {
        valued: &["-e", "--expression", "-f", "--file", "-l"],
        suffixed: &["-i", "-I"],
        options_first: false,
    };

    let mut arguments = Arguments::with_syntax(call.args, SYNTAX);
    let is_in_place = arguments.has(IN_PLACE);
    let mut suffix = arguments.values(IN_PLACE).last().cloned();
    // BSD sed takes the suffix as a word of its own: `sed -i '' s/a/b/ f`, `sed -i .bak ...`.
    if is_in_place && suffix.is_none() && arguments.operands.first().is_some_and(is_bsd_suffix) {
        suffix = arguments.take_operand();
    }

    let mut script = take_script(&mut arguments, &["-e", "--expression", "-f", "--file"]);
    let effects = sed_script::side_effects(&script.text);
    if effects.writes_files || !script.is_known() || arguments.has(&["-f", "--file"]) {
        call.facts.may_reach(Reach::AnyFile);
    }
    if effects.reads_files && script.is_known() && !arguments.has(&["-f", "--file"]) {
        script.value = Value::FileContent;
    }
    let mut edit = Edit::new(script, &arguments.operands, is_in_place);
    edit.backup_suffix = suffix.as_ref().filter(|suffix| !suffix.text.is_empty());
    edit.run(call)
}

fn is_bsd_suffix(word: &Word) -> bool {
    word.text.is_empty() || matches!(word.text.as_str(), ".bak" | ".orig" | ".tmp" | ".old" | "~")
}

pub(super) fn awk(call: &mut Call<'_>) -> Stream {
    let valued = ["-F", "-v", "-f", "-i", "--include"];
    let mut arguments = Arguments::split_leading(call.args, &valued);
    let is_in_place = arguments
        .values(&["-i", "--include"])
        .any(|library| library.text == "inplace");
    let mut script = take_script(&mut arguments, &["-f"]);
    if arguments.has(&["-f"]) || !script.is_known() || awk_has_side_effects(&script.text) {
        call.facts.may_reach(Reach::AnyFile);
    }
    // Text to insert often comes in a variable: `awk -v line='import os' ...`.
    for variable in arguments.values(&["-v"]) {
        script.text.push('\n');
        script.push(variable);
    }
    Edit::new(script, &arguments.operands, is_in_place).run(call)
}

/// Whether an awk program may run a command or redirect its output. In `NR > 5` it does not.
fn awk_has_side_effects(program: &str) -> bool {
    let unescaped = program.replace("\\\\", "").replace("\\\"", "");
    let outside_strings: String = unescaped.split('"').step_by(2).collect();
    if program.contains("system") || program.contains("getline") {
        return true;
    }
    outside_strings.split([';', '}', '\n']).any(|statement| {
        let printed = statement.split_once("print");
        printed.is_some_and(|(_, rest)| rest.contains(['>', '|']))
    })
}

/// `jq` or `yq`.
pub(super) fn query(name: &str, call: &mut Call<'_>) -> Stream {
    // These options take a name and a value. Neither is a file, and the value may be written.
    let mut variables = Word::default();
    let mut args = Vec::new();
    let mut words = call.args.iter();
    while let Some(word) = words.next() {
        if !matches!(word.text.as_str(), "--arg" | "--argjson") {
            args.push(word.clone());
        } else if let Some(value) = words.nth(1) {
            variables.text.push('\n');
            variables.push(value);
        }
    }

    let mut arguments = Arguments::split(&args, &["--indent", "-o", "-p"]);
    let mut script = take_script(&mut arguments, &[]);
    if name == "yq" && matches!(script.text.as_str(), "e" | "eval") {
        script = take_script(&mut arguments, &[]);
    }
    script.push(&variables);
    let is_in_place = arguments.has(&["-i", "--inplace", "--in-place"]);
    Edit::new(script, &arguments.operands, is_in_place).run(call)
}

/// `sd OLD NEW FILES`, which edits in place if it is given files.
pub(super) fn sd(call: &mut Call<'_>) -> Stream {
    let mut arguments = Arguments::split(call.args, &["-f", "--flags", "-n"]);
    let _pattern = arguments.take_operand();
    let replacement = take_script(&mut arguments, &[]);
    let is_in_place = !arguments.operands.is_empty() && !arguments.has(&["-p", "--preview"]);
    Edit::new(replacement, &arguments.operands, is_in_place).run(call)
}
