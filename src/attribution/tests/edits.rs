//! Changes that are writing, however small.

use super::{authors, fresh_lines};

/// Checks that turning either text of a pair into the other writes a line.
#[track_caller]
fn assert_edits(pairs: &[(&str, &str)]) {
    let mut missed = pairs.to_vec();
    missed.retain(|(one, other)| {
        fresh_lines(one, other).is_empty() || fresh_lines(other, one).is_empty()
    });
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_changed_value_or_operator_is_an_edit() {
    assert_edits(&[
        ("x < 1", "x < 2"),
        ("x < 1", "x > 1"),
        ("x = 1", "x == 1"),
        ("x = y", "x = -y"),
        ("x = 1", "x = 1.0"),
        ("x = f()", "x = f()?"),
        ("version: 1.10.2", "version: 1.1.2"),
    ]);
}

#[test]
fn brackets_that_change_the_meaning_are_an_edit() {
    assert_edits(&[
        ("x = (a + b) * c", "x = a + b * c"),
        ("x = a - (b - c)", "x = a - b - c"),
        ("x = !(a && b)", "x = !a && b"),
        ("if (a or b) and c:", "if a or b and c:"),
        ("x = (await a).b", "x = await a.b"),
        ("x = f", "x = f()"),
        ("print x", "print(x)"),
        ("f((a, b))", "f(a, b)"),
        ("x = a", "x = [a]"),
        ("import a from 'b'", "import { a } from 'b'"),
    ]);
}

#[test]
fn the_inside_of_a_string_counts() {
    assert_edits(&[
        ("split(\",\")", "split(\", \")"),
        ("f('a b')", "f('a  b')"),
        ("f(\"(a)\")", "f(\"a\")"),
        ("f(\"1.50\")", "f(\"1.5\")"),
        ("f(\"{a}\")", "f(f\"{a}\")"),
        ("f(\"a\")", "f(a)"),
        ("f(\"a b \"\n  \"c\")", "f(\"a \"\n  \"b c\")"),
    ]);
}

#[test]
fn a_comma_in_prose_is_an_edit() {
    assert_edits(&[
        ("let us eat grandma", "let us eat, grandma"),
        ("// a b", "// a, b"),
    ]);
}

#[test]
fn a_paragraph_that_is_rewrapped_around_an_edit_is_all_written() {
    let old = "// one two\n// three four\n// five\n";
    let new = "// zero one\n// two three four\n// five\n";
    assert_eq!(fresh_lines(old, new), ["// zero one", "// two three four"]);
}

#[test]
fn making_a_comment_of_code_is_an_edit() {
    assert_edits(&[
        ("run()", "// run()"),
        ("run()", "# run()"),
        ("// a", "/// a"),
    ]);
}

#[test]
fn changing_what_is_imported_is_an_edit() {
    assert_edits(&[
        ("from a import b", "from a import c, b"),
        ("from a import b", "from c import b"),
        ("from a import b as c", "from a import c as b"),
        ("use a::{b, c};", "pub use a::{c, b};"),
        ("import a", "import a  # noqa"),
    ]);
}

#[test]
fn sorting_arguments_is_an_edit() {
    assert_edits(&[("f(a, b)", "f(b, a)")]);
}

#[test]
fn braces_and_blank_lines_do_not_outlive_their_run() {
    let versions = [('.', ""), ('a', "one {\n\n}\n"), ('.', "two {\n\n}\n")];
    assert_eq!(authors(&versions), "...");
}

#[test]
fn braces_and_blank_lines_go_to_the_agent_that_rewrites_their_run() {
    let versions = [('.', ""), ('a', "one {\n\n}\n"), ('b', "two {\n\n}\n")];
    assert_eq!(authors(&versions), "bbb");
}

#[test]
fn wrapping_code_in_a_block_claims_only_the_block() {
    let versions = [('.', "run();\n"), ('a', "if ready {\n    run();\n}\n")];
    assert_eq!(authors(&versions), "a.a");
}

#[test]
fn one_common_line_in_two_unrelated_edits_is_no_move() {
    let before = "old one\nreturn None\nold two\nkeep 1\nkeep 2\nkeep 3\n";
    let after = "keep 1\nkeep 2\nkeep 3\nnew one\nreturn None\nnew two\n";
    assert_eq!(authors(&[('.', before), ('a', after)]), "...aaa");
}
