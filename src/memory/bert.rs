//! The forward pass of a BERT encoder, on candle.
//!
//! candle-transformers has one, among hundreds of models that take minutes to compile. It also
//! loads the whole table of words, half of the file, of which a query needs a dozen rows.
//!
//! The *state* is a matrix with a row for each token. It starts as the tokens' embeddings, and goes
//! through each [`Layer`] in turn.

use std::path::Path;

use anyhow::{Result, ensure};
use candle_core::{Module, Tensor};
use candle_nn::{LayerNorm, Linear};
use serde::Deserialize;

use super::tensors::TensorFile;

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

/// A BERT model, ready to run.
pub(super) struct Bert {
    /// Stays open for the table of words, of which each text reads its own rows.
    file: TensorFile,
    /// The embedding of each position, with that of the one token type that a single text has.
    positions: Tensor,
    embedding_norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Bert {
    /// Loads the model whose weights are at `path`.
    pub(super) fn load(path: &Path, config: &Config) -> Result<Self> {
        ensure!(
            config.model_type == "bert" && config.hidden_act == "gelu",
            "it is a {} model, and only BERT models run here",
            config.model_type
        );
        let file = TensorFile::open(path)?;
        let mut layers = Vec::new();
        for number in 0..config.num_hidden_layers {
            layers.push(Layer::load(&file, number, config)?);
        }
        let token_type = file.read_rows("embeddings.token_type_embeddings.weight", &[0])?;
        let positions = file.read("embeddings.position_embeddings.weight")?;
        Ok(Bert {
            positions: positions.broadcast_add(&token_type)?,
            embedding_norm: load_norm(&file, "embeddings", config)?,
            file,
            layers,
        })
    }

    /// Returns the last state for `tokens`, which are the tokenizer's ids.
    pub(super) fn encode(&self, tokens: &[u32]) -> Result<Tensor> {
        let words = self
            .file
            .read_rows("embeddings.word_embeddings.weight", tokens)?;
        let positions = self.positions.narrow(0, 0, tokens.len())?;
        let mut state = self.embedding_norm.forward(&(words + positions)?)?;
        for layer in &self.layers {
            state = layer.forward(&state)?;
        }
        Ok(state)
    }
}

/// Self-attention and then a feed-forward network. Each is added to its input, and normalised.
struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

impl Layer {
    fn load(file: &TensorFile, number: usize, config: &Config) -> Result<Self> {
        let layer = format!("encoder.layer.{number}");
        Ok(Layer {
            heads: config.num_attention_heads.max(1),
            attention_norm: load_norm(file, &format!("{layer}.attention.output"), config)?,
            output_norm: load_norm(file, &format!("{layer}.output"), config)?,
            query: load_linear(file, &format!("{layer}.attention.self.query"))?,
            key: load_linear(file, &format!("{layer}.attention.self.key"))?,
            value: load_linear(file, &format!("{layer}.attention.self.value"))?,
            attention_output: load_linear(file, &format!("{layer}.attention.output.dense"))?,
            intermediate: load_linear(file, &format!("{layer}.intermediate.dense"))?,
            output: load_linear(file, &format!("{layer}.output.dense"))?,
        })
    }

    fn forward(&self, state: &Tensor) -> Result<Tensor> {
        let attended = self.attention_output.forward(&self.attend(state)?)?;
        let state = self.attention_norm.forward(&(attended + state)?)?;
        let hidden = self.intermediate.forward(&state)?.gelu_erf()?;
        let output = self.output.forward(&hidden)?;
        Ok(self.output_norm.forward(&(output + state)?)?)
    }

    /// Computes scaled dot-product attention for each head, and joins the heads again.
    fn attend(&self, state: &Tensor) -> Result<Tensor> {
        let (tokens, width) = state.dims2()?;
        let query = self.split_heads(&self.query.forward(state)?)?;
        let key = self.split_heads(&self.key.forward(state)?)?;
        let value = self.split_heads(&self.value.forward(state)?)?;
        let scale = ((width / self.heads) as f64).sqrt();
        let scores = (query.matmul(&key.t()?)? / scale)?;
        let by_head = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&value)?;
        Ok(by_head.transpose(0, 1)?.reshape((tokens, width))?)
    }

    /// Turns the shape `(tokens, width)` into `(heads, tokens, width / heads)`.
    fn split_heads(&self, matrix: &Tensor) -> Result<Tensor> {
        let (tokens, width) = matrix.dims2()?;
        let by_token = matrix.reshape((tokens, self.heads, width / self.heads))?;
        Ok(by_token.transpose(0, 1)?.contiguous()?)
    }
}

fn load_linear(file: &TensorFile, name: &str) -> Result<Linear> {
    let weight = file.read(&format!("{name}.weight"))?;
    let bias = file.read(&format!("{name}.bias"))?;
    Ok(Linear::new(weight, Some(bias)))
}

fn load_norm(file: &TensorFile, owner: &str, config: &Config) -> Result<LayerNorm> {
    let weight = file.read(&format!("{owner}.LayerNorm.weight"))?;
    let bias = file.read(&format!("{owner}.LayerNorm.bias"))?;
    Ok(LayerNorm::new(weight, bias, config.layer_norm_eps))
}
