//! Living with what a repository already has.

use std::path::Path;

use crate::support::{BINARY, Machine, Repo, files_in, json, run};

/// All that `init` may touch.
fn installed_state(repo: &Repo) -> Vec<(std::path::PathBuf, String)> {
    let is_state = |path: &Path| {
        path.components().any(|part| {
            ["agentnote", "git-agentnote", "objects", "logs", "index"]
                .iter()
                .any(|name| part.as_os_str() == *name)
        })
    };
    let files = files_in(&repo.machine.home)
        .into_iter()
        .filter(|(path, _)| !is_state(path));
    files
        .map(|(path, bytes)| (path, String::from_utf8_lossy(&bytes).into_owned()))
        .collect()
}

#[test]
fn init_twice_and_deinit_leave_every_byte_as_it_was() {
    let own = "\u{feff}{\r\n\t// ours\r\n\t\"hooks\": {\"Later\": [], \"Stop\": [{\"hooks\": [{\"command\": \"echo git-agentnote hook\"}]}]},\r\n}";
    for settings in [
        None,
        Some("{}"),
        Some(""),
        Some("{\"hooks\": null}\n"),
        Some(own),
    ] {
        let repo = Repo::plain();
        repo.sh("git remote add origin ../none.git");
        repo.script(".git/hooks/post-commit", "#!/bin/sh\ntrue\n");
        if let Some(text) = &settings {
            repo.write(".claude/settings.json", text);
        }
        let before = installed_state(&repo);
        assert!(
            repo.sh("git agentnote init --agent claude --dry-run")
                .contains(".claude/settings.json")
        );
        assert_eq!(installed_state(&repo), before);

        assert!(
            repo.sh("git agentnote init --agent claude")
                .contains("Prompts and replies are shared")
        );
        assert_eq!(
            repo.read(".claude/settings.json")
                .matches("command -v git-agentnote")
                .count(),
            11
        );
        assert!(
            repo.sh("git agentnote init --agent claude")
                .starts_with("Nothing to change")
        );
        repo.sh("git agentnote deinit");
        assert_eq!(installed_state(&repo), before, "{settings:?}");
        assert_eq!(repo.root.join(".claude").exists(), settings.is_some());
    }
}

#[test]
fn init_says_what_will_be_shared_once_it_has_run() {
    let repo = Repo::with_remote();
    let init = |share: &str| {
        repo.sh(&format!(
            "git agentnote init --agent claude --share {share}"
        ))
    };
    assert!(init("attribution").contains("Prompts and replies are not"));
    repo.agent_commit("private", "app.py", 3);
    repo.sh("git push -q");
    let said = init("full");
    assert!(
        said.contains("Prompts and replies are shared") && said.contains("more than before"),
        "{said}"
    );
    assert!(repo.sh("git agentnote sync --dry-run").contains("private"));
    repo.sh("git config --global agentnote.share prompts");
    let said = init("full");
    assert!(
        said.contains("Replies are not") && said.contains("the most private value wins"),
        "{said}"
    );
}

#[test]
fn a_new_clone_is_told_how_to_get_the_notes() {
    let repo = Repo::with_remote();
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git push -q");
    let clone = repo.clone_as("bob", "");
    for command in ["why app.py:4", "show", "stats"] {
        assert!(
            clone
                .attempt(&format!("git agentnote {command}"))
                .err
                .contains("`git agentnote sync`")
        );
    }
    clone.sh("git agentnote sync");
    assert_eq!(clone.attempt("git agentnote why app.py:4").err, "");
    clone.check("app.py");
}

#[test]
fn deinit_asks_to_commit_only_what_git_tracks() {
    let said = Repo::new().sh("git agentnote deinit --team");
    assert_eq!(
        said.split_once("for the rest of the team:")
            .unwrap()
            .1
            .trim(),
        ".claude/settings.json"
    );
}

#[test]
fn deinit_keeps_what_the_user_added_since() {
    let repo = Repo::plain();
    repo.write(".claude/settings.json", "{\n    \"a\": 1\n}\n");
    repo.sh("git agentnote init --agent claude");
    repo.write(
        ".claude/settings.json",
        &repo
            .read(".claude/settings.json")
            .replace("\"a\": 1", "\"b\": 2"),
    );
    repo.sh("git agentnote deinit");
    assert_eq!(repo.read(".claude/settings.json"), "{\n    \"b\": 2\n}\n");
}

#[test]
fn a_hook_line_is_removed_only_if_no_other_tool_goes_with_it() {
    for (line, after_init, after_deinit) in [
        ("npx --yes @wasabeef/agentnote hook", false, false),
        (
            "cd $CLAUDE_PROJECT_DIR && npx agent-note@1 hook --agent claude 2>&1 || true",
            false,
            false,
        ),
        (
            "if command -v git-agentnote; then git-agentnote hook --agent claude; fi",
            true,
            false,
        ),
        ("node guard/dist/cli.js hook --agent claude", true, true),
        ("./guard && npx agent-note hook --agent claude", true, true),
        (
            "git-agentnote hook --agent claude; say 'done; at last'",
            true,
            true,
        ),
        (
            "git-agentnote hook --agent claude\ncommand guard",
            true,
            true,
        ),
    ] {
        let repo = Repo::plain();
        let file = ".claude/settings.json";
        repo.write(
            file,
            &json!({"hooks": {"Stop": [{"hooks": [{"command": line}]}]}}).to_string(),
        );
        let has_line = || repo.read(file).contains(&json!(line).to_string());
        let mut said = repo.sh("git agentnote init --agent claude");
        assert_eq!(has_line(), after_init, "{line}");
        // After any edit, the file is not simply put back as it was.
        repo.write(file, &(repo.read(file) + "// mine\n"));
        said += &repo.sh("git agentnote deinit");
        assert_eq!(has_line(), after_deinit, "{line}");
        assert_eq!(
            said.contains("Remove it by hand"),
            after_deinit && line.contains("note hook"),
            "{said}"
        );
    }
}

#[test]
fn what_is_added_to_a_git_hook_of_ours_goes_on_running() {
    let repo = Repo::with_remote();
    repo.sh("echo 'echo scanned >> .git/seen' >> .git/hooks/pre-push");
    assert!(
        repo.sh("git agentnote init --agent claude")
            .starts_with("Nothing to change")
    );
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git push -q");
    assert!(repo.sh("git ls-remote").contains("refs/notes/agentnote"));

    let script = repo.read(".git/hooks/pre-push");
    repo.script(
        ".git/hooks/pre-push",
        &script.replace("hook --git", "--version #"),
    );
    assert!(
        repo.sh("git agentnote init --agent claude")
            .contains("does not run our hook")
    );
    repo.script(".git/hooks/pre-push", &script);

    assert!(
        repo.sh("git agentnote deinit")
            .contains("Remove it by hand")
    );
    repo.sh("git commit -q --allow-empty -m More && git push -q");
    assert_eq!(repo.read(".git/seen"), "scanned\n".repeat(2));
    assert!(!repo.root.join(".git/hooks/post-commit").exists());
}

#[test]
fn settings_that_cannot_be_parsed_stop_init_before_any_change() {
    let repo = Repo::plain();
    repo.write(".claude/settings.json", "{\n  \"a\": 1\n  \"b\": 2\n}\n");
    let before = installed_state(&repo);
    let ran = repo.attempt("git agentnote init --agent claude");
    assert!(
        ran.code == 1 && ran.err.contains("settings.json") && ran.err.contains("at line 2"),
        "{}",
        ran.err
    );
    assert_eq!(installed_state(&repo), before);
}

#[test]
fn the_agents_hook_line_runs_and_is_silent_without_the_program() {
    let repo = Repo::new();
    let settings: serde_json::Value =
        serde_json::from_str(&repo.read(".claude/settings.json")).unwrap();
    let line = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();

    let payload = repo
        .session()
        .unseen_prompt("one")
        .payload("UserPromptSubmit", json!({"prompt": "one"}))
        .to_string();
    let without = run(
        repo.shell(line)
            .env("PATH", std::env::join_paths(Machine::short_path()).unwrap()),
        payload.as_bytes(),
    );
    assert_eq!(
        (
            without.code,
            without.out + &without.err,
            &repo.json("status")["sessions"]
        ),
        (0, String::new(), &json!([]))
    );
    run(&mut repo.shell(line), payload.as_bytes()).ok();
    assert_eq!(repo.json("status")["sessions"][0]["agent"], "claude");
}

#[test]
fn an_earlier_hook_runs_first_under_its_own_name_and_can_stop_a_commit() {
    let repo = Repo::plain();
    repo.script(
        ".git/hooks/prepare-commit-msg",
        "#!/bin/sh -e\nbasename \"$0\" >> .git/seen\n! grep -q WIP \"$1\"\n",
    );
    let repo = repo.enabled();
    repo.session().prompt("one").insert("app.py", 3, 2).end();
    assert_eq!(repo.attempt("git commit -qam WIP").code, 1);
    repo.commit("Work");
    assert_eq!(repo.read(".git/seen"), "prepare-commit-msg\n".repeat(3));
    repo.check("app.py");
}

#[test]
fn tracked_hooks_are_listed_and_work_without_the_program() {
    let repo = Repo::plain();
    repo.script(
        ".githooks/post-commit",
        "#!/bin/sh\necho ran >> .git/seen\n",
    );
    repo.sh("git config core.hooksPath .githooks && git add -A && git commit -qm Hooks");
    let said = repo.sh("git agentnote init --agent claude");
    for changed in repo
        .sh("git status --porcelain -uall")
        .lines()
        .map(|line| &line[3..])
    {
        assert!(
            said.split("Commit these").nth(1).unwrap().contains(changed),
            "{changed}"
        );
        assert!(!repo.read(changed).contains("home") && !repo.read(changed).contains(BINARY));
    }
    repo.commit("Record");
    repo.sh("git clone -q -c core.hooksPath=.githooks . ../clone");
    let clone = repo.at("../clone");
    let ran = run(
        clone
            .shell("git commit -q --allow-empty -m X")
            .env("PATH", std::env::join_paths(Machine::short_path()).unwrap()),
        b"",
    );
    assert_eq!(
        (ran.code, ran.err, clone.read(".git/seen")),
        (0, String::new(), "ran\n".to_owned())
    );
}

#[test]
fn shared_hooks_record_only_where_init_ran_and_stay_while_needed() {
    let one = Repo::plain();
    one.sh("git config --global core.hooksPath '~/hooks'");
    let (one, two) = (one.clone().enabled(), one.at("../two").started(""));
    two.agent_commit("one", "app.py", 3);
    assert!(two.note("HEAD").is_null() && !two.root.join(".git/agentnote").exists());
    let two = two.enabled();
    one.sh("git agentnote deinit");
    two.agent_commit("two", "lib.py", 3);
    two.check("lib.py");
    two.sh("git agentnote deinit && [ ! -e ~/hooks/post-commit ]");
}

#[test]
#[cfg(unix)]
fn a_short_path_still_records_and_a_missing_program_fails_no_commit() {
    let repo = Repo::plain();
    let short = |script: &str| {
        run(
            repo.shell(script)
                .env("PATH", std::env::join_paths(Machine::short_path()).unwrap()),
            b"",
        )
    };
    short(&format!(
        "mkdir ~/bin && ln -s '{BINARY}' ~/bin && PATH=~/bin:$PATH git agentnote init --agent claude"
    ))
    .ok();
    repo.session().prompt("one").insert("app.py", 3, 2).end();
    short("git commit -qam Work").ok();
    assert_eq!(repo.prompts("HEAD"), ["one"]);
    let ran = short("rm ~/bin/git-agentnote && git commit -q --allow-empty -m More");
    assert_eq!((ran.code, ran.err), (0, String::new()));
}

#[test]
fn a_root_commit_has_a_note_and_an_empty_remote_works() {
    let repo = Repo::folder();
    repo.sh("git init -q && git agentnote init --agent claude && git agentnote log && git agentnote status");
    repo.session().prompt("one").insert("app.py", 0, 2).end();
    repo.check("app.py");
    repo.commit("Root");
    let ran = repo.attempt("git init -q --bare ../../remote.git && git remote add origin ../../remote.git && git push -qu origin main && git pull -q");
    assert!(
        ran.code == 0 && ran.err.contains("without text"),
        "{}",
        ran.err
    );
    repo.sh("git agentnote sync --trust origin");
    repo.teammate("bob").check("app.py");
}

#[test]
fn init_from_a_subfolder_of_a_bare_repositorys_worktree_covers_the_others() {
    let source = Repo::plain();
    source.sh("git clone -q --bare . ../bare.git && cd ../bare.git && git worktree add -q ../one && git worktree add -q ../two");
    source
        .at("../one/sub")
        .sh("git agentnote init --agent claude");
    let two = source.at("../two");
    two.agent_commit("one", "app.py", 3);
    two.check("app.py");
    assert_eq!(
        source.at("../bare.git").json("why --rev two app.py:4")["ranges"][0]["by_ai"],
        true
    );
}

#[test]
fn reftable_and_sha256_repositories_work() {
    for format in ["--ref-format=reftable", "--object-format=sha256"] {
        let repo = Repo::folder();
        if repo
            .attempt(&format!("git init -q --bare {format} ../../remote.git"))
            .code
            != 0
        {
            eprintln!("this git has no {format}");
            continue;
        }
        let repo = repo.started(format);
        repo.sh("git remote add origin ../../remote.git");
        let repo = repo.enabled();
        repo.agent_commit("one", "app.py", 3);
        let turn = repo.session().prompt("two");
        turn.shell(&format!("printf '{}' >> app.py", turn.lines(1)))
            .end();
        repo.sh("git commit -qa --amend -m Amended && git rebase -q --force-rebase --ignore-date HEAD~2 && git push -q --no-verify origin main && git agentnote sync");
        repo.check("app.py");
        repo.sh("git notes --ref=agentnote show HEAD");
        repo.teammate("bob").check("app.py");
    }
}

#[test]
fn the_trailer_joins_the_sign_off_and_an_empty_message_still_aborts() {
    let repo = Repo::new();
    let session = repo.session();
    session.prompt("one").insert("app.py", 3, 2).end();
    repo.sh("git config core.commentChar ';'");
    assert_eq!(repo.attempt("git commit -a -v -s").code, 1);
    repo.script(
        ".git/editor",
        "#!/bin/sh\n{ printf Work; cat \"$1\"; } > \"$1.new\" && mv \"$1.new\" \"$1\"\n",
    );
    repo.sh("GIT_EDITOR=.git/editor git commit -qa -v -s");
    assert_eq!(
        repo.message(),
        format!(
            "Work\n\nSigned-off-by: ada <ada@example.com>\nAgentnote-Session: {}",
            session.id
        )
    );

    session.prompt("two").insert("app.py", 9, 2).end();
    repo.sh("git -c agentnote.trailer=false commit -qam Bare");
    assert_eq!(
        (repo.message(), repo.prompts("HEAD")),
        ("Bare".to_owned(), vec!["two".to_owned()])
    );
}

#[test]
fn the_commit_command_records_where_no_git_hook_is_installed() {
    let repo = Repo::plain();
    repo.script(
        ".git/hooks/pre-commit",
        "#!/bin/sh\n[ ! -e .git/fail ] && [ -z \"$(git config core.hooksPath)\" ]\n",
    );
    repo.sh("git agentnote init --agent claude --no-git-hooks && [ ! -e .git/hooks/post-commit ]");
    repo.session().prompt("one").insert("app.py", 3, 2).end();
    assert_eq!(
        repo.attempt("touch .git/fail && git agentnote commit -qam Work")
            .code,
        1
    );
    repo.sh("rm .git/fail && git agentnote commit -qa -C HEAD");
    assert!(repo.message().contains("Agentnote-Session"));
    repo.check("app.py");
}

#[test]
fn agent_notes_installation_is_replaced_not_doubled() {
    let repo = Repo::plain();
    let theirs = json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "npx --yes agent-note hook --agent claude"}]}]}});
    repo.write(".claude/settings.json", &theirs.to_string());
    repo.script(
        ".git/hooks/post-commit",
        "#!/bin/sh\n# agentnote-managed\necho theirs >> .git/seen\n",
    );
    repo.script(
        ".git/hooks/post-commit.agentnote-backup",
        "#!/bin/sh\necho own >> .git/seen\n",
    );
    let before = installed_state(&repo);
    repo.sh("git agentnote init --agent claude && git agentnote deinit");
    assert_eq!(installed_state(&repo), before);
    let repo = repo.enabled();
    assert!(
        !repo.read(".claude/settings.json").contains("npx") && repo.read(".git/seen") == "own\n"
    );
}

#[test]
#[cfg(unix)]
fn only_the_owner_can_read_the_evidence() {
    let repo = Repo::new();
    repo.session()
        .prompt("one")
        .insert("app.py", 3, 2)
        .shell("true")
        .end();
    assert_eq!(
        repo.sh("find .git/agentnote ~/.local/state/git-agentnote -perm -004 -o -perm -040"),
        ""
    );
}
