/** Keeps the visible editors painted with what the server says. */

import * as vscode from "vscode";
import { type LanguageClient, LSPErrorCodes, ResponseError } from "vscode-languageclient/node";
import { Painter } from "./painter";
import type { Run } from "./runs";

/** How long typing must pause before the server is asked again, in milliseconds. */
const PAUSE = 200;

/** The runs of one version of a document. */
interface Known {
  version: number;
  runs: Run[];
}

/** Follows the editors until it is disposed of. */
export class View implements vscode.Disposable {
  private readonly painter = new Painter();
  private readonly known = new WeakMap<vscode.TextDocument, Known>();
  private readonly subscriptions: vscode.Disposable[];
  private timer: NodeJS.Timeout | undefined;
  private requests = new vscode.CancellationTokenSource();

  constructor(private readonly client: LanguageClient) {
    this.subscriptions = [
      this.painter,
      client.onNotification("agentnote/runsChanged", () => this.refreshSoon()),
      vscode.workspace.onDidChangeTextDocument((event) => this.edited(event)),
      vscode.window.onDidChangeVisibleTextEditors(() => this.refresh()),
      vscode.window.onDidChangeActiveTextEditor(() => this.paintAll()),
      vscode.window.onDidChangeTextEditorSelection((event) => this.paintText(event.textEditor)),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("agentnote")) {
          this.paintAll();
        }
      }),
    ];
    this.refresh();
  }

  private edited({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length === 0) {
      return;
    }
    for (const editor of visibleFiles()) {
      if (editor.document === document) {
        this.painter.hideCurrentLine(editor);
        this.refreshSoon();
      }
    }
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refresh(), PAUSE);
  }

  /** Asks about the visible documents, and no longer about those that were. */
  private refresh(): void {
    this.requests.cancel();
    this.requests = new vscode.CancellationTokenSource();
    for (const document of new Set(visibleFiles().map((editor) => editor.document))) {
      void this.load(document, this.requests.token);
    }
  }

  private async load(document: vscode.TextDocument, token: vscode.CancellationToken): Promise<void> {
    const { version } = document;
    const textDocument = this.client.code2ProtocolConverter.asTextDocumentIdentifier(document);
    try {
      const runs = await this.client.sendRequest<Run[]>("agentnote/runs", { textDocument }, token);
      if (!token.isCancellationRequested) {
        this.known.set(document, { version, runs });
        this.paintAll();
      }
    } catch (error) {
      // Whatever cancelled it asks again.
      const isModified = error instanceof ResponseError && error.code === LSPErrorCodes.ContentModified;
      if (!isModified && !token.isCancellationRequested) {
        this.client.error(`Cannot explain ${document.fileName}`, error, false);
      }
    }
  }

  /** The runs of the editor's present text, if they have come. */
  private runsOf({ document }: vscode.TextEditor): Run[] | undefined {
    const known = this.known.get(document);
    return known?.version === document.version ? known.runs : undefined;
  }

  private paintAll(): void {
    for (const editor of visibleFiles()) {
      const runs = this.runsOf(editor);
      if (runs) {
        this.painter.paintGutter(editor, runs);
        this.painter.paintText(editor, runs);
      }
    }
  }

  private paintText(editor: vscode.TextEditor): void {
    const runs = this.runsOf(editor);
    if (runs) {
      this.painter.paintText(editor, runs);
    }
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.requests.cancel();
    vscode.Disposable.from(...this.subscriptions).dispose();
  }
}

function visibleFiles(): vscode.TextEditor[] {
  return vscode.window.visibleTextEditors.filter((editor) => editor.document.uri.scheme === "file");
}
