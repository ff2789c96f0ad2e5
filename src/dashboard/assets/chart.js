// The overview's chart: added lines over time, all on one linear scale.

const AXIS_STEPS = 4;
/** More dates than these would run into each other. */
const MOST_DATES = { wide: 12, narrow: 4 };

/**
 * The address of the commits of some days.
 * @param {Bar} bar
 */
function commitsOfBar(bar) {
  return addressOf("commit", { only: "with:counted", from: bar.from, to: bar.to });
}

/**
 * The smallest round number of lines of which a few steps reach `highest`.
 * @param {number} highest
 */
function axisStep(highest) {
  for (let power = 1; ; power *= 10) {
    const step = [1, 2, 5].map((digit) => digit * power).find((step) => step * AXIS_STEPS >= highest);
    if (step) return step;
  }
}

/** @param {Chart} chart */
function chartCard(chart) {
  const highest = Math.max(1, ...chart.bars.map((bar) => bar.total_added + bar.unsure));
  const step = axisStep(highest);
  const top = step * Math.ceil(highest / step);
  const ticks = [];
  for (let lines = 0; lines <= top; lines += step) {
    const tick = h("span.tick", {}, h("span", {}, rounded(lines)));
    tick.style.bottom = `${(lines / top) * 100}%`;
    ticks.push(tick);
  }
  const readout = h("p.readout.facts", {}, "Each bar leads to its commits.");
  const columns = chart.bars.map((bar, place) => column(bar, top, dateLabels(chart, place), readout));
  const hasUnsure = chart.bars.some((bar) => bar.unsure > 0);
  const legend = [
    h("span.key.agent", {}, "Agents"),
    h("span.key.person", {}, "People"),
    hasUnsure && h("span.key.unsure", {}, "Unsure"),
  ];
  return h(
    "section.card",
    {},
    h("div.heading", {}, h("h2", {}, `Added lines by ${chart.unit}`), h("p.legend", {}, legend)),
    h("div.chart", {}, h("div", { "aria-hidden": "true" }, ticks), columns),
    readout,
    chart.strays.map(strayNote),
    h("details.numbers", {}, h("summary", {}, "The chart's numbers"), scrolling(chartTable(chart))),
  );
}

/**
 * What stands below the bar at `place`, on a wide screen and on a narrow one.
 * @param {Chart} chart
 * @param {number} place
 */
function dateLabels(chart, place) {
  const labels = [];
  for (const [width, most] of Object.entries(MOST_DATES)) {
    if (place % Math.ceil(chart.bars.length / most) !== 0) continue;
    labels.push(h(`span.date.when-${width}`, { "aria-hidden": "true" }, axisDate(chart.bars[place], chart.unit)));
  }
  return labels;
}

/**
 * The day on which `bar` starts, as exactly as its unit calls for.
 * @param {Bar} bar
 * @param {Chart["unit"]} unit
 */
function axisDate(bar, unit) {
  if (unit === "year") return day(bar.from, { year: "numeric" });
  return day(bar.from, unit === "month" ? { month: "short", year: "numeric" } : { month: "short", day: "numeric" });
}

/**
 * @param {Bar} bar
 * @param {number} top The lines that the chart's height stands for.
 * @param {Child} label What stands below it.
 * @param {HTMLElement} readout Where it is told of, under the pointer or the keyboard's focus.
 */
function column(bar, top, label, readout) {
  if (bar.commits === 0) return h("span.column", {}, label);
  const parts = [
    segment("unsure", bar.unsure, top),
    segment("person", bar.total_added - bar.ai_added, top),
    segment("agent", bar.ai_added, top),
  ];
  const unsure = bar.unsure > 0 ? `, and ${grouped(bar.unsure)} unsure` : "";
  const told = `${days(bar.from, bar.to)}: ${count(bar.commits, "commit")}. Agents: ${ofAddedLines(bar)}${unsure}.`;
  const link = h("a.column", { href: commitsOfBar(bar), "aria-label": told }, parts, label);
  for (const event of ["pointerenter", "focus"]) link.addEventListener(event, () => fill(readout, told));
  return link;
}

/**
 * @param {string} kind
 * @param {number} lines
 * @param {number} top
 */
function segment(kind, lines, top) {
  if (lines <= 0) return null;
  const element = h(`span.segment.${kind}`);
  element.style.height = `${(lines / top) * 100}%`;
  return element;
}

/** @param {Bar} bar */
function strayNote(bar) {
  const commits = h(
    "a",
    { href: commitsOfBar(bar) },
    `${count(bar.commits, "commit")} dated ${days(bar.from, bar.to)}`,
  );
  return h("p.facts.stray", {}, "Too far from the rest to draw, and counted all the same: ", commits, ".");
}

/** @param {Chart} chart */
function chartTable(chart) {
  const rows = [];
  for (const bar of chart.bars.filter((bar) => bar.commits > 0).reverse()) {
    const numbers = [bar.commits, bar.ai_added, bar.total_added - bar.ai_added, bar.unsure];
    rows.push(tableRow(days(bar.from, bar.to), commitsOfBar(bar), numbers.map(grouped)));
  }
  return table(["Days", "Commits", "Agent lines", "People's lines", "Unsure"], rows);
}

/**
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 */
function table(headings, rows) {
  const cells = headings.map((heading) => h("th", { scope: "col" }, heading));
  return h("table.sums", {}, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows));
}

/**
 * A row whose name is a link. A click on any of its cells follows that too.
 * @param {string} name
 * @param {string} href
 * @param {Child[]} cells
 */
function tableRow(name, href, cells) {
  const heading = h("th", { scope: "row" }, h("a", { href, title: name }, name));
  const row = h("tr", {}, heading, ...cells.map((cell) => h("td", {}, cell)));
  row.addEventListener("click", (event) => {
    const isOnLink = event.target instanceof HTMLAnchorElement;
    if (!isOnLink && getSelection()?.isCollapsed !== false) location.hash = href;
  });
  return row;
}
