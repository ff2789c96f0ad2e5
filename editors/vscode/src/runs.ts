/** What the server tells of a file, and the words and colours for it. */

/** Lines in a row that have one turn: an item of the result of `agentnote/runs`. */
export interface Run {
  /** The first line, from 0. */
  start: number;
  /** The line after the last. */
  end: number;
  /** Whether the turn is known to have written the lines. */
  sure: boolean;
  turn: string;
  agent: string;
  /** Who prompted, unless the lines are not committed. */
  person: string | null;
  time: string | null;
  /** Why the lines were written, on one line. */
  summary: string;
}

/** A label has so many characters of its prompt. */
const LABEL_CHARACTERS = 50;

const SECONDS_IN: [Intl.RelativeTimeFormatUnit, number][] = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["week", 604_800],
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];

/** The text for the line that has the cursor: `Ada asked claude, 3 days ago • Retry uploads`. */
export function currentLineText(run: Run, now: number): string {
  if (!run.sure) {
    return `Unsure: ${run.agent} may have written this`;
  }
  const when = run.time === null ? "" : `, ${age(Date.parse(run.time), now)}`;
  return `${run.person ?? "You"} asked ${run.agent}${when} • ${labelText(run)}`;
}

/** The start of the run's summary, cut at the end of a word where there is one. */
export function labelText(run: Run): string {
  const characters = [...run.summary];
  if (characters.length <= LABEL_CHARACTERS) {
    return run.summary;
  }
  const start = characters.slice(0, LABEL_CHARACTERS + 1).join("");
  return `${start.replace(/[,.;:]?\s\S{0,15}$/u, "")}…`;
}

function age(time: number, now: number): string {
  const seconds = (now - time) / 1000;
  for (const [unit, length] of SECONDS_IN) {
    if (seconds >= length) {
      return new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit);
    }
  }
  return "just now";
}

/**
 * Gives each turn of `runs` one of `count` colours.
 *
 * A turn's id picks its colour, so it keeps that from file to file and through edits. It takes the
 * next one only where another turn of the file has its own, or its neighbour does once all are taken.
 */
export function colourTurns(runs: Run[], count: number): Map<string, number> {
  const colours = new Map<string, number>();
  let previous: number | undefined;
  for (const run of runs) {
    if (!colours.has(run.turn)) {
      const taken = new Set(colours.size < count ? colours.values() : [previous]);
      let colour = hash(run.turn) % count;
      while (taken.has(colour)) {
        colour = (colour + 1) % count;
      }
      colours.set(run.turn, colour);
    }
    previous = colours.get(run.turn);
  }
  return colours;
}

function hash(text: string): number {
  let sum = 0;
  for (const character of text) {
    sum = (sum * 31 + character.charCodeAt(0)) % 65_521;
  }
  return sum;
}
