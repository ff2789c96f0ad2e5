//! The `history` tool: how some lines came to be as they are, and why some text was taken out.

use std::path::Path;

use anyhow::{Result, bail};
use serde::Deserialize;

use crate::base::words::count;
use crate::explain::{self, Chapter, Filter, Maker, Part, Reader, Target};
use crate::memory::quote::{CAUTION, quoted};
use crate::repo::{Commit, Repo, Side, Sought};
use crate::talk::Concern;

/// How much of a story is told. With these, an answer stays near 2,000 tokens.
const MOST_COMMITS: usize = 6;
const PARTS_PER_COMMIT: usize = 3;
const LINES_PER_PART: usize = 4;
const REPLY_CHARACTERS: usize = 240;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    path: Option<String>,
    text: Option<String>,
}

pub(super) fn history(repo: &Repo, args: Arguments) -> Result<String> {
    let mut filter = Filter {
        // One more than is told shows whether there are more.
        limit: Some(MOST_COMMITS + 1),
        ..Filter::default()
    };
    let text = args.text.filter(|text| !text.is_empty());
    let sought = match (text, args.path) {
        (Some(text), path) => {
            filter.paths.extend(path);
            Sought::Text(text)
        }
        (None, Some(path)) => {
            let target = Target::parse(Path::new(&path), Path::exists)?;
            Sought::Lines(vec![target.log_range(repo, repo.parse_commit("HEAD")?)?])
        }
        (None, None) => bail!("give `text`, or a `path` with lines or a function"),
    };
    let mut chapters = Vec::new();
    let revisions = repo.parse_revisions(&[""; 0])?;
    explain::evolution(
        &Reader::open(repo)?,
        &sought,
        &revisions,
        &filter,
        |chapter| {
            chapters.push(tell(&chapter));
            Ok(())
        },
    )?;
    if chapters.is_empty() {
        return Ok("No commit changes that.".to_owned());
    }
    if chapters.len() > MOST_COMMITS {
        chapters[MOST_COMMITS] = "Older commits are left out.".to_owned();
    }
    Ok(format!(
        "{CAUTION}\nNewest first.\n\n{}",
        chapters.join("\n")
    ))
}

/// The line that introduces `commit`.
pub(super) fn heading(commit: &Commit) -> String {
    let date = commit.author.format("%F");
    let line = format!("Commit {}, {date}: {}", commit.id.short(), commit.subject());
    quoted(&line, 50)
}

fn tell(chapter: &Chapter) -> String {
    let mut text = heading(&chapter.noted.commit);
    for part in chapter.parts.iter().take(PARTS_PER_COMMIT) {
        text += &tell_part(part);
    }
    if let Some(more @ 1..) = chapter.parts.len().checked_sub(PARTS_PER_COMMIT) {
        text += &format!("It has {}.\n", count(more, "more change"));
    }
    text
}

fn tell_part(part: &Part) -> String {
    let by = match part.maker {
        Maker::Agent => "by an agent, for this prompt",
        Maker::Moved => "only formatted or moved, for this prompt",
        Maker::Related | Maker::Unsure => "perhaps for this prompt, which is not proven",
        Maker::Person => "by a person",
        Maker::Unknown => "with no prompt on record",
    };
    let removed = count(part.count(Side::Removed), "line");
    let mut text = format!(
        "{removed} removed and {} added, {by}:\n",
        part.count(Side::Added)
    );
    if let Some(reason) = &part.reason {
        text += &quoted(&format!("Prompt: {reason}"), 80);
    }
    if let Some(reply) = part.turn.as_ref().and_then(|turn| turn.response.as_ref()) {
        let passage = Concern::of(&part.text()).passage(reply, REPLY_CHARACTERS);
        text += &quoted(&format!("Reply: {passage}"), 80);
    }
    let lines = part.files.iter().flat_map(|file| {
        let own = file.hunks.iter().flatten();
        own.map(|line| (&file.path, line))
    });
    for (path, line) in lines.take(LINES_PER_PART) {
        let sign = if line.change == Side::Added { '+' } else { '-' };
        text += &quoted(&format!("{path}:{} {sign} {}", line.number, line.text), 30);
    }
    text
}
