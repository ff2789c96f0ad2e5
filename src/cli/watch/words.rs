//! What `watch` says of a session, on the screen, in a line and in a desktop notification.

use crate::base::words::{harmless, one_line, span};
use crate::base::{clock, platform};
use crate::watch::{State, View};

/// Returns the tool that is at work and for how long it has been, or else the prompt.
pub(super) fn doing(view: &View) -> String {
    if let Some(tool) = view.open_tool() {
        let seconds = clock::now().duration_since(tool.started).as_secs();
        return format!("{} {} {}", span(seconds), tool.name, tool.target);
    }
    view.prompt.clone().unwrap_or_default()
}

/// Sends a desktop notification that a session has finished, or waits.
pub(super) fn notify(view: &View) {
    let what = if view.state == State::Done {
        "has finished"
    } else if view.guessed {
        "may be waiting"
    } else {
        "is waiting"
    };
    let title = format!("{} {what} in {}", view.agent, view.project_name());
    let body = one_line(&doing(view), 120);
    platform::notify(&harmless(&title), &harmless(&body));
}
