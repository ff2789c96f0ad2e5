"""The dashboard in Chromium: served, from a file, and below a base path."""

import functools
import os
import re
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = (
    "--> </details> <script>window.hit = 1</script> <img src=//example.com/i onerror='window.hit = 1'> | `x` @name"
)
AXE = Path(os.environ["TOOLS"], "node_modules/axe-core/axe.min.js").read_text()


@pytest.fixture
def repo(box):
    box.sh("git init -q -b main && echo start > a.rs && git add -A && git commit -qm Start")
    box.sh("git agentnote init --agent generic && git switch -qc topic")
    for prompt, line in [("Retry uploads after a failure", "retry();"), (HOSTILE, "<b>escape();</b>")]:
        box.send(event="prompt", text=prompt)
        box.send(event="before_edit", path="a.rs")
        box.append("a.rs", f"{line}\n")
        box.send(event="edit", path="a.rs")
        box.send(event="reply", text=f"**Done**, see [this](https://example.com).\n\n{HOSTILE}")
        box.append("a.rs", f"by_hand({len(line)});\n")
        box.sh("git commit -qam '<i>Work</i>'")
    box.sh(
        "git switch -q main && git merge -q --no-ff topic -m 'Merge pull request #7 from team/topic' -m 'Add retries'"
    )
    return box


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        page = browser.new_page()
        page.errors, page.urls = [], []
        page.on("console", lambda message: page.errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.urls.append(request.url))
        yield page
        browser.close()


@pytest.fixture(params=["served", "file", "base path"])
def site(request, repo):
    if request.param == "served":
        with repo.running("dashboard") as printed:
            yield re.search(r"http\S+", printed.readline())[0]
        return
    repo.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -q origin main")
    repo.sh("git agentnote dashboard --out ~/pages/app/dashboard")
    if request.param == "file":
        yield (repo.home / "pages/app/dashboard/index.html").as_uri()
        return
    handler = functools.partial(SimpleHTTPRequestHandler, directory=repo.home / "pages")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/app/dashboard/"
        server.shutdown()


def test_from_a_line_to_its_prompt_and_back(page, site):
    page.goto(site)
    page.get_by_role("link", name="Pull requests").click()
    page.get_by_role("link", name="Add retries").click()
    page.get_by_text("retry();").click()
    expect(page.locator(".why")).to_contain_text("Retry uploads after a failure")
    page.reload()
    expect(page.locator(".why")).to_contain_text("Retry uploads after a failure")
    page.get_by_text("by_hand(8);").click()
    expect(page.locator(".why")).to_contain_text("Written by a person")

    page.locator(".turn .prompt").nth(1).click()
    expect(page.locator(".marked .text")).to_have_text(["<b>escape();</b>"])
    expect(page.locator(".turn.chosen .prompt")).to_have_text(HOSTILE)
    expect(page.locator(".turn.chosen .reply strong")).to_have_text("Done")
    page.keyboard.press("k")
    expect(page.locator(".marked .text")).to_have_text(["retry();"])
    page.get_by_role("button", name="Line 4: Written for prompt 2").press("Enter")
    expect(page.locator(".why .prompt")).to_have_text(HOSTILE)
    assert page.evaluate("window.hit") is None and page.locator("main :is(img, script, i, b)").count() == 0

    page.get_by_role("link", name="Commits", exact=True).click()
    expect(page.locator("a.row")).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("FAILURE upl")
    expect(page.locator("a.row mark")).to_have_text(["failure"])
    page.reload()
    expect(page.locator("a.row")).to_have_count(1)
    assert page.errors == [] and all(url.startswith((site.rpartition("/")[0], "data:")) for url in page.urls)


@pytest.mark.parametrize("site", ["served"], indirect=True)
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_no_view_has_a_serious_axe_finding_or_scrolls_sideways(page, site, scheme, width):
    def check():
        page.evaluate(AXE)
        violations = page.evaluate("axe.run()")["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] != "minor"] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(site)
    expect(page.locator(".chart")).to_be_visible()
    check()
    for name in ["Pull requests", "Commits", "Files", "Sessions"]:
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator("a.row").last).to_be_visible()
        check()
        page.locator("a.row").last.click()
        page.locator(".line.hue-0" if name != "Sessions" else ".turn .prompt").first.click()
        check()


@pytest.mark.parametrize("site", ["served"], indirect=True)
def test_a_session_that_ends_gets_a_toast(page, site, repo):
    (repo.home / ".claude/projects/p").mkdir(parents=True)
    log = repo.home / ".claude/projects/p/s.jsonl"
    repo.append(log, f'{{"type":"user","sessionId":"s","cwd":"{repo.root}","message":{{"content":"Tidy up"}}}}\n')
    page.goto(f"{site}#/session")
    expect(page.get_by_text("Tidy up")).to_be_visible(timeout=20_000)
    repo.append(log, '{"type":"assistant","message":{"content":"Tidy.","stop_reason":"end_turn"}}\n')
    expect(page.locator("#toasts")).to_contain_text("claude has finished: Tidy up", timeout=20_000)
