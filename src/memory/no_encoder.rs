//! Takes the place of `encoder.rs` in a build without the `embeddings` feature.

use std::path::Path;

use anyhow::{Result, bail};

/// An embedding model. This build can load none, so the type has no value.
pub(super) enum Model {}

impl Model {
    pub(super) fn load(_folder: &Path) -> Result<Self> {
        bail!(super::NO_EMBEDDINGS)
    }

    pub(super) fn understands(&self, _text: &str) -> bool {
        match *self {}
    }

    pub(super) fn embed(&self, _text: &str) -> Result<Vec<u8>> {
        match *self {}
    }
}
