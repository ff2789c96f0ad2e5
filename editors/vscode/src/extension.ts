/** The extension's commands, and the life of its server. All answers come from `git-agentnote lsp`. */

import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { CONVERSATION, EVOLUTION, problemWith, startServer } from "./server";
import { View } from "./view";

const HOW_TO_INSTALL =
  "Install it with the installer of a release, or with `cargo install --path . --locked` in its source. If it is not on PATH, set agentnote.path.";

let running: { client: LanguageClient; view: View } | undefined;
/** The latest restart. Each waits for the one before, or two servers would run. */
let restarted: Promise<void> = Promise.resolve();

export function activate(context: vscode.ExtensionContext): Promise<void> {
  context.subscriptions.push(
    vscode.commands.registerTextEditorCommand("agentnote.openConversation", (editor) => openPage(CONVERSATION, editor)),
    vscode.commands.registerTextEditorCommand("agentnote.openEvolution", (editor) => openPage(EVOLUTION, editor)),
    vscode.commands.registerCommand("agentnote.restart", restart),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("agentnote.path")) {
        void restart();
      }
    }),
  );
  return restart();
}

export async function deactivate(): Promise<void> {
  const stopped = running;
  running = undefined;
  stopped?.view.dispose();
  if (stopped?.client.needsStop()) {
    await stopped.client.dispose();
  }
}

function restart(): Promise<void> {
  restarted = restarted
    .then(deactivate)
    .then(start)
    .catch((error: unknown) => {
      void vscode.window.showErrorMessage(`The server did not start: ${error}`);
    });
  return restarted;
}

async function start(): Promise<void> {
  const program = vscode.workspace.getConfiguration("agentnote").get<string>("path") || "git-agentnote";
  const problem = await problemWith(program);
  if (problem !== undefined) {
    void offerHelp(problem);
    return;
  }
  const client = await startServer(program);
  running = { client, view: new View(client) };
}

async function offerHelp(problem: string): Promise<void> {
  const choice = await vscode.window.showWarningMessage(`${problem} ${HOW_TO_INSTALL}`, "Try Again", "Open Setting");
  if (choice === "Try Again") {
    await restart();
  } else if (choice === "Open Setting") {
    await vscode.commands.executeCommand("workbench.action.openSettings", "agentnote.path");
  }
}

/** Has the server open a page about the selected lines. */
function openPage(command: string, { document, selection }: vscode.TextEditor): void {
  if (running === undefined) {
    void restart();
    return;
  }
  const { start, end } = selection;
  // A selection of whole lines ends at the start of the next.
  const after = end.character === 0 && end.line > start.line ? end.line : end.line + 1;
  void vscode.commands.executeCommand(command, document.uri.toString(), start.line, after);
}
