//! Lists the commands of a turn in its journals, each with how it ended.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::current::Current;
use super::digest::digest;
use super::journal::{CommandReturn, CommandRun, Entry};
use super::scene::{Scene, Workplace};
use crate::agents::{Call, Command};
use crate::base::words::one_line;
use crate::dialogue::CommandEnd;
use crate::note;
use crate::redact::Redactor;
use crate::repo::Repo;
use crate::shell::{Effect, Script};

/// How many characters of a command are kept.
const KEPT_CHARACTERS: usize = 200;

/// Journals in each of `places` that `turn` starts `command`. Returns the id that it has there, if
/// it is one that is listed.
pub(super) fn list(
    scene: &mut Scene<'_>,
    turn: &Current,
    places: &[Rc<Workplace>],
    call: &Call,
    command: &Command,
    script: &Script,
) -> Result<Option<String>> {
    if !command.is_listed || turn.is_forgotten || places.is_empty() {
        return Ok(None);
    }
    let listed = summary(
        call.own_id(),
        &call.tool,
        command,
        script,
        &scene.redactor(),
    );
    for place in places {
        let mut command = listed.clone();
        hide_text_for_elsewhere(&mut command, script, |file| is_recorded(&place.repo, file))?;
        let run = CommandRun {
            turn: turn.prompt.turn.clone(),
            command,
            call: digest(&call.id),
        };
        place
            .store
            .journals()
            .append(&scene.event.session, &[Entry::Command(run)])?;
    }
    Ok(Some(listed.id))
}

/// Journals that the tool of `call` has returned.
pub(super) fn end(
    scene: &mut Scene<'_>,
    turn: &Current,
    call: &Call,
    end: Option<CommandEnd>,
) -> Result<()> {
    if turn.is_forgotten {
        return Ok(());
    }
    let returned = CommandReturn {
        turn: turn.prompt.turn.clone(),
        call: digest(&call.id),
        end,
    };
    scene.append_everywhere(turn, Entry::CommandEnd(returned))?;
    Ok(())
}

/// What a note may have of a `command` for `tool`, whose call has this id.
pub(super) fn summary(
    call: Option<&str>,
    tool: &str,
    command: &Command,
    script: &Script,
    redactor: &Redactor,
) -> note::Command {
    let programs = if command.is_posix {
        script.programs().join(", ")
    } else {
        tool.to_owned()
    };
    let text = match before_here_document(&command.text) {
        Some(start) => redactor.redact(start) + " …",
        None => redactor.redact(&command.text),
    };
    note::Command {
        after_last_edit: command.is_listed && script.runs_other_program(),
        ..note::Command::new(
            call,
            one_line(&text, KEPT_CHARACTERS),
            one_line(&redactor.redact(&programs), KEPT_CHARACTERS),
        )
    }
}

/// Leaves of `command` only its programs, if its `script` has text for a file that no commit here
/// can hold, as `echo KEY=1 >> .env` has.
pub(super) fn hide_text_for_elsewhere(
    command: &mut note::Command,
    script: &Script,
    mut is_recorded: impl FnMut(&Path) -> Result<bool>,
) -> Result<()> {
    for file in script.written_paths() {
        let has_text = matches!(script.effect_on(&file), Effect::Spelled | Effect::Edited);
        if has_text && !is_recorded(&file)? {
            command.text = format!("{} …", command.programs);
        }
    }
    Ok(())
}

/// Whether `file` is in the work tree of `repo`, and not ignored.
pub(super) fn is_recorded(repo: &Repo, file: &Path) -> Result<bool> {
    match repo.relative(file) {
        Some(path) => Ok(!repo.is_ignored(&path)?),
        None => Ok(false),
    }
}

/// The lines of `command` up to its first here-document, if it has one. That is the text of a file,
/// and perhaps of one that is never committed.
fn before_here_document(command: &str) -> Option<&str> {
    let start = command.find("<<")?;
    let line_end = start + command[start..].find('\n')?;
    Some(&command[..line_end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_here_document_is_left_out() {
        let command = "cd x\ncat > notes.txt <<'EOF'\nMy salary\nEOF";
        assert_eq!(
            before_here_document(command),
            Some("cd x\ncat > notes.txt <<'EOF'")
        );
    }
}
