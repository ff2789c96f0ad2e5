"""Real editors, set up as `docs/editors.md` says, behind one small interface."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import which

from playwright.sync_api import Page, expect, sync_playwright
from sandbox import PROJECT, Sandbox

PROGRAMS = Path(os.environ["EDITORS"], "bin")
PATIENCE = 90


def setup_in_docs(language: str) -> str:
    """The first block of code in this language."""
    return (PROJECT / "docs/editors.md").read_text().split(f"```{language}\n")[1].split("```")[0]


def wait_for(condition: Callable[[], object], failure: Callable[[], str]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, failure()
        time.sleep(0.1)


class Terminal:
    """An editor in tmux. Lines count from 1."""

    HOVER_KEYS: list[str]
    ACTION_KEYS: list[str]

    def __init__(self, box: Sandbox) -> None:
        self.box = box

    def screen(self) -> str:
        return self.box.sh("tmux -S ~/tmux capture-pane -p")

    def press(self, *keys: str) -> None:
        for key in keys:
            self.box.sh(f"tmux -S ~/tmux send-keys {shlex.quote(key)}")
            if key == "Escape":
                # A key right after it would be read as Alt and that key.
                time.sleep(0.3)

    def sees(self, text: str) -> str:
        wait_for(lambda: text in self.screen(), lambda: f"no {text!r} in:\n{self.screen()}")
        return self.screen()

    def go_to(self, line: int) -> None:
        self.press("Escape", "gg", f":{line}", "Enter")

    def hover(self, line: int) -> str:
        """All that shows once the hover does."""
        self.go_to(line)
        wait_for(lambda: " asked " not in self.screen(), self.screen)
        self.press(*self.HOVER_KEYS)
        return self.sees(" asked ")

    def sees_label(self, code: str, prompt: str) -> None:
        pattern = re.compile(f"{re.escape(code)} +generic: {prompt}")
        wait_for(lambda: pattern.search(self.screen()), self.screen)

    def type_at_top(self, *lines: str) -> None:
        self.go_to(1)
        self.press("i")
        for line in lines:
            self.press(line, "Enter")
        self.press("Escape")

    def save(self) -> None:
        self.press(":w", "Enter")

    def open_conversation(self, line: int) -> None:
        self.go_to(line)
        self.press(*self.ACTION_KEYS)
        self.sees("Open the conversation")
        self.press(*self.first_action_keys())

    def first_action_keys(self) -> list[str]:
        return ["Enter"]


class Neovim(Terminal):
    HOVER_KEYS = ["K"]
    ACTION_KEYS = ["gra"]

    def first_action_keys(self) -> list[str]:
        return ["1", "Enter"]

    def open(self, path: str) -> None:
        self.press(f":edit {path}", "Enter")

    def reload(self) -> None:
        self.press(":checktime", "Enter")


class Helix(Terminal):
    HOVER_KEYS = ["Space", "k"]
    ACTION_KEYS = ["Space", "a"]

    def open(self, path: str) -> None:
        self.press(f":open {path}", "Enter")

    def reload(self) -> None:
        self.press(":reload", "Enter")


@contextmanager
def in_tmux(box: Sandbox, command: str) -> Iterator[None]:
    box.sh(f"TMPDIR=~ tmux -u -S ~/tmux new-session -d -x 130 -y 40 {shlex.quote(command)}")
    try:
        box.sh("tmux -S ~/tmux set -s escape-time 0")
        yield
    finally:
        box.sh("tmux -S ~/tmux kill-server")


@contextmanager
def neovim(box: Sandbox, path: str) -> Iterator[Neovim]:
    (box.home / "init.lua").write_text(setup_in_docs("lua"))
    with in_tmux(box, f"{PROGRAMS}/nvim -u ~/init.lua {path}"):
        yield Neovim(box)


@contextmanager
def helix(box: Sandbox, path: str) -> Iterator[Helix]:
    settings = box.home / ".config/helix"
    settings.mkdir(parents=True)
    (settings / "languages.toml").write_text(setup_in_docs("toml"))
    (settings / "config.toml").write_text("[editor.lsp]\ndisplay-inlay-hints = true\n")
    with in_tmux(box, f"{PROGRAMS}/hx {path}"):
        yield Helix(box)


class VsCode:
    """code-server in Chromium. Lines count from 1."""

    def __init__(self, page: Page) -> None:
        self.page = page

    def reload(self) -> None:
        """It does that by itself too, but misses a change that comes before its file watcher has started."""
        self.page.keyboard.press("F1")
        self.page.keyboard.type("File: Revert File")
        expect(self.page.locator(".quick-input-list .focused")).to_contain_text("Revert File")
        self.page.keyboard.press("Enter")

    def open(self, path: str) -> None:
        self.page.get_by_role("treeitem", name=path).first.dblclick()
        expect(self.page.locator(".tab.active")).to_contain_text(path)
        expect(self.page.locator(".statusbar")).to_contain_text("Ln ")

    def sees(self, text: str) -> None:
        expect(self.page.locator(".editor-group-container.active .view-lines")).to_contain_text(text)

    def go_to(self, line: int) -> None:
        self.page.keyboard.press("Escape")
        self.page.keyboard.press("Control+g")
        self.page.keyboard.type(str(line))
        self.page.keyboard.press("Enter")
        expect(self.page.locator(".statusbar")).to_contain_text(f"Ln {line},")

    def hover(self, line: int) -> str:
        self.go_to(line)
        self.page.keyboard.press("Control+k")
        self.page.keyboard.press("Control+i")
        hover = self.page.locator(".monaco-hover:visible")
        expect(hover).to_contain_text(" asked ")
        return hover.inner_text()

    def annotations(self) -> dict[str, str]:
        """The text after each line of code that has some."""
        script = """lines => lines.flatMap(line => [...line.querySelectorAll("span[class*=ced-]")]
            .map(span => [line.innerText, getComputedStyle(span, "::after").content]))"""
        found = self.page.locator(".view-line").evaluate_all(script)
        return {code.replace("\xa0", " ").strip(): text.strip('"') for code, text in found if text != "none"}

    def sees_label(self, code: str, prompt: str) -> None:
        wait_for(lambda: prompt in self.annotations().get(code, ""), lambda: str(self.annotations()))

    def gutter(self) -> list[str]:
        """The picture beside each line that has one, from the top."""
        script = """bars => bars.sort((a, b) => a.offsetTop - b.offsetTop)
            .map(bar => getComputedStyle(bar).backgroundImage)"""
        pictures: list[str] = self.page.locator(".cgmr[class*=ced-]").evaluate_all(script)
        return pictures

    def type_at_top(self, *lines: str) -> None:
        self.go_to(1)
        self.page.keyboard.type("".join(f"{line}\n" for line in lines))

    def save(self) -> None:
        self.page.keyboard.press("Control+s")

    def open_conversation(self, line: int) -> None:
        self.hover(line)
        self.page.locator(".monaco-hover:visible").get_by_text("Conversation").click()


VS_CODE_SETTINGS: dict[str, object] = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    # Built-in extensions heed this, and not the option.
    "telemetry.telemetryLevel": "off",
    "chat.disableAIFeatures": True,
    "remote.autoForwardPorts": False,
    "files.autoSave": "off",
    "editor.quickSuggestions": False,
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
}


@contextmanager
def code_server(box: Sandbox, settings: dict[str, object]) -> Iterator[str]:
    """Runs code-server with the packed extension, and gives its address."""
    for scope in ["User", "Machine"]:
        folder = box.home / ".local/share/code-server" / scope
        folder.mkdir(parents=True)
        (folder / "settings.json").write_text(json.dumps(VS_CODE_SETTINGS | settings))
    # Its extensions start only under its own Node. It is given no gallery to ask.
    env = box.env | {"PATH": f"{PROGRAMS}{os.pathsep}{box.env['PATH']}", "EXTENSIONS_GALLERY": "{}"}
    env["TMPDIR"] = str(box.home)
    # They get the PATH of a login shell.
    (box.home / ".profile").write_text(f"export PATH={shlex.quote(env['PATH'])}\n")
    extension = PROJECT / "editors/vscode/git-agentnote.vsix"
    subprocess.run(["code-server", "--install-extension", extension], env=env, check=True, capture_output=True)
    options = "--auth none --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check --disable-workspace-trust"
    log = box.home / "code-server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            ["code-server", *options.split()], env=env, stdout=output, stderr=output, start_new_session=True
        )
    try:
        wait_for(lambda: "listening on http" in log.read_text(), log.read_text)
        yield log.read_text().split("listening on ")[1].split()[0]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextmanager
def vs_code(box: Sandbox, path: str, settings: dict[str, object] | None = None, scale: int = 1) -> Iterator[VsCode]:
    expect.set_options(timeout=PATIENCE * 1000)
    with code_server(box, settings or {}) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=which("chromium") or which("google-chrome"))
        page = browser.new_page(viewport={"width": 1400, "height": 800}, device_scale_factor=scale)
        page.set_default_timeout(PATIENCE * 1000)
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.goto(f"{address}?folder={box.root}")
        editor = VsCode(page)
        editor.open(path)
        yield editor
        browser.close()
