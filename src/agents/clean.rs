//! Separates what a person asked from what the agent's runtime wrapped around it.

/// A message that starts with one of these was written by no person, whatever follows.
const INJECTED: &[&str] = &[
    "<task-notification",
    "<teammate-message",
    "<subagent_notification",
    "<system_notification",
    "<turn_aborted",
    "<local-command-std",
    "<bash-input",
    "<bash-std",
    "<user_shell_command",
    "[Request interrupted by user",
    "# AGENTS.md instructions for ",
];

/// Elements that runtimes, editors and hooks put before or after a request.
const WRAPPERS: &[&str] = &[
    "additional_data",
    "agentnote-memory",
    "attached_files",
    "current_datetime",
    "environment_context",
    "hook_context",
    "ide_diagnostics",
    "ide_opened_file",
    "ide_selection",
    "local-command-caveat",
    "session-start-hook",
    "session_context",
    "system-reminder",
    "system_reminder",
    "timestamp",
    "user-prompt-submit-hook",
    "user_instructions",
];

/// Returns the request in `message`, or `None` if there is none. A message with nothing to strip is
/// kept exactly.
pub fn clean(message: &str) -> Option<String> {
    let mut text = message.trim();
    while let Some(rest) = WRAPPERS.iter().find_map(|name| strip_element(text, name)) {
        text = rest.trim();
    }
    if text.is_empty() || INJECTED.iter().any(|start| text.starts_with(start)) {
        return None;
    }
    if text.starts_with("<command-")
        && let Some(name) = element(text, "command-name")
    {
        let arguments = element(text, "command-args").unwrap_or_default();
        return Some(
            format!("/{} {arguments}", name.trim_start_matches('/'))
                .trim_end()
                .to_owned(),
        );
    }
    if text.starts_with("<user_query>") {
        text = element(text, "user_query").unwrap_or(text);
    } else if text.starts_with("# Context from my IDE setup:")
        || text.starts_with("# Files mentioned by the user:")
    {
        let request = text
            .split_once("\n## My request")
            .and_then(|(_, rest)| rest.split_once('\n'));
        text = request.map_or(text, |(_, request)| request.trim());
    }
    Some(
        if text == message.trim() {
            message
        } else {
            text
        }
        .to_owned(),
    )
}

/// The text inside the first element called `name`.
pub(super) fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}

/// `text` without the element that it starts with, or that ends it on lines of its own.
fn strip_element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    if text
        .strip_prefix('<')
        .and_then(|rest| rest.strip_prefix(name))
        .is_some_and(|rest| rest.starts_with(['>', ' ']))
    {
        return Some(text.split_once(&format!("</{name}>"))?.1);
    }
    let body = text
        .strip_suffix('>')?
        .strip_suffix(name)?
        .strip_suffix("</")?;
    Some(body.rsplit_once(&format!("\n<{name}>"))?.0)
}

#[cfg(test)]
mod tests {
    use super::clean;

    #[test]
    fn wrappers_go_and_the_request_stays() {
        for message in [
            "<environment_context>\n<cwd>/x</cwd>\n</environment_context>\nFix it",
            "<ide_selection lines=\"2\">a</ide_selection> <hook_context>b</hook_context>\n\nFix it",
            "Fix it\n<system-reminder>Be brief</system-reminder>",
            "<timestamp>now</timestamp>\n<user_query>\nFix it\n</user_query>",
            "# Context from my IDE setup:\n\n## Open tabs:\n- a.rs\n\n## My request for the agent:\nFix it\n",
        ] {
            assert_eq!(clean(message).as_deref(), Some("Fix it"), "{message}");
        }
    }

    #[test]
    fn injected_messages_are_no_prompts() {
        for message in [
            "<task-notification>done</task-notification>\nRead the output file.",
            "<system-reminder>x</system-reminder>",
            "<teammate-message teammate_id=\"a\">hi</teammate-message>",
            " \n",
        ] {
            assert_eq!(clean(message), None, "{message}");
        }
    }

    #[test]
    fn a_slash_command_reads_as_typed() {
        let message = "<command-message>review</command-message>\n<command-name>/review</command-name>\n\
                       <command-args>12 --deep</command-args>";
        assert_eq!(clean(message).as_deref(), Some("/review 12 --deep"));
    }

    #[test]
    fn a_persons_own_markup_is_kept_exactly() {
        for message in [
            "<div>why?</div>\n",
            "What is <system-reminder>x</system-reminder>",
            "<hook_context> is what?",
        ] {
            assert_eq!(clean(message).as_deref(), Some(message));
        }
    }
}
