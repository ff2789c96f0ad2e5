// What every view uses: building elements, and numbers and dates as people read them.
// Text only ever becomes text nodes.

/** @type {Record<ListName, {one: string, many: string}>} */
const LISTS = {
  pull: { one: "pull request", many: "Pull requests" },
  commit: { one: "commit", many: "Commits" },
  file: { one: "file", many: "Files" },
  session: { one: "session", many: "Sessions" },
};
const TOAST_MS = 8000;

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  return child ? [child] : [];
}

/**
 * Builds an element. `kind` is a tag, and perhaps classes after dots.
 * @param {string} kind
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
function h(kind, attributes = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const node of nodes(children)) element.append(node);
  return element;
}

/**
 * Makes `children` all that `element` has.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
function fill(element, ...children) {
  element.replaceChildren();
  for (const node of nodes(children)) element.append(node);
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} kind The classes after dots, as for `h`.
 * @param {Child} label
 * @param {() => void} act
 */
function button(kind, label, act) {
  const element = h(`button${kind}`, { type: "button" }, label);
  element.addEventListener("click", act);
  return element;
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
function card(title, ...children) {
  return h("section.card", {}, h("h2", {}, title), children);
}

/**
 * A sentence in which what stands between backticks is set as code.
 * @param {string} text
 * @returns {Child[]}
 */
function withCode(text) {
  const parts = text.split("`");
  // A backtick within a command would turn the rest of the sentence inside out.
  if (parts.length % 2 === 0) return [text];
  return parts.map((part, place) => (place % 2 === 1 ? h("code", {}, part) : part));
}

/**
 * Those of `facts` that there are, with dots between them.
 * @param {Child[]} facts
 * @returns {Child[]}
 */
function dotted(facts) {
  return facts.filter(Boolean).map((fact, place) => [place > 0 && " · ", h("span.fact", {}, fact)]);
}

/**
 * Lets `element` scroll sideways, also by the keyboard.
 * @param {HTMLElement} element
 */
function scrolling(element) {
  return h("div.scrolling", { tabindex: "0" }, element);
}

/** @param {number} percent */
function meter(percent) {
  const filled = h("span");
  filled.style.width = `${percent}%`;
  return h("span.meter", { "aria-hidden": "true" }, filled);
}

/** @param {string} text */
function toast(text) {
  const element = h("p.card.title", {}, text);
  byId("toasts").append(element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/** @param {unknown} error */
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {number} number */
function grouped(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} number
 * @param {string} noun
 */
function count(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} number */
function rounded(number) {
  return number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
}

/**
 * The day that a date names, in its author's zone.
 * @param {string} date
 * @param {Intl.DateTimeFormatOptions} form
 */
function day(date, form = { dateStyle: "medium" }) {
  return new Date(date.slice(0, 10)).toLocaleDateString("en", { ...form, timeZone: "UTC" });
}

/**
 * @param {string} from
 * @param {string} to
 */
function days(from, to) {
  if (from === to) return day(from);
  const isOneYear = from.slice(0, 4) === to.slice(0, 4);
  return `${isOneYear ? day(from, { month: "short", day: "numeric" }) : day(from)} – ${day(to)}`;
}

/** @param {LineCounts} lines */
function ofAddedLines(lines) {
  if (lines.total_added === 0) return "no added lines to count";
  return `${grouped(lines.ai_added)} of ${count(lines.total_added, "added line")}`;
}

/**
 * Tokens as the commands tell them: "in" leaves out the cached ones.
 * @param {Usage} usage
 */
function tokenWords(usage) {
  const cached = `${grouped(usage.cache_read)} cache read, ${grouped(usage.cache_write)} cache write`;
  return `${grouped(usage.input)} in, ${grouped(usage.output)} out, ${cached}`;
}
