"""The real jj, the newest git and PowerShell."""

import json
import os
import subprocess
from pathlib import Path

import pytest

NEWEST = Path(os.environ["NEWEST_TOOLS"], "bin")
LINES = [
    ("claude", ".claude/settings.json", "command"),
    ("gemini", ".gemini/settings.json", "command"),
    ("cursor", ".cursor/hooks.json", "command"),
    ("copilot", ".github/hooks/agentnote.json", "powershell"),
    ("windsurf", ".windsurf/hooks.json", "powershell"),
]


@pytest.fixture
def repo(box):
    box.env["PATH"] = f"{NEWEST}{os.pathsep}{box.env['PATH']}"
    box.env.update(JJ_USER="Ada", JJ_EMAIL="ada@example.com", EDITOR="true")
    box.sh("git init -q -b main && git init -q --bare ../remote.git && git remote add origin ../remote.git")
    box.sh("echo start > a.rs && echo start > b.rs && git add -A && git commit -qm Start && git push -q origin main")
    box.sh("git agentnote init --no-hooks")
    return box


def work(box, tag, path="a.rs"):
    box.send(event="prompt", text=f"{tag} is the task")
    box.send(event="before_edit", path=path)
    box.append(path, "".join(f"let {tag}_{number} = compute({number}); // by_{tag}_{number}\n" for number in range(4)))
    box.send(event="edit", path=path)
    box.send(event="stop")


@pytest.mark.parametrize(
    "rewrite",
    [
        "true",
        "jj describe -r @-- -m Reworded",
        "jj squash -r @- -m Both",
        "jj new main -m Other && echo more >> b.rs && jj rebase -s 'subject(First)' -d @ && jj new 'subject(Second)'",
    ],
)
def test_lines_keep_their_prompts_through_jj(repo, rewrite):
    repo.sh("jj git init --colocate")
    work(repo, "one")
    repo.sh("jj commit -m First")
    work(repo, "two")
    repo.sh(f"jj commit -m Second && {rewrite}")
    repo.check("a.rs", "one", "two")


def test_jj_fetches_with_no_warning(repo):
    repo.sh("jj git init --colocate && git agentnote init --no-hooks")
    assert "refspec" not in repo.attempt("git agentnote doctor").stdout
    fetched = repo.attempt("jj git fetch")
    assert fetched.returncode == 0
    assert "Warning" not in fetched.stderr


@pytest.mark.parametrize(
    "rewrite",
    [
        "GIT_EDITOR='echo Reworded >' git history reword HEAD~",
        "git switch -q main && echo more >> b.rs && git commit -qam Other"
        " && git replay --onto main main..topic && git switch -q topic",
    ],
)
def test_lines_keep_their_prompts_through_gits_new_commands(repo, rewrite):
    repo.sh("git switch -qc topic")
    for tag in ("one", "two"):
        work(repo, tag)
        repo.sh(f"git commit -qam {tag}")
    before = repo.sh("git rev-parse topic")
    repo.sh(rewrite)
    assert repo.sh("git rev-parse topic") != before
    repo.check("a.rs", "one", "two")


def run_in_powershell(box, agent, file, key, folders):
    box.sh(f"git agentnote init --agent {agent}")
    entry = next(iter(json.loads((box.root / file).read_text())["hooks"].values()))[0]
    line = entry.get("hooks", [entry])[0][key]
    env = {
        **box.env,
        "PATH": os.pathsep.join([*folders, "/usr/bin", "/bin"]),
        "DOTNET_ROOT": str(NEWEST.parent / "lib/dotnet"),
    }
    argv = [NEWEST / "pwsh", "-NoProfile", "-Command", line]
    done = subprocess.run(argv, input="payload", cwd=box.root, env=env, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(("agent", "file", "key"), LINES)
def test_a_hook_line_is_silent_in_powershell_without_the_program(repo, agent, file, key):
    assert run_in_powershell(repo, agent, file, key, []) == (0, "", "")


@pytest.mark.parametrize(("agent", "file", "key"), LINES)
def test_a_hook_line_passes_input_and_output_in_powershell(repo, agent, file, key):
    echo = repo.home / "git-agentnote"
    echo.write_text('#!/bin/sh\necho "$* $(cat)"\n')
    echo.chmod(0o755)
    assert run_in_powershell(repo, agent, file, key, [str(repo.home)]) == (0, f"hook --agent {agent} payload\n", "")
