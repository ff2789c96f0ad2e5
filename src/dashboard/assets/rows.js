// A pull request, a commit, a file or a session, as a row of a list.

/**
 * @param {ListName} list
 * @param {Row} row
 * @param {{query?: string, found?: Child}} search What was searched for, and where the row has it.
 */
function rowItem(list, row, search = {}) {
  const what = h(
    "span.what",
    {},
    h(list === "file" ? "span.title.mono" : "span.title", {}, row.title || "(untitled)"),
    h("span.facts", {}, dotted(rowFacts(list, row))),
    search.found,
  );
  if (row.is_unpublished) return h("li", {}, h("div.row", {}, what, rowFigure(list, row)));
  const href = addressOf(`${list}/${row.key}`, { q: search.query });
  return h("li", {}, h("a.row", { href }, what, rowFigure(list, row)));
}

/**
 * @param {ListName} list
 * @param {Row} row
 * @returns {Child[]}
 */
function rowFacts(list, row) {
  const unsure = row.lines?.unsure ?? 0;
  return [
    row.label && h("span.mono", {}, row.label),
    ...row.details,
    row.date && day(row.date),
    row.prompts > 0 && count(row.prompts, "prompt"),
    row.agent,
    list !== "session" && row.cost,
    unsure > 0 && `${grouped(unsure)} unsure`,
    list === "commit" && row.surviving !== null && `${grouped(row.surviving)} surviving`,
    row.is_unpublished && "its lines are not in this site",
  ];
}

/**
 * What stands at the end of a row.
 * @param {ListName} list
 * @param {Row} row
 */
function rowFigure(list, row) {
  if (list === "session") return h("span.aside", {}, row.cost);
  if (list === "file") return h("span.aside", {}, row.surviving !== null && count(row.surviving, "agent line"));
  if (row.ratio === null) return h("span.aside.facts", {}, row.lines ? "no lines" : "no note");
  return h("span.share", {}, meter(row.ratio), `${row.ratio}%`);
}

/**
 * @param {ListName} list
 * @param {Row[]} rows
 */
function rowList(list, rows) {
  const items = rows.map((row) => rowItem(list, row));
  return h("ul.rows", {}, items);
}

/**
 * A commit's id and subject, which lead to its page if it has one.
 * @param {Mention} commit
 */
function commitLink(commit) {
  const text = [h("span.mono", {}, commit.label), ` ${commit.title}`];
  return commit.has_page ? h("a", { href: addressOf(`commit/${commit.id}`) }, text) : h("span", {}, text);
}
