// A list of pull requests, commits, files or sessions, which is loaded and searched a page at a time.

const ROWS_AT_ONCE = 100;
/** So many pages are asked for ahead of the one that is being searched. */
const PAGES_AHEAD = 4;

/** @type {Record<string, string>} */
const FACET_NAMES = {
  "with:counted": "Counted in the overview",
  "with:note": "With a note",
  "with:no-note": "With no note",
  "with:unsure": "With unsure lines",
  "with:surviving": "With surviving lines",
  "with:tokens": "With tokens",
};

/** @type {Record<ListName, string>} */
const EMPTY_LISTS = {
  pull: "Pull requests are known from merge commits and subjects that end in (#N). `git fetch origin 'refs/pull/*:refs/pull/*'` adds the open ones.",
  commit: "No commit has a note. `git agentnote sync` fetches the team's notes.",
  file: "No file has been committed.",
  session: "No session has been recorded. `git agentnote init` starts that.",
};

/** Goes through a list for the rows that an address asks for. */
class Scan {
  /**
   * @param {Index} index
   * @param {ListName} list
   * @param {URLSearchParams} state
   */
  constructor(index, list, state) {
    this.list = list;
    this.pages = index.lists[list].pages;
    this.query = state.get("q") ?? "";
    this.words = wordsOf(this.query);
    this.facets = state.getAll("only");
    this.from = state.get("from") ?? "";
    this.to = state.get("to") ?? "";
    this.nextPage = 0;
    /** @type {{row: Row, text: string}[]} */
    this.found = [];
  }

  get isDone() {
    return this.nextPage >= this.pages;
  }

  /** Whether a figure of the overview led here. Such a list says its whole count, to be held against that. */
  get isNarrowed() {
    return this.facets.length > 0 || this.from !== "" || this.to !== "";
  }

  /**
   * @param {number} page
   * @returns {Promise<[Row[], string[]]>}
   */
  loadPage(page) {
    const texts = this.words.length > 0 ? load(`${this.list}/text-${page}`) : [];
    return Promise.all([load(`${this.list}/page-${page}`), texts]);
  }

  async scanPage() {
    const page = this.nextPage;
    if (this.isNarrowed || this.words.length > 0) {
      for (let ahead = page + 1; ahead <= page + PAGES_AHEAD && ahead < this.pages; ahead++) {
        // A failure shows when that page's turn comes.
        this.loadPage(ahead).catch(() => {});
      }
    }
    const [rows, texts] = await this.loadPage(page);
    // Another call may have been waiting for the same page.
    if (page !== this.nextPage) return;
    this.nextPage += 1;
    for (const [place, row] of rows.entries()) {
      const text = texts[place] ?? "";
      if (this.keeps(row, text)) this.found.push({ row, text });
    }
  }

  /**
   * @param {Row} row
   * @param {string} text
   */
  keeps(row, text) {
    const date = row.date?.slice(0, 10) ?? "";
    if (date < this.from || (this.to && date > this.to)) return false;
    if (!this.facets.every((facet) => row.facets?.includes(facet))) return false;
    if (this.words.length === 0) return true;
    const all = `${this.visibleText(row)}\n${fold(text)}`;
    return this.words.every((word) => all.includes(word));
  }

  /** @param {Row} row */
  visibleText(row) {
    // The key of a file or a session is a hash, which nobody looks for.
    const id = this.list === "commit" ? row.key : "";
    return fold([id, row.label, row.title, ...row.details, row.agent].join("\n"));
  }

  /**
   * The item of a row that was found. It quotes a word that the row itself does not show.
   * @param {{row: Row, text: string}} hit
   */
  item({ row, text }) {
    const visible = this.visibleText(row);
    const hidden = this.words.find((word) => !visible.includes(word));
    if (!hidden) return rowItem(this.list, row);
    return rowItem(this.list, row, { query: hidden, found: excerpt(text, hidden) });
  }
}

/**
 * @param {Index} index
 * @param {ListName} list
 * @param {URLSearchParams} state
 * @returns {Promise<View>}
 */
async function listView(index, list, state) {
  const heading = h("h1", {}, LISTS[list].many);
  if (index.lists[list].count === 0) return { content: [heading, h("p.lead", {}, withCode(EMPTY_LISTS[list]))] };

  const hint = list === "file" ? "Search paths, past and present" : "Search prompts, replies and paths";
  const input = /** @type {HTMLInputElement} */ (h("input", { type: "search", placeholder: hint, "aria-label": hint }));
  const rows = h("ul.rows");
  const status = h("p.facts", { role: "status" });
  const more = button(".more", "Show more", () => {
    wanted += ROWS_AT_ONCE;
    remember({ shown: String(wanted) });
    show(scan);
  });
  let scan = new Scan(index, list, state);
  let wanted = Number(state.get("shown")) || ROWS_AT_ONCE;

  /** @param {Scan} current It is given up once another search has begun. */
  async function show(current) {
    try {
      while (current === scan) {
        for (const hit of current.found.slice(rows.childElementCount, wanted)) rows.append(current.item(hit));
        const isFull = rows.childElementCount >= wanted;
        const isFinished = current.isDone || (isFull && !current.isNarrowed);
        more.hidden = !isFull || (current.isDone && current.found.length <= wanted);
        status.textContent = isFinished ? listStatus(index, current, rows.childElementCount) : "Searching…";
        if (isFinished) return;
        await current.scanPage();
      }
    } catch (error) {
      fill(status, withCode(`The list is not whole. ${messageOf(error)}`));
    }
  }

  input.value = scan.query;
  input.addEventListener("input", () => {
    state.set("q", input.value);
    remember({ q: input.value, shown: null });
    scan = new Scan(index, list, state);
    wanted = ROWS_AT_ONCE;
    fill(rows);
    show(scan);
  });
  // Back can only return to its place once the rows are there.
  await show(scan);
  return {
    content: [h("div.heading", {}, heading, input), filterChips(scan), h("div.card.list", {}, status, rows, more)],
  };
}

/**
 * @param {Index} index
 * @param {Scan} scan
 * @param {number} shown
 */
function listStatus(index, scan, shown) {
  const noun = LISTS[scan.list].one;
  let total = index.lists[scan.list].count;
  if (scan.isNarrowed || scan.words.length > 0) {
    if (!scan.isDone) return `The first ${count(shown, noun)} that match`;
    total = scan.found.length;
  }
  if (total === 0) return `No ${noun} matches.`;
  return shown < total ? `${grouped(shown)} of ${count(total, noun)}` : count(total, noun);
}

/**
 * What the list is narrowed by. Each is a link to the list without it.
 * @param {Scan} scan
 */
function filterChips(scan) {
  if (!scan.isNarrowed) return null;
  const chips = [];
  if (scan.from && scan.to) chips.push(filterChip(days(scan.from, scan.to), { from: null, to: null }));
  for (const facet of scan.facets) {
    const name = FACET_NAMES[facet] ?? facet.replace(":", ": ");
    chips.push(filterChip(name, { only: scan.facets.filter((other) => other !== facet) }));
  }
  return h("p.filters", {}, chips);
}

/**
 * @param {string} name
 * @param {State} without
 */
function filterChip(name, without) {
  const href = withState(location.hash, { ...without, shown: null });
  return h("a.filter", { href, "aria-label": `Remove the filter ${name}` }, name, h("span", {}, "×"));
}
