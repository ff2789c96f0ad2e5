// Written by git-agentnote, which `git agentnote init` updates and `git agentnote deinit` removes.
// It sends Pi's events to `git-agentnote hook --agent pi`, and does nothing where that is not installed.

import { spawnSync } from "node:child_process";

type Context = {
  cwd: string;
  model?: { id: string };
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined };
};
type Message = { role: string; content: string | { type: string; text?: string }[]; stopReason?: string };
type Event = {
  text?: string;
  prompt?: string;
  source?: string;
  streamingBehavior?: string;
  message?: Message;
  toolName?: string;
  toolCallId?: string;
  input?: object;
  isError?: boolean;
  structuredContent?: { exit_code?: number };
};
type Pi = { on(name: string, handler: (event: Event, context: Context) => object | undefined): void };

// Any other tool is sent, so that an edit tool which is new does not go unnoticed.
const READERS = new Set(["read", "grep", "find", "ls"]);

/** Synchronous: the next edit must not start before the event is stored. Returns what the hook printed. */
function send(event: string, context: Context, fields: object = {}): string {
  try {
    const input = JSON.stringify({
      hook_event_name: event,
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile(),
      cwd: context.cwd,
      model: context.model?.id,
      ...fields,
    });
    return spawnSync("git-agentnote", ["hook", "--agent", "pi"], { input, encoding: "utf8" }).stdout ?? "";
  } catch {
    // A throw here would stop the tool.
    return "";
  }
}

function textOf(message?: Message): string {
  const content = message?.content ?? "";
  return typeof content === "string" ? content : content.flatMap((part) => part.text ?? []).join("\n");
}

export default function agentNote(pi: Pi): void {
  // The project's copy of this extension and the user's may both be loaded, and only the last one speaks.
  const shared = globalThis as { agentnote?: Pi };
  shared.agentnote = pi;
  const on: Pi["on"] = (name, handler) =>
    pi.on(name, (event, context) => (shared.agentnote === pi ? handler(event, context) : undefined));

  // What was typed for the next turn, before templates and skills were expanded.
  let typed: string | undefined;
  const typedFollowUps: string[] = [];
  // The last response of the turn under way.
  let response: Message | undefined;
  let memories = "";

  const endTurn = (context: Context): undefined => {
    send("Stop", context, { last_assistant_message: textOf(response), stop_reason: response?.stopReason });
    response = undefined;
  };

  on("session_start", (_, context) => {
    memories = send("SessionStart", context);
    return undefined;
  });
  on("input", (event) => {
    // What an extension sends is no person's prompt.
    const text = event.source === "extension" ? "" : (event.text ?? "");
    if (event.streamingBehavior === "followUp") typedFollowUps.push(text);
    if (!event.streamingBehavior) typed = text;
    return undefined;
  });
  on("before_agent_start", (event, context) => {
    const printed = [memories, send("UserPromptSubmit", context, { prompt: typed ?? event.prompt })];
    typed = undefined;
    memories = "";
    const content = printed.flatMap((text) => (text ? JSON.parse(text).context : [])).join("\n\n");
    return content ? { message: { customType: "agentnote", content, display: false } } : undefined;
  });
  on("message_start", (event, context) => {
    // A message that waited for the end of a turn starts the next, with no other event.
    if (event.message?.role === "user" && response && response.stopReason !== "toolUse") {
      const delivered = textOf(event.message);
      endTurn(context);
      const isExpanded = typedFollowUps[0]?.startsWith("/");
      const first = typedFollowUps.shift();
      send("UserPromptSubmit", context, { prompt: isExpanded ? first : delivered });
    }
    return undefined;
  });
  on("message_end", (event) => {
    if (event.message?.role === "assistant") response = event.message;
    return undefined;
  });
  for (const [name, hook] of [
    ["tool_call", "PreToolUse"],
    ["tool_result", "PostToolUse"],
  ]) {
    on(name, (event, context) => {
      if (READERS.has(event.toolName ?? "")) return undefined;
      const call = { tool_name: event.toolName, tool_use_id: event.toolCallId, tool_input: event.input };
      send(hook, context, { ...call, is_error: event.isError, exit_code: event.structuredContent?.exit_code });
      return undefined;
    });
  }
  on("agent_end", (_, context) => {
    typedFollowUps.length = 0;
    return endTurn(context);
  });
  on("session_shutdown", (_, context) => {
    send("SessionEnd", context);
    return undefined;
  });
}
