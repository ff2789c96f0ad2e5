//! Lines that leave and come back, or that are copied, keep their authors.

use crate::support::{Repo, Session};

/// The person has added four lines to app.py, and the prompt `one` six further down. None is
/// committed.
fn with_work() -> (Repo, Session, String) {
    let repo = Repo::new();
    let session = repo.session();
    repo.insert("app.py", 2, 4);
    session.prompt("one").insert("app.py", 12, 6).end();
    let text = repo.read("app.py");
    (repo, session, text)
}

#[track_caller]
fn check_before_and_after_the_commit(repo: &Repo, path: &str) {
    repo.check(path);
    repo.commit("Work");
    repo.check(path);
}

#[test]
fn a_line_that_a_turn_breaks_and_mends_is_not_its_own() {
    let (repo, session, text) = with_work();
    let turn = session.prompt("check that the tests notice");
    turn.insert("app.py", 30, 1);
    for at in [3, 14] {
        let line = text.split_inclusive('\n').nth(at).unwrap();
        turn.splice("app.py", at, 1, &turn.lines(1))
            .insert("app.py", 31, 1)
            .splice("app.py", at, 1, line);
    }
    turn.end();
    check_before_and_after_the_commit(&repo, "app.py");
}

#[test]
fn a_file_that_a_turn_sets_aside_and_restores_keeps_its_authors() {
    let (repo, session, _) = with_work();
    let turn = session.prompt("check");
    turn.shell("cp app.py ../saved && git checkout -q app.py")
        .shell("cp ../saved app.py")
        .end();
    check_before_and_after_the_commit(&repo, "app.py");
}

#[test]
fn a_turn_that_undoes_another_writes_nothing() {
    for is_in_steps in [false, true] {
        let (repo, session, text) = with_work();
        let turn = session.prompt("simplify");
        turn.splice("app.py", 13, 2, &turn.lines(1))
            .splice("app.py", 2, 4, &turn.lines(1))
            .end();
        let turn = session.prompt("undo that");
        if is_in_steps {
            turn.splice(
                "app.py",
                10,
                1,
                &text
                    .split_inclusive('\n')
                    .skip(13)
                    .take(2)
                    .collect::<String>(),
            );
        }
        turn.write("app.py", &text).end();
        check_before_and_after_the_commit(&repo, "app.py");
        assert_eq!(repo.prompts("HEAD"), ["one"]);
    }
}

#[test]
fn work_that_is_done_again_after_you_discard_it_is_the_later_turns() {
    let repo = Repo::new();
    let session = repo.session();
    session.prompt("one").insert("app.py", 3, 4).end();
    let text = repo.read("app.py");
    repo.sh("git checkout -q app.py");
    session.prompt("again").write("app.py", &text).end();
    repo.commit("Work");
    assert_eq!(
        (repo.prompts("HEAD"), repo.ranges("HEAD", "app.py")),
        (vec!["again".into()], vec!["4-7".into()])
    );
}

#[test]
fn a_person_who_goes_back_a_turn_has_written_nothing() {
    for goes_on in [false, true] {
        let (repo, session, text) = with_work();
        let turn = session.prompt("simplify");
        turn.splice("app.py", 13, 2, &turn.lines(1)).end();
        repo.write("app.py", &text);
        if goes_on {
            session.prompt("two").insert("app.py", 0, 1).end();
        }
        check_before_and_after_the_commit(&repo, "app.py");
    }
}

#[test]
fn a_copy_keeps_the_authors_of_its_lines() {
    for command in [
        "cp app.py copy.py",
        "cp a*.py copy.py",
        "cp app.py copy.py && echo 'copy_1 = added(1)' >> copy.py",
        "sed '1s/.*/unsure_2 = changed(2)/' app.py > copy.py",
    ] {
        let (repo, session, _) = with_work();
        session.prompt("copy").shell(command).end();
        check_before_and_after_the_commit(&repo, "copy.py");
        repo.check("app.py");
    }
}

#[test]
fn a_file_that_is_typed_is_no_copy_of_a_like_one() {
    let repo = Repo::new();
    let text = repo.read("app.py") + "one_1 = added(1)\n";
    repo.session()
        .prompt("one")
        .shell(&format!("cat > new.py <<E\n{text}E\nwc -l app.py"))
        .end();
    repo.commit("Work");
    assert_eq!(repo.ranges("HEAD", "new.py"), ["1-21"]);
}

#[test]
fn a_short_edit_follows_a_rename() {
    for rename in [
        "git mv app.py core.py && git commit -qm Rename",
        "git stash -q && git mv app.py core.py && git commit -qm Rename && git stash pop -q",
    ] {
        let repo = Repo::new();
        repo.session().prompt("one").insert("app.py", 3, 1).end();
        repo.sh(rename);
        repo.commit("Work");
        repo.check("core.py");
    }
    let repo = Repo::new();
    repo.insert("new.py", 0, 10);
    repo.session().prompt("one").insert("new.py", 3, 1).end();
    repo.sh("mv new.py other.py");
    repo.session().prompt("two").insert("other.py", 0, 1).end();
    repo.commit("Work");
    repo.check("other.py");
}
