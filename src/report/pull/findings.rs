//! The parts of the Markdown that say what deserves a look, and what was checked. They are raw
//! HTML, in which users' text stays text.

use std::ops::RangeInclusive;

use super::escape::{html, url, url_path};
use crate::base::words::one_line;
use crate::explain::{Finding, Review, ReviewedPrompt};
use crate::repo::Oid;
use crate::report::Forge;

const MOST_FINDINGS: usize = 12;
const LINKS_PER_FINDING: usize = 4;
const MOST_COMMANDS: usize = 5;

/// Returns the list of findings. It is empty if there are none.
pub(super) fn section(review: &Review, forge: Option<&Forge>) -> String {
    if review.findings.is_empty() {
        return String::new();
    }
    let mut text = String::from("**Worth a look**\n\n<ul>\n");
    for finding in review.findings.iter().take(MOST_FINDINGS) {
        text += &format!("<li>{}</li>\n", item(review, finding, forge));
    }
    if review.findings.len() > MOST_FINDINGS {
        let more = review.findings.len() - MOST_FINDINGS;
        text += &format!("<li>And {more} more, in <code>git agentnote pr</code>.</li>\n");
    }
    text + "</ul>\n"
}

fn item(review: &Review, finding: &Finding, forge: Option<&Forge>) -> String {
    let mut text = html(&finding.sentence());
    for (index, place) in finding.places.iter().take(LINKS_PER_FINDING).enumerate() {
        let lines = place.start as u32..=place.end as u32;
        text += if index == 0 { ": " } else { ", " };
        text += &link(forge, place.commit, &place.path, Some(lines));
    }
    if finding.places.len() > LINKS_PER_FINDING {
        let more = finding.places.len() - LINKS_PER_FINDING;
        text += &format!(" and {more} more");
    }
    text += ".";
    if let Some((_, prompt)) = review.prompt(&finding.interaction)
        && !prompt.turn.prompt.is_empty()
    {
        text += &format!("<br><i>{}</i>", html(&prompt.reason.line(120)));
    }
    text
}

/// Returns the paragraph that says what the turn of `prompt` ran after its last edit, and how that
/// ended.
pub(super) fn ran_afterwards(prompt: &ReviewedPrompt) -> String {
    let all: Vec<_> = prompt.ran_afterwards().collect();
    let mut commands = Vec::new();
    for command in &all[all.len().saturating_sub(MOST_COMMANDS)..] {
        let text = html(&one_line(command.shown(), 100));
        commands.push(format!("<code>{text}</code> ({})", command.shown_end()));
    }
    let has_edited = prompt.turn.is_primary();
    let said = if !commands.is_empty() {
        let lead = if has_edited {
            "After its last edit"
        } else {
            "Ran"
        };
        format!("{lead}: {}", commands.join(", "))
    } else if has_edited && prompt.has_record_of_commands() {
        // That nothing ran can be said only where commands would have been recorded.
        "After its last edit: no build, test or script is on record".to_owned()
    } else {
        return String::new();
    };
    format!("<p><sub>{said}</sub></p>\n")
}

/// Names a file of `commit`, and its `lines` if they are known. With a forge, the name is a link.
pub(super) fn link(
    forge: Option<&Forge>,
    commit: Oid,
    path: &str,
    lines: Option<RangeInclusive<u32>>,
) -> String {
    let place = match &lines {
        Some(lines) if lines.start() < lines.end() => format!(":{}-{}", lines.start(), lines.end()),
        Some(lines) => format!(":{}", lines.start()),
        None => String::new(),
    };
    let label = format!("<code>{}{place}</code>", html(&one_line(path, 120)));
    match forge {
        Some(forge) => {
            let page = forge.file_page(commit, &url_path(path), lines);
            format!("<a href=\"{}\">{label}</a>", url(&page))
        }
        None => label,
    }
}
