//! The steps of `action.yml`, with GitHub's variables and files, and the workflows that run them.

use std::collections::BTreeMap;

use yaml_rust2::YamlLoader;

use crate::support::forge::{self, Forge};
use crate::support::{Repo, Value, json, run};

const WORKFLOW: &str = ".github/workflows/agentnote-pr-report.yml";

/// Pull request 5 has two agents' commits, and `main` has moved on since.
struct Hub {
    repo: Repo,
    forge: Forge,
    pull: Value,
}

impl Hub {
    fn new() -> Self {
        let repo = Repo::with_remote();
        repo.sh("git agentnote init --dashboard --action-ref team/notes@v1 && git add -A && git commit -qm Workflows && git push -q");
        repo.sh("git switch -qc topic");
        repo.agent_commit("one", "app.py", 2);
        repo.agent_commit("two", "app.py", 12);
        repo.sh("git push -q origin topic topic:refs/pull/5/head && git switch -q main");
        repo.insert("app.py", 0, 1);
        repo.commit("Moved on");
        repo.sh("git push -q && git switch -q --detach && git merge -q topic -m Trial && git push -q origin HEAD:refs/pull/5/merge");
        let side =
            |name: &str| json!({"ref": name, "sha": repo.rev(name), "repo": {"clone_url": "home"}});
        let pull =
            json!({"number": 5, "title": "Add lines", "head": side("topic"), "base": side("main")});
        Hub {
            repo,
            forge: Forge::start(),
            pull,
        }
    }

    /// Runs the steps for an event of the pull request.
    fn run(&self, checked_out: &str, inputs: &[(&str, &str)]) -> (BTreeMap<String, String>, Repo) {
        let event = json!({"pull_request": self.pull});
        self.run_on("pull_request", &event, checked_out, inputs)
    }

    /// Runs the steps for a push of `commits`, the oldest first, to `main`.
    fn run_on_push(&self, commits: &[&str], inputs: &[(&str, &str)]) -> BTreeMap<String, String> {
        let commits: Vec<Value> = commits.iter().map(|id| json!({"id": id})).collect();
        let (outputs, _) = self.run_on("push", &json!({"commits": commits}), "main", inputs);
        outputs
    }

    /// Runs the steps in a checkout of `checked_out`, one commit deep. Returns the outputs, with
    /// the log as `log`.
    fn run_on(
        &self,
        event_name: &str,
        event: &Value,
        checked_out: &str,
        inputs: &[(&str, &str)],
    ) -> (BTreeMap<String, String>, Repo) {
        let machine = self.repo.machine.other("runner");
        _ = std::fs::remove_dir_all(machine.home.join("job"));
        _ = std::fs::remove_file(machine.home.join(".gitconfig"));
        let job = Repo {
            root: machine.home.clone(),
            machine,
        }
        .at("job");
        job.sh(&format!("git init -q && git remote add origin ../../remote.git && git fetch -q --depth 1 origin {checked_out} && git checkout -q FETCH_HEAD"));
        job.write("../event.json", &event.to_string());
        job.write("../output", "");

        let action = YamlLoader::load_from_str(include_str!("../action.yml"))
            .unwrap()
            .remove(0);
        let mut outputs = BTreeMap::new();
        // The steps with a condition build the program, and here it is on PATH.
        for step in action["runs"]["steps"]
            .as_vec()
            .unwrap()
            .iter()
            .filter(|step| step["if"].is_badvalue())
        {
            let script = step["run"].as_str().unwrap();
            assert!(!script.contains("${{"), "an expression in a script is code");
            let mut command = job.machine.command(&job.root, "bash");
            command.args(["-eo", "pipefail", "-c", script]).envs(
                self.forge
                    .github()
                    .split(' ')
                    .filter_map(|pair| pair.split_once('=')),
            );
            let files = [
                ("EVENT_PATH", "event.json"),
                ("OUTPUT", "output"),
                ("STEP_SUMMARY", "summary"),
                ("PATH", "path"),
            ];
            command
                .envs(
                    files.map(|(name, file)| {
                        (format!("GITHUB_{name}"), job.machine.home.join(file))
                    }),
                )
                .env("RUNNER_TEMP", &job.machine.home);
            command
                .env("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR"))
                .env("GITHUB_EVENT_NAME", event_name)
                .env("GITHUB_REF", format!("refs/heads/{checked_out}"))
                .env("GITHUB_JOB", "build");
            command.env(
                "GITHUB_WORKFLOW_REF",
                "team/app/.github/workflows/agentnote-dashboard.yml@refs/heads/main",
            );
            for (name, value) in step["env"].as_hash().into_iter().flatten() {
                let input = value
                    .as_str()
                    .unwrap()
                    .trim_matches(['$', '{', '}', ' '])
                    .strip_prefix("inputs.");
                let given = |input: &str| {
                    inputs
                        .iter()
                        .find(|(name, _)| *name == input)
                        .map(|(_, value)| *value)
                        .or(action["inputs"][input]["default"].as_str())
                };
                command.env(
                    name.as_str().unwrap(),
                    input.map_or(forge::TOKEN, |input| given(input).unwrap()),
                );
            }
            outputs.insert("log".to_owned(), run(&mut command, b"").ok());
        }
        let written = job.read("../output");
        let mut lines = written.lines();
        while let Some((name, end)) = lines.next().map(|line| line.split_once("<<").unwrap()) {
            assert!(
                action["outputs"][name].as_hash().is_some(),
                "{name} is no output"
            );
            outputs.insert(
                name.to_owned(),
                lines
                    .by_ref()
                    .take_while(|line| *line != end)
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
        }
        (outputs, job)
    }

    /// Merges as a forge does, where no hook runs, and runs the job for that event.
    fn merge(&mut self, how: &str, says_where: bool) -> Repo {
        let server = self.repo.clone_as("server", "");
        server.sh(&format!("git fetch -q origin refs/pull/5/head:pull && {how} && git push -q origin HEAD:main && git push -q origin :topic"));
        (self.pull["merged"], self.pull["merge_commit_sha"]) =
            (json!(true), json!(says_where.then(|| server.rev("HEAD"))));
        server.sh("git commit -q --allow-empty -m Later && git push -q origin HEAD:main");
        let (outputs, _) = self.run("main", &[]);
        assert!(outputs["log"].starts_with("Pushed"), "{}", outputs["log"]);
        self.repo.teammate("grace")
    }

    /// Merges `pull` as a forge does, and lets the API name it for each new commit of `main`.
    /// Returns those commits, the oldest first.
    fn land(&self, pull: &Value, how: &str) -> String {
        let number = &pull["number"];
        let server = self.repo.clone_as(&format!("server{number}"), "");
        let before = server.rev("origin/main");
        server.sh(&format!(
            "git fetch -q origin refs/pull/{number}/head:pull && {how} && git push -q origin HEAD:main"
        ));
        let mut listed = pull.clone();
        listed["merged_at"] = json!("2026-04-02T10:00:00Z");
        let commits = server.sh(&format!(
            "git rev-list --reverse --topo-order {before}..HEAD"
        ));
        for commit in commits.lines() {
            self.forge
                .state()
                .pulls_of_commit
                .insert(commit.to_owned(), vec![listed.clone()]);
        }
        commits
    }

    /// The commits that have a note on the remote.
    fn noted(&self) -> String {
        self.repo
            .sh("git --git-dir=../../remote.git notes --ref=agentnote list")
    }
}

#[test]
fn a_shallow_checkout_is_reported_on() {
    let hub = Hub::new();
    let (outputs, _) = hub.run(
        "refs/pull/5/merge",
        &[("pages_base_url", "https://pages.example.com/\n")],
    );
    let sums = [
        "overall_ai_ratio",
        "overall_method",
        "tracked_commits",
        "total_commits",
        "total_prompts",
        "should_deploy",
    ];
    assert_eq!(
        sums.map(|name| &outputs[name]),
        ["100", "line", "2", "2", "2", "false"]
    );
    assert_eq!(
        serde_json::from_str::<Value>(&outputs["json"]).unwrap()["commits"][1]["message"],
        "two"
    );
    assert!(outputs["markdown"].contains("(https://pages.example.com/dashboard/#/pull/5)"));
    assert!(hub.forge.description().contains(&outputs["markdown"]));

    hub.forge.state().pages = json!({"html_url": "https://team.example.com/app/"});
    let (outputs, _) = hub.run(
        "refs/pull/5/merge",
        &[("pr_output", "none"), ("base", &hub.repo.rev("topic~"))],
    );
    assert!(
        outputs["total_commits"] == "1"
            && outputs["markdown"].contains("https://team.example.com/app/dashboard/")
    );
}

#[test]
fn a_fork_gets_a_summary_and_is_believed_only_about_its_own_commits() {
    let mut hub = Hub::new();
    let forged = r#"{"v":1,"session_id":"forged"}"#;
    hub.repo.sh(&format!(
        "git notes --ref=agentnote add -m '{forged}' main && git init -q --bare ../../fork.git"
    ));
    hub.repo.sh("git push -q --no-verify ../../fork.git refs/notes/agentnote && git push -q --no-verify origin :refs/notes/agentnote");
    hub.pull["head"]["repo"]["clone_url"] = json!("../../fork.git");
    hub.forge.state().is_read_only = true;
    let (outputs, job) = hub.run("refs/pull/5/merge", &[]);
    assert!(outputs["log"].starts_with("::warning::") && outputs["tracked_commits"] == "2");
    assert!(
        job.read("../summary")
            .contains("<blockquote>two</blockquote>")
            && hub.forge.description().is_empty()
    );
    let clone = hub.merge(
        "git merge -q --squash pull && git commit -qm 'Add lines (#5)'",
        true,
    );
    clone.check("app.py");
    assert!(!clone.has_object_with("../../remote.git", "forged"));
}

#[test]
fn notes_follow_every_kind_of_merge() {
    let squash = "git merge -q --squash pull && git commit -qm 'Add lines (#5)'";
    let rebase = "git rebase -q main pull";
    let merge = "git merge -q pull -m 'Merge pull request #5 from team/topic'";
    for (how, says_where, prompts) in [
        (squash, true, 2),
        (squash, false, 2),
        (rebase, true, 1),
        (rebase, false, 1),
        (merge, false, 0),
    ] {
        let clone = Hub::new().merge(how, says_where);
        clone.check("app.py");
        assert_eq!(clone.prompts("HEAD~").len(), prompts);
        clone.sh("git agentnote dashboard --out ../site");
        let story = clone.read("../site/data/pull/5.js");
        assert!(
            ["\"Add lines\"", "\"prompt\":\"one\"", "\"prompt\":\"two\""]
                .iter()
                .all(|text| story.contains(text)),
            "{story}"
        );
    }
}

/// Nothing in this commit says which pull request it is from.
const PLAIN_SQUASH: &str = "git merge -q --squash pull && git commit -qm 'Add lines'";

#[test]
fn a_push_carries_notes_over_every_kind_of_merge() {
    let rebase = "git rebase -q main pull";
    let merge = "git merge -q pull -m Merge";
    for (how, prompts) in [(PLAIN_SQUASH, 2), (rebase, 1), (merge, 0)] {
        let hub = Hub::new();
        let landed = hub.land(&hub.pull, how);
        let commits: Vec<&str> = landed.lines().collect();
        let outputs = hub.run_on_push(&commits, &[]);
        assert_eq!(outputs["log"].matches("Pushed").count(), 1, "{outputs:?}");
        assert_eq!(outputs["should_deploy"], "false");
        if prompts > 0 {
            assert!(commits.iter().all(|commit| hub.noted().contains(commit)));
        }
        let clone = hub.repo.teammate("grace");
        clone.check("app.py");
        assert_eq!(clone.prompts("HEAD").len(), prompts);
    }
}

#[test]
fn a_merge_queue_passes_and_its_push_carries_each_pull_request() {
    let hub = Hub::new();
    let group = json!({"merge_group": {"head_sha": hub.repo.rev("main")}});
    let (outputs, _) = hub.run_on("merge_group", &group, "main", &[]);
    assert!(outputs["log"].contains("nothing to report"), "{outputs:?}");

    hub.repo.sh("git switch -qc other main");
    hub.repo.agent_commit("three", "app.py", 8);
    hub.repo
        .sh("git push -q origin other other:refs/pull/6/head");
    let mut other = hub.pull.clone();
    other["number"] = json!(6);
    other["head"]["sha"] = json!(hub.repo.rev("other"));
    let first = hub.land(&hub.pull, PLAIN_SQUASH);
    let second = hub.land(&other, PLAIN_SQUASH);
    let commits = [first.trim(), second.trim()];
    hub.run_on_push(&commits, &[]);
    assert!(commits.iter().all(|commit| hub.noted().contains(commit)));
    hub.repo.teammate("grace").check("app.py");
}

#[test]
fn a_push_carries_only_what_was_merged_into_its_branch() {
    let hub = Hub::new();
    let landed = hub.land(&hub.pull, PLAIN_SQUASH);
    let commit = landed.trim();
    let open = hub.pull.clone();
    let mut elsewhere = hub.forge.state().pulls_of_commit[commit][0].clone();
    elsewhere["base"]["ref"] = json!("release");
    hub.forge
        .state()
        .pulls_of_commit
        .insert(commit.to_owned(), vec![open, elsewhere]);
    let outputs = hub.run_on_push(&[commit], &[]);
    assert!(outputs["log"].contains("nothing to report"), "{outputs:?}");
    assert!(!hub.noted().contains(commit));
}

#[test]
fn a_push_that_only_wants_the_program_asks_nothing_and_a_refusal_is_a_warning() {
    let hub = Hub::new();
    let landed = hub.land(&hub.pull, PLAIN_SQUASH);
    hub.run_on_push(&[landed.trim()], &[("pr_output", "none")]);
    assert!(hub.forge.state().requests.is_empty());

    hub.forge.state().failures.push_back((403, ""));
    let outputs = hub.run_on_push(&[landed.trim()], &[]);
    assert!(
        outputs["log"].contains("`pull-requests: read`"),
        "{outputs:?}"
    );

    let outputs = hub.run_on_push(&[landed.trim()], &[("dashboard", "true")]);
    assert_eq!(outputs["should_deploy"], "true");
    assert!(!hub.noted().contains(landed.trim()));
}

#[test]
fn the_dashboard_goes_beside_a_site_and_never_over_one() {
    let hub = Hub::new();
    hub.forge.state().pulls = vec![hub.pull.clone()];
    let (outputs, job) = hub.run("main", &[("dashboard", "true")]);
    assert!(
        outputs["should_deploy"] == "true"
            && job.read("_site/index.html").contains("url=dashboard/")
    );
    assert!(
        job.read("_site/dashboard/data/pull/5.js")
            .contains("Add lines")
    );

    let change = |script: &str| {
        hub.repo.sh(&format!(
            "git switch -q main && {script} && git add -A && git commit -qm Site && git push -q"
        ));
        hub.run("main", &[("dashboard", "true")])
    };
    let file = ".github/workflows/agentnote-dashboard.yml";
    hub.repo
        .write(file, &hub.repo.read(file).replace("_site", "public"));
    let (outputs, job) = change("mkdir public && echo ours > public/index.html");
    assert!(
        outputs["should_deploy"] == "true"
            && job.read("public/index.html") == "ours\n"
            && job.root.join("public/dashboard/index.html").exists()
    );
    let (outputs, job) = change(
        "echo 'jobs: {site: {steps: [{uses: actions/deploy-pages@v4}]}}' > .github/workflows/site.yml",
    );
    assert!(outputs["should_deploy"] == "false" && !job.root.join("public/dashboard").exists());
}

#[test]
fn a_workflow_is_written_only_with_an_action_to_name() {
    let repo = Repo::plain();
    assert!(
        repo.sh("git agentnote init --agent claude")
            .contains("--action-ref")
            && repo.read(WORKFLOW).is_empty()
    );
    assert_eq!(
        repo.attempt("git agentnote init --action-ref 'a/b@v1\n  run: x'")
            .code,
        2
    );
    repo.write(WORKFLOW, "steps:\n  - uses: wasabeef/AgentNote@v1\n");
    repo.sh("git agentnote init --action --action-ref team/notes@v1");
    let edited = repo.read(WORKFLOW) + "# Ours now.\n";
    repo.write(WORKFLOW, &edited);
    repo.sh("git agentnote init --agent claude --dashboard && git agentnote deinit");
    assert!(
        repo.read(WORKFLOW) == edited
            && repo
                .read(".github/workflows/agentnote-dashboard.yml")
                .contains("uses: team/notes@v1")
    );
    repo.sh("git agentnote deinit --remove-workflow");
    assert_eq!(repo.sh("ls .github/workflows"), "");
}
