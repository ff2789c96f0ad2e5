// Written by git-agentnote, which `git agentnote init` updates and `git agentnote deinit` removes.
// It sends OpenCode's events to `git-agentnote hook --agent opencode`, and does nothing where that is not installed.

import { spawnSync } from "node:child_process";

type Tokens = { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
type Part = {
  id: string;
  type: string;
  sessionID: string;
  messageID: string;
  text?: string;
  synthetic?: boolean;
  tokens?: Tokens;
  tool?: string;
  state?: { error?: string };
};
type Info = { id: string; parentID?: string; role?: string; sessionID?: string; error?: { name: string } };
type Properties = { sessionID?: string; info?: Info; part?: Part; status?: { type: string }; error?: { name: string } };
type Event = { type: string; properties: Properties };
type Call = { tool: string; sessionID: string; callID: string };
type Turn = { id?: string; model?: string; error?: string; responses: Set<string>; parts: Map<string, Part> };
type Result = { metadata?: { exit?: number; answers?: string[][] } };

// Any other tool is sent, so that an edit tool which is new does not go unnoticed.
const READERS = new Set(["read", "grep", "glob", "list", "lsp", "webfetch", "websearch", "todowrite", "skill", "task"]);
const REFUSAL = "with the following feedback:";

export const AgentNote = async ({ directory }: { directory: string }): Promise<object> => {
  // The project's copy of this plugin and the user's are both loaded, and one is enough.
  const loaded = globalThis as { agentnote?: Set<string> };
  loaded.agentnote ??= new Set();
  if (loaded.agentnote.has(directory)) return {};
  loaded.agentnote.add(directory);

  const parents = new Map<string, string>();
  const turns = new Map<string, Turn>();
  const calls = new Map<string, unknown>();
  const prompted = new Set<string>();
  const typedCommands = new Map<string, string>();

  const root = (session: string): string => {
    const parent = parents.get(session);
    return parent ? root(parent) : session;
  };

  // Synchronous: the next edit must not start, nor `opencode run` exit, before the event is stored.
  const send = (event: string, session: string, fields: object): void => {
    const subagent = parents.has(session) ? session : undefined;
    const turn = turns.get(session);
    const common = { event, session_id: root(session), turn_id: turn?.id, subagent, cwd: directory, model: turn?.model };
    try {
      const input = JSON.stringify({ ...common, ...fields });
      spawnSync("git-agentnote", ["hook", "--agent", "opencode"], { input, stdio: ["pipe", "ignore", "ignore"] });
    } catch {
      // A throw here would stop the tool.
    }
  };

  const textOf = (parts: Part[], gap: string): string =>
    parts.flatMap((part) => (part.type === "text" && part.text && !part.synthetic ? [part.text] : [])).join(gap);

  const endTurn = (session: string): void => {
    const turn = turns.get(session);
    if (!turn) return;
    const parts = [...turn.parts.values()].filter((part) => turn.responses.has(part.messageID));
    const sum = (count: (tokens: Tokens) => number): number =>
      parts.reduce((total, part) => total + (part.tokens ? count(part.tokens) : 0), 0);
    const usage = {
      input: sum((tokens) => tokens.input),
      output: sum((tokens) => tokens.output + tokens.reasoning),
      cache_read: sum((tokens) => tokens.cache.read),
      cache_write: sum((tokens) => tokens.cache.write),
    };
    send("idle", session, { text: textOf(parts, "\n\n"), usage, error: turn.error });
    turns.delete(session);
  };

  return {
    "chat.message": async (
      { sessionID, model }: { sessionID: string; model?: { modelID: string } },
      { message, parts }: { message?: Info; parts: Part[] },
    ): Promise<void> => {
      // A message that is typed before the session is idle joins the turn.
      if (!turns.has(sessionID)) {
        turns.set(sessionID, { id: message?.id, model: model?.modelID, responses: new Set(), parts: new Map() });
      }
      prompted.add(root(sessionID));
      send("prompt", sessionID, { text: typedCommands.get(sessionID) ?? textOf(parts, "\n") });
      typedCommands.delete(sessionID);
    },
    // The message of a custom command is its template, with the output of the shell commands in that.
    "command.execute.before": async (typed: { command: string; sessionID: string; arguments?: string }): Promise<void> => {
      typedCommands.set(typed.sessionID, `/${typed.command} ${typed.arguments ?? ""}`.trim());
    },
    "tool.execute.before": async ({ tool, sessionID, callID }: Call, { args }: { args: unknown }): Promise<void> => {
      if (READERS.has(tool)) return;
      calls.set(callID, args);
      send("before", sessionID, { tool, call_id: callID, args });
    },
    "tool.execute.after": async ({ tool, sessionID, callID }: Call, result?: Result): Promise<void> => {
      const args = calls.get(callID);
      const { exit, answers } = result?.metadata ?? {};
      if (calls.delete(callID)) send("after", sessionID, { tool, call_id: callID, args, exit, answers });
    },
    // Tells a git hook whose command it runs under.
    "shell.env": async ({ sessionID }: { sessionID?: string }, { env }: { env: Record<string, string> }): Promise<void> => {
      if (sessionID) env.AGENTNOTE_SESSION_ID = root(sessionID);
    },
    event: async ({ event: { type, properties } }: { event: Event }): Promise<void> => {
      const { info, part, status, sessionID } = properties;
      if (type === "session.created" && info?.parentID) parents.set(info.id, info.parentID);
      if (type === "message.updated" && info?.role === "assistant") {
        for (const turn of turns.values()) turn.responses.add(info.id);
        const turn = turns.get(info.sessionID ?? "");
        if (turn) turn.error = info.error?.name;
      }
      if (type === "session.error") {
        const turn = turns.get(sessionID ?? "");
        if (turn) turn.error = properties.error?.name;
      }
      if (type === "message.part.updated" && part?.state?.error?.includes(REFUSAL)) {
        send("refused", part.sessionID, { tool: part.tool, text: part.state.error.split(REFUSAL)[1] });
      }
      if (type === "message.part.updated" && part && part.type !== "tool") turns.get(part.sessionID)?.parts.set(part.id, part);
      if (type === "session.status" && status?.type === "idle" && sessionID) endTurn(sessionID);
      if (type === "server.instance.disposed") {
        for (const session of prompted) send("end", session, {});
        loaded.agentnote?.delete(directory);
      }
    },
  };
};
