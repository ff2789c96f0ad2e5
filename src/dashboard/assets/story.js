// A conversation beside the lines that came of it. A line leads to its prompt, and a prompt to its
// lines. A narrow screen shows one of the two panes at a time.

/** @type {Record<ListName, string>} */
const CODE_TITLES = { pull: "Changes", commit: "Changes", file: "Lines", session: "Commits" };
/** A turn that starts within so many pixels of the window's lower edge is not really in view. */
const LEAST_SEEN = 160;
const PLACES_SHOWN = 3;

/** @typedef {"talk" | "code"} Pane */

/** @implements {View} */
class StoryView {
  /**
   * @param {Index} index
   * @param {ListName} list
   * @param {Story} story
   * @param {URLSearchParams} state
   */
  constructor(index, list, story, state) {
    this.list = list;
    this.story = story;
    this.state = state;
    this.isServed = index.served;
    /** The place of the chosen turn, or -1. */
    this.chosen = -1;
    /** @type {ShownLine[]} */
    this.lines = [];
    this.why = h("div.why", { role: "status" });
    this.code = this.codePane();
    this.turns = this.turnViews();
    this.talk = this.talkPane();
    this.paneButtons = {
      talk: button("", "Conversation", () => this.switchPane("talk")),
      code: button("", CODE_TITLES[list], () => this.switchPane("code")),
    };
    const panes = h("div.choice.panes.when-narrow", {}, this.paneButtons.talk, this.paneButtons.code);
    this.element = h(`div.story.of-${list}`, {}, panes, this.talk, this.code);
    this.element.classList.toggle("has-no-talk", story.turns.length === 0 && list !== "session");
    this.heading = storyHeading(story);
    this.content = [this.heading, findingsCard(story), this.element];
    this.showPane(list === "file" || story.turns.length === 0 ? "code" : "talk");
  }

  turnViews() {
    const withLines = new Set(this.lines.flatMap((line) => line.owner.turns));
    return this.story.turns.map((turn, place) =>
      turnView(turn, place, {
        choose: () => this.chooseTurn(place),
        showLines: withLines.has(place) ? () => this.showLinesOf(place) : null,
        linksToSession: this.list !== "session",
      }),
    );
  }

  talkPane() {
    const { turns, commits } = this.story;
    const list = h("div");
    for (const [place, { commit }] of turns.entries()) {
      const isNew = place === 0 || commit?.id !== turns[place - 1]?.commit?.id;
      if (isNew && (commits.length > 1 || this.list !== "commit")) {
        list.append(h("p.divider", {}, commit ? commitLink(commit) : "In no commit's note"));
      }
      list.append(this.turns[place]);
    }
    if (turns.length === 0) list.append(h("p.facts", {}, "No prompt was recorded."));
    const heading = h("div.heading", {}, h("h2.when-wide", {}, "Conversation"), expandAllButton(list));
    return h("section.talk", { tabindex: "0", "aria-label": "Conversation" }, heading, list);
  }

  codePane() {
    const { story, list } = this;
    const files = story.files.map((file) => fileView(story, file, this.lines));
    for (const line of this.lines) {
      line.element.addEventListener("click", () => {
        // A click that ends a selection is for copying.
        if (getSelection()?.isCollapsed !== false) this.chooseLine(line);
      });
    }
    return h(
      "section.code",
      { "aria-label": CODE_TITLES[list] },
      h("div.heading.when-wide", {}, h("h2", {}, CODE_TITLES[list])),
      commitsCard(list, story),
      authorsLegend(this.lines),
      files,
    );
  }

  /** @param {Pane} pane */
  showPane(pane) {
    this.element.dataset.pane = pane;
    for (const [name, element] of Object.entries(this.paneButtons)) {
      element.setAttribute("aria-current", String(name === pane));
    }
  }

  /**
   * Goes to the other pane, at the chosen prompt or its lines.
   * @param {Pane} pane
   */
  switchPane(pane) {
    this.showPane(pane);
    const chosen = pane === "talk" ? this.turns[this.chosen] : this.code.querySelector(".why, .marked");
    (chosen ?? this.element).scrollIntoView({ block: chosen && pane === "code" ? "center" : "start" });
  }

  /**
   * Marks a turn and its lines.
   * @param {number} place
   */
  mark(place) {
    this.chosen = place;
    this.why.remove();
    for (const [other, element] of this.turns.entries()) element.classList.toggle("chosen", other === place);
    for (const { element, owner } of this.lines) element.classList.toggle("marked", owner.turns.includes(place));
    // Beside the code, the conversation scrolls by itself.
    if (this.turns[place] && this.talk.scrollHeight > this.talk.clientHeight) {
      this.talk.scrollTop = this.turns[place].offsetTop - 48;
    }
  }

  /** @param {number} place */
  chooseTurn(place) {
    this.mark(place);
    remember({ prompt: this.story.turns[place].id, line: null, print: null, evolution: null, q: null });
    this.code.querySelector(".marked")?.scrollIntoView({ block: "center" });
  }

  /**
   * Chooses a turn that may be anywhere, and brings it into view.
   * @param {number} place
   */
  goToTurn(place) {
    this.showPane("talk");
    this.chooseTurn(place);
    const { top } = this.turns[place].getBoundingClientRect();
    if (top < 0 || top > innerHeight - LEAST_SEEN) this.turns[place].scrollIntoView({ block: "start" });
  }

  /** @param {number} place */
  showLinesOf(place) {
    this.showPane("code");
    this.chooseTurn(place);
  }

  /** @param {number} by */
  step(by) {
    if (this.turns[this.chosen + by]) this.goToTurn(this.chosen + by);
  }

  /**
   * Says below `line` why it is there.
   * @param {ShownLine} line
   */
  chooseLine(line) {
    const { owner } = line;
    this.mark(owner.turns.at(-1) ?? -1);
    remember({ ...anchorOf(this.story, line), evolution: null, q: null });
    const isElsewhere = owner.commit?.id !== this.story.row.key;
    const commit = isElsewhere && owner.commit && commitLink(owner.commit);
    const quotes = owner.turns.map((place) => {
      const turn = this.story.turns[place];
      return h(
        "div.quote",
        {},
        chip(place),
        h("p.prompt", {}, turn.agreed ? `${turn.prompt} → ${turn.agreed}` : turn.prompt),
      );
    });
    const toTurn = this.chosen >= 0 && button(".more.when-narrow", "Show the reply", () => this.goToTurn(this.chosen));
    fill(
      this.why,
      h("p.facts", {}, dotted([verdict(owner), commit])),
      quotes,
      h("p.actions", {}, toTurn, this.evolutionAction(line)),
    );
    line.element.after(this.why);
  }

  /**
   * What leads to the evolution of `line`. A static site has that in the story of its file.
   * @param {ShownLine} line
   */
  evolutionAction(line) {
    const label = "How it evolved";
    if (this.isServed || this.story.changes) return button(".more.evolve", label, () => this.showEvolution(line));
    if (!line.file.key) return null;
    const href = addressOf(`file/${line.file.key}`, { ...anchorOf(this.story, line), evolution: "1" });
    return h("a.more", { href }, label);
  }

  /** @param {ShownLine} line */
  async showEvolution(line) {
    remember({ evolution: "1" });
    const evolution = h("div.evolution", {}, h("p.facts", {}, "Reading history…"));
    this.why.querySelector(".evolve")?.remove();
    this.why.append(evolution);
    fill(evolution, await evolutionView(this.story, line));
  }

  /** Goes to what the address names: a line, a prompt, or a word that was searched for. */
  reveal() {
    const { story, state } = this;
    const line = findLine(story, this.lines, state);
    if (line) {
      this.showPane("code");
      this.chooseLine(line);
      line.element.scrollIntoView({ block: "center" });
      if (state.has("evolution")) this.showEvolution(line);
      return;
    }
    const turn = findTurn(story, state);
    if (state.has("line")) toast("The line that this link names has changed, or is gone.");
    if (turn >= 0) this.goToTurn(turn);
    else for (const word of wordsOf(state.get("q") ?? "")) this.goToWord(word);
  }

  /** @param {string} word */
  goToWord(word) {
    const places = [this.talk, this.heading, ...this.code.querySelectorAll(".name, .remarks, .list")];
    const [first] = places.flatMap((place) => markWord(place, word));
    if (!first) return;
    if (!this.heading.contains(first)) this.showPane(this.talk.contains(first) ? "talk" : "code");
    unfoldAround(first);
    first.scrollIntoView({ block: "center" });
  }
}

/** @param {Story} story */
function storyHeading(story) {
  const { row } = story;
  const facts = [
    (story.session_id || row.label) && h("span.mono", {}, story.session_id || row.label),
    ...row.details,
    row.date && day(row.date),
    row.agent,
    story.link && h("a", { href: story.link }, "Open on the forge"),
  ];
  const message = story.messages.join("\n\n");
  return h(
    "header.about",
    {},
    h("h1", {}, row.title || "(untitled)"),
    h("p.facts", {}, dotted(facts)),
    storyFigures(row),
    message &&
      h(
        "details",
        {},
        h("summary.facts", {}, story.messages.length > 1 ? "Commit messages" : "Commit message"),
        h("p.context", {}, message),
      ),
  );
}

/** @param {Row} row */
function storyFigures(row) {
  const unsure = row.lines?.unsure ?? 0;
  const carried = row.lines?.carried ?? 0;
  const surviving = row.surviving !== null && count(row.surviving, "agent line");
  const facts = [
    row.lines && ofAddedLines(row.lines),
    unsure > 0 && `${grouped(unsure)} unsure`,
    carried > 0 && `${grouped(carried)} only formatted or moved`,
    surviving && (row.lines ? `${surviving} surviving` : surviving),
    row.prompts > 0 && count(row.prompts, "prompt"),
    row.cost,
  ];
  const share = row.ratio !== null && h("span.share.large", {}, meter(row.ratio), `${row.ratio}% by agents`);
  const tokens = row.usage && h("p.facts.tokens", {}, `Tokens: ${tokenWords(row.usage)}`);
  return [h("p.totals", {}, share, h("span", {}, dotted(facts))), tokens];
}

/**
 * What `pr` says deserves a look. These are facts, and their absence does not say that the code is right.
 * @param {Story} story
 */
function findingsCard(story) {
  if (story.findings.length === 0) return null;
  const items = story.findings.map((finding) => {
    const place = story.turns.findIndex((turn) => turn.id === finding.interaction);
    const href = `${location.hash.split("?")[0]}?prompt=${encodeURIComponent(finding.interaction)}`;
    const prompt = place >= 0 && h("a", { href }, `prompt ${place + 1}`);
    const places = finding.places.map(({ commit, path, start, end }) => {
      const label = `${path}:${start}${end > start ? `-${end}` : ""}`;
      return h("a.mono", { href: addressOf(`commit/${commit}`, { line: `${path}:${start}` }) }, label);
    });
    const rest = places.splice(PLACES_SHOWN);
    return h(
      "li",
      { "data-kind": finding.kind },
      h("span.sentence", {}, withCode(finding.sentence)),
      ". ",
      h("span.facts", {}, dotted([prompt, ...places])),
      rest.length > 0 && h("details.facts", {}, h("summary", {}, count(rest.length, "more place")), dotted(rest)),
    );
  });
  return h("section.card.findings", {}, h("h2", {}, "Deserves a look"), h("ul", {}, items));
}

/**
 * The commits of a story, where they are not the story itself.
 * @param {ListName} list
 * @param {Story} story
 */
function commitsCard(list, { commits }) {
  if (list === "session") {
    if (commits.length === 0) return h("p.card.facts", {}, "This session made no commit.");
    return h("div.card.list", {}, rowList("commit", commits));
  }
  if (commits.length < 2) return null;
  return h("details.card.list", {}, h("summary", {}, count(commits.length, "commit")), rowList("commit", commits));
}
