// A view's state is in its address, after `?`, so that a link and Back both bring it back.

/** @typedef {Record<string, string | string[] | null | undefined>} State */

/**
 * @param {string} path Such as `commit` or `pull/7`.
 * @param {State} state What is empty is left out.
 */
function addressOf(path, state = {}) {
  return withState(`#/${path}`, state);
}

/**
 * `address`, with `changes` made to its state.
 * @param {string} address
 * @param {State} changes
 */
function withState(address, changes) {
  const [path, query] = address.split("?");
  const state = new URLSearchParams(query);
  for (const [name, values] of Object.entries(changes)) {
    state.delete(name);
    for (const value of [values].flat()) {
      if (value) state.append(name, value);
    }
  }
  const text = String(state);
  return text ? `${path || "#/"}?${text}` : path || "#/";
}

/**
 * Changes the state in the page's address, without a step in the history.
 * @param {State} changes
 */
function remember(changes) {
  history.replaceState(history.state, "", withState(location.hash, changes));
}

/** How far each step of the history was scrolled when it was left. */
const scrolled = {
  /** @type {Map<string, number>} */
  offsets: new Map(),
  step: "",
};

/**
 * Notes where the view that is being left was scrolled to. Returns where the one that the address
 * now names was, if it has been seen before.
 */
function changeStep() {
  if (scrolled.step) scrolled.offsets.set(scrolled.step, scrollY);
  if (!history.state?.step) history.replaceState({ step: String(Math.random()) }, "");
  scrolled.step = history.state.step;
  return scrolled.offsets.get(scrolled.step);
}
