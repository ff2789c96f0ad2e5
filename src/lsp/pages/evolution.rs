//! The page with each change to some lines, as `log -L` tells it.

use std::ops::Range;

use anyhow::{Context, Result};

use super::page::Page;
use crate::attribution::{Text, Trace};
use crate::explain::{self, Answer, Chapter, Filter, Maker, Part, Reader};
use crate::note::{Interaction, Reason};
use crate::repo::{Repo, RepoPath, Revisions, Side, Sought};
use crate::talk::Concern;

/// So many characters of each reply are shown.
const REPLY_CHARACTERS: usize = 600;

/// The page for the lines of `answer`, which are in a row in the buffer of `path`.
pub(super) fn page(
    repo: &Repo,
    reader: &Reader<'_>,
    path: &RepoPath,
    answer: &Answer,
) -> Result<Page> {
    let (first, last) =
        (answer.spans.first().zip(answer.spans.last())).context("there are no such lines")?;
    let lines = first.lines.start..last.lines.end;
    let place = match lines.len() {
        1 => format!("{path}:{}", lines.end),
        _ => format!("{path}:{}-{}", lines.start + 1, lines.end),
    };
    let mut page = Page::new("evolution", &place, &format!("Evolution of {place}"));
    add_uncommitted(&mut page, answer);

    let Some(head) = repo.head()? else {
        return Ok(page);
    };
    let committed = repo.text(repo.entry(repo.commit(head)?.tree, path)?)?;
    let Some(lines) = committed_lines(&committed.unwrap_or_default(), &answer.text, lines) else {
        return Ok(page);
    };
    let sought = Sought::Lines(vec![format!("{},{}:{path}", lines.start + 1, lines.end)]);
    let revisions = Revisions::between(None, head);
    explain::evolution(reader, &sought, &revisions, &Filter::default(), |chapter| {
        add_chapter(&mut page, &chapter);
        Ok(())
    })?;
    Ok(page)
}

/// The lines of the `committed` text that these `lines` of a `buffer` are, or have replaced.
fn committed_lines(committed: &Text, buffer: &Text, lines: Range<usize>) -> Option<Range<usize>> {
    let trace = Trace::new(committed, buffer);
    let mut found = Vec::new();
    for line in lines {
        match trace.origins.get(line)? {
            Some(origin) => found.push(*origin),
            None => {
                let hunk = trace.hunks.iter().find(|hunk| hunk.new.contains(&line));
                if let Some(hunk) = hunk.filter(|hunk| !hunk.old.is_empty()) {
                    found.extend([hunk.old.start, hunk.old.end - 1]);
                }
            }
        }
    }
    Some(*found.iter().min()?..found.iter().max()? + 1)
}

fn add_uncommitted(page: &mut Page, answer: &Answer) {
    let mut groups = answer.by_origin();
    groups.retain(|spans| spans.iter().all(|span| span.origin.commit.is_none()));
    if !groups.is_empty() {
        page.add_heading("Not committed yet");
    }
    for spans in groups {
        let mut diff = String::new();
        for line in spans.iter().flat_map(|span| span.lines.clone()) {
            let code = String::from_utf8_lossy(answer.text.line(line));
            diff += &format!("+{}\n", code.trim_end());
        }
        let origin = &spans[0].origin;
        match origin.interactions.first() {
            Some(turn) => {
                let maker = origin.writer().map_or(Maker::Unsure, |_| Maker::Agent);
                add_turn(page, maker, turn, origin.reason.as_ref(), &diff);
            }
            None => page.add_line("No agent's work is recorded for this."),
        }
        page.add_code("diff", &diff);
    }
}

fn add_chapter(page: &mut Page, chapter: &Chapter) {
    let commit = &chapter.noted.commit;
    let author = &commit.author;
    page.add_heading(&format!("{} {}", commit.id.short(), commit.subject()));
    page.add_line(&format!("{}, {}", author.name, author.format("%Y-%m-%d")));
    if let Err(error) = &chapter.noted.note {
        page.add_line(&crate::base::error::causes(error));
    }
    for part in &chapter.parts {
        let diff = diff_of(part);
        match &part.turn {
            Some(turn) => add_turn(page, part.maker, turn, part.reason.as_ref(), &diff),
            None if part.maker == Maker::Person => page.add_line("By a person."),
            None => {}
        }
        page.add_code("diff", &diff);
    }
}

/// Adds why `turn` made the change that `diff` shows.
fn add_turn(
    page: &mut Page,
    maker: Maker,
    turn: &Interaction,
    reason: Option<&Reason>,
    diff: &str,
) {
    let doubt = match maker {
        Maker::Moved => ", which only formatted or moved this",
        Maker::Related => ", which may have made this change",
        Maker::Unsure => ", during whose command this changed",
        Maker::Agent | Maker::Person | Maker::Unknown => "",
    };
    let agent = turn.agent.as_deref().unwrap_or("an agent");
    page.add_prose(&format!("Prompt to {agent}{doubt}"), turn.shown_prompt());
    if let Some(reason) = reason.filter(|reason| reason.agreed().is_some()) {
        page.add_prose("After this talk", &reason.to_string());
    }
    if let Some(reply) = &turn.response {
        page.add_prose("Reply", &Concern::of(diff).passage(reply, REPLY_CHARACTERS));
    }
}

fn diff_of(part: &Part) -> String {
    let mut diff = String::new();
    for line in part.files.iter().flat_map(|file| &file.hunks).flatten() {
        let sign = match line.change {
            Side::Added => '+',
            Side::Removed => '-',
        };
        diff += &format!("{sign}{}\n", line.text);
    }
    diff
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_commit(buffer: &str, lines: Range<usize>) -> Option<Range<usize>> {
        committed_lines(&Text::new("a\nb\nc\nd\n"), &Text::new(buffer), lines)
    }

    #[test]
    fn lines_below_typed_ones_are_sought_where_the_commit_has_them() {
        assert_eq!(in_commit("x\ny\na\nb\nc\nd\n", 3..5), Some(1..3));
    }

    #[test]
    fn a_rewritten_line_goes_on_with_those_that_it_replaces() {
        assert_eq!(in_commit("a\nx\nd\n", 1..2), Some(1..3));
    }

    #[test]
    fn a_new_line_has_no_history() {
        assert_eq!(in_commit("a\nx\nb\nc\nd\n", 1..2), None);
    }
}
