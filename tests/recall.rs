//! `recall`, the index and the embedding model.

use std::collections::HashMap;

use candle_core::{Device, Tensor};

use crate::report::step_note;
use crate::support::{Repo, Running, Value, any_file_holds, json};

pub fn hits(repo: &Repo, query: &str) -> Vec<Value> {
    repo.json(&format!("recall {query}"))["hits"]
        .as_array()
        .unwrap()
        .clone()
}

pub fn texts(repo: &Repo, query: &str) -> Vec<String> {
    hits(repo, query)
        .iter()
        .map(|hit| {
            hit["text"]
                .as_str()
                .unwrap()
                .lines()
                .next()
                .unwrap()
                .to_owned()
        })
        .collect()
}

/// Installs a BERT whose one layer changes nothing, and to which the words of each group mean the
/// same.
fn install_model(repo: &Repo, name: &str, groups: &[&str]) {
    const WIDTH: usize = 16;
    let words: Vec<(usize, &str)> = ["[UNK]"]
        .iter()
        .chain(groups)
        .enumerate()
        .flat_map(|(at, group)| group.split(' ').map(move |word| (at, word)))
        .collect();
    let table = words
        .iter()
        .flat_map(|&(group, _)| (0..WIDTH).map(move |at| f32::from(at == group && group > 0)))
        .collect();
    let filled = |value: f32, shape: &[usize]| Tensor::full(value, shape, &Device::Cpu).unwrap();
    let mut tensors = HashMap::from([(
        "embeddings.word_embeddings.weight".to_owned(),
        Tensor::from_vec(table, (words.len(), WIDTH), &Device::Cpu).unwrap(),
    )]);
    tensors.extend(["position", "token_type"].map(|kind| {
        (
            format!("embeddings.{kind}_embeddings.weight"),
            filled(0.0, &[32, WIDTH]),
        )
    }));
    let layer = "attention.self.query attention.self.key attention.self.value attention.output.dense intermediate.dense output.dense attention.output.LayerNorm output.LayerNorm";
    for part in layer
        .split(' ')
        .map(|part| format!("encoder.layer.0.{part}"))
        .chain(["embeddings.LayerNorm".to_owned()])
    {
        tensors.insert(
            format!("{part}.weight"),
            if part.ends_with("Norm") {
                filled(1.0, &[WIDTH])
            } else {
                filled(0.0, &[WIDTH, WIDTH])
            },
        );
        tensors.insert(format!("{part}.bias"), filled(0.0, &[WIDTH]));
    }
    let folder = repo.at(&format!("../{name}"));
    candle_core::safetensors::save(&tensors, folder.root.join("model.safetensors")).unwrap();
    let vocab: HashMap<&str, usize> = words
        .iter()
        .enumerate()
        .map(|(id, (_, word))| (*word, id))
        .collect();
    let model = json!({"type": "WordLevel", "vocab": vocab, "unk_token": "[UNK]"});
    folder.write(
        "tokenizer.json",
        &json!({"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": model})
            .to_string(),
    );
    let config = json!({"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12, "num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 32, "vocab_size": words.len()});
    folder.write("config.json", &config.to_string());
    repo.sh(&format!("git agentnote memory model install ../{name}"));
}

#[test]
fn every_source_is_searched_and_cited() {
    let repo = Repo::new();
    repo.agent_commit("one makes uploads retry", "app.py", 0);
    repo.write(
        "docs/store.md",
        "# Store\n\nIntro.\n\n## Limits\n\nRetrying is safe.\n",
    );
    repo.write("LOGBOOK.md", "");
    repo.write("journal/2026-03-14.md", "## 2026-03-14 — Retry\nFacts: x (src: lib.py)\n## 2026-03-15 — Retry twice\nCorrects: 2026-03-14 — Retry\n");
    repo.sh(
        "git agentnote memory add Retries need jitter && git agentnote memory add --team Never retry a POST",
    );
    let mut sources: Vec<String> = hits(&repo, "retry")
        .iter()
        .map(|hit| hit["source"].as_str().unwrap().to_owned())
        .collect();
    sources.sort();
    assert_eq!(
        sources,
        [
            "document",
            "interaction",
            "logbook",
            "logbook",
            "memory",
            "team"
        ]
    );
    assert_eq!(
        hits(&repo, "retry --source document")[0]["citation"],
        "docs/store.md:7"
    );
    assert_eq!(
        texts(&repo, "retry --path app.py"),
        ["one makes uploads retry"]
    );
    assert_eq!(
        hits(&repo, "retry --source logbook")[1]["remark"],
        "a later entry corrects it"
    );
    assert!(
        hits(&repo, "retry -n 2").len() == 2
            && repo
                .attempt("git agentnote recall retry")
                .err
                .contains("by words alone")
    );
}

#[test]
fn no_query_is_syntax() {
    let repo = Repo::plain();
    let cases = [
        ("ubuntu 20.04", "Build on Ubuntu 20.04"),
        ("retry=", "Pass retry=3"),
        ("foo::bar", "Call foo::bar first"),
        ("\"", "Quote with \" only"),
        ("NOT", "Do not push"),
        ("header", "Use parseHttpHeader"),
        ("max_len", "Mind maxLen"),
        ("再試行", "失敗したら再試行する"),
        ("猫", "黒猫"),
        ("(it's *", ""),
    ];
    for (_, text) in cases.iter().filter(|(_, text)| !text.is_empty()) {
        _ = repo.sh(&format!(
            "git agentnote memory add {}",
            shell_words::quote(text)
        ));
    }
    for (query, text) in cases {
        assert_eq!(texts(&repo, &shell_words::quote(query)).concat(), text);
    }
}

#[test]
fn a_turn_whose_lines_are_gone_ranks_lower_and_is_listed_once() {
    let repo = Repo::new();
    repo.agent_commit("one caches pages", "app.py", 0);
    repo.sh("git commit -q --amend -m Reworded && git mv app.py moved.py");
    repo.agent_commit("two caches pages", "lib.py", 0);
    assert_eq!(
        hits(&repo, "cache")
            .iter()
            .map(|hit| &hit["remark"])
            .collect::<Vec<_>>(),
        [&Value::Null; 2]
    );
    repo.splice("lib.py", 0, 3, "");
    repo.commit("Drop");
    assert!(
        matches!(&hits(&repo, "cache")[..], [_, last] if last["remark"] == "its lines are gone" && last["paths"] == json!(["lib.py"]))
    );
}

#[test]
fn the_index_follows_the_notes_and_is_rebuilt_when_damaged() {
    let repo = Repo::plain();
    repo.noted_commits(40, |number| step_note(number, &format!("topic{number}")));
    assert_eq!(texts(&repo, "topic7"), ["topic7"]);
    repo.sh(&format!(
        "git notes --ref=agentnote add -f -m '{}' HEAD",
        step_note(40, "rewritten")
    ));
    assert_eq!(
        [
            texts(&repo, "topic40").len(),
            texts(&repo, "rewritten").len()
        ],
        [0, 1]
    );
    let index = repo.root.join(".git/agentnote/index.db");
    let whole = std::fs::read(&index).unwrap();
    for damaged in [
        b"not a database".repeat(99),
        [&whole[..8_192], &vec![7; whole.len() - 8_192]].concat(),
    ] {
        std::fs::write(&index, damaged).unwrap();
        assert_eq!(texts(&repo, "topic9"), ["topic9"]);
    }
}

#[test]
fn forgotten_text_is_in_no_file() {
    let repo = Repo::plain();
    repo.sh("git agentnote init --agent claude --memory");
    let turn = repo.session().unseen_prompt("one");
    turn.session
        .hook(
            turn.payload(
                "UserPromptSubmit",
                json!({"prompt": "one mentions zanzibar twice"}),
            )
            .to_string()
            .as_bytes(),
        )
        .ok();
    turn.insert("app.py", 0, 2).end();
    repo.commit("Work");
    turn.send("SessionEnd", json!({}));
    assert_eq!(hits(&repo, "zanzibar").len(), 2);
    repo.sh("git agentnote forget --match zanzibar");
    assert!(
        !any_file_holds(&repo.root.join(".git/agentnote"), "zanzibar")
            && !any_file_holds(&repo.machine.home.join(".local"), "zanzibar")
    );
    assert_eq!(texts(&repo, "zanzibar"), [""; 0]);
}

#[test]
fn a_summary_forgets_a_prompt_whose_journal_has_expired() {
    let repo = Repo::plain();
    repo.sh("git agentnote init --agent claude --memory");
    let session = repo.session();
    let turn = session.unseen_prompt("one");
    let prompt = turn.payload(
        "UserPromptSubmit",
        json!({"prompt": "only talk of zanzibar"}),
    );
    session.hook(prompt.to_string().as_bytes()).ok();
    turn.send("SessionEnd", json!({}));
    repo.sh("rm .git/agentnote/journals/*");
    assert_eq!(hits(&repo, "zanzibar").len(), 1);
    repo.sh("git agentnote forget --match zanzibar");
    assert_eq!(texts(&repo, "zanzibar"), [""; 0]);
}

#[test]
fn two_models_vectors_are_never_mixed() {
    let repo = Repo::plain();
    let id = repo.sh("git agentnote memory add feline")[..8].to_owned();
    repo.sh("git agentnote memory add canine");
    install_model(&repo, "first", &["cat feline", "dog canine"]);
    assert_eq!(
        (&*texts(&repo, "cat")[0], &repo.json("recall cat")["method"]),
        ("feline", &json!("fused"))
    );
    install_model(&repo, "second", &["cat canine", "dog feline"]);
    assert_eq!(
        [&texts(&repo, "cat")[0], &texts(&repo, "dog")[0]],
        ["canine", "feline"]
    );
    repo.sh(&format!("git agentnote memory remove {id}"));
    assert!(
        ["dog", "feline"]
            .iter()
            .all(|query| texts(&repo, query) == ["canine"])
    );
}

#[test]
fn a_model_that_cannot_run_does_not_replace_the_last() {
    let repo = Repo::plain();
    install_model(&repo, "first", &["cat feline"]);
    install_model(&repo, "second", &["cat canine"]);
    repo.sh("head -c 2000 ../second/model.safetensors > ../first/model.safetensors");
    assert!(
        repo.attempt("git agentnote memory model install ../first")
            .err
            .contains("cannot run ../first")
    );
    assert_eq!(repo.json("memory status")["model"], "../second");
}

/// A clone with a set of two memories and two queries in `../set`. One query has no word of its
/// answer.
fn with_query_set() -> Repo {
    let repo = Repo::plain();
    let memories = ["feline", "canine"].map(|text| json!({"content": text}).to_string());
    repo.write("../set/memories.jsonl", &memories.join("\n"));
    let queries = [("cat", "feline"), ("canine", "canine")].map(|(query, answer)| {
        json!({"query": query, "expected_content_contains": answer}).to_string()
    });
    repo.write("../set/queries.jsonl", &queries.join("\n"));
    repo
}

/// A clone with one search that missed and one that hit.
fn with_two_searches() -> Repo {
    let repo = Repo::plain();
    repo.sh("git agentnote recall deploys");
    repo.sh("git agentnote memory add Deploys need approval && git agentnote recall approval");
    repo
}

#[test]
fn eval_measures_each_method_on_a_set() {
    let repo = with_query_set();
    assert_eq!(repo.json("memory eval run ../set")["lexical"]["mrr"], 0.5);
    install_model(&repo, "model", &["cat feline", "dog canine"]);
    assert_eq!(repo.json("memory eval run ../set")["fused"]["mrr"], 1.0);
}

#[test]
fn eval_adds_nothing_to_the_persons_memories() {
    let repo = with_query_set();
    repo.sh("git agentnote memory eval run ../set");
    assert_eq!(repo.json("memory list")["memories"], json!([]));
}

#[test]
fn the_report_lists_the_searches_that_missed() {
    let report = with_two_searches().json("memory eval report");
    assert_eq!(report["hit_rate_at_3"], 0.5);
    assert_eq!(report["misses"], json!(["deploys"]));
}

#[test]
fn the_persons_own_set_grows_from_their_searches() {
    let repo = with_two_searches();
    repo.sh("git agentnote memory eval grow");
    assert_eq!(
        repo.json("memory eval run")["lexical"]["hit_rate_at_1"],
        1.0
    );
}

#[test]
fn searches_are_compared_by_the_settings_that_ranked_them() {
    let repo = with_two_searches();
    repo.sh("git agentnote memory eval snapshot words");
    install_model(&repo, "model", &["cat feline"]);
    let compared = repo.json("memory eval compare words");
    assert_eq!(compared["before"]["figures"]["queries"], 2);
    assert_eq!(compared["after"]["figures"]["queries"], 0);
}

#[test]
fn documents_are_taken_in_and_their_changes_reported() {
    let repo = Repo::plain();
    repo.write("../wiki/a.md", "# Pager\nCall the walrus.\n");
    repo.sh("git agentnote memory ingest ../wiki --collection ops");
    repo.write("../wiki/a.md", "# Pager\nCall the narwhal now.\n");
    let status = repo.json("memory status");
    assert!(
        status["collections"] == json!({"ops": 1})
            && status["changed_documents"][0]
                .as_str()
                .unwrap()
                .ends_with("a.md")
    );
    repo.sh("git agentnote memory ingest ../wiki");
    assert_eq!(
        (
            hits(&repo, "walrus").len(),
            &hits(&repo, "narwhal")[0]["labels"]
        ),
        (0, &json!(["ops"]))
    );
    repo.sh("rm ../wiki/a.md && git agentnote memory ingest ../wiki");
    assert_eq!(hits(&repo, "narwhal").len(), 0);
}

#[test]
fn a_squashed_turn_is_cited_in_the_commit_that_has_it_now() {
    let repo = Repo::new();
    repo.agent_commit("greeting", "app.py", 3);
    repo.session().prompt("zebra").insert("lib.py", 3, 3).end();
    repo.commit("Zebra zebra");
    repo.sh(
        "git reset -q --soft HEAD~2 && GIT_COMMITTER_DATE='2040-01-01 12:00' git commit -qm 'Do both things'",
    );
    assert_eq!(hits(&repo, "zebra")[0]["commit"], repo.rev("HEAD"));
}

#[test]
fn a_document_is_not_found_by_the_name_of_its_collection() {
    let repo = Repo::new();
    repo.write("README.md", "Uploads\n");
    assert_eq!(
        [texts(&repo, "uploads").len(), texts(&repo, "project").len()],
        [1, 0]
    );
}

/// One field of each hit.
fn fields(repo: &Repo, query: &str, name: &str) -> Vec<Value> {
    let hits = hits(repo, query);
    hits.iter().map(|hit| hit[name].clone()).collect()
}

/// What the MCP tool `recall` answers.
fn told_to_agent(repo: &Repo, arguments: Value) -> String {
    let mut server = Running::start(repo, "mcp");
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    server.send(&json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}));
    server.until(|answer| answer["id"] == 1);
    server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    let call = json!({"name": "recall", "arguments": arguments});
    server.send(&json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}));
    let answer = server.until(|answer| answer["id"] == 2);
    answer["result"]["content"][0]["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// A commit whose turn says what matters only after 8,000 characters of its reply.
fn repo_with_a_long_reply() -> Repo {
    let repo = Repo::new();
    let filler = "Nothing of note happens in this sentence. ".repeat(200);
    repo.session()
        .prompt("one fixes uploads.")
        .insert("app.py", 0, 3)
        .reply(&format!("{filler}The backoff has jitter. {filler}"));
    repo.commit("Work");
    repo
}

#[test]
fn a_hit_shows_the_passage_that_matched() {
    let shown = repo_with_a_long_reply().sh("git agentnote recall jitter");
    assert!(
        shown.contains("\n  one fixes uploads. … The backoff has jitter."),
        "{shown}"
    );
}

#[test]
fn an_agent_is_given_the_passage_that_matched() {
    let told = told_to_agent(&repo_with_a_long_reply(), json!({"query": "jitter"}));
    assert!(
        told.contains(") one fixes uploads. … The backoff has jitter."),
        "{told}"
    );
}

#[test]
fn a_hit_names_the_person_as_the_mailmap_does_now() {
    let repo = Repo::new();
    repo.agent_commit("one caches pages", "app.py", 0);
    let name = repo.sh("git log -1 --format=%an");
    assert_eq!(fields(&repo, "cache", "person"), [name.trim()]);
    repo.sh("git log -1 --format='Countess <%ae>' > .mailmap");
    assert!(
        repo.sh("git agentnote recall cache")
            .contains("  Countess to claude\n")
    );
    assert!(told_to_agent(&repo, json!({"query": "cache"})).contains(", by Countess)"));
}

#[test]
fn since_leaves_out_what_is_older_or_has_no_date() {
    let repo = Repo::new().at_time("2030-01-01T12:00:00Z");
    repo.agent_commit("old caches pages", "app.py", 0);
    repo.sh("git agentnote memory add Old caches");
    repo.write("README.md", "Caches\n");
    repo.write("LOGBOOK.md", "");
    repo.write("journal/2030-01-01.md", "## 2030-01-01 — Caches\n");
    repo.write("journal/2030-01-11.md", "## 2030-01-11 — Caches\n");
    repo.machine.pass_seconds(10 * 86_400);
    repo.agent_commit("new caches pages", "lib.py", 0);
    repo.sh("git agentnote memory add New caches");
    let mut found = texts(&repo, "cache --since 2030-01-05");
    found.sort();
    assert_eq!(
        found,
        ["2030-01-11 — Caches", "New caches", "new caches pages"]
    );
    let told = told_to_agent(&repo, json!({"query": "pages", "since": "2030-01-05"}));
    assert!(
        told.contains("new caches") && !told.contains("old caches"),
        "{told}"
    );
}

#[test]
fn agent_keeps_that_agents_turns() {
    let repo = Repo::new();
    repo.agent_commit("one caches pages", "app.py", 0);
    repo.sh("git agentnote memory add Caches");
    assert_eq!(texts(&repo, "cache --agent claude"), ["one caches pages"]);
    assert_eq!(texts(&repo, "cache --agent codex"), [""; 0]);
}

#[test]
fn an_unknown_agent_is_an_error_that_lists_the_known_ones() {
    let ran = Repo::plain().attempt("git agentnote recall cache --agent clod");
    assert!(
        ran.code == 2 && ran.err.contains("claude") && ran.err.contains("codex"),
        "{}",
        ran.err
    );
}

#[test]
fn path_follows_renames_that_are_committed_or_staged() {
    let repo = Repo::new().at_time("2000-01-01T12:00:00Z");
    repo.agent_commit("one caches pages", "app.py", 0);
    repo.agent_commit("two caches pages", "lib.py", 0);
    repo.sh("git mv app.py second.py && git commit -qm Rename");
    assert_eq!(texts(&repo, "cache --path second.py"), ["one caches pages"]);
    repo.sh("mkdir src && git mv second.py src/third.py && git commit -qm Move");
    assert_eq!(texts(&repo, "cache --path src"), ["one caches pages"]);
    repo.sh("git mv src/third.py fourth.py");
    assert_eq!(texts(&repo, "cache --path fourth.py"), ["one caches pages"]);
}

#[test]
fn path_leaves_out_a_new_file_that_took_the_old_name() {
    let repo = Repo::new().at_time("2030-01-01T12:00:00Z");
    repo.agent_commit("one caches pages", "app.py", 0);
    repo.sh("git mv app.py moved.py && GIT_COMMITTER_DATE='2030-01-03 12:00' git commit -qm Move");
    repo.machine.pass_seconds(10 * 86_400);
    repo.session()
        .prompt("two caches pages")
        .write("app.py", "cache = {}\n")
        .end();
    repo.sh("git add -A && GIT_COMMITTER_DATE='2030-01-11 13:00' git commit -qm Again");
    assert_eq!(texts(&repo, "cache --path moved.py"), ["one caches pages"]);
}

#[test]
fn talk_is_found_until_a_note_holds_it() {
    let repo = Repo::new();
    repo.session()
        .prompt("one caches pages")
        .insert("app.py", 0, 3)
        .end();
    assert_eq!(fields(&repo, "cache --path app.py", "source"), ["talk"]);
    repo.commit("Work");
    assert_eq!(fields(&repo, "cache", "source"), ["interaction"]);
    assert_eq!(texts(&repo, "cache --source talk"), [""; 0]);
}

#[test]
fn a_turn_that_never_ends_is_found_after_an_hour() {
    let repo = Repo::new();
    repo.session().prompt("think about zanzibar");
    assert_eq!(texts(&repo, "zanzibar"), [""; 0]);
    repo.machine.pass_seconds(3_700);
    assert_eq!(texts(&repo, "zanzibar"), ["think about zanzibar"]);
}

#[test]
fn talk_that_made_no_commit_reaches_no_remote_site_report_or_agent() {
    let repo = Repo::with_remote();
    repo.sh("git agentnote init --agent claude --memory && git add -A && git commit -qm Setup");
    repo.session()
        .prompt("should we move to zanzibar")
        .reply("Zanzibar is far.");
    assert_eq!(fields(&repo, "zanzibar", "source"), ["talk"]);
    repo.agent_commit("one caches pages", "app.py", 0);
    repo.sh("git agentnote memory add --team Pages are cached && git push -q origin main");
    repo.sh("git agentnote sync && git agentnote dashboard --out ../site");
    assert!(!repo.has_object_with(".git", "zanzibar"));
    assert!(!any_file_holds(&repo.root.join("../site"), "zanzibar"));
    let printed = repo.sh("git agentnote pr HEAD~1 && git agentnote memory export");
    let asked = told_to_agent(&repo, json!({"query": "zanzibar"}));
    let insisted = told_to_agent(&repo, json!({"query": "zanzibar", "source": "talk"}));
    let next = repo.session();
    let prompt = json!({"prompt": "should we move to zanzibar"});
    let payload = next
        .unseen_prompt("next")
        .payload("UserPromptSubmit", prompt);
    let unasked = next.hook(payload.to_string().as_bytes()).ok();
    for text in [printed, asked, insisted, unasked] {
        assert!(!text.to_lowercase().contains("zanzibar"), "{text}");
    }
}

#[test]
fn private_talk_is_not_indexed() {
    let repo = Repo::new();
    repo.session()
        .prompt("[private] think of zanzibar")
        .reply("Zanzibar it is.");
    assert_eq!(texts(&repo, "zanzibar"), [""; 0]);
}

#[test]
fn forgotten_talk_is_in_no_file() {
    let repo = Repo::new();
    repo.session().prompt("think of zanzibar").end();
    assert_eq!(texts(&repo, "zanzibar"), ["think of zanzibar"]);
    repo.sh("git agentnote forget --match zanzibar");
    assert!(!any_file_holds(
        &repo.root.join(".git/agentnote"),
        "zanzibar"
    ));
}

#[test]
fn imported_texts_are_found_by_meaning_at_once() {
    let repo = Repo::plain();
    install_model(&repo, "model", &["cat feline"]);
    let others: String = (0..300)
        .map(|number| format!("{{\"content\": \"n{number}\"}}\n"))
        .collect();
    repo.write(
        "../all.jsonl",
        &format!("{{\"content\": \"feline\"}}\n{others}"),
    );
    repo.sh("git agentnote memory import ../all.jsonl");
    let found = repo.json("recall cat");
    assert_eq!(
        json!([
            found["method"],
            found["unembedded"],
            found["hits"][0]["text"]
        ]),
        json!(["fused", 0, "feline"])
    );
}

#[test]
fn a_search_with_no_vectors_yet_says_that_it_went_by_words() {
    let repo = Repo::plain();
    install_model(&repo, "model", &["cat feline"]);
    repo.noted_commits(300, |number| step_note(number, &format!("topic{number}")));
    // This stands for a `memory index` that is at work, and keeps the search from starting one.
    let lock = std::fs::File::open(repo.root.join(".git/agentnote/index.lock")).unwrap();
    lock.lock().unwrap();
    let found = repo.json("recall topic7");
    assert_eq!(
        json!([found["method"], found["unembedded"]]),
        json!(["lexical", 300])
    );
}

#[test]
fn a_query_that_the_model_cannot_read_says_that_it_went_by_words() {
    let repo = Repo::plain();
    repo.sh("git agentnote memory add 失敗したら再試行する");
    install_model(&repo, "model", &["cat feline"]);
    assert_eq!(repo.json("recall 再試行")["method"], "lexical");
    assert!(
        repo.attempt("git agentnote recall 再試行")
            .err
            .contains("cannot read the query")
    );
}

#[test]
fn import_takes_ndjson_and_any_letter_case() {
    let repo = Repo::plain();
    repo.write(
        "../a.ndjson",
        "{\"content\": \"one\", \"type\": \"Decision\"}\n",
    );
    repo.write(
        "../b.JSONL",
        "{\"content\": \"two\", \"type\": \"DECISION\"}\n",
    );
    repo.write("CLAUDE.local.md", "---\ntype: Decision\n---\nthree");
    repo.sh("git agentnote memory import ../a.ndjson ../b.JSONL Claude");
    let listed = repo.json("memory list");
    let mut memories = Vec::new();
    for memory in listed["memories"].as_array().unwrap() {
        memories.push(format!("{} {}", memory["text"], memory["type"]).replace('"', ""));
    }
    memories.sort();
    assert_eq!(memories, ["one decision", "three decision", "two decision"]);
}

#[test]
fn eval_knows_a_right_hit_by_its_commit() {
    let repo = Repo::new();
    let commit = repo.agent_commit("one caches pages", "app.py", 0);
    repo.agent_commit("two retries uploads", "lib.py", 0);
    let case = |query| json!({"query": query, "expected_ids": [&commit[..8]]}).to_string();
    repo.write(
        "../queries.jsonl",
        &[case("cache"), case("retry")].join("\n"),
    );
    let figures = repo.json("memory eval run ../queries.jsonl");
    assert_eq!(figures["lexical"]["misses"], json!(["retry"]));
}
