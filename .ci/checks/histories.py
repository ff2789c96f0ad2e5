"""Repositories for the dashboard's checks: made through the hooks, or imported where they must be large."""

import json
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sandbox import Sandbox

MODEL = "claude-sonnet-4-5"
USAGE = {"input": 1200, "output": 9000, "cache_read": 250_000, "cache_write": 30_000}


@contextmanager
def served(box: Sandbox) -> Iterator[str]:
    """Serves the dashboard meanwhile, and gives its URL."""
    with box.running("dashboard") as printed:
        line = printed.readline()
        url = re.search(r"http\S+", line)
        assert url, line
        yield url[0]


def published(box: Sandbox) -> str:
    """Pushes `main`, writes a static site, and gives its URL."""
    if not box.sh("git remote"):
        box.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git")
    box.sh("git push -q origin main && git agentnote sync && git agentnote dashboard --out ~/site")
    return (box.home / "site/index.html").as_uri()


def numbered(name: str, count: int) -> str:
    return "".join(f"{name}_{number} = compute_{name}({number})\n" for number in range(count))


def start(box: Sandbox) -> None:
    """A repository that is recorded, in which a person has committed `a.py`."""
    box.sh("git init -q -b main")
    box.append("a.py", numbered("start", 10))
    commit(box, "Start")
    box.sh("git agentnote init --agent generic")


def commit(box: Sandbox, subject: str, *, author: str = "Ada", date: str | None = None) -> str:
    options = ["--author", f"{author} <{author.lower()}@example.com>", "-m", subject]
    if date:
        options += ["--date", date]
    return box.sh(f"git add -A && git commit -q {shlex.join(options)} && git rev-parse HEAD").strip()


def days_ago(days: int) -> str:
    return (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="seconds")


def write(box: Sandbox, path: str, text: str, session: str = "s") -> None:
    """The agent gives `path` this text, within a turn."""
    file = box.root / path
    before = file.read_text() if file.exists() else ""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    box.send(event="edit", path=path, before=before, session_id=session)


def turn(
    box: Sandbox,
    prompt: str,
    added: dict[str, str],
    *,
    reply: str = "Done.",
    session: str = "s",
    model: str = MODEL,
    ran: Sequence[tuple[str, int]] = (),
) -> None:
    """A turn that adds text to the ends of files, and then runs commands that end with these codes."""
    box.send(event="prompt", text=prompt, model=model, session_id=session)
    for path, text in added.items():
        file = box.root / path
        write(box, path, (file.read_text() if file.exists() else "") + text, session)
    for command, code in ran:
        box.send(event="before_shell", command=command, session_id=session)
        box.send(event="shell", command=command, exit_code=code, session_id=session)
    box.send(event="reply", text=reply, usage=USAGE, session_id=session)


def merge(box: Sandbox, branch: str, number: int, title: str) -> str:
    message = f"-m 'Merge pull request #{number} from team/{branch}' -m {shlex.quote(title)}"
    return box.sh(f"git switch -q main && git merge -q --no-ff {branch} {message} && git rev-parse HEAD").strip()


def imported(box: Sandbox, changes: Sequence[dict[str, Any]]) -> None:
    """Makes `main` of a noted commit for each of `changes`.

    Each may have an `author`, a `time`, a `path` of which it rewrites every line, how many `lines` of the agent's
    and how many `by_hand` that has, and the `prompts` and the `reply`.
    """
    commits, notes = [], []
    for mark, change in enumerate(changes, 1):
        path = change.get("path", f"file{mark}.py")
        lines = change.get("lines", 2)
        added = lines + change.get("by_hand", 0)
        author = change.get("author", "Ada")
        person = f"{author} <{author}@example.com>"
        time = 1_760_000_000 + 600 * mark
        commits.append(f"commit refs/heads/main\nmark :{mark}\nauthor {person} {change.get('time', time)} +0000\n")
        commits.append(f"committer {person} {time} +0000\n{data(f'Step {mark}')}")
        commits.append(f"M 100644 inline {path}\n{data(numbered(f'step{mark}', added))}")
        turns = [
            {"id": f"{mark:08x}{number:08x}", "prompt": prompt, "response": change.get("reply", "Done.")}
            for number, prompt in enumerate(change.get("prompts", ["Go on."]))
        ]
        turns[-1]["files_touched"] = [path]
        ranges = [{"start": 1, "end": lines, "interaction": turns[-1]["id"]}]
        counts = {"ai_added": lines, "total_added": added}
        note = {
            "v": 1,
            "agent": "claude",
            "session_id": f"session-{mark // 50}",
            "timestamp": datetime.fromtimestamp(time, UTC).isoformat(),
            "talk_is_related": True,
            "interactions": turns,
            "files": [{"path": path, "by_ai": True, "added": added, "ranges": ranges}],
            "attribution": {"ai_ratio": round(100 * lines / added), "method": "line", "lines": counts},
        }
        notes.append(f"N inline :{mark}\n{data(json.dumps(note))}")
    header = f"commit refs/notes/agentnote\ncommitter Ada <ada@example.com> 1 +0000\n{data('Notes')}"
    box.sh("git init -q -b main")
    stream = "".join([*commits, header, *notes]).encode()
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, cwd=box.root, env=box.env, check=True)
    box.sh("git checkout -qf main")


def data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"


@dataclass
class Team:
    box: Sandbox
    before_month: str
    """The last commit before the past 30 days."""
    base: str
    """Where pull request 7 starts, which is also the last commit before the past 7 days."""
    tip: str
    """Where it ends."""


def team(box: Sandbox) -> Team:
    """Seven weeks of three people's work, with each kind of line and of finding."""
    start(box)
    turn(box, "Parse the upload's header", {"src/header.py": numbered("header", 40)}, ran=[("pytest", 0)])
    commit(box, "Parse headers", date=days_ago(48))
    box.append("a.py", numbered("by_hand", 25))
    before_month = commit(box, "Tidy up by hand", author="Grace", date=days_ago(40))

    turn(box, "Document the limits", {"docs/limits.md": numbered("limit", 12)}, session="docs", model="own-model")
    commit(box, "Document the limits", author="Edsger", date=days_ago(20))
    box.sh("sed -i '1,15d' src/header.py")
    box.append("src/header.py", numbered("simpler", 6))
    commit(box, "Drop the old header form", author="Grace", date=days_ago(12))
    base = box.sh("git rev-parse HEAD && git switch -qc retries").strip()

    reply = "The gateway drops slow uploads. I would retry uploads with a backoff. Shall I go ahead?"
    turn(box, "Why do uploads time out?", {}, session="retries", reply=reply)
    added = {"src/upload.py": numbered("backoff", 14), "tests/test_upload.py": numbered("check", 8)}
    reply = "Uploads now **retry** with a backoff.\n\n| Try | Wait |\n|---|---|\n| 1 | 100 ms |\n| 2 | 400 ms |"
    turn(box, "yes go ahead", added, session="retries", reply=reply, ran=[("pytest tests", 1)])
    box.append("src/upload.py", numbered("timeout", 4))
    commit(box, "Retry uploads", date=days_ago(4))
    box.send(event="prompt", text="Regenerate the upload tables", model=MODEL, session_id="retries")
    box.send(event="before_shell", command="make tables", session_id="retries")
    box.append("src/upload.py", numbered("table", 3))
    box.send(event="shell", command="make tables", exit_code=0, session_id="retries")
    box.send(event="reply", text="They are new.", usage=USAGE, session_id="retries")
    box.send(event="prompt", text="Add jitter to the backoff", model=MODEL, session_id="retries")
    text = (box.root / "src/upload.py").read_text()
    write(box, "src/upload.py", text.replace("compute_backoff(2)", "jitter(random(), 2)"), "retries")
    box.send(event="reply", text="The third wait has jitter.", usage=USAGE, session_id="retries")
    tip = commit(box, "Add jitter", author="Grace", date=days_ago(2))
    merge(box, "retries", 7, "Retry uploads that time out")
    turn(box, "Should we move the office to Zanzibar?", {}, session="musing")
    return Team(box, before_month, base, tip)
