//! Finds the `-----BEGIN …-----` blocks of PEM and OpenPGP, and tells private from public.

use std::ops::Range;

use super::marks::Finding;
use super::scan;

const BEGIN: &str = "-----BEGIN ";

/// A block, from its first line to its last.
pub struct Block {
    /// Its bytes.
    pub span: Range<usize>,
    /// Whether it holds a private key, and not a certificate, a public key or a signature.
    pub is_private: bool,
}

/// Adds the private keys.
pub fn find(text: &str, findings: &mut Vec<Finding>) {
    for block in blocks(text) {
        if block.is_private {
            findings.push(Finding::new(block.span, "private-key"));
        }
    }
}

/// Returns the blocks of `text`, in order.
pub fn blocks(text: &str) -> Vec<Block> {
    let starts = scan::occurrences(text, BEGIN);
    let mut blocks = Vec::new();
    for (index, &start) in starts.iter().enumerate() {
        let limit = starts.get(index + 1).copied().unwrap_or(text.len());
        let rest = &text[start + BEGIN.len()..limit];
        let label_end = scan::skip(rest, 0, |byte| {
            byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
        });
        let (label, body) = rest.split_at(label_end);
        let end = start + BEGIN.len() + label.len() + body_length(label, body);
        blocks.push(Block {
            span: start..end,
            is_private: label.contains("PRIVATE KEY") || label.contains("SECRET KEY"),
        });
    }
    blocks
}

/// Returns how much of `body` belongs to the block with this `label`.
fn body_length(label: &str, body: &str) -> usize {
    let footer = format!("-----END {label}-----");
    if let Some(start) = body.find(&footer) {
        return start + footer.len();
    }
    // A block that was pasted in part ends where prose starts, since base64 has no spaces.
    let lines = body.split_inclusive('\n');
    lines
        .take_while(|line| !line.trim().contains(' '))
        .map(str::len)
        .sum()
}
