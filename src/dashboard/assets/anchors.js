// Links to lines and to prompts, which hold after more is pushed.
//
// A line's number changes whenever something is added above it. So a link also has the line's `print`:
// short hashes of its text and of its neighbours'. A prompt is named by its id, and not by its place.

/**
 * A hash of `text` that does not change with its indentation (FNV-1a).
 * @param {string} text
 */
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (const character of text.trim()) hash = Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x01000193);
  return (hash >>> 0).toString(36);
}

/**
 * The hashes of a line, of the one above it and of the one below.
 * @param {ShownLine} line
 */
function printOf({ file, index }) {
  return [index, index - 1, index + 1].map((place) => hashOf(file.lines[place]?.[2] ?? ""));
}

/**
 * The state of a link to `line`.
 * @param {Story} story
 * @param {ShownLine} line
 * @returns {State}
 */
function anchorOf(story, line) {
  const turn = story.turns[line.owner.turns.at(-1) ?? -1];
  return { line: `${line.file.path}:${line.number}`, print: printOf(line).join("-"), prompt: turn?.id };
}

/**
 * The line that a link means, if the story still has it. Of lines with the same text, the one with
 * the same prompt and the same neighbours is taken, and then the nearest.
 * @param {Story} story
 * @param {ShownLine[]} lines
 * @param {URLSearchParams} state
 */
function findLine(story, lines, state) {
  const place = state.get("line") ?? "";
  const path = place.slice(0, place.lastIndexOf(":"));
  const number = Number(place.slice(place.lastIndexOf(":") + 1));
  const [text, above, below] = (state.get("print") ?? "").split("-");
  if (!text) return lines.find((line) => line.file.path === path && line.number === number);

  // If no file has the path any more, it may have been renamed.
  const hasFile = story.files.some((file) => file.path === path);
  let best;
  let bestScore = 0;
  for (const line of lines) {
    if (hasFile && line.file.path !== path) continue;
    if (hashOf(line.file.lines[line.index][2]) !== text) continue;
    const [, ownAbove, ownBelow] = printOf(line);
    const hasPrompt = (anchorOf(story, line).prompt ?? null) === state.get("prompt");
    const neighbours = Number(ownAbove === above) + Number(ownBelow === below);
    // The text alone may be that of any closing brace.
    if (!hasPrompt && neighbours === 0) continue;
    const score = 3 * Number(hasPrompt) + neighbours + 1 / (2 + Math.abs(line.number - number));
    if (score > bestScore) {
      best = line;
      bestScore = score;
    }
  }
  return best;
}

/**
 * The place of the prompt that a link means, or -1. It may also be given by its number.
 * @param {Story} story
 * @param {URLSearchParams} state
 */
function findTurn(story, state) {
  const name = state.get("prompt") ?? "";
  const place = story.turns.findIndex((turn) => turn.id === name);
  if (place >= 0) return place;
  return story.turns[Number(name) - 1] ? Number(name) - 1 : -1;
}
