//! Finds the files that Markdown refers to: by its links, and in the document index. Pure.

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::markdown::{self, Line};

/// A link or an image that leads to a file.
pub(super) struct Link {
    /// The line that it starts on, from 1.
    pub line: usize,
    /// Where it leads, as that is written.
    pub target: String,
    /// The file in `target`: decoded, and without an anchor or a query.
    pub path: String,
    /// Whether it is `[text](target)`, and not a link by reference.
    pub is_inline: bool,
}

/// The table under `## Document index` in the summary.
pub(super) struct DocumentIndex {
    /// The line of its heading, from 1. With no such heading it is 1.
    pub line: usize,
    /// Whatever may be a path in it: the file of each link, and the text of each cell.
    pub paths: Vec<String>,
}

/// Returns the links in `text` that lead to files, in order.
pub(super) fn links(text: &str) -> Vec<Link> {
    let mut links = Vec::new();
    let mut line = 1;
    let mut counted_bytes = 0;
    for (event, span) in Parser::new_ext(text, Options::ENABLE_FOOTNOTES).into_offset_iter() {
        let (link_type, target) = match event {
            Event::Start(Tag::Link {
                link_type,
                dest_url,
                ..
            }) => (link_type, dest_url),
            Event::Start(Tag::Image {
                link_type,
                dest_url,
                ..
            }) => (link_type, dest_url),
            _ => continue,
        };
        if let Some(passed) = text.get(counted_bytes..span.start) {
            line += passed.matches('\n').count();
            counted_bytes = span.start;
        }
        if link_type == LinkType::Email || is_external(&target) {
            continue;
        }
        let path = match target.split_once(['#', '?']) {
            Some((path, _)) => path,
            None => &target,
        };
        // `#anchor` stays within the file.
        if path.is_empty() {
            continue;
        }
        links.push(Link {
            line,
            target: target.to_string(),
            path: percent_decode_str(path).decode_utf8_lossy().into_owned(),
            is_inline: link_type == LinkType::Inline,
        });
    }
    links
}

/// Whether `target` names a host or a scheme, as `//example.com` and `https://…` do.
fn is_external(target: &str) -> bool {
    if target.starts_with("//") {
        return true;
    }
    let Some((scheme, _)) = target.split_once(':') else {
        return false;
    };
    scheme.starts_with(char::is_alphabetic) && !scheme.contains(['/', '#', '?'])
}

/// Reads the document index from the text of the summary.
pub(super) fn document_index(summary: &str) -> DocumentIndex {
    let mut lines = markdown::lines(summary).into_iter();
    let mut index = DocumentIndex {
        line: 1,
        paths: Vec::new(),
    };
    let Some(heading) = lines.find(is_index_heading) else {
        return index;
    };
    index.line = heading.number;
    for line in lines {
        if line.heading().is_some() {
            break;
        }
        if line.is_code || !line.text.contains('|') {
            continue;
        }
        for cell in line.text.split('|') {
            for link in links(cell.trim()) {
                index.paths.push(link.path);
            }
            index.paths.push(cell.replace('`', "").trim().to_owned());
        }
    }
    index
}

fn is_index_heading(line: &Line<'_>) -> bool {
    let Some(heading) = line.heading() else {
        return false;
    };
    let title = heading.title.to_lowercase();
    let words: Vec<&str> = title.split_whitespace().collect();
    matches!(words[..], ["document" | "documents", "index"])
}
