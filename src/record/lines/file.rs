//! Places the evidence about one changed file in it.

use anyhow::Result;
use foldhash::HashSet;

use super::evidence::{Listed, Origin};
use super::removals::{MarkedRun, Removals};
use super::subject::Subject;
use crate::attribution::{Key, Outcome, Owners, Printed, Text, hunks};
use crate::claims::{self, Author, Claim, Proof, Role, State, Stored, Touch};
use crate::note::{self, is_generated};
use crate::repo::{Attributes, Change, Repo};

/// One changed file, and the evidence about it.
pub(super) struct Job<'a> {
    pub change: &'a Change,
    pub claims: Vec<Listed<'a, Claim>>,
    pub touches: Vec<Listed<'a, Touch>>,
}

/// One changed file, with its evidence placed.
pub(super) struct Placed<'a> {
    pub change: &'a Change,
    pub is_generated: bool,
    /// Its lines, unless it has none.
    pub lines: Option<PlacedLines<'a>>,
    /// Each claim, with what is left of it if it was applied.
    pub claims: Vec<(Listed<'a, Claim>, Option<Owners<&'a Author>>)>,
    /// The turns that deleted some of its lines.
    pub deleters: Vec<&'a Author>,
    /// The turns that changed it, with nothing to say where.
    pub changers: Vec<&'a Author>,
    /// The indexes of the ledger's touches that those came from.
    pub used_touches: Vec<usize>,
    /// The parent's lines that turns removed.
    pub removed: Vec<MarkedRun>,
    /// The committed lines that a person wrote in place of a turn's.
    pub rewritten: Vec<MarkedRun>,
}

pub(super) struct PlacedLines<'a> {
    pub outcome: Outcome<&'a Author>,
    /// For each line, the turn that formatted, moved or copied it there.
    pub movers: Owners<&'a Author>,
    /// The start of what it writes.
    pub sample: String,
    /// The prints of all that it writes, taken while its text is at hand.
    pub prints: Vec<Printed>,
}

impl PlacedLines<'_> {
    /// Whether the commit seems to write `line`, and no claim is on it.
    pub(super) fn is_unclaimed(&self, line: usize) -> bool {
        self.outcome.is_open(line) && self.outcome.owners.get(line).is_none()
    }
}

impl<'a> Placed<'a> {
    pub(super) fn outcome(&mut self) -> Option<&mut Outcome<&'a Author>> {
        Some(&mut self.lines.as_mut()?.outcome)
    }
}

impl<'a> Job<'a> {
    pub(super) fn place(
        &self,
        stored: Stored<'_>,
        subject: &Subject,
        attributes: Attributes,
    ) -> Result<Placed<'a>> {
        let path = &self.change.path;
        let texts = if attributes.opaque {
            None
        } else {
            self.texts(stored.repo, subject)?
        };
        let committed = texts.as_ref().map(|(committed, _)| committed);
        let mut placed = Placed {
            change: self.change,
            is_generated: attributes
                .generated
                .unwrap_or_else(|| is_generated(path, committed)),
            lines: None,
            claims: Vec::new(),
            deleters: Vec::new(),
            changers: Vec::new(),
            used_touches: Vec::new(),
            removed: Vec::new(),
            rewritten: Vec::new(),
        };
        match &texts {
            Some((committed, parents)) => {
                self.place_claims(stored, subject, committed, parents, &mut placed);
            }
            None => self.spend_claims_unplaced(&mut placed),
        }
        let mut removed = HashSet::default();
        if let Some(lines) = &placed.lines {
            removed.extend(&lines.outcome.gone_keys);
        }
        for &touch in &self.touches {
            self.try_touch(stored, touch, &removed, &mut placed);
        }
        // A merge removes no line of its own.
        if let Some((committed, parents)) = &texts
            && let [parent] = &parents[..]
        {
            self.find_removals(&mut placed, parent, committed, stored);
        }
        Ok(placed)
    }

    /// Finds the claims' lines in the `committed` text.
    fn place_claims(
        &self,
        stored: Stored<'_>,
        subject: &Subject,
        committed: &Text,
        parents: &[Text],
        placed: &mut Placed<'a>,
    ) {
        let listed = self.claims_to_place(stored, committed, parents);
        let claims: Vec<&Claim> = listed.iter().map(|claim| claim.item).collect();
        let placement = claims::place(
            &claims,
            parents,
            committed,
            || self.working(stored, subject),
            &stored,
        );
        let written = placement.outcome.written().map(|line| committed.line(line));
        let sample = note::sample(written);
        let mut prints = Vec::new();
        if !placed.is_generated {
            prints.extend(
                placement
                    .outcome
                    .written()
                    .map(|line| Printed::of(committed, line)),
            );
        }
        placed.claims = listed.into_iter().zip(placement.left).collect();
        placed.lines = Some(PlacedLines {
            outcome: placement.outcome,
            movers: placement.movers,
            sample,
            prints,
        });
    }

    /// In a file with no lines, all that a claim can say is that its turns changed the file.
    fn spend_claims_unplaced(&self, placed: &mut Placed<'a>) {
        for &claim in &self.claims {
            if claim.item.state == State::Discarded {
                continue;
            }
            let sure = claim.item.authors().filter(|author| author.is_sure());
            placed.changers.extend(sure);
            placed.claims.push((claim, Some(Owners::none(0))));
        }
    }

    /// The claims that are worth a diff each. Where work trees are made and removed all day,
    /// hundreds may have left one on this file, and nearly all of those have no line that the
    /// commit adds.
    fn claims_to_place(
        &self,
        stored: Stored<'_>,
        committed: &Text,
        parents: &[Text],
    ) -> Vec<Listed<'a, Claim>> {
        const FEW: usize = 8;
        let worktree = stored.repo.worktree_name();
        let mut claims = self.claims.clone();
        let of_others = claims
            .iter()
            .filter(|claim| claim.item.worktree != worktree);
        if of_others.count() <= FEW {
            return claims;
        }
        let mut added = HashSet::default();
        for hunk in parents.iter().flat_map(|parent| hunks(parent, committed)) {
            added.extend(committed.lines(hunk.new).map(Key::of));
        }
        claims.retain(|claim| {
            claim.item.worktree == worktree || claim.item.has_any_of(&added, &stored)
        });
        claims
    }

    /// Says who removed the lines of `parent` that are gone, and whose lines a person replaced.
    fn find_removals(
        &self,
        placed: &mut Placed<'a>,
        parent: &Text,
        committed: &Text,
        stored: Stored<'_>,
    ) {
        let Some(lines) = &placed.lines else {
            return;
        };
        let removals = Removals {
            outcome: &lines.outcome,
            touches: &self.touches,
            is_generated: placed.is_generated,
        };
        let mut others = placed.deleters.clone();
        others.extend(lines.movers.runs().map(|(_, mover)| mover));
        let removers = removals.removers(parent, &others);
        for (_, remover) in removers.runs() {
            if !placed.deleters.contains(&remover) {
                placed.deleters.push(remover);
            }
        }
        placed.used_touches.extend(removals.spent(parent));
        placed.removed = removals.marked(&removers, parent);
        let rewritten = removals.rewritten(committed, &placed.claims, &stored);
        placed.rewritten = removals.marked(&rewritten, committed);
    }

    /// The committed text and that of each parent, unless one has no lines.
    fn texts(&self, repo: &Repo, subject: &Subject) -> Result<Option<(Text, Vec<Text>)>> {
        let mut entries = vec![self.change.old];
        for &tree in &subject.merged {
            match repo.entry(tree, &self.change.path)? {
                Some(entry) => entries.push(Some(entry)),
                None => entries.push(repo.entry(tree, self.change.old_path())?),
            }
        }
        let parents = entries
            .into_iter()
            .map(|entry| repo.text(entry))
            .collect::<Result<Option<Vec<Text>>>>()?;
        Ok(repo.text(self.change.new)?.zip(parents))
    }

    fn working(&self, stored: Stored<'_>, subject: &Subject) -> Option<Text> {
        if !subject.is_from_working_files {
            return None;
        }
        let (_, text) = stored.working(&stored.repo.worktree_name(), &self.change.path)?;
        Some(text)
    }

    /// Credits `touch` if the commit holds it. `removed` are the keys of the lines that the commit
    /// removes.
    fn try_touch(
        &self,
        stored: Stored<'_>,
        touch: Listed<'a, Touch>,
        removed: &HashSet<Key>,
        placed: &mut Placed<'a>,
    ) {
        let Touch {
            author,
            proof,
            worktree,
            ..
        } = touch.item;
        let (holds, list) = match proof {
            Proof::Removed(keys) => {
                let is_deleted_unread = placed.lines.is_none() && self.change.new.is_none();
                (
                    is_deleted_unread || keys.iter().any(|key| removed.contains(key)),
                    &mut placed.deleters,
                )
            }
            Proof::Left(version) => {
                let working = stored.working(worktree, &self.change.path);
                (
                    working.is_some_and(|(now, _)| now == *version),
                    &mut placed.changers,
                )
            }
            Proof::Changed => (true, &mut placed.changers),
            Proof::Lines { .. } | Proof::Rewritten(_) => return,
        };
        if !holds {
            return;
        }
        // Version 1 of the ledger also kept touches that nothing ties to the turn. Those from a
        // note stand as it had them.
        if author.role == Role::Wrote || author.note.is_some() {
            list.push(author);
        }
        if let Origin::Pending(index) = touch.origin {
            placed.used_touches.push(index);
        }
    }
}
