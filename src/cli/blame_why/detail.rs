//! Some lines, each with its commit and its conversation.

use anyhow::Result;
use foldhash::HashSet;

use crate::cli::render::{self, agent_of, count};
use crate::cli::ui::{self, Ui};
use crate::explain::{Answer, EvidenceKind, Origin, Span};
use crate::note::{Interaction, InteractionId};
use crate::repo::{Repo, RepoPath};
use crate::talk::Concern;

/// What is said of lines at the edge of a shallow clone.
pub(super) const CUT_OFF: &str = "History is cut off here: run `git fetch --unshallow`.";

/// How much of the code an answer shows.
const CODE_LINES: usize = 6;
const CODE_WIDTH: usize = 200;
/// How many turns of talk it shows, unless all is asked for.
const MOST_TALK: usize = 3;
/// How much it shows of the turn that wrote the lines, and of any other.
const FOR_WRITER: Room = Room {
    prompt_lines: 16,
    reply_characters: 600,
};
const FOR_TALK: Room = Room {
    prompt_lines: 8,
    reply_characters: 400,
};

/// How much of a turn is shown.
#[derive(Clone, Copy)]
struct Room {
    prompt_lines: usize,
    reply_characters: usize,
}

/// An answer, and how to print it.
pub(super) struct Detail<'a> {
    pub repo: &'a Repo,
    pub path: &'a RepoPath,
    pub answer: &'a Answer,
    /// Whether no prompt or reply is cut.
    pub is_full: bool,
}

/// Prints the turns that have to do with some lines.
struct Turns {
    /// What those lines are about. It chooses the part of a long reply.
    concern: Concern,
    is_full: bool,
    has_cut: bool,
}

impl Detail<'_> {
    pub(super) fn print(&self, ui: &mut Ui) -> Result<()> {
        let (mut bare, mut told): (Vec<_>, Vec<_>) = self
            .answer
            .by_origin()
            .into_iter()
            .partition(|spans| spans.iter().all(|span| self.is_bare(span)));
        // Of many commits with no note, one line says as much as a block for each.
        if bare.len() == 1 {
            told.append(&mut bare);
            told.sort_by_key(|spans| spans.first().map(|span| span.lines.start));
        }
        let mut has_cut = false;
        let mut told_movers = HashSet::default();
        for (index, spans) in told.iter().enumerate() {
            if index > 0 {
                say!(ui)?;
            }
            has_cut |= self.print_origin(ui, spans, &mut told_movers)?;
        }
        if !bare.is_empty() {
            if !told.is_empty() {
                say!(ui)?;
            }
            let commits = count(bare.len(), "commit");
            let mut spans = bare.concat();
            spans.sort_by_key(|span| span.lines.start);
            self.print_places(ui, &spans)?;
            say!(ui, Plain: format!("  No agent's work was recorded in their {commits}."))?;
        }
        if has_cut {
            say!(ui)?;
            say!(ui, Dim: "  Some of the conversation is left out. --full shows all of it.")?;
        }
        Ok(())
    }

    /// Whether nothing is known of `span` but a commit with no note.
    fn is_bare(&self, span: &Span) -> bool {
        let commit = span.origin.commit;
        span.origin.evidence == EvidenceKind::None
            && span.moved_by.is_none()
            && commit.is_some_and(|commit| !self.repo.is_shallow_edge(commit))
    }

    /// Prints `spans`, which have one origin. The `told_movers` have been shown above. Returns
    /// whether some text was left out.
    fn print_origin(
        &self,
        ui: &mut Ui,
        spans: &[&Span],
        told_movers: &mut HashSet<InteractionId>,
    ) -> Result<bool> {
        let Some(first) = spans.first() else {
            return Ok(false);
        };
        self.print_places(ui, spans)?;
        self.print_code(ui, spans)?;
        say!(ui)?;
        match first.origin.commit {
            Some(commit) => render::commit_line(ui, "  ", &self.repo.commit(commit)?)?,
            None => say!(ui, Commit: "  Not committed yet")?,
        }
        let mut turns = Turns {
            concern: self.concern(spans),
            is_full: self.is_full,
            has_cut: false,
        };
        self.print_author(ui, &first.origin, &mut turns)?;
        if first.origin.evidence == EvidenceKind::Unsure {
            let lines = format!("{}:{}", self.path, first.place());
            say!(ui)?;
            say!(ui, Dim: format!("  If you know: git agentnote correct {lines} --by agent (or person)"))?;
        }
        if first.via.is_some() || first.moved_by.is_some() {
            say!(ui)?;
        }
        if let Some(via) = first.via {
            render::commit_line(ui, "  Formatted or moved by ", &self.repo.commit(via)?)?;
        }
        if let Some(mover) = &first.moved_by {
            say!(ui, Plain: "  Last formatted or moved by ", Agent: agent_of(mover), Dim: session_of(mover))?;
            if told_movers.insert(mover.id.clone()) {
                turns.print(ui, mover, FOR_TALK)?;
            }
        }
        Ok(turns.has_cut)
    }

    fn concern(&self, spans: &[&Span]) -> Concern {
        let mut text = format!("{}\n", self.path);
        for span in spans {
            text += &String::from_utf8_lossy(self.answer.text.slice(span.lines.clone()));
        }
        Concern::of(&text)
    }

    fn print_places(&self, ui: &mut Ui, spans: &[&Span]) -> Result<()> {
        let heading = format!("{}:{}", self.path, render::places(spans));
        say!(ui, Strong: ui::cut(&heading, ui.columns()))
    }

    fn print_code(&self, ui: &mut Ui, spans: &[&Span]) -> Result<()> {
        let mut lines = spans.iter().flat_map(|span| span.lines.clone());
        for line in lines.by_ref().take(CODE_LINES) {
            let code = String::from_utf8_lossy(self.answer.text.line(line));
            let code: String = code.trim_end().chars().take(CODE_WIDTH).collect();
            say!(ui, Dim: format!("{:5} │ ", line + 1), Plain: code)?;
        }
        match lines.count() {
            0 => Ok(()),
            more => say!(ui, Dim: format!("{:5} │ … {} more", "", count(more, "line"))),
        }
    }

    fn print_author(&self, ui: &mut Ui, origin: &Origin, turns: &mut Turns) -> Result<()> {
        let Some((first, talk)) = origin.interactions.split_first() else {
            return say!(ui, Plain: format!("  {}", self.without_prompt(origin)));
        };
        let agent = agent_of(first);
        let session = session_of(first);
        match origin.evidence {
            EvidenceKind::Line => {
                say!(ui, Plain: "  Written by ", Agent: agent, Dim: session)?;
                say!(ui)?;
                if let Some(agreed) = origin.reason.as_ref().and_then(|reason| reason.agreed()) {
                    let line = format!("Agreed to: {agreed}");
                    ui.block((ui::Label::Plain, "  "), ui::Label::Strong, &line)?;
                }
                turns.print(ui, first, FOR_WRITER)?;
                turns.print_talk(ui, "The talk that led there:", talk)?;
                turns.print_talk(
                    ui,
                    "The talk after it, before the commit:",
                    &origin.later_talk,
                )
            }
            EvidenceKind::Unsure => {
                say!(ui, Warning: "  Unsure", Plain: ": changed while ", Agent: agent, Plain: " ran a command", Dim: session)?;
                if let Some(command) = origin.command() {
                    say!(ui, Dim: "  $ ", Plain: command.shown())?;
                }
                say!(ui, Plain: "  Nothing shows whether the command or a person wrote the lines.")?;
                turns.print_last(ui, &origin.interactions, FOR_TALK)
            }
            evidence => {
                let what = if evidence == EvidenceKind::File {
                    "file"
                } else {
                    "commit"
                };
                say!(ui, Plain: "  ", Agent: agent, Plain: format!(" worked on this {what}"), Dim: session)?;
                say!(ui, Warning: "  These prompts are related to the lines, not proven to have written them.")?;
                turns.print_last(ui, &origin.interactions, FOR_WRITER)
            }
        }
    }

    /// What is said of an `origin` that has no turn.
    fn without_prompt(&self, origin: &Origin) -> &'static str {
        let is_cut_off = origin
            .commit
            .is_some_and(|commit| self.repo.is_shallow_edge(commit));
        match origin.evidence {
            EvidenceKind::Line => "Written by a person.",
            EvidenceKind::Unsure => "Unsure: changed while an agent's command ran.",
            EvidenceKind::None if is_cut_off => CUT_OFF,
            EvidenceKind::None => "No agent's work was recorded.",
            EvidenceKind::File | EvidenceKind::Commit => {
                "An agent had a part in the commit, and no prompt was recorded."
            }
        }
    }
}

impl Turns {
    fn print(&mut self, ui: &mut Ui, turn: &Interaction, room: Room) -> Result<()> {
        if self.is_full {
            return render::exchange(ui, "  ", turn, usize::MAX);
        }
        let whole = turn.response.as_deref().map(str::trim);
        let reply = whole.map(|reply| self.concern.passage(reply, room.reply_characters));
        let decided = turn.decisions.iter().map(|decision| &decision.text);
        let mut texts = decided.chain([&turn.prompt]).chain(&reply);
        self.has_cut |= reply.as_deref() != whole
            || texts.any(|text| text.trim_end().lines().count() > room.prompt_lines);
        render::exchange_with(ui, "  ", turn, reply.as_deref(), room.prompt_lines)
    }

    /// Prints the last few of `turns`, each after an empty line.
    fn print_last(&mut self, ui: &mut Ui, turns: &[Interaction], room: Room) -> Result<()> {
        let most = if self.is_full { usize::MAX } else { MOST_TALK };
        let (earlier, last) = turns.split_at(turns.len().saturating_sub(most));
        self.has_cut |= !earlier.is_empty();
        for turn in last {
            say!(ui)?;
            self.print(ui, turn, room)?;
        }
        Ok(())
    }

    fn print_talk(&mut self, ui: &mut Ui, heading: &str, talk: &[Interaction]) -> Result<()> {
        if !talk.is_empty() {
            say!(ui)?;
            say!(ui, Dim: format!("  {heading}"))?;
        }
        self.print_last(ui, talk, FOR_TALK)
    }
}

fn session_of(turn: &Interaction) -> String {
    let session = turn.session_id.as_deref().unwrap_or_default();
    format!(", session {session}")
}
