//! Puts a report in a pull request, in the place of the last one.

use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use pulldown_cmark::{Event, Parser};

use super::cut::Detail;
use super::report::Report;
use crate::base::error::{self, hint};
use crate::base::{files, platform};
use crate::report::forge::{Client, Forge, Refused};

/// The line before a report in a description.
const BEGIN: &str = "<!-- agentnote-begin -->";
/// The line after it.
const END: &str = "<!-- agentnote-end -->";
/// The first line of a comment that is a report.
const COMMENT: &str = "<!-- agentnote-pr-report -->";

/// Where in a pull request a report goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// In the description, below the author's text.
    Description,
    /// In a comment of its own.
    Comment,
}

impl FromStr for Output {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "description" => Ok(Output::Description),
            "comment" => Ok(Output::Comment),
            _ => Err("it must be description or comment"),
        }
    }
}

/// Posts `report` to pull request `number`. Returns a warning if it went elsewhere than `output`.
///
/// It goes to a comment if the description would end up in a commit's message. It goes to the job's
/// summary, if there is one, where the token may not write.
pub fn post(
    report: &Report,
    forge: &Forge,
    number: u64,
    mut output: Output,
    detail: Detail,
) -> Result<Option<String>> {
    let client = forge.client()?;
    let mut warning = None;
    // Nothing can take text out of a commit message again.
    if output == Output::Description && client.commits_descriptions()? {
        output = Output::Comment;
        warning = Some("the report is a comment, since this repository makes commit messages from descriptions".to_owned());
        remove_from_description(&client, number)?;
    }
    let posted = match output {
        Output::Description => client.edit_description(number, |description| {
            let AuthorsText { above, below } = AuthorsText::of(description);
            fit_between(
                &format!("{above}{BEGIN}\n"),
                &format!("\n{END}{below}"),
                report,
                forge,
                detail,
            )
        }),
        Output::Comment => {
            let body = fit_between(&format!("{COMMENT}\n"), "", report, forge, detail)?;
            client.put_comment(number, COMMENT, &body)
        }
    };
    let Err(error) = posted else {
        return Ok(warning);
    };
    if error.is::<Refused>()
        && let Some(summary) = platform::env_path("GITHUB_STEP_SUMMARY")
    {
        let body = fit_between("", "", report, forge, detail)?;
        files::append_lines(&summary, body.as_bytes())?;
        return Ok(Some(format!(
            "the report is in the job's summary: {}",
            error::causes(&error)
        )));
    }
    Err(error)
}

/// Whether a pull request's `description` seems to hold a report.
pub fn has_report(description: &str) -> bool {
    description.contains("agentnote-begin")
}

/// Returns `above`, as much of `report` as the forge's limit leaves room for, and `below`.
fn fit_between(
    above: &str,
    below: &str,
    report: &Report,
    forge: &Forge,
    detail: Detail,
) -> Result<String> {
    let taken = above.chars().count() + below.chars().count();
    let room = forge.limit().saturating_sub(taken);
    let text = report.to_markdown(Some(forge), detail, room);
    if text.chars().count() > room {
        return Err(anyhow!("the description leaves no room for the report"))
            .context(hint("post it as a comment"));
    }
    Ok(format!("{above}{text}{below}"))
}

/// Takes an earlier report out of a description, if there is one and the token may.
fn remove_from_description(client: &Client<'_>, number: u64) -> Result<()> {
    match client.edit_description(number, |description| Ok(without_report(description))) {
        Err(error) if error.is::<Refused>() => {
            log::warn!(
                "an earlier report may stay in the description: {}",
                error::causes(&error)
            );
            Ok(())
        }
        edited => edited,
    }
}

fn without_report(description: &str) -> String {
    if !description.contains(BEGIN) {
        return description.to_owned();
    }
    let AuthorsText { above, below } = AuthorsText::of(description);
    format!("{}{below}", above.trim_end())
}

/// What the author wrote in a description, around the place for the report.
struct AuthorsText<'a> {
    above: String,
    below: &'a str,
}

impl<'a> AuthorsText<'a> {
    /// Splits `description` at its report. With none, the place is at its end, after an empty line.
    fn of(description: &'a str) -> Self {
        match find_report(description).or_else(|| find_report_in_open_fence(description)) {
            Some(report) => AuthorsText {
                above: description[..report.start].to_owned(),
                below: &description[report.end..],
            },
            None if description.is_empty() => AuthorsText {
                above: String::new(),
                below: "",
            },
            None => AuthorsText {
                above: format!("{description}\n\n"),
                below: "",
            },
        }
    }
}

/// Returns the bytes of the last report, its markers included. A marker counts only on a line of
/// its own, outside a code fence.
fn find_report(description: &str) -> Option<Range<usize>> {
    let mut begin = None;
    let mut found = None;
    for (event, span) in Parser::new(description).into_offset_iter() {
        let Event::Html(line) = event else {
            continue;
        };
        if line.trim() == BEGIN {
            begin = Some(span.start);
        } else if line.starts_with(END)
            && let Some(begin) = begin.take()
        {
            found = Some(begin..span.start + END.len());
        }
    }
    found
}

/// Returns the bytes of a report at the very end. A fence that the author left open swallows the
/// report that is added after it, and hides it from [`find_report`].
fn find_report_in_open_fence(description: &str) -> Option<Range<usize>> {
    let begin = description.rfind(BEGIN)?;
    let trimmed = description.trim_end();
    if !trimmed.ends_with(END) || !description[..begin].ends_with('\n') {
        return None;
    }
    Some(begin..trimmed.len())
}
