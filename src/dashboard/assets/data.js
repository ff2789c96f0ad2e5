// Loads pieces of data. Each is a script that calls `receive`, since a page that was opened from a
// file may fetch nothing else.

const STOPPED = "The dashboard's server has stopped. `git agentnote dashboard` starts it again.";

/** @type {Map<string, Promise<unknown>>} */
const pieces = new Map();
/** @type {Map<string, unknown>} What scripts have brought, until their loads end. */
const arrived = new Map();

const server = {
  /** @type {Challenge | null} A static site has none, and no server. */
  challenge: null,
  isStopped: false,
};

/** Says that the site has no such page, as against one that could not be loaded. */
class NotFound extends Error {}

/**
 * What a piece's script calls.
 * @param {string} name
 * @param {unknown} piece
 */
function receive(name, piece) {
  arrived.set(name, piece);
}

/**
 * The piece called `name`. It is loaded once, unless that fails.
 * @template T
 * @param {string} name
 * @returns {Promise<T>}
 */
function load(name) {
  let piece = pieces.get(name);
  if (!piece) {
    piece = loadAnew(name);
    pieces.set(name, piece);
    piece.catch(() => pieces.delete(name));
  }
  return /** @type {Promise<T>} */ (piece);
}

/**
 * @template T
 * @param {string} name
 * @returns {Promise<T>}
 */
async function loadAnew(name) {
  if (server.isStopped) throw new Error(STOPPED);
  const url = `data/${name}.js`;
  const script = h("script", { src: url });
  /** @type {{piece: unknown} | null} */
  const loaded = await new Promise((resolve) => {
    script.addEventListener("load", () => resolve({ piece: arrived.get(name) }));
    script.addEventListener("error", () => resolve(null));
    document.head.append(script);
  });
  script.remove();
  arrived.delete(name);
  if (!loaded) throw await failureOf(url);
  return /** @type {T} */ (loaded.piece);
}

/**
 * Finds out why the script at `url` did not load, which the browser does not say.
 * @param {string} url
 * @returns {Promise<Error>}
 */
async function failureOf(url) {
  const notFound = new NotFound("This page is not in the dashboard.");
  if (!server.challenge) return notFound;
  if (!(await isServerThere())) return new Error(STOPPED);
  const response = await fetch(url);
  if (response.status === 404) return notFound;
  return new Error(response.ok ? "The page did not load. Try again." : await response.text());
}

/**
 * Whether our own server answers. Another program may have its port while it is stopped, and must
 * get no request with the secret in it.
 */
async function isServerThere() {
  if (!server.challenge) return false;
  const { question, answer } = server.challenge;
  try {
    const response = await fetch(`/challenge/${question}`);
    server.isStopped = (await response.text()) !== answer;
  } catch {
    // Nothing listens there.
    server.isStopped = true;
  }
  return !server.isStopped;
}

/**
 * Drops the pieces that are out of date.
 * @param {(name: string) => boolean} isStale
 */
function forget(isStale) {
  for (const name of [...pieces.keys()].filter(isStale)) pieces.delete(name);
}
