"""Copilot CLI and OpenCode for the rig. Both can talk to a model through Anthropic's API."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from rig.agent import DUMMY_KEY, Call
from rig.claude import Claude
from rig.script import Json, Replace, Shell, Step, Subagent, Tool, Write


class Copilot(Claude):
    name = "copilot"

    def prepare(self, model_url: str) -> dict[str, str]:
        return {
            "COPILOT_PROVIDER_BASE_URL": model_url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": self.setup.model,
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true",
        }

    def command(self, session: str | None) -> list[str]:
        program = [self.installed("@github/copilot-*/copilot"), "--allow-all", "--output-format", "json"]
        return ["sh", "-c", 'exec "$@" -p "$(cat)"', "sh", *program, *([f"--resume={session}"] if session else [])]

    def session_id(self, printed: list[Json]) -> str | None:
        return next((line["sessionId"] for line in printed if line.get("type") == "result"), None)

    def transcript(self, session: str) -> Path | None:
        return next(self.setup.home.glob(f".copilot/session-state/{session}/events.jsonl"), None)

    def calls(self, step: Step) -> Iterator[Call]:
        match step:
            case Write(name, content):
                yield Call("create", {"path": str(self.setup.repo / name), "file_text": content})
            case Replace(name, old, new):
                yield Call("edit", {"path": str(self.setup.repo / name), "old_str": old, "new_str": new})
            case Shell(command):
                yield Call("bash", {"command": command, "description": "Run a command"})
            case Subagent(turn, background=False):
                task = {"description": "Delegated task", "prompt": turn.prompt}
                yield Call("task", task | {"agent_type": "general-purpose", "name": "delegated", "mode": "sync"})
            case Tool(name, arguments):
                yield Call(name, arguments)
            case _:
                raise self.unsupported(step)


class OpenCode(Claude):
    name = "opencode"

    def prepare(self, model_url: str) -> dict[str, str]:
        options = {"baseURL": f"{model_url}/v1", "apiKey": DUMMY_KEY}
        config = {"provider": {"anthropic": {"options": options}}, "permission": "allow", "snapshot": False}
        switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "PWD": os.fspath(self.setup.repo),
            "npm_config_offline": "true",
            **{f"OPENCODE_DISABLE_{switch}": "1" for switch in switches},
        }

    def command(self, session: str | None) -> list[str]:
        program = [self.installed("opencode-*/bin/opencode"), "run", "--format", "json"]
        return [*program, "--model", f"anthropic/{self.setup.model}", *(["--session", session] if session else [])]

    def session_id(self, printed: list[Json]) -> str | None:
        return next((line["sessionID"] for line in printed if "sessionID" in line), None)

    def transcript(self, session: str) -> Path | None:
        return None

    def calls(self, step: Step) -> Iterator[Call]:
        match step:
            case Write(name, content):
                yield Call("write", {"filePath": str(self.setup.repo / name), "content": content})
            case Replace(name, old, new):
                yield Call("read", {"filePath": str(self.setup.repo / name)})
                yield Call("edit", {"filePath": str(self.setup.repo / name), "oldString": old, "newString": new})
            case Shell(command):
                yield Call("bash", {"command": command, "description": "Run a command"})
            case Subagent(turn, background=False):
                yield Call("task", {"description": "Delegated task", "prompt": turn.prompt, "subagent_type": "general"})
            case Tool(name, arguments):
                yield Call(name, arguments)
            case _:
                raise self.unsupported(step)
