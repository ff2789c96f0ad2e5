"""`log -L`, `-S` and `-G` beside git's own, and dollars beside ccusage's."""

import json
import os
import random
import re
import shlex
from pathlib import Path

import pytest
from sandbox import PROJECT

# Any other repository can be named, with more searches of each kind.
HISTORY = os.environ.get("AGENTNOTE_HISTORY", str(PROJECT))
SEARCHES = int(os.environ.get("AGENTNOTE_SEARCHES", "4"))


@pytest.fixture
def real(box):
    box.sh(f"git -c safe.directory='*' clone -q {shlex.quote(HISTORY)} .")
    if int(box.sh("git rev-list --count HEAD")) < 20:
        pytest.skip("the repository has no history")
    return box


def searches(repo):
    chance = random.Random(1)
    changed = repo.sh("git log -300 --format= --name-only").split()
    sources = [path for path in changed if re.search(r"\.(rs|py|js|go|c)$", path) and (repo.root / path).is_file()]
    for _ in range(SEARCHES):
        path = chance.choice(sources)
        text = (repo.root / path).read_text()
        lines = text.count("\n")
        first = chance.randint(1, lines)
        word = chance.choice(re.findall(r"[A-Za-z_]{8,}", text))
        yield f"-L{first},{min(first + 15, lines)}:{path}"
        yield f"-S{word}"
        yield f"-G{word}.?[(=]"
        if names := re.findall(r"^(?:pub fn|fn|def|class|function|func) (\w+)", text, re.MULTILINE):
            yield f"-L:{chance.choice(names)}:{path}"


def test_a_story_has_the_commits_that_git_names(real):
    found = 0
    for search in map(shlex.quote, searches(real)):
        gits = real.sh(f"git log --format=%H --no-patch {search}").split()
        ours = real.json(f"log {search}")["commits"]
        assert [commit["commit"] for commit in ours] == gits, search
        found += len(gits)
    print(found, "commits")
    assert found > SEARCHES


def test_every_line_of_a_story_is_where_its_commit_has_it(real):
    search = next(one for one in searches(real) if one.startswith("-S"))
    for commit in real.json(f"log -5 {search}")["commits"]:
        assert commit["changes"]
        for file in (file for change in commit["changes"] for file in change["files"]):
            for line in (line for hunk in file["hunks"] for line in hunk if line["change"] == "added"):
                text = real.sh(f"git show {commit['commit']}:{shlex.quote(file['path'])}")
                assert text.split("\n")[line["number"] - 1] == line["text"]


def write_transcript(path: Path, models):
    """A day of 40 requests for each model. Their sizes are those of a session that stays under 200,000 tokens."""
    chance = random.Random(2)
    path.parent.mkdir(parents=True)
    with path.open("w") as file:
        for day, model in enumerate(models, 1):
            for request in range(40):
                written = {f"ephemeral_{time}_input_tokens": chance.randrange(9_000) for time in ["5m", "1h"]}
                usage = {
                    "input_tokens": chance.randrange(3_000),
                    "output_tokens": chance.randrange(4_000),
                    "cache_read_input_tokens": chance.randrange(170_000),
                    "cache_creation_input_tokens": sum(written.values()),
                    "cache_creation": written,
                    "speed": chance.choice(["standard", "standard", "fast"]),
                }
                line = {
                    "type": "assistant",
                    "timestamp": f"2026-03-{day:02}T12:00:{request:02}.000Z",
                    "sessionId": "s",
                    "requestId": f"{day} {request}",
                    "message": {"id": f"{day} {request}", "model": model, "usage": usage},
                }
                file.write(json.dumps(line, separators=(",", ":")) + "\n")


def test_dollars_are_those_of_ccusage(box):
    if box.attempt("command -v ccusage").returncode != 0:
        pytest.skip("ccusage is not installed")
    models = [
        "claude-3-5-haiku-20241022",
        "claude-haiku-4-5-20251001",
        "claude-sonnet-4-20250514",
        "claude-sonnet-4-5-20250929",
        "claude-sonnet-4-6",
        "claude-sonnet-5",
        "claude-opus-4-1-20250805",
        "claude-opus-4-5-20251101",
        "claude-opus-4-6",
        "claude-opus-4-7",
        "claude-opus-4-8",
        "claude-opus-5",
        "claude-fable-5",
        "claude-fable-5-1",
    ]
    write_transcript(box.home / ".claude/projects/p/s.jsonl", models)
    theirs = json.loads(box.sh("ccusage claude daily --json --offline"))["daily"]
    ours = box.json("usage")["rows"]
    for model, row, day in zip(models, ours, theirs, strict=True):
        assert day["totalCost"] > 0 and row["cost"] == pytest.approx(day["totalCost"], rel=1e-4), model
