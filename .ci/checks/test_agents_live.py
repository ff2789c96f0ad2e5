"""`watch`, `usage` and memory beside the real agents."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import histories
import pytest
from playwright.sync_api import expect
from test_agents import play, turn

COUNTS = ["input", "output", "cache_read", "cache_write"]


@pytest.fixture
def repo(box):
    box.sh("git init -q && echo start > a.rs && git add -A && git commit -qm Start")
    box.sh("git config agentnote.waitingAfter 600 && git config agentnote.idleAfter 600")
    return box


def views_until_done(printed, usage):
    views = []
    for line in printed:
        views.append(json.loads(line))
        if (
            views[-1]["state"] == "done"
            and views[-1]["usage"]["output"] >= usage["output"]
            and "otlp" in views[-1]["sources"]
        ):
            return views
    raise AssertionError(views)


@pytest.mark.timeout(120)
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_watch_sees_each_state_every_token_and_the_telemetry(repo, agent):
    with repo.running("watch --json --no-notify --otlp 0") as printed:
        port = re.search(r":(\d+)", printed.readline())[1]
        steps = [{"todo": ["Write it", "Test it"]}, {"shell": "sleep 0.5"}]
        played = play(repo, agent, [turn("one", *steps)], options=["--otlp", port, "--delay", "0.2"])
        views = views_until_done(printed, played["usage"])
    states = " ".join(view["state"] for view in views)
    assert re.fullmatch(r"(thinking )+((running )+(thinking )+)+(done ?)+", states), states
    last = views[-1]
    assert (last["agent"], last["session_id"], last["prompt"]) == (agent, played["session_id"], "one is the task")
    assert [last["usage"][name] for name in COUNTS] == [played["usage"][name] for name in COUNTS]
    assert [todo["text"] for todo in last["todos"]] == ["Write it", "Test it"]
    assert last["tools"][-1]["target"] == "sleep 0.5"
    assert [repo.json("usage")["total"][name] for name in COUNTS] == [played["usage"][name] for name in COUNTS]


@pytest.mark.timeout(120)
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_telemetry_alone_gives_the_tokens(repo, agent):
    repo.env |= dict.fromkeys(["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"], str(repo.home / "nothing"))
    with repo.running("watch --json --no-notify --otlp 0") as printed:
        port = re.search(r":(\d+)", printed.readline())[1]
        played = play(repo, agent, [turn("one", {"shell": "true"})], options=["--otlp", port])
        views = (json.loads(line) for line in printed)
        last = next(view for view in views if view["usage"]["output"] >= played["usage"]["output"])
    assert (last["agent"], last["session_id"], last["sources"]) == (agent, played["session_id"], ["otlp"])
    assert [last["usage"][name] for name in COUNTS] == [played["usage"][name] for name in COUNTS]


def test_usage_equals_ccusage(repo):
    task = {"prompt": "Look.", "steps": [{"shell": "true"}], "reply": "Seen."}
    play(repo, "claude", [turn("one", {"subagent": task}), turn("two", {"shell": "true"})])
    # The API also gives cache writes by their lifetime, which is what ccusage adds up. The scripted model does not.
    for path in (repo.home / ".claude/projects").rglob("*.jsonl"):
        path.write_text(path.read_text().replace('"ephemeral_5m_input_tokens":0', '"ephemeral_5m_input_tokens":50'))
    theirs = json.loads(repo.sh("ccusage claude daily --json --offline"))["daily"]
    names = ["date", "inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens"]
    ours = [[row[name] for name in ["key", *COUNTS]] for row in repo.json("usage")["rows"]]
    assert ours and ours == [[day[name] for name in names] for day in theirs]
    dollars = sum(day["totalCost"] for day in theirs)
    assert dollars > 0 and repo.json("usage")["total"]["cost"] == pytest.approx(dollars, rel=0.01)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_the_next_session_is_briefed_and_can_ask_why(repo, agent):
    repo.sh(f"git agentnote init --agent {agent} --memory && git agentnote memory identity 'Keeps the lighthouse'")
    first = {"prompt": "Throttle uploads to spare the gateway", "steps": [{"write": "b.rs", "content": "wait();\n"}]}
    play(repo, agent, [{**first, "reply": "They wait now."}])
    repo.sh("git add -A && git commit -qm Work")

    ask = {"mcp": "agentnote", "name": "why", "input": {"path": "b.rs", "line": 1}}
    prompt = "Why do we throttle gateway uploads?"
    played = play(repo, agent, [{"prompt": prompt, "steps": [ask], "reply": "I see."}])
    requests = [
        line for line in Path(played["requests"]).read_text().splitlines() if json.loads(line)["kind"] == "turn"
    ]
    asked = next(request for request in requests if prompt in request)
    assert "Keeps the lighthouse" in asked and re.search(r"\(interaction \w+ Work.*?\) Throttle uploads", asked)
    assert "Prompt: Throttle uploads" in requests[-1]
    summaries = [hit["text"] for hit in repo.json("recall throttle --source session")["hits"]]
    assert len(summaries) == 2 and not any("lighthouse" in text for text in summaries)
    assert repo.json("status")["errors"] == []


@pytest.mark.timeout(120)
def test_the_dashboard_follows_a_real_session_to_its_commit(repo, page):
    repo.sh("git agentnote init --agent claude && git add -A && git commit -qm Record")
    wait = "for _ in $(seq 300); do [ -e .git/go ] && break; sleep 0.1; done"
    task = turn("one", {"write": "b.rs", "content": "// by_one_1\n"}, {"shell": wait})
    with histories.served(repo) as url, ThreadPoolExecutor() as pool:
        page.goto(f"{url}#/live")
        running = page.locator("section", has_text="Running now")
        expect(running).to_contain_text("No agent is at work")
        playing = pool.submit(play, repo, "claude", [task])
        expect(running.locator("code")).to_contain_text("seq 300", timeout=60_000)
        expect(running).to_contain_text("one is the task")
        (repo.root / ".git/go").touch()
        expect(page.locator("#toasts")).to_contain_text("claude has finished: one is the task", timeout=30_000)
        playing.result()
        histories.commit(repo, "Work")
        expect(page.locator("#toasts")).to_contain_text("New commit: Work", timeout=30_000)
        page.get_by_role("link", name="Sessions").click()
        expect(page.locator("a.row", has_text="one is the task")).to_contain_text("1 commit")
