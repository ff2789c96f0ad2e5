// The lines of a story, each with the name of who wrote it.

/** @type {Record<string, string>} */
const LINE_CLASSES = { "+": "added", "-": "removed", " ": "kept" };

/**
 * The class that shows how sure the answer for some lines is, and whose they are.
 * @param {Owner} owner
 */
function ownerClass(owner) {
  if (owner.evidence === "line") return owner.turns.length > 0 ? hue(owner.turns[0]) : "person";
  return owner.evidence === "unsure" || owner.evidence === "file" ? "unsure" : "unknown";
}

/**
 * What is known of some lines, as a sentence.
 * @param {Owner} owner
 */
function verdict({ evidence, turns, name }) {
  switch (evidence) {
    case "line":
      return turns.length > 0 ? `Written by ${name} for prompt ${turns[0] + 1}` : `Written by ${name}`;
    case "unsure":
      return "Unsure: this changed while an agent's command ran, and nothing shows who changed it";
    case "file":
      return "An agent changed this file in that commit. The note does not say which lines";
    case "commit":
      return `Committed by ${name}. An agent had a part in that commit, and not in this file`;
    default:
      return `Committed by ${name}, with no note`;
  }
}

/**
 * The button at the start of a run of lines. A phone has room only for its short form.
 * @param {Owner} owner
 * @param {number} number
 */
function ownerButton(owner, number) {
  const kind = ownerClass(owner);
  const isAgents = kind.startsWith("hue");
  let short = [...owner.name][0] ?? "";
  if (isAgents) short = String(owner.turns[0] + 1);
  if (kind === "unsure") short = "?";
  return h(
    `button.chip.${kind}`,
    { type: "button", title: `Line ${number}: ${verdict(owner)}` },
    h("span.when-narrow", {}, short),
    h("span.when-wide", {}, isAgents ? `${short} ${owner.name}` : owner.name),
  );
}

/**
 * Builds a file's card, and adds each of its lines that has an owner to `shown`.
 * @param {Story} story
 * @param {StoryFile} file
 * @param {ShownLine[]} shown
 */
function fileView(story, file, shown) {
  const rows = h("div.lines");
  for (const [index, [mark, number, text, ownerPlace]] of file.lines.entries()) {
    if (mark === "@") {
      rows.append(h("div.gap", { "aria-hidden": "true" }, "⋯"));
      continue;
    }
    const gutter = h("span.gutter");
    const cells = [
      gutter,
      h("span.number", {}, String(number ?? "")),
      h("span.sign", {}, mark),
      h("span.text", {}, text),
    ];
    const element = h(`div.line.${LINE_CLASSES[mark]}`, {}, cells);
    rows.append(element);
    if (ownerPlace === null || number === null) continue;
    const owner = story.owners[ownerPlace];
    element.classList.add("owned", ownerClass(owner));
    // One button for each run of lines, so that the keyboard need not stop at every line.
    if (file.lines[index - 1]?.[3] !== ownerPlace) gutter.append(ownerButton(owner, number));
    shown.push({ file, index, number, owner, element });
  }
  const remarks = file.remarks.length > 0 && h("p.remarks.facts", {}, file.remarks.join(" "));
  return h("div.card.file", {}, fileHeading(story, file), remarks, rows);
}

/**
 * @param {Story} story
 * @param {StoryFile} file
 */
function fileHeading(story, file) {
  const counts =
    file.counts &&
    h(
      "span.counts",
      {},
      h("span.plus", {}, `+${grouped(file.counts[0])}`),
      h("span.minus", {}, `−${grouped(file.counts[1])}`),
    );
  const whole = file.key && file.key !== story.row.key && h("a", { href: addressOf(`file/${file.key}`) }, "Whole file");
  return h("div.name", {}, h("h2.mono", {}, file.path), counts, whole);
}

/**
 * Who wrote `lines`, with how many each, and what the marks beside them mean.
 * @param {ShownLine[]} lines
 */
function authorsLegend(lines) {
  /** @type {Record<string, string>} */
  const meanings = {
    agent: "an agent, beside the number of its prompt",
    person: "by hand",
    unsure: "an agent or a person",
    unknown: "committed by them, with no record of who wrote it",
  };
  /** @type {Map<string, {name: string, kind: string, lines: number}>} */
  const authors = new Map();
  for (const { owner } of lines) {
    const kind = ownerClass(owner).replace(/^hue.*/, "agent");
    const author = authors.get(`${kind} ${owner.name}`) ?? { name: owner.name, kind, lines: 0 };
    author.lines += 1;
    authors.set(`${kind} ${owner.name}`, author);
  }
  const items = [];
  for (const [kind, meaning] of Object.entries(meanings)) {
    const ofKind = [...authors.values()].filter((author) => author.kind === kind).sort((a, b) => b.lines - a.lines);
    const names = ofKind.map((author) =>
      h("span.author", {}, h(`span.chip.${kind}`, {}, author.name), ` ${count(author.lines, "line")}`),
    );
    if (names.length > 0) items.push(h("li", {}, names, h("span.facts", {}, meaning)));
  }
  return items.length > 0 && h("ul.authors", { "aria-label": "Who wrote the lines" }, items);
}
