// What every view uses: loading pieces of data, and building elements. Text only ever becomes text nodes.

/** @type {Record<ListName, {one: string, many: string}>} */
const LISTS = {
  pull: { one: "pull request", many: "Pull requests" },
  commit: { one: "commit", many: "Commits" },
  file: { one: "file", many: "Files" },
  session: { one: "session", many: "Sessions" },
};

/** @type {Map<string, unknown>} */
const pieces = new Map();

/**
 * What a piece's script calls.
 * @param {string} name
 * @param {unknown} piece
 */
function receive(name, piece) {
  pieces.set(name, piece);
}

/**
 * @template T
 * @param {string} name
 * @returns {Promise<T>}
 */
async function load(name) {
  if (!pieces.has(name)) {
    const script = h("script", { src: `data/${name}.js` });
    await new Promise((resolve, reject) => {
      script.addEventListener("load", resolve);
      script.addEventListener("error", () => reject(new Error("This page is not in the dashboard.")));
      document.head.append(script);
    }).finally(() => script.remove());
  }
  return /** @type {T} */ (pieces.get(name));
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  return Array.isArray(child) ? child.flatMap(nodes) : child ? [child] : [];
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

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {number} number
 * @param {string} noun
 */
function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} number */
function rounded(number) {
  return number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
}

/**
 * The day that a date names, in its author's zone.
 * @param {string} date
 */
function day(date) {
  return new Date(date.slice(0, 10)).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });
}

/** @param {number} percent */
function meter(percent) {
  const fill = h("span");
  fill.style.width = `${percent}%`;
  return h("span.meter", { "aria-hidden": "true" }, fill);
}

/**
 * @param {ListName} list
 * @param {Row} row
 * @param {Child} [more]
 */
function rowItem(list, row, more) {
  const facts = [row.detail, day(row.date), row.prompts > 0 && count(row.prompts, "prompt"), row.agent];
  const bare = list === "commit" || list === "pull" ? (row.agent ? "no lines" : "no note") : "";
  return h(
    "li",
    {},
    h(
      "a.row",
      { href: `#/${list}/${row.key}` },
      h(
        "span.what",
        {},
        h(list === "file" || list === "session" ? "span.title.mono" : "span.title", {}, row.title || "(untitled)"),
        h("span.facts", {}, row.label && h("span.mono", {}, `${row.label} · `), facts.filter(Boolean).join(" · ")),
        more,
      ),
      row.ratio === null ? h("span.facts.bare", {}, bare) : h("span.share", {}, meter(row.ratio), `${row.ratio}%`),
    ),
  );
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
function card(title, ...children) {
  return h("section.card", {}, h("h2", {}, title), children);
}

/**
 * Keeps a view's state in its address, without a step in the history.
 * @param {Record<string, string>} state
 */
function remember(state) {
  const query = String(new URLSearchParams(Object.entries(state).filter(([, value]) => value)));
  history.replaceState(null, "", `${location.hash.split("?")[0] || "#/"}${query && "?"}${query}`);
}
