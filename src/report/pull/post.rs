//! Puts a report in a pull request, in the place of the last one.

use anyhow::{Context, Result, anyhow};

use super::{Detail, Report};
use crate::base::error::{self, hint};
use crate::base::{files, platform};
use crate::report::forge::{Forge, Output, Refused};

const BEGIN: &str = "<!-- agentnote-begin -->";
const END: &str = "<!-- agentnote-end -->";
const COMMENT: &str = "<!-- agentnote-pr-report -->";

/// Posts `report`. If the token may not write and a job has a summary, it goes there, and a warning
/// is returned.
pub fn post(
    report: &Report,
    forge: &Forge,
    number: u64,
    mut output: Output,
    detail: Detail,
) -> Result<Option<String>> {
    let fitted = |above: &str, below: &str| {
        let room = forge
            .limit()
            .saturating_sub(above.chars().count() + below.chars().count());
        let text = report.to_markdown(Some(forge), detail, room);
        if text.chars().count() <= room {
            Ok([above, &text, below].concat())
        } else {
            Err(anyhow!("the description leaves no room for the report"))
                .context(hint("post it as a comment"))
        }
    };
    let client = forge.client()?;
    let mut warning = None;
    // Nothing can take text out of a commit message again.
    if output == Output::Description && client.commits_descriptions()? {
        output = Output::Comment;
        warning = Some("the report is a comment, since this repository makes commit messages from descriptions".to_owned());
        // An earlier report may be there.
        let cleared =
            client.edit_description(number, |description| Ok(without_report(description)));
        if let Err(error) = cleared
            && !error.is::<Refused>()
        {
            return Err(error);
        }
    }
    let posted = match output {
        Output::Description => client.edit_description(number, |description| {
            let (above, below) = around(description);
            fitted(&format!("{above}{BEGIN}\n"), &format!("\n{END}{below}"))
        }),
        Output::Comment => {
            client.put_comment(number, COMMENT, &fitted(&format!("{COMMENT}\n"), "")?)
        }
    };
    match (posted, platform::env_path("GITHUB_STEP_SUMMARY")) {
        (Err(refusal), Some(summary)) if refusal.is::<Refused>() => {
            files::append_lines(&summary, fitted("", "")?.as_bytes())?;
            Ok(Some(format!(
                "the report is in the job's summary: {}",
                error::causes(&refusal)
            )))
        }
        (posted, _) => posted.map(|()| warning),
    }
}

fn without_report(description: &str) -> String {
    if !description.contains(BEGIN) {
        return description.to_owned();
    }
    let (above, below) = around(description);
    format!("{}{below}", above.trim_end())
}

/// The author's text before and after the report. A marker counts only on a line of its own,
/// outside a code fence.
fn around(description: &str) -> (String, &str) {
    let mut begin = None;
    let mut found = None;
    for (event, span) in pulldown_cmark::Parser::new(description).into_offset_iter() {
        match event {
            pulldown_cmark::Event::Html(line) if line.trim() == BEGIN => begin = Some(span.start),
            pulldown_cmark::Event::Html(line) if line.starts_with(END) => {
                found = begin
                    .take()
                    .map(|begin| (begin, span.start + END.len()))
                    .or(found);
            }
            _ => {}
        }
    }
    // A fence that the author left open has swallowed the report that was added after it.
    let last = || {
        Some((
            description.rfind(BEGIN)?,
            description.trim_end().strip_suffix(END)?.len() + END.len(),
        ))
    };
    match found.or_else(|| last().filter(|(begin, _)| description[..*begin].ends_with('\n'))) {
        Some((begin, end)) => (description[..begin].to_owned(), &description[end..]),
        None if description.is_empty() => (String::new(), ""),
        None => (format!("{description}\n\n"), ""),
    }
}
