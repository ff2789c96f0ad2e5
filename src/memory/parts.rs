//! Cuts a document into the parts that are indexed, each short enough for one vector. Pure.

use pulldown_cmark::{Event, Parser, Tag};

/// How many bytes a part may have. It is about what the model reads of a text.
const PART_LENGTH: usize = 1_200;
/// How many it may have where that keeps a block of code whole.
const CODE_LENGTH: usize = 4 * PART_LENGTH;

/// A part of a document.
pub(super) struct Part {
    /// The line that the part starts on, from 1.
    pub line: usize,
    /// The text of the nearest heading above the part. It is empty if there is none.
    pub heading: String,
    pub text: String,
}

/// A block of Markdown that is inside no other, such as a paragraph or a whole list.
struct Block<'a> {
    tag: Tag<'a>,
    /// The line that it starts on, from 1.
    line: usize,
    text: &'a str,
}

/// Cuts Markdown at its headings, long sections between their blocks, and long blocks between their
/// lines.
pub(super) fn parts(text: &str) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    let mut heading = "";
    // Whether more may be added to the last part.
    let mut is_open = false;
    for block in blocks(text) {
        let limit = match block.tag {
            Tag::Heading { .. } => {
                let first_line = block.text.lines().next().unwrap_or("");
                heading = first_line.trim_matches(['#', ' ', '\r']);
                is_open = false;
                continue;
            }
            Tag::CodeBlock(_) => CODE_LENGTH,
            _ => PART_LENGTH,
        };
        // A block joins the last part only if all of it fits.
        if parts
            .last()
            .is_some_and(|last| last.text.len() + block.text.len() > PART_LENGTH)
        {
            is_open = false;
        }
        for (index, line) in block.text.lines().enumerate() {
            if is_open
                && let Some(last) = parts.last_mut()
                && last.text.len() + line.len() <= limit
            {
                last.text += if index == 0 { "\n\n" } else { "\n" };
                last.text += line;
            } else {
                parts.push(Part {
                    line: block.line + index,
                    heading: heading.to_owned(),
                    text: line.to_owned(),
                });
                is_open = true;
            }
        }
    }
    parts
}

fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut depth = 0;
    let mut line = 1;
    let mut counted_bytes = 0;
    for (event, span) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 && span.start >= counted_bytes {
                    line += text[counted_bytes..span.start].matches('\n').count();
                    counted_bytes = span.start;
                    blocks.push(Block {
                        tag,
                        line,
                        text: &text[span],
                    });
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    blocks
}
