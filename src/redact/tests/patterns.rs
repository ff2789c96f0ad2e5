use crate::redact::Redactor;

fn redact_with(pattern: &str, text: &str) -> String {
    let redactor = Redactor::new(Some("/home/ada".as_ref()));
    redactor
        .with_patterns(&[pattern.to_owned()])
        .unwrap()
        .redact(text)
}

#[test]
fn classes_and_case_are_those_of_unicode() {
    assert_eq!(
        redact_with(r"\p{Han}+様", "to 山田様"),
        "to [redacted:custom]"
    );
    assert_eq!(
        redact_with(r"(?i)müller\w*", "MÜLLERÖL"),
        "[redacted:custom]"
    );
}

#[test]
fn pattern_sees_the_home_folder_as_it_was_typed() {
    let redacted = redact_with(r"/home/ada/clients/\w+", "in /home/ada/clients/acme/x");
    assert_eq!(redacted, "in [redacted:custom]/x");
}

#[test]
fn pattern_sees_the_home_folder_in_stored_text() {
    let redacted = redact_with(r"ada/clients/\w+", "~/a, HEAD~1 and ~/clients/acme/x");
    assert_eq!(redacted, "~/a, HEAD~1 and [redacted:custom]/x");
}

#[test]
fn pattern_leaves_marks_whole() {
    assert_eq!(
        redact_with("custom|red", "a red one"),
        "a [redacted:custom] one"
    );
}

#[test]
fn text_that_never_settles_is_withheld() {
    assert_eq!(
        redact_with(r"\b\d", "n 12345678901234"),
        "[redacted:secret]"
    );
}

#[test]
fn invalid_pattern_is_explained_but_not_quoted() {
    let error = Redactor::default()
        .with_patterns(&["hunter2(".to_owned()])
        .unwrap_err();
    assert_eq!(
        format!("{error:#}"),
        "`redact` pattern 1 is invalid: unclosed group"
    );
}
