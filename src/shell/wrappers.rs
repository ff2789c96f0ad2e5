//! Finds the commands that other commands run: `sudo CMD`, `xargs CMD`, `find -exec CMD`.

use super::arguments::Arguments;
use super::word::Word;

/// Returns the command that `program` runs for its caller, if it is a wrapper and has one.
pub(super) fn wrapped(program: &str, args: &[Word]) -> Option<Vec<Word>> {
    let command = match program {
        "builtin" | "nohup" | "noglob" | "setsid" => Arguments::split_leading(args, &[]).operands,
        "exec" => Arguments::split_leading(args, &["-a"]).operands,
        "nice" => Arguments::split_leading(args, &["-n"]).operands,
        "stdbuf" => Arguments::split_leading(args, &["-i", "-o", "-e"]).operands,
        "command" => unless_given(args, &[], &["-v", "-V"])?,
        "time" => unless_given(args, &["-f", "--format"], &["-o", "--output"])?,
        "env" => {
            let unsupported = ["-C", "--chdir", "-S", "--split-string"];
            without_assignments(unless_given(args, &["-u", "--unset"], &unsupported)?)
        }
        "sudo" | "doas" => {
            let valued = ["-u", "--user", "-g", "--group"];
            without_assignments(unless_given(args, &valued, &["-D", "--chdir", "-i"])?)
        }
        "timeout" | "gtimeout" => {
            let valued = ["-s", "--signal", "-k", "--kill-after"];
            let mut arguments = Arguments::split_leading(args, &valued);
            let _duration = arguments.take_operand();
            arguments.operands
        }
        "xargs" => run_by_xargs(args),
        _ => return None,
    };
    (!command.is_empty()).then_some(command)
}

/// Returns the command of `uv run CMD` and its like, which may also write files of their own.
pub(super) fn run_in_environment<'a>(program: &str, args: &'a [Word]) -> Option<&'a [Word]> {
    let (subcommand, command) = args.split_first()?;
    let runs = matches!(
        (program, subcommand.text.as_str()),
        ("uv" | "poetry" | "pipenv" | "pdm", "run") | ("bundle", "exec")
    );
    let has_options = command.first()?.text.starts_with('-');
    (runs && !has_options).then_some(command)
}

/// Splits the arguments of `find` into its own, and the commands that it runs on what it finds.
pub(super) fn split_find(args: &[Word]) -> (Vec<Word>, Vec<Vec<Word>>) {
    let mut own = Vec::new();
    let mut commands = Vec::new();
    let mut words = args.iter();
    while let Some(word) = words.next() {
        if word.text != "-exec" {
            own.push(word.clone());
            continue;
        }
        let command = words
            .by_ref()
            .take_while(|word| !matches!(word.text.as_str(), ";" | "+"));
        commands.push(command.map(|word| filled_in(word, "{}")).collect());
    }
    (own, commands)
}

/// The operands, unless an option is given that makes the wrapper do more than run them.
fn unless_given(args: &[Word], valued: &[&str], unsupported: &[&str]) -> Option<Vec<Word>> {
    let arguments = Arguments::split_leading(args, valued);
    (!arguments.has(unsupported)).then_some(arguments.operands)
}

fn without_assignments(words: Vec<Word>) -> Vec<Word> {
    words
        .into_iter()
        .skip_while(|word| word.text.contains('='))
        .collect()
}

/// The command of `xargs`, with unknown words where its input goes.
fn run_by_xargs(args: &[Word]) -> Vec<Word> {
    let valued = ["-I", "-n", "-P", "-L", "-d", "-s", "-E", "-a"];
    let arguments = Arguments::split_leading(args, &valued);
    if let Some(placeholder) = arguments.values(&["-I"]).last() {
        let words = arguments.operands.iter();
        return words
            .map(|word| filled_in(word, &placeholder.text))
            .collect();
    }
    let mut command: Vec<Word> = arguments
        .operands
        .iter()
        .map(|word| filled_in(word, "{}"))
        .collect();
    if command.is_empty() {
        command.push(Word::exact("echo"));
    }
    command.push(Word::unknown("{}"));
    command
}

/// `word` after a file's name has taken the place of `placeholder` in it.
fn filled_in(word: &Word, placeholder: &str) -> Word {
    if word.text.contains(placeholder) {
        Word::unknown(&word.text)
    } else {
        word.clone()
    }
}
