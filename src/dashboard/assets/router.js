// Shows the view that the address names: `#/`, `#/live`, `#/LIST` or `#/LIST/KEY`, and after `?` the
// view's own state.

/** Git takes no shorter id for a commit. */
const SHORTEST_ID = 4;

const shown = {
  /** @type {View} */
  view: { content: null },
  /** Counts the calls of `route`, so that a slow one does not replace a later one's view. */
  request: 0,
  /** The index that the view was made from. @type {Index | null} */
  index: null,
  /** What keeps the server from answering. @type {string | null} */
  trouble: null,
};

/**
 * @param {Index} index
 * @param {string} name
 * @param {string} key
 * @param {URLSearchParams} state
 * @returns {Promise<View>}
 */
async function viewOf(index, name, key, state) {
  if (name === "") return overview(index, state);
  if (name === "live" && index.served) return liveView(state);
  if (!Object.hasOwn(LISTS, name) || !/^\w*$/.test(key)) throw new NotFound("This page is not in the dashboard.");
  const list = /** @type {ListName} */ (name);
  if (key === "") return listView(index, list, state);

  const { path, remark } = await follow(list, key);
  const view = new StoryView(index, /** @type {ListName} */ (path.split("/")[0]), await load(path), state);
  if (remark) view.heading.prepend(h("p.moved", {}, remark));
  return view;
}

/**
 * The story that an address leads to now. A commit may be named by the start of its id, and may have
 * been squashed. A file may have been renamed.
 * @param {ListName} list
 * @param {string} key
 * @returns {Promise<{path: string, remark?: string}>}
 */
async function follow(list, key) {
  const path = `${list}/${key.toLowerCase()}`;
  const canMove = list === "commit" || list === "file";
  if (!canMove || key.length < SHORTEST_ID || !/^[0-9a-f]+$/i.test(key)) return { path };
  /** @type {Record<string, string | null>} */
  const links = await load(`links/${key[0].toLowerCase()}`);
  const matches = Object.keys(links).filter((known) => known.startsWith(path));
  if (matches.length > 1) throw new NotFound(`${matches.length} commits start with ${key}. Give more of the id.`);
  if (matches.length === 0) return { path };
  const target = links[matches[0]];
  if (!target) return { path: matches[0] };
  const remark =
    list === "file"
      ? "The file has been renamed."
      : `Commit ${key.slice(0, 8)} is not in this history. Its work was squashed or rewritten into this.`;
  return { path: target, remark };
}

/** @param {unknown} error */
function failureView(error) {
  const title = error instanceof NotFound ? "Not found" : "Cannot show this page";
  return { content: [h("h1", {}, title), h("p.lead.failure", {}, withCode(messageOf(error)))] };
}

async function route() {
  const request = ++shown.request;
  const offset = changeStep();
  const [path, query] = location.hash.split("?");
  const [, name = "", key = ""] = path.split("/");
  /** @type {View} */
  let view;
  try {
    /** @type {Index} */
    const index = await load("index");
    server.challenge ??= index.challenge ?? null;
    shown.index = index;
    showTabs(index, name);
    view = await viewOf(index, name, key, new URLSearchParams(query));
  } catch (error) {
    view = failureView(error);
  }
  if (request !== shown.request) return;
  shown.view = view;
  fill(byId("view"), view.content);
  if (!shown.trouble) fill(byId("notice"));
  document.title = `${document.querySelector("h1")?.textContent} · ${byId("name").textContent}`;
  scrollTo(0, 0);
  view.reveal?.();
  if (offset !== undefined) scrollTo(0, offset);
}

/**
 * @param {Index} index
 * @param {string} current
 */
function showTabs(index, current) {
  const tabs = [["", "Overview"], ...Object.entries(LISTS).map(([name, { many }]) => [name, many])];
  if (index.served) tabs.push(["live", "Live"]);
  const links = tabs.map(([name, title]) =>
    h("a", { href: addressOf(name), "aria-current": name === current ? "page" : "false" }, title),
  );
  fill(byId("name"), index.name);
  fill(byId("tabs"), links);
}

/** Takes in a new commit, note or fetch. A story that is being read is left as it is until asked. */
async function historyChanged() {
  const before = shown.index;
  forget(() => true);
  /** @type {Index} */
  const index = await load("index");
  const commit = index.lists.commit.latest[0];
  const isNew = commit && commit.key !== before?.lists.commit.latest[0]?.key;
  shown.index = index;
  if (isNew) toast(`New commit: ${commit.title}`);
  const isBusy = shown.view instanceof StoryView || document.activeElement instanceof HTMLInputElement;
  if (!isBusy) await route();
  else fill(byId("notice"), h("p", {}, "The repository has changed. ", button(".more", "Refresh this page", route)));
}

/** @param {string | null} message */
function trouble(message) {
  if (message === shown.trouble) return;
  shown.trouble = message;
  fill(byId("notice"), message && h("p", {}, withCode(message)));
  document.body.classList.toggle("stale", message !== null);
  if (!message && document.querySelector(".failure")) route();
}

function setUpTheme() {
  const root = document.documentElement;
  /** @type {Storage | null} */
  let storage = null;
  try {
    storage = localStorage;
  } catch {
    // A browser may refuse storage. The choice then lasts as long as the page.
  }
  root.dataset.theme = storage?.getItem("agentnote-theme") ?? "";
  byId("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    storage?.setItem("agentnote-theme", root.dataset.theme);
  });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("input");
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
  if (event.key === "j") shown.view.step?.(1);
  if (event.key === "k") shown.view.step?.(-1);
}

async function start() {
  // The browser would scroll before the view is there.
  history.scrollRestoration = "manual";
  setUpTheme();
  addEventListener("keydown", onKey);
  addEventListener("hashchange", async () => {
    await route();
    byId("view").focus({ preventScroll: true });
  });
  await route();
  if (shown.index?.version) followLive(shown.index.version, { historyChanged, trouble });
}

start();
