"""A repository with its own HOME, and the program on PATH."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

PROJECT = Path(__file__).resolve().parents[2]


class Sandbox:
    """Each line that a check writes holds `by_TAG`: `me` for a person, and else the first word of the prompt."""

    def __init__(self, folder: Path) -> None:
        self.home = folder / "home"
        self.root = folder / "work" / "repo"
        self.timeout = 120
        self.home.mkdir()
        self.root.mkdir(parents=True)
        programs = [Path(os.environ["AGENTNOTE_BIN"]).resolve().parent, Path(os.environ["TOOLS"], "node_modules/.bin")]
        path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
        self.env = {"HOME": str(self.home), "PATH": path, "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}
        self.sh("git config --global user.name Ada && git config --global user.email ada@example.com")

    def attempt(self, script: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            script,
            shell=True,
            cwd=self.root,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
            timeout=self.timeout,
        )

    def sh(self, script: str) -> str:
        done = self.attempt(script)
        assert done.returncode == 0, f"{script}: {done.stdout}{done.stderr}"
        return done.stdout

    def json(self, args: str) -> Any:
        return json.loads(self.attempt(f"git agentnote {args} --json").stdout)

    def append(self, path: str, text: str) -> None:
        with (self.root / path).open("a") as file:
            file.write(text)

    def send(self, **fields: object) -> None:
        """Sends an event as the generic agent."""
        event = json.dumps({"v": 1, "session_id": "s", **fields})
        self.sh(f"printf %s {shlex.quote(event)} | git-agentnote hook --agent generic")

    @contextmanager
    def running(self, args: str) -> Iterator[IO[str]]:
        """Runs the program meanwhile, and gives all that it prints."""
        argv = [os.environ["AGENTNOTE_BIN"], *args.split()]
        with subprocess.Popen(
            argv, cwd=self.root, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            try:
                assert process.stdout
                yield process.stdout
            finally:
                process.kill()

    def check(self, path: str, *tags: str) -> None:
        """`path` has lines of each of `tags`, and `blame-why` gives every line to its author."""
        lines = (self.root / path).read_text().splitlines()
        expected = [line.partition("by_")[2].split("_")[0] if "// by_" in line else "me" for line in lines]
        seen = []
        for part in self.json(f"blame-why {path}")["ranges"]:
            tag = part["interactions"][0]["prompt"].split()[0] if part["by_ai"] else "me"
            seen += [tag] * (part["end"] - part["start"] + 1)
        assert seen == expected, [row for row in zip(lines, seen, expected, strict=True) if row[1] != row[2]]
        assert set(tags) <= set(seen)
        assert self.json("status")["errors"] == []
