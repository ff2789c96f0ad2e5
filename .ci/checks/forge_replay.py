"""The rig's `replay`, with a branch that a forge squashes and a clone that never had its commits.

It takes the arguments of `replay`, and needs the rig's `conformance` folder on PYTHONPATH.
"""

import json
import shutil
import sys

from suite.replay import command, modes
from suite.replay.episode import Episode

# The bytes of each note with its fingerprints, and without.
SIZES: list[tuple[int, int]] = []


def measure(note: str) -> None:
    parsed = json.loads(note)
    whole = len(json.dumps(parsed, separators=(",", ":")))
    parsed.pop("subject_print", None)
    parsed.pop("branch_print", None)
    for file in parsed["files"]:
        file.pop("prints", None)
    SIZES.append((whole, len(json.dumps(parsed, separators=(",", ":")))))


def squash_on_forge(episode: Episode) -> None:
    repo = episode.repo
    episode.git("switch", "-q", "-c", "work")
    for target in episode.targets:
        episode.write(target)
        episode.commit()
    for blob in repo.query("notes", "--ref=agentnote", "list").split()[::2]:
        measure(repo.query("cat-file", "blob", blob))
    # A forge lists the commits' messages by default, and can be set to give the title alone.
    messages = repo.query("log", "--reverse", "--format=* %B", "main..") if episode.random.random() < 0.5 else ""
    squash = repo.query("commit-tree", "-p", "main", "-m", f"Merge the work (#7)\n\n{messages}", "work^{tree}").strip()
    repo.query("update-ref", "refs/heads/main", squash)
    repo.query("symbolic-ref", "HEAD", "refs/heads/main")
    repo.query("branch", "-D", "work")
    repo.query("reflog", "expire", "--expire=all", "--all")
    repo.query("gc", "-q", "--prune=now")
    shutil.rmtree(repo.path / ".git/agentnote")


if __name__ == "__main__":
    modes.MODES.clear()
    modes.MODES["forge"] = squash_on_forge
    code = command.main()
    whole, bare = map(sum, zip(*SIZES, strict=True))
    print(f"{len(SIZES)} notes take {whole} bytes, and {bare} without fingerprints.")
    sys.exit(code)
