// Finds words in text, whatever their case, width and accents: `API` finds `ＡＰＩ`.

/** Characters before and after a match, in an excerpt. */
const EXCERPT_BEFORE = 30;
const EXCERPT_AFTER = 160;

/**
 * `text` in the form in which it is compared. Each character folds by itself, so that a place in the
 * result can be traced back.
 * @param {string} text
 */
function fold(text) {
  const plain = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  // The Greek sigma alone has a lower case that depends on what follows.
  return plain.toLowerCase().replaceAll("ς", "σ");
}

/** @param {string} query */
function wordsOf(query) {
  return fold(query).split(/\s+/).filter(Boolean);
}

/**
 * Where `text` first has `word`, which is folded.
 * @param {string} text
 * @param {string} word
 * @returns {[start: number, end: number] | null}
 */
function findWord(text, word) {
  const foldedStart = fold(text).indexOf(word);
  if (foldedStart < 0) return null;
  let start = 0;
  let end = 0;
  let foldedEnd = 0;
  for (const character of text) {
    end += character.length;
    foldedEnd += character < "\x80" ? 1 : fold(character).length;
    if (foldedEnd <= foldedStart) start = end;
    if (foldedEnd >= foldedStart + word.length) break;
  }
  return [start, end];
}

/**
 * The line of `text` around `word`.
 * @param {string} text
 * @param {string} word
 */
function excerpt(text, word) {
  const found = findWord(text, word);
  if (!found) return null;
  const [start, end] = found;
  const lineStart = text.lastIndexOf("\n", start) + 1;
  const cut = Math.max(start - EXCERPT_BEFORE, lineStart);
  const before = `${cut > lineStart ? "…" : ""}${text.slice(cut, start)}`;
  const after = text.slice(end, end + EXCERPT_AFTER).split("\n")[0];
  return h("span.excerpt", {}, before, h("mark", {}, text.slice(start, end)), after);
}

/**
 * Marks `word` in each text within `element`, and returns the marks.
 * @param {Element} element
 * @param {string} word
 */
function markWord(element, word) {
  const texts = [];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));

  const marks = [];
  for (const text of texts) {
    const found = findWord(text.data, word);
    if (!found) continue;
    const range = new Range();
    range.setStart(text, found[0]);
    range.setEnd(text, found[1]);
    const mark = h("mark");
    range.surroundContents(mark);
    marks.push(mark);
  }
  return marks;
}
