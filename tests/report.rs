//! `pr`: the report, and posting it.

use crate::support::forge::{self, Forge};
use crate::support::{Ran, Repo, TOKEN, Value, json};

pub const HOSTILE: &str = "evil --> </details> <!-- agentnote-end -->\n<!-- agentnote-begin -->\n\n<script>alert(1)</script> \
    @name fixes #1 GH-2 https://example.com/o/r/issues/3\n/close\n| a | b |\n``` `x` ![i](http://example.com/i.png) <img src=x>";

/// `topic` has a commit of an agent's and a person's, and one of a person's alone.
fn branch() -> Repo {
    let repo = Repo::with_remote();
    repo.sh("git switch -qc topic");
    let session = repo.session();
    session
        .prompt("talk about the options that we have in app.py")
        .end();
    session
        .prompt("one adds the three lines that we talked about just now")
        .insert("app.py", 2, 3)
        .end();
    repo.insert("lib.py", 0, 1);
    repo.commit("Add lines");
    repo.insert("lib.py", 0, 4);
    repo.commit("By hand");
    repo
}

pub fn step_note(number: usize, prompt: &str) -> Value {
    json!({"v": 1, "agent": "claude", "session_id": format!("s{}", number / 10), "model": "m", "timestamp": "2026-01-01T00:00:00Z",
        "interactions": [{"id": format!("{number:016x}"), "prompt": prompt, "response": prompt, "files_touched": [format!("step{number}.py")]}],
        "files": [{"path": format!("step{number}.py"), "by_ai": true, "added": 2, "ranges": [{"start": 1, "end": 2, "interaction": format!("{number:016x}")}]}],
        "attribution": {"ai_ratio": 100, "method": "line", "lines": {"ai_added": 2, "total_added": 2}}})
}

fn rendered(markdown: &str) -> String {
    let mut options = comrak::Options::default();
    (
        options.extension.table,
        options.extension.autolink,
        options.render.r#unsafe,
    ) = (true, true, true);
    comrak::markdown_to_html(markdown, &options)
}

/// A branch of three commits: an agent's, a person's with no note, and one whose note names only a
/// file.
fn mixed_branch() -> Repo {
    let repo = branch();
    repo.insert("app.py", 0, 12);
    repo.commit("File evidence");
    let note = json!({
        "v": 1,
        "session_id": "s",
        "files": [{"path": "app.py", "by_ai": true}],
        "attribution": {"ai_ratio": 100, "method": "file"},
    });
    repo.sh(&format!("git notes --ref=agentnote add -m '{note}'"));
    repo
}

#[test]
fn the_sums_count_a_commit_with_no_note_as_peoples() {
    let mut report = mixed_branch().json("pr");
    report["commits"].take();
    let review = report["review"].take();
    assert_eq!(review["prompts"].as_array().unwrap().len(), 2);
    let sums = json!({
        "overall_ai_ratio": 38,
        "overall_method": "mixed",
        "overall_lines": {"ai_added": 3, "total_added": 8, "deleted": 0, "unsure": 12},
        "model": "model-1",
        "total_commits": 3,
        "tracked_commits": 2,
        "total_prompts": 2,
        "usage": {"input": 20, "output": 10, "cache_read": 200, "cache_write": 0},
        "cost": null,
        "unpriced_tokens": 230,
        "review": null,
        "commits": null,
    });
    assert_eq!(report, sums);
}

#[test]
fn a_commit_in_json_has_every_field() {
    let report = branch().json("pr");
    let fields: Vec<&String> = report["commits"][0].as_object().unwrap().keys().collect();
    let expected = "sha short message model ai_ratio attribution files interactions";
    assert_eq!(fields, Vec::from_iter(expected.split(' ')));
}

#[test]
fn a_commit_with_no_note_has_no_share_of_its_own() {
    let repo = mixed_branch();
    let report = repo.json("pr");
    let shares = [0, 1, 2].map(|at| report["commits"][at]["ai_ratio"].as_u64());
    assert_eq!(shares, [Some(75), None, Some(100)]);
    assert!(
        repo.sh("git agentnote pr")
            .contains("| By hand | no note |")
    );
}

#[test]
fn each_prompt_links_to_its_lines() {
    let repo = branch();
    let commit = repo.rev("HEAD~");
    for (url, link) in [
        (
            "git@github.com:team/app.git",
            format!("https://github.com/team/app/blob/{commit}/app.py#L3-L5"),
        ),
        (
            "https://me:secret@gitlab.example.com/a/b/app",
            format!("\"https://gitlab.example.com/a/b/app/-/blob/{commit}/app.py#L3-5"),
        ),
    ] {
        let report = repo.sh(&format!(
            "git remote set-url origin {url} && git agentnote pr"
        ));
        assert!(
            report.contains(&link) && !report.contains("talk about"),
            "{report}"
        );
    }
    let full = repo.sh("git agentnote pr --prompt-detail full");
    assert!(full.contains("talk about") && full.contains("- source: app.py, lib.py"));
}

#[test]
fn a_report_shares_no_more_than_a_push() {
    let repo = branch();
    let report = repo.sh("git -c agentnote.share=attribution agentnote pr --json");
    assert!(!report.contains("three lines") && report.contains("ranges"));
    repo.noted_commits(2, |number| {
        let mut note = step_note(number, &format!("step{number} {TOKEN}"));
        note["imported"] = json!(number == 2);
        note
    });
    let report = repo.sh("git agentnote pr topic");
    assert!(
        report.contains("step1 [redacted")
            && !report.contains("step2 [")
            && !report.contains(TOKEN)
    );
}

#[test]
fn hostile_text_stays_text() {
    let repo = Repo::with_remote();
    repo.session()
        .prompt(HOSTILE)
        .insert("a|b`c.py", 0, 2)
        .reply(HOSTILE);
    repo.sh("git add -A && git commit -qm '| `a` <b> ![i](x) @name closes #4 \\ |'");
    let markdown = repo.sh("git agentnote pr --prompt-detail full");
    let html = rendered(&markdown);
    for (text, count) in [
        ("<details>", 1),
        ("</details>", 1),
        ("<!--", 1),
        ("-->", 1),
        ("<td", 5),
        ("<blockquote>", 2),
        ("&lt;script&gt;", 4),
    ] {
        assert_eq!(html.matches(text).count(), count, "{text} in {html}");
    }
    for text in [
        "<script", "<img", "<a ", "<b> ", "@name", "#1", "#4", "GH-2", "://", "\n/close",
    ] {
        assert!(
            !html.contains(text) && !markdown.contains(text),
            "{text} in {html}"
        );
    }
    let seen = html.replace('\u{2060}', "");
    assert!(
        seen.contains("<td>| `a` &lt;b&gt; ![i](x) @name closes #4 \\ |</td>")
            && seen.contains("@name fixes #1"),
        "{seen}"
    );
}

#[test]
fn a_huge_pull_request_fits_beside_a_long_description() {
    let repo = Repo::with_remote();
    let forge = Forge::start();
    repo.noted_commits(250, |number| {
        step_note(
            number,
            &format!("Prompt {number} {}", "long 🦀 <text> ".repeat(300)),
        )
    });
    let alone = repo.sh(&format!("{} git agentnote pr", forge.github()));
    assert!(
        (50_000..=65_536).contains(&alone.chars().count())
            && alone.contains("the prompts of the oldest")
    );
    assert!(alone.matches("| Step ").count() == 250 && alone.contains("Prompt 250 "));

    let own = "✓ words ".repeat(7_500);
    forge.state().description = Some(own.clone());
    repo.sh(&format!("{} git agentnote pr --update 5", forge.github()));
    let body = forge.description();
    assert!(
        body.starts_with(&own)
            && body.ends_with("<!-- agentnote-end -->")
            && body.contains("the rows of the oldest")
    );

    forge.state().description = Some("x".repeat(65_500));
    assert!(
        repo.attempt(&format!("{} git agentnote pr --update 5", forge.github()))
            .err
            .contains("leaves no room")
    );
}

#[test]
fn posting_twice_leaves_one_report_and_the_authors_text() {
    let repo = branch();
    let forge = Forge::start();
    let post = || {
        repo.sh(&format!(
            "{} git agentnote pr --output description --update 5",
            forge.github()
        ))
    };
    let quoted = "Mine.\r\n```\r\n<!-- agentnote-begin -->\r\nan example\r\n<!-- agentnote-end -->\r\n```\r\nand `<!-- agentnote-begin -->`  ";
    for (above, below) in [
        (quoted, "\r\n\r\nMore of mine. "),
        ("", ""),
        ("```\nleft open", ""),
        ("<!-- agentnote-begin -->\nalone", " tail"),
    ] {
        forge.state().description = Some(above.to_owned()).filter(|text| !text.is_empty());
        post();
        let first = forge.description() + below;
        forge.state().description = Some(first.clone());
        post();
        assert_eq!(forge.description(), first);
        repo.agent_commit("two", "app.py", 0);
        post();
        let body = forge.description();
        assert!(
            body != first
                && body.starts_with(above)
                && body.ends_with(&format!("<!-- agentnote-end -->{below}"))
        );
        assert_eq!(body.matches("## Agent notes").count(), 1);
    }
    let posted = forge.description();
    let empty = repo.attempt(&format!(
        "{} git agentnote pr HEAD --update 5",
        forge.github()
    ));
    assert!(
        empty.code == 1 && empty.err.contains("nothing to post") && forge.description() == posted
    );
}

#[test]
fn our_comment_is_found_on_any_page_of_either_forge() {
    for (kind, is_job, token) in [
        ("github", true, "GH_ENTERPRISE_TOKEN"),
        ("github", false, "GH_TOKEN"),
        ("gitlab", false, "GITLAB_TOKEN"),
    ] {
        let repo = branch();
        let forge = Forge::start();
        repo.sh(&format!(
            "git remote set-url origin {}/team/app.git && git config agentnote.forge {kind}",
            forge.url
        ));
        let forged = |id| json!({"id": id, "body": "<!-- agentnote-pr-report -->\nforged", "user": {"id": 1, "type": "User"}, "author": {"id": 1}});
        *forge.state() = forge::State {
            comments: (0..70).map(forged).collect(),
            is_job,
            loses_answer: true,
            ..Default::default()
        };
        let post = |place| {
            repo.sh(&format!(
                "{token}={} git agentnote pr --output {place} --update 5",
                forge::TOKEN
            ))
        };
        post("comment");
        repo.agent_commit("two is new", "app.py", 0);
        post("comment");
        post("description");
        let state = forge.state();
        assert!(state.comments.len() == 71 && state.comments[0] == forged(0));
        assert!(
            state.comments[70]["body"]
                .as_str()
                .unwrap()
                .contains("two is new")
                && state.description.as_ref().unwrap().contains("two is new")
        );
    }
}

/// Posts a report to a forge that first gives these statuses and headers. Returns how that ended,
/// and how many requests it took.
fn post_despite(failures: &[(u16, &'static str)]) -> (Ran, usize) {
    let forge = Forge::start();
    forge.state().failures = failures.iter().copied().collect();
    let ran = branch().attempt(&format!("{} git agentnote pr --update 5", forge.github()));
    let requests = forge.state().requests.len();
    (ran, requests)
}

#[test]
fn passing_failures_and_limits_are_retried() {
    let (ran, requests) = post_despite(&[
        (502, ""),
        (429, "retry-after: 0\r\n"),
        (403, "x-ratelimit-remaining: 0\r\nx-ratelimit-reset: 1\r\n"),
    ]);
    assert_eq!((ran.code, requests), (0, 6));
}

#[test]
fn a_request_is_tried_four_times_at_most() {
    let (ran, requests) = post_despite(&[(429, "retry-after: 0\r\n"); 9]);
    assert_eq!((ran.code, requests), (1, 4));
    assert!(ran.err.contains("HTTP 429"));
}

#[test]
fn a_long_limit_is_not_waited_for() {
    let (ran, requests) = post_despite(&[(403, "retry-after: 3600\r\n")]);
    assert_eq!(requests, 1);
    assert!(ran.err.contains("limits requests for 3600 s"));
}

#[test]
fn a_redirect_to_another_host_is_not_followed() {
    let (ran, requests) = post_despite(&[(301, "location: http://localhost:1/x\r\n")]);
    assert_eq!(requests, 1);
    assert!(ran.err.contains("another host"));
}

#[test]
fn a_general_token_goes_to_no_host_that_only_sounds_right() {
    let repo = branch();
    let ran = repo.attempt(
        "git remote set-url origin https://gitlab.invalid/a/b && GITLAB_TOKEN=x git agentnote pr --update 5",
    );
    assert!(
        ran.err.contains("there is no token for gitlab.invalid"),
        "{}",
        ran.err
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_systems_authorities_are_trusted() {
    let repo = branch();
    let (forge, authority) = Forge::start_with_tls();
    repo.write("../ca.pem", &authority);
    let post = format!("{} git agentnote pr --update 5", forge.github());
    assert!(repo.attempt(&post).code == 1 && forge.description().is_empty());
    repo.sh(&format!("SSL_CERT_FILE=../ca.pem {post}"));
    assert!(forge.description().contains("Add lines"));
}

#[test]
fn a_trial_merge_lists_only_the_pull_requests_commits() {
    let repo = branch();
    repo.sh("git switch -q --detach main && git commit -q --allow-empty -m Moved");
    repo.sh("git merge -q topic -m \"Merge $(git rev-parse topic) into $(git rev-parse HEAD)\"");
    assert_eq!(repo.json("pr")["total_commits"], 2);
}

#[test]
fn a_shallow_clone_gets_a_message() {
    let repo = branch();
    repo.sh("git push -q origin topic && git clone -q --no-local --depth 1 --no-single-branch ../../remote.git ../shallow");
    let ran = repo
        .at("../shallow")
        .attempt("git agentnote pr --head origin/topic");
    assert!(ran.code == 1 && ran.err.contains("git fetch --unshallow"));
}

#[test]
fn the_manuals_gitlab_jobs_report_carry_and_publish() {
    let manual = include_str!("../docs/review.md").replace('\r', "");
    let jobs = manual
        .split("```yaml")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let jobs = yaml_rust2::YamlLoader::load_from_str(jobs)
        .unwrap()
        .remove(0);
    let repo = branch();
    let forge = Forge::start();
    repo.sh("git push -q origin topic topic:refs/merge-requests/5/head");
    // A rule on a merge request's own variables would make a pipeline of this job alone, which
    // GitLab would then check in place of the one with the tests.
    let rules = jobs["report"]["rules"].as_vec().unwrap();
    assert!(rules.iter().all(|rule| {
        rule["if"]
            .as_str()
            .unwrap()
            .starts_with("$CI_COMMIT_BRANCH &&")
    }));
    let run = |job: &str, branch: &str| {
        let steps = [&jobs[".agentnote"]["before_script"], &jobs[job]["script"]];
        let steps = steps.into_iter().flat_map(|steps| {
            steps
                .as_vec()
                .map_or(std::slice::from_ref(steps), |all| all)
        });
        // A runner fetches only the pipeline's own branch.
        let runner = repo.clone_as(job, &format!("--single-branch --branch {branch}"));
        runner.sh(&format!(
            "git checkout -q --detach origin/{branch} && git config \"url.$(git remote get-url origin).insteadOf\" https://oauth2:{0}@host/team/app.git
            export GITLAB_TOKEN={0} CI_API_V4_URL={1}/api/v4 CI_PROJECT_URL={1}/team/app CI_PROJECT_ID=team%2Fapp
            export NOTES_PUSH_TOKEN={0} CI_OPEN_MERGE_REQUESTS='team/app!5,team/app!9' CI_DEFAULT_BRANCH=main
            export CI_SERVER_HOST=host CI_PROJECT_PATH=team/app
            {2}",
            forge::TOKEN,
            forge.url,
            steps.map(|step| step.as_str().unwrap()).collect::<Vec<_>>().join(" && ")
        ));
        runner
    };
    run("report", "topic");
    assert!(
        forge.state().comments[0]["body"]
            .as_str()
            .unwrap()
            .contains("one adds the three lines")
    );

    repo.clone_as("forge", "")
        .sh("git merge -q --squash origin/topic && git commit -qm Squash && git push -q origin main :topic");
    assert!(crate::support::any_file_holds(
        &run("pages", "main").root.join("public"),
        "one adds the three lines"
    ));
    repo.sh("git switch -q main && git pull -q");
    assert_eq!(repo.json("blame-why app.py:3")["ranges"][0]["by_ai"], true);
}

#[test]
fn a_description_that_becomes_a_commit_message_gets_no_report() {
    let repo = branch();
    let forge = Forge::start();
    let post = format!("{} git agentnote pr --update 5", forge.github());
    repo.sh("git push -q origin topic");
    forge.state().description = Some("Adds lines.".to_owned());
    repo.sh(&post);
    assert!(forge.description().contains("one adds"));

    forge.state().settings = json!({"squash_merge_commit_message": "PR_BODY"});
    repo.sh(&post);
    assert_eq!(forge.description().trim(), "Adds lines.");
    assert!(
        forge.state().comments[0]["body"]
            .as_str()
            .unwrap()
            .contains("one adds")
    );
}
