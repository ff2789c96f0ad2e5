//! What Codex puts in the user's place, and around what the user typed.

use std::path::Path;

use crate::agents::clean::Wrappers;
use crate::base::files;

/// The message that Codex sends when a person approves the plan that it has just proposed.
pub(super) const APPROVAL: &str = "Implement the plan.";

pub(super) const WRAPPERS: Wrappers = Wrappers {
    injected: &[
        "<subagent_notification",
        "<codex_internal_context",
        "<hook_prompt",
        "<turn_aborted",
        "<user_shell_command",
        "# AGENTS.md instructions for ",
    ],
    elements: &["user_instructions"],
    typed,
};

/// The editor's extension puts a list of open files before the request.
fn typed(text: &str) -> Option<String> {
    if !text.starts_with("# Context from my IDE setup:")
        && !text.starts_with("# Files mentioned by the user:")
    {
        return None;
    }
    let (_, rest) = text.split_once("\n## My request")?;
    let (_, request) = rest.split_once('\n')?;
    Some(request.trim().to_owned())
}

/// The plan that `message` points to, if a person approved one with a cleared context.
pub(super) fn attached_plan(message: &str) -> Option<String> {
    let path = message
        .strip_prefix("Read the approved plan at ")?
        .strip_suffix(" and implement it.")?;
    // A person can type such a message too, about a file that is not for sharing.
    let path = files::resolve(Path::new(path));
    let is_attachment =
        path.ends_with("approved-plan.md") && path.ancestors().nth(2)?.ends_with("attachments");
    if !is_attachment {
        return None;
    }
    std::fs::read_to_string(&path)
        .inspect_err(|error| log::warn!("an approved plan cannot be read: {error}"))
        .ok()
}

#[cfg(test)]
mod tests {
    use super::WRAPPERS;

    #[test]
    fn the_editors_context_is_no_part_of_the_request() {
        let message = "# Context from my IDE setup:\n\n## Open tabs:\n- a.rs\n\n\
                       ## My request for Codex:\nFix it\n";
        assert_eq!(WRAPPERS.clean(message).unwrap(), "Fix it");
    }
}
