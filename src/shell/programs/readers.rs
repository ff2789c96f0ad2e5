//! Programs that only read, unless they are given certain options.

use super::call::Call;
use crate::shell::arguments::Arguments;
use crate::shell::facts::Mode;
use crate::shell::stream::Stream;
use crate::shell::target::Target;

/// Programs that print nothing.
const SILENT: &[&str] = &[
    ":", "true", "false", "test", "[", "sleep", "wait", "set", "shopt", "shift", "umask",
];

/// Programs that print something of their own, and write no file whatever their options.
const REPORTERS: &[&str] = &[
    "ls",
    "wc",
    "stat",
    "du",
    "df",
    "date",
    "cal",
    "seq",
    "expr",
    "basename",
    "dirname",
    "realpath",
    "readlink",
    "which",
    "whereis",
    "type",
    "whoami",
    "id",
    "uname",
    "hostname",
    "uptime",
    "nproc",
    "free",
    "ps",
    "pgrep",
    "lsof",
    "printenv",
    "diff",
    "cmp",
    "od",
    "hexdump",
    "strings",
    "md5sum",
    "md5",
    "sha1sum",
    "sha256sum",
    "shasum",
    "cksum",
    "jobs",
];

/// Programs that print the files that they are given, cut or rearranged. Each has the options that
/// take a value, which would otherwise be taken for files.
const FILTERS: &[(&str, &[&str])] = &[
    ("head", &["-n", "-c"]),
    ("tail", &["-n", "-c"]),
    ("cut", &["-d", "-f", "-c", "-b"]),
    ("nl", &["-b", "-w", "-s", "-v"]),
    ("paste", &["-d"]),
    ("column", &["-s", "-c"]),
    ("fold", &["-w"]),
    ("fmt", &["-w"]),
    ("expand", &["-t"]),
    ("unexpand", &["-t"]),
    ("comm", &[]),
    ("tac", &[]),
    ("rev", &[]),
    ("bat", &[]),
    ("less", &[]),
    ("more", &[]),
    ("zcat", &[]),
];

/// Returns the output of `name`, if it is one of the programs that this file knows.
pub(super) fn reader(name: &str, call: &mut Call<'_>) -> Option<Stream> {
    if SILENT.contains(&name) {
        return Some(Stream::default());
    }
    if REPORTERS.contains(&name) {
        return Some(Stream::generated());
    }
    if let Some((_, valued)) = FILTERS.iter().find(|(filter, _)| *filter == name) {
        let files = Arguments::split(call.args, valued).operands;
        return Some(call.read(&files).filtered());
    }
    let output = match name {
        "cat" => cat(call),
        "tr" => call.input.clone().filtered(),
        "grep" | "egrep" | "fgrep" | "rg" | "ag" => grep(call),
        "sort" => sort(call),
        "uniq" | "xxd" => filter_with_output_operand(call),
        "find" => find(call),
        "fd" | "fdfind" => reporter_unless(call, &["-x", "-X", "--exec", "--exec-batch"]),
        "tree" => reporter_unless(call, &["-o"]),
        "file" => reporter_unless(call, &["-C", "--compile"]),
        "env" if call.args.is_empty() => Stream::generated(),
        "command" => Stream::generated(),
        _ => return None,
    };
    Some(output)
}

fn cat(call: &mut Call<'_>) -> Stream {
    let files = Arguments::split(call.args, &[]).operands;
    let output = call.read(&files);
    let has_options = files.len() < call.args.len();
    if has_options {
        output.filtered()
    } else {
        output
    }
}

fn grep(call: &mut Call<'_>) -> Stream {
    const PATTERN: &[&str] = &["-e", "--regexp", "-f", "--file"];
    const SUMMARIES: &[&str] = &["-l", "-L", "-c", "-q", "--files", "--files-with-matches"];

    let valued = [
        PATTERN,
        &["-A", "-B", "-C", "-m", "-g", "--glob", "-t", "--type"],
    ]
    .concat();
    let mut arguments = Arguments::split(call.args, &valued);
    // ripgrep runs this program on each file.
    if arguments.has(&["--pre"]) {
        return call.may_write_anything();
    }
    if arguments.has(SUMMARIES) {
        return Stream::generated();
    }
    if !arguments.has(PATTERN) {
        arguments.take_operand();
    }
    let output = call.read(&arguments.operands).filtered();
    if output.pieces().is_empty() {
        // With no file and no input, it searches the current folder.
        return Stream::copy_of(Target::Unknown);
    }
    output
}

fn sort(call: &mut Call<'_>) -> Stream {
    const OUTPUT: &[&str] = &["-o", "--output"];

    let arguments = Arguments::split(call.args, &[OUTPUT, &["-k", "-t", "-S", "-T"]].concat());
    let sorted = call.read(&arguments.operands).filtered();
    let Some(file) = arguments.values(OUTPUT).last() else {
        return sorted;
    };
    let target = call.target(file);
    call.facts.write(target, &sorted, Mode::Truncate);
    Stream::default()
}

/// A filter that writes its second operand: `uniq IN OUT`.
fn filter_with_output_operand(call: &mut Call<'_>) -> Stream {
    let files = Arguments::split(call.args, &["-f", "-s", "-w", "-l"]).operands;
    if files.len() > 1 {
        return call.may_write_anything();
    }
    call.read(&files).filtered()
}

/// `find` without its `-exec` commands, which are walked like any other.
fn find(call: &mut Call<'_>) -> Stream {
    const WRITING_ACTIONS: &[&str] = &["-delete", "-execdir", "-ok", "-fprint", "-fls"];

    for word in call.args {
        if WRITING_ACTIONS
            .iter()
            .any(|action| word.text.starts_with(action))
        {
            return call.may_write_anything();
        }
    }
    Stream::generated()
}

fn reporter_unless(call: &mut Call<'_>, writing_options: &[&str]) -> Stream {
    if Arguments::split(call.args, &[]).has(writing_options) {
        return call.may_write_anything();
    }
    Stream::generated()
}
