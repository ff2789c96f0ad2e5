//! Decides which notes leave the machine, and how much of each.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Remote;
use super::forgotten::Marks;
use crate::config::Share;
use crate::note::{LOCAL_REF, Note};
use crate::redact::Redactor;
use crate::repo::{NotesTree, Oid, Repo};

/// What may leave.
pub struct Policy<'a> {
    /// How much text.
    pub share: Share,
    /// Applied once more to all that leaves: a note may be older than a pattern, or be another
    /// tool's.
    pub redactor: &'a Redactor,
    /// Whether notes that `import` made go too. Their prompts were written before anyone knew that
    /// they would be shared.
    pub imported: bool,
}

impl Policy<'_> {
    /// What the team may see of `note`.
    pub fn apply(&self, note: Note) -> Note {
        filtered(note, self, true)
    }
}

/// A note that the remote lacks, or lacks part of.
pub struct Outgoing {
    /// Its commit.
    pub commit: Oid,
    /// What leaves.
    pub ours: Note,
    /// What the remote will hold, unless that is a blob that we have.
    merged: Result<Oid, Vec<u8>>,
}

impl Outgoing {
    pub(super) fn write(&self, repo: &Repo) -> Result<Oid> {
        self.merged
            .as_ref()
            .map_or_else(|bytes| repo.write_blob(bytes), |blob| Ok(*blob))
    }
}

pub(super) fn find(
    repo: &Repo,
    remote: &Remote,
    policy: &Policy<'_>,
    base: Option<&NotesTree>,
    tips: &[Oid],
) -> Result<Vec<Outgoing>> {
    let Some(local) = NotesTree::open(repo, LOCAL_REF)? else {
        return Ok(Vec::new());
    };
    let mut differing: BTreeMap<Oid, (Vec<Oid>, Vec<Oid>)> = BTreeMap::new();
    for (commit, blob) in local.entries_not_in(repo, None)? {
        let theirs = base
            .map(|base| base.get(repo, commit))
            .transpose()?
            .unwrap_or_default();
        if !theirs.contains(&blob) {
            differing
                .entry(commit)
                .or_insert_with(|| (Vec::new(), theirs.to_vec()))
                .0
                .push(blob);
        }
    }
    // A commit that the remote has a note of is no secret there, even after its branch is gone.
    let (mut commits, unknown): (Vec<Oid>, Vec<Oid>) = differing
        .keys()
        .partition(|commit| !differing[*commit].1.is_empty());
    commits.extend(repo.reachable(unknown, [tips, &remote.known_tips(repo)?].concat())?);
    if commits.is_empty() {
        return Ok(Vec::new());
    }

    let user = repo.user_email();
    let marks = Marks::of(repo)?;
    let prepare = |repo: &Repo, &commit: &Oid| {
        let (ours, theirs) = &differing[&commit];
        if !remote.is_home
            && !repo
                .commit(commit)
                .ok()?
                .author
                .email
                .eq_ignore_ascii_case(&user)
        {
            return None;
        }
        // What cannot be read cannot be filtered here, or merged there.
        let mut whole = Note::load(repo, commit, ours).ok()??;
        let theirs = Note::load(repo, commit, theirs).ok()?;
        if whole.imported && !policy.imported && theirs.is_none() {
            return None;
        }
        marks.apply(&mut whole);
        let shared = filtered(whole, policy, remote.is_home);
        let merged = match (theirs, &ours[..]) {
            (None, &[blob]) if repo.blob_id(&shared.to_bytes()).ok() == Some(blob) => Ok(blob),
            (None, _) => Err(shared.to_blob(commit).ok()?),
            (Some(theirs), _) => {
                let merged = theirs.clone().merge(shared.clone());
                Err((merged != theirs.clone().merge(theirs))
                    .then(|| merged.to_blob(commit).ok())??)
            }
        };
        Some(Outgoing {
            commit,
            ours: shared,
            merged,
        })
    };
    Ok(repo.map(&commits, prepare).into_iter().flatten().collect())
}

fn filtered(mut note: Note, policy: &Policy<'_>, is_home: bool) -> Note {
    note.fix_interaction_ids();
    for interaction in &mut note.interactions {
        match policy.share {
            _ if !is_home && interaction.author.is_some() => interaction.drop_text(),
            Share::Attribution => interaction.drop_text(),
            Share::Prompts => interaction.drop_replies(),
            Share::Full => {}
        }
        let contexts = interaction
            .contexts
            .iter_mut()
            .map(|context| &mut context.text);
        for text in contexts
            .chain(&mut interaction.response)
            .chain([&mut interaction.prompt])
        {
            *text = policy.redactor.redact(text);
        }
    }
    note
}
