//! How claims are mapped onto a commit.

use super::{authors, commit};
use crate::attribution::{Claim, Key, Owners, Text, Trace, attribute, hunks};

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
        let runs: Vec<_> = outcome.owners.runs().collect();
        assert_eq!(runs, [(added.clone(), 'a')]);
    }
}

#[test]
fn a_copy_stays_the_agents_when_the_original_is_changed() {
    let original = "def load():\nopen()\nread()\nclose()\n";
    let copied = format!("{original}def load_all():\nopen()\nread()\nclose()\n");
    let changed = copied.replacen("read()", "read(9)", 1);
    let found = authors(&[('.', original), ('a', &copied), ('.', &changed)]);
    // The diff takes the original's `close()` for the new one, and the claim stays all the same.
    assert_eq!(found, "....aaaa");
}

#[test]
fn a_persons_twin_elsewhere_does_not_take_a_claim_on_an_old_line() {
    let parent = Text::new("return\none\ntwo\n");
    let committed = Text::new("return\none\ntwo\nreturn\n");
    let claim = Claim {
        text: &committed,
        owners: Owners::from_runs(4, [(0..1, 'a')]),
    };
    assert!(attribute(&[parent], &committed, &[claim]).owners.is_empty());
}

#[test]
fn an_indented_line_is_carried_and_not_open() {
    let outcome = commit(&[('.', "keep\nrun()\n"), ('a', "keep\ntry:\n    run()\n")]);
    assert_eq!(outcome.carried().collect::<Vec<_>>(), [2]);
    assert_eq!(
        [0, 1, 2, 3].map(|line| outcome.is_open(line)),
        [false, true, false, false]
    );
}

#[test]
fn a_claim_on_a_carried_line_is_only_among_the_claimed() {
    let committed = Text::new("    run()\n");
    let claim = Claim {
        text: &committed,
        owners: Owners::from_runs(1, [(0..1, 'a')]),
    };
    let outcome = attribute(&[Text::new("run()\n")], &committed, &[claim]);
    assert_eq!(
        (outcome.claimed.get(0), outcome.owners.get(0)),
        (Some('a'), None)
    );
}

#[test]
fn a_merge_adds_only_what_is_in_no_parent() {
    let committed = Text::new("ours\nglue\ntheirs\n");
    let claim = Claim {
        text: &committed,
        owners: Owners::from_runs(3, [(0..3, 'a')]),
    };
    let parents = [Text::new("ours\n"), Text::new("theirs\n")];
    let outcome = attribute(&parents, &committed, &[claim]);
    assert_eq!(outcome.added, 1);
    assert_eq!(outcome.owners.runs().collect::<Vec<_>>(), [(1..2, 'a')]);
}

#[test]
fn an_edits_deletions_are_among_the_keys_that_its_commit_removes() {
    let old = "keep\nsplit(', ');\n\n";
    let deletions = Trace::new(&Text::new(old), &Text::new("keep\n")).deletions();
    assert_eq!(deletions, [Key::of(b"split(', ');")]);
    let outcome = commit(&[('.', old), ('a', "keep\n")]);
    assert!(outcome.gone_keys.contains(&deletions[0]));
}

#[test]
fn a_key_has_the_value_that_is_stored() {
    let key = Key::of(b"  let name = split(', ');\r\n");
    assert_eq!(serde_json::to_string(&key).unwrap(), "5567825189255015063");
}
