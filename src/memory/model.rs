//! Installs the embedding model, and finds the one that is installed.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::encoder::Model;
use super::{POOLING_FILE, Progress, REQUIRED_FILES};
use crate::base::error::{hint, or_warn};
use crate::base::{files, http, json, platform};

/// The model that is installed if none is named.
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// The model that is installed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Installed {
    pub name: String,
    /// A hash of its files, and the name of their folder.
    pub fingerprint: String,
}

fn models() -> Result<PathBuf> {
    Ok(platform::data_folder()
        .context("there is no home folder to keep a model in")?
        .join("models"))
}

impl Installed {
    /// A build that cannot run a model finds none, and searches by words.
    pub(super) fn find() -> Option<Self> {
        if !cfg!(feature = "embeddings") {
            return None;
        }
        or_warn(Self::read(), "the search is by words alone")?
    }

    fn read() -> Result<Option<Self>> {
        match files::read(&models()?.join("installed.json"))? {
            Some(bytes) => Ok(Some(json::parse(&bytes)?)),
            None => Ok(None),
        }
    }

    pub(super) fn load(&self) -> Result<Model> {
        Model::load(&models()?.join(&self.fingerprint))
            .with_context(|| format!("cannot load the model {}", self.name))
            .context(hint(
                "`git agentnote memory model install` fetches it again",
            ))
    }
}

/// Installs the model in a folder, or the one that a hub has under that name, in the place of any
/// other.
pub fn install_model(name: &str, progress: &Progress<'_>) -> Result<()> {
    ensure!(cfg!(feature = "embeddings"), super::NO_EMBEDDINGS);
    let models = models()?;
    let mut hasher = blake3::Hasher::new();
    platform::create_private_folder(&models)?;
    let staged = tempfile::tempdir_in(&models)?;
    for file in REQUIRED_FILES.into_iter().chain([POOLING_FILE]) {
        let Some((mut reader, size)) =
            open_part(name, file).with_context(|| format!("cannot get {file} of {name}"))?
        else {
            ensure!(
                file == POOLING_FILE,
                "there is no model {name} with a {file}"
            );
            continue;
        };
        let mut copy = files::open_private(&staged.path().join(file))?;
        let mut buffer = vec![0; 1 << 16];
        let mut copied = 0;
        while let length @ 1.. = reader
            .read(&mut buffer)
            .with_context(|| format!("cannot get {file} of {name}"))?
        {
            copy.write_all(&buffer[..length])?;
            hasher.update(&buffer[..length]);
            copied += length;
            progress(
                "Fetching the model (MB)",
                copied >> 20,
                size.max(copied) >> 20,
            );
        }
    }
    Model::load(staged.path())
        .and_then(|model| model.embed("a test"))
        .with_context(|| format!("cannot run {name}"))?;

    let installed = Installed {
        name: name.to_owned(),
        fingerprint: hasher.finalize().to_hex()[..16].to_owned(),
    };
    let folder = models.join(&installed.fingerprint);
    _ = std::fs::remove_dir_all(&folder);
    std::fs::rename(staged.keep(), &folder)?;
    files::write_private(
        &models.join("installed.json"),
        &serde_json::to_vec(&installed)?,
    )?;
    let others = files::list(&models)
        .map(|entry| entry.path())
        .filter(|other| *other != folder && other.is_dir());
    for other in others {
        _ = std::fs::remove_dir_all(other);
    }
    Ok(())
}

/// A file of a model, and its size if that is known.
fn open_part(name: &str, file: &str) -> Result<Option<(Box<dyn Read>, usize)>> {
    if Path::new(name).is_dir() {
        let Ok(file) = std::fs::File::open(Path::new(name).join(file)) else {
            return Ok(None);
        };
        let size = file.metadata()?.len() as usize;
        return Ok(Some((Box::new(file), size)));
    }
    let is_plain = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    ensure!(
        name.split('/').count() <= 2 && name.split('/').all(is_plain),
        "that is neither a folder nor a name like OWNER/MODEL"
    );
    let hub = platform::variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".to_owned());
    let owner = if name.contains('/') {
        ""
    } else {
        "sentence-transformers/"
    };
    let mut request = http::client().get(format!(
        "{}/{owner}{name}/resolve/main/{file}",
        hub.trim_end_matches('/')
    ));
    if let Some(token) = platform::variable("HF_TOKEN") {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    let (head, body) = request.call()?.into_parts();
    let size = body.content_length().unwrap_or(0) as usize;
    match head.status.as_u16() {
        200 => Ok(Some((Box::new(body.into_reader()), size))),
        401 | 403 | 404 => Ok(None),
        status => Err(anyhow!("the hub answers with HTTP {status}")),
    }
}
