//! Short names for texts of any length.

/// A short name, safe for a file, for any text.
pub fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}
