"""The real hook managers, shells and manual page reader."""

import json
import os
import time

import pytest
import yaml
from sandbox import PROJECT

HOOKS = ["prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite", "pre-push"]


@pytest.fixture
def repo(box):
    box.sh("git init -q -b main && git init -q --bare ../remote.git && git remote add origin ../remote.git")
    box.sh("echo start > a.rs && git add -A && git commit -qm Start")
    return box


def edit_commit_amend_and_push(box):
    box.send(event="prompt", text="one")
    box.send(event="before_edit", path="a.rs")
    box.append("a.rs", "// by_one_1\n")
    box.send(event="edit", path="a.rs")
    box.sh("rm -f .git/seen && git add -A && git commit -qm Work && git commit -q --amend --no-edit")
    box.sh("git push -q origin main")
    # The note follows the push, and a hook manager passes on no pipe by which to wait for it.
    deadline = time.monotonic() + 30
    while box.attempt("git --git-dir=../remote.git notes --ref=agentnote show main").returncode != 0:
        assert time.monotonic() < deadline, "the note did not arrive"
    box.check("a.rs", "one")
    assert box.sh("git log -1 --format=%B").count("Agentnote-Session") == 1
    assert box.json("doctor")["ok"]
    seen = (box.root / ".git/seen").read_text().split()
    assert (seen.count("post-commit"), seen.count("pre-push")) == (2, 1)


@pytest.mark.parametrize("order", ["husky && INIT && husky", "INIT && husky"])
def test_husky(repo, order):
    (repo.root / ".husky").mkdir()
    for hook in ("post-commit", "pre-push"):
        repo.append(f".husky/{hook}", f"echo {hook} >> .git/seen")
    before = repo.sh("cat .husky/p*")
    repo.sh(order.replace("INIT", "git agentnote init --agent generic"))
    edit_commit_amend_and_push(repo)
    repo.sh("git agentnote deinit --team")
    assert repo.sh("cat .husky/p*") == before


def test_doctor_notices_husky_taking_over(repo):
    repo.sh("git agentnote init --agent generic && husky")
    done = repo.attempt("git agentnote doctor")
    assert done.returncode == 1
    assert ".husky/post-commit: " in done.stdout


@pytest.mark.parametrize("remedy", ["init", "job"])
def test_lefthook(repo, remedy):
    jobs = {hook: {"jobs": [{"script": "log.sh", "runner": "sh"}]} for hook in ("post-commit", "pre-push")}
    for hook in jobs:
        repo.sh(f"mkdir -p .lefthook/{hook} && echo 'echo {hook} >> .git/seen' > .lefthook/{hook}/log.sh")
    repo.append("lefthook.yml", json.dumps(jobs))
    repo.sh("git agentnote init --agent generic && lefthook install")
    (broken,) = [check for check in repo.json("doctor")["checks"] if check["level"] == "fail"]
    assert "post-commit, pre-push" in broken["message"]
    if remedy == "init":
        repo.sh("git agentnote init --agent generic && lefthook install && git agentnote init --agent generic")
    else:
        repo.append("lefthook-local.yml", broken["fix"].partition("\n")[2] + "\n")
        repo.sh("lefthook install")
    edit_commit_amend_and_push(repo)


@pytest.mark.parametrize("order", ["INIT && INSTALL && INIT", "INSTALL && INIT && INSTALL"])
def test_pre_commit(repo, order):
    common = {"language": "system", "always_run": True, "pass_filenames": False}
    hooks = [{"id": h, "name": h, "entry": f"sh -c 'echo {h} >> .git/seen'", "stages": [h], **common} for h in HOOKS]
    repo.append(".pre-commit-config.yaml", json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))
    install = "pre-commit install " + " ".join(f"-t {hook}" for hook in HOOKS)
    repo.sh(order.replace("INIT", "git agentnote init --agent generic").replace("INSTALL", install))
    edit_commit_amend_and_push(repo)


def test_completions_work_through_git(repo):
    repo.sh("for shell in bash zsh fish; do git agentnote completions $shell > ~/c.$shell; done; zsh -n ~/c.zsh")
    bash = ". ~/c.bash; COMP_WORDS=(git agentnote stats --su); COMP_CWORD=3; _git_agentnote; echo ${COMPREPLY[@]}"
    assert repo.sh(f"bash -c '{bash}'").split() == ["--surviving"]
    repo.sh("mkdir -p ~/.config/fish/conf.d && mv ~/c.fish ~/.config/fish/conf.d/git-agentnote.fish")
    assert repo.sh("fish -c 'complete -C \"git agentnote stats --su\"'").startswith("--surviving")


def test_git_finds_the_manual_page(repo):
    repo.sh("mkdir -p ~/man/man1 && git agentnote man > ~/man/man1/git-agentnote.1")
    assert "--surviving" in repo.sh("MANPATH=~/man git agentnote --help")


def test_the_hook_scripts_pass_shellcheck(repo):
    repo.sh("printf '#!/bin/sh\\ntrue\\n' > .git/hooks/pre-push && git agentnote init --agent generic")
    repo.sh("cd .git/hooks && shellcheck " + " ".join(HOOKS))


def test_the_action_and_the_workflows_pass_actionlint(repo):
    repo.sh("git agentnote init --action --dashboard --action-ref team/notes@v1 && git agentnote logbook init --action")
    assert len(repo.sh("ls .github/workflows").split()) == 3
    repo.sh(f"cp '{PROJECT}'/.github/workflows/*.yml .github/workflows && actionlint")
    # Only for a local action does actionlint read action.yml, and check the inputs and outputs against it.
    repo.sh(f"cp '{PROJECT}/action.yml' . && sed -i 's|team/notes@v1|./|' .github/workflows/* && actionlint")
    for step in yaml.safe_load((PROJECT / "action.yml").read_text())["runs"]["steps"]:
        (repo.home / "step.sh").write_text(step.get("run", "true"))
        repo.sh("shellcheck --shell bash --exclude SC2164 ~/step.sh")


def test_the_official_mcp_client_calls_every_tool(repo):
    repo.sh("git agentnote init --agent generic && git agentnote logbook init")
    repo.send(event="prompt", text="Retry uploads")
    repo.send(event="edit", path="b.rs", before="", after="retry();\n")
    repo.sh("echo 'retry();' > b.rs && git add -A && git commit -qm Work")
    repo.sh(f"node '{PROJECT}/.ci/checks/mcp_client.test.mjs' '{os.environ['TOOLS']}' && git agentnote logbook check")
