//! Repositories as users have them. Each works, or says clearly why not; none fails a commit.

use crate::support::{Repo, json};

/// An edit by tool and one by shell, a commit and an amend.
fn works(repo: &Repo, path: &str) {
    repo.sh("git agentnote init --agent claude --global");
    let turn = repo.session().prompt("new");
    turn.insert(path, 1, 2)
        .shell(&format!("printf '{}' >> {path}", turn.lines(1)))
        .end();
    repo.sh("git commit -qam Work && git commit -q --amend -m Amended");
    assert_eq!(repo.note("HEAD")["attribution"]["lines"]["ai_added"], 3);
    repo.check(path);
}

fn published() -> Repo {
    let ada = Repo::with_remote();
    ada.sh("git --git-dir=../../remote.git config uploadpack.allowFilter true");
    ada.insert("far/away.py", 0, 5);
    ada.agent_commit("old", "app.py", 3);
    ada.insert("app.py", 0, 1);
    ada.sh("git commit -qam Mine && git push -q");
    ada
}

#[test]
fn a_shallow_clone_records_and_says_where_history_ends() {
    let clone = published().clone_as("bob", "--no-local --depth 1");
    assert!(
        clone
            .sh("git agentnote why app.py:5")
            .contains("git fetch --unshallow")
    );
    works(&clone, "lib.py");
    clone.sh("git push -q");
}

#[test]
fn a_partial_clone_fetches_what_blame_needs() {
    let clone = published().clone_as("bob", "--no-local --filter=blob:none");
    clone.sh("git agentnote sync");
    works(&clone, "app.py");
}

#[test]
fn sparse_and_split_indexes_work() {
    for setup in [
        "git sparse-checkout set --sparse-index near",
        "git update-index --split-index --index-version 4",
    ] {
        let clone = published().clone_as("bob", "");
        clone.sh(setup);
        works(&clone, "lib.py");
    }
}

#[test]
fn a_submodule_is_recorded_in_itself_and_is_a_file_to_its_parent() {
    let parent = published().clone_as("bob", "");
    parent.sh("git -c protocol.file.allow=always submodule add -q \"$PWD/../../remote.git\" sub && git commit -qm Sub && git agentnote init --no-hooks");
    works(&parent.at("sub"), "lib.py");
    parent
        .session()
        .prompt("one")
        .insert("lib.py", 3, 2)
        .shell("git commit -qam Both")
        .end();
    assert_eq!(
        parent.note("HEAD")["files"][1],
        json!({"path": "sub", "by_ai": false})
    );
}

#[test]
fn a_filtered_file_has_file_evidence() {
    let repo = Repo::new();
    repo.write(".gitattributes", "*.big filter=pointer\n");
    repo.sh("git config filter.pointer.clean cksum && git add -A && git commit -qm Filter");
    repo.session().prompt("one").insert("data.big", 0, 5).end();
    repo.commit("Work");
    let note = repo.note("HEAD");
    assert_eq!(
        json!([note["files"], note["attribution"]["method"]]),
        json!([[{"path": "data.big", "by_ai": true}], "file"])
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_that_is_not_utf8_has_its_lines() {
    let repo = Repo::new();
    let name = "\"$(printf 'caf\\351.py')\"";
    repo.session()
        .prompt("one")
        .shell(&format!(
            "printf '{}' > {name}",
            crate::support::lines("one", 2)
        ))
        .end();
    repo.sh("git add -A && git commit -qm Work && git commit -q --amend -m Amended");
    assert_eq!(
        repo.json(&format!("why {name}:2"))["ranges"][0]["by_ai"],
        true
    );
}

#[test]
fn a_note_is_written_with_no_identity_or_reflog() {
    let repo = Repo::new();
    repo.sh("git config core.logAllRefUpdates false && rm -r .git/logs");
    repo.session().prompt("one").insert("app.py", 3, 2).end();
    repo.sh(
        "git -c core.hooksPath=none commit -qam Work && rm ~/.gitconfig && git agentnote record && git fsck",
    );
    repo.check("app.py");
}

#[test]
#[cfg(unix)]
fn another_users_repository_needs_safe_directory() {
    let repo = Repo::new();
    if repo.attempt("chown -R 12345 .").code != 0 {
        return eprintln!("only root can give a repository away");
    }
    let refused = repo.attempt("git-agentnote log");
    assert!(
        refused.code == 1 && refused.err.contains("safe"),
        "{}",
        refused.err
    );
    repo.session().prompt("unrecorded").end();
    assert!(!repo.root.join(".git/agentnote/journals").exists());
    repo.sh("git config --global safe.directory \"$PWD\" && rm -r ~/.local");
    works(&repo, "app.py");
}
