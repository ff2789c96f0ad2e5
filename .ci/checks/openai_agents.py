"""Pi, Qwen Code and Cline for the rig. All can talk to a model through OpenAI's chat completions."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rig.agent import DUMMY_KEY, Agent, Answer, Call, Response, merge_json
from rig.script import Json, Replace, Shell, Step, Subagent, Tool, Usage, Write


class ChatCompletions(Agent):
    default_model = "scripted-model"

    def node(self, script: str) -> list[str]:
        """These agents need a newer Node than the rig's own."""
        return [os.environ["NEW_NODE"], self.installed(script)]

    def is_generation(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def opening(self, request: Json) -> str | None:
        if not request.get("tools"):
            return None
        return json.dumps([message["content"] for message in request["messages"] if message["role"] == "user"][:2])

    def counted(self, usage: Usage) -> Usage:
        return replace(usage, cache_write=0, reasoning=0)

    def respond(self, path: str, request: Json, answer: Answer) -> Response:
        calls = [
            {
                "index": index,
                "id": f"call_{name}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.input)},
            }
            for index, (name, call) in enumerate(answer.calls().items())
        ]
        message: Json = {"role": "assistant"} | ({"tool_calls": calls} if calls else {"content": answer.content})
        sent = answer.usage.input + answer.usage.cache_read
        usage = {
            "prompt_tokens": sent,
            "prompt_tokens_details": {"cached_tokens": answer.usage.cache_read},
            "completion_tokens": answer.usage.output,
            "total_tokens": sent + answer.usage.output,
        }
        common = {"id": f"chatcmpl-{answer.id}", "created": 0, "model": request["model"]}
        end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        if not request.get("stream"):
            return Response.json(common | {"choices": [end | {"message": message}], "usage": usage})
        chunks: list[Json] = [
            {"choices": [{"index": 0, "delta": message}]},
            {"choices": [end | {"delta": {}}], "usage": usage},
        ]
        events = Response.events([common | {"object": "chat.completion.chunk"} | chunk for chunk in chunks])
        return replace(events, body=events.body + b"data: [DONE]\n\n")


def with_prompt(*command: str) -> list[str]:
    """The rig gives the prompt on standard input, and these take it as their last argument."""
    return ["sh", "-c", 'prompt=$(cat); exec "$@" "$prompt" </dev/null', "sh", *command]


class Pi(ChatCompletions):
    name = "pi"

    def prepare(self, model_url: str) -> dict[str, str]:
        provider = {"baseUrl": f"{model_url}/v1", "api": "openai-completions", "apiKey": DUMMY_KEY}
        models = {"providers": {"scripted": provider | {"models": [{"id": self.setup.model}]}}}
        merge_json(self.setup.home / ".pi/agent/models.json", models)
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def command(self, session: str | None) -> list[str]:
        model = ["--provider", "scripted", "--model", self.setup.model]
        resume = ["--session", session] if session else []
        return with_prompt(*self.node(".bin/pi"), "--approve", *model, *resume, "--mode", "json", "-p")

    def session_id(self, printed: list[Json]) -> str | None:
        return next((line["id"] for line in printed if line.get("type") == "session"), None)

    def transcript(self, session: str) -> Path | None:
        return next(self.setup.home.glob(f".pi/agent/sessions/*/*{session}.jsonl"), None)

    def calls(self, step: Step) -> Iterator[Call]:
        match step:
            case Write(name, content):
                yield Call("write", {"path": name, "content": content})
            case Replace(name, old, new):
                yield Call("edit", {"path": name, "edits": [{"oldText": old, "newText": new}]})
            case Shell(command):
                yield Call("bash", {"command": command})
            case Tool(name, arguments):
                yield Call(name, arguments)
            case _:
                raise self.unsupported(step)


class Qwen(ChatCompletions):
    name = "qwen"

    def prepare(self, model_url: str) -> dict[str, str]:
        # Its own memory asks the model after each turn, in requests that look like the conversation's.
        quiet = {"privacy": {"usageStatisticsEnabled": False}, "memory": {"enableManagedAutoMemory": False}}
        merge_json(self.setup.home / ".qwen/settings.json", quiet)
        return {"OPENAI_BASE_URL": f"{model_url}/v1", "OPENAI_API_KEY": DUMMY_KEY, "OPENAI_MODEL": self.setup.model}

    def command(self, session: str | None) -> list[str]:
        flags = ["--auth-type", "openai", "--yolo", "--output-format", "stream-json"]
        return with_prompt(*self.node(".bin/qwen"), *flags, *(["--resume", session] if session else []), "-p")

    def session_id(self, printed: list[Json]) -> str | None:
        return next((line["session_id"] for line in printed if line.get("type") == "result"), None)

    def transcript(self, session: str) -> Path | None:
        return next(self.setup.home.glob(f".qwen/projects/*/chats/{session}.jsonl"), None)

    def calls(self, step: Step) -> Iterator[Call]:
        match step:
            case Write(name, content):
                yield Call("write_file", {"file_path": str(self.setup.repo / name), "content": content})
            case Replace(name, old, new):
                path = {"file_path": str(self.setup.repo / name)}
                yield Call("read_file", path)
                yield Call("edit", path | {"old_string": old, "new_string": new})
            case Shell(command):
                yield Call("run_shell_command", {"command": command, "is_background": False})
            case Subagent(turn, background):
                task = {"description": "Delegated task", "prompt": turn.prompt, "subagent_type": "general-purpose"}
                yield Call("agent", task | {"run_in_background": background})
            case Tool(name, arguments):
                yield Call(name, arguments)
            case _:
                raise self.unsupported(step)


class Cline(ChatCompletions):
    name = "cline"

    def prepare(self, model_url: str) -> dict[str, str]:
        self.url = f"{model_url}/v1"
        return {"CLINE_TELEMETRY_DISABLED": "1", "CLINE_NO_AUTO_UPDATE": "1"}

    def command(self, session: str | None) -> list[str]:
        program = self.installed("@cline/cli-*/bin/cline")
        auth = [program, "auth", "-p", "openai-compatible", "-k", DUMMY_KEY, "-m", self.setup.model, "-b", self.url]
        run = with_prompt(program, "--act", "--auto-approve", "true", *(["--id", session] if session else []))
        return ["sh", "-c", f'{shlex.join(auth)} </dev/null >/dev/null && exec "$@"', "sh", *run]

    def session_id(self, printed: list[Json]) -> str | None:
        sessions = self.setup.home.glob(".cline/data/sessions/*/*.messages.json")
        return max(sessions, key=lambda path: path.stat().st_mtime).parent.name

    def transcript(self, session: str) -> Path | None:
        return self.setup.home / f".cline/data/sessions/{session}/{session}.messages.json"

    def calls(self, step: Step) -> Iterator[Call]:
        match step:
            case Write(name, content):
                yield Call("editor", {"path": str(self.setup.repo / name), "new_text": content})
            case Replace(name, old, new):
                yield Call("editor", {"path": str(self.setup.repo / name), "old_text": old, "new_text": new})
            case Shell(command):
                yield Call("run_commands", {"commands": [command]})
            case Subagent(turn, background=False):
                yield Call("spawn_agent", {"systemPrompt": "Do the task.", "task": turn.prompt})
            case Tool(name, arguments):
                yield Call(name, arguments)
            case _:
                raise self.unsupported(step)
