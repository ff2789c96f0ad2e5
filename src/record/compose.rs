//! Puts a note together: the files, the conversation and the share.

use std::rc::Rc;

use anyhow::Result;
use foldhash::HashSet;

use super::conversation::Conversation;
use super::lines::{CarriedRun, FileLines, MarkedRun};
use crate::base::clock;
use crate::claims::{Ledger, Role, Run};
use crate::config::Talk;
use crate::note::{
    Attribution, Carried, Correction, Exclusions, File, InteractionId, Marked, Note, Range, Spanned,
};

impl Conversation<'_, '_> {
    /// The note, unless no agent had a part in the commit. `ledger` learns how far each session has
    /// been used.
    pub(super) fn compose(&self, ledger: &mut Ledger) -> Result<Option<Note>> {
        let replaced: Vec<Rc<Note>> = self
            .replaced
            .iter()
            .filter_map(|&old| self.notes.readable(old))
            .collect();
        let has_authors = self
            .files
            .iter()
            .any(|file| file.authors().next().is_some());
        if !has_authors
            && self.committer.is_none()
            && !replaced.iter().any(|note| rests_on_no_line(note))
        {
            log::debug!(
                "{} gets no note: no agent had a part in it",
                self.new.commit.id.short()
            );
            return Ok(None);
        }
        let interactions = self.gather(ledger)?;

        let known: HashSet<&InteractionId> = interactions.iter().map(|turn| &turn.id).collect();
        let exclusions = Exclusions::of(self.stored.repo)?;
        let entries: Vec<File> = self
            .files
            .iter()
            .map(|file| entry(file, &known, &exclusions))
            .collect();
        let mut note = Note {
            v: Note::VERSION,
            timestamp: format!("{:.3}", clock::now()),
            attribution: Attribution::of(&entries),
            files: entries,
            imported: self.has_imported_source() || replaced.iter().any(|old| old.imported),
            talk_is_related: self.settings.talk == Talk::Related,
            ..Note::default()
        };
        for old in &replaced {
            keep_unknown(&mut note, old);
        }
        if let [old] = &replaced[..] {
            note.keep_counts_of_agent_note(old);
        }
        if !note.set_conversation(interactions) {
            // Some of Agent Note's notes have no conversation at all, and a correction can take a
            // note's last turn.
            let Some(old) = replaced.first() else {
                return Ok(None);
            };
            note.agent = old.agent.clone();
            note.session_id = old.session_id.clone();
            note.model = old.model.clone();
        }
        Ok(Some(note))
    }

    fn has_imported_source(&self) -> bool {
        let mut sources = self
            .files
            .iter()
            .flat_map(FileLines::authors)
            .filter_map(|author| author.note);
        sources.any(|commit| {
            self.notes
                .readable(commit)
                .is_some_and(|note| note.imported)
        })
    }
}

/// Whether no rewrite can take the ground of `note` away: an agent only ran the commit, or nothing
/// says which lines it wrote.
fn rests_on_no_line(note: &Note) -> bool {
    note.files
        .iter()
        .all(|file| (!file.by_ai || file.ranges.is_none()) && file.unsure.is_empty())
}

/// What the note says of `file`. Each range must name one of the `known` turns.
fn entry(file: &FileLines, known: &HashSet<&InteractionId>, exclusions: &Exclusions) -> File {
    let mut ranges = Vec::new();
    let mut unsure = Vec::new();
    let mut corrections = Vec::new();
    for Run { lines, author } in &file.runs {
        let is_person = author.role == Role::Person;
        if !is_person && !known.contains(&author.id) {
            log::warn!(
                "{}: some lines have no author: turn {} is lost",
                file.path,
                author.id
            );
            continue;
        }
        let range = Range::new(lines.clone(), author.id.clone());
        if let Some(time) = author.corrected {
            let interaction = if is_person {
                None
            } else {
                Some(author.id.clone())
            };
            corrections.push(Correction {
                time,
                start: range.start,
                end: range.end,
                interaction,
            });
        }
        match &author.role {
            Role::Wrote => push_range(&mut ranges, range),
            Role::Unsure { command } => push_range(
                &mut unsure,
                Range {
                    command: command.clone(),
                    ..range
                },
            ),
            Role::Moved { .. } | Role::Person => {}
        }
    }
    corrections.sort_unstable();
    let has_line_evidence =
        file.added.is_some() && (file.changers.is_empty() || !file.runs.is_empty());
    let mut entry = File {
        path: file.path.to_string(),
        by_ai: file.workers().any(|author| known.contains(&author.id)),
        generated: file.is_generated,
        ai_ratio_excluded: exclusions.ignores(&file.path),
        added: file.added.map(|lines| lines as u64),
        deleted: file.deleted.map(|lines| lines as u64),
        ..File::default()
    };
    if has_line_evidence {
        entry.ranges = Some(ranges);
        entry.unsure = unsure;
        entry.carried = file.carried.iter().map(|run| carried(run, known)).collect();
        entry.corrections = corrections;
        entry.rewritten = marked(&file.rewritten, known);
        if file.deleted.is_some_and(|lines| lines > 0) {
            entry.removed = Some(marked(&file.removed, known));
        }
        entry.keep_prints(&file.prints);
    }
    entry
}

/// Adds `range`, or lengthens the last if it goes on from that. One turn's lines may come from a
/// journal and from a note.
fn push_range(ranges: &mut Vec<Range>, range: Range) {
    match ranges.last_mut() {
        Some(last)
            if last.lines().end == range.lines().start
                && last.interaction == range.interaction
                && last.command == range.command =>
        {
            last.end = range.end;
        }
        _ => ranges.push(range),
    }
}

/// Those of `runs` whose turn is `known`.
fn marked(runs: &[MarkedRun], known: &HashSet<&InteractionId>) -> Vec<Marked> {
    let mut marked = Vec::new();
    for run in runs.iter().filter(|run| known.contains(&run.author.id)) {
        marked.push(Marked {
            start: run.lines.start as u32 + 1,
            end: run.lines.end as u32,
            interaction: run.author.id.clone(),
            prints: run.stretch.clone(),
        });
    }
    marked
}

fn carried(run: &CarriedRun, known: &HashSet<&InteractionId>) -> Carried {
    Carried {
        start: run.lines.start as u32 + 1,
        end: run.lines.end as u32,
        interaction: run
            .mover
            .as_ref()
            .map(|mover| mover.id.clone())
            .filter(|id| known.contains(id)),
        from: run.from.clone(),
    }
}

/// Copies the fields of `old` that this release does not know.
fn keep_unknown(note: &mut Note, old: &Note) {
    note.extra.extend(old.extra.clone());
    note.attribution.extra.extend(old.attribution.extra.clone());
    for old in old.files.iter().filter(|old| !old.extra.is_empty()) {
        for file in note.files.iter_mut().filter(|file| file.path == old.path) {
            file.extra.extend(old.extra.clone());
        }
    }
}
