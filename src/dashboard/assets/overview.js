// The first page: what `stats` says of a period. Every figure leads to the commits behind it.

/** @type {[TableName, string][]} */
const TABLES = [
  ["agent", "Agent"],
  ["model", "Model"],
  ["author", "Author"],
  ["path", "Path"],
];
const NO_NOTES =
  "Run `git agentnote init`, let an agent edit, and commit. `git agentnote sync` fetches the team's notes.";

/**
 * @param {Index} index
 * @param {URLSearchParams} state
 * @returns {Promise<View>}
 */
async function overview(index, state) {
  if (!index.has_notes) return { content: [h("h1", {}, "No notes yet"), h("p.lead", {}, withCode(NO_NOTES))] };
  const key = index.periods.find((choice) => choice.key === state.get("period"))?.key ?? "all";
  /** @type {Period} */
  const period = await load(`period/${key}`);
  const expanded = new Set(state.getAll("all"));
  /** @type {Tables} */
  const tables = expanded.size > 0 ? await load(`tables/${key}`) : period.tables;

  const range = period.from && period.to ? days(period.from, period.to) : "Since the first note";
  const heading = h(
    "div.heading",
    {},
    h("div", {}, h("h1", {}, "Overview"), h("p.facts", {}, range)),
    periodChoice(index, key),
  );
  const latest = h("div.grid", {}, latestCard(index, "pull"), latestCard(index, "commit"));
  if (period.total.commits === 0) {
    return { content: [heading, h("p.card.lead", {}, "No commit was written in these days."), latest] };
  }
  const cards = TABLES.map(([name, title]) => {
    const shown = expanded.has(name) ? tables[name] : period.tables[name];
    return breakdown({ name, title, key, period, expanded }, shown);
  });
  return {
    content: [
      heading,
      figures(period),
      counts(index, period),
      chartCard(period.chart),
      h("div.grid", {}, cards),
      latest,
    ],
  };
}

/**
 * @param {Index} index
 * @param {string} current
 */
function periodChoice(index, current) {
  const links = index.periods.map(({ key, name }) =>
    h("a", { href: addressOf("", { period: key }), "aria-current": String(key === current) }, name),
  );
  return h("nav.choice", { "aria-label": "Period" }, links);
}

/**
 * The address of the commits of `period` that have `facet`.
 * @param {Period} period
 * @param {string} facet
 */
function commitsOf(period, facet) {
  return addressOf("commit", { only: facet, from: period.from, to: period.to });
}

/**
 * @param {string} name
 * @param {string} href
 * @param {string} value
 * @param {(string | false | null)[]} details
 */
function figure(name, href, value, details) {
  const lines = details.map((detail) => detail && h("span.facts", {}, detail));
  return h("a.card.figure", { href }, h("span.name", {}, name), h("strong", {}, value), lines);
}

/**
 * Whether notes say which lines the agents of `sums` wrote. Agent Note's give only a count, and such
 * lines cannot be looked for.
 * @param {Sums} sums
 */
function hasNamedLines(sums) {
  return sums.committed > 0 || sums.ai_added === 0;
}

/** @param {Period} period */
function figures(period) {
  const { total } = period;
  const carried = total.carried ?? 0;
  const accepted = `${total.accepted_ratio}% of the ${count(total.written, "line")} that they wrote reached a commit`;
  const surviving = hasNamedLines(total)
    ? figure("Surviving lines", commitsOf(period, "with:surviving"), grouped(total.surviving), [
        `of ${count(total.ai_added, "agent line")}, still in the code`,
        total.accepted_ratio !== null && accepted,
      ])
    : figure("Surviving lines", commitsOf(period, "with:counted"), "–", ["These notes do not say which lines"]);
  return h(
    "div.figures",
    {},
    figure("Agent share", commitsOf(period, "with:counted"), percent(total.ai_ratio), [
      ofAddedLines(total),
      carried > 0 && `without ${grouped(carried)} only formatted or moved`,
    ]),
    surviving,
    figure("Unsure lines", commitsOf(period, "with:unsure"), grouped(total.unsure), [
      "an agent's or a person's, and left out of the share",
      period.uncounted > 0 && `with all of ${count(period.uncounted, "commit")} whose notes count no lines`,
    ]),
    figure("Cost", commitsOf(period, "with:tokens"), total.dollars ?? "–", [
      total.usage ? `for ${count(allTokens(total.usage), "token")}` : "These notes have no tokens",
      total.unpriced_tokens > 0 && `${grouped(total.unpriced_tokens)} of them have no price`,
    ]),
  );
}

/** @param {Usage} usage */
function allTokens(usage) {
  return usage.input + usage.output + usage.cache_read + usage.cache_write;
}

/** @param {number | null} ratio */
function percent(ratio) {
  return ratio === null ? "–" : `${ratio}%`;
}

/**
 * What the figures are the sums of.
 * @param {Index} index
 * @param {Period} period
 */
function counts(index, period) {
  const sessions = addressOf("session", { from: period.from, to: period.to });
  const unnoted = `${grouped(period.unnoted)} with none, counted as people's`;
  const facts = [
    h("a", { href: commitsOf(period, "with:counted") }, `${count(period.total.commits, "commit")} counted`),
    h("a", { href: commitsOf(period, "with:note") }, `${grouped(period.noted)} with a note`),
    period.unnoted > 0 && h("a", { href: commitsOf(period, "with:no-note") }, unnoted),
    h("a", { href: sessions }, count(period.sessions, "session")),
    index.unreadable > 0 &&
      h(
        "a",
        { href: addressOf("commit", { q: "its note cannot be read" }) },
        count(index.unreadable, "unreadable note"),
      ),
    period.total.usage &&
      h("a", { href: commitsOf(period, "with:tokens") }, `Tokens: ${tokenWords(period.total.usage)}`),
  ];
  return h("p.facts.counted", {}, dotted(facts));
}

/**
 * @typedef {object} Breakdown
 * @property {TableName} name
 * @property {string} title
 * @property {string} key That of the period.
 * @property {Period} period
 * @property {Set<string>} expanded The tables that show all their rows.
 */

/**
 * @param {Breakdown} about
 * @param {Tables[TableName]} sums
 */
function breakdown(about, sums) {
  const heading = `By ${about.title.toLowerCase()}`;
  if (sums.count === 0) return card(heading, h("p.facts", {}, "These notes do not say."));
  // A turn's tokens are not of any one folder.
  const hasCost = about.name !== "path";
  const rows = sums.rows.map((row) => {
    const cells = [
      grouped(row.commits),
      grouped(row.ai_added),
      h("span.share", {}, meter(row.ai_ratio ?? 0), percent(row.ai_ratio)),
    ];
    cells.push(hasNamedLines(about.period.total) ? grouped(row.surviving) : "–");
    if (hasCost) cells.push(row.dollars ?? "–");
    return tableRow(row.key, commitsOf(about.period, `${about.name}:${row.key}`), cells);
  });
  const headings = [about.title, "Commits", "Agent lines", "Share", "Surviving"];
  if (hasCost) headings.push("Cost");
  const element = card(heading, scrolling(table(headings, rows)));

  async function showAll() {
    try {
      /** @type {Tables} */
      const tables = await load(`tables/${about.key}`);
      about.expanded.add(about.name);
      remember({ all: [...about.expanded] });
      element.replaceWith(breakdown(about, tables[about.name]));
    } catch (error) {
      toast(messageOf(error));
    }
  }

  if (sums.rows.length < sums.count) element.append(button(".more", `Show all ${grouped(sums.count)}`, showAll));
  return element;
}

/**
 * @param {Index} index
 * @param {ListName} list
 */
function latestCard(index, list) {
  const { count: all, latest } = index.lists[list];
  if (all === 0) return null;
  const rest = all > latest.length && h("a.more", { href: addressOf(list) }, `All ${count(all, LISTS[list].one)}`);
  return card(`Latest ${LISTS[list].many.toLowerCase()}`, rowList(list, latest), rest);
}
