//! What the programs that agents commonly run do to files.
//!
//! Each function here adds the effects of one [`Call`] to the facts, and returns its output. A
//! program that is missing costs only certainty: it is taken to write any file.

mod call;
mod editors;
mod files;
mod git;
mod inline;
mod patches;
mod print;
mod readers;
mod sed_script;

pub(super) use call::Call;
pub(super) use git::note_git_command;
pub(super) use print::joined;

use super::facts::Reach;
use super::stream::Stream;
use super::word::Word;

/// Adds the effects of `program` to the facts of `call`, and returns its output.
pub(super) fn run(program: &Word, call: &mut Call<'_>) -> Stream {
    let name = known_name(program);
    if !matches!(name, "echo" | "printf" | "git") {
        for word in call.args {
            call.facts.named(call.folder, word);
        }
    }
    // An interpreter is the same from any folder, such as `.venv/bin`.
    if let Some(language) = inline::Language::of(program.program_name()) {
        return inline::interpreter(language, call);
    }
    match name {
        "echo" => print::echo(call.args),
        "printf" => print::printf(call),
        "git" => git::git(call),
        "sed" | "gsed" => editors::sed(call),
        "awk" | "gawk" | "mawk" => editors::awk(call),
        "jq" | "yq" => editors::query(name, call),
        "sd" => editors::sd(call),
        "tee" => files::tee(call),
        "sponge" => files::sponge(call),
        "cp" => files::copy(call),
        "mv" => files::rename(call),
        "rm" | "unlink" => files::remove(call),
        "touch" => files::touch(call),
        "mktemp" => files::mktemp(call),
        "ln" | "install" | "rsync" | "scp" => files::import_to_last_operand(call),
        "curl" | "wget" => files::download(name, call),
        "tar" | "unzip" => files::archive(name, call),
        "patch" => patches::unified(call),
        "apply_patch" | "applypatch" => patches::apply_patch(call),
        "mkdir" | "rmdir" | "chmod" | "chown" | "chgrp" => {
            call.facts.may_reach(Reach::Metadata);
            Stream::default()
        }
        // Their arguments are messages for people, which may quote code.
        "gh" | "glab" | "jj" => call.may_write_anything(),
        _ => match readers::reader(name, call) {
            Some(output) => output,
            None => call.unknown_program(),
        },
    }
}

/// The name by which `program` may be looked up, or an empty one if it is the project's own.
///
/// `/usr/bin/test` is the `test` that we know, and `./test` or `scripts/install` is anything.
pub(super) fn known_name(program: &Word) -> &str {
    const SYSTEM_FOLDERS: &[&str] = &["/bin/", "/usr/", "/opt/homebrew/", "/nix/", "/mingw64/"];

    let is_on_path = !program.text.contains(['/', '\\']);
    let is_installed = SYSTEM_FOLDERS
        .iter()
        .any(|folder| program.text.starts_with(folder) && program.text.contains("/bin/"));
    if program.is_known() && (is_on_path || is_installed) {
        program.program_name()
    } else {
        ""
    }
}
