// What only the server knows: the sessions that are running now, and the memories.

const POLL_MS = 2000;
const TOAST_MS = 8000;
const liveView = h("div.grid.wide");

function livePanels() {
  return liveView;
}

/** Asks until the server is gone. */
async function followLive() {
  /** @type {Map<string, string>} */
  const states = new Map();
  for (let shown = ""; ; await new Promise((resolve) => setTimeout(resolve, POLL_MS))) {
    pieces.delete("live");
    /** @type {Live} */
    const live = await load("live");
    for (const { session_id: id, agent, state, prompt } of live.sessions) {
      const before = states.get(id);
      if (state === "done" && before && before !== "done") toast(`${agent} has finished${prompt ? `: ${prompt}` : "."}`);
      states.set(id, state);
    }
    if (shown !== JSON.stringify(live)) showLive(live);
    shown = JSON.stringify(live);
  }
}

/** @param {Live} live */
function showLive({ sessions, memories }) {
  /** @type {(title: string, facts: (string | null)[], tag: string) => HTMLElement} */
  const item = (title, facts, tag) =>
    h(
      "li.row",
      {},
      h("span.what", {}, h("span.title", { title }, title), h("span.facts", {}, facts.filter(Boolean).join(" · "))),
      h("span.tag", { "data-state": tag }, tag),
    );
  /** @type {(title: string, items: HTMLElement[], none: string) => HTMLElement} */
  const panel = (title, items, none) => card(title, items.length ? h("ul.rows", {}, items) : h("p.facts", {}, none));
  liveView.replaceChildren(
    panel(
      "Running now",
      sessions.map((one) => item(one.prompt ?? one.session_id, [one.agent, one.model, one.branch], one.state)),
      "No agent has worked here in the last hour.",
    ),
    panel(
      "Memories",
      memories.map((memory) => item(memory.text, [memory.type], memory.tier)),
      "None yet. git agentnote memory add saves one.",
    ),
  );
}

/** @param {string} text */
function toast(text) {
  const element = h("p.card.title", {}, text);
  byId("toasts").append(element);
  setTimeout(() => element.remove(), TOAST_MS);
}
