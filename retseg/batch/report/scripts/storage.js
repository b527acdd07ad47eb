// What the browser remembers. All pages on disk may share one store, so each folder's keys have its path in front.

// Unlike decodeURI, this takes a path that is not UTF-8.
export const folder = new URLSearchParams(
  `=${new URL(".", location.href).pathname.replace(/[+&]/g, encodeURIComponent)}`,
).get("");
const PREFIX = `retseg 1 ${JSON.stringify(folder)} `;

// A browser may refuse its store, or have no room in it.
function attempt(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

const read = (key) => attempt(() => JSON.parse(localStorage.getItem(key)), null);
const write = (key, value) => attempt(() => !localStorage.setItem(key, JSON.stringify(value)), false);

// For all folders.
export const recallEverywhere = (key) => read(`retseg ${key}`);
export const rememberEverywhere = (key, value) => write(`retseg ${key}`, value);

export const recall = (key) => read(PREFIX + key);

export const forget = (key) => attempt(() => localStorage.removeItem(PREFIX + key));

// Says whether it could.
export const remember = (key, value) => write(PREFIX + key, value);

export const keysFrom = (start) =>
  attempt(() => Object.keys(localStorage), [])
    .filter((key) => key.startsWith(PREFIX + start))
    .map((key) => key.slice(PREFIX.length));

export function onChangeElsewhere(start, listener) {
  addEventListener("storage", ({ key }) => key?.startsWith(PREFIX + start) && listener(key.slice(PREFIX.length)));
}
