use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

fn parse(value: &serde_json::Value) -> Note {
    Note::parse(value.to_string().as_bytes()).unwrap()
}

#[test]
fn the_flat_form_reads_as_the_present_one() {
    let note = parse(&json!({
        "v": 1, "session_id": "s", "timestamp": "2026-04-07T03:31:41.209Z", "ai_ratio": 50,
        "interactions": [{"prompt": "p", "response": null, "tools": null, "context": "c", "line_stats": {"a": 1}}],
        "files_in_commit": ["a", "b"], "files_by_ai": ["b"],
    }));
    assert_eq!(
        (note.ratio(), note.attribution.method),
        (Some(50), Method::File)
    );
    assert_eq!(
        note.files
            .iter()
            .map(|file| (&*file.path, file.by_ai))
            .collect::<Vec<_>>(),
        [("a", false), ("b", true)]
    );
    assert_eq!(
        (
            &*note.interactions[0].contexts[0].kind,
            &*note.interactions[0].contexts[0].text
        ),
        ("reference", "c")
    );
    assert!(note.extra.is_empty());
}

#[test]
fn unknown_fields_survive_a_merge() {
    let note = parse(&json!({
        "v": 1, "later": [1], "interactions": [{"prompt": "p", "mood": "good"}], "files": [{"path": "a", "lang": "c"}],
    }));
    let written: serde_json::Value =
        serde_json::from_slice(&note.clone().merge(note).to_bytes()).unwrap();
    assert_eq!(
        json!([
            written["later"],
            written["interactions"][0]["mood"],
            written["files"][0]["lang"]
        ]),
        json!([[1], "good", "c"])
    );
}

#[test]
fn notes_that_git_joined_are_merged() {
    let note = |reply| json!({"v": 1, "interactions": [{"prompt": "p", "response": reply}]});
    let merged =
        Note::parse(format!("{}\n\n{}\n", note(json!(null)), note(json!("r"))).as_bytes()).unwrap();
    assert_eq!(
        merged
            .interactions
            .iter()
            .map(|one| one.response.as_deref())
            .collect::<Vec<_>>(),
        [Some("r")]
    );
}

#[test]
fn what_is_no_note_says_why() {
    for (text, cause) in [
        ("hello", "not a JSON object"),
        ("{\"v\": 2, \"files\": 7}", "version 2"),
        ("{}", "no version"),
    ] {
        let error = Note::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// Copies of one commit's note, as different clones, tools and moments leave them.
fn copy() -> impl Strategy<Value = Note> {
    let text = || {
        prop::sample::select(vec![
            json!(null),
            json!("short"),
            json!("other"),
            json!("a longer text"),
        ])
    };
    let interaction = (text(), text(), any::<bool>(), 0..3u64);
    (prop::collection::btree_map(0..4usize, interaction, 0..4), 0..3usize, 0..2usize, any::<bool>()).prop_map(
        |(interactions, minute, session, has_lines)| {
            let interactions: Vec<_> = interactions
                .into_iter()
                .map(|(turn, (prompt, response, forgotten, output))| match turn {
                    3 => json!({"prompt": "from Agent Note", "response": response}),
                    _ => json!({
                        "id": format!("turn{turn}"), "timestamp": format!("2026-01-01T00:00:0{turn}.000Z"),
                        "session_id": format!("s{}", turn % 2), "agent": format!("a{}", turn % 2), "model": "m",
                        "prompt": prompt, "response": response, "forgotten": forgotten, "usage": {"output": output},
                        "contexts": [{"text": prompt.to_string()}], "contexts_forgotten": output == 0,
                    }),
                })
                .collect();
            parse(&json!({
                "v": 1, "timestamp": format!("2026-01-01T00:0{minute}:00Z"), "interactions": interactions,
                "session_id": format!("s{session}"), "agent": format!("a{session}"), "model": "m", "later": minute,
                "files": [{"path": "a", "ranges": has_lines.then(Vec::<u8>::new)}],
            }))
        },
    )
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn merge_is_commutative(a in copy(), b in copy()) {
        prop_assert_eq!(a.clone().merge(b.clone()), b.merge(a));
    }

    #[test]
    fn merge_is_associative_also_through_a_blob(a in copy(), b in copy(), c in copy()) {
        let stored = Note::parse(&a.clone().merge(b.clone()).to_bytes()).unwrap();
        prop_assert_eq!(stored.merge(c.clone()), a.merge(b.merge(c)));
    }

    #[test]
    fn merge_is_idempotent(a in copy(), b in copy()) {
        let merged = a.merge(b.clone());
        prop_assert_eq!(merged.clone().merge(merged.clone()), merged.clone());
        prop_assert_eq!(merged.clone().merge(b), merged);
    }

    #[test]
    fn no_copy_undoes_a_forget(a in copy(), b in copy()) {
        let merged = a.clone().merge(b);
        for forgotten in a.interactions.iter().filter(|one| one.forgotten) {
            let now = merged.interaction(&forgotten.id).unwrap();
            prop_assert!(now.forgotten && now.prompt.is_empty() && now.response.is_none());
        }
    }
}
