//! Who gets which line, when people and agents share files.

use crate::support::{Repo, json, lines};

#[test]
fn a_persons_edits_before_between_and_after_stay_theirs() {
    let repo = Repo::new();
    let session = repo.session();
    repo.insert("app.py", 2, 2);
    session.prompt("one").insert("app.py", 10, 1).end();
    repo.insert("app.py", 11, 1);
    session.prompt("two").insert("app.py", 12, 3).end();
    repo.splice("app.py", 13, 1, &lines("me", 1));
    repo.check("app.py");
    repo.commit("Work");
    repo.check("app.py");
    assert_eq!(
        repo.note("HEAD")["attribution"],
        json!({"ai_ratio": 43, "method": "line", "lines": {"ai_added": 3, "total_added": 7, "deleted": 0}})
    );
    assert_eq!(
        repo.message(),
        format!("Work\n\nAgentnote-Session: {}", session.id)
    );
}

#[test]
fn an_agent_that_only_reads_gets_no_note_and_no_trailer() {
    let repo = Repo::new();
    repo.insert("app.py", 2, 2);
    repo.sh("git add app.py");
    repo.session()
        .prompt("review")
        .shell("git diff --cached; cat app.py")
        .end();
    repo.insert("app.py", 9, 1);
    repo.commit("Mine");
    assert_eq!(
        (repo.note("HEAD"), repo.message()),
        (json!(null), "Mine".to_owned())
    );
}

#[test]
fn a_file_whose_text_a_person_replaced_gets_no_note() {
    let repo = Repo::new();
    repo.session()
        .prompt("draft")
        .write("new.rs", "fn draft() {\n\n    one();\n}\n")
        .end();
    repo.write("new.rs", "fn mine() {\n\n    two();\n}\n");
    repo.commit("Mine");
    assert_eq!(repo.note("HEAD"), json!(null));
}

#[test]
fn blank_lines_in_a_list_follow_their_run() {
    let repo = Repo::new();
    let list: String = (0..50)
        .map(|n| {
            if n % 5 == 4 {
                "\n".to_owned()
            } else {
                format!("- item {n}\n")
            }
        })
        .collect();
    repo.session().prompt("list").write("list.md", &list).end();
    repo.write(
        "list.md",
        &list
            .replace("item 13\n", "item thirteen\n")
            .replace("item 15\n", "item fifteen\n"),
    );
    repo.commit("List");
    assert_eq!(repo.ranges("HEAD", "list.md"), ["1-13", "15-15", "17-50"]);
}

#[test]
fn formatters_change_no_author() {
    let repo = Repo::new();
    repo.write("mine.js", "me(1,2)\n");
    repo.session()
        .prompt("one")
        .write("a.js", "class A {}\n")
        .shell("printf 'me(\\n  1,\\n  2,\\n);\\n' > mine.js")
        .end();
    repo.write("a.js", "class A {\n}\n");
    repo.commit("Format");
    assert_eq!(
        (repo.authors("a.js"), repo.authors("mine.js")),
        (vec!["one".to_owned(); 2], vec!["me".to_owned(); 4])
    );
}

#[test]
fn later_commits_that_format_and_move_are_looked_through() {
    let repo = Repo::new();
    let written = repo.agent_commit("one", "app.py", 5);
    let block: String = repo
        .read("app.py")
        .lines()
        .skip(5)
        .take(3)
        .map(|line| format!("    {line}\n"))
        .collect();
    repo.splice("app.py", 5, 3, &block);
    repo.commit("Format");
    repo.splice("app.py", 5, 3, "");
    repo.splice("lib.py", 0, 0, &block);
    let moved = repo.commit("Move");
    repo.check("lib.py");
    let why = repo.json("why lib.py:2");
    let blame = repo.json("blame lib.py -L2,2");
    assert_eq!(
        json!([
            why["ranges"][0]["commit"],
            why["ranges"][0]["via"],
            blame["ranges"][0]["commit"]
        ]),
        json!([written, moved, moved])
    );
}

#[test]
fn a_whole_file_is_traced_through_many_commits_that_format_it() {
    let repo = Repo::new();
    repo.session().prompt("one").insert("app.py", 5, 12).end();
    let written = repo.commit("Write");
    for at in (5..17).chain(5..8) {
        let indented = format!("  {}\n", repo.read("app.py").lines().nth(at).unwrap());
        repo.splice("app.py", at, 1, &indented);
        repo.commit("Format");
    }
    repo.check("app.py");
    let answer = repo.json("why app.py");
    let theirs = answer["ranges"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|range| range["by_ai"] == true);
    assert_eq!(
        theirs.map(|range| &range["commit"]).collect::<Vec<_>>(),
        [&json!(written); 12]
    );
}

#[test]
fn an_agent_that_moves_a_block_in_two_edits_does_not_write_it() {
    for paste_first in [true, false] {
        let repo = Repo::new();
        let session = repo.session();
        session.prompt("one").insert("app.py", 0, 3).end();
        repo.insert("app.py", 3, 3);
        let block: String = repo.read("app.py").split_inclusive('\n').take(6).collect();
        let turn = session.prompt("two");
        if paste_first {
            turn.splice("lib.py", 4, 0, &block)
                .splice("app.py", 0, 6, "")
        } else {
            turn.splice("app.py", 0, 6, "")
                .splice("lib.py", 4, 0, &block)
        };
        repo.commit("Move");
        repo.check("lib.py");
    }
}

#[test]
fn crlf_on_disk_and_lf_in_git_are_the_same_lines() {
    let repo = Repo::new();
    repo.sh("git config core.autocrlf true && rm app.py && git checkout app.py");
    let turn = repo.session().prompt("one");
    turn.splice("app.py", 4, 0, &turn.lines(3).replace('\n', "\r\n"))
        .end();
    repo.commit("Work");
    assert_eq!(
        repo.note("HEAD")["attribution"]["lines"],
        json!({"ai_added": 3, "total_added": 3, "deleted": 0})
    );
    repo.check("app.py");
}

#[test]
#[cfg(unix)]
fn odd_names_and_encodings_have_ranges() {
    let repo = Repo::new();
    let name = "it's \"cafe\u{301}\".txt";
    repo.session()
        .prompt("one")
        .write(name, &lines("one", 2))
        .write("latin.txt", b"one_caf\xe9\none_na\xefve\n")
        .end();
    repo.commit("Odd");
    repo.check(name);
    repo.check("latin.txt");
    assert_eq!(repo.ranges("HEAD", "latin.txt"), ["1-2"]);
}

#[test]
fn a_renamed_file_keeps_its_history() {
    let repo = Repo::new();
    let start = repo.rev("HEAD~");
    let turn = repo.session().prompt("one");
    turn.shell("git mv lib.py core.py")
        .splice("core.py", 5, 2, &turn.lines(2))
        .end();
    repo.commit("Rename");
    repo.check("core.py");
    assert_eq!(
        repo.note("HEAD")["attribution"]["lines"],
        json!({"ai_added": 2, "total_added": 2, "deleted": 2})
    );
    assert_eq!(repo.json("why core.py:1")["ranges"][0]["commit"], start);
}

#[test]
fn a_short_new_file_that_a_person_renames_keeps_its_prompt() {
    let repo = Repo::new();
    repo.session().prompt("one").insert("draft.py", 0, 2).end();
    repo.sh("mv draft.py final.py");
    repo.commit("Add");
    repo.check("final.py");
}

#[test]
fn a_deletion_has_its_prompt_and_no_percentage() {
    let repo = Repo::new();
    repo.session()
        .prompt("remove it")
        .splice("app.py", 3, 1, "")
        .end();
    repo.commit("Remove");
    repo.sh("git commit -q --amend -m Reworded");
    let note = repo.note("HEAD");
    assert_eq!(
        json!([note["files"][0]["by_ai"], note["attribution"]["method"]]),
        json!([true, "none"])
    );
    assert_eq!(repo.prompts("HEAD"), ["remove it"]);
    assert!(
        !repo
            .sh("git agentnote show; git agentnote log")
            .contains('%')
    );
}

#[test]
fn an_edit_waits_through_other_commits() {
    let repo = Repo::new();
    repo.session().prompt("one").insert("app.py", 3, 1).end();
    for _ in 0..3 {
        repo.insert("lib.py", 0, 4);
        repo.sh("git commit -q -m Mine lib.py");
        assert_eq!(
            (repo.note("HEAD"), repo.message()),
            (json!(null), "Mine".to_owned())
        );
    }
    assert_eq!(
        repo.json("status")["waiting"],
        json!([{"path": "app.py", "lines": 1}])
    );
    repo.commit("Theirs");
    repo.check("app.py");
    assert_eq!(repo.json("status")["waiting"], json!([]));
}

#[test]
fn each_part_of_a_split_has_its_own_hunk_and_the_trailer() {
    let repo = Repo::new();
    repo.session()
        .prompt("one")
        .insert("app.py", 18, 2)
        .insert("app.py", 1, 3)
        .end();
    repo.sh("printf 'n\\ny\\n' | git add -p app.py && git commit -q -m Bottom");
    assert!(
        repo.ranges("HEAD", "app.py") == ["19-20"] && repo.message().contains("Agentnote-Session")
    );
    repo.sh("git commit -q -m Top app.py");
    assert!(
        repo.ranges("HEAD", "app.py") == ["2-4"] && repo.message().contains("Agentnote-Session")
    );
}

#[test]
fn a_staged_line_that_was_overwritten_since_keeps_its_prompt() {
    let repo = Repo::new();
    let session = repo.session();
    session.prompt("one").insert("app.py", 3, 1).end();
    repo.sh("git add app.py");
    session
        .prompt("two")
        .splice("app.py", 3, 1, &lines("two", 1))
        .end();
    repo.sh("git commit -q -m First");
    repo.commit("Second");
    assert_eq!(
        [repo.prompts("HEAD~"), repo.prompts("HEAD")],
        [["one"], ["two"]]
    );
}

#[test]
fn a_discarded_line_that_a_person_types_again_is_theirs() {
    let repo = Repo::new();
    let line = lines("me", 1);
    repo.session()
        .prompt("one")
        .splice("app.py", 3, 0, &line)
        .shell("git checkout app.py")
        .end();
    repo.splice("app.py", 3, 0, &line);
    repo.commit("Mine");
    assert_eq!(repo.note("HEAD"), json!(null));
}

#[test]
fn boilerplate_that_a_person_types_in_another_file_is_theirs() {
    let repo = Repo::new();
    let imports = "import os\nimport re\nimport sys\n";
    repo.session()
        .prompt("one")
        .splice("app.py", 0, 0, imports)
        .end();
    repo.splice("lib.py", 0, 0, imports);
    repo.commit("Both");
    assert_eq!(
        (repo.ranges("HEAD", "app.py"), repo.ranges("HEAD", "lib.py")),
        (vec!["1-3".to_owned()], vec![])
    );
}

#[test]
fn generated_ignored_and_binary_files_stay_out_of_the_ratio() {
    let repo = Repo::new();
    repo.write(".agentnoteignore", "docs/\n");
    repo.write(".gitattributes", "schema.ts linguist-generated\n");
    repo.commit("Settings");
    repo.insert("lib.py", 0, 2);
    let turn = repo.session().prompt("one");
    turn.insert("app.py", 0, 2)
        .insert("docs/a/b.md", 0, 9)
        .insert("schema.ts", 0, 9)
        .insert("Cargo.lock", 0, 9);
    turn.shell("printf '\\0\\1' > logo.png").end();
    repo.commit("All");
    let note = repo.note("HEAD");
    let files = note["files"].as_array().unwrap().iter();
    let flags: Vec<_> = files
        .map(|file| {
            json!([
                file["path"],
                file["generated"],
                file["ai_ratio_excluded"],
                file["by_ai"],
                file["ranges"].is_array()
            ])
        })
        .collect();
    let expected = json!([
        ["Cargo.lock", true, null, true, true],
        ["app.py", null, null, true, true],
        ["docs/a/b.md", null, true, true, true],
        ["lib.py", null, null, false, true],
        ["logo.png", null, null, true, false],
        ["schema.ts", true, null, true, true],
    ]);
    assert_eq!(
        (json!(flags), &note["attribution"]["ai_ratio"]),
        (expected, &json!(50))
    );
}
