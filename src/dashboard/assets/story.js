// A conversation beside the lines that came of it. A line leads to its prompt, and a prompt to its lines.

const HUES = 6;

/** @param {number} turn */
function chip(turn) {
  return h(`span.chip.hue-${turn % HUES}`, {}, String(turn + 1));
}

/** @param {Owner} owner */
function verdict({ evidence, turns }) {
  if (evidence === "line") return turns.length ? `Written for prompt ${turns[0] + 1}` : "Written by a person";
  if (evidence === "unsure") return "Unsure: this changed while an agent's command ran, and nothing shows who changed it";
  if (evidence === "file") return "An agent changed this file in that commit. The note does not say which lines";
  return evidence === "commit" ? "An agent had a part in that commit, and not in this file" : "That commit has no note";
}

/**
 * @param {ListName} list
 * @param {Story} story
 * @param {URLSearchParams} state
 */
function storyView(list, story, state) {
  /** @type {Map<string, {row: HTMLElement, owner: Owner}>} Each line that has an owner, by `path:number`. */
  const lines = new Map();
  const commits = new Map(story.commits.map((row) => [row.key, row]));
  const why = h("div.why", { role: "status" });
  let chosen = -1;

  /**
   * @param {number} turn
   * @param {string} place
   */
  function select(turn, place) {
    chosen = turn;
    for (const [at, element] of turns.entries()) element.classList.toggle("chosen", at === turn);
    for (const { row, owner } of lines.values()) row.classList.toggle("marked", owner.turns.includes(turn));
    remember({ prompt: turn < 0 ? "" : String(turn + 1), line: place });
    why.remove();
    const line = lines.get(place);
    if (line) {
      why.replaceChildren(...nodes(explanation(line.owner)));
      line.row.after(why);
    }
    // Beside the code, the conversation scrolls by itself. Above it, on a phone, it is left alone.
    if (turns[turn] && talk.scrollHeight > talk.clientHeight) talk.scrollTop = turns[turn].offsetTop - 48;
  }

  /** @param {number} turn */
  function showLines(turn) {
    select(turn, "");
    code.querySelector(".marked")?.scrollIntoView({ block: "center" });
  }

  /** @param {Owner} owner */
  function explanation(owner) {
    const commit = commits.get(owner.commit ?? "");
    return [
      h(
        "p.facts",
        {},
        verdict(owner),
        commit && list !== "commit" && [" · ", h("a", { href: `#/commit/${commit.key}` }, commit.title)],
      ),
      owner.turns.slice(-3).map((at) => h("div.quote", {}, chip(at), h("p.prompt", {}, story.turns[at].prompt))),
    ];
  }

  const turns = story.turns.map((turn, at) => turnView(turn, at, list, () => showLines(at)));
  const conversation = turns.flatMap((element, at) => {
    const commit = commits.get(story.turns[at].commit);
    const isNew = commit && commits.size > 1 && story.turns[at - 1]?.commit !== commit.key;
    return [isNew && h("a.divider", { href: `#/commit/${commit.key}` }, h("span.mono", {}, commit.label), ` ${commit.title}`), element];
  });
  const talk = h(
    "section.talk",
    { tabindex: "0", "aria-label": "Conversation" },
    h("h2", {}, "Conversation"),
    turns.length ? conversation : h("p.facts", {}, "No prompt was recorded."),
  );
  const isListed = list === "session" || (list === "pull" && commits.size > 1);
  const listed = h(
    "ul.rows",
    {},
    isListed && story.commits.map((row) => rowItem("commit", row)),
  );
  const code = h(
    "section.code",
    { "aria-label": "Code" },
    h("h2", {}, list === "session" ? "Commits" : list === "file" ? "Lines" : "Changes"),
    list === "session" && h("div.card.list", {}, listed),
    list === "pull" && isListed && h("details.card.list", {}, h("summary", {}, count(commits.size, "commit")), listed),
    story.files.map((file) =>
      fileView(file, story.owners, list, (place, row, owner) => {
        lines.set(place, { row, owner });
        row.addEventListener("click", () => {
          if (getSelection()?.isCollapsed !== false) select(owner.turns[owner.turns.length - 1] ?? -1, place);
        });
      }),
    ),
  );

  const view = h(`div.story.of-${list}`, {}, talk, code);
  view.addEventListener("step", (event) => {
    const next = chosen + /** @type {CustomEvent<number>} */ (event).detail;
    if (turns[next]) showLines(next);
  });
  requestAnimationFrame(() => {
    const [turn, place] = [Number(state.get("prompt")) - 1, state.get("line") ?? ""];
    if (lines.has(place)) {
      select(turn, place);
      why.scrollIntoView({ block: "center" });
    } else if (turns[turn]) showLines(turn);
  });
  return [storyHeading(story), view];
}

/** @param {Story} story */
function storyHeading({ row, link }) {
  const facts = [row.label, row.detail, day(row.date), row.agent].filter(Boolean).join(" · ");
  return h(
    "div.heading",
    {},
    h("div", {}, h("h1", {}, row.title), h("p.facts", {}, facts, link && [" · ", h("a", { href: link }, "Open on the forge")])),
    row.ratio !== null && h("p.share.large", {}, meter(row.ratio), `${row.ratio}% by agents`),
  );
}

/**
 * @param {Turn} turn
 * @param {number} at
 * @param {ListName} list
 * @param {() => void} choose
 */
function turnView(turn, at, list, choose) {
  const who = [turn.agent, turn.model, turn.tokens && `${rounded(turn.tokens)} tokens`].filter(Boolean).join(" · ");
  const button = h("button.who", { type: "button", title: "Mark the lines of this prompt" }, chip(at), h("span.facts", {}, who || "Prompt"));
  const prompt = h("p.prompt", {}, turn.prompt);
  const reply = h("div.reply");
  reply.innerHTML = turn.reply ?? "";
  button.addEventListener("click", choose);
  prompt.addEventListener("click", () => getSelection()?.isCollapsed !== false && choose());
  const names = turn.files.slice(0, 8).map((path) => h("span.tag.mono", { title: path }, path.split("/").pop()));
  return h(
    `article.card.turn.hue-${at % HUES}`,
    {},
    h("div.by", {}, button, turn.session && list !== "session" && h("a.facts", { href: `#/session/${turn.session}` }, "session")),
    turn.contexts.map((text) => h("p.context", {}, text)),
    folded(prompt, turn.prompt.length > 700 || turn.prompt.split("\n").length > 12),
    turn.decisions.map(decisionView),
    turn.reply && folded(reply, turn.reply.length > 500),
    turn.ended && h("p.facts", {}, turn.ended),
    commandsView(turn.commands),
    h(
      "p.tags",
      {},
      turn.tools.map((tool) => h("span.tag.tool", {}, tool)),
      names,
      turn.files.length > names.length && h("span.tag", {}, `+${turn.files.length - names.length}`),
    ),
  );
}

/** @param {Turn["decisions"][number]} decision */
function decisionView({ heading, text }) {
  return h("div.decision", {}, h("p.facts", {}, heading), folded(h("p.prompt", {}, text), text.length > 700));
}

/** @param {Turn["commands"]} commands */
function commandsView(commands) {
  if (commands.length === 0) return null;
  const rows = commands.map(({ text, end }) => h("li", {}, h("code", {}, text), " ", h("span.facts", {}, end)));
  const title = commands.length === 1 ? "1 command" : `${commands.length} commands`;
  return h("details.commands", {}, h("summary.facts", {}, title), h("ol", {}, rows));
}

/**
 * Shows the start of a long text, and a button for the rest.
 * @param {HTMLElement} text
 * @param {boolean} isLong
 */
function folded(text, isLong) {
  if (!isLong) return text;
  const button = h("button.more", { type: "button", "aria-expanded": "false" }, "Show all");
  text.classList.add("folded");
  button.addEventListener("click", () => {
    const isFolded = text.classList.toggle("folded");
    button.textContent = isFolded ? "Show all" : "Show less";
    button.setAttribute("aria-expanded", String(!isFolded));
  });
  return [text, button];
}

/**
 * @param {StoryFile} file
 * @param {Owner[]} owners
 * @param {ListName} list
 * @param {(place: string, row: HTMLElement, owner: Owner) => void} register
 */
function fileView(file, owners, list, register) {
  const rows = file.lines.map(([mark, number, text, at], index) => {
    if (mark === "@") return h("div.gap", { "aria-hidden": "true" }, "⋯");
    const owner = at === null ? null : owners[at];
    const gutter = h("span.gutter");
    const row = h(
      `div.line.${{ "+": "added", "-": "removed" }[mark] ?? "kept"}`,
      {},
      gutter,
      h("span.number", {}, String(number ?? "")),
      h("span.sign", {}, mark),
      h("span.text", {}, text),
    );
    if (!owner) return row;
    const isSure = owner.evidence === "line";
    const turn = isSure ? owner.turns[0] : undefined;
    const [kind, name] =
      turn !== undefined ? [`hue-${turn % HUES}`, String(turn + 1)] : isSure ? ["person", "P"] : owner.turns.length ? ["related", "~"] : ["unknown", "?"];
    row.classList.add("owned", kind);
    // A button for each run of lines, so that the keyboard need not stop at every one.
    if (file.lines[index - 1]?.[3] !== at) {
      gutter.append(h(`button.chip.${kind}`, { type: "button", "aria-label": `Line ${number}: ${verdict(owner)}`, title: verdict(owner) }, name));
    }
    register(`${file.path}:${number}`, row, owner);
    return row;
  });
  const counts = list !== "file" && h("span.counts", {}, h("span.plus", {}, `+${file.added}`), h("span.minus", {}, `−${file.deleted}`));
  return h(
    "div.card.file",
    {},
    h("div.name", {}, h("h3.mono", {}, file.path), counts, file.key && list !== "file" && h("a", { href: `#/file/${file.key}` }, "Whole file")),
    file.left_out ? h("p.facts", {}, file.left_out) : h("div.lines", {}, rows),
  );
}
