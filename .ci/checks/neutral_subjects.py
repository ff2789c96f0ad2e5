"""Gives the commits of the conformance suite's `private` group a neutral subject.

The suite uses a turn's prompt as its commit's subject, and four scenarios then look for that prompt among the
remote's objects. Git itself has put it there, in the commit. With this file as `--extra` they find it only if a note
has leaked it.
"""

from suite.claude import Session
from suite.scenarios import private


def agent_commit(agent: Session, prompt: str, path: str, at: int, count: int = 3) -> str:
    """Commits some lines that the agent wrote for `prompt`."""
    with agent.prompt(prompt) as turn:
        turn.insert(path, at, count)
    return agent.project.commit("Add some lines")


private.agent_commit = agent_commit
