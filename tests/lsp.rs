//! The language server, and the editor as a witness.

use crate::support::editor::{Editor, range};
use crate::support::{Repo, Turn, any_file_holds, json, lines};

/// Lines 3 to 5 of `app.py`, from 0, are committed for the prompt `one`, and the file is open.
fn opened() -> (Repo, Editor) {
    let repo = Repo::new();
    repo.agent_commit("one Northwind", "app.py", 3);
    let mut editor = Editor::start(&repo);
    editor.open("app.py");
    (repo, editor)
}

/// `turn` runs a build, during which `meanwhile` happens.
fn build(turn: &Turn, meanwhile: impl FnOnce()) {
    turn.call("Bash", json!({"command": "make"}), meanwhile);
}

#[test]
fn a_hover_gives_the_prompt_the_reply_the_agent_the_person_and_the_commit() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one thing to add");
    turn.insert("app.py", 3, 3).reply("It is added.");
    let commit = repo.commit("Add a thing");
    let hover = Editor::start(&repo).open("app.py").hover("app.py", 4);
    let (heading, rest) = hover.split_once('\n').unwrap();
    assert!(
        heading.starts_with("**ada** asked **claude** · model-1 · 2"),
        "{heading}"
    );
    let short = &commit[..8];
    assert_eq!(
        rest,
        format!("> one thing to add\n\n**Reply:** It is added.\n\n`{short}` Add a thing")
    );
}

#[test]
fn an_editor_that_reads_no_markdown_gets_plain_text() {
    let (repo, _) = opened();
    let mut editor = Editor::start_with(&repo, json!({"capabilities": {}}));
    let hover = editor.open("app.py").hover("app.py", 4);
    assert!(hover.starts_with("ada asked claude"), "{hover}");
}

#[test]
fn answers_follow_the_unsaved_buffer() {
    let (_repo, mut editor) = opened();
    editor.check("app.py");
    editor.splice("app.py", 0, 0, &lines("me", 2));
    editor.splice("app.py", 6, 1, &lines("me", 1));
    editor.check("app.py");
}

#[test]
fn a_line_that_is_deleted_and_brought_back_has_its_prompt_again() {
    let (repo, mut editor) = opened();
    let line = format!("{}\n", repo.read("app.py").lines().nth(4).unwrap());
    editor.splice("app.py", 4, 1, "").check("app.py");
    editor.splice("app.py", 4, 0, &line).check("app.py");
}

#[test]
fn uncommitted_lines_have_their_prompt_and_then_their_commit() {
    let (repo, mut editor) = opened();
    repo.session().prompt("two").insert("app.py", 10, 2).end();
    editor.reload("app.py").check("app.py");
    assert!(editor.hover("app.py", 10).ends_with("Not committed yet"));
    repo.commit("Second");
    assert!(editor.hover("app.py", 10).ends_with("` Second"));
}

#[test]
fn a_reload_that_comes_before_the_agents_hook_gets_its_prompt_after_it() {
    let (repo, mut editor) = opened();
    let turn = repo.session().prompt("two");
    let input = json!({"file_path": repo.root.join("app.py")});
    turn.call("Edit", input, || {
        repo.splice("app.py", 10, 0, &turn.lines(2));
        assert_eq!(editor.reload("app.py").hover("app.py", 10), "");
    });
    editor.check("app.py");
}

#[test]
fn answers_follow_a_checkout() {
    let (repo, mut editor) = opened();
    editor.check("app.py");
    // The editor has not reloaded the file yet.
    repo.sh("git checkout -q HEAD~");
    assert_eq!(editor.hover("app.py", 4), "");
    repo.sh("git checkout -q main");
    editor.check("app.py");
}

#[test]
fn a_fetch_of_notes_has_the_editor_ask_for_labels_again() {
    let repo = Repo::with_remote();
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git push -q");
    let clone = repo.clone_as("bo", "");
    let mut editor = Editor::start(&clone);
    assert_eq!(editor.open("app.py").labels("app.py"), [""; 0]);
    editor.clear();
    clone.sh("git fetch -q origin refs/notes/agentnote:refs/notes/remotes/origin/agentnote");
    editor.told("workspace/inlayHint/refresh");
    assert_eq!(editor.labels("app.py").len(), 1);
}

#[test]
fn a_forgotten_prompt_leaves_the_hover() {
    let (repo, mut editor) = opened();
    repo.session()
        .prompt("two Northwind")
        .insert("app.py", 10, 2)
        .end();
    editor.reload("app.py").check("app.py");
    repo.sh("git agentnote forget --match Northwind");
    for line in [4, 10] {
        assert!(editor.hover("app.py", line).contains("> (forgotten)"));
    }
}

#[test]
fn one_server_answers_for_several_repositories_and_work_trees() {
    let (repo, mut editor) = opened();
    repo.sh("git worktree add -q ../linked");
    repo.at("../linked").agent_commit("two", "app.py", 12);
    repo.at("../other")
        .started("")
        .enabled()
        .agent_commit("three", "app.py", 0);
    for path in ["../linked/app.py", "../other/app.py", "app.py"] {
        editor.open(path).check(path);
    }
}

#[test]
fn a_run_has_one_label_at_the_end_of_its_first_line_in_utf16() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one\nthing");
    turn.splice("app.py", 3, 0, "one_é😀 = 1\n\none_b = 2\n")
        .end();
    let mut editor = Editor::start(&repo);
    assert_eq!(
        editor.open("app.py").labels("app.py"),
        ["3:11 claude: one thing"]
    );
}

#[test]
fn an_edit_after_an_emoji_lands_where_the_editor_means() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    turn.splice("app.py", 3, 0, "one_😀 = compute(1)\n").end();
    let mut editor = Editor::start(&repo);
    editor.open("app.py");
    editor.change(
        "app.py",
        json!({"range": range((3, 7), (3, 8)), "text": "and"}),
    );
    assert_eq!(editor.hover("app.py", 3), "");
    editor.change(
        "app.py",
        json!({"range": range((3, 6), (3, 10)), "text": " ="}),
    );
    assert_eq!(editor.labels("app.py"), ["3:19 claude: one"]);
}

#[test]
fn a_buffer_with_windows_line_endings_has_its_prompts() {
    let (repo, mut editor) = opened();
    repo.write("app.py", &repo.read("app.py").replace('\n', "\r\n"));
    editor.reload("app.py").check("app.py");
}

#[test]
fn a_byte_order_mark_that_the_editor_hides_costs_no_line_its_prompt() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let text = turn.lines(3);
    turn.write("new.cs", &format!("\u{feff}{text}")).end();
    repo.commit("Work");
    let mut editor = Editor::start(&repo);
    editor
        .open("new.cs")
        .splice("new.cs", 0, 3, &text)
        .check("new.cs");
}

#[test]
fn labels_can_be_turned_off_and_on() {
    let (repo, _) = opened();
    let mut editor = Editor::start_with(&repo, json!({"initializationOptions": {"labels": false}}));
    assert_eq!(editor.open("app.py").labels("app.py"), [""; 0]);
    let settings = json!({"settings": {"agentnote": {"labels": true}}});
    editor.notify("workspace/didChangeConfiguration", settings);
    assert_eq!(editor.labels("app.py").len(), 1);
}

#[test]
fn an_unsure_line_says_so_and_has_no_label() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    build(&turn, || repo.splice("app.py", 3, 0, &lines("unsure", 2)));
    let mut editor = Editor::start(&repo);
    let hover = editor.open("app.py").hover("app.py", 3);
    assert!(hover.starts_with("**Unsure.** This line changed while claude ran `make`."));
    assert_eq!(editor.labels("app.py"), [""; 0]);
}

#[test]
fn a_prompt_and_a_reply_make_no_image_link_or_html() {
    const HOSTILE: &str = "one ![a](https://example.com/a.png) [run](command:quit) <img src=x>\n\
        ```\n# www.example.com <vscode://a/b> a@example.com\n\n[x]: https://example.com\n[x]";
    let repo = Repo::new();
    repo.session()
        .prompt(HOSTILE)
        .insert("app.py", 3, 3)
        .reply(HOSTILE);
    repo.commit("[run](command:quit)");
    let mut editor = Editor::start(&repo);
    let hover = editor.open("app.py").hover("app.py", 3);
    let (page, _) = editor.page("app.py", 3, "conversation");
    let mut options = comrak::Options::default();
    options.extension.autolink = true;
    for markdown in [hover, page] {
        let html = comrak::markdown_to_html(&markdown, &options);
        assert!(html.contains("[run](command:quit)"), "{html}");
        // comrak finds an address for mail even where it is escaped.
        for markup in [
            "<img",
            "href=\"http",
            "href=\"command",
            "href=\"vscode",
            "<!--",
        ] {
            assert!(!html.contains(markup), "{html}");
        }
    }
}

#[test]
fn an_action_opens_the_whole_conversation_at_the_turn_of_the_line() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("one first")
        .insert("lib.py", 3, 3)
        .reply("Before.");
    repo.commit("First");
    session
        .prompt("two second")
        .insert("app.py", 3, 3)
        .reply("Here.");
    repo.commit("Second");
    session.prompt("three is not committed").reply("After.");
    let (page, focused) = Editor::start(&repo)
        .open("app.py")
        .page("app.py", 4, "conversation");
    let texts = [
        "one first",
        "Before.",
        "two second",
        "Here.",
        "three is not",
        "After.",
    ];
    assert!(
        texts.map(|text| page.find(text).unwrap()).is_sorted(),
        "{page}"
    );
    assert!(
        focused.starts_with("## Turn 2") && focused.ends_with("wrote the line"),
        "{focused}"
    );
}

#[test]
fn an_action_opens_the_evolution_of_a_line_of_the_unsaved_buffer() {
    let (repo, mut editor) = opened();
    repo.session()
        .prompt("two")
        .splice("app.py", 4, 1, "two_limit = 5\n")
        .end();
    repo.commit("Second");
    repo.session()
        .prompt("three")
        .splice("app.py", 4, 1, "three_bound = 9\n")
        .end();
    editor
        .reload("app.py")
        .splice("app.py", 0, 0, &lines("me", 8));
    let (page, _) = editor.page("app.py", 12, "evolution");
    let texts = [
        "app.py:13",
        "\nthree\n",
        "+three_bound",
        "Second",
        "\ntwo\n",
        "+two_limit",
        "\none Northwind\n",
    ];
    let places = texts.map(|text| page.find(text).expect(&page));
    assert!(places.is_sorted(), "{page}");
}

#[test]
fn a_prompt_that_only_agrees_is_shown_with_what_it_agreed_to() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("Why do uploads fail?")
        .reply("I can retry them with backoff in app.py.");
    session
        .prompt("yes, go ahead")
        .splice("app.py", 3, 0, "backoff = 2\n")
        .end();
    repo.commit("Retry uploads");
    let mut editor = Editor::start(&repo);
    let label = editor.open("app.py").labels("app.py").concat();
    assert!(
        label.contains("Why do uploads fail? → I can retry"),
        "{label}"
    );
    let hover = editor.hover("app.py", 3);
    assert!(
        hover.contains("> yes, go ahead") && hover.contains("retry them with backoff"),
        "{hover}"
    );
}

#[test]
fn the_gist_of_a_long_reply_is_the_part_about_the_line() {
    let repo = Repo::new();
    let filler = "The documentation has been rewritten throughout.\n\n".repeat(12);
    let turn = repo.session().prompt("one");
    turn.splice("app.py", 3, 0, "max_retries = 2\n");
    turn.reply(&format!(
        "{filler}`max_retries` is low, to fail fast.\n\n{filler}"
    ));
    let hover = Editor::start(&repo).open("app.py").hover("app.py", 3);
    assert!(
        hover.contains("** … `max_retries` is low, to fail fast. …\n"),
        "{hover}"
    );
}

#[test]
fn a_label_cannot_drive_a_terminal() {
    let repo = Repo::new();
    repo.session()
        .prompt("one \u{1b}[31m")
        .splice("app.py", 3, 0, "one_a = 1\n")
        .end();
    let labels = Editor::start(&repo).open("app.py").labels("app.py");
    assert_eq!(labels, ["3:9 claude: one \u{fffd}[31m"]);
}

#[test]
fn an_editor_that_cannot_open_a_page_is_told_where_it_is() {
    let (_repo, mut editor) = opened();
    let actions = editor.request("textDocument/codeAction", editor.at("app.py", 4));
    editor.request("workspace/executeCommand", actions[0]["command"].clone());
    let asked = editor.take(|message| message["method"] == "window/showDocument");
    editor.send(json!({"id": asked["id"], "error": {"code": -32601, "message": "unknown"}}));
    let told = editor.told("window/showMessage");
    let (_, file) = told["message"]
        .as_str()
        .unwrap()
        .split_once(" is in ")
        .unwrap();
    assert!(
        std::fs::read_to_string(file)
            .unwrap()
            .contains("one Northwind")
    );
}

#[test]
fn a_persons_line_and_a_save_get_no_action() {
    let (_repo, mut editor) = opened();
    let mut on_save = editor.at("app.py", 4);
    on_save["context"] = json!({"only": ["source"], "triggerKind": 2});
    for params in [editor.at("app.py", 0), on_save] {
        assert_eq!(editor.request("textDocument/codeAction", params), json!([]));
    }
}

#[test]
fn neither_a_page_nor_the_log_keeps_a_prompt_after_the_server_has_ended() {
    let (repo, mut editor) = opened();
    editor.hover("app.py", 4);
    editor.page("app.py", 4, "conversation");
    assert!(editor.quit());
    repo.sh("rm -rf ~/.claude ~/.local .git");
    assert!(!any_file_holds(&repo.machine.home, "Northwind"));
}

/// Every lookup in `repo` waits until the returned function is called: it reads a file that is a
/// pipe.
#[cfg(unix)]
fn hold_lookups(repo: &Repo) -> impl FnOnce() {
    repo.sh("mkfifo .git/held && git config blame.ignoreRevsFile .git/held");
    || _ = repo.sh("exec 3>.git/held && rm .git/held")
}

#[cfg(unix)]
#[test]
fn a_change_cancels_the_request_and_the_lookup_for_the_old_text() {
    let (repo, mut editor) = opened();
    let release = hold_lookups(&repo);
    let id = editor.ask("textDocument/hover", editor.at("app.py", 4));
    editor.splice("app.py", 0, 0, &lines("me", 5));
    assert_eq!(editor.response(id)["error"]["code"], -32801);
    release();
    editor.check("app.py");
    assert!(repo.read("../log").contains("app.py was cancelled"));
}

#[cfg(unix)]
#[test]
fn the_editor_can_cancel_a_request() {
    let (repo, mut editor) = opened();
    let _held = hold_lookups(&repo);
    let id = editor.ask("textDocument/hover", editor.at("app.py", 4));
    editor.notify("$/cancelRequest", json!({"id": id}));
    assert_eq!(editor.response(id)["error"]["code"], -32800);
}

#[test]
fn a_malformed_message_does_not_end_the_server() {
    let (_repo, mut editor) = opened();
    for bytes in [
        &b"Content-Length: 5\r\n\r\n{oops"[..],
        b"Content-Length: 2\r\n\r\n\xff\xfe",
        b"Content-Length: 99999999999999999\r\n\r\n{}",
        b"no header\n\n",
    ] {
        editor.send_bytes(bytes);
    }
    for method in ["textDocument/hover", "workspace/executeCommand"] {
        let id = editor.ask(method, json!({"position": {"line": -1}}));
        assert_eq!(editor.response(id)["error"]["code"], -32602);
    }
    for method in ["didOpen", "didChange", "didSave", "didClose"] {
        editor.notify(&format!("textDocument/{method}"), json!([1]));
    }
    assert_eq!(editor.hover("app.py", usize::MAX), "");
    editor.check("app.py");
}

#[test]
fn an_edit_that_cannot_be_read_silences_its_buffer() {
    let (_repo, mut editor) = opened();
    editor.change("app.py", json!({"range": "somewhere", "text": "a\n"}));
    assert_eq!(editor.hover("app.py", 4), "");
    editor.open("app.py").check("app.py");
}

#[test]
fn files_with_nothing_to_tell_do_not_end_the_server() {
    let (repo, mut editor) = opened();
    repo.write("image.bin", b"\x00\xff\x01\n\x00");
    repo.commit("Image");
    repo.write("../outside.py", "a = 1\n");
    repo.write("empty.py", "");
    repo.write("../broken/.git", "not a link");
    repo.write("../broken/a.py", "a = 1\n");
    for path in [
        "image.bin",
        "../outside.py",
        "empty.py",
        ".git/config",
        "../broken/a.py",
    ] {
        assert_eq!(editor.open(path).hover(path, 0), "", "{path}");
        assert_eq!(editor.labels(path), [""; 0], "{path}");
        editor.splice(path, 0, 0, "# typed\n").save(path);
    }
    editor.check("app.py");
}

#[test]
fn a_corrupt_note_is_logged_and_other_lines_keep_their_prompts() {
    let (repo, mut editor) = opened();
    repo.agent_commit("two", "app.py", 10);
    repo.sh("git notes --ref=agentnote add -f -m '{\"v\": 1, \"files\": [oops' HEAD");
    assert_eq!(editor.reload("app.py").hover("app.py", 10), "");
    let logged = editor.told("window/logMessage");
    assert!(
        logged["message"]
            .as_str()
            .unwrap()
            .contains("cannot read the note")
    );
    assert!(editor.hover("app.py", 4).contains("> one"));
}

#[test]
fn lines_typed_during_a_build_are_the_persons_and_the_builds_stay_unsure() {
    let (repo, mut editor) = opened();
    editor.open("lib.py");
    let turn = repo.session().prompt("two");
    build(&turn, || {
        editor
            .splice("app.py", 10, 0, &lines("me", 2))
            .save("app.py");
        editor
            .splice("app.py", 0, 0, &lines("me", 2))
            .save("app.py");
        repo.splice("lib.py", 3, 0, &lines("unsure", 3));
        editor.reload("lib.py").save("lib.py");
    });
    turn.end();
    repo.commit("Work");
    repo.check("app.py");
    repo.check("lib.py");
}

#[test]
fn a_file_that_both_change_is_told_apart_line_by_line() {
    let (repo, mut editor) = opened();
    let turn = repo.session().prompt("two");
    build(&turn, || {
        editor
            .splice("app.py", 10, 0, &lines("me", 2))
            .save("app.py");
        repo.splice("app.py", 0, 0, &lines("unsure", 3));
        editor
            .reload("app.py")
            .splice("app.py", 3, 0, &lines("me", 1))
            .save("app.py");
        repo.splice("app.py", 20, 0, &lines("unsure", 2));
    });
    turn.end();
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn lines_typed_while_a_command_edits_the_same_file_are_the_persons() {
    let (repo, mut editor) = opened();
    let turn = repo.session().prompt("two");
    let command = json!({"command": "sed -i -f changes.sed app.py"});
    turn.call("Bash", command, || {
        editor
            .splice("app.py", 10, 0, &lines("me", 2))
            .save("app.py");
        repo.splice("app.py", 0, 0, &turn.lines(3));
    });
    turn.end();
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn an_edit_tool_that_works_through_the_editor_keeps_its_lines() {
    let (repo, mut editor) = opened();
    let builder = repo.session().prompt("two");
    let writer = repo.session().prompt("three");
    build(&builder, || {
        let input = json!({"file_path": repo.root.join("app.py")});
        writer.call("Edit", input, || {
            editor
                .splice("app.py", 10, 0, &writer.lines(3))
                .save("app.py");
        });
    });
    builder.end();
    writer.end();
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn what_an_unknown_tool_does_through_the_editor_stays_unsure() {
    let (repo, mut editor) = opened();
    let turn = repo.session().prompt("two");
    turn.call("mcp__editor__refactor", json!({"goal": "tidy"}), || {
        editor
            .splice("app.py", 10, 0, &lines("unsure", 3))
            .save("app.py");
    });
    turn.end();
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn a_save_is_kept_only_during_a_command_and_never_of_an_ignored_file() {
    let (repo, mut editor) = opened();
    repo.write(".git/info/exclude", "secret.txt\n");
    repo.write("secret.txt", "");
    editor.splice("app.py", 0, 0, "Contoso\n").save("app.py");
    let store = repo.root.join(".git/agentnote");
    assert!(!any_file_holds(&store, "Contoso"));
    build(&repo.session().prompt("two"), || {
        editor
            .open("secret.txt")
            .splice("secret.txt", 0, 0, "Fabrikam\n")
            .save("secret.txt");
    });
    assert!(!any_file_holds(&store, "Fabrikam"));
}

#[test]
fn forget_removes_a_kept_save_that_has_the_text() {
    let (repo, mut editor) = opened();
    let turn = repo.session().prompt("two Contoso");
    build(&turn, || {
        editor.splice("app.py", 0, 0, "Contoso\n").save("app.py");
    });
    repo.sh("git checkout app.py && git agentnote forget --match Contoso");
    assert!(!any_file_holds(
        &repo.root.join(".git/agentnote"),
        "Contoso"
    ));
}
