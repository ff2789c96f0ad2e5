//! Keeps text from doing anything in an editor's Markdown: it makes no image, link or HTML. Pure.
//!
//! Some editors show Markdown much as it is written, so only what could act is escaped.

use crate::base::words;

/// `text` for one line of Markdown. Code between single backticks stays code.
pub(super) fn inline(text: &str) -> String {
    let text = words::harmless(text.trim());
    let mut escaped = String::with_capacity(text.len());
    let mut offset = 0;
    while let Some(character) = text[offset..].chars().next() {
        let (before, rest) = text.split_at(offset);
        if let Some(code) = code_span(before, rest) {
            escaped.push_str(code);
            offset += code.len();
            continue;
        }
        if could_act(before, character, &rest[character.len_utf8()..]) {
            escaped.push('\\');
        }
        escaped.push(character);
        offset += character.len_utf8();
    }
    escaped
}

/// `text` as a block quote, with its lines as they are.
pub(super) fn quote(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        // Two spaces at its end keep a line from joining the next.
        lines.push(format!("> {}  ", inline(line)));
    }
    lines.join("\n").trim_end().to_owned()
}

/// `text` as a block of code, in which nothing needs an escape.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max();
    let fence = "`".repeat(longest_run.unwrap_or(0).max(2) + 1);
    let mut block = format!("{fence}{language}\n");
    for line in text.lines() {
        block.push_str(&words::harmless(line));
        block.push('\n');
    }
    block + &fence
}

/// The span of code that `rest` starts with. Parsers differ on backticks in a row, and on a bar in
/// what may be a table, so those make none.
fn code_span<'a>(before: &str, rest: &'a str) -> Option<&'a str> {
    let length = rest.strip_prefix('`')?.find('`')?;
    let (span, after) = rest.split_at(length + 2);
    let stands_alone = length > 0 && !before.ends_with('`') && !after.starts_with('`');
    (stands_alone && !span.contains('|')).then_some(span)
}

/// Whether `character` could be Markdown, between the rest of its line.
fn could_act(before: &str, character: char, after: &str) -> bool {
    let follows_word = before.ends_with(char::is_alphanumeric);
    let starts_word = after.starts_with(char::is_alphanumeric);
    match character {
        '\\' | '`' | '*' | '[' | ']' | '<' | '|' | '~' | '$' => true,
        '_' => !(follows_word && starts_word),
        '&' => starts_word || after.starts_with('#'),
        // A heading, a quote, a list or a rule.
        '#' | '>' | '-' | '+' | '=' => before.is_empty(),
        '.' | ')' if before.bytes().all(|byte| byte.is_ascii_digit()) => !before.is_empty(),
        // A bare address is a link too.
        ':' => after.starts_with('/'),
        '.' => before.ends_with(['w', 'W']) && starts_word,
        '@' => !before.is_empty() && !before.ends_with(' '),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    /// The text of `markdown`, which must hold nothing else but quotes and code.
    fn read_back(markdown: &str) -> String {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        let mut text = String::new();
        for event in Parser::new_ext(markdown, options) {
            match event {
                Event::Text(part) => text.push_str(&part),
                Event::Code(code) => text.push_str(&format!("`{code}`")),
                Event::Start(Tag::Paragraph | Tag::BlockQuote(_)) => {}
                Event::End(_) | Event::HardBreak => {}
                other => panic!("{markdown:?} holds {other:?}"),
            }
        }
        text
    }

    #[test]
    fn ordinary_words_and_code_get_no_escape() {
        let text = "Use `retry(3)` in upload_file, as in a.rs: it's 2.5x faster (mostly) & safe!";
        assert_eq!(inline(text), text);
    }

    #[test]
    fn bare_addresses_are_broken_up() {
        assert_eq!(
            inline("https://a.example www.example.com a@example.com"),
            r"https\://a.example www\.example.com a\@example.com"
        );
    }

    #[test]
    fn a_fence_in_the_text_does_not_end_the_block() {
        assert_eq!(
            fenced("text", "```\n![a](b)"),
            "````text\n```\n![a](b)\n````"
        );
    }

    proptest! {
        #[test]
        fn a_quote_is_its_text_and_nothing_else(
            text in r"([-+=#>`*_\[\]()<!&;|~$\\:/.a1 \n]|<img src=x>|!\[a\]\(b\)|\[a\]\(command:b\)|&lt;){0,30}"
        ) {
            let visible = |text: &str| text.replace([' ', '\n'], "");
            prop_assert_eq!(visible(&read_back(&quote(&text))), visible(&text));
        }
    }
}
