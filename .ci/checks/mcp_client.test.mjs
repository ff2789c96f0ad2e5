// Lists and calls every tool. The argument is the folder that the SDK is installed in.

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const require = createRequire(`${process.argv[2]}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "check", version: "1" });
await client.connect(new StdioClientTransport({ command: "git-agentnote", args: ["mcp"], env: process.env }));
const left = new Set((await client.listTools()).tools.map((tool) => tool.name));

async function call(name, input, expected) {
  const { isError, content } = await client.callTool({ name, arguments: input });
  assert.ok(!isError, content[0].text);
  assert.match(content[0].text, expected);
  left.delete(name);
  return content[0].text.match(expected);
}

await call("why", { path: "b.rs", line: 1 }, /Prompt: Retry uploads/);
await call("history", { path: "b.rs:1" }, /Prompt: Retry uploads/);
await call("show_commit", {}, /Prompt: Retry uploads/);
const [, id] = await call("remember", { text: "Backoff doubles", type: "decision" }, /memory (\w+)/);
await call("recall", { query: "backoff" }, /Backoff doubles/);
await call("memory_status", {}, /"warm":1/);
await call("forget", { id }, /Removed/);
await call("recall", { query: "backoff" }, /Nothing matches/);
await call("logbook_add", { title: "Retry", decision: ["In the client."], facts: ["It runs (src: b.rs:1)"] }, /journal\//);
assert.deepEqual([...left], []);
await client.close();
