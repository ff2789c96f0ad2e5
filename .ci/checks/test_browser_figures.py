"""The dashboard's figures are those of the commands, and lead to the commits behind them."""

import re
from datetime import datetime

import histories
import pytest
from histories import commit, numbered, served, turn
from playwright.sync_api import expect

TOKENS = ["input", "output", "cache_read", "cache_write"]


def numbers(locator):
    """The whole numbers in an element's text."""
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", locator.inner_text())]


def dollars(sums):
    """The cost of a command's JSON, as it is printed."""
    return None if sums["cost"] is None else f"${sums['cost']:,.2f}{'+' if sums['unpriced_tokens'] else ''}"


def cells(page, heading):
    """The rows of the table in the card with this heading, by their names."""
    rows = page.locator("section", has=page.get_by_role("heading", name=heading)).locator("tbody tr")
    texts = [[text.strip() for text in row.locator("th, td").all_text_contents()] for row in rows.all()]
    return {name: rest for name, *rest in texts}


def facts(locator):
    return locator.locator(".fact").all_inner_texts()


def counted(number, noun):
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def choose_period(page, site, name):
    page.goto(site)
    link = page.get_by_role("navigation", name="Period").get_by_role("link", name=name, exact=True)
    link.click()
    expect(link).to_have_attribute("aria-current", "true")


@pytest.mark.parametrize("period", ["All time", "30 days", "7 days"])
def test_each_figure_of_the_overview_is_that_of_stats(page, team, team_site, period):
    span = {"All time": "HEAD", "30 days": f"{team.before_month}..HEAD", "7 days": f"{team.base}..HEAD"}[period]
    stats = team.box.json(f"stats --surviving {span}")
    total = stats["total"]
    tokens = [total["usage"][name] for name in TOKENS]
    choose_period(page, team_site, period)

    share, surviving, unsure, cost = page.locator(".figure").all()
    assert numbers(share) == [total["ai_ratio"], total["ai_added"], total["total_added"]]
    assert numbers(surviving) == [total["surviving"], total["ai_added"], total["accepted_ratio"], total["written"]]
    assert numbers(unsure) == [total["unsure"]]
    assert cost.locator("strong").inner_text() == dollars(total)
    assert numbers(cost)[2:] == [number for number in (sum(tokens), total["unpriced_tokens"]) if number]
    commits = [number for number in (total["commits"], stats["noted_commits"], stats["unnoted_commits"]) if number]
    assert numbers(page.locator(".counted")) == [*commits, len(team.box.json("session")["sessions"]), *tokens]

    for by in ["agent", "model", "author", "path"]:
        expected = {}
        for row in team.box.json(f"stats --surviving --by {by} {span}")["rows"]:
            ratio = "–" if row["ai_ratio"] is None else f"{row['ai_ratio']}%"
            expected[row["key"]] = [str(row["commits"]), str(row["ai_added"]), ratio, str(row["surviving"])]
            expected[row["key"]] += [] if by == "path" else [dollars(row) or "–"]
        assert cells(page, f"By {by}") == expected

    bars = [[int(cell) for cell in row] for row in cells(page, "Added lines").values()]
    people = total["total_added"] - total["ai_added"]
    assert [sum(column) for column in zip(*bars, strict=True)] == [
        total["commits"],
        total["ai_added"],
        people,
        total["unsure"],
    ]


@pytest.mark.parametrize("period", ["All time", "30 days"])
def test_each_row_and_bar_leads_to_as_many_commits_as_it_counts(page, team_site, period):
    choose_period(page, team_site, period)
    links = {}
    for row in page.locator("tbody tr").all():
        links[row.locator("a").get_attribute("href")] = int(row.locator("td").first.text_content())
    for link in page.locator(".counted a").all()[:4]:
        links[link.get_attribute("href")] = numbers(link)[0]
    bars = [bar.get_attribute("href") for bar in page.locator("a.column").all()]
    assert bars and set(bars) <= set(links)
    for href, count in links.items():
        page.goto(f"{team_site}#/live")
        expect(page.locator("h1")).to_have_text("Live")
        page.goto(team_site + href)
        expect(page.locator("a.row")).to_have_count(count)


def test_each_headline_leads_to_the_commits_that_have_a_part_in_it(page, team_site):
    noted = ["Add jitter", "Retry uploads", "Document the limits", "Parse headers"]
    everything = [*noted[:2], "Drop the old header form", noted[2], "Tidy up by hand", noted[3]]
    for name, subjects in {"share": everything, "Surviving": noted, "Unsure": noted[:1], "Cost": noted}.items():
        page.goto(team_site)
        page.locator(".figure", has=page.locator(".name", has_text=name)).click()
        expect(page.locator("h1")).to_have_text("Commits")
        expect(page.locator("a.row .title")).to_have_text(subjects)


def check_story(page, report):
    """The open story has the figures and the findings of `report`, which is the JSON of `pr`."""
    lines = report["overall_lines"]
    expect(page.locator(".share.large")).to_have_text(f"{report['overall_ai_ratio']}% by agents")
    expected = [
        f"{lines['ai_added']} of {counted(lines['total_added'], 'added line')}",
        lines.get("unsure") and f"{lines['unsure']} unsure",
        counted(report["total_prompts"], "prompt"),
        dollars(report),
    ]
    assert [fact for fact in facts(page.locator(".totals")) if "surviving" not in fact] == list(filter(None, expected))
    assert numbers(page.locator(".tokens")) == [report["usage"][name] for name in TOKENS]
    sentences = [finding["sentence"].replace("`", "") for finding in report["review"]["findings"]]
    assert page.locator(".findings .sentence").all_inner_texts() == sentences
    ran = [[command["text"] for command in prompt["ran_afterwards"]] for prompt in report["review"]["prompts"]]
    assert [one.locator(".checks code").all_inner_texts() for one in page.locator(".turn").all()] == ran


def test_a_pull_request_and_each_commit_have_the_figures_and_findings_of_pr(page, team, team_site):
    ranges = {"pull/7": f"{team.base} --head {team.tip}"}
    for one in team.box.sh("git rev-list --min-parents=1 HEAD").split():
        ranges[f"commit/{one}"] = f"{one}^ --head {one}"
    kinds = set()
    for address, span in ranges.items():
        report = team.box.json(f"pr {span}")
        page.goto(f"{team_site}#/{address.split('/')[0]}")
        row = page.locator(f"a.row[href='#/{address}']")
        if not report["tracked_commits"]:
            expect(row).to_contain_text("no note")
            continue
        expect(row.locator(".share")).to_have_text(f"{report['overall_ai_ratio']}%")
        assert {counted(report["total_prompts"], "prompt"), dollars(report) or "generic"} <= set(facts(row))
        row.click()
        check_story(page, report)
        kinds |= {finding["kind"] for finding in report["review"]["findings"]}
    assert kinds == {"failed", "nothing_ran", "unsure"}


def test_the_commits_surviving_lines_add_up_to_those_of_stats(page, team, team_site):
    page.goto(f"{team_site}#/commit")
    expect(page.locator("a.row")).to_have_count(7)
    surviving = [int(fact.split()[0]) for fact in facts(page.locator(".rows")) if fact.endswith("surviving")]
    assert sum(surviving) == team.box.json("stats --surviving")["total"]["surviving"]


def test_the_sessions_are_those_that_session_lists(page, team, team_site):
    sessions = team.box.json("session")["sessions"]
    assert any(not session["commits"] for session in sessions)
    page.goto(f"{team_site}#/session")
    expect(page.locator("a.row")).to_have_count(len(sessions))
    for row, session in zip(page.locator("a.row").all(), sessions, strict=True):
        expected = {session["session_id"], counted(len(session["commits"]), "commit")}
        assert expected | {counted(session["prompts"], "prompt")} <= set(facts(row))
        assert row.locator(".aside").inner_text() == (dollars(session) or "")


@pytest.mark.parametrize("path", ["src/upload.py", "src/header.py", "a.py"])
def test_a_files_lines_and_legend_have_the_names_of_blame(page, team, team_site, path):
    blamed = re.findall(r"^[0-9a-f]{8} (\S+) +\d+ │", team.box.sh(f"git agentnote blame {path}"), re.M)
    by_ai = [part for part in team.box.json(f"blame {path}")["ranges"] if part["by_ai"]]
    agent_lines = sum(part["end"] - part["start"] + 1 for part in by_ai)
    page.goto(f"{team_site}#/file")
    row = page.locator("a.row", has=page.get_by_text(path, exact=True))
    expect(row.locator(".aside")).to_have_text(counted(agent_lines, "agent line") if agent_lines else "")
    row.click()
    expect(page.locator(".line")).to_have_count(len(blamed))
    names = []
    for gutter in page.locator(".gutter").all_inner_texts():
        names.append(gutter.split()[-1] if gutter else names[-1])
    assert names == blamed
    legend = {f"{name} {counted(blamed.count(name), 'line')}" for name in blamed}
    assert set(page.locator(".authors .author").all_inner_texts()) == legend


def test_the_chart_is_linear_and_a_commit_dated_1970_does_not_flatten_it(page, box):
    monday = int(datetime.fromisoformat("2025-09-01T12:00+00:00").timestamp())
    changes = [{"time": 0}, {"time": monday, "lines": 400}, {"time": monday + 60 * 86_400, "lines": 100, "by_hand": 50}]
    histories.imported(box, changes)
    with served(box) as url:
        page.goto(url)
        expect(page.locator(".stray")).to_contain_text("1 commit dated Jan 1, 1970")
        heights = [part.bounding_box()["height"] for part in page.locator(".segment").all()]
        assert [round(400 * height / heights[0]) for height in heights] == [400, 50, 100]
        assert list(cells(page, "Added lines")) == ["Oct 27 – Oct 31, 2025", "Sep 1 – Sep 7, 2025"]
        page.locator("a.column").first.focus()
        expect(page.locator(".readout")).to_contain_text("400 of 400 added lines")


@pytest.mark.parametrize("how", ["merged", "squashed"])
def test_a_branch_of_200_lines_by_hand_and_2_by_an_agent_is_one_percent(page, box, how):
    histories.start(box)
    box.sh("git switch -qc topic")
    box.append("b.py", numbered("by_hand", 200))
    commit(box, "By hand")
    turn(box, "Add two lines", {"c.py": numbered("agent", 2)})
    commit(box, "By an agent")
    if how == "merged":
        histories.merge(box, "topic", 3, "Mostly by hand")
    else:
        box.sh("git switch -q main && git merge -q --squash topic && git commit -qm 'Mostly by hand (#3)'")
    with served(box) as url:
        for name in ["pull", "commit"]:
            page.goto(f"{url}#/{name}")
            row = page.locator("a.row", has_text="#3")
            expect(row.locator(".share")).to_have_text("1%")
            row.click()
            expect(page.locator(".totals")).to_contain_text("1% by agents2 of 202 added lines")


def test_every_author_folder_and_memory_can_be_reached(page, box):
    histories.imported(box, [{"author": f"dev{number % 10}", "path": f"part{number}/a.py"} for number in range(12)])
    box.append("../memories.jsonl", "".join(f'{{"content": "Memory {number}"}}\n' for number in range(25)))
    box.sh("git agentnote memory import ../memories.jsonl")
    with served(box) as url:
        page.goto(url)
        for heading, count in [("By author", 10), ("By path", 12)]:
            page.get_by_role("button", name=f"Show all {count}").click()
            expect(page.locator("section", has_text=heading).locator("tbody tr")).to_have_count(count)
        page.get_by_role("link", name="Live").click()
        page.get_by_role("button", name="Show all 25").click()
        expect(page.get_by_text(re.compile(r"^Memory \d+"))).to_have_count(25)


def test_lines_that_the_next_commit_deletes_do_not_survive(page, box):
    histories.start(box)
    turn(box, "Add lines", {"b.py": numbered("agent", 30)})
    commit(box, "Add")
    box.sh("git rm -q b.py && git commit -qm Delete")
    with served(box) as url:
        page.goto(url)
        expect(page.locator(".figure", has_text="Surviving")).to_contain_text("0of 30 agent lines")
        expect(page.locator("main")).not_to_contain_text("kept")


def test_a_prompt_in_two_commits_counts_once_with_the_files_of_both(page, box):
    histories.start(box)
    box.sh("git switch -qc topic")
    turn(box, "Add both", {"b.py": numbered("first", 3), "c.py": numbered("second", 3)})
    box.sh("git add b.py && git commit -qm First && git add c.py && git commit -qm Second")
    histories.merge(box, "topic", 4, "Both")
    with served(box) as url:
        for name in ["pull", "session"]:
            page.goto(f"{url}#/{name}")
            row = page.locator(f"a.row[href^='#/{name}']")
            expect(row.get_by_text("1 prompt", exact=True)).to_be_visible()
            row.click()
            expect(page.locator(".turn .tags .mono")).to_have_text(["b.py", "c.py"])


def test_two_commits_that_name_one_pull_request_are_both_in_it(page, box):
    histories.start(box)
    for name, subject in [("first", "Add it (#6)"), ("between", "Other work"), ("second", "Fix it (#6)")]:
        turn(box, f"Write the {name}", {f"{name}.py": numbered(name, 3)})
        commit(box, subject)
    with served(box) as url:
        page.goto(f"{url}#/pull/6")
        expect(page.locator("h1")).to_have_text("Add it")
        expect(page.locator(".turn .prompt")).to_have_text(["Write the first", "Write the second"])
        expect(page.locator(".file h2")).to_have_text(["first.py", "second.py"])
