//! Separates what a person asked from what the agent's runtime wrapped around it.

use super::Kind;

/// The marks that one agent's runtime puts on messages, besides the [`COMMON`] ones.
pub(super) struct Wrappers {
    /// A message that starts with one of these was written by no person, whatever follows.
    pub injected: &'static [&'static str],
    /// The elements that the runtime puts before or after a request.
    pub elements: &'static [&'static str],
    /// Finds what was typed in a message that has none of those left, if that is not all of it.
    pub typed: fn(&str) -> Option<String>,
}

/// What several runtimes, editors and hooks have taken from one another.
pub(super) const COMMON: Wrappers = Wrappers {
    injected: &[
        "<task-notification",
        "<teammate-message",
        "[Request interrupted by user",
    ],
    elements: &[
        "agentnote-memory",
        "environment_context",
        "hook_context",
        "ide_diagnostics",
        "ide_opened_file",
        "ide_selection",
        "system-reminder",
        "system_reminder",
    ],
    typed: |_| None,
};

/// Returns the request in `message`, or `None` if there is none, by the marks that runtimes share.
pub fn clean(message: &str) -> Option<String> {
    COMMON.clean(message)
}

impl Wrappers {
    /// Returns the request in `message`, or `None` if there is none. A message with nothing to
    /// strip is kept exactly.
    pub(super) fn clean(&self, message: &str) -> Option<String> {
        let mut text = message.trim();
        let elements = COMMON.elements.iter().chain(self.elements);
        while let Some(rest) = elements.clone().find_map(|name| strip_element(text, name)) {
            text = rest.trim();
        }
        let mut injected = COMMON.injected.iter().chain(self.injected);
        if text.is_empty() || injected.any(|start| text.starts_with(start)) {
            return None;
        }
        match (self.typed)(text) {
            Some(typed) if typed.is_empty() => None,
            Some(typed) => Some(typed),
            None if text == message.trim() => Some(message.to_owned()),
            None => Some(text.to_owned()),
        }
    }

    /// The event of a `message` in the user's place, which may or may not be a person's: a prompt
    /// without its wrappers, or a sign that the turn goes on.
    pub(super) fn event(&self, message: &str) -> Kind {
        match self.clean(message) {
            Some(prompt) => Kind::Prompt(prompt),
            None => Kind::Continue(finished_task(message)),
        }
    }
}

/// The subagent or the background command whose end `message` tells of.
pub(super) fn finished_task(message: &str) -> Option<String> {
    element(message, "task-id").map(str::to_owned)
}

/// The prompt of a turn that a person started by approving `plan`.
pub(super) fn plan_prompt(plan: &str) -> String {
    format!("Implement the following plan:\n\n{}", plan.trim())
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
