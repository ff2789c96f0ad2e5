//! The forward pass of a BERT encoder, on candle.
//!
//! candle-transformers has one, among hundreds of models that take minutes to compile. It also
//! loads the whole table of words, half of the file, of which a query needs a dozen rows.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{LayerNorm, Linear};
use serde::Deserialize;

use crate::base::json::{self, Value};

/// The fields of `config.json` that the weights do not show.
#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    layer_norm_eps: f64,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    pub max_position_embeddings: usize,
    pub vocab_size: usize,
}

/// A file of safetensors: the length of a header, the header, and the numbers.
struct Weights {
    file: Mutex<File>,
    header: HashMap<String, Value>,
    /// Where the numbers start and end.
    data: std::ops::Range<u64>,
}

impl Weights {
    fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let mut length = [0; 8];
        let mut header = Vec::new();
        file.read_exact(&mut length)?;
        (&mut file)
            .take(u64::from_le_bytes(length).min(16 << 20))
            .read_to_end(&mut header)?;
        let data = header.len() as u64 + 8..file.metadata()?.len();
        Ok(Weights {
            file: Mutex::new(file),
            header: json::parse(&header)?,
            data,
        })
    }

    /// A whole tensor, or some of its `rows`.
    fn read(&self, name: &str, rows: Option<&[u32]>) -> Result<Tensor> {
        let entry = self
            .header
            .get(name)
            .or_else(|| self.header.get(&format!("bert.{name}")));
        let entry = entry.with_context(|| format!("it has no tensor {name}"))?;
        let mut shape: Vec<usize> = serde_json::from_value(entry["shape"].clone())?;
        let [start, end]: [u64; 2] = serde_json::from_value(entry["data_offsets"].clone())?;
        let kind: DType = entry["dtype"]
            .as_str()
            .unwrap_or_default()
            .to_lowercase()
            .parse()
            .map_err(|_| anyhow!("{name} has an unknown type"))?;
        let size = shape
            .iter()
            .try_fold(kind.size_in_bytes(), |size, length| {
                size.checked_mul(*length)
            })
            .filter(|size| *size > 0);
        let is_whole = !shape.is_empty()
            && size.map(|size| size as u64) == end.checked_sub(start)
            && end <= self.data.end.saturating_sub(self.data.start);
        let size = size
            .filter(|_| is_whole)
            .with_context(|| format!("{name} is cut short"))?;

        let (step, places) = rows.map_or((size, &[0][..]), |rows| (size / shape[0], rows));
        ensure!(
            places.iter().all(|&row| (row as usize) < shape[0]),
            "the tokenizer has more words than the model"
        );
        shape[0] = rows.map_or(shape[0], <[u32]>::len);
        let mut bytes = vec![0; step * places.len()];
        let mut file = self
            .file
            .lock()
            .map_err(|_| anyhow!("a thread has failed"))?;
        for (chunk, &row) in bytes.chunks_mut(step).zip(places) {
            file.seek(SeekFrom::Start(
                self.data.start + start + u64::from(row) * step as u64,
            ))?;
            file.read_exact(chunk)?;
        }
        Ok(Tensor::from_raw_buffer(&bytes, kind, &shape, &Device::Cpu)?.to_dtype(DType::F32)?)
    }
}

struct Layer {
    /// Query, key, value, the attention's output, and the two of the feed-forward part.
    linear: Vec<Linear>,
    norms: [LayerNorm; 2],
}

pub(super) struct Bert {
    weights: Weights,
    heads: usize,
    /// With the one token type that a single text has added to each.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Bert {
    pub(super) fn load(path: &Path, config: &Config) -> Result<Self> {
        ensure!(
            config.model_type == "bert" && config.hidden_act == "gelu",
            "it is a {} model, and only BERT models run here",
            config.model_type
        );
        let weights = Weights::open(path)?;
        let pair = |name: &str| {
            anyhow::Ok((
                weights.read(&format!("{name}.weight"), None)?,
                weights.read(&format!("{name}.bias"), None)?,
            ))
        };
        let norm = |name: &str| {
            pair(&format!("{name}.LayerNorm"))
                .map(|(weight, bias)| LayerNorm::new(weight, bias, config.layer_norm_eps))
        };
        let layer = |number| {
            let at = format!("encoder.layer.{number}");
            let names = [
                "attention.self.query",
                "attention.self.key",
                "attention.self.value",
                "attention.output.dense",
                "intermediate.dense",
                "output.dense",
            ];
            let linear = names.map(|name| {
                pair(&format!("{at}.{name}")).map(|(weight, bias)| Linear::new(weight, Some(bias)))
            });
            let norms = [
                norm(&format!("{at}.attention.output"))?,
                norm(&format!("{at}.output"))?,
            ];
            Ok(Layer {
                linear: linear.into_iter().collect::<Result<_>>()?,
                norms,
            })
        };
        let layers = (0..config.num_hidden_layers)
            .map(layer)
            .collect::<Result<_>>()?;
        let kind = weights.read("embeddings.token_type_embeddings.weight", Some(&[0]))?;
        let positions = weights
            .read("embeddings.position_embeddings.weight", None)?
            .broadcast_add(&kind)?;
        Ok(Bert {
            norm: norm("embeddings")?,
            weights,
            heads: config.num_attention_heads.max(1),
            positions,
            layers,
        })
    }

    /// A row for each token.
    pub(super) fn encode(&self, tokens: &[u32]) -> Result<Tensor> {
        let words = self
            .weights
            .read("embeddings.word_embeddings.weight", Some(tokens))?;
        let mut state = self
            .norm
            .forward(&(words + self.positions.narrow(0, 0, tokens.len())?)?)?;
        let (length, width) = state.dims2()?;
        for Layer { linear, norms } in &self.layers {
            let by_head = |at: usize| {
                linear[at]
                    .forward(&state)?
                    .reshape((length, self.heads, width / self.heads))?
                    .transpose(0, 1)?
                    .contiguous()
            };
            let scores =
                (by_head(0)?.matmul(&by_head(1)?.t()?)? / ((width / self.heads) as f64).sqrt())?;
            let attended = candle_nn::ops::softmax_last_dim(&scores)?
                .matmul(&by_head(2)?)?
                .transpose(0, 1)?
                .reshape((length, width))?;
            state = norms[0].forward(&(linear[3].forward(&attended)? + state)?)?;
            state = norms[1]
                .forward(&(linear[5].forward(&linear[4].forward(&state)?.gelu_erf()?)? + state)?)?;
        }
        Ok(state)
    }
}
