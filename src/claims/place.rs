//! Maps the claims on one file onto a version of it: the one in a commit, or in an editor.

use super::claim::{self, Author, Claim, State};
use super::texts::Texts;
use crate::attribution::{self, Outcome, Owners, Text, Trace};
use crate::capture::Version;

/// Where some claims lie in a version of their file.
pub struct Placement<'a> {
    /// The lines that the version adds, and who wrote them.
    pub outcome: Outcome<&'a Author>,
    /// For each line, the turn that formatted, moved or copied it there.
    pub movers: Owners<&'a Author>,
    /// For each claim, its lines that the version lacks. A claim that was too weak to apply has
    /// `None`.
    pub left: Vec<Option<Owners<&'a Author>>>,
}

/// Maps `claims`, oldest first, onto `target`, which follows `parents`.
///
/// `working` reads the working file, if `target` was staged from that. It is called only where it
/// matters.
pub fn place<'a>(
    claims: &[&'a Claim],
    parents: &[Text],
    target: &Text,
    working: impl FnOnce() -> Option<Text>,
    texts: &impl Texts,
) -> Placement<'a> {
    let version = if claims.is_empty() {
        Version::Unknown
    } else {
        Version::of_bytes(target.bytes())
    };
    let is_exact = claims
        .iter()
        .all(|claim| claim.version == version && claim.state != State::Discarded);
    let mut unstaged = None;
    if !is_exact
        && let Some(text) = working()
        && text.bytes() != target.bytes()
    {
        unstaged = Some(Unstaged {
            to_target: Trace::new(&text, target),
            text,
        });
    }
    // Lines that were overwritten after they were staged are in the commit, and not in the working
    // file.
    let is_overwritten = unstaged
        .as_ref()
        .is_some_and(|unstaged| !unstaged.to_target.fresh.is_empty());

    let mut owners = Owners::none(target.len());
    let mut left = Vec::with_capacity(claims.len());
    for &claim in claims {
        let is_weak = claim.state == State::Discarded
            && !is_overwritten
            && !claim.is_restored(&version, claims.iter().copied());
        if is_weak {
            log::debug!(
                "{}: a claim is weak: its lines were seen to be discarded",
                claim.path
            );
            left.push(None);
        } else if claim.version == version {
            claim::overlay(&mut owners, &claim.owners(target.len()));
            left.push(Some(Owners::none(0)));
        } else if let Some(text) = texts.text(&claim.version) {
            let (found, lost) = match &unstaged {
                Some(unstaged) if claim.state == State::Live => {
                    unstaged.follow(claim, &text, target)
                }
                _ => claim
                    .owners(text.len())
                    .follow(&Trace::new(&text, target), None),
            };
            claim::overlay(&mut owners, &found);
            left.push(Some(lost));
        } else {
            left.push(None);
        }
    }

    let movers = Owners::from_runs(
        target.len(),
        owners.runs().filter(|(_, author)| author.is_mover()),
    );
    for (lines, _) in movers.runs() {
        owners.set(lines, None);
    }
    let writing = attribution::Claim {
        text: target,
        owners,
    };
    let outcome = attribution::attribute(parents, target, &[writing]);
    Placement {
        outcome,
        movers,
        left,
    }
}

/// A working file of which only a part was staged.
struct Unstaged {
    text: Text,
    to_target: Trace,
}

impl Unstaged {
    /// Follows `claim`, on `text`, to `target` by way of the working file. Returns the owners
    /// there, and those of its lines that are not there.
    ///
    /// A person may stage their own copy of a line and leave the agent's unstaged. Seen directly,
    /// that looks like the agent's line moved. The working file has both.
    fn follow<'a>(
        &self,
        claim: &'a Claim,
        text: &Text,
        target: &Text,
    ) -> (Owners<&'a Author>, Owners<&'a Author>) {
        let to_working = Trace::new(text, &self.text);
        let (in_working, not_in_working) = claim.owners(text.len()).follow(&to_working, None);
        let (mut found, mut lost) = if not_in_working.is_empty() {
            (Owners::none(target.len()), Owners::none(text.len()))
        } else {
            not_in_working.follow(&Trace::new(text, target), None)
        };
        let (staged, unstaged) = in_working.follow(&self.to_target, None);
        found.overlay(&staged);
        for (lines, author) in unstaged.runs() {
            for origin in lines.filter_map(|line| to_working.origins[line]) {
                lost.set(origin..origin + 1, Some(author));
            }
        }
        (found, lost)
    }
}
