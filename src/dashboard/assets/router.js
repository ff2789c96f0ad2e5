// Shows the view that the address names: `#/`, `#/LIST` or `#/LIST/KEY`, and after `?` the view's own state.

async function route() {
  const address = location.hash;
  const [path, query] = address.split("?");
  const [, name = "", key = ""] = path.split("/");
  const list = Object.hasOwn(LISTS, name) ? /** @type {ListName} */ (name) : null;
  const state = new URLSearchParams(query);
  /** @type {Child} */
  let content;
  try {
    /** @type {Index} */
    const index = await load("index");
    showTabs(index, name);
    if (!list) content = overview(index);
    else if (!/^\w+$/.test(key)) content = listView(index, list, state);
    else content = storyView(list, await load(`${list}/${key}`), state);
  } catch (error) {
    content = [h("h1", {}, "Not found"), h("p.lead", {}, error instanceof Error && error.message)];
  }
  if (location.hash !== address) return;
  const view = byId("view");
  view.replaceChildren(...nodes(content));
  document.title = `${view.querySelector("h1")?.textContent} · ${byId("name").textContent}`;
  scrollTo(0, 0);
}

/**
 * @param {Index} index
 * @param {string} current
 */
function showTabs(index, current) {
  const tabs = [["", "Overview"], ...Object.entries(LISTS).map(([name, { many }]) => [name, many])];
  byId("name").textContent = index.name;
  byId("tabs").replaceChildren(
    ...tabs.map(([name, title]) => h("a", { href: `#/${name}`, "aria-current": name === current ? "page" : "false" }, title)),
  );
}

function setUpTheme() {
  const root = document.documentElement;
  byId("theme").addEventListener("click", () => {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = isDark ? "light" : "dark";
    localStorage.setItem("agentnote-theme", root.dataset.theme);
  });
  try {
    root.dataset.theme = localStorage.getItem("agentnote-theme") ?? "";
  } catch {
    // A browser may refuse storage, and the system's theme is then the one.
  }
}

addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
  const [search, step] = [document.querySelector("input"), { j: 1, k: -1 }[event.key]];
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  } else if (step) document.querySelector(".story")?.dispatchEvent(new CustomEvent("step", { detail: step }));
});
addEventListener("hashchange", () => route().then(() => byId("view").focus({ preventScroll: true })));
setUpTheme();
route()
  .then(() => (/** @type {Index | undefined} */ (pieces.get("index"))?.served ? followLive() : undefined))
  .catch(() => toast("The dashboard's server has stopped."));
