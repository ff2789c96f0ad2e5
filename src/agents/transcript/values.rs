//! Reads the values that the transcripts and the telemetry of several agents have in common.

use crate::agents::{Record, Used};
use crate::base::json::{self, Value};
use crate::dialogue::Usage;

/// The text of a message's content, which is a string or a list of blocks.
pub fn text_of(content: &Value) -> Option<String> {
    if content.is_string() {
        return json::text(content);
    }
    let blocks: Vec<&str> = json::items(content)
        .iter()
        .filter(|block| block["thought"] != true)
        .filter_map(|block| block["text"].as_str())
        .collect();
    (!blocks.is_empty()).then(|| blocks.join("\n"))
}

/// Reads the counts called `names`. A missing one is 0.
pub fn counts<const N: usize>(usage: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| usage[name].as_u64().unwrap_or(0))
}

/// Reads tokens by the `names` of their input, output, cache reads and cache writes.
pub fn tokens(usage: &Value, names: [&str; 4]) -> Usage {
    let [input, output, cache_read, cache_write] = counts(usage, names);
    Usage {
        input,
        output,
        cache_read,
        cache_write,
    }
}

/// The records of an event of telemetry that has its session under `key`.
pub fn reported(event: &Value, key: &str, used: Option<Used>) -> Vec<Record> {
    let mut records = vec![Record::session(&event[key], &Value::Null)];
    records.extend(json::text(&event["model"]).map(Record::Model));
    records.extend(used.map(Record::Usage));
    records
}
