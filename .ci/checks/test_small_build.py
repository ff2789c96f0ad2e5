"""The program as `--no-default-features` builds it, with no second program beside it."""

import os
from pathlib import Path

from sandbox import Sandbox


def test_it_records_explains_syncs_and_forgets(box: Sandbox) -> None:
    others = [folder for folder in box.env["PATH"].split(os.pathsep) if not Path(folder, "git-agentnote").exists()]
    box.env["PATH"] = os.pathsep.join([str(Path(os.environ["AGENTNOTE_SMALL_BIN"]).parent), *others])
    box.sh("git init -q -b main && git init -q --bare ../remote.git && git remote add origin ../remote.git")
    box.sh("git agentnote init --agent generic --no-action")
    box.send(event="prompt", text="one for Northwind")
    box.send(event="edit", path="app.js", before="", after="run() // by_one\n")
    box.append("app.js", "run() // by_one\n")
    box.sh("git add -A && git commit -qm Work && git push -q --no-verify origin main")
    box.check("app.js", "one")

    shared = "git -C ../remote.git notes --ref=agentnote show main"
    assert "Northwind" in box.sh(f"git agentnote sync && {shared}")
    box.sh("git agentnote forget HEAD && git agentnote sync")
    assert "Northwind" not in box.sh(shared)
    assert "needs a build with the `full` feature" in box.attempt("git agentnote dashboard").stderr
