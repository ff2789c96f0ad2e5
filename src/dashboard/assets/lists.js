// A list of pull requests, commits, files or sessions, which loads and searches a page at a time.

/** A search stops to ask once it has found so many. */
const ROWS_AT_ONCE = 100;

/**
 * @param {Index} index
 * @param {ListName} list
 * @param {URLSearchParams} state
 */
function listView(index, list, state) {
  const { count: all, pages } = index.lists[list];
  const { one, many } = LISTS[list];
  const hint = list === "file" ? "Search paths" : "Search titles, prompts and paths";
  const input = /** @type {HTMLInputElement} */ (h("input", { type: "search", placeholder: hint, "aria-label": hint }));
  const [rows, status] = [h("ul.rows"), h("p.facts", { role: "status" })];
  const more = h("button.more", { type: "button" }, "Show more");
  let search = { words: /** @type {string[]} */ ([]), page: 0 };

  async function extend() {
    const current = search;
    const enough = rows.childElementCount + ROWS_AT_ONCE;
    more.hidden = true;
    while (current.page < pages && rows.childElementCount < enough) {
      /** @type {[Row[], string[]]} */
      const [page, texts] = await Promise.all([
        load(`${list}/page-${current.page}`),
        current.words.length ? load(`${list}/text-${current.page}`) : [],
      ]);
      if (current !== search) return;
      current.page += 1;
      page.forEach((row, at) => {
        const seen = [row.key, row.label, row.title, row.detail, row.agent].join("\n").toLowerCase();
        const [text, lower] = [texts[at] ?? "", (texts[at] ?? "").toLowerCase()];
        if (!current.words.every((word) => seen.includes(word) || lower.includes(word))) return;
        const hidden = current.words.find((word) => !seen.includes(word));
        rows.append(rowItem(list, row, hidden && excerpt(text, lower.indexOf(hidden), hidden.length)));
      });
    }
    more.hidden = current.page >= pages;
    const shown = rows.childElementCount;
    status.textContent = shown === all ? count(all, one) : `${shown.toLocaleString("en")} of ${count(all, one)}`;
  }

  function restart() {
    search = { words: input.value.toLowerCase().split(/\s+/).filter(Boolean), page: 0 };
    rows.replaceChildren();
    extend().catch((error) => status.replaceChildren(error.message));
  }

  input.value = state.get("q") ?? "";
  input.addEventListener("input", () => {
    remember({ q: input.value });
    restart();
  });
  more.addEventListener("click", extend);
  restart();
  return [
    h("div.heading", {}, h("h1", {}, many), input),
    list === "session" && index.served && livePanels(),
    h("div.card.list", {}, status, rows, more),
  ];
}

/**
 * The line of `text` around a match.
 * @param {string} text
 * @param {number} at
 * @param {number} length
 */
function excerpt(text, at, length) {
  const before = text.slice(Math.max(at - 40, text.lastIndexOf("\n", at) + 1), at);
  const after = text.slice(at + length, at + length + 160).split("\n")[0];
  return h("span.excerpt", {}, before, h("mark", {}, text.slice(at, at + length)), after);
}
