// The first page: the agents' share over time, and by agent, model, author and folder.

/** @param {Index} index */
function overview(index) {
  const { total } = index;
  if (index.noted === 0) {
    const how = "Run git agentnote init, let an agent edit, and commit. git agentnote sync fetches the team's notes.";
    return [h("h1", {}, "No notes yet"), h("p.lead", {}, how)];
  }
  /** @type {(value: string, name: string, detail: string) => HTMLElement} */
  const figure = (value, name, detail) =>
    h("div.card.figure", {}, h("span.facts", {}, name), h("strong", {}, value), h("span.facts", {}, detail));
  const { usage } = total;
  const sent = usage ? usage.input + usage.cache_read + usage.cache_write : 0;
  /** @param {ListName} list */
  const latest = (list) =>
    index.lists[list].count > 0 &&
    card(
      `Latest ${LISTS[list].many.toLowerCase()}`,
      h(
        "ul.rows",
        {},
        index.lists[list].latest.map((row) => rowItem(list, row)),
      ),
    );
  return [
    h("h1", {}, "Overview"),
    h(
      "div.figures",
      {},
      figure(
        total.ai_ratio === null ? "–" : `${total.ai_ratio}%`,
        "Agent share",
        `${rounded(total.ai_added)} of ${rounded(total.total_added)} added lines${total.unsure ? `, and ${rounded(total.unsure)} unsure` : ""}`,
      ),
      figure(index.noted.toLocaleString("en"), "Noted commits", `of ${total.commits.toLocaleString("en")} since the first`),
      figure(
        index.lists.session.count.toLocaleString("en"),
        "Sessions",
        total.accepted_ratio === null ? "with a commit" : `${total.accepted_ratio}% of their lines were kept`,
      ),
      figure(
        usage ? rounded(sent + usage.output) : "–",
        "Tokens",
        usage ? `${rounded(sent)} in, ${rounded(usage.output)} out` : "these notes have none",
      ),
    ),
    timeline(index),
    h(
      "div.grid",
      {},
      breakdown("By agent", index.by.agent),
      breakdown("By model", index.by.model),
      breakdown("By author", index.by.author),
      breakdown("By folder", index.by.path),
    ),
    h("div.grid.wide", {}, latest("pull"), latest("commit")),
  ];
}

/** @param {Index} index */
function timeline({ timeline: bars, days, uncounted }) {
  const highest = Math.max(1, ...bars.map((bar) => bar.total));
  const columns = bars.map(({ date, ai, total }) => {
    const [whole, part] = [h("span.whole"), h("span.part")];
    // One huge commit would flatten every other bar.
    whole.style.height = `${Math.sqrt(total / highest) * 100}%`;
    part.style.height = `${total && (ai / total) * 100}%`;
    whole.append(part);
    const title = `${day(date)}: agents wrote ${ai.toLocaleString("en")} of ${count(total, "added line")}`;
    return h("span.column", { title }, whole);
  });
  const [first, last] = [bars[0], bars[bars.length - 1]].map((bar) => (bar ? day(bar.date) : ""));
  const without = uncounted > 0 ? ` Left out: ${count(uncounted, "commit")} whose notes count no lines.` : "";
  return card(
    "Agent share over time",
    h("p.legend", {}, h("span.key.agent", {}, "Agents"), h("span.key.person", {}, "People")),
    h("div.chart", { role: "img", "aria-label": `Lines added by agents and people, ${first} to ${last}` }, columns),
    h("p.axis.facts", {}, h("span", {}, first), h("span", {}, last)),
    h(
      "p.facts",
      {},
      `A bar is ${count(days, "day")}. The highest is ${rounded(highest)} added lines, on a square-root scale.${without}`,
    ),
  );
}

/**
 * @param {string} title
 * @param {Sums[]} rows
 */
function breakdown(title, rows) {
  const items = rows.map((row) =>
    h(
      "li",
      {},
      h("span.title", { title: row.key }, row.key),
      h("span.facts", {}, row.ai_added === 0 ? count(row.commits, "commit") : `${rounded(row.ai_added)} · ${row.ai_ratio}%`),
      meter(row.ai_ratio ?? 0),
    ),
  );
  return card(title, rows.length ? h("ul.bars", {}, items) : h("p.facts", {}, "No note counts lines by file."));
}
