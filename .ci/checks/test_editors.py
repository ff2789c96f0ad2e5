"""The language server in Neovim and Helix, and the extension in code-server."""

import subprocess
from contextlib import contextmanager

import pytest
from editors import helix, neovim, vs_code, wait_for
from playwright.sync_api import expect

RETRY = "Retry uploads that fail"
LIMIT = "Limit the size"
HOSTILE = "![image](https://example.com/a.png) [run](command:workbench.action.quit) <img src=x> www.example.com $(zap)"
EDITORS = pytest.mark.parametrize("start", [neovim, helix, vs_code])


def agent_appends(box, prompt, text, reply):
    box.send(event="prompt", text=prompt)
    box.send(event="before_edit", path="upload.py")
    box.append("upload.py", text)
    box.send(event="edit", path="upload.py")
    box.send(event="reply", text=reply)


@pytest.fixture
def repo(box):
    """Line 1 of upload.py is a person's, 2 and 3 are committed for RETRY, and 4 is not committed, for LIMIT."""
    box.sh("git init -q -b main && echo 'host = 1' > upload.py && echo 'rows = 0' > table.py")
    box.sh("git agentnote init --agent generic && git add -A && git commit -qm Start")
    agent_appends(box, RETRY, "retries = '😀'\nbackoff = 2\n", "It waits longer each time.")
    box.sh("git commit -qam 'First commit'")
    agent_appends(box, LIMIT, "max_bytes = 4096\n", "Larger files are refused.")
    return box


def assert_shows(shown, *texts):
    assert all(text in shown for text in texts), shown


def save(editor, repo, text):
    editor.save()
    # Helix moves the file aside while it saves.
    wait_for(lambda: text in repo.attempt("cat upload.py").stdout, lambda: "the file was not saved")


@EDITORS
def test_a_line_has_its_prompt_after_typing_above_it_and_after_a_commit(repo, start):
    with start(repo, "upload.py") as editor:
        editor.sees_label("retries = '😀'", RETRY)
        assert_shows(editor.hover(3), "Ada asked generic", RETRY, "It waits longer", "First commit")

        editor.type_at_top("typed_a = 1", "typed_b = 2")
        assert_shows(editor.hover(4), RETRY, "It waits longer")
        assert_shows(editor.hover(6), LIMIT, "Larger files", "Not committed yet")

        save(editor, repo, "typed_b")
        repo.sh("git commit -qam 'Second commit'")
        assert_shows(editor.hover(6), LIMIT, "Larger files", "Second commit")

        editor.open_conversation(6)
        editor.sees("wrote the line")


@contextmanager
def building(repo):
    """An agent runs a build, which rewrites table.py and goes on until the block ends."""
    (repo.home / "build").write_text("printf 'rows = 0\\nbuilt_a = 1\\nbuilt_b = 2\\n' > table.py; echo; read end\n")
    repo.send(event="prompt", text="Build it")
    repo.send(event="before_shell", command="sh ~/build")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen("sh ~/build", shell=True, cwd=repo.root, env=repo.env, **pipes) as build:
        build.stdout.readline()
        yield
    repo.send(event="shell", command="sh ~/build")
    repo.send(event="reply", text="It is built.")


def answers(repo, path):
    """For each line, whether an agent wrote it, and how strong the evidence is."""
    ranges = repo.json(f"blame-why {path}")["ranges"]
    return [(part["by_ai"], part["evidence"]) for part in ranges for _ in range(part["start"], part["end"] + 1)]


@EDITORS
def test_lines_typed_during_a_build_are_the_persons_and_the_builds_are_not(repo, start):
    with start(repo, "table.py") as editor:
        editor.sees("rows = 0")
        editor.open("upload.py")
        editor.sees_label("retries = '😀'", RETRY)
        with building(repo):
            editor.type_at_top("typed_a = 1", "typed_b = 2")
            save(editor, repo, "typed_b")
            # To load what the build wrote and save it is not to have written it.
            editor.open("table.py")
            editor.reload()
            editor.sees("built_b")
            editor.type_at_top("typed_c = 3")
            editor.save()
            wait_for(lambda: "typed_c" in repo.attempt("cat table.py").stdout, lambda: "the file was not saved")
            # Helix tells of a save only afterwards. It has by the time that a hover shows.
            editor.open("upload.py")
            editor.hover(4)
    repo.sh("git commit -qam Work")
    person, unsure = (False, "line"), (None, "unsure")
    assert answers(repo, "upload.py")[:2] == [person, person]
    table = answers(repo, "table.py")
    assert [table[0], *table[2:]] == [person, unsure, unsure]


def test_vs_code_follows_an_agent_in_the_gutter_and_shows_its_prompt_as_text(repo):
    with vs_code(repo, "upload.py") as editor:
        editor.go_to(3)
        editor.sees_label("backoff = 2", "Ada asked generic, ")
        agent_appends(repo, HOSTILE, "hostile = 1\n", HOSTILE)
        editor.reload()
        editor.sees_label("hostile = 1", "![image]")
        first, same, second, third = editor.gutter()
        assert first == same and len({first, second, third}) == 3

        assert editor.hover(5).count(HOSTILE) == 2
        hover = editor.page.locator(".monaco-hover:visible")
        expect(hover.locator("img, .codicon-zap")).to_have_count(0)
        expect(hover.locator("a[data-href]")).to_have_text(["Conversation", "Evolution"])


def test_vs_code_says_how_to_install_a_program_that_is_missing(repo):
    with vs_code(repo, "upload.py", {"agentnote.path": "no-such-program"}) as editor:
        notice = editor.page.locator(".notifications-toasts")
        expect(notice).to_contain_text("The program no-such-program was not found. Install it")
