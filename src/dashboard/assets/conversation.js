// The turns of a story.

const HUES = 6;
/** A text of more characters or more lines than this is folded. */
const FOLDED_FROM = { characters: 700, lines: 12 };
const FILES_SHOWN = 8;

/**
 * The class that gives a turn, and its lines, their colour.
 * @param {number} place
 */
function hue(place) {
  return `hue-${place % HUES}`;
}

/** @param {number} place */
function chip(place) {
  return h(`span.chip.${hue(place)}`, {}, String(place + 1));
}

/**
 * Shows the start of `element`, if it has a long `text`, and a button for the rest.
 * @param {HTMLElement} element
 * @param {string} text
 */
function folded(element, text) {
  if (text.length <= FOLDED_FROM.characters && text.split("\n").length <= FOLDED_FROM.lines) return element;
  const toggle = button(".more", "", () => setFolded(box, !box.classList.contains("folded")));
  const box = h("div.fold", {}, element, toggle);
  setFolded(box, true);
  return box;
}

/**
 * @param {Element} box What `folded` returned.
 * @param {boolean} isFolded
 */
function setFolded(box, isFolded) {
  const toggle = /** @type {HTMLElement} */ (box.lastElementChild);
  box.classList.toggle("folded", isFolded);
  toggle.textContent = isFolded ? "Show all" : "Show less";
  toggle.setAttribute("aria-expanded", String(!isFolded));
}

/**
 * A button that unfolds all that is within `element`, or folds it again.
 * @param {HTMLElement} element
 */
function expandAllButton(element) {
  if (!element.querySelector(".fold, details")) return null;
  let isExpanded = false;
  const toggle = button(".more", "Expand all", () => {
    isExpanded = !isExpanded;
    for (const box of element.querySelectorAll(".fold")) setFolded(box, !isExpanded);
    for (const details of element.querySelectorAll("details")) details.open = isExpanded;
    toggle.textContent = isExpanded ? "Collapse all" : "Expand all";
  });
  return toggle;
}

/**
 * Unfolds whatever hides `element`.
 * @param {HTMLElement} element
 */
function unfoldAround(element) {
  const box = element.closest(".fold");
  if (box) setFolded(box, false);
  const details = element.closest("details");
  if (details) details.open = true;
}

/**
 * @typedef {object} TurnActions
 * @property {() => void} choose Marks the turn's lines.
 * @property {(() => void) | null} showLines Goes to them, if the story shows any.
 * @property {boolean} linksToSession
 */

/**
 * @param {Turn} turn
 * @param {number} place
 * @param {TurnActions} actions
 */
function turnView(turn, place, actions) {
  const who = turn.person && turn.agent ? `${turn.person} to ${turn.agent}` : turn.agent;
  const facts = [who || "Prompt", turn.model, turn.cost ?? (turn.tokens ? `${rounded(turn.tokens)} tokens` : null)];
  const name = button(".who", [chip(place), h("span.facts", {}, dotted(facts))], actions.choose);
  name.title = "Mark the lines of this prompt";
  const session = turn.session && actions.linksToSession && addressOf(`session/${turn.session}`, { prompt: turn.id });
  const prompt = h("p.prompt", {}, turn.prompt);
  prompt.addEventListener("click", () => {
    // A click that ends a selection is for copying.
    if (getSelection()?.isCollapsed !== false) actions.choose();
  });
  return h(
    `article.card.turn.${hue(place)}`,
    {},
    h("div.by", {}, name, session && h("a.facts", { href: session }, "session")),
    turn.contexts.map((text) => h("p.context", {}, text)),
    folded(prompt, turn.prompt),
    turn.agreed && h("p.context", {}, `Agreed to: ${turn.agreed}`),
    turn.decisions.map(decisionView),
    turn.reply && replyView(turn.reply),
    turn.ended && h("p.facts", {}, turn.ended),
    checksView(turn.ran_afterwards),
    commandsView(turn.commands),
    editsView(turn),
    actions.showLines && button(".more.when-narrow", "Show its lines", actions.showLines),
  );
}

/** @param {string} html It can run nothing and load nothing. */
function replyView(html) {
  const reply = h("div.reply");
  reply.innerHTML = html;
  for (const wide of reply.querySelectorAll("table, pre")) {
    const place = document.createComment("");
    wide.replaceWith(place);
    place.replaceWith(scrolling(/** @type {HTMLElement} */ (wide)));
  }
  return folded(reply, reply.textContent?.replace(/\n+/g, "\n") ?? "");
}

/** @param {Turn["decisions"][number]} decision */
function decisionView({ heading, text }) {
  return h("div", {}, h("p.facts", {}, heading), folded(h("p.prompt", {}, text), text));
}

/** @param {Command} command */
function commandItem({ text, end, has_failed }) {
  return h("li", {}, h("code", {}, text), " ", h(has_failed ? "span.failed" : "span.facts", {}, end));
}

/** @param {Turn["ran_afterwards"]} commands */
function checksView(commands) {
  if (!commands) return null;
  if (commands.length === 0)
    return h("p.checks.facts", {}, "After its last edit, no build, test or script is on record.");
  return h("div.checks", {}, h("p.facts", {}, "After its last edit"), h("ul", {}, commands.map(commandItem)));
}

/** @param {Command[]} commands */
function commandsView(commands) {
  if (commands.length === 0) return null;
  const summary = h("summary.facts", {}, count(commands.length, "command"));
  return h("details.commands", {}, summary, h("ol", {}, commands.map(commandItem)));
}

/** @param {Turn} turn */
function editsView({ tools, files }) {
  const tags = [
    ...tools.map((tool) => h("span.tag.tool", {}, tool)),
    ...files.map((path) => h("span.tag.mono", {}, path)),
  ];
  if (files.length <= FILES_SHOWN) return tags.length > 0 && h("p.tags", {}, tags);
  return h("details", {}, h("summary.facts", {}, count(files.length, "file")), h("p.tags", {}, tags));
}
