"""Makes the interactive rig's `git push` wait until the notes have followed it.

Notes leave after git has ended, and the rig looks at the remote at once. Without this file as `--extra`, its check
that the shared text arrived is a race, and its check that private text did not could pass too early.
"""

import subprocess

from rig.interactive.project import Project


def push(self: Project) -> None:
    """Pushes `main`. The process that sends the notes inherits a spare copy of the output, which is read to its end."""
    command = ["sh", "-c", "git push -q origin main 9>&1"]
    subprocess.run(command, cwd=self.path, env=self.env, capture_output=True, timeout=60, check=True)


Project.push = push
