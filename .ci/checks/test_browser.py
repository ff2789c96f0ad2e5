"""The dashboard in Chromium: served, from a file, and below a base path."""

import functools
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import histories
import pytest
from playwright.sync_api import expect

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


@pytest.fixture(params=["served", "file", "base path"])
def site(request, repo):
    if request.param == "served":
        with histories.served(repo) as url:
            yield url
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
    errors, urls = [], []
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: urls.append(request.url))
    page.goto(site)
    page.get_by_role("link", name="Pull requests").click()
    page.get_by_role("link", name="Add retries").click()
    page.get_by_text("retry();").click()
    expect(page.locator(".why")).to_contain_text("Retry uploads after a failure")
    page.reload()
    expect(page.locator(".why")).to_contain_text("Retry uploads after a failure")
    page.get_by_text("by_hand(8);").click()
    expect(page.locator(".why")).to_contain_text("Written by Ada")

    page.locator(".turn .prompt").nth(1).click()
    expect(page.locator(".marked .text")).to_have_text(["<b>escape();</b>"])
    expect(page.locator(".turn.chosen .prompt")).to_have_text(HOSTILE)
    expect(page.locator(".turn.chosen .reply strong")).to_have_text("Done")
    page.keyboard.press("k")
    expect(page.locator(".marked .text")).to_have_text(["retry();"])
    page.get_by_title("Line 4: Written by generic for prompt 2").press("Enter")
    expect(page.locator(".why .prompt")).to_have_text(HOSTILE)
    assert page.evaluate("window.hit") is None and page.locator("main :is(img, script, i, b)").count() == 0

    page.get_by_role("link", name="Commits", exact=True).click()
    expect(page.locator("a.row")).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("FAILURE upl")
    expect(page.locator("a.row mark")).to_have_text(["failure"])
    page.reload()
    expect(page.locator("a.row")).to_have_count(1)
    host = "/".join(site.split("/")[:3])
    assert errors == [] and all(url.startswith((host, "data:")) for url in urls)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_no_view_has_a_serious_axe_finding_or_scrolls_sideways(page, team_site, scheme, width):
    def check():
        page.evaluate(AXE)
        violations = page.evaluate("axe.run()")["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] != "minor"] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(team_site)
    page.get_by_text("The chart's numbers").click()
    check()
    page.get_by_role("link", name="Live").click()
    expect(page.get_by_text("Running now")).to_be_visible()
    check()
    stories = {"Pull requests": "Retry", "Commits": "Add jitter", "Sessions": "Why do", "Files": "src/upload.py"}
    for name, title in stories.items():
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("h1")).to_have_text(name)
        check()
        page.locator("a.row", has_text=title).click()
        expect(page.locator(".story")).to_be_visible()
        page.keyboard.press("j")
        check()
    if width < 900:
        page.get_by_role("button", name="Show its lines").first.click()
    page.get_by_text("jitter(random").click()
    page.get_by_text("How it evolved").click()
    expect(page.locator(".chapters")).to_be_visible()
    check()


def test_a_line_leads_to_the_evolution_that_log_tells(page, team, team_site):
    page.goto(f"{team_site}#/pull/7")
    page.get_by_text("jitter(random").click()
    page.get_by_text("How it evolved").click()
    told = team.box.sh("git log -s --format=%s -L3,3:src/upload.py").splitlines()
    expect(page.locator(".chapters li a")).to_contain_text(told)
    expect(page.locator(".chapters li")).to_have_count(2)
    expect(page.locator(".chapters li").first).to_contain_text("generic, for Add jitter to the backoff")
    page.reload()
    expect(page.locator(".chapters .removed .text")).to_have_text(["backoff_2 = compute_backoff(2)"])


def test_the_evolution_of_a_line_is_found_whatever_its_file_is_called(page, box):
    histories.start(box)
    histories.turn(box, "Name it oddly", {"a dir/it's #1 50%: 猫?.py": histories.numbered("odd", 3)})
    commit = histories.commit(box, "Odd")
    with histories.served(box) as url:
        page.goto(f"{url}#/commit/{commit}")
        page.get_by_text("odd_1 =").click()
        page.reload()
        page.get_by_text("How it evolved").click()
        expect(page.locator(".chapters")).to_contain_text("Name it oddly")


def test_in_a_static_site_a_line_leads_to_its_files_changes(page, repo):
    page.goto(f"{histories.published(repo)}#/pull/7")
    page.get_by_text("retry();").click()
    page.get_by_text("How it evolved").click()
    expect(page.locator(".chapters li")).to_have_count(2)
    expect(page.locator(".chapters li", has_text="wrote this line")).to_contain_text("Retry uploads after a failure")


def test_every_tracked_file_is_listed_and_opens(page, team, team_site):
    page.goto(f"{team_site}#/file")
    tracked = team.box.sh("git ls-files").splitlines()
    expect(page.locator("a.row")).to_have_count(len(tracked))
    assert sorted(page.locator("a.row .title").all_inner_texts()) == tracked
    page.locator("a.row", has_text="a.py").click()
    expect(page.locator(".line")).to_have_count(35)


def test_an_open_page_notices_a_new_commit(page, repo):
    with histories.served(repo) as url:
        page.goto(f"{url}#/commit")
        expect(page.locator("a.row")).to_have_count(3)
        histories.turn(repo, "Add one more", {"b.rs": "more();\n"})
        histories.commit(repo, "One more")
        expect(page.locator("#toasts")).to_contain_text("New commit: One more", timeout=20_000)
        expect(page.locator("a.row")).to_have_count(4, timeout=20_000)


def test_with_ten_thousand_commits_the_first_view_is_small_and_a_search_misses_nothing(page, box):
    marked = [1, 100, 101, 5_000, 9_999]
    changes = [{"path": f"part{number % 20}/code.py", "author": f"dev{number % 50}"} for number in range(10_000)]
    for number in marked:
        changes[number - 1]["reply"] = "And so on. " * 300 + "zanzibar"
    histories.imported(box, changes)
    sizes = []
    page.on("response", lambda response: sizes.append(int(response.headers.get("content-length", 0))))
    with histories.served(box) as url:
        page.goto(url)
        expect(page.locator(".counted")).to_contain_text("10,000 commits", timeout=60_000)
        print(f"The first view loads {sum(sizes):,} bytes")
        assert 20_000 < sum(sizes) < 500_000
        page.goto(f"{url}#/commit?q=zanzibar")
        expect(page.locator(".list [role=status]")).to_have_text("5 commits", timeout=90_000)
        expect(page.locator("a.row .title")).to_have_text([f"Step {number}" for number in reversed(marked)])
