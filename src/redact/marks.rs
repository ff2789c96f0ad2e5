//! Writes the marks that stand for secrets, and protects those that a text already has.

use std::ops::Range;

use super::scan;

const OPENING: &str = "[redacted:";

/// A secret in a text.
#[derive(Debug)]
pub struct Finding {
    /// Its bytes.
    pub span: Range<usize>,
    /// What its mark calls it, such as `github-token`.
    pub kind: &'static str,
}

impl Finding {
    pub fn new(span: Range<usize>, kind: &'static str) -> Finding {
        Finding { span, kind }
    }
}

/// Returns the mark for a secret of this kind.
pub fn mark(kind: &str) -> String {
    format!("{OPENING}{kind}]")
}

/// The spans of the marks that an earlier redaction left in a text, in order.
pub struct Marks(Vec<Range<usize>>);

impl Marks {
    pub fn find(text: &str) -> Marks {
        let mut spans = Vec::new();
        for start in scan::occurrences(text, OPENING) {
            let end = scan::skip(text, start + OPENING.len(), |byte| {
                byte.is_ascii_lowercase() || byte == b'-'
            });
            if text[end..].starts_with(']') {
                spans.push(start..end + 1);
            }
        }
        Marks(spans)
    }

    /// Returns `text` with stars over its marks, and every offset as it was.
    ///
    /// The rules take stars for a placeholder. They would take `[redacted:password]` for a name.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = String::with_capacity(text.len());
        for span in &self.0 {
            masked.push_str(&text[masked.len()..span.start]);
            masked.push_str(&"*".repeat(span.len()));
        }
        masked.push_str(&text[masked.len()..]);
        masked
    }

    /// Returns `text` with one mark for each group of findings that overlap. Old marks stay whole.
    pub fn replace(&self, text: &str, findings: Vec<Finding>) -> String {
        let mut redacted = String::with_capacity(text.len());
        let mut copied = 0;
        for finding in merge(findings) {
            for piece in self.pieces_between(finding.span) {
                redacted.push_str(&text[copied..piece.start]);
                redacted.push_str(&mark(finding.kind));
                copied = piece.end;
            }
        }
        redacted.push_str(&text[copied..]);
        redacted
    }

    /// Returns the parts of `span` that no old mark covers.
    fn pieces_between(&self, span: Range<usize>) -> Vec<Range<usize>> {
        let mut pieces = Vec::new();
        let mut start = span.start;
        let first = self.0.partition_point(|old| old.end <= span.start);
        for old in self.0[first..]
            .iter()
            .take_while(|old| old.start < span.end)
        {
            if start < old.start {
                pieces.push(start..old.start);
            }
            start = old.end;
        }
        if start < span.end {
            pieces.push(start..span.end);
        }
        pieces
    }
}

/// Sorts findings and joins those that overlap, under the kind of the first.
fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| !finding.span.is_empty());
    findings.sort_by_key(|finding| finding.span.start);
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        match merged.last_mut() {
            Some(last) if finding.span.start < last.span.end => {
                last.span.end = last.span.end.max(finding.span.end);
            }
            _ => merged.push(finding),
        }
    }
    merged
}
