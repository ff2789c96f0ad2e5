//! What formatters do, which changes no author.

use super::{authors, commit, fresh_lines};
use crate::attribution::{Pairing, Text, hunks};

/// Checks that turning either text of a pair into the other writes no line.
#[track_caller]
fn assert_only_formatting(pairs: &[(&str, &str)]) {
    let mut written = Vec::new();
    for &(one, other) in pairs {
        written.extend(fresh_lines(one, other));
        written.extend(fresh_lines(other, one));
    }
    assert!(written.is_empty(), "{written:#?}");
}

#[test]
fn quotes_and_their_escapes_are_formatting() {
    assert_only_formatting(&[
        ("f('a b')", "f(\"a b\")"),
        (r"say('it\'s')", r#"say("it's")"#),
        (r#"say("a \"b\"")"#, r#"say('a "b"')"#),
        (r#"s.replace(/"/g, 'a b')"#, r#"s.replace(/"/g, "a b")"#),
        (r#"f'{a["b"]+c} d'"#, r#"f"{a['b'] + c} d""#),
        ("x = {\n  \"key\": 1,\n}", "x = {\n  key: 1,\n}"),
    ]);
}

#[test]
fn separators_at_the_edge_of_a_line_or_a_list_are_formatting() {
    assert_only_formatting(&[
        ("var a = 0\n  , b = 1;", "var a = 0,\n  b = 1"),
        ("f(a, b,)", "f(a, b)"),
        ("run(); // why", "run() // why"),
        ("a = 1; b = 2", "a = 1\nb = 2"),
        ("a;\n[b].map(c);", "a\n;[b].map(c)"),
        ("type T =\n  | 'a'\n  | 'b'", "type T = 'a' | 'b'"),
    ]);
}

#[test]
fn redundant_brackets_are_formatting() {
    assert_only_formatting(&[
        ("map(x => x.a)", "map((x) => x.a)"),
        ("a = b = c(d)", "a = (b = c(d))"),
        ("x = a && b || c % d + e", "x = (a && b) || (c % d) + e"),
        ("x = a ? b = c : d", "x = a ? (b = c) : d"),
        ("return (a, b)", "return a, b"),
        ("if (a and b):", "if a and b:"),
        ("x = new a.B", "x = new a.B()"),
        ("(function () { a }())", "(function () { a })()"),
        ("A => f(x),", "A => {\n    f(x)\n}"),
        ("map(|x| x + 1)", "map(|x| {\n    x + 1\n})"),
        ("if (a) b();", "if (a) {\n  b();\n}"),
    ]);
}

#[test]
fn the_spelling_of_a_number_is_formatting() {
    assert_only_formatting(&[("f(0XFF, .50, 1E+5, 2.0e-3)", "f(0xff, 0.5, 1e5, 2.00E-3)")]);
}

#[test]
fn wrapping_is_formatting() {
    assert_only_formatting(&[
        ("total = add('a', b)", "total = add(\n    \"a\",\n    b,\n)"),
        ("x = one + \\\n    two", "x = (\n    one\n    + two\n)"),
        ("x = a * b // c", "x = (\n    a\n    * b\n    // c\n)"),
        (
            "a: self.0.b.clone(),",
            "a: self\n    .0\n    .b\n    .clone(),",
        ),
        (
            "fn f<'a, 'b>(x: &'a T, y: &'b T)",
            "fn f<'a, 'b>(\n    x: &'a T,\n    y: &'b T,\n)",
        ),
        (
            "f(a, &[\n    b,\n]);",
            "f(\n    a,\n    &[\n        b,\n    ],\n);",
        ),
        ("f(\"one \"\n  \"two\")", "f(\"one two\")"),
        ("Say \"hello\nthere\" now.", "Say \"hello there\"\nnow."),
    ]);
}

#[test]
fn rewrapping_a_comment_is_formatting() {
    assert_only_formatting(&[
        ("// one two\n// three", "// one\n// two three"),
        ("# it's \"one\n# two\"", "# it's \"one two\""),
        (
            "/*\n * one two\n * three\n */",
            "/*\n * one\n * two three\n */",
        ),
    ]);
}

#[test]
fn sorting_merging_and_splitting_imports_is_formatting() {
    assert_only_formatting(&[
        ("from a import c, B, d as e", "from a import B, d as e, c"),
        ("from a import c, b", "from a import (\n    b,\n    c,\n)"),
        (
            "from a import c\nx\nfrom a import b",
            "from a import b, c\nx",
        ),
        ("import sys, os", "import os\nimport sys"),
        (
            "import { c, b } from 'a'",
            "import {\n  b,\n  c,\n} from \"a\";",
        ),
        ("use a::{d::{f, e}, b};", "use a::b;\nuse a::d::{e, f};"),
    ]);
}

#[test]
fn a_wrapped_line_is_found_below_a_new_one_that_starts_like_it() {
    assert_eq!(
        fresh_lines("check(a)\n", "check(b)\ncheck(\n    a,\n)\n"),
        ["check(b)"]
    );
}

#[test]
fn a_piece_of_a_wrapped_line_is_not_taken_for_its_twin_in_the_next_statement() {
    let old = "one(first, a, b)\ntwo(\n    first,\n    c,\n)\n";
    let new = "one(\n        first,\n        a,\n        b,\n)\ntwo(first, c)\n";
    assert_eq!(fresh_lines(old, new), [""; 0]);
}

#[test]
fn a_formatters_blank_lines_follow_the_line_above() {
    let versions = [
        ('.', ""),
        ('a', "x=1\ndef f(): pass\n"),
        ('.', "x = 1\n\ndef f():\n    pass\n"),
    ];
    assert_eq!(authors(&versions), "aaaa");
}

#[test]
fn every_piece_of_an_edited_line_is_the_editors_once_it_is_wrapped() {
    let versions = [
        ('.', "from a import b\n"),
        ('a', "from a import c, b\n"),
        ('.', "from a import (\n    b,\n    c,\n)\n"),
    ];
    assert_eq!(authors(&versions), "aaaa");
}

/// A test that has three lines in common with every other.
fn test(name: &str, end: &str) -> String {
    format!("it({name}, () => {{\n  open(){end}\n  load(){end}\n  close(){end}\n}}){end}\n")
}

#[test]
fn blame_pairs_a_formatted_line_with_its_origin_and_not_with_a_twin() {
    let old = Text::new(test("a", ";") + &test("b", ""));
    let new = Text::new(test("a", "") + &test("b", ""));
    let pairing = Pairing::new(&old, &new);
    assert!((0..new.len()).all(|line| pairing.origin(line).is_none_or(|origin| origin == line)));
}

#[test]
fn a_new_line_is_open_though_the_diff_pairs_it_with_a_twin_that_was_formatted() {
    let old = "one()\ntwo()\nthree()\nfour()\nfive()\n";
    let written = format!("two()\nzero()\n{old}");
    let new = format!("two()\nzero()\n{}", old.replace("()", "();"));
    assert_eq!(hunks(&Text::new(old), &Text::new(new.as_str())).len(), 2);
    let outcome = commit(&[('.', old), ('a', &written), ('.', &new)]);
    assert_eq!(outcome.owners.runs().collect::<Vec<_>>(), [(0..2, 'a')]);
}
