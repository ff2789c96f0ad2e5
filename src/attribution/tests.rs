use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Plays `versions`, each an author and a text, and returns the author of each line that the last
/// adds to the first. A person is `.`.
fn authors(versions: &[(char, &str)]) -> String {
    let texts: Vec<Text> = versions.iter().map(|(_, text)| Text::new(*text)).collect();
    let mut owners = Owners::none(texts[0].len());
    for (pair, &(author, _)) in texts.windows(2).zip(&versions[1..]) {
        let trace = Trace::new(&pair[0], &pair[1]);
        let author = Some(author).filter(|&author| author != '.');
        owners = owners.follow(&trace, author).0;
        for block in &trace.fresh {
            owners.set(block.lines(), author);
        }
    }
    let last = &texts[texts.len() - 1];
    let outcome = attribute(&texts[..1], last, &[Claim { text: last, owners }]);
    (0..last.len())
        .map(|line| outcome.owners.get(line).unwrap_or('.'))
        .collect()
}

#[test]
fn a_changed_value_or_operator_makes_the_line_the_persons() {
    let written = ('a', "fn f() {\n    x < 1\n}\n");
    assert_eq!(
        authors(&[('.', ""), written, ('.', "fn f() {\n    x < 2\n}\n")]),
        "a.a"
    );
    assert_eq!(
        authors(&[('.', ""), written, ('.', "fn f() {\n    x > 1\n}\n")]),
        "a.a"
    );
}

#[test]
fn braces_and_blank_lines_do_not_outlive_their_run() {
    assert_eq!(
        authors(&[('.', ""), ('a', "one {\n\n}\n"), ('.', "two {\n\n}\n")]),
        "..."
    );
    assert_eq!(
        authors(&[('.', ""), ('a', "one {\n\n}\n"), ('b', "two {\n\n}\n")]),
        "bbb"
    );
}

#[test]
fn formatting_changes_no_author_in_either_direction() {
    let tight = "total = add('a', b)\nclass A {}\nx = one + two\n";
    let loose =
        "total = add(\n    \"a\",\n    b,\n)\n\nclass A {\n}\nx = (\n    one\n    + two\n)\n";
    assert_eq!(
        authors(&[('.', ""), ('a', tight), ('.', loose)]),
        "a".repeat(11)
    );
    assert_eq!(
        authors(&[('.', ""), ('.', tight), ('a', loose)]),
        ".".repeat(11)
    );
    assert_eq!(authors(&[('.', ""), ('a', loose), ('.', tight)]), "aaa");
}

#[test]
fn wrapping_code_in_a_block_claims_only_the_block() {
    assert_eq!(
        authors(&[('.', "run();\n"), ('a', "if ready {\n    run();\n}\n")]),
        "a.a"
    );
}

#[test]
fn a_comma_in_prose_is_an_edit() {
    assert_eq!(
        authors(&[
            ('.', "let us eat grandma\nnow\n"),
            ('a', "let us eat, grandma\nlater\n")
        ]),
        "aa"
    );
}

#[test]
fn sorted_imports_keep_their_authors() {
    let versions = [
        ('.', "use b\nuse c\nuse d\n"),
        ('a', "use b\nuse c\nuse d\nuse a\n"),
        ('.', "use a\nuse b\nuse c\nuse d\n"),
    ];
    assert_eq!(authors(&versions), "a...");
}

#[test]
fn one_common_line_in_two_unrelated_edits_is_no_move() {
    let before = "old one\nreturn None\nold two\nkeep 1\nkeep 2\nkeep 3\n";
    let after = "keep 1\nkeep 2\nkeep 3\nnew one\nreturn None\nnew two\n";
    assert_eq!(authors(&[('.', before), ('a', after)]), "...aaa");
}

#[test]
fn ranges_lie_where_the_commits_diff_puts_them() {
    let parent = Text::new("top\nsame\nend\n");
    let committed = Text::new("top\nsame\nsame\nend\n");
    let added = hunks(&parent, &committed)[0].new.clone();
    for claimed in [1..2, 2..3] {
        let claim = Claim {
            text: &committed,
            owners: Owners::from_runs(4, [(claimed, 'a')]),
        };
        let outcome = attribute(std::slice::from_ref(&parent), &committed, &[claim]);
        assert_eq!(
            outcome.owners.runs().collect::<Vec<_>>(),
            [(added.clone(), 'a')]
        );
    }
}

#[test]
fn a_merge_adds_only_what_is_in_no_parent() {
    let committed = Text::new("ours\nglue\ntheirs\n");
    let claim = Claim {
        text: &committed,
        owners: Owners::from_runs(3, [(0..3, 'a')]),
    };
    let outcome = attribute(
        &[Text::new("ours\n"), Text::new("theirs\n")],
        &committed,
        &[claim],
    );
    assert_eq!(
        (outcome.added, outcome.owners.runs().collect::<Vec<_>>()),
        (1, vec![(1..2, 'a')])
    );
}

#[test]
fn long_texts_are_diffed_in_pieces_with_the_same_result() {
    for line in [|n: usize| format!("line {n}\n"), |_| "same\n".to_owned()] {
        let mut lines: Vec<String> = (0..80_000).map(line).collect();
        let old = Text::new(lines.concat());
        lines[5] = "first change\n".into();
        lines[79_000] = "second change\n".into();
        let found = hunks(&old, &Text::new(lines.concat()));
        assert_eq!(
            found
                .iter()
                .flat_map(|hunk| hunk.new.clone())
                .collect::<Vec<_>>(),
            [5, 79_000]
        );
    }
}

#[derive(Clone, Debug)]
enum Step {
    Replace {
        at: usize,
        removed: usize,
        added: usize,
    },
    Move {
        from: usize,
        count: usize,
        to: usize,
    },
    Indent {
        at: usize,
        count: usize,
    },
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..60usize, 0..4usize, 0..5usize).prop_map(|(at, removed, added)| Step::Replace { at, removed, added }),
        1 => (0..60usize, 1..6usize, 0..60usize).prop_map(|(from, count, to)| Step::Move { from, count, to }),
        1 => (0..60usize, 1..9usize).prop_map(|(at, count)| Step::Indent { at, count }),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn attribution_matches_a_model_of_each_lines_true_author(
        steps in prop::collection::vec((prop::sample::select(vec!['.', 'a', 'b']), step()), 1..12),
    ) {
        let mut serial = 0..;
        let mut write = |author: char| (format!("value_{} = compute()\n", serial.next().unwrap()), author);
        let mut lines: Vec<(String, char)> = (0..20).map(|_| write('.')).collect();
        let text = |lines: &[(String, char)]| lines.iter().map(|line| line.0.as_str()).collect::<String>();
        let mut versions = vec![('.', text(&lines))];
        for (author, step) in steps {
            let span = |at: usize, count: usize| at.min(lines.len())..(at + count).min(lines.len());
            match step {
                Step::Replace { at, removed, added } => {
                    lines.splice(span(at, removed), (0..added).map(|_| write(author)));
                }
                Step::Move { from, count, to } => {
                    let block: Vec<_> = lines.drain(span(from, count)).collect();
                    let to = to.min(lines.len());
                    lines.splice(to..to, block);
                }
                Step::Indent { at, count } => {
                    let span = span(at, count);
                    lines[span].iter_mut().for_each(|line| line.0.insert_str(0, "  "));
                }
            }
            versions.push((author, text(&lines)));
        }
        let versions: Vec<(char, &str)> = versions.iter().map(|(author, text)| (*author, text.as_str())).collect();
        let found = authors(&versions);
        prop_assert_eq!(found, lines.iter().map(|line| line.1).collect::<String>());
    }

    #[test]
    fn any_two_texts_trace_within_their_bounds(old in "[ab(){},\n ]{0,60}", new in "[ab(){},\n ]{0,60}") {
        let (old, new) = (Text::new(old), Text::new(new));
        let trace = Trace::new(&old, &new);
        prop_assert_eq!(trace.origins.len(), new.len());
        prop_assert!(trace.origins.iter().flatten().all(|&line| line < old.len()));
    }
}
