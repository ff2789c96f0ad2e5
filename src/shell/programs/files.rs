//! Programs that write, copy, move, remove or fetch whole files.

use super::call::Call;
use crate::shell::arguments::Arguments;
use crate::shell::facts::{Change, Mode, Reach};
use crate::shell::stream::Stream;
use crate::shell::target::{TEMPORARY_PREFIX, Target};
use crate::shell::word::Word;

const INTO_FOLDER: &[&str] = &["-t", "--target-directory"];

pub(super) fn tee(call: &mut Call<'_>) -> Stream {
    let arguments = Arguments::split(call.args, &[]);
    let mode = if arguments.has(&["-a", "--append"]) {
        Mode::Append
    } else {
        Mode::Truncate
    };
    for file in &arguments.operands {
        let target = call.target(file);
        call.facts.write(target, call.input, mode);
    }
    call.input.clone()
}

/// Like `tee`, but it prints nothing.
pub(super) fn sponge(call: &mut Call<'_>) -> Stream {
    tee(call);
    Stream::default()
}

pub(super) fn copy(call: &mut Call<'_>) -> Stream {
    copy_sources(call);
    Stream::default()
}

pub(super) fn rename(call: &mut Call<'_>) -> Stream {
    for source in copy_sources(call) {
        call.facts.change_tree(source, Change::Emptied);
    }
    Stream::default()
}

/// Notes what `cp` or `mv` writes, and returns the sources.
fn copy_sources(call: &mut Call<'_>) -> Vec<Target> {
    let mut arguments = Arguments::split(call.args, INTO_FOLDER);
    let folder_option = arguments.values(INTO_FOLDER).last().cloned();
    let has_folder_option = folder_option.is_some();
    let Some(destination) = folder_option.or_else(|| arguments.operands.pop()) else {
        return Vec::new();
    };
    let is_folder =
        has_folder_option || arguments.operands.len() > 1 || destination.text.ends_with(['/', '.']);
    let keeps_paths = arguments.has(&["--parents"]);

    let mut sources = Vec::new();
    for word in &arguments.operands {
        let source = call.target(word);
        let target = match name_in_folder(&destination, word) {
            Some(path) if is_folder && !keeps_paths => call.target(&path),
            _ => call.target(&destination),
        };
        // A file that this command wrote brings its content along: `gen > tmp && mv tmp file`.
        let content = call.facts.read(source.clone());
        call.facts.write(target.clone(), &content, Mode::Truncate);
        // Either may be a folder though nothing says so: `mv old_docs docs`, `mv notes.md docs`.
        call.facts.change_beneath(target, Change::Imported);
        sources.push(source);
    }
    sources
}

/// The path that `source` gets in `folder`, if its name is known.
fn name_in_folder(folder: &Word, source: &Word) -> Option<Word> {
    // For `src/.`, and on some systems for `src/`, the content is copied and not the folder.
    let name = source.text.rsplit('/').next()?;
    if !source.is_known() || matches!(name, "" | "." | "..") || name.starts_with(TEMPORARY_PREFIX) {
        return None;
    }
    let mut path = folder.clone();
    path.push(&Word::new(format!("/{name}"), source.value));
    Some(path)
}

pub(super) fn remove(call: &mut Call<'_>) -> Stream {
    for file in &Arguments::split(call.args, &[]).operands {
        let target = call.target(file);
        call.facts.change_tree(target, Change::Emptied);
    }
    Stream::default()
}

pub(super) fn touch(call: &mut Call<'_>) -> Stream {
    for file in &Arguments::split(call.args, &["-d", "-r", "-t"]).operands {
        let target = call.target(file);
        call.facts.change(target, Change::Emptied);
    }
    Stream::default()
}

/// Prints a name that stands for the new file, so that text can be followed through it.
pub(super) fn mktemp(call: &mut Call<'_>) -> Stream {
    // With a template or a folder, the file may be in a work tree.
    if call.args.iter().any(|word| word.text != "-d") {
        return call.may_write_anything();
    }
    call.facts.may_reach(Reach::Metadata);
    // The work so far differs from call to call, which makes the name unique.
    Stream::literal(&format!("{TEMPORARY_PREFIX}{}\n", call.facts.work))
}

/// `rsync`, `install` and their like, whose many options can make them write elsewhere too.
pub(super) fn import_to_last_operand(call: &mut Call<'_>) -> Stream {
    if let Some(destination) = Arguments::split(call.args, &[]).operands.last() {
        let target = call.target(destination);
        call.facts.change_tree(target, Change::Imported);
    }
    call.may_write_anything()
}

/// `curl` or `wget`. The server may be the project's own, so any file may change.
pub(super) fn download(name: &str, call: &mut Call<'_>) -> Stream {
    let output: &[&str] = if name == "curl" {
        &["-o", "--output"]
    } else {
        &["-O", "--output-document"]
    };
    let valued = [output, &["-X", "-H", "-d"]].concat();
    let arguments = Arguments::split(call.args, &valued);
    let downloaded = Stream::copy_of(Target::Unknown);
    for file in arguments.values(output).filter(|file| file.text != "-") {
        let target = call.target(file);
        call.facts.write(target, &downloaded, Mode::Truncate);
    }
    let is_named_by_url = if name == "curl" {
        arguments.has(&["-O", "--remote-name"])
    } else {
        !arguments.has(output)
    };
    if is_named_by_url {
        call.facts.may_reach(Reach::ImportsAnyFile);
    }
    call.facts.may_reach(Reach::AnyFile);
    downloaded
}

/// `tar` or `unzip`.
pub(super) fn archive(name: &str, call: &mut Call<'_>) -> Stream {
    let mut args = call.args.to_vec();
    if name == "tar"
        && let Some(first) = args.first_mut()
        && !first.text.starts_with('-')
    {
        // tar's first options need no dash: `tar xzf a.tgz`.
        first.text.insert(0, '-');
    }
    let arguments = Arguments::split(&args, &["-C", "-d"]);
    let (lists, extracts) = if name == "tar" {
        (
            arguments.has(&["-t", "--list"]),
            arguments.has(&["-x", "--extract"]),
        )
    } else {
        (arguments.has(&["-l", "-t"]), !arguments.has(&["-l", "-t"]))
    };
    if extracts {
        call.facts.may_reach(Reach::ImportsAnyFile);
    } else if !lists {
        call.facts.may_reach(Reach::AnyFile);
    }
    Stream::copy_of(Target::Unknown)
}
