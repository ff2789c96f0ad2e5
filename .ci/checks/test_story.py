"""A lead's questions about a branch of a real project, before and after a forge squashes it.

The project is this one, at release 0.1.0. `INSTA_UPDATE=always` accepts changed output in `story.txt`.
"""

import json
import os
import pty
import re
import shlex
import subprocess
import termios
from pathlib import Path

import pytest
from histories import MODEL, USAGE, commit, write
from sandbox import PROJECT

RELEASE = "56b895a"
FILE = "src/base/files.rs"
SNAPSHOT = Path(__file__).with_name("story.txt")

SILENT = "    fs::read_dir(folder).into_iter().flatten().flatten()\n"
WARNING = """\
    let entries = absent_is_none(fs::read_dir(folder)).unwrap_or_else(|error| {
        eprintln!("cannot list {}: {error}", folder.display());
        None
    });
    entries.into_iter().flatten().flatten()
"""
HIDDEN = "            _ if name.starts_with('.') => {}\n"


def turn(box, prompt, reply, *, change=None, ran=None):
    """A turn that replaces one text of `FILE` by another, and then runs a command that ends with some code."""
    box.send(event="prompt", text=prompt, model=MODEL)
    if change:
        old, new = change
        text = (box.root / FILE).read_text()
        assert text.count(old) == 1
        write(box, FILE, text.replace(old, new))
    if ran:
        command, code = ran
        box.send(event="before_shell", command=command)
        box.send(event="shell", command=command, exit_code=code)
    box.send(event="reply", text=reply, usage=USAGE)


def work_on_a_branch(box):
    box.sh("git init -q -b main && git init -q --bare -b main ../remote.git && git remote add origin ../remote.git")
    box.sh(f"git -c safe.directory='*' fetch -q {shlex.quote(str(PROJECT))} HEAD")
    if box.attempt(f"git reset -q --hard {RELEASE}").returncode != 0:
        pytest.skip("the repository has no history")
    box.sh("git log --format='A maintainer <%ae>' > ~/mailmap && git config --global mailmap.file ~/mailmap")
    box.sh("git push -q -u origin main && git agentnote init --no-action --agent generic && git switch -qc listing")

    plan = "`list` takes a folder that it may not read for an empty one. I would print the cause. Shall I?"
    turn(box, "Why does status show no sessions on a locked folder?", plan)
    turn(box, "yes go ahead", "`list` now names the folder and the cause.", change=(SILENT, WARNING), ran=("make", 0))
    commit(box, "Say why a folder cannot be listed")

    prompt = "Stop hiding dot files in below(): documents in .github are never found"
    turn(box, prompt, "They are listed now.", change=(HIDDEN, ""), ran=("cargo test", 101))
    commit(box, "List hidden files too")

    turn(box, "Try a longer buffer", "It is 1 MiB now.", change=("64 << 10", "1024 * 1024"))
    box.sh(f"git checkout -q {FILE} && git push -q origin listing && git agentnote sync")


def squash_and_clone(box):
    """Goes on in a new clone, which has the forge's squash and never had the branch."""
    box.sh("git clone -q ../remote.git ../forge && cd ../forge && git merge -q --squash origin/listing")
    box.sh("cd ../forge && git commit -qm 'List folders honestly (#7)' && git push -q origin main :listing")
    box.sh("git clone -q --no-local ../remote.git ../lead")
    box.root = box.root.with_name("lead")
    box.sh("git agentnote init --no-action --agent generic")


def on_terminal(box, args):
    """What the command prints on a terminal of 100 columns, without its ids and times."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 100))
    env = {**box.env, "GIT_PAGER": "cat", "NO_COLOR": "1", "TERM": "xterm"}
    printed = b""
    with subprocess.Popen(f"git agentnote {args}", shell=True, cwd=box.root, env=env, stdout=terminal) as process:
        os.close(terminal)
        try:
            while chunk := os.read(screen, 4096):
                printed += chunk
        except OSError:
            # Linux ends a terminal with an error.
            pass
    os.close(screen)
    assert process.returncode == 0, args
    text = printed.decode().replace("\r\n", "\n")
    text = re.sub(r"\b[0-9a-f]{7,}\b", lambda found: "#" * len(found[0]), text)
    text = re.sub(r"\b\d\d:\d\d\b", "hh:mm", re.sub(r"\d{4}-\d\d-\d\d", "YYYY-MM-DD", text))
    return f"$ git agentnote {args}\n{text}\n"


def ask(box, questions):
    """The answers on a terminal. As JSON, each must have the text that goes with its question."""
    shown = ""
    for args, text in questions.items():
        assert text in json.dumps(json.loads(box.sh(f"git agentnote {args} --json"))), args
        shown += on_terminal(box, args)
    return shown


def test_each_question_is_answered_by_one_command(box):
    work_on_a_branch(box)
    shown = ask(
        box,
        {
            "show main..listing --diff": "Stop hiding dot files",
            "pr main": "cargo test",
            "usage main..listing": '"cost": 0.',
            "stats --by prompt": "Try a longer buffer",
        },
    )
    squash_and_clone(box)
    shown += ask(
        box,
        {
            f"blame-why {FILE}:list": "I would print the cause",
            f"blame-why {FILE}": "yes go ahead",
            f"blame -L :list {FILE}": "yes go ahead",
            f"log -L :list:{FILE}": "I would print the cause",
            "log -1 -S name.starts_with": "Stop hiding dot files",
            "recall 'dot files' -n 1": "Stop hiding dot files",
        },
    )
    if os.environ.get("INSTA_UPDATE") == "always":
        SNAPSHOT.write_text(shown)
    assert shown == SNAPSHOT.read_text()
