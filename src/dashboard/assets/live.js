// What only the server knows: what sessions are doing now, the memories, and that history has moved on.

const POLL_MS = 2000;
const MEMORIES_AT_FIRST = 20;
const AT_WORK = ["waiting", "running", "thinking"];
/** @type {Record<string, string>} What a toast says of a session that comes to a state. */
const ENDINGS = { done: "has finished", interrupted: "was interrupted" };

const live = {
  /** @type {LiveSession[] | null} None until the server has first answered. */
  sessions: null,
  /** It is kept up to date, whether or not it is in the page. */
  panels: h("div.grid"),
};

/**
 * @param {URLSearchParams} state
 * @returns {Promise<View>}
 */
async function liveView(state) {
  /** @type {Memory[]} */
  const memories = await loadAnew("memories");
  return { content: [h("h1", {}, "Live"), live.panels, memoriesCard(memories, state.has("all"))] };
}

/**
 * @param {string} title
 * @param {Child[]} facts
 * @param {HTMLElement} tag
 */
function liveItem(title, facts, tag) {
  return h("li.row", {}, h("span.what", {}, h("span.whole", {}, title), h("span.facts", {}, dotted(facts))), tag);
}

/**
 * @param {string} title
 * @param {LiveSession[]} sessions
 * @param {string} whenNone
 */
function sessionsCard(title, sessions, whenNone) {
  const items = sessions.map((session) => {
    const tool = session.tool && h("code", {}, `${session.tool.name} ${session.tool.target}`);
    const tag = h("span.tag", { "data-state": session.guessed ? "guessed" : session.state }, session.state_name);
    const facts = [session.agent, session.model, session.branch, session.cost, tool];
    return liveItem(session.prompt ?? session.session_id, facts, tag);
  });
  return card(title, items.length > 0 ? h("ul.rows", {}, items) : h("p.facts", {}, whenNone));
}

/**
 * @param {Memory[]} memories
 * @param {boolean} isWhole
 * @returns {HTMLElement}
 */
function memoriesCard(memories, isWhole) {
  if (memories.length === 0)
    return card("Memories", h("p.facts", {}, withCode("None yet. `git agentnote memory add` saves one.")));
  const shown = isWhole ? memories : memories.slice(0, MEMORIES_AT_FIRST);
  const items = shown.map((memory) =>
    liveItem(memory.text, [memory.scope, memory.type], h("span.tag", {}, memory.tier)),
  );
  const element = card("Memories", h("ul.rows", {}, items));
  if (shown.length < memories.length) {
    const showAll = button(".more", `Show all ${grouped(memories.length)}`, () => {
      remember({ all: "memories" });
      element.replaceWith(memoriesCard(memories, true));
    });
    element.append(showAll);
  }
  return element;
}

/** @param {LiveSession[]} sessions */
function showSessions(sessions) {
  if (JSON.stringify(sessions) === JSON.stringify(live.sessions)) return;
  for (const { session_id, agent, state, prompt } of sessions) {
    const before = live.sessions?.find((session) => session.session_id === session_id);
    // A short turn can start and end between two polls.
    const isNews = live.sessions && (before?.state !== state || before.prompt !== prompt);
    if (isNews && ENDINGS[state]) toast(`${agent} ${ENDINGS[state]}${prompt ? `: ${prompt}` : "."}`);
  }
  live.sessions = sessions;
  const atWork = sessions.filter((session) => AT_WORK.includes(session.state));
  const others = sessions.filter((session) => !AT_WORK.includes(session.state));
  fill(
    live.panels,
    sessionsCard("Running now", atWork, "No agent is at work here."),
    sessionsCard("Stopped lately", others, "No session has stopped in the last hour."),
  );
}

/**
 * Asks the server what is new, for as long as the page is open. It outlasts a restart of the server.
 * @param {Version} version What the page's pieces were made from.
 * @param {{historyChanged: () => Promise<void>, trouble: (message: string | null) => void}} tell
 */
async function followLive(version, tell) {
  let seen = version;
  for (;;) {
    try {
      if (!(await isServerThere())) throw new Error(STOPPED);
      /** @type {Live} */
      const now = await loadAnew("live");
      server.challenge = now.challenge;
      showSessions(now.sessions);
      tell.trouble(null);
      if (now.version.journals !== seen.journals) forget((name) => /^(index$|session\/|period\/)/.test(name));
      if (now.version.history !== seen.history) await tell.historyChanged();
      seen = now.version;
    } catch (error) {
      tell.trouble(messageOf(error));
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
