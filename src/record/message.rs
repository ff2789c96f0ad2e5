//! Adds trailers to a commit message, where `git interpret-trailers` would.

use bstr::ByteSlice;

const SCISSORS: &str = " ------------------------ >8 ------------------------";
const SIGN_OFF: &[u8] = b"Signed-off-by: ";

/// Returns `message` with those of `trailers` that it lacks, or `None` to leave it as it is.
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
    let cut = lines
        .iter()
        .position(|line| comment.is_some() && line.trim_end().ends_with_str(SCISSORS))
        .unwrap_or(lines.len());
    let comment = match comment {
        // Git has picked a character that the message does not use, and its own comments come last.
        Some("auto") => lines
            .get(cut)
            .or(lines.last())
            .and_then(|line| line.get(..1))
            .filter(|mark| b"#;@!$%^&|:".contains_str(mark)),
        comment => comment.map(str::as_bytes),
    };
    let is_comment = |line: &[u8]| comment.is_some_and(|mark| line.starts_with(mark));
    let is_text = |line: &[u8]| !is_comment(line) && !line.trim().is_empty();
    let said = |text: &[&[u8]]| -> Vec<Vec<u8>> {
        text.iter()
            .filter(|line| is_text(line) && !line.starts_with(SIGN_OFF))
            .map(|line| line.trim().to_vec())
            .collect()
    };
    let own = said(&lines[..cut]);
    if own.is_empty()
        || template.is_some_and(|template| said(&template.lines().collect::<Vec<_>>()) == own)
    {
        return None;
    }
    let missing: Vec<&String> = trailers
        .iter()
        .filter(|trailer| !own.iter().any(|line| line == trailer.as_bytes()))
        .collect();
    if missing.is_empty() {
        return None;
    }

    let end = lines[..cut].iter().rposition(|line| is_text(line))? + 1;
    let start = lines[..end]
        .iter()
        .rposition(|line| line.trim().is_empty())
        .map_or(0, |blank| blank + 1);
    let paragraph = || lines[start..end].iter().filter(|line| is_text(line));
    let has_subject_above = lines[..start].iter().any(|line| is_text(line));
    let is_block = has_subject_above
        && (paragraph().all(|line| is_trailer(line))
            || paragraph().any(|line| line.starts_with(SIGN_OFF)));

    let mut text = lines[..end].concat();
    text.extend(if text.ends_with(b"\n") {
        &b""[..]
    } else {
        b"\n"
    });
    text.extend(if is_block { &b""[..] } else { b"\n" });
    for trailer in &missing {
        text.extend([trailer.as_bytes(), b"\n"].concat());
    }
    text.extend(lines[end..].concat());
    Some(text)
}

fn is_trailer(line: &[u8]) -> bool {
    let is_key = |key: &[u8]| {
        !key.is_empty()
            && key
                .iter()
                .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    line.starts_with(b" ")
        || line.starts_with(b"(cherry picked from commit ")
        || line.split_once_str(":").is_some_and(|(key, _)| is_key(key))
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
