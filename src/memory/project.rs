//! The id under which a repository's memories are kept in the person's database.

use anyhow::Result;
use jiff::Timestamp;

use crate::base::files;
use crate::capture::Store;
use crate::repo::Repo;

/// Stands for the project of what holds in every project, and of all that is saved outside one.
pub(super) const EVERY_PROJECT: &str = "";

/// Returns the id of `repo`. It is kept in the git dir, so that it moves along with that.
pub(super) fn id_of(repo: &Repo) -> Result<String> {
    let file = Store::of(repo).path("project");
    if let Some(bytes) = files::read(&file)?
        && let Ok(kept) = String::from_utf8(bytes)
        && !kept.is_empty()
    {
        return Ok(kept);
    }
    let id = derive_id(repo);
    // The same id is derived the next time, as long as the repository stays where it is.
    if let Err(error) = files::write_private(&file, id.as_bytes()) {
        log::warn!("the project's id cannot be kept: {error:#}");
    }
    Ok(id)
}

/// Makes an id that is not random, so that processes that start at once agree.
///
/// It comes from the place of the git dir, which all work trees share, and from the origin or the
/// time of birth, which an earlier repository in that place did not have.
fn derive_id(repo: &Repo) -> String {
    let place = repo.common_dir().as_os_str().as_encoded_bytes();
    let mark = match repo.config("remote.origin.url") {
        Some(origin) => origin,
        None => time_of_birth(repo).map_or(String::new(), |time| time.to_string()),
    };
    let seed = [place, mark.as_bytes()].join(&0);
    blake3::hash(&seed).to_hex()[..16].to_owned()
}

/// Returns when the git dir was made. Not every file system knows.
fn time_of_birth(repo: &Repo) -> Option<Timestamp> {
    let created = repo
        .common_dir()
        .metadata()
        .and_then(|meta| meta.created())
        .ok()?;
    Timestamp::try_from(created).ok()
}
