//! Says which turn removed each line that a commit removes from a file, and whose lines a person
//! replaced.

use std::ops::Range;

use foldhash::HashSet;

use super::evidence::{Listed, Origin};
use crate::attribution::{Block, Outcome, Owners, Stretch, Text, Trace, find_stretches};
use crate::claims::{Author, Claim, Proof, Role, State, Texts, Touch};
use crate::note::InteractionId;

/// How many lines of one file get prints. After a rewrite, the rest have no known turn.
const MOST_PRINTED: usize = 2_000;

/// Lines in a row, and the turn that they have to do with.
#[derive(Clone)]
pub struct MarkedRun {
    pub lines: Range<usize>,
    pub author: Author,
    /// What they can be found by in another version of the commit.
    pub stretch: Stretch,
}

/// One changed file, once its claims are placed.
pub(super) struct Removals<'a, 'file> {
    pub outcome: &'file Outcome<&'a Author>,
    pub touches: &'file [Listed<'a, Touch>],
    pub is_generated: bool,
}

impl<'a> Removals<'a, '_> {
    /// Gives the lines of `parent` that are gone to the turns that removed them. `others` are the
    /// turns that are known to have worked on the file without writing a line.
    pub(super) fn removers(&self, parent: &Text, others: &[&'a Author]) -> Owners<&'a Author> {
        let writers = self.outcome.owners.runs().map(|(_, author)| author);
        let mut workers: Vec<&Author> = writers.filter(|author| author.is_sure()).collect();
        workers.extend(others);

        let mut found = Vec::new();
        for Listed { item: touch, .. } in self.touches {
            if let Proof::Lines { stretches, heirs } = &touch.proof
                && is_borne_out(&touch.author, heirs.as_deref(), &workers)
            {
                found.extend(stretches.iter().map(|stretch| (stretch, &touch.author)));
            }
        }
        if found.is_empty() {
            return Owners::none(0);
        }
        find_stretches(parent, &self.gone(), found.into_iter())
    }

    /// The indexes of the ledger's removals that the commit has some of each stretch of. After
    /// `git add -p` the others still wait.
    pub(super) fn spent(&self, parent: &Text) -> Vec<usize> {
        let mut spent = Vec::new();
        for touch in self.touches {
            if let Origin::Pending(index) = touch.origin
                && let Proof::Lines { stretches, .. } = &touch.item.proof
            {
                let numbered = stretches
                    .iter()
                    .enumerate()
                    .map(|(number, stretch)| (stretch, number));
                let found = find_stretches(parent, &self.gone(), numbered);
                let numbers: HashSet<usize> = found.runs().map(|(_, number)| number).collect();
                if numbers.len() == stretches.len() {
                    spent.push(index);
                }
            }
        }
        spent
    }

    /// Finds the lines of `committed` that nobody claims, and that stand where a turn's lines
    /// stood. Each of the `claims` comes with what placing it has left.
    pub(super) fn rewritten(
        &self,
        committed: &Text,
        claims: &[(Listed<'a, Claim>, Option<Owners<&'a Author>>)],
        texts: &impl Texts,
    ) -> Owners<&'a Author> {
        let outcome = self.outcome;
        let is_persons = |line: usize| outcome.is_open(line) && outcome.owners.get(line).is_none();
        let persons: Vec<usize> = outcome.written().filter(|&line| is_persons(line)).collect();
        if persons.is_empty() || (claims.is_empty() && self.touches.is_empty()) {
            return Owners::none(0);
        }
        let noted = self
            .touches
            .iter()
            .filter_map(|touch| match &touch.item.proof {
                Proof::Rewritten(stretch) => Some((stretch, &touch.item.author)),
                _ => None,
            });
        let mut rewritten = find_stretches(committed, &persons, noted);
        for (Listed { item: claim, .. }, left) in claims {
            if has_lost_lines(claim, left.as_ref())
                && let Some(text) = texts.text(&claim.version)
            {
                let written = claim
                    .runs
                    .iter()
                    .filter(|run| run.author.role == Role::Wrote);
                let runs = written.map(|run| (run.lines.clone(), &run.author));
                let owners = Owners::from_runs(text.len(), runs);
                rewritten.overlay(&owners.replacements(&Trace::new(&text, committed), is_persons));
            }
        }
        rewritten
    }

    /// The runs of `owners`, which are of `text`, with their prints.
    pub(super) fn marked(&self, owners: &Owners<&Author>, text: &Text) -> Vec<MarkedRun> {
        // The lines of a lock file are many, and no one asks about them.
        let mut room = if self.is_generated { 0 } else { MOST_PRINTED };
        let mut runs = Vec::new();
        for (lines, author) in owners.runs() {
            let printed = lines.len().min(room);
            room -= printed;
            let mut stretch = Stretch::default();
            if printed > 0 {
                stretch = Stretch::of(text, lines.start..lines.start + printed);
            }
            runs.push(MarkedRun {
                lines,
                author: author.clone(),
                stretch,
            });
        }
        runs
    }

    fn gone(&self) -> Vec<usize> {
        self.outcome.gone.iter().flat_map(Block::lines).collect()
    }
}

/// Whether the commit has the work for which `remover` took lines out.
///
/// That the lines are gone does not show it: the person may have thrown the turn's edit away, and
/// then changed the same lines by hand. It is shown if the turn is one of the file's `workers`, or
/// one of the `heirs` is, which wrote over its lines.
fn is_borne_out(remover: &Author, heirs: Option<&[InteractionId]>, workers: &[&Author]) -> bool {
    let Some(heirs) = heirs else {
        return true;
    };
    // A note does not say which later commit wrote over the turn's lines.
    if remover.note.is_some() {
        return !workers.is_empty();
    }
    workers
        .iter()
        .any(|worker| worker.id == remover.id || heirs.contains(&worker.id))
}

/// Whether lines of `claim` are gone for good, where placing it has `left` these.
fn has_lost_lines(claim: &Claim, left: Option<&Owners<&Author>>) -> bool {
    match left {
        _ if claim.state == State::Stashed => false,
        Some(left) => !left.is_empty(),
        None => true,
    }
}
