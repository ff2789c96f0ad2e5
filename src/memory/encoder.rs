//! Turns text into vectors, with a model from a folder.

use std::path::Path;

use anyhow::Result;
use tokenizers::Tokenizer;

use super::bert::{Bert, Config};
use super::terms::is_unspaced;
use super::{POOLING_FILE, REQUIRED_FILES};
use crate::base::files;
use crate::base::json::{self, Value};

/// The start of a text says most about it, and time grows with the length.
const MAX_TOKENS: usize = 128;

/// An embedding model, loaded.
pub(super) struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
    /// Whether the first token stands for the text, and not the mean of all.
    uses_first_token: bool,
    is_multilingual: bool,
}

impl Model {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let config: Config = json::parse(&std::fs::read(folder.join(REQUIRED_FILES[0]))?)?;
        let (tokenizer, bert) = rayon::join(
            || Tokenizer::from_file(folder.join(REQUIRED_FILES[1])),
            || Bert::load(&folder.join(REQUIRED_FILES[2]), &config),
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
        let pooling: Value = files::read(&folder.join(POOLING_FILE))?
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
