"""What the served dashboard does as sessions go on, refs are fetched, and its server comes and goes."""

import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlparse

import histories
import pytest
from histories import commit, numbered, served, turn
from playwright.sync_api import expect

# The page asks every two seconds.
SOON = 20_000


@pytest.fixture
def repo(box):
    histories.start(box)
    turn(box, "Write it", {"b.py": numbered("agent", 3)})
    commit(box, "Work")
    (box.home / ".claude/projects/p").mkdir(parents=True)
    return box


def say(repo, kind, content, **more):
    """Adds a record to a transcript of Claude Code's."""
    record = {"type": kind, "sessionId": "live", "cwd": str(repo.root), "message": {"content": content, **more}}
    record["timestamp"] = datetime.now(UTC).isoformat()
    repo.append(repo.home / ".claude/projects/p/live.jsonl", json.dumps(record, separators=(",", ":")) + "\n")


def panel(page, title):
    return page.locator("section", has_text=title)


@pytest.mark.parametrize("ending", ["has finished", "was interrupted"])
def test_a_session_that_stops_gets_a_toast_and_is_no_longer_running(page, repo, ending):
    say(repo, "user", "Tidy up")
    with served(repo) as url:
        page.goto(f"{url}#/live")
        expect(panel(page, "Running now")).to_contain_text("Tidy up", timeout=SOON)
        if ending == "has finished":
            say(repo, "assistant", "Tidy.", stop_reason="end_turn")
        else:
            say(repo, "user", [{"type": "text", "text": "[Request interrupted by user]"}])
        expect(page.locator("#toasts")).to_have_text(f"claude {ending}: Tidy up", timeout=SOON)
        expect(panel(page, "Running now")).not_to_contain_text("Tidy up")
        expect(panel(page, "Stopped lately")).to_contain_text("Tidy up")


def test_a_guess_that_an_agent_waits_is_shown_as_one(page, repo):
    repo.sh("git config agentnote.waitingAfter 1")
    say(repo, "user", "Tidy up")
    call = {"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": "a.py"}}
    say(repo, "assistant", [call], stop_reason="tool_use")
    with served(repo) as url:
        page.goto(f"{url}#/live")
        expect(panel(page, "Running now").locator(".tag")).to_have_text("may be waiting", timeout=SOON)


def test_a_page_says_that_its_server_has_stopped_and_goes_on_when_it_is_back(page, repo):
    with served(repo) as url:
        page.goto(url)
        expect(page.locator("h1")).to_have_text("Overview")
    page.get_by_role("link", name="Live").click()
    expect(page.locator("main")).to_contain_text("server has stopped")
    expect(page.locator("#notice")).to_contain_text("server has stopped", timeout=SOON)
    with served(repo):
        say(repo, "user", "Tidy up")
        expect(panel(page, "Running now")).to_contain_text("Tidy up", timeout=SOON)
        expect(page.locator("#notice")).to_be_empty()


def test_another_program_on_the_stopped_servers_port_is_not_sent_the_secret(page, repo):
    asked = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path + self.headers.get("Referer", ""))
            self.send_response(200)
            self.end_headers()

    with served(repo) as url:
        page.goto(url)
        expect(page.locator("h1")).to_have_text("Overview")
    expect(page.locator("#notice")).to_contain_text("server has stopped", timeout=SOON)
    with HTTPServer(("127.0.0.1", urlparse(url).port), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.wait_for_event("response", timeout=SOON)
        page.get_by_role("link", name="Files").click()
        expect(page.locator("main")).to_contain_text("server has stopped")
        other.shutdown()
    assert asked and not any(urlparse(url).path in request for request in asked)


def test_a_newly_fetched_pull_request_is_listed(page, repo):
    repo.sh("git switch -qc topic")
    turn(repo, "Write more", {"c.py": numbered("more", 3)})
    commit(repo, "Open work")
    repo.sh("git switch -q main")
    with served(repo) as url:
        page.goto(f"{url}#/pull")
        expect(page.locator(".lead")).to_be_visible()
        repo.sh("git fetch -q . topic:refs/pull/8/head")
        expect(page.locator("a.row")).to_contain_text("Open work#8", timeout=SOON)
