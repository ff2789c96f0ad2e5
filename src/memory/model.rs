//! The embedding model: installing it, and turning text into vectors.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use tokenizers::Tokenizer;

use super::bert::{Bert, Config};
use super::recall::Progress;
use super::terms::is_unspaced;
use crate::base::error::hint;
use crate::base::json::{self, Value};
use crate::base::{files, http, platform};

/// The model that is installed if none is named.
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const REQUIRED: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const POOLING: &str = "1_Pooling/config.json";
/// The start of a text says most about it, and time grows with the length.
const MAX_TOKENS: usize = 128;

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
    pub(super) fn find() -> Option<Self> {
        json::parse(&std::fs::read(models().ok()?.join("installed.json")).ok()?).ok()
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
    let models = models()?;
    let mut hasher = blake3::Hasher::new();
    platform::create_private_folder(&models)?;
    let staged = tempfile::tempdir_in(&models)?;
    for file in REQUIRED.into_iter().chain([POOLING]) {
        let Some((mut reader, size)) =
            open_part(name, file).with_context(|| format!("cannot get {file} of {name}"))?
        else {
            ensure!(file == POOLING, "there is no model {name} with a {file}");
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

pub(super) struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
    /// Whether the first token stands for the text, and not the mean of all.
    uses_first_token: bool,
    is_multilingual: bool,
}

impl Model {
    fn load(folder: &Path) -> Result<Self> {
        let config: Config = json::parse(&std::fs::read(folder.join(REQUIRED[0]))?)?;
        let (tokenizer, bert) = rayon::join(
            || Tokenizer::from_file(folder.join(REQUIRED[1])),
            || Bert::load(&folder.join(REQUIRED[2]), &config),
        );
        let mut tokenizer = tokenizer.map_err(anyhow::Error::msg)?;
        let max_length = config.max_position_embeddings.clamp(8, MAX_TOKENS);
        let truncation = tokenizers::TruncationParams {
            max_length,
            ..Default::default()
        };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(truncation))
            .map_err(anyhow::Error::msg)?;
        let pooling: Value = files::read(&folder.join(POOLING))?
            .and_then(|bytes| json::parse(&bytes).ok())
            .unwrap_or_default();
        let uses_first_token = pooling["pooling_mode_cls_token"] == true;
        let is_multilingual = config.vocab_size > 100_000;
        Ok(Model {
            tokenizer,
            bert: bert?,
            uses_first_token,
            is_multilingual,
        })
    }

    /// To an English model all Japanese looks alike, and its vectors would only mislead.
    pub(super) fn understands(&self, text: &str) -> bool {
        let foreign = text.chars().filter(|&c| is_unspaced(c)).count();
        let letters = text.chars().filter(|c| c.is_alphabetic()).count();
        letters > 0 && (self.is_multilingual || foreign * 5 < letters)
    }

    /// The vector of what it can read of `text`, a signed byte for each dimension.
    pub(super) fn embed(&self, text: &str) -> Result<Vec<u8>> {
        let readable = text
            .split(|c| !self.is_multilingual && is_unspaced(c))
            .filter(|run| !run.is_empty());
        let text = readable.collect::<Vec<_>>().join(" ");
        let start = &text[..text.floor_char_boundary(MAX_TOKENS * 16)];
        let tokens = self
            .tokenizer
            .encode_fast(start, true)
            .map_err(anyhow::Error::msg)?;
        let rows = self.bert.encode(if tokens.is_empty() {
            &[0]
        } else {
            tokens.get_ids()
        })?;
        let vector: Vec<f32> = if self.uses_first_token {
            rows.get(0)
        } else {
            rows.mean(0)
        }?
        .to_vec1()?;
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, number| {
            largest.max(number.abs())
        });
        Ok(vector
            .iter()
            .map(|number| (number / largest * 127.0).round() as i8 as u8)
            .collect())
    }
}

/// Returns what gives the cosine of the angle between `a` and another vector.
pub(super) fn cosine_with(a: &[u8]) -> impl Fn(&[u8]) -> f64 + Sync {
    let square = dot(a, a);
    move |b| dot(a, b) / (square * dot(b, b)).sqrt().max(1.0)
}

/// In blocks of a known size, for which the compiler finds vector instructions that are over twice
/// as fast.
fn dot(a: &[u8], b: &[u8]) -> f64 {
    let sum = |a: &[u8], b: &[u8]| {
        a.iter()
            .zip(b)
            .map(|(&a, &b)| i32::from(a as i8) * i32::from(b as i8))
            .fold(0, i32::wrapping_add)
    };
    let (a, a_rest) = a.as_chunks::<32>();
    let (b, b_rest) = b.as_chunks::<32>();
    f64::from(
        a.iter()
            .zip(b)
            .map(|(a, b)| sum(a, b))
            .fold(sum(a_rest, b_rest), i32::wrapping_add),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dimension_counts_with_its_sign() {
        let vector = |last: i8| [vec![3; 32], vec![last as u8]].concat();
        assert_eq!(
            cosine_with(&vector(6))(&vector(-6)),
            (32.0 * 9.0 - 36.0) / (32.0 * 9.0 + 36.0)
        );
        assert_eq!(cosine_with(&vector(6))(&[0; 33]), 0.0);
    }
}
