//! The diff itself.

use crate::attribution::{Text, hunks};

/// The lines of `new` that the diff shows as added.
fn added_lines(old: &str, new: &str) -> Vec<usize> {
    let found = hunks(&Text::new(old), &Text::new(new));
    found.into_iter().flat_map(|hunk| hunk.new).collect()
}

#[test]
fn a_hunk_does_not_slide_into_the_tail_that_git_blame_drops() {
    // `git blame` says line 90, counting from 1. `git diff` says 601.
    assert_eq!(added_lines(&"a\n".repeat(600), &"a\n".repeat(601)), [89]);
}

#[test]
fn long_texts_are_diffed_in_pieces_with_the_same_result() {
    let unique: Vec<String> = (0..80_000)
        .map(|number| format!("line {number}\n"))
        .collect();
    let repeated = vec!["same\n".to_owned(); 80_000];
    for mut lines in [unique, repeated] {
        let old = lines.concat();
        lines[5] = "first change\n".into();
        lines[79_000] = "second change\n".into();
        assert_eq!(added_lines(&old, &lines.concat()), [5, 79_000]);
    }
}
