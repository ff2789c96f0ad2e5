//! The report as Markdown, within a forge's limit.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::escape::{html, inline, url};
use super::{Entry, Report, findings, reviewer};
use crate::base::words::{bar, count, one_line, shortened};

use crate::note::{Interaction, InteractionId, Method};
use crate::report::Forge;

/// A prompt this short cannot be followed without what came before it.
const TERSE: usize = 40;
const CUT_REPLY: usize = 400;
const CUT_PROMPT: usize = 300;
const LINKS_PER_PROMPT: usize = 8;

/// Which prompts a report shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Those that wrote something, and what is needed to follow them.
    Compact,
    /// All.
    Full,
}

impl FromStr for Detail {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "compact" => Ok(Detail::Compact),
            "full" => Ok(Detail::Full),
            _ => Err("it must be compact or full"),
        }
    }
}

/// What is given up for room, in order. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    Nothing,
    LongReplies,
    Replies,
    Talk,
    LongPrompts,
    /// The conversations of so many of the oldest commits.
    Conversations(usize),
    /// So many rows of the table.
    Rows(usize),
    ReviewerContext,
}

struct Page<'a> {
    report: &'a Report,
    forge: Option<&'a Forge>,
    detail: Detail,
    cut: Cut,
}

impl Report {
    /// The report with as much detail as fits in `room` characters. With too little room it is
    /// longer all the same.
    pub fn to_markdown(&self, forge: Option<&Forge>, detail: Detail, room: usize) -> String {
        let render = |cut: &Cut| {
            Page {
                report: self,
                forge,
                detail,
                cut: *cut,
            }
            .render()
        };
        let is_too_long = |cut: &Cut| render(cut).chars().count() > room;
        let mild = [
            Cut::Nothing,
            Cut::LongReplies,
            Cut::Replies,
            Cut::Talk,
            Cut::LongPrompts,
        ];
        let commits = || 1..=self.entries.len();
        let deep: Vec<Cut> = commits()
            .map(Cut::Conversations)
            .chain(commits().map(Cut::Rows))
            .collect();
        let cut = mild
            .iter()
            .find(|cut| !is_too_long(cut))
            .or_else(|| deep.get(deep.partition_point(is_too_long)));
        render(cut.unwrap_or(&Cut::ReviewerContext))
    }
}

impl Page<'_> {
    fn render(&self) -> String {
        let all = self.report.entries.len();
        let (silent, unlisted) = match self.cut {
            Cut::Conversations(commits) => (commits, 0),
            Cut::Rows(rows) => (all, rows),
            Cut::ReviewerContext => (all, all),
            _ => (0, 0),
        };
        let has_context = self.cut < Cut::ReviewerContext && all > 0;
        let parts = [
            self.header(),
            self.findings(),
            self.table(&self.report.entries[unlisted..]),
            self.conversations(&self.report.entries[silent..]),
            self.omissions(silent, unlisted),
            if has_context {
                reviewer::context(self.report)
            } else {
                String::new()
            },
        ];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn header(&self) -> String {
        let (report, turns) = (self.report, self.report.turns());
        let mut text = "## Agent notes\n\n".to_owned();
        text += &self.share();
        let noted = report.notes().count();
        let mut facts = vec![format!(
            "{noted} of {} noted",
            count(report.entries.len(), "commit")
        )];
        facts.extend((noted > 0).then(|| count(turns.len(), "prompt")));
        facts.extend(
            report
                .models()
                .iter()
                .take(4)
                .map(|model| inline(&one_line(model, 60))),
        );
        facts.extend(report.cost.words().map(|words| inline(&words)));
        if let Some(tokens) = report.tokens() {
            facts.push(format!("tokens: {}", tokens.words()));
        }
        facts.extend(
            report
                .dashboard
                .as_ref()
                .map(|page| format!("[Open in the dashboard]({})", url(page))),
        );
        text + &facts.join(" · ") + "\n"
    }

    /// What deserves a look. It is the last thing to be given up for room.
    fn findings(&self) -> String {
        if self.cut == Cut::ReviewerContext {
            return String::new();
        }
        findings::section(&self.report.review, self.forge)
    }

    /// The paragraph that gives the agents' share, and says what it counts.
    fn share(&self) -> String {
        let report = self.report;
        let lines = report.lines();
        let mut text = match report.ratio() {
            Some(ratio) if report.method() == "file" => {
                return format!(
                    "`{}` **{ratio}%** of the noted commits' files are agents'.\n\n",
                    bar(ratio, 20)
                );
            }
            Some(ratio) => format!(
                "`{}` **{ratio}%** by agents: {}.",
                bar(ratio, 20),
                lines.describe()
            ),
            None if lines.unsure + lines.carried > 0 && report.notes().next().is_some() => {
                format!("There are {}.", lines.describe())
            }
            None => return String::new(),
        };
        match report.unnoted_commits() {
            0 => {}
            1 => text += " 1 commit with no note counts as people's.",
            commits => text += &format!(" {commits} commits with no note count as people's."),
        }
        text + "\n\n"
    }

    fn table(&self, entries: &[Entry]) -> String {
        let row = |entry: &Entry| {
            let id = format!("`{}`", entry.commit.id.short());
            // Forges take the short id too, and a row for each of 250 commits must fit.
            let page = self
                .forge
                .map(|forge| forge.page("commit", &entry.commit.id.to_string()[..12]));
            let mut share = match entry
                .note
                .as_ref()
                .map(|note| (note.ratio(), note.attribution.method))
            {
                None => "no note".to_owned(),
                Some((None, _)) => "no added lines".to_owned(),
                Some((Some(ratio), Method::File)) => format!("{ratio}% of files"),
                Some((Some(ratio), _)) => format!("`{}` {ratio}%", bar(ratio, 5)),
            };
            if entry.lines.unsure > 0 {
                share += &format!(", {} unsure", count(entry.lines.unsure, "line"));
            }
            let files = match &entry.paths[..] {
                [] | [_, _, _, ..] => count(entry.paths.len(), "file"),
                few => few
                    .iter()
                    .map(|path| one_line(path.rsplit('/').next().unwrap_or(path), 30))
                    .collect::<Vec<_>>()
                    .join(", "),
            };
            format!(
                "| {} | {} | {share} | {} | {} |\n",
                page.map_or(id.clone(), |page| format!("[{id}]({})", url(&page))),
                inline(&one_line(&entry.commit.subject(), 72)),
                entry
                    .note
                    .as_ref()
                    .map_or("–".to_owned(), |_| entry.turns.len().to_string()),
                inline(&files),
            )
        };
        let head = "| Commit | Subject | Agent share | Prompts | Files |\n|---|---|---|--:|---|\n"
            .to_owned();
        if entries.is_empty() {
            String::new()
        } else {
            head + &entries.iter().map(row).collect::<String>()
        }
    }

    /// All of it is one block of raw HTML, with no empty line, so nothing in it is read as
    /// Markdown.
    fn conversations(&self, entries: &[Entry]) -> String {
        let mut text = String::new();
        let mut told = BTreeSet::new();
        for entry in entries {
            let mut shown = self.shown(&entry.turns).peekable();
            if shown.peek().is_some() {
                let subject = html(&one_line(&entry.commit.subject(), 72));
                text += &format!(
                    "<h4><code>{}</code> {subject}</h4>\n",
                    entry.commit.id.short()
                );
            }
            text.extend(shown.map(|turn| self.exchange(entry, turn, told.insert(&turn.id))));
        }
        if told.is_empty() {
            return text;
        }
        let all = self.report.turns().len();
        let of = if told.len() < all {
            format!("{} of {}", told.len(), count(all, "prompt"))
        } else {
            count(all, "prompt")
        };
        format!("<details>\n<summary>The conversation: {of}</summary>\n{text}</details>\n")
    }

    fn shown<'t>(&self, turns: &'t [Interaction]) -> impl Iterator<Item = &'t Interaction> {
        let has_primary = turns.iter().any(Interaction::is_primary);
        let is_shown = move |at: &usize| match turns.get(at + 1) {
            _ if turns[*at].is_primary()
                || (self.detail == Detail::Full && self.cut < Cut::Talk) =>
            {
                true
            }
            Some(next) => {
                self.cut < Cut::Talk && next.is_primary() && next.prompt.chars().count() < TERSE
            }
            None => !has_primary,
        };
        (0..turns.len()).filter(is_shown).map(|at| &turns[at])
    }

    fn exchange(&self, entry: &Entry, turn: &Interaction, is_new: bool) -> String {
        let part = |title: &str, text: &str, limit| {
            format!(
                "<p>{title}</p><blockquote>{}</blockquote>\n",
                html(&shortened(text, limit))
            )
        };
        let lines = self.lines(entry, &turn.id);
        if !is_new {
            return part(
                &format!("<b>Prompt</b>, as above{lines}"),
                turn.shown_prompt(),
                80,
            );
        }
        let reply_limit = if self.cut < Cut::LongReplies {
            usize::MAX
        } else {
            CUT_REPLY
        };
        let contexts = turn
            .contexts
            .iter()
            .filter(|context| context.source != "current_response" && self.cut < Cut::Replies);
        let mut text: String = contexts
            .map(|context| part("<i>Context</i>", &context.text, reply_limit))
            .collect();
        let prompt_limit = if self.cut < Cut::LongPrompts {
            usize::MAX
        } else {
            CUT_PROMPT
        };
        text += &part(
            &format!("<b>Prompt</b>{lines}"),
            turn.shown_prompt(),
            prompt_limit,
        );
        for decision in &turn.decisions {
            let heading = html(&one_line(&decision.heading(), CUT_PROMPT));
            text += &part(&format!("<b>{heading}</b>"), &decision.text, prompt_limit);
        }
        if let Some(reply) = &turn.response
            && self.cut < Cut::Replies
        {
            text += &part("<i>Reply</i>", reply, reply_limit);
        }
        if let Some(cause) = turn.ended_early {
            text += &format!("<p><i>{}</i></p>\n", cause.sentence());
        }
        if self.cut < Cut::Replies
            && let Some((_, prompt)) = self.report.review.prompt(&turn.id)
        {
            text += &findings::ran_afterwards(prompt);
        }
        text
    }

    /// Links to the lines that a turn wrote or, with no line evidence, to the files that it edited.
    fn lines(&self, entry: &Entry, id: &InteractionId) -> String {
        let Some(note) = &entry.note else {
            return String::new();
        };

        let ranges = note.files.iter().flat_map(|file| {
            let own = file
                .ranges
                .iter()
                .flatten()
                .filter(|range| range.interaction == *id);
            own.map(|range| (&file.path, Some((range.start, range.end))))
        });
        let mut verb = "wrote";
        let mut places = ranges.collect::<Vec<_>>();
        if places.is_empty() {
            let touched = entry
                .turns
                .iter()
                .filter(|turn| turn.id == *id)
                .flat_map(|turn| &turn.files_touched);
            (verb, places) = ("edited", touched.map(|path| (path, None)).collect());
        }
        let links: Vec<String> = places
            .iter()
            .take(LINKS_PER_PROMPT)
            .map(|(path, lines)| findings::link(self.forge, entry.commit.id, path, *lines))
            .collect();
        match places.len() - links.len() {
            _ if links.is_empty() => String::new(),
            0 => format!(" · {verb} {}", links.join(", ")),
            more => format!(" · {verb} {} and {more} more", links.join(", ")),
        }
    }

    fn omissions(&self, silent: usize, unlisted: usize) -> String {
        let oldest = |what: &str, commits: usize| match commits {
            0 => None,
            _ if commits == self.report.entries.len() => Some(format!("{what} of all commits")),
            _ => Some(format!("{what} of the oldest {}", count(commits, "commit"))),
        };
        let text = match self.cut {
            Cut::Nothing => return String::new(),
            Cut::LongReplies => "the ends of long replies",
            Cut::Replies => "replies and context",
            Cut::Talk => "replies, context, and prompts that edited nothing",
            _ => "replies, context, prompts that edited nothing, the ends of long prompts",
        };
        let context = (self.cut == Cut::ReviewerContext)
            .then(|| "what deserves a look, the context for review bots".to_owned());
        let left_out = [
            Some(text.to_owned()),
            oldest("the prompts", silent),
            oldest("the rows", unlisted),
            context,
        ];
        let left_out: Vec<String> = left_out.into_iter().flatten().collect();
        format!(
            "_Left out to fit the size limit: {}._ `git agentnote pr --json` has everything.\n",
            left_out.join(", ")
        )
    }
}
