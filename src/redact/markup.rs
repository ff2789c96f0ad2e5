//! Reads the forms of XML and Kubernetes in which a value does not directly follow its name.

use std::ops::Range;

use super::marks::Finding;
use super::{scan, values};

/// Returns the text of the element that `word` names, as in `<password>…</password>` or
/// `<property name="db.password">…</property>`.
pub fn element_text(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let (_, tag) = scan::just_before(text, word.start).rsplit_once('<')?;
    let tag = tag
        .trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || ".:_".contains(letter));
    if !(tag.is_empty() || tag.ends_with(" name=\"") || tag.ends_with(" key=\"")) {
        return None;
    }
    let near = scan::within_reach(text, word.end);
    let start = word.end + near[word.end..].find('>')? + 1;
    if let Some(data) = near[start..].strip_prefix("<![CDATA[") {
        let start = near.len() - data.len();
        return Some(start..start + data.find("]]>")?);
    }
    let end = start + near[start..].find('<')?;
    let content = near[start..end].trim();
    // Without an end tag this is a generic type or a placeholder: `Vec<Token>`, `<token>`.
    if !near[end..].starts_with("</") || content.contains('\n') {
        return None;
    }
    let start = end - near[start..end].trim_start().len();
    Some(start..start + content.len())
}

/// Returns where the value starts, if the name that ends at `end` has it in a field of its own.
///
/// ```text
/// - name: DB_PASSWORD     <add key="Password" value="…"/>     variable "token" {
///   value: …              <key>Token</key><string>…             default = "…"
/// ```
pub fn paired_value(text: &str, end: usize) -> Option<usize> {
    if text[end..].starts_with("</key>") {
        let next = text[end + "</key>".len()..].trim_start();
        return Some(text.len() - next.strip_prefix("<string>")?.len());
    }
    let field_start = scan::skip_any(text, end, "\\\"', \t\r\n{");
    let field_end = scan::skip(text, field_start, scan::is_word_byte);
    // After a single space it is prose: "the token value: …".
    if !scan::is_one_of(&text[field_start..field_end], "value default") || field_start < end + 2 {
        return None;
    }
    let sign = scan::skip_any(text, field_end, "\\\"' ");
    if !text[sign..].starts_with([':', '=']) {
        return None;
    }
    Some(scan::skip_any(text, sign + 1, " "))
}

/// Adds every value in the `data` or `stringData` of a Kubernetes Secret, whatever its name.
pub fn find_kubernetes_secrets(text: &str, findings: &mut Vec<Finding>) {
    if !text.contains("Secret") {
        return;
    }
    let mut start = 0;
    for document in text.split_inclusive("\n---") {
        // `kubectl get` prints the kind after the data, so look at the whole document first.
        if document
            .lines()
            .any(|line| field(line) == Some(("kind", "Secret")))
        {
            find_data(document, start, findings);
        }
        start += document.len();
    }
}

/// Adds the data of one Secret, which starts at `offset` in the text.
fn find_data(document: &str, mut offset: usize, findings: &mut Vec<Finding>) {
    let mut data_indent = None;
    let mut entry_indent = None;
    for line in document.split_inclusive('\n') {
        let line_start = offset;
        offset += line.len();
        if line.trim().is_empty() {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        if data_indent.is_none_or(|data_indent| indent <= data_indent) {
            let opens_data = matches!(field(line), Some(("data" | "stringData", "" | "{")));
            data_indent = opens_data.then_some(indent);
            entry_indent = None;
            continue;
        }
        // A line that is deeper than the entries continues the value of one.
        let is_entry = indent <= *entry_indent.get_or_insert(indent);
        let value = match field(line) {
            Some((_, value)) if is_entry => value,
            _ => line.trim(),
        };
        if !values::is_placeholder(value)
            && let Some(start) = line.rfind(value)
        {
            let start = line_start + start;
            findings.push(Finding::new(start..start + value.len(), "secret"));
        }
    }
}

/// Returns the name and the value on a line of YAML or indented JSON, without their quotes.
fn field(line: &str) -> Option<(&str, &str)> {
    const AROUND: [char; 7] = [' ', '\t', '\r', '\n', '"', '\'', ','];
    let (name, value) = line.split_once(':')?;
    Some((name.trim_matches(AROUND), value.trim_matches(AROUND)))
}
