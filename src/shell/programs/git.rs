//! What git's commands do to a work tree.

use super::call::Call;
use super::{files, patches};
use crate::shell::arguments::Arguments;
use crate::shell::facts::{Change, Facts, GitCommand, Mode, Reach};
use crate::shell::stream::Stream;
use crate::shell::target::{Folder, Target};
use crate::shell::word::{Word, has_wildcard};

/// Commands that only read.
const READERS: &[&str] = &[
    "status",
    "log",
    "diff",
    "show",
    "blame",
    "annotate",
    "grep",
    "shortlog",
    "describe",
    "ls-files",
    "ls-tree",
    "ls-remote",
    "cat-file",
    "rev-parse",
    "rev-list",
    "merge-base",
    "name-rev",
    "show-ref",
    "show-branch",
    "for-each-ref",
    "diff-tree",
    "diff-files",
    "diff-index",
    "range-diff",
    "cherry",
    "check-ignore",
    "check-attr",
    "count-objects",
    "var",
    "version",
    "help",
];

/// Commands that change the repository at most, and leave the work tree alone.
const BOOKKEEPERS: &[&str] = &[
    "add",
    "branch",
    "tag",
    "remote",
    "fetch",
    "reflog",
    "notes",
    "update-ref",
    "update-index",
    "symbolic-ref",
    "init",
    "gc",
];

/// Commands that put text from commits into the work tree.
const IMPORTERS: &[&str] = &[
    "checkout",
    "switch",
    "restore",
    "stash",
    "merge",
    "pull",
    "rebase",
    "reset",
    "cherry-pick",
    "revert",
    "bisect",
    "worktree",
    "submodule",
    "subtree",
    "clone",
    "sparse-checkout",
    "read-tree",
    "checkout-index",
    "merge-file",
];

/// Adds the git command with these arguments to the facts. Returns the folder that it runs in, and
/// its words from the subcommand on.
pub(in crate::shell) fn note_git_command<'a>(
    args: &[Word],
    folder: &Folder<'a>,
    facts: &mut Facts,
) -> (Folder<'a>, Vec<Word>) {
    let valued = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];
    let arguments = Arguments::split_leading(args, &valued);
    let mut folder = folder.clone();
    for word in arguments.values(&["-C", "--work-tree"]) {
        facts.work += Facts::STEP;
        if facts.is_exhausted() {
            break;
        }
        folder = folder.enter(word);
        facts.entered(&folder);
    }
    if let Some((name, args)) = arguments.operands.split_first() {
        let start = folder.context.cwd;
        facts.git_commands.push(GitCommand {
            name: name.text.clone(),
            args: args.iter().map(|word| word.text.clone()).collect(),
            folder: folder.path.as_deref().unwrap_or(start).to_owned(),
        });
    }
    (folder, arguments.operands)
}

pub(super) fn git(call: &mut Call<'_>) -> Stream {
    let (folder, words) = note_git_command(call.args, call.folder, call.facts);
    let Some((name, args)) = words.split_first() else {
        return Stream::generated();
    };
    for word in &Arguments::split(args, &["-m", "--message"]).operands {
        call.facts.named(&folder, word);
    }
    let mut call = Call {
        args,
        input: call.input,
        folder: &folder,
        facts: call.facts,
    };
    subcommand(&name.text, &mut call)
}

fn subcommand(name: &str, call: &mut Call<'_>) -> Stream {
    let arguments = Arguments::split(call.args, &["-m", "--message", "--output"]);
    if READERS.contains(&name) {
        return reader(name, &arguments, call);
    }
    if only_looks(name, &arguments) {
        return Stream::generated();
    }
    if BOOKKEEPERS.contains(&name) || spares_work_tree(name, &arguments) {
        call.facts.may_reach(Reach::Metadata);
        return Stream::generated();
    }
    match name {
        "mv" => files::rename(call),
        "rm" => {
            for word in &arguments.operands {
                // Git expands a wildcard itself, and lets it match a slash.
                let target = if has_wildcard(&word.text) {
                    Target::Unknown
                } else {
                    call.target(word)
                };
                call.facts.change_tree(target, Change::Emptied);
            }
            Stream::generated()
        }
        "apply" | "am" => patches::unified(call),
        _ if IMPORTERS.contains(&name) => {
            call.facts.may_reach(Reach::ImportsAnyFile);
            Stream::generated()
        }
        // `commit` and `push` run hooks, and an alias can be anything.
        _ => call.may_write_anything(),
    }
}

fn reader(name: &str, arguments: &Arguments, call: &mut Call<'_>) -> Stream {
    // These print the text of files: `git show REV:path`, or the lines of a diff.
    let output = if matches!(name, "show" | "cat-file" | "diff" | "grep") {
        Stream::copy_of(Target::Unknown)
    } else {
        Stream::generated()
    };
    let Some(file) = arguments.values(&["--output"]).last() else {
        return output;
    };
    let target = call.target(file);
    call.facts.write(target, &output, Mode::Truncate);
    Stream::default()
}

/// Whether a command that can change things is only asked to list or to check.
fn only_looks(name: &str, arguments: &Arguments) -> bool {
    let action = arguments.operands.first().map(|word| word.text.as_str());
    match name {
        "stash" | "worktree" | "submodule" => matches!(action, Some("list" | "show" | "status")),
        "remote" | "reflog" | "notes" => matches!(action, None | Some("show" | "list" | "get-url")),
        "branch" | "tag" => action.is_none() || arguments.has(&["-l", "--list", "--contains"]),
        "config" => arguments.operands.len() <= 1 && !arguments.has(&["--unset", "-e", "--edit"]),
        "apply" => arguments.has(&["--check", "--stat"]) && !arguments.has(&["--apply"]),
        _ => false,
    }
}

/// Whether a command that can write files is given options with which it does not.
fn spares_work_tree(name: &str, arguments: &Arguments) -> bool {
    match name {
        // A new branch that starts at the current commit.
        "checkout" | "switch" => {
            arguments.has(&["-b", "-c"])
                && !arguments.has(&["-f", "--force", "--discard-changes"])
                && arguments.operands.len() == 1
        }
        "reset" => !arguments.has(&["--hard", "--merge", "--keep"]),
        "restore" => arguments.has(&["-S", "--staged"]) && !arguments.has(&["-W", "--worktree"]),
        "rm" | "apply" => arguments.has(&["--cached"]),
        "config" => !arguments.has(&["-f", "--file"]),
        _ => false,
    }
}
