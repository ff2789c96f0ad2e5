//! Reads tensors, or some of their rows, from a file in the safetensors format.
//!
//! The file has the length of a header in eight bytes, the header as JSON, and then the numbers.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use candle_core::{DType, Device, Tensor};

use crate::base::json::{self, Value};

/// No more of a header is read, whatever length a damaged file gives.
const MAX_HEADER_BYTES: u64 = 16 << 20;

/// An open file of tensors.
pub(super) struct TensorFile {
    /// Threads share it, and each read first seeks.
    file: Mutex<File>,
    /// The description of each tensor, by its name.
    header: HashMap<String, Value>,
    /// Where in the file the numbers start.
    data_start: u64,
    /// How many bytes they have.
    data_length: u64,
}

/// Where a tensor is, once that has been checked against the file.
struct Layout {
    dtype: DType,
    /// The length of each dimension. There is at least one, and none is 0.
    shape: Vec<usize>,
    /// Where in the file the tensor starts.
    start: u64,
    bytes: usize,
}

impl TensorFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let mut length = [0; 8];
        file.read_exact(&mut length)?;
        let mut header = Vec::new();
        let header_length = u64::from_le_bytes(length).min(MAX_HEADER_BYTES);
        (&mut file).take(header_length).read_to_end(&mut header)?;
        let data_start = (length.len() + header.len()) as u64;
        Ok(TensorFile {
            data_length: file.metadata()?.len().saturating_sub(data_start),
            data_start,
            header: json::parse(&header)?,
            file: Mutex::new(file),
        })
    }

    /// Reads the whole tensor `name`, as 32-bit floats.
    pub(super) fn read(&self, name: &str) -> Result<Tensor> {
        let layout = self.layout(name)?;
        let mut bytes = vec![0; layout.bytes];
        self.read_at(layout.start, &mut bytes)?;
        to_floats(&bytes, layout.dtype, &layout.shape)
    }

    /// Reads only some `rows` of the tensor `name`, in their order, as 32-bit floats.
    pub(super) fn read_rows(&self, name: &str, rows: &[u32]) -> Result<Tensor> {
        let Layout {
            dtype,
            mut shape,
            start,
            bytes,
        } = self.layout(name)?;
        ensure!(
            rows.iter().all(|&row| (row as usize) < shape[0]),
            "the tokenizer has more words than the model"
        );
        let row_bytes = bytes / shape[0];
        let mut picked = vec![0; row_bytes * rows.len()];
        for (buffer, &row) in picked.chunks_mut(row_bytes).zip(rows) {
            self.read_at(start + u64::from(row) * row_bytes as u64, buffer)?;
        }
        shape[0] = rows.len();
        to_floats(&picked, dtype, &shape)
    }

    fn layout(&self, name: &str) -> Result<Layout> {
        // A model that was saved with a head for some task has its encoder under `bert.`.
        let entry = self
            .header
            .get(name)
            .or_else(|| self.header.get(&format!("bert.{name}")))
            .with_context(|| format!("it has no tensor {name}"))?;
        let shape: Vec<usize> = serde_json::from_value(entry["shape"].clone())?;
        let [start, end]: [u64; 2] = serde_json::from_value(entry["data_offsets"].clone())?;
        let dtype: DType = json::str(&entry["dtype"])
            .to_lowercase()
            .parse()
            .map_err(|_| anyhow!("{name} has an unknown type"))?;

        let bytes =
            size_of_tensor(dtype, &shape).with_context(|| format!("{name} is cut short"))?;
        let is_whole = end.checked_sub(start) == Some(bytes as u64) && end <= self.data_length;
        ensure!(is_whole, "{name} is cut short");
        Ok(Layout {
            dtype,
            shape,
            start: self.data_start + start,
            bytes,
        })
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let mut file = self
            .file
            .lock()
            .map_err(|_| anyhow!("a thread has failed"))?;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)?;
        Ok(())
    }
}

/// Returns how many bytes a tensor has, unless it has no rows, no bytes, or too many to count.
fn size_of_tensor(dtype: DType, shape: &[usize]) -> Option<usize> {
    let mut bytes = dtype.size_in_bytes();
    for &length in shape {
        bytes = bytes.checked_mul(length)?;
    }
    if shape.is_empty() || bytes == 0 {
        None
    } else {
        Some(bytes)
    }
}

fn to_floats(bytes: &[u8], dtype: DType, shape: &[usize]) -> Result<Tensor> {
    Ok(Tensor::from_raw_buffer(bytes, dtype, shape, &Device::Cpu)?.to_dtype(DType::F32)?)
}
