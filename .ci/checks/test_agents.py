"""The real agents edit a clone of this repository, against a scripted model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import PROJECT

AGENTS = ["claude", "codex", "gemini", "copilot", "opencode", "pi", "qwen", "cline"]
WITH_TRANSCRIPTS = [agent for agent in AGENTS if agent != "opencode"]
# Pi has no subagents, and the rig cannot script those of Gemini CLI.
WITH_SUBAGENTS = [agent for agent in AGENTS if agent not in ("pi", "gemini")]
FILE = "src/main.rs"
ANCHOR = "fn main()"


@pytest.fixture
def clone(box):
    box.sh(f"git clone -q '{PROJECT}' .")
    return box


def play(box, agent, turns, *, resume=None, folder=".", options=()):
    # Cline resumes a session only in a terminal, so each of its prompts has a session of its own.
    resume = None if agent == "cline" else resume
    script = box.home / "script.json"
    script.write_text(json.dumps({"turns": turns}))
    argv = [sys.executable, Path(__file__).with_name("run_agent.py"), "--agent", agent, "--script", script]
    argv += ["--repo", box.root / folder, "--home", box.home, *(["--resume", resume] if resume else [])]
    argv += ["--clis", os.environ["TOOLS"]] if agent in ("copilot", "opencode") else []
    argv += ["--clis", os.environ["MORE_AGENTS"]] if agent in ("pi", "qwen", "cline") else []
    argv += ["--arg=--skip-git-repo-check"] if agent == "codex" and folder == ".." else []
    argv += options
    env = {**os.environ, "PATH": box.env["PATH"]}
    done = subprocess.run(argv, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def turn(tag, *steps):
    return {"prompt": f"{tag} is the task", "steps": list(steps), "reply": f"The task {tag} is done."}


def insert(box, tag, path=FILE):
    line = next(line for line in (box.root / FILE).read_text().splitlines(keepends=True) if ANCHOR in line)
    return {"replace": path, "old": line, "new": f"// by_{tag}_1\n// by_{tag}_2\n{line}"}


def append(tag, path=FILE):
    return {"shell": f"printf '%s\\n' '// by_{tag}_3' >> {path}"}


@pytest.mark.parametrize("agent", AGENTS)
def test_each_line_gets_its_own_prompt_and_a_persons_gets_none(clone, agent):
    clone.sh(f"git agentnote init --agent {agent} && git add -A && git commit -qm Record")
    new_file = {"write": "src/new.rs", "content": "// by_one_4\n// by_one_5\n"}
    first = play(clone, agent, [turn("one", insert(clone, "one"), new_file)])
    clone.append(FILE, "// by_me_1\n")
    last = play(clone, agent, [turn("two", insert(clone, "two"), append("two"))], resume=first["session_id"])
    clone.append("src/new.rs", "// by_me_2\n")
    clone.sh("git add -A && git commit -qm Work")

    clone.check(FILE, "one", "two", "me")
    clone.check("src/new.rs", "one", "me")
    note = clone.json("show")["note"]
    assert (note["agent"], note["model"]) == (agent, first["model"])
    sessions = [one.get("session_id", note["session_id"]) for one in note["interactions"]]
    assert sessions == [first["session_id"], last["session_id"]]
    assert [one["response"] for one in note["interactions"]] == ["The task one is done.", "The task two is done."]
    usage = note["interactions"][0]["usage"]
    assert usage == {name: first["usage"][name] for name in usage}


@pytest.mark.parametrize("agent", AGENTS)
def test_the_agent_edits_commits_and_pushes_in_one_command(clone, agent):
    clone.sh("git init -q --bare ../remote.git && git remote set-url origin ../remote.git")
    clone.sh(f"git agentnote init --agent {agent} && git add -A && git commit -qm Record")
    command = append("one")["shell"] + " && git commit -qam Work && git push -q origin HEAD:refs/heads/topic"
    play(clone, agent, [turn("one", insert(clone, "one"), {"shell": command})])
    clone.check(FILE, "one")
    assert clone.json("show")["note"]["interactions"][0]["response"] == "The task one is done."
    pushed = json.loads(clone.sh("git --git-dir=../remote.git notes --ref=agentnote show topic"))
    assert pushed["attribution"]["lines"]["ai_added"] == 3


@pytest.mark.parametrize("agent", WITH_SUBAGENTS)
def test_a_subagents_lines_and_tokens_belong_to_the_prompt(clone, agent):
    clone.sh(f"git agentnote init --agent {agent}")
    task = {"prompt": "Write a file.", "steps": [{"write": "a.rs", "content": "// by_one_1\n"}], "reply": "Written."}
    played = play(clone, agent, [turn("one", {"subagent": task})])
    clone.sh("git add -A && git commit -qm Work")
    clone.check("a.rs", "one")
    [noted] = clone.json("show")["note"]["interactions"]
    assert (noted["response"], noted["usage"]["output"]) == ("The task one is done.", played["usage"]["output"])


def test_agents_and_a_person_share_one_file(clone):
    clone.sh("git agentnote init --agent claude codex copilot")
    for agent in ("claude", "codex", "copilot"):
        play(clone, agent, [turn(agent, insert(clone, agent), append(agent))])
        clone.append(FILE, f"// by_me_after_{agent}\n")
    clone.sh("git add -A && git commit -qm Work")
    clone.check(FILE, "claude", "codex", "copilot", "me")
    note = clone.json("show")["note"]
    seen = [(one.get("agent", note["agent"]), one["written"]) for one in note["interactions"]]
    assert seen == [("claude", 3), ("codex", 3), ("copilot", 3)]


@pytest.mark.parametrize("agent", WITH_TRANSCRIPTS)
def test_import_tells_a_history_as_the_hooks_did(clone, agent):
    clone.sh(f"git agentnote init --agent {agent} && git add -A && git commit -qm Record")
    first = play(clone, agent, [turn("one", insert(clone, "one"), append("one"), {"shell": "sh -c 'exit 3'"})])
    clone.append(FILE, "// by_me_1\n")
    clone.sh("git commit -qam First")
    new_file = {"write": "src/new.rs", "content": "// by_two_4\n"}
    task = {"subagent": {"prompt": "Write a file.", "steps": [new_file], "reply": "Written."}}
    steps = insert(clone, "two"), task if agent in WITH_SUBAGENTS else new_file
    play(clone, agent, [turn("two", *steps)], resume=first["session_id"])
    clone.sh("git add -A && git commit -qm Second")

    def history():
        clone.check(FILE, "one", "two", "me")
        clone.check("src/new.rs", "two")
        turns = [one for commit in ("HEAD~", "HEAD") for one in clone.json(f"show {commit}")["note"]["interactions"]]
        commands = [(run["text"], run["end"]) for one in turns for run in one.get("commands", [])]
        return [(one["prompt"], one["response"], one["usage"]) for one in turns], commands

    by_hooks = history()
    assert by_hooks[1][-1] == ("sh -c 'exit 3'", {"status": "failed", "exit_code": 3})
    clone.sh("git update-ref -d refs/notes/agentnote && rm -r .git/agentnote && git agentnote import")
    assert clone.json("show")["note"]["imported"]
    assert history() == by_hooks


def test_codex_is_recorded_without_its_hooks(clone):
    clone.sh("git agentnote init --no-hooks")
    clone.append(FILE, "// by_me_1\n")
    play(clone, "codex", [turn("one", insert(clone, "one")), turn("two", {"shell": "git commit -qam Work"})])
    clone.check(FILE, "one", "me")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_session_in_a_subfolder_is_recorded_or_doctor_says_why_not(clone, agent):
    clone.sh(f"git agentnote init --agent {agent}")
    if any("subfolder" in check["message"] for check in clone.json("doctor")["checks"]):
        assert agent in ("gemini", "pi", "qwen")
        clone.sh(f"git agentnote init --agent {agent} --global")
    clone.sh(f'mkdir -p ~/.codex && echo \'projects."{clone.root}".trust_level = "trusted"\' > ~/.codex/config.toml')
    play(clone, agent, [turn("one", insert(clone, "one", "main.rs"))], folder="src")
    clone.sh("git add -A && git commit -qm Work")
    clone.check(FILE, "one")
    assert clone.json("show")["note"]["interactions"][0]["written"] == 2


@pytest.mark.parametrize("agent", AGENTS)
def test_a_session_above_the_repository_is_recorded_with_global_hooks(clone, agent):
    clone.sh(f'git agentnote init --agent {agent} --global && [ -z "$(git status --porcelain)" ]')
    path = f"repo/{FILE}"
    play(clone, agent, [turn("one", insert(clone, "one", path), append("one", path))], folder="..")
    clone.sh("git commit -qam Work")
    clone.check(FILE, "one")
