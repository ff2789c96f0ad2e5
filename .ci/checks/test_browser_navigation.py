"""In the dashboard, links hold, searches land on the match, and nothing is left out in silence."""

import re

import histories
import pytest
from histories import commit, numbered, published, served, turn, write
from playwright.sync_api import expect

PHONE = {"width": 375, "height": 700}
DESK = {"width": 1280, "height": 700}
LONG_REPLY = "This sentence only makes the reply longer. " * 30


def long_pull_request(box):
    """Pull request 1, whose one commit has thirty prompts with long replies, all of one session."""
    histories.imported(box, [{"prompts": [f"Task {number}" for number in range(1, 31)], "reply": LONG_REPLY}])
    box.sh("git branch -m topic && git switch -q --orphan main && git commit -q --allow-empty -m Start")
    box.sh("git merge -q --allow-unrelated-histories topic -m 'Merge pull request #1 from team/topic'")


@pytest.mark.parametrize("size", [PHONE, DESK], ids=["phone", "desk"])
def test_a_link_to_prompt_25_and_the_next_by_key_are_in_view(page, box, size):
    long_pull_request(box)
    page.set_viewport_size(size)
    with served(box) as url:
        for name in ["session", "pull"]:
            page.goto(f"{url}#/{name}")
            address = page.locator(f"a.row[href^='#/{name}']").get_attribute("href")
            page.goto(f"{url}{address}?prompt=25")
            for number in range(25, 30):
                expect(page.locator(".turn.chosen .prompt")).to_have_text(f"Task {number}")
                expect(page.locator(".turn.chosen .prompt")).to_be_in_viewport(ratio=1)
                page.keyboard.press("j")


def test_on_a_phone_a_files_code_comes_first_and_its_conversation_is_one_tap_away(page, team_site):
    page.set_viewport_size(PHONE)
    page.goto(f"{team_site}#/file")
    page.get_by_text("src/upload.py").click()
    expect(page.locator(".line").first).to_be_in_viewport()
    page.get_by_role("button", name="Conversation").click()
    expect(page.locator(".turn").first).to_be_in_viewport()


@pytest.mark.parametrize(("query", "match"), [("zanzibar", "Zanzibar"), ("API", "ＡＰＩ"), ("cafe", "Café")])
def test_a_search_finds_a_late_word_in_any_form_and_opens_at_it(page, box, query, match):
    filler = "Filler that says nothing.\n" * 120
    prompts = [f"Earlier\n{filler}"] * 8 + [f"{filler}Zanzibar has an ＡＰＩ and a Café.\n{filler}"]
    histories.imported(box, [{"prompts": prompts}, {}])
    page.goto(f"{published(box)}#/commit")
    page.get_by_role("searchbox").fill(query)
    expect(page.locator("a.row mark")).to_have_text([match])
    page.locator("a.row").click()
    expect(page.locator(".turn mark")).to_have_text(match)
    expect(page.locator(".turn mark")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("size", [PHONE, DESK], ids=["phone", "desk"])
def test_wide_tables_and_code_in_a_reply_scroll_sideways(page, box, size):
    table = "|" + " A heading |" * 7 + "\n|" + "---|" * 7 + "\n|" + " 12345 |" * 7
    histories.imported(box, [{"reply": f"{table}\n\n```\n{'call(argument) ' * 12}\n```"}])
    page.set_viewport_size(size)
    with served(box) as url:
        page.goto(f"{url}#/commit")
        page.locator("a.row").click()
        expect(page.locator(".reply .scrolling")).to_have_count(2)
        for scroller in page.locator(".reply .scrolling").all():
            assert scroller.evaluate("element => element.scrollWidth > element.clientWidth")
        for one_line in [page.locator(".reply td").first, page.locator(".reply pre")]:
            assert one_line.bounding_box()["height"] < 40
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_a_long_session_has_its_first_prompt_for_a_title_and_expands_at_once(page, box):
    long_pull_request(box)
    with served(box) as url:
        page.goto(f"{url}#/session")
        page.locator("a.row").click()
        expect(page.locator("h1")).to_have_text("Task 1")
        expect(page.get_by_role("button", name="Show all")).to_have_count(30)
        page.get_by_role("button", name="Expand all").click()
        expect(page.get_by_role("button", name="Show all")).to_have_count(0)


def test_a_rename_a_mode_and_a_deleted_binary_each_say_what_happened(page, box):
    histories.start(box)
    turn(box, "Write it", {"old.py": numbered("agent", 137)})
    (box.root / "logo.png").write_bytes(b"\x89PNG\0\1\2")
    first = commit(box, "Add")
    box.sh("git mv old.py new.py && chmod +x a.py && rm logo.png")
    moved = commit(box, "Move")
    url = published(box)
    page.goto(f"{url}#/commit/{moved}")
    remarks = ["from file to executable file", "binary or very large file was deleted", "Renamed from old.py"]
    expect(page.locator(".file")).to_contain_text(remarks)
    expect(page.locator(".counts")).to_have_count(0)

    page.goto(f"{url}#/file?q=old.py")
    expect(page.locator("a.row .title")).to_have_text(["new.py"])
    expect(page.locator("a.row")).to_contain_text("137 agent lines")
    page.goto(f"{url}#/commit/{first}")
    page.locator(".file", has_text="old.py").get_by_text("Whole file").click()
    expect(page.locator("h1")).to_have_text("new.py")
    expect(page.locator(".line.hue-0")).to_have_count(137)


def test_a_merges_lines_have_their_prompts(page, team_site):
    page.goto(f"{team_site}#/commit")
    page.get_by_text("Merge pull request #7").click()
    page.get_by_text("jitter(random").click()
    expect(page.locator(".why .prompt")).to_have_text("Add jitter to the backoff")
    expect(page.locator(".line.unknown")).to_have_count(0)


def test_a_link_to_a_line_holds_after_lines_are_added_above_it_and_its_file_is_renamed(page, box):
    histories.start(box)
    turn(box, "Write the first", {"b.py": "def first():\n    return None\n"})
    turn(box, "Write the second", {"b.py": "def second():\n    return None\n"})
    commit(box, "Both")
    page.goto(f"{published(box)}#/file")
    page.get_by_text("b.py").click()
    page.locator(".line").nth(3).click()
    link = page.url

    box.send(event="prompt", text="Add more above")
    write(box, "b.py", "def above():\n    pass\ndef other():\n    return None\n" + (box.root / "b.py").read_text())
    box.send(event="reply", text="Done.")
    commit(box, "Above")
    for change in ["true", "git mv b.py c.py && git commit -qm Rename"]:
        box.sh(change)
        published(box)
        page.goto("about:blank")
        page.goto(link)
        expect(page.locator(".line:has(+ .why) .number")).to_have_text("8")
        expect(page.locator(".why .prompt")).to_have_text("Write the second")
        expect(page.locator(".turn.chosen .prompt")).to_have_text("Write the second")


def test_a_link_to_a_line_that_is_gone_says_so_and_marks_no_other(page, team_site):
    page.goto(f"{team_site}#/pull/7?line=src/upload.py:3&print=gone-a-b")
    expect(page.locator("#toasts")).to_contain_text("has changed, or is gone")
    expect(page.locator(".why")).to_have_count(0)


@pytest.mark.parametrize("forge_ref", [True, False], ids=["fetched", "known by its note"])
def test_links_to_a_squashed_commit_and_by_a_short_id_lead_to_the_work(page, box, forge_ref):
    histories.start(box)
    published(box)
    box.sh("git switch -qc topic")
    turn(box, "Write it", {"b.py": numbered("agent", 5)})
    original = commit(box, "On the branch")
    box.sh("git push -q origin topic" + (" && git update-ref refs/pull/9/head topic" if forge_ref else ""))
    box.sh("git switch -q main && git merge -q --squash topic && git branch -qD topic")
    squash = commit(box, "Add it (#9)")
    url = published(box)
    page.goto(f"{url}#/commit/{original}")
    expect(page.locator(".moved")).to_contain_text(f"Commit {original[:8]} is not in this history")
    expect(page.locator(".turn .prompt")).to_have_text("Write it")
    page.goto(f"{url}#/commit/{squash[:8]}")
    expect(page.locator(".moved")).to_have_count(0)
    expect(page.locator("h1")).to_have_text("Add it (#9)")


def test_the_server_shows_a_commit_from_before_the_first_note(page, team, team_site):
    page.goto(f"{team_site}#/commit/{team.box.sh('git rev-list --max-parents=0 HEAD')[:8]}")
    expect(page.locator("h1")).to_have_text("Start")
    page.goto(f"{team_site}#/commit/00000000")
    expect(page.locator("h1")).to_have_text("Not found")


def test_a_small_file_is_shown_beside_huge_ones(page, box):
    histories.start(box)
    turn(box, "Add one line", {"z.py": "small = 1\n"})
    for name in "bcde":
        box.append(f"{name}.py", numbered(name, 5_000))
    huge = commit(box, "Huge")
    with served(box) as url:
        page.goto(f"{url}#/commit/{huge}")
        expect(page.locator(".file:last-child .text")).to_have_text("small = 1", timeout=30_000)
        expect(page.locator(".remarks")).to_have_text(["Its 5,000 changed lines are too many to show here."])


def test_back_after_show_more_returns_to_the_place(page, box):
    histories.imported(box, [{"path": "a.py"}] * 250)
    with served(box) as url:
        page.goto(f"{url}#/commit")
        page.get_by_role("button", name="Show more").click()
        row = page.get_by_text("Step 80", exact=True)
        row.click()
        expect(page.locator("h1")).to_have_text("Step 80")
        page.go_back()
        expect(page.locator("a.row")).to_have_count(200)
        expect(row).to_be_in_viewport()


def test_commands_in_empty_states_are_set_as_code(page, box):
    histories.start(box)
    with served(box) as url:
        for name in ["", "pull", "commit", "session", "live"]:
            page.goto("about:blank")
            page.goto(f"{url}#/{name}")
            expect(page.locator("main code").first).to_have_text(re.compile("^git "))
