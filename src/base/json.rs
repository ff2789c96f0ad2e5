//! The one JSON parser, for payloads, notes, journals and transcripts.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
pub use serde_json::Value;
use serde_json::error::Category;

use super::files;

/// How many values of a payload are built. Each takes about a hundred bytes, however few it has in
/// the text. Only a tool's output has more, and no adapter reads that far into one.
const MOST_VALUES: usize = 20_000;
/// How many more each member of the outermost object gets, so that one that is huge does not cost
/// those after it.
const VALUES_PER_MEMBER: usize = 200;
/// How many members of the outermost object get that.
const MOST_MEMBERS: usize = 100;

/// Parses one document, in which arrays and objects nest less than 128 deep.
///
/// A byte order mark is skipped. Bytes that are not UTF-8, and the lone surrogates that JavaScript
/// writes when it cuts an emoji in half, become U+FFFD: one bad character must not cost a whole
/// event.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    parse_by(bytes, |bytes| serde_json::from_slice(bytes))
}

/// Parses one object, and builds only the members with these `names`, at any depth. With no names,
/// builds all.
///
/// Passing over a member is many times cheaper than building it.
pub fn parse_members(bytes: &[u8], names: &[&str]) -> Result<Value> {
    parse_by(bytes, |bytes| build(bytes, names, usize::MAX))
}

/// Reads one of our own JSON files, if it is there.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = files::read(path)? else {
        return Ok(None);
    };
    let parsed = parse(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Some(parsed))
}

/// Parses what an agent sent, in memory that does not grow with the number of values in it. The
/// ends of huge arrays and objects are passed over.
pub fn parse_payload(bytes: &[u8]) -> Result<Value> {
    parse_by(bytes, |bytes| build(bytes, &[], MOST_VALUES))
}

fn parse_by<T>(bytes: &[u8], parse: impl Fn(&[u8]) -> serde_json::Result<T>) -> Result<T> {
    let bytes = without_bom(bytes);
    let parsed = match parse(bytes) {
        Err(error) if error.classify() == Category::Syntax => {
            let mut mended = bytes.to_str_lossy().into_owned().into_bytes();
            mend_surrogates(&mut mended);
            parse(&mended)
        }
        parsed => parsed,
    };
    parsed.map_err(|error| describe(&error))
}

/// Says what is wrong, and quotes no value: that may be a prompt or a secret, and errors are
/// logged.
fn describe(error: &serde_json::Error) -> anyhow::Error {
    let message = error.to_string();
    let place = format!("line {}, column {}", error.line(), error.column());
    if message.starts_with("recursion limit") {
        anyhow!("JSON is nested 128 deep or more")
    } else if error.classify() != Category::Data {
        anyhow!("invalid JSON at {place}")
    } else if message.starts_with("missing field") {
        anyhow!("unexpected JSON: {message}")
    } else {
        anyhow!("unexpected JSON: a value has the wrong type at {place}")
    }
}

fn build(bytes: &[u8], names: &[&str], most_values: usize) -> serde_json::Result<Value> {
    let builder = Builder {
        names,
        room: &Cell::new(most_values),
        is_outermost: true,
    };
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    let value = builder.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// Builds a value, or as much of it as is wanted.
#[derive(Clone, Copy)]
struct Builder<'a> {
    /// The members to keep. With none, all are.
    names: &'a [&'a str],
    /// How many more values may be built.
    room: &'a Cell<usize>,
    is_outermost: bool,
}

impl Builder<'_> {
    /// The builder of the next element or member, if there is room for one.
    fn next(self) -> Option<Self> {
        self.room.set(self.room.get().checked_sub(1)?);
        Some(Builder {
            is_outermost: false,
            ..self
        })
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

/// The name of a member, which is copied only if it has an escape.
#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut kept = serde_json::Map::new();
        while let Some(Name(name)) = members.next_key()? {
            if self.is_outermost && kept.len() < MOST_MEMBERS {
                self.room.set(self.room.get().max(VALUES_PER_MEMBER));
            }
            if (self.names.is_empty() || self.names.contains(&&*name))
                && let Some(builder) = self.next()
            {
                kept.insert(name.into_owned(), members.next_value_seed(builder)?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(kept.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Value, A::Error> {
        let mut kept = Vec::new();
        while let Some(builder) = self.next() {
            match elements.next_element_seed(builder)? {
                Some(element) => kept.push(element),
                None => return Ok(kept.into()),
            }
        }
        while elements.next_element::<IgnoredAny>()?.is_some() {}
        Ok(kept.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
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
        assert!(parse::<Value>(nested(127).as_bytes()).is_ok());
        assert!(parse::<Value>(nested(128).as_bytes()).is_err());
        assert!(parse::<Value>(format!("\"\\\"{}\"", "[".repeat(500)).as_bytes()).is_ok());
    }

    #[test]
    fn a_huge_member_of_a_payload_is_cut_and_those_after_it_are_kept() {
        let huge = vec!["{}"; 3 * MOST_VALUES].join(",");
        let text = format!(r#"{{"output": [{huge}], "input": {{"path": "a"}}}}"#);
        let payload = parse_payload(text.as_bytes()).unwrap();
        assert!(items(&payload["output"]).len() <= MOST_VALUES);
        assert_eq!(payload["input"]["path"], "a");
    }

    #[test]
    fn an_error_quotes_no_value() {
        let error = parse::<Vec<u8>>(br#"["hunter2"]"#).unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }

    #[test]
    fn joined_objects_are_split() {
        assert_eq!(
            documents(b"{\"a\":\"}\"}\n\n{}\n"),
            [&b"{\"a\":\"}\"}"[..], b"\n\n{}"]
        );
    }
}
