//! The one JSON parser, for payloads, notes, journals and transcripts.

use std::borrow::Cow;

use anyhow::{Result, anyhow, ensure};
use bstr::ByteSlice;
use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
pub use serde_json::Value;

/// How deep arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

/// Parses one document.
///
/// A byte order mark is skipped. Bytes that are not UTF-8, and the lone surrogates that JavaScript
/// writes when it cuts an emoji in half, become U+FFFD: one bad character must not cost a whole
/// event.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let bytes = without_bom(bytes);
    if memchr::memchr2_iter(b'[', b'{', bytes)
        .nth(MAX_DEPTH)
        .is_some()
    {
        ensure!(
            brackets(bytes).all(|(_, depth)| depth <= MAX_DEPTH),
            "JSON is nested over {MAX_DEPTH} deep"
        );
    }
    let mut mended = match bytes.to_str_lossy() {
        Cow::Borrowed(_) => bytes.to_vec(),
        Cow::Owned(text) => text.into_bytes(),
    };
    mend_surrogates(&mut mended);
    simd_json::serde::from_slice(&mut mended).map_err(|error| match error.error() {
        simd_json::ErrorType::Serde(cause) => anyhow!("unexpected JSON: {cause}"),
        _ if error.is_data() => anyhow!(
            "unexpected JSON: a value has the wrong type ({:?})",
            error.error()
        ),
        _ => anyhow!("invalid JSON near byte {}", error.index()),
    })
}

/// Parses one object, and builds only the members with these `names`, at any depth. With no names,
/// builds all.
///
/// Passing over a member is many times cheaper than building it.
pub fn parse_members(bytes: &[u8], names: &[&str]) -> Result<Value> {
    let picked = (!names.is_empty())
        .then(|| Members(names).deserialize(&mut serde_json::Deserializer::from_slice(bytes)));
    picked.and_then(Result::ok).map_or_else(|| parse(bytes), Ok)
}

/// Keeps objects, arrays, strings and numbers. For anything else it fails, and the whole document
/// is parsed.
#[derive(Clone, Copy)]
struct Members<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Members<'_> {
    type Value = Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Members<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object, an array, a string or a number")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut kept = serde_json::Map::with_capacity(6);
        while let Some(name) = members.next_key::<&str>()? {
            if self.0.contains(&name) {
                kept.insert(name.to_owned(), members.next_value_seed(self)?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(kept.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Value, A::Error> {
        let mut kept = Vec::new();
        while let Some(element) = elements.next_element_seed(self)? {
            kept.push(element);
        }
        Ok(kept.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }
}

/// Splits objects that follow one another. Whatever is left over comes last, for [`parse`] to
/// refuse.
pub fn documents(bytes: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let mut found = Vec::new();
    for (end, _) in brackets(bytes).filter(|(_, depth)| *depth == 0) {
        found.push(&bytes[start..=end]);
        start = end + 1;
    }
    if found.is_empty() || !bytes[start..].trim().is_empty() {
        found.push(&bytes[start..]);
    }
    found
}

/// Returns `bytes` without a UTF-8 byte order mark.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// Returns the string that `value` holds, unless it holds none or an empty one.
pub fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// Returns the string that `value` holds, and an empty one for any other value.
pub fn str(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the strings in `value`, at any depth. The names of members are not among them.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Returns the elements of an array, and none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The offset of each bracket outside strings, with the depth after it.
fn brackets(bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let mut at = 0;
    let mut depth = 0usize;
    std::iter::from_fn(move || {
        loop {
            let byte = *bytes.get(at)?;
            at += 1;
            match byte {
                b'"' => loop {
                    at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
                    if bytes[at - 1] == b'"' {
                        break;
                    }
                    at += 1;
                },
                b'[' | b'{' | b']' | b'}' => {
                    depth = if matches!(byte, b'[' | b'{') {
                        depth + 1
                    } else {
                        depth.saturating_sub(1)
                    };
                    return Some((at - 1, depth));
                }
                _ => {}
            }
        }
    })
}

fn mend_surrogates(bytes: &mut [u8]) {
    let unit = |bytes: &[u8], at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(digits.to_str().ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match unit(bytes, at) {
            Some(0xd800..=0xdbff) if matches!(unit(bytes, at + 6), Some(0xdc00..=0xdfff)) => 12,
            Some(0xd800..=0xdfff) => {
                bytes[at + 2..at + 6].copy_from_slice(b"fffd");
                6
            }
            _ => 2,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lone_surrogates_are_mended_and_pairs_kept() {
        let parsed: Vec<String> =
            parse(br#"["\ud83d", "\ud83d\ude00", "\\ud83d", "\ude00x"]"#).unwrap();
        assert_eq!(parsed, ["\u{fffd}", "😀", "\\ud83d", "\u{fffd}x"]);
    }

    #[test]
    fn odd_bytes_and_numbers_do_not_cost_the_document() {
        let value: Value =
            parse(b"\xef\xbb\xbf{\"a\":\"\xff\",\"n\":123456789012345678901234567890}").unwrap();
        assert_eq!(value["a"], "\u{fffd}");
    }

    #[test]
    fn depth_is_limited_and_brackets_in_strings_do_not_count() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(parse::<Value>(nested(MAX_DEPTH).as_bytes()).is_ok());
        assert!(parse::<Value>(nested(MAX_DEPTH + 1).as_bytes()).is_err());
        assert!(parse::<Value>(format!("\"\\\"{}\"", "[".repeat(500)).as_bytes()).is_ok());
    }

    #[test]
    fn joined_objects_are_split() {
        assert_eq!(
            documents(b"{\"a\":\"}\"}\n\n{}\n"),
            [&b"{\"a\":\"}\"}"[..], b"\n\n{}"]
        );
    }
}
