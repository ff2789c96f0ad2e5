//! What a reviewer should know of some commits: what ran after each prompt's edits, and what
//! deserves a look. These are facts from the notes. None of them says that the code is right.

use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::cost::Prices;
use super::origin::FileOrigins;
use crate::attribution::{Owners, Text, Trace};
use crate::base::words::{count, one_line};
use crate::cost::Cost;
use crate::dialogue::CommandStatus;
use crate::note::{Command, Interaction, InteractionId, Note, Reason, Spanned};
use crate::repo::{Commit, Oid, Repo, RepoPath};

/// The prompts of some commits, and what deserves a look.
#[derive(Default, Serialize)]
pub struct Review {
    /// Each turn once, however many commits it is in, oldest first.
    pub prompts: Vec<ReviewedPrompt>,
    /// What deserves a look, the most pressing kind first.
    pub findings: Vec<Finding>,
}

/// A turn, and what came of it.
pub struct ReviewedPrompt {
    /// The turn.
    pub turn: Interaction,
    /// Why it did its work.
    pub reason: Reason,
    /// The lines that it wrote.
    pub wrote: Vec<Place>,
    /// How many older lines it removed or replaced.
    pub removed: usize,
}

/// Something that deserves a look.
pub struct Finding {
    /// What it is.
    pub kind: FindingKind,
    /// The turn that it is about.
    pub interaction: InteractionId,
    /// The lines that it is about.
    pub places: Vec<Place>,
    /// The command that failed, or during which unsure lines changed.
    pub command: Option<Command>,
}

/// The kinds of [`Finding`], the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// A command failed after the turn's last edit, and it was not run again with success.
    Failed,
    /// No build, test or script is on record after the turn wrote the lines.
    NothingRan,
    /// It is not known whether a person or the turn's command wrote the lines.
    Unsure,
    /// A person wrote the lines in place of the turn's.
    Rewritten,
}

/// Lines in a row of a file, as one commit has it.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    /// The commit.
    pub commit: Oid,
    /// The file.
    pub path: String,
    /// The first line, from 1.
    pub start: usize,
    /// The last line.
    pub end: usize,
}

impl Place {
    fn new(commit: Oid, path: &str, lines: Range<usize>) -> Self {
        Place {
            commit,
            path: path.to_owned(),
            start: lines.start + 1,
            end: lines.end,
        }
    }

    /// `src/a.rs:12`, or `src/a.rs:12-20`.
    pub fn label(&self) -> String {
        if self.start < self.end {
            format!("{}:{}-{}", self.path, self.start, self.end)
        } else {
            format!("{}:{}", self.path, self.start)
        }
    }

    /// How many lines `places` have.
    pub fn count_lines(places: &[Place]) -> usize {
        let lengths = places
            .iter()
            .map(|one| (one.end + 1).saturating_sub(one.start));
        lengths.sum()
    }
}

impl ReviewedPrompt {
    /// The builds, tests and scripts that the turn ran after its last edit, in order.
    pub fn ran_afterwards(&self) -> impl Iterator<Item = &Command> {
        let commands = self.turn.commands.iter();
        commands.filter(|command| command.after_last_edit)
    }

    /// Whether its commands would be in the note, had it run any. They are shared with its reply.
    pub fn has_record_of_commands(&self) -> bool {
        self.turn.response.is_some() || !self.turn.commands.is_empty()
    }
}

impl Serialize for ReviewedPrompt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({
            "interaction": self.turn.id,
            "reason": self.reason.to_string(),
            "wrote": self.wrote,
        "removed": self.removed,
            "ran_afterwards": self.ran_afterwards().collect::<Vec<_>>(),
        })
        .serialize(serializer)
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({
            "kind": self.kind,
            "sentence": self.sentence(),
            "interaction": self.interaction,
            "places": self.places,
            "command": self.command,
        })
        .serialize(serializer)
    }
}

impl Finding {
    /// The fact, as a sentence with no full stop. The command in it is users' text.
    pub fn sentence(&self) -> String {
        let lines = count(Place::count_lines(&self.places), "line");
        let command = match &self.command {
            Some(command) => format!("`{}`", one_line(command.shown(), 60)),
            None => "an agent's command".to_owned(),
        };
        match self.kind {
            FindingKind::Failed => {
                let end = self.command.as_ref().map(Command::shown_end);
                format!(
                    "The last run of {command} did not succeed ({})",
                    end.unwrap_or_default()
                )
            }
            FindingKind::NothingRan => {
                format!("No build, test or script is on record after an agent wrote {lines}")
            }
            FindingKind::Unsure => format!("Unsure who wrote {lines} while {command} ran"),
            FindingKind::Rewritten => format!("A person wrote {lines} in place of an agent's"),
        }
    }
}

impl Review {
    /// Reviews `commits`, which are oldest first, each with its note.
    pub fn of(repo: &Repo, commits: &[(&Commit, Option<&Note>)]) -> Result<Self> {
        let mut review = Review {
            prompts: prompts(commits),
            findings: Vec::new(),
        };
        review.find_in_commands();
        let mut agent_lines = AgentLines::default();
        for &(commit, note) in commits {
            if let Some(note) = note {
                review.find_in_note(commit.id, note);
            }
            for (turn, place) in agent_lines.follow(repo, commit, note)? {
                review.add(FindingKind::Rewritten, turn, None, place);
            }
        }
        review.findings.sort_by_key(|finding| finding.kind);
        Ok(review)
    }

    /// What all the prompts cost.
    pub fn cost(&self, prices: &Prices) -> Result<Cost> {
        prices.of_turns(self.prompts.iter().map(|prompt| &prompt.turn))
    }

    /// The prompt of the turn with `id`, and its number from 1.
    pub fn prompt(&self, id: &InteractionId) -> Option<(usize, &ReviewedPrompt)> {
        (1..).zip(&self.prompts).find(|(_, one)| one.turn.id == *id)
    }

    /// A later prompt's command ran on an earlier one's lines too, so this goes back in time.
    fn find_in_commands(&mut self) {
        // The later commands that succeeded, or whose failure has been found.
        let mut settled: Vec<&Command> = Vec::new();
        let mut has_run_later = false;
        for prompt in self.prompts.iter().rev() {
            let finding = |kind, command: Option<&Command>| Finding {
                kind,
                interaction: prompt.turn.id.clone(),
                places: prompt.wrote.clone(),
                command: command.cloned(),
            };
            let ran: Vec<&Command> = prompt.ran_afterwards().collect();
            for command in ran.into_iter().rev() {
                has_run_later = true;
                match command.end.map(|end| end.status) {
                    _ if settled.iter().any(|later| repeats(later, command)) => continue,
                    Some(CommandStatus::Ok) => {}
                    Some(CommandStatus::Failed | CommandStatus::Interrupted) => {
                        self.findings
                            .push(finding(FindingKind::Failed, Some(command)));
                    }
                    _ => continue,
                }
                settled.push(command);
            }
            if !has_run_later && !prompt.wrote.is_empty() && prompt.has_record_of_commands() {
                self.findings.push(finding(FindingKind::NothingRan, None));
            }
        }
        self.findings.reverse();
    }

    fn find_in_note(&mut self, commit: Oid, note: &Note) {
        for file in note.files.iter().filter(|file| file.counts()) {
            for range in &file.unsure {
                let turn = note.interaction(&range.interaction);
                let mut commands = turn.into_iter().flat_map(|turn| &turn.commands);
                let command = commands.find(|command| Some(&command.id) == range.command.as_ref());
                let place = Place::new(commit, &file.path, range.lines());
                self.add(
                    FindingKind::Unsure,
                    range.interaction.clone(),
                    command,
                    place,
                );
            }
            for run in &file.rewritten {
                let place = Place::new(commit, &file.path, run.lines());
                self.add(FindingKind::Rewritten, run.interaction.clone(), None, place);
            }
        }
    }

    /// Adds `place` to the finding that says the same of other lines, or to a new one.
    fn add(&mut self, kind: FindingKind, turn: InteractionId, ran: Option<&Command>, place: Place) {
        let same = self.findings.iter_mut().find(|finding| {
            finding.kind == kind && finding.interaction == turn && finding.command.as_ref() == ran
        });
        match same {
            Some(finding) => finding.places.push(place),
            None => self.findings.push(Finding {
                kind,
                interaction: turn,
                places: vec![place],
                command: ran.cloned(),
            }),
        }
    }
}

/// Whether `later` runs all that `earlier` ran: it names nothing that the other did not. So
/// `pytest` repeats `pytest -q tests/a.py`, and neither `pytest tests/b.py` nor `pytest --version`
/// does.
fn repeats(later: &Command, earlier: &Command) -> bool {
    let earlier: Vec<&str> = earlier.shown().split_whitespace().collect();
    let mut words = later.shown().split_whitespace();
    let is_aside =
        |word: &str| word.starts_with('-') && !["--version", "--help", "-V", "-h"].contains(&word);
    words.all(|word| earlier.contains(&word) || is_aside(word))
}

fn prompts(commits: &[(&Commit, Option<&Note>)]) -> Vec<ReviewedPrompt> {
    let mut turns = Vec::new();
    let mut wrote: HashMap<&InteractionId, Vec<Place>> = HashMap::default();
    let mut removed: HashMap<&InteractionId, usize> = HashMap::default();
    for &(commit, note) in commits {
        let Some(note) = note else {
            continue;
        };
        turns.extend(note.whole_interactions());
        for file in note.files.iter().filter(|file| file.counts()) {
            for range in file.agent_ranges() {
                let place = Place::new(commit.id, &file.path, range.lines());
                wrote.entry(&range.interaction).or_default().push(place);
            }
            for run in file.removals() {
                *removed.entry(&run.interaction).or_default() += run.lines().len();
            }
        }
    }
    let turns = Interaction::merge_all(turns);
    let mut prompts = Vec::new();
    for (index, turn) in turns.iter().enumerate() {
        let earlier = turns[..index].iter().rev();
        prompts.push(ReviewedPrompt {
            reason: turn.reason(earlier.filter(|other| other.session_id == turn.session_id)),
            wrote: wrote.remove(&turn.id).unwrap_or_default(),
            removed: removed.remove(&turn.id).unwrap_or(0),
            turn: turn.clone(),
        });
    }
    prompts
}

/// The lines that agents wrote in the commits so far, in the latest version of each file.
#[derive(Default)]
struct AgentLines<'a> {
    files: HashMap<RepoPath, (Text, Owners<&'a InteractionId>)>,
}

impl<'a> AgentLines<'a> {
    /// Takes the lines through `commit`. Returns where it has a person's lines in place of them,
    /// and whose they were.
    fn follow(
        &mut self,
        repo: &Repo,
        commit: &Commit,
        note: Option<&'a Note>,
    ) -> Result<Vec<(InteractionId, Place)>> {
        let mut rewritten = Vec::new();
        // What a merge brings was not written on this branch.
        if commit.parents.len() > 1 || (self.files.is_empty() && note.is_none()) {
            return Ok(rewritten);
        }
        for change in repo.commit_changes(commit)? {
            let path = change.path.to_string();
            let noted = note.and_then(|note| note.file(&path));
            let ranges = noted
                .filter(|file| file.counts())
                .map(|file| file.agent_ranges());
            let ranges = ranges.unwrap_or_default();
            let known = self.files.remove(change.old_path());
            if known.is_none() && ranges.is_empty() {
                continue;
            }
            let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) else {
                continue;
            };
            let mut owners = Owners::none(new.len());
            if let Some((text, mut before)) = known {
                if text.bytes() != old.bytes() {
                    (before, _) = before.follow(&Trace::new(&text, &old), None);
                }
                let trace = Trace::new(&old, &new);
                let origins = FileOrigins::new(commit.id, note, &change.path);
                let is_persons = |line| note.is_none() || origins.is_persons(line);
                for (lines, turn) in before.replacements(&trace, is_persons).runs() {
                    rewritten.push((turn.clone(), Place::new(commit.id, &path, lines)));
                }
                (owners, _) = before.follow(&trace, None);
            }
            for range in ranges {
                owners.set(range.lines(), Some(&range.interaction));
            }
            self.files.insert(change.path, (new, owners));
        }
        Ok(rewritten)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_run_of_as_much_or_more_repeats_a_command() {
        let command = |text: &str| Command::new(Some("call"), text.to_owned(), String::new());
        for (earlier, later, expected) in [
            ("pytest -q tests/a.py", "pytest", true),
            ("pytest tests", "pytest -x tests", true),
            ("pytest tests/a.py", "pytest tests/b.py", false),
            ("pytest", "pytest tests/b.py", false),
            ("pytest -q", "pytest --version", false),
            ("python -m pytest", "python -m ruff check", false),
        ] {
            assert_eq!(
                repeats(&command(later), &command(earlier)),
                expected,
                "{earlier}, {later}"
            );
        }
    }
}
