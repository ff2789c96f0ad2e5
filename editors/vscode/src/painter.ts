/** Draws runs in an editor: the gutter, the labels and the prompt of the current line. */

import * as vscode from "vscode";
import { colourTurns, currentLineText, labelText, type Run } from "./runs";

/** Each reads on light and on dark. None is the red of a breakpoint. */
const COLOURS = ["#4c9be8", "#d9962b", "#a77be0", "#2fb5a3", "#dd6fa8", "#8aab3c"];
const UNSURE_COLOUR = "#8c8c8c";

/** A bar as high as a line, whatever the font. */
function gutterBar(stroke: string, dashes: string): vscode.TextEditorDecorationType {
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 18 18" preserveAspectRatio="none">
    <path d="M15 0v18" stroke="${stroke}" stroke-width="3" stroke-dasharray="${dashes}" opacity=".8"/></svg>`;
  return vscode.window.createTextEditorDecorationType({
    gutterIconPath: vscode.Uri.parse(`data:image/svg+xml;base64,${Buffer.from(svg).toString("base64")}`),
    gutterIconSize: "cover",
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
  });
}

/** Text after the end of a line. */
function annotation(colour: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    after: {
      color: new vscode.ThemeColor(colour),
      fontStyle: "italic",
      margin: "0 0 0 3ch",
      // There is no option for this. Text that took up room would make the editor scroll sideways.
      textDecoration: "none; position: absolute; white-space: pre",
    },
    // What is typed at the end of the line goes before it.
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedOpen,
  });
}

function atEndOf(document: vscode.TextDocument, line: number, text: string): vscode.DecorationOptions {
  const end = document.lineAt(line).range.end;
  return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: text } } };
}

function isOn(setting: "gutter" | "currentLine" | "labels"): boolean {
  return vscode.workspace.getConfiguration("agentnote").get(setting, true);
}

/** Owns the decorations. Disposing of it clears them. */
export class Painter implements vscode.Disposable {
  private readonly bars = COLOURS.map((colour) => gutterBar(colour, "none"));
  private readonly unsureBar = gutterBar(UNSURE_COLOUR, "3 3");
  private readonly label = annotation("agentnote.label");
  private readonly currentLine = annotation("agentnote.currentLine");

  /** Draws the bars of `runs`, which are of the editor's present text. */
  paintGutter(editor: vscode.TextEditor, runs: Run[]): void {
    const shown = isOn("gutter") ? runs : [];
    const sure = shown.filter((run) => run.sure);
    const colours = colourTurns(sure, this.bars.length);
    const lines = (run: Run): vscode.Range => new vscode.Range(run.start, 0, run.end - 1, Number.MAX_SAFE_INTEGER);
    for (const [index, bar] of this.bars.entries()) {
      editor.setDecorations(bar, sure.filter((run) => colours.get(run.turn) === index).map(lines));
    }
    editor.setDecorations(this.unsureBar, shown.filter((run) => !run.sure).map(lines));
  }

  /** Draws the labels and the current line's prompt. That takes the place of its run's label. */
  paintText(editor: vscode.TextEditor, runs: Run[]): void {
    const { document } = editor;
    const cursor = editor.selection.active.line;
    const showsCurrent =
      isOn("currentLine") && editor === vscode.window.activeTextEditor && !document.lineAt(cursor).isEmptyOrWhitespace;
    const current = showsCurrent ? runs.find((run) => run.start <= cursor && cursor < run.end) : undefined;
    editor.setDecorations(
      this.currentLine,
      current ? [atEndOf(document, cursor, currentLineText(current, Date.now()))] : [],
    );
    const labelled = isOn("labels") ? runs.filter((run) => run.sure && run !== current) : [];
    editor.setDecorations(
      this.label,
      labelled.map((run) => atEndOf(document, run.start, labelText(run))),
    );
  }

  /** Hides the current line's prompt. The other decorations move with the text by themselves. */
  hideCurrentLine(editor: vscode.TextEditor): void {
    editor.setDecorations(this.currentLine, []);
  }

  dispose(): void {
    for (const type of [...this.bars, this.unsureBar, this.label, this.currentLine]) {
      type.dispose();
    }
  }
}
