//! The dashboard's data and its server. `.ci/checks` drives the page in a browser.

use crate::report::{HOSTILE, step_note};
use crate::support::{Repo, Running, Value, any_file_holds, http, json, lines};

fn piece(repo: &Repo, name: &str) -> Value {
    let script = repo.read(&format!("../site/data/{name}.js"));
    serde_json::from_str(script.split_once(", ").unwrap().1.trim_end_matches(");\n")).unwrap()
}

/// Each line of the first file that has an owner, with its prompt or `me`.
fn authors(story: &Value) -> Vec<(String, String)> {
    let author = |line: &Value| {
        let turn = story["owners"][line[3].as_u64()? as usize]["turns"][0].as_u64();
        let prompt = turn.map_or("me", |turn| {
            story["turns"][turn as usize]["prompt"].as_str().unwrap()
        });
        Some((
            line[2].as_str()?.split('_').next()?.to_owned(),
            prompt.to_owned(),
        ))
    };
    story["files"][0]["lines"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(author)
        .collect()
}

#[test]
fn each_line_of_a_pull_request_a_commit_and_a_file_has_its_prompt() {
    let repo = Repo::with_remote();
    repo.sh("git switch -qc topic");
    repo.insert("app.py", 15, 1);
    let first = repo.agent_commit("one", "app.py", 8);
    repo.agent_commit("two", "app.py", 9);
    repo.sh("git switch -q main && git merge -q --no-ff topic -m \"Merge branch 'topic'\" -m 'Add lines' -m 'See merge request team/app!12'");
    repo.sh("git push -q");
    repo.sh("git agentnote dashboard --out ../site");
    let file = format!(
        "file/{}",
        piece(&repo, "file/page-0")[0]["key"].as_str().unwrap()
    );
    for (name, lines) in [("pull/12", 7), (&format!("commit/{first}"), 4), (&file, 27)] {
        let authors = authors(&piece(&repo, name));
        assert!(
            authors.len() == lines && authors.iter().all(|(tag, prompt)| tag == prompt),
            "{name}: {authors:?}"
        );
    }
    assert_eq!(piece(&repo, "pull/page-0")[0]["title"], "Add lines");
    assert_eq!(piece(&repo, "period/all")["total"]["ai_ratio"], json!(86));
}

#[test]
fn a_reply_can_run_and_load_nothing() {
    let repo = Repo::with_remote();
    repo.session()
        .prompt("one")
        .insert("app.py", 0, 1)
        .reply(&format!(
            "**bold** [a](javascript:alert(1)) ![i](https://example.com/i.png)\n\n{HOSTILE}"
        ));
    let commit = repo.commit("Work");
    repo.sh("git push -q");
    repo.sh("git agentnote dashboard --out ../site");
    let reply = piece(&repo, &format!("commit/{commit}"))["turns"][0]["reply"].take();
    let reply = reply.as_str().unwrap();
    assert!(
        reply.contains("<strong>bold</strong>")
            && ["<script", "<img", "javascript:", "<!--", "</details"]
                .iter()
                .all(|text| !reply.contains(text)),
        "{reply}"
    );
}

#[test]
fn a_site_keeps_nothing_that_is_forgotten_or_not_shared() {
    let repo = Repo::with_remote();
    repo.session()
        .prompt("secret plan")
        .insert("app.py", 0, 1)
        .end();
    repo.commit("Work");
    let holds = |command: &str| {
        repo.sh(&format!("{command} agentnote dashboard --out ../site"));
        any_file_holds(&repo.root.join("../site"), "secret plan")
    };
    assert!(!holds("git"), "the commit is not pushed");
    repo.sh("git push -q");
    assert_eq!(
        [
            "git",
            "git -c agentnote.share=attribution",
            "git",
            "git agentnote forget HEAD && git"
        ]
        .map(holds),
        [true, false, true, false]
    );
}

#[test]
fn a_site_replaces_only_its_own_files() {
    let repo = Repo::new();
    let theirs = "We use git-agentnote.";
    for (folder, files) in [
        ("home", ["index.html", "data/commit/list.csv"]),
        ("app", ["style.css", "main.rs"]),
    ] {
        let files = files.map(|file| format!("../{folder}/{file}"));
        for file in &files {
            repo.write(file, theirs);
        }
        assert_eq!(
            repo.attempt(&format!("git agentnote dashboard --out ../{folder}"))
                .code,
            1,
            "{folder}"
        );
        assert_eq!(files.map(|file| repo.read(&file)), [theirs; 2]);
    }
    repo.sh("git agentnote dashboard --out ../site");
    let added = ["../site/CNAME", "../site/data/prices.csv"];
    for file in &added {
        repo.write(file, theirs);
    }
    repo.sh("git agentnote dashboard --out ../site");
    assert_eq!(added.map(|file| repo.read(file)), [theirs; 2]);
}

#[test]
fn the_first_view_does_not_grow_with_the_history() {
    let sizes = [120, 600].map(|commits| {
        let repo = Repo::plain();
        repo.noted_commits(commits, |number| step_note(number, "Go on."));
        let server = Running::start(&repo, "dashboard");
        let (address, base) = server.url();
        let response = http(
            &address,
            &format!("GET {base}data/index.js HTTP/1.1\r\nhost: localhost"),
            b"",
        );
        assert!(response.starts_with("HTTP/1.1 200"));
        response.len()
    });
    assert!(sizes[1] < sizes[0] + 100, "{sizes:?}");
}

#[test]
fn the_server_only_reads_and_only_for_its_own_name() {
    let repo = Repo::new();
    let server = Running::start(&repo, "dashboard");
    let (address, base) = server.url();
    let unknowing = http(
        &address,
        "GET /data/index.js HTTP/1.1\r\nhost: localhost",
        b"",
    );
    assert!(unknowing.starts_with("HTTP/1.1 40"), "{unknowing}");
    let get = |request: &str, host: &str| {
        let request = request.replacen('/', &base, 1);
        http(
            &address,
            &format!("{request} HTTP/1.1\r\nhost: {host}"),
            b"",
        )
    };
    assert!(get("GET /", &address).contains("cross-origin-resource-policy: same-origin"));
    for (request, host, status) in [
        ("GET /", "example.com", 403),
        ("GET /", "localhost.example.com", 403),
        ("POST /", &address, 405),
        ("GET /data/../../.git/config", &address, 404),
    ] {
        assert!(
            get(request, host).starts_with(&format!("HTTP/1.1 {status}")),
            "{request}"
        );
    }
}

/// The body of the answer to a request for `path`.
fn get(address: &str, path: &str) -> String {
    let response = http(
        address,
        &format!("GET {path} HTTP/1.1\r\nhost: localhost"),
        b"",
    );
    response.split_once("\r\n\r\n").unwrap().1.to_owned()
}

#[test]
fn the_server_drops_text_that_is_forgotten_while_it_runs() {
    let repo = Repo::new();
    let commit = repo.agent_commit("zanzibar", "app.py", 0);
    let server = Running::start(&repo, "dashboard");
    let (address, base) = server.url();
    let story = format!("{base}data/commit/{commit}.js");
    assert!(get(&address, &story).contains("\"prompt\":\"zanzibar\""));
    repo.sh("git agentnote forget HEAD");
    assert!(get(&address, &story).contains("\"prompt\":\"(forgotten)\""));
}

#[test]
fn a_second_server_at_once_has_another_secret_and_other_answers() {
    let repo = Repo::new();
    let first = Running::start(&repo, "dashboard");
    let (first_address, first_base) = first.url();
    let second = Running::start(&repo, "dashboard");
    let (second_address, second_base) = second.url();
    assert_ne!(first_base, second_base);
    assert_ne!(
        get(&first_address, "/challenge/q"),
        get(&second_address, "/challenge/q")
    );
}

#[test]
fn a_site_lists_every_file_and_has_only_the_code_that_notes_are_about() {
    let repo = Repo::with_remote();
    repo.write("secret.py", "the_formula = 42\n");
    repo.commit("By hand");
    repo.agent_commit("one", "app.py", 0);
    repo.sh("git push -q && git agentnote dashboard --out ../site");
    assert!(
        repo.read("../site/data/file/page-0.js")
            .contains("secret.py")
    );
    assert!(!any_file_holds(&repo.root.join("../site"), "the_formula"));
}

#[test]
fn a_site_has_no_title_or_reason_from_an_unpushed_prompt() {
    let repo = Repo::with_remote();
    repo.agent_commit("one", "app.py", 0);
    repo.sh("git push -q");
    repo.session()
        .prompt("two plans zanzibar")
        .insert("app.py", 9, 3)
        .end();
    repo.commit("Later");
    repo.sh("git agentnote dashboard --out ../site");
    assert!(!any_file_holds(&repo.root.join("../site"), "zanzibar"));
}

#[test]
fn an_unreadable_note_is_told_of_and_ends_nothing() {
    let repo = Repo::with_remote();
    repo.agent_commit("one", "app.py", 0);
    repo.insert("lib.py", 0, 2);
    repo.commit("By hand");
    repo.sh(
        "git notes --ref=agentnote add -f -m nonsense && git agentnote dashboard --out ../site",
    );
    assert_eq!(piece(&repo, "index")["unreadable"], 1);
}

#[test]
fn lines_survive_from_each_of_the_commits_of_one_second() {
    let repo = Repo::new();
    let at_once = "GIT_COMMITTER_DATE='2040-01-01 12:00' git";
    repo.session().prompt("one").insert("app.py", 0, 3).end();
    repo.sh(&format!(
        "{at_once} commit -qam One && git switch -qc topic"
    ));
    repo.session().prompt("two").insert("lib.py", 0, 3).end();
    repo.sh(&format!("{at_once} commit -qam Two && git switch -q main"));
    repo.sh(&format!("{at_once} merge -q --no-ff topic -m Merge"));
    repo.sh("git agentnote dashboard --out ../site");
    assert_eq!(piece(&repo, "period/all")["total"]["surviving"], 6);
}

#[test]
fn blaming_many_files_at_once_ends_where_a_commit_moved_lines_among_many() {
    let repo = Repo::new();
    for number in 0..20 {
        repo.write(&format!("old{number}.py"), &lines("me", 20));
    }
    repo.agent_commit("one", "app.py", 0);
    for number in 0..20 {
        repo.splice(&format!("old{number}.py"), 0, 10, "");
        repo.write(&format!("new{number}.py"), &lines("me", 20));
    }
    repo.commit("By hand");
    repo.sh("RAYON_NUM_THREADS=1 git agentnote dashboard --out ../site");
    assert_eq!(piece(&repo, "period/all")["total"]["surviving"], 3);
}
