// Names, notes and reasons are the user's text: they enter the page as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

function built(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") for (const part of Object.entries(value)) node.style.setProperty(...part);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

// Children may be nested in lists, and those that are false or absent are passed over.
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const html = (tag, properties = {}, ...children) => built(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  built(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const download = (blob, name) => html("a", { href: URL.createObjectURL(blob), download: name }).click();

export const option = (value, words) => html("option", { value }, words);

export const badge = (word, words = word) => html("span", { class: `badge ${word}` }, words);

// The second click of a double click would meet the next photo, or another button.
export const onFirstClick = (action) => (event) => void (event.detail > 1 || action());

// What is drawn anew would lose the keyboard's place. A control's `data-place` says which one succeeds it.
export function keepingFocus(draw) {
  const place = document.activeElement?.dataset?.place;
  draw();
  if (place) document.querySelector(`[data-place="${CSS.escape(place)}"]`)?.focus({ preventScroll: true });
}

export function announce(words) {
  const said = fill(byId("said"), words);
  for (const animation of said.getAnimations()) animation.cancel();
  said.animate({ opacity: [1, 1, 0], offset: [0, 0.9, 1] }, 3000);
}

export function showFault(words) {
  fill(byId("fault"), words).hidden = !words;
}
