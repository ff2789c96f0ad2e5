//! Adds trailers to a commit message, where `git interpret-trailers` would. Pure.

use bstr::ByteSlice;

/// Git drops this line of an edited message, and all below it.
const SCISSORS: &str = " ------------------------ >8 ------------------------";
const SIGN_OFF: &[u8] = b"Signed-off-by: ";

/// Returns `message` with those of `trailers` that it lacks, or `None` to leave it as it is.
/// `comment` starts the lines that git will strip.
///
/// A message that git would abort on stays as it is: one that is empty, only signed off, or still
/// the `template`.
pub(super) fn with_trailers(
    message: &[u8],
    comment: Option<&str>,
    template: Option<&[u8]>,
    trailers: &[String],
) -> Option<Vec<u8>> {
    let lines: Vec<&[u8]> = message.lines_with_terminator().collect();
    let scissors = lines
        .iter()
        .position(|line| comment.is_some() && line.trim_end().ends_with_str(SCISSORS));
    let kept = &lines[..scissors.unwrap_or(lines.len())];
    let syntax = match comment {
        Some("auto") => Syntax::guess(lines.get(kept.len()).or(lines.last()).copied()),
        comment => Syntax {
            comment: comment.map(str::as_bytes),
        },
    };
    let own = syntax.own_words(kept.iter().copied());
    if own.is_empty() || template.is_some_and(|template| syntax.own_words(template.lines()) == own)
    {
        return None;
    }
    let missing: Vec<&String> = trailers
        .iter()
        .filter(|trailer| !own.contains(&trailer.as_bytes()))
        .collect();
    if missing.is_empty() {
        return None;
    }

    let end = kept.iter().rposition(|line| syntax.is_text(line))? + 1;
    let mut text = lines[..end].concat();
    if !text.ends_with(b"\n") {
        text.push(b'\n');
    }
    if !syntax.ends_with_trailers(&lines[..end]) {
        text.push(b'\n');
    }
    for trailer in missing {
        text.extend(trailer.as_bytes());
        text.push(b'\n');
    }
    text.extend(lines[end..].concat());
    Some(text)
}

/// How a message tells its text from git's comments.
#[derive(Clone, Copy)]
struct Syntax<'a> {
    comment: Option<&'a [u8]>,
}

impl<'a> Syntax<'a> {
    /// Git has picked a character that the message does not use, and `line` is one of its own
    /// comments if there is any.
    fn guess(line: Option<&'a [u8]>) -> Self {
        let first = line.and_then(|line| line.get(..1));
        Syntax {
            comment: first.filter(|mark| b"#;@!$%^&|:".contains_str(mark)),
        }
    }

    fn is_text(self, line: &[u8]) -> bool {
        !line.trim().is_empty() && self.comment.is_none_or(|mark| !line.starts_with(mark))
    }

    /// The lines that make git take a message for written.
    fn own_words<'t>(self, lines: impl Iterator<Item = &'t [u8]>) -> Vec<&'t [u8]> {
        lines
            .filter(|line| self.is_text(line) && !line.starts_with(SIGN_OFF))
            .map(ByteSlice::trim)
            .collect()
    }

    /// Whether the last paragraph of `lines` is a block of trailers. A subject never is.
    fn ends_with_trailers(self, lines: &[&[u8]]) -> bool {
        let start = lines
            .iter()
            .rposition(|line| line.trim().is_empty())
            .map_or(0, |blank| blank + 1);
        let has_subject_above = lines[..start].iter().any(|line| self.is_text(line));
        let paragraph: Vec<&[u8]> = lines[start..]
            .iter()
            .copied()
            .filter(|line| self.is_text(line))
            .collect();
        let is_signed_off = paragraph.iter().any(|line| line.starts_with(SIGN_OFF));
        has_subject_above && (is_signed_off || paragraph.iter().all(|line| is_trailer(line)))
    }
}

fn is_trailer(line: &[u8]) -> bool {
    if line.starts_with(b" ") || line.starts_with(b"(cherry picked from commit ") {
        return true;
    }
    let Some((key, _)) = line.split_once_str(":") else {
        return false;
    };
    !key.is_empty()
        && key
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(message: &str, comment: Option<&str>) -> Option<String> {
        let text = with_trailers(
            message.as_bytes(),
            comment,
            Some(b"Why:\n# say why\n"),
            &["T: 1".to_owned()],
        )?;
        Some(text.to_str().unwrap().to_owned())
    }

    #[test]
    fn a_trailer_joins_the_block_or_starts_one() {
        assert_eq!(add("fix: a", None).unwrap(), "fix: a\n\nT: 1\n");
        assert_eq!(
            add("#12 is fixed\n", None).unwrap(),
            "#12 is fixed\n\nT: 1\n"
        );
        assert_eq!(
            add("a\n\nFixes: b\n\n# c\n", Some("#")).unwrap(),
            "a\n\nFixes: b\nT: 1\n\n# c\n"
        );
        assert_eq!(
            add("a\n\nb c: d\n; e\n", Some("auto")).unwrap(),
            "a\n\nb c: d\n\nT: 1\n; e\n"
        );
    }

    #[test]
    fn a_message_that_git_would_abort_on_is_left_alone() {
        for message in [
            "",
            "\n# comment\n",
            "\nSigned-off-by: A <a@example.com>\n",
            "Why:\n\n# other\n",
            "a\n\nT: 1\n",
        ] {
            assert_eq!(add(message, Some("#")), None, "{message}");
        }
    }
}
