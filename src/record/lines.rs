//! Maps claims onto the files that a commit changes, in parallel.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::attribution::{self, Block, Outcome, Owners, Pool, Text, Trace};
use crate::capture::{Author, Claim, Ledger, Proof, Run, State, Store, Touch, Version};
use crate::note::is_generated;
use crate::repo::{Attributes, Change, Commit, Oid, Repo, RepoPath, pair_similar};

/// A commit of more files than this, none with a claim, is not searched for lines moved in from
/// elsewhere.
const MAX_SEARCHED: usize = 1_000;
/// How much of each file's added text is kept, to find its identifiers in prompts.
const SAMPLE: usize = 16 << 10;

/// A commit, or the one that is about to be made.
#[derive(Clone)]
pub(super) struct Subject {
    /// What it changes in its first parent. For a merge, only the files that differ from every
    /// parent's.
    pub changes: Vec<Change>,
    /// The trees of its other parents.
    merged: Vec<Oid>,
}

impl Subject {
    pub(super) fn of_commit(repo: &Repo, commit: &Commit) -> Result<Self> {
        Self::new(
            repo,
            repo.commit_changes(commit)?,
            commit.parents.get(1..).unwrap_or_default(),
        )
    }

    pub(super) fn of_index(repo: &Repo) -> Result<Self> {
        Self::new(
            repo,
            repo.find_renames(repo.staged_changes()?)?,
            repo.state_head("MERGE_HEAD").as_slice(),
        )
    }

    fn new(repo: &Repo, mut changes: Vec<Change>, merged: &[Oid]) -> Result<Self> {
        let merged = merged
            .iter()
            .map(|&parent| Ok(repo.commit(parent)?.tree))
            .collect::<Result<Vec<_>>>()?;
        changes.retain(|change| {
            !merged.iter().any(|&tree| {
                repo.entry(tree, &change.path)
                    .is_ok_and(|entry| entry == change.new)
            })
        });
        Ok(Subject { changes, merged })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Evidence<'a> {
    pub claims: &'a [Claim],
    pub touches: &'a [Touch],
}

impl Evidence<'_> {
    pub(super) fn is_empty(self) -> bool {
        self.claims.is_empty() && self.touches.is_empty()
    }
}

/// Who did what to one file.
pub(super) struct FileLines {
    pub path: RepoPath,
    /// Lines added and removed, if the file has lines.
    pub counts: Option<(usize, usize)>,
    pub runs: Vec<Run>,
    /// Those who changed it with no added line to show.
    pub touched_by: Vec<Author>,
    pub generated: bool,
    /// The start of what was added.
    pub sample: Vec<u8>,
}

impl FileLines {
    pub(super) fn authors(&self) -> impl Iterator<Item = &Author> {
        self.runs
            .iter()
            .map(|run| &run.author)
            .chain(&self.touched_by)
    }
}

pub(super) struct Found {
    pub files: Vec<FileLines>,
    pub spent: Spent,
    /// What the commit has not used of the inherited claims.
    pub left: Vec<Claim>,
}

/// The part of the ledger that a commit has used.
#[derive(Default)]
pub(super) struct Spent {
    /// The index of a claim, and what is left of it.
    claims: Vec<(usize, Claim)>,
    touches: HashSet<usize>,
}

impl Spent {
    pub(super) fn apply(self, ledger: &mut Ledger) {
        for (index, left) in self.claims {
            ledger.claims[index] = left;
        }
        ledger.claims.retain(|claim| !claim.runs.is_empty());
        let mut indexes = 0..;
        ledger.touches.retain(|_| {
            indexes
                .next()
                .is_some_and(|index| !self.touches.contains(&index))
        });
    }
}

/// A claim or a touch, and its index if it is the ledger's.
type Listed<'a, T> = (&'a T, Option<usize>);

/// One changed file, and the evidence about it.
struct Job<'a> {
    change: &'a Change,
    attributes: Attributes,
    claims: Vec<Listed<'a, Claim>>,
    touches: Vec<Listed<'a, Touch>>,
}

/// Attributes `subject`. Returns `None` early where no evidence can apply, unless the answer
/// `is_wanted` anyway.
pub(super) fn attribute(
    repo: &Repo,
    store: &Store,
    subject: Subject,
    inherited: Evidence<'_>,
    pending: Evidence<'_>,
    is_wanted: bool,
) -> Result<Option<Found>> {
    let worktree = repo.worktree_name();
    let claims = listed(inherited.claims, pending.claims);
    let mut jobs: Vec<Job<'_>> = (subject.changes.iter())
        .map(|change| Job {
            change,
            attributes: Attributes::default(),
            claims: Vec::new(),
            touches: Vec::new(),
        })
        .collect();
    let mut by_path: HashMap<&RepoPath, usize> = HashMap::default();
    by_path.extend(
        subject
            .changes
            .iter()
            .enumerate()
            .flat_map(|(at, change)| [(change.old_path(), at), (&change.path, at)]),
    );
    let mut elsewhere = Vec::new();
    for listed @ (claim, _) in claims {
        match by_path
            .get(&claim.path)
            .filter(|_| claim.is_on(&worktree, &claim.path))
        {
            Some(&at) => jobs[at].claims.push(listed),
            None => elsewhere.push(listed),
        }
    }
    for listed @ (touch, _) in listed(inherited.touches, pending.touches) {
        if let Some(&at) = by_path
            .get(&touch.path)
            .filter(|_| touch.worktree == worktree)
        {
            jobs[at].touches.push(listed);
        }
    }
    if jobs.len() <= MAX_SEARCHED {
        follow_renames(repo, store, &mut jobs, &mut elsewhere)?;
    }

    let mut strays = None;
    if !is_wanted
        && jobs
            .iter()
            .all(|job| job.claims.is_empty() && job.touches.is_empty())
    {
        let found = if jobs.len() <= MAX_SEARCHED {
            stray_lines(repo, store, &elsewhere)
        } else {
            Vec::new()
        };
        if found.is_empty() {
            return Ok(None);
        }
        strays = Some(found);
    }

    let attributes = repo.attributes(subject.changes.iter().map(|change| &change.path))?;
    for (job, attributes) in jobs.iter_mut().zip(attributes) {
        job.attributes = attributes;
    }
    let results = repo.map(&jobs, |repo, job| job.run(repo, store, &subject.merged));
    let mut results = results.into_iter().collect::<Result<Vec<_>>>()?;

    let mut outcomes: Vec<&mut Outcome<&Author>> = results
        .iter_mut()
        .filter_map(|result| result.outcome.as_mut())
        .collect();
    attribution::discount_moves(&mut outcomes);
    if outcomes.iter().any(|outcome| outcome.has_unowned_run()) {
        let mut strays = strays.unwrap_or_else(|| stray_lines(repo, store, &elsewhere));
        for &(listed, ref left) in results.iter().flat_map(|result| &result.unspent) {
            strays.extend(stray(repo, store, listed, left.as_ref()));
        }
        let blocks = strays
            .iter()
            .rev()
            .flat_map(|(owners, blocks)| blocks.iter().map(move |block| (owners, block.clone())));
        let pool: Pool<&Owners<&Author>> = blocks.collect();
        for outcome in results
            .iter_mut()
            .filter_map(|result| result.outcome.as_mut())
        {
            outcome.adopt(&pool);
        }
    }

    let untouched = elsewhere
        .iter()
        .filter(|(_, index)| index.is_none())
        .map(|(claim, _)| (*claim).clone());
    let mut found = Found {
        files: Vec::with_capacity(results.len()),
        spent: Spent::default(),
        left: untouched.collect(),
    };
    for Worked {
        mut file,
        outcome,
        unspent,
        used_touches,
    } in results
    {
        for ((claim, index), left) in unspent {
            let Some(left) = left else { continue };
            // What is left waits under the file's present name.
            let left = Claim {
                path: file.path.clone(),
                runs: Run::all(&left),
                ..claim.clone()
            };
            match index {
                Some(index) => found.spent.claims.push((index, left)),
                None => found.left.extend((!left.runs.is_empty()).then_some(left)),
            }
        }
        file.runs = outcome
            .map(|outcome| Run::all(&outcome.owners))
            .unwrap_or_default();
        found.files.push(file);
        found.spent.touches.extend(used_touches);
    }
    Ok(Some(found))
}

fn listed<'a, T>(inherited: &'a [T], pending: &'a [T]) -> impl Iterator<Item = Listed<'a, T>> {
    inherited
        .iter()
        .map(|item| (item, None))
        .chain(pending.iter().zip((0..).map(Some)))
}

/// Gives a new or unclaimed file the claims of one that is gone and was like it: a rename that git
/// could not see.
fn follow_renames<'a>(
    repo: &Repo,
    store: &Store,
    jobs: &mut [Job<'a>],
    elsewhere: &mut Vec<Listed<'a, Claim>>,
) -> Result<()> {
    let is_gone = |claim: &Claim| repo.on_disk(&claim.path).is_none_or(|file| !file.exists());
    let is_candidate = |claim: &Claim| {
        claim.state == State::Live && claim.worktree == repo.worktree_name() && is_gone(claim)
    };
    let may_be_renamed = |job: &&mut Job<'a>| {
        job.change.new.is_some() && (job.claims.is_empty() || job.change.old.is_none())
    };
    let mut unclaimed: Vec<&mut Job<'a>> = jobs.iter_mut().filter(may_be_renamed).collect();
    if unclaimed.is_empty() {
        return Ok(());
    }
    let gone: Vec<&Claim> = elsewhere
        .iter()
        .map(|(claim, _)| *claim)
        .filter(|claim| is_candidate(claim))
        .collect();
    if gone.is_empty() {
        return Ok(());
    }
    let old: Vec<Text> = gone
        .iter()
        .map(|claim| store.text(repo, &claim.version).unwrap_or_default())
        .collect();
    let new = unclaimed
        .iter()
        .map(|job| Ok(repo.text(job.change.new)?.unwrap_or_default()))
        .collect::<Result<Vec<_>>>()?;
    for (from, to) in pair_similar(old.iter().map(Text::bytes), new.iter().map(Text::bytes)) {
        let older = elsewhere.extract_if(.., |(claim, _)| claim.path == gone[from].path);
        unclaimed[to].claims.splice(..0, older);
    }
    Ok(())
}

/// Some lines of a claim, as blocks that may turn up in any file.
type Stray<'a> = (Owners<&'a Author>, Vec<Block>);

fn stray_lines<'a>(repo: &Repo, store: &Store, claims: &[Listed<'a, Claim>]) -> Vec<Stray<'a>> {
    repo.map(claims, |repo, &listed| stray(repo, store, listed, None))
        .into_iter()
        .flatten()
        .collect()
}

/// The lines of a claim, or of what is `left` of it, that may have been moved: those that are no
/// longer where they were written. Lines that are still there would be copies, and people type the
/// same boilerplate as agents do.
fn stray<'a>(
    repo: &Repo,
    store: &Store,
    (claim, index): Listed<'a, Claim>,
    left: Option<&Owners<&'a Author>>,
) -> Option<Stray<'a>> {
    if left.is_some_and(Owners::is_empty) {
        return None;
    }
    let is_in_place =
        index.is_some() && claim.state == State::Live && claim.worktree == repo.worktree_name();
    let (text, owners) = if is_in_place {
        claim.lost_lines(repo, store)?
    } else {
        store
            .text(repo, &claim.version)
            .map(|text| (claim.owners(text.len()), text))
            .map(|(owners, text)| (text, owners))?
    };
    let mut blocks = Block::gather(&text, |line| {
        owners.get(line).is_some() && left.is_none_or(|left| left.get(line).is_some())
    });
    blocks.retain(Block::is_substantial);
    (!blocks.is_empty()).then_some((owners, blocks))
}

struct Worked<'a> {
    file: FileLines,
    outcome: Option<Outcome<&'a Author>>,
    /// Each claim, with what is left of it if it was applied.
    unspent: Vec<(Listed<'a, Claim>, Option<Owners<&'a Author>>)>,
    used_touches: Vec<usize>,
}

impl<'a> Job<'a> {
    fn run(&self, repo: &Repo, store: &Store, merged: &[Oid]) -> Result<Worked<'a>> {
        let Change { path, old, new, .. } = self.change;
        let mut entries = vec![*new, *old];
        for &tree in merged {
            entries.push(repo.entry(tree, path)?.map_or_else(
                || repo.entry(tree, self.change.old_path()),
                |entry| Ok(Some(entry)),
            )?);
        }
        let texts = entries.into_iter().map(|entry| {
            if self.attributes.opaque {
                Ok(None)
            } else {
                repo.text(entry)
            }
        });
        let texts = texts
            .collect::<Result<Option<Vec<Text>>>>()?
            .unwrap_or_default();
        let generated = self
            .attributes
            .generated
            .unwrap_or_else(|| is_generated(path, texts.first()));
        let file = FileLines {
            path: path.clone(),
            counts: None,
            runs: Vec::new(),
            touched_by: Vec::new(),
            generated,
            sample: Vec::new(),
        };
        let mut worked = Worked {
            file,
            outcome: None,
            unspent: Vec::new(),
            used_touches: Vec::new(),
        };
        let working = || {
            let file = repo.on_disk(path)?;
            Version::of_file(&file).ok()
        };

        if let Some((committed, parents)) = texts.split_first() {
            // Lines that were overwritten after they were staged are in the commit, and not in the
            // working file.
            let has_weak = self
                .claims
                .iter()
                .any(|(claim, _)| claim.state == State::Discarded);
            let is_older = has_weak
                && working().is_some_and(|(_, bytes)| {
                    !Trace::new(committed, &Text::new(bytes)).gone.is_empty()
                });
            let mut loaded: Vec<(Listed<'a, Claim>, Option<Text>)> = Vec::new();
            for &listed @ (claim, _) in &self.claims {
                let is_undone = || {
                    claim.is_part_of(self.claims.iter().map(|(claim, _)| *claim))
                        && claim.version.is_of(committed)
                };
                match claim.state == State::Discarded && !is_older && !is_undone() {
                    true => worked.unspent.push((listed, None)),
                    false if claim.version.is_of(committed) => loaded.push((listed, None)),
                    false => loaded.extend(
                        store
                            .text(repo, &claim.version)
                            .map(|text| (listed, Some(text))),
                    ),
                }
            }
            let claims = loaded.iter().map(|((claim, _), text)| {
                let text = text.as_ref().unwrap_or(committed);
                attribution::Claim {
                    text,
                    owners: claim.owners(text.len()),
                }
            });
            let mut outcome =
                attribution::attribute(parents, committed, &claims.collect::<Vec<_>>());
            worked.unspent.extend(
                loaded
                    .iter()
                    .map(|(listed, _)| *listed)
                    .zip(outcome.unspent.drain(..).map(Some)),
            );
            worked.file.counts = Some((outcome.added, outcome.deleted));
            for line in outcome.written().map(|line| committed.line(line)) {
                worked
                    .file
                    .sample
                    .extend(&line[..line.len().min(SAMPLE - worked.file.sample.len())]);
            }
            worked.outcome = Some(outcome);
        } else {
            for &listed @ (claim, _) in self
                .claims
                .iter()
                .filter(|(claim, _)| claim.state != State::Discarded)
            {
                worked
                    .file
                    .touched_by
                    .extend(claim.runs.iter().map(|run| run.author.clone()));
                worked.unspent.push((listed, Some(Owners::none(0))));
            }
        }

        let gone = worked
            .outcome
            .iter()
            .flat_map(|outcome| &outcome.gone)
            .flat_map(|block| &block.keys);
        let gone: HashSet<_> = gone.filter(|_| !self.touches.is_empty()).collect();
        for &(touch, index) in &self.touches {
            let (holds, sure) = match &touch.proof {
                Proof::Removed(keys) => (
                    keys.iter().any(|key| gone.contains(key))
                        || (texts.is_empty() && new.is_none()),
                    touch.author.sure,
                ),
                Proof::Left(version) => (working().is_some_and(|(now, _)| now == *version), false),
                Proof::Changed => (true, false),
            };
            if holds {
                worked.file.touched_by.push(Author {
                    sure,
                    ..touch.author.clone()
                });
                worked.used_touches.extend(index);
            }
        }
        Ok(worked)
    }
}
