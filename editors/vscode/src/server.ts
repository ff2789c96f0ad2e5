/** Finds and starts `git-agentnote lsp`. */

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { type ClientCapabilities, LanguageClient, type Middleware } from "vscode-languageclient/node";

/** The server's commands. Each takes a document, a first line, and the line after the last. */
export const CONVERSATION = "agentnote.conversation";
export const EVOLUTION = "agentnote.evolution";

const HIDE_HOVER = "editor.action.hideHover";

/** Windows looks for a program in the current folder first, so that must be no repository. */
const OPTIONS = { cwd: homedir() };

/** Says what is wrong with `program`, if it cannot serve. */
export async function problemWith(program: string): Promise<string | undefined> {
  try {
    await promisify(execFile)(program, ["lsp", "--help"], OPTIONS);
    return undefined;
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    return isMissing ? `The program ${program} was not found.` : `${program} cannot serve an editor: ${error}`;
  }
}

/** Our own links go in a text of their own, so that the one with the prompt stays untrusted. */
function links(document: vscode.TextDocument, line: number): vscode.MarkdownString {
  const query = encodeURIComponent(JSON.stringify([document.uri.toString(), line, line + 1]));
  const text = new vscode.MarkdownString(
    `[Conversation](<command:${CONVERSATION}?${query}> "Open the whole conversation") · ` +
      `[Evolution](<command:${EVOLUTION}?${query}> "Open each change to this line")`,
  );
  text.isTrusted = { enabledCommands: [CONVERSATION, EVOLUTION] };
  return text;
}

const middleware: Middleware = {
  async provideHover(document, position, token, next) {
    if (!vscode.workspace.getConfiguration("agentnote").get("hover", true)) {
      return undefined;
    }
    const hover = await next(document, position, token);
    hover?.contents.push(links(document, position.line));
    return hover;
  },
  window: {
    /** A page opens beside the code that it is about. */
    async showDocument({ uri, selection }) {
      // The hover whose link was clicked would cover it. Older editors lack the command.
      if ((await vscode.commands.getCommands()).includes(HIDE_HOVER)) {
        await vscode.commands.executeCommand(HIDE_HOVER);
      }
      const line = selection?.start.line ?? 0;
      const at = new vscode.Range(line, 0, line, 0);
      const options = { viewColumn: vscode.ViewColumn.Beside, preview: true, selection: at };
      const editor = await vscode.window.showTextDocument(vscode.Uri.parse(uri), options);
      editor.revealRange(at, vscode.TextEditorRevealType.AtTop);
      return { success: true };
    },
  },
};

/** Starts the server. */
export async function startServer(program: string): Promise<LanguageClient> {
  const client = new LanguageClient(
    "agentnote",
    "Agentnote",
    { command: program, args: ["lsp"], options: OPTIONS },
    {
      documentSelector: [{ scheme: "file" }],
      // The painter draws the labels, more quietly than inlay hints are.
      initializationOptions: { labels: false },
      middleware,
    },
  );
  client.registerFeature({
    fillClientCapabilities(capabilities: ClientCapabilities): void {
      capabilities.experimental = { agentnoteRuns: true };
    },
    initialize(): void {},
    getState: () => ({ kind: "static" }),
    clear(): void {},
  });
  await client.start();
  return client;
}
