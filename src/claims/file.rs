//! Takes the claims on one file through one edit of it.

use jiff::Timestamp;

use super::claim::{self, Author, Claim, Role, Run, State};
use super::open_turn::{OlderLine, OpenTurn, Removed};
use super::step::Step;
use super::texts::Texts;
use crate::attribution::{Block, Owners, Stretch, Trace};
use crate::capture::{Authorship, Edit, Version};
use crate::note::InteractionId;
use crate::repo::Oid;

/// How many claims a file keeps. One that is rewritten again and again must not pile them up.
const MAX_CLAIMS: usize = 32;

/// One edit of a file, with all that is known of it.
pub(super) struct FileEdit<'a, T> {
    pub edit: &'a Edit,
    pub step: &'a Step,
    /// The edit's turn, as the author of what it wrote.
    pub writer: &'a Author,
    /// If the edit leaves the very version that some turn began with, when that turn began.
    pub undoes_since: Option<Timestamp>,
    pub texts: &'a T,
}

/// What the rest of the fold needs to know afterwards.
pub(super) struct Applied {
    /// Whether this was the turn's first edit of the file.
    pub is_first: bool,
    /// The lines that the edit has removed, and that its turn had not written.
    pub removed: Vec<Removed>,
    /// By how many lines the turn's writing has grown. It shrinks where a copy turns out to be half
    /// of a move.
    pub written: i64,
    /// The lines that the edit has removed, and that no turn's claim was on.
    pub older_lines: Vec<Stretch>,
    /// The other turns whose waiting lines it has removed.
    pub overwritten: Vec<InteractionId>,
}

/// The file's live claims, brought to the two versions of the edit.
#[derive(Default)]
struct Live {
    /// On the version before.
    before: Vec<Run>,
    /// On the version after: what others claimed while the edit's command ran.
    meanwhile: Vec<Run>,
    /// The newest stash when the latest of them was made.
    stash: Option<Oid>,
}

impl<T: Texts> FileEdit<'_, T> {
    /// Replaces the live ones among the file's `claims` by one on the new version, and sets aside
    /// the lines that are gone.
    pub(super) fn apply(&self, claims: &mut Vec<Claim>, turn: &mut OpenTurn) -> Applied {
        let FileEdit { edit, step, .. } = *self;
        let live = if edit.is_whole() {
            self.take_live(claims)
        } else {
            Live::default()
        };
        let before = Run::owners(&live.before, step.lines_before);
        let is_first = turn.enter(edit, &before);

        let heir = self.is_sure().then_some(self.writer);
        let (mut after, lost) = before.follow(&step.trace, heir);
        let unsure = Author {
            role: Role::Unsure {
                command: edit.command.clone(),
            },
            ..self.writer.clone()
        };
        let added = self.credit_added(&mut after, &unsure);
        let removed = if edit.involves_turn() {
            self.removed(&before, turn)
        } else {
            Vec::new()
        };

        let earlier_authors = self.earlier_authors(claims, turn, &after, &added, &removed, &unsure);
        let mut is_added = vec![false; step.lines_after];
        for block in &added {
            is_added[block.lines()].fill(true);
        }
        let mut written = 0;
        for (line, author) in &earlier_authors {
            // An earlier edit has counted the line as the turn's writing.
            if !is_added[*line] && after.get(*line) == Some(self.writer) {
                written -= 1;
            }
            after.set(*line..line + 1, author.as_ref());
        }
        let meanwhile = Run::owners(&live.meanwhile, step.lines_after);
        claim::overlay(&mut after, &meanwhile);
        for line in added.iter().flat_map(Block::lines) {
            // Commands that overlap each see the lines of all, and those count once.
            if after.get(line) == Some(self.writer) && meanwhile.get(line) != Some(self.writer) {
                written += 1;
            }
        }

        self.set_aside(claims, &lost, live.stash);
        if !after.is_empty() {
            claims.push(self.claim(&edit.after, Run::all(&after)));
        }
        Applied {
            is_first,
            removed,
            written,
            older_lines: self.older_lines(&before),
            overwritten: self.other_writers(&lost),
        }
    }

    /// The lines that only look new, each with the author that it had: those that the turn has
    /// moved, put back, formatted or brought back by an undo. Of two entries for a line, the later
    /// holds.
    fn earlier_authors(
        &self,
        claims: &[Claim],
        turn: &mut OpenTurn,
        after: &Owners<&Author>,
        added: &[Block],
        removed: &[Removed],
        unsure: &Author,
    ) -> Vec<(usize, Option<Author>)> {
        let edit = self.edit;
        let mut older = turn.moved_in(added);
        turn.remember(edit, removed, added);
        if edit.is_whole() {
            let own = [Some(self.writer), Some(unsure)];
            older.extend(turn.put_back(edit, |line| own.contains(&after.get(line)), self.texts));
        }
        older.extend(self.carried(after));

        let mover = if self.is_sure() { self.writer } else { unsure };
        let mut authors = Vec::new();
        for line in older {
            authors.push((line.line, line.into_author(mover)));
        }
        authors.extend(self.undone(claims, after));
        authors
    }

    /// Keeps among `claims` the lines that the edit has `lost`, since they may come back. `stash` was
    /// the newest when they were claimed.
    fn set_aside(&self, claims: &mut Vec<Claim>, lost: &Owners<&Author>, stash: Option<Oid>) {
        let previous = Claim {
            stash,
            ..self.claim(&self.edit.before, Vec::new())
        };
        claims.extend(previous.set_aside(lost, self.edit.at.stash));
        if claims.len() > MAX_CLAIMS
            && let Some(oldest) = claims
                .iter()
                .position(|claim| claim.state == State::Discarded)
        {
            claims.remove(oldest);
        }
    }

    /// The other turns that wrote some of the `lost` lines.
    fn other_writers(&self, lost: &Owners<&Author>) -> Vec<InteractionId> {
        let mut others = Vec::new();
        for (_, author) in lost.runs() {
            if author.role == Role::Wrote && author != self.writer {
                others.push(author.id.clone());
            }
        }
        others
    }

    /// The lines that the edit removes, and that a commit may have had.
    fn older_lines(&self, before: &Owners<&Author>) -> Vec<Stretch> {
        let is_older = |line: usize| before.get(line).is_none_or(Author::is_mover);
        let mut blocks = Block::filter(&self.step.trace.gone, |line, _| is_older(line));
        blocks.retain(|block| block.keys.iter().any(|shape| shape.is_significant()));
        // Where git has merged something in, a line that is gone may be its doing.
        if blocks.is_empty() || !self.is_sure() || !self.edit.brought.is_empty() {
            return Vec::new();
        }
        let Some(text) = self.texts.text(&self.edit.before) else {
            return Vec::new();
        };
        let stretches = blocks.iter().map(|block| Stretch::of(&text, block.lines()));
        stretches.collect()
    }

    /// Whether the turn is known to have made the whole edit.
    fn is_sure(&self) -> bool {
        matches!(self.edit.evidence, Authorship::Sure | Authorship::Fragment)
    }

    /// Takes the live claims out of `claims`, and follows them through whatever happened to the
    /// file unseen.
    fn take_live(&self, claims: &mut Vec<Claim>) -> Live {
        let FileEdit {
            edit, step, texts, ..
        } = *self;
        let mut live = Vec::new();
        let mut aside = Vec::new();
        for claim in claims.iter() {
            if claim.state == State::Live || claim.is_restored(&edit.before, claims.iter()) {
                live.push(claim);
            } else {
                aside.push(claim.clone());
            }
        }
        let mut before = Owners::none(step.lines_before);
        let mut meanwhile = Owners::none(step.lines_after);
        for claim in &live {
            let (version, owners, length) = if claim.is_during(edit) {
                (&edit.after, &mut meanwhile, step.lines_after)
            } else {
                (&edit.before, &mut before, step.lines_before)
            };
            if claim.version == *version {
                claim::overlay(owners, &claim.owners(length));
            } else if let (Some(old), Some(new)) = (texts.text(&claim.version), texts.text(version))
            {
                let (found, lost) = claim
                    .owners(old.len())
                    .follow(&Trace::new(&old, &new), None);
                claim::overlay(owners, &found);
                aside.extend(claim.set_aside(&lost, edit.at.stash));
            }
        }
        let taken = Live {
            before: Run::all(&before),
            meanwhile: Run::all(&meanwhile),
            stash: live.last().and_then(|claim| claim.stash),
        };
        *claims = aside;
        taken
    }

    /// Gives each new line to the author that the edit's evidence allows. Returns the lines that
    /// got one.
    fn credit_added<'o>(
        &'o self,
        after: &mut Owners<&'o Author>,
        unsure: &'o Author,
    ) -> Vec<Block> {
        let FileEdit {
            edit, step, writer, ..
        } = *self;
        let spelled = Owners::from_runs(
            step.lines_after,
            edit.spelled.iter().map(|lines| (lines.clone(), writer)),
        );
        let rest = match edit.evidence {
            Authorship::Sure | Authorship::Fragment => Some(writer),
            Authorship::Unsure => Some(unsure),
            Authorship::None => None,
        };
        for line in step.added.iter().flat_map(Block::lines) {
            after.set(line..line + 1, spelled.get(line).or(rest));
        }
        Block::filter(&step.added, |line, _| after.get(line).is_some())
    }

    /// The lines that the edit removes, but for those that its own turn wrote.
    fn removed(&self, before: &Owners<&Author>, turn: &OpenTurn) -> Vec<Removed> {
        let gone = &self.step.trace.gone;
        let blocks = if self.edit.is_whole() {
            Block::filter(gone, |line, _| before.get(line) != Some(self.writer))
        } else {
            // A fragment has no claims of its own to tell by.
            let own = turn.added_to(self.edit);
            Block::filter(gone, |_, shape| !own.contains(&shape))
        };
        blocks
            .iter()
            .map(|block| Removed::new(block, before))
            .collect()
    }

    /// The lines that the edit formats, moves or copies, and that no agent's claim is on.
    fn carried(&self, after: &Owners<&Author>) -> Vec<OlderLine> {
        let FileEdit { edit, step, .. } = *self;
        if !self.is_sure() {
            return Vec::new();
        }
        let changed: Vec<usize> = match edit.copied_from {
            Some(_) => (0..step.lines_after).collect(),
            None => step
                .trace
                .hunks
                .iter()
                .flat_map(|hunk| hunk.new.clone())
                .collect(),
        };
        let from = edit
            .copied_from
            .as_ref()
            .or(edit.moved_from.as_ref())
            .unwrap_or(&edit.path);
        let mut carried = Vec::new();
        for line in changed {
            let author = after.get(line);
            if step.trace.origins[line].is_some() && author.is_none_or(Author::is_mover) {
                carried.push(OlderLine {
                    line,
                    author: author.cloned(),
                    from: from.clone(),
                });
            }
        }
        carried
    }

    /// An undo writes nothing. Each line that it brings back has the author that it had when it was
    /// set aside among `claims`.
    fn undone(&self, claims: &[Claim], after: &Owners<&Author>) -> Vec<(usize, Option<Author>)> {
        let FileEdit {
            edit, step, texts, ..
        } = *self;
        let Some(since) = self.undoes_since else {
            return Vec::new();
        };
        let Some(text) = texts.text(&edit.after) else {
            return Vec::new();
        };
        log::debug!(
            "{}: turn {} writes nothing: the file is again as it was before a turn",
            edit.path,
            edit.turn
        );
        let mut owners = Owners::none(text.len());
        // The oldest comes last and wins: it is the nearest to the version that is back.
        for claim in claims.iter().rev().filter(|claim| claim.time >= since) {
            if let Some(old) = texts.text(&claim.version) {
                let (kept, _lost) = claim
                    .owners(old.len())
                    .follow(&Trace::new(&old, &text), None);
                owners.overlay(&kept);
            }
        }
        let mut lines: Vec<usize> = step.added.iter().flat_map(Block::lines).collect();
        // The turn may have put some of them back in earlier steps.
        for line in 0..text.len() {
            if after.get(line) == Some(self.writer) && owners.get(line).is_some() {
                lines.push(line);
            }
        }
        lines.sort_unstable();
        lines.dedup();
        lines
            .into_iter()
            .map(|line| (line, owners.get(line).cloned()))
            .collect()
    }

    fn claim(&self, version: &Version, runs: Vec<Run>) -> Claim {
        let edit = self.edit;
        Claim {
            stash: edit.at.stash,
            sequence: edit.sequence,
            ..Claim::new(
                edit.at.worktree.clone(),
                edit.path.clone(),
                version.clone(),
                runs,
                edit.time,
            )
        }
    }
}
