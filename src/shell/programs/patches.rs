//! Programs that apply a patch.

use super::call::Call;
use crate::shell::facts::{Change, Reach};
use crate::shell::stream::Stream;
use crate::shell::word::Word;

/// The lines of `apply_patch`'s format that name a file, and what happens to that file.
const FILE_HEADERS: &[(&str, Change)] = &[
    ("*** Add File:", Change::Replaced),
    ("*** Update File:", Change::Edited),
    ("*** Delete File:", Change::Emptied),
    ("*** Move to:", Change::Imported),
];

/// `patch`, `git apply` or `git am`. Anyone may have written the patch, unless it is spelled out.
pub(super) fn unified(call: &mut Call<'_>) -> Stream {
    call.facts.may_reach(Reach::ImportsAnyFile);
    hold_added_lines(&call.input.text(), call);
    Stream::generated()
}

/// The editing tool that some agents call as a command, with the patch as argument or input.
pub(super) fn apply_patch(call: &mut Call<'_>) -> Stream {
    let source = match call.args.first() {
        Some(word) => Stream::from_word(word),
        None => call.input.clone(),
    };
    if source.sources().next().is_some() {
        call.facts.may_reach(Reach::ImportsAnyFile);
    } else if !source.is_literal() {
        call.facts.may_reach(Reach::AnyFile);
    }
    let patch = source.text();
    for line in patch.lines() {
        for &(header, change) in FILE_HEADERS {
            if let Some(path) = line.strip_prefix(header) {
                let target = call.target(&Word::exact(path.trim()));
                call.facts.change(target, change);
            }
        }
    }
    hold_added_lines(&patch, call);
    Stream::generated()
}

/// The other lines of a patch were in the file already, so they say nothing of who wrote them.
fn hold_added_lines(patch: &str, call: &mut Call<'_>) {
    let added: Vec<&str> = patch
        .lines()
        .filter_map(|line| line.strip_prefix('+'))
        .collect();
    call.facts.hold(&added.join("\n"));
}
