"""Has Copilot CLI and OpenCode play the rig's interactive scenarios, wherever they have the feature."""

import os
from dataclasses import replace
from pathlib import Path

from anthropic_agents import Copilot, OpenCode
from rig.agent import Agent, merge_json
from rig.interactive.model import Hold
from rig.interactive.scenario import scenario
from rig.interactive.scenarios import commands, people, private, prompts, reasons, turns
from rig.interactive.session import Session
from rig.interactive.tui import Mode, Tui
from rig.script import Tool, Write


def program(agent: Agent, pattern: str) -> str:
    """These two are installed beside the other tools of the checks, and not with the rig's own agents."""
    return type(agent)(replace(agent.setup, clis=Path(os.environ["TOOLS"]))).installed(pattern)


class CopilotTui(Tui):
    api = Copilot
    ready = "/ commands"
    busy = "esc interrupt"
    interrupted = "cancelled"
    interrupt_keys = ("Escape", "Escape")
    approve = "1. Yes"

    def prepare(self) -> dict[str, str]:
        merge_json(self.setup.home / ".copilot/config.json", {"trustedFolders": [str(self.setup.repo)]})
        return {}

    def command(self, mode: Mode) -> list[str]:
        flags = {"allow": ["--allow-all"], "ask": [], "plan": ["--allow-all", "--plan"]}
        return [program(self.agent, "@github/copilot-*/copilot"), *flags[mode]]


class OpenCodeTui(Tui):
    api = OpenCode
    ready = "ctrl+p commands"
    busy = "esc interrupt"
    interrupted = "interrupted"
    interrupt_keys = ("Escape", "Escape")
    approve = "Allow once"

    def command(self, mode: Mode) -> list[str]:
        return [program(self.agent, "opencode-*/bin/opencode"), "--model", f"anthropic/{self.setup.model}"]


for play in (
    turns.plain_turn_is_recorded,
    turns.parallel_calls_all_keep_their_lines,
    turns.tokens_are_what_the_model_reported,
    commands.esc_during_a_command_keeps_its_lines,
    prompts.subagents_lines_have_the_persons_prompt,
):
    scenario("copilot", "opencode")(play)
scenario("opencode")(turns.pasted_text_has_no_wrapper)
scenario("copilot", mode="ask")(people.save_during_a_permission_dialog_stays_the_persons)


@scenario("copilot")
def pasted_text_has_no_wrapper(s: Session) -> None:
    """The rig waits for a label that this CLI words differently."""
    see = s.terminal.screen
    s.terminal.screen = lambda: see().replace("[Paste #", "[Pasted #")
    turns.pasted_text_has_no_wrapper(s)


@scenario("copilot", "opencode")
def message_during_a_command_loses_nothing(s: Session) -> None:
    """These two take the message into the turn, and fire no hook that the rig could wait for."""
    message, reply, thinking = "and keep the output short", "The tests pass.", Hold()
    s.start()
    s.begin(commands.PROMPT, s.lasting(commands.GENERATE, then="echo DONE = 1 > done.py"), thinking, reply)
    s.wait_for_file("client.py", commands.CODE)
    s.terminal.enter(message)
    s.terminal.see("QUEUED" if s.agent == "opencode" else f"❯ {message}")
    s.release()
    s.wait_for_file("done.py", "DONE = 1\n")
    thinking.released.set()
    s.finish(reply)
    s.require("the model got the message", s.model.heard(message))
    s.project.commit()
    s.judge.prompted_by_one_of("client.py", commands.CODE, commands.PROMPT)
    s.judge.prompted_by_one_of("done.py", "DONE = 1\n", commands.PROMPT)
    s.judge.in_note(message)


@scenario("copilot", "opencode")
def answer_to_a_question_is_in_the_note(s: Session) -> None:
    form = {"properties": {"store": {"type": "string", "title": "Store"}}}
    question = {
        "copilot": Tool("ask_user", {"message": reasons.QUESTION["question"], "requestedSchema": form}),
        "opencode": Tool("question", {"questions": [reasons.QUESTION | {"options": reasons.OPTIONS}]}),
    }
    s.start()
    s.begin(reasons.PROMPT, question[s.agent], Write("cache.py", reasons.CODE), reasons.REPLY)
    s.terminal.see(reasons.QUESTION["question"])
    if s.agent == "opencode":
        s.terminal.see("Type your own answer")
        s.terminal.press("Down", "Down", "Enter")
    s.terminal.enter(reasons.REASON)
    reasons.commit_and_expect_the_reason(s)


@scenario("copilot", mode="ask")
def reason_for_refusing_a_tool_is_in_the_note(s: Session) -> None:
    s.start()
    s.begin(reasons.PROMPT, Write("cache.py", "import redis\n"), Write("cache.py", reasons.CODE), reasons.REPLY)
    s.terminal.point_at("No, and tell")
    s.terminal.enter(reasons.REASON)
    s.terminal.see("import sqlite3")
    s.terminal.choose(s.tui.approve)
    reasons.commit_and_expect_the_reason(s)


@scenario("copilot", mode="plan")
def approved_plan_is_in_the_note(s: Session) -> None:
    plan = "Keep the cache in one SQLite file."
    s.start()
    proposal = Tool("exit_plan_mode", {"summary": plan, "actions": ["interactive"], "recommendedAction": "interactive"})
    s.begin(reasons.PROMPT, proposal, Write("cache.py", reasons.CODE), reasons.REPLY)
    s.terminal.choose("Accept plan")
    s.finish(reasons.REPLY)
    s.project.commit()
    s.judge.agents("cache.py", reasons.CODE)
    s.judge.in_note(plan)


@scenario("opencode")
def shell_output_of_a_custom_command_is_on_no_remote(s: Session) -> None:
    s.project.write("failures.log", f"{private.PRIVATE}\n")
    s.project.write(".opencode/commands/mend.md", "The log says: !`cat failures.log` Mend $ARGUMENTS\n")
    s.start()
    s.model.will(Write("importer.py", private.CODE), "The importer is fixed.")
    s.terminal.type("/mend")
    s.terminal.press("Enter")  # This picks the command from a list.
    s.terminal.enter("the importer")
    s.finish("The importer is fixed.")
    s.project.commit("importer.py")
    s.project.push()
    s.judge.prompted("importer.py", private.CODE, "/mend the importer")
    s.judge.remote(has="The importer is fixed.", lacks=private.PRIVATE)
    s.require("the model got the output", s.model.heard(private.PRIVATE))
