// Another photo of the same eye, laid over the one in view, so that what has changed stands out when they alternate.

import { freshLink } from "address.js";
import { byId, fill, html, showFault, svg } from "dom.js";
import { image, partners } from "study.js";

const CELLS = 10; // to a side. SVG cannot bend a picture, but each cell may have its own affine map.
const OVERLAP = 0.03; // of a cell, which hides the seams
let others = [];
let shown = null;
let fetchPhoto;

// `map` is a quadratic, as in measures/alignment.py. The result is its tangent at this place.
function transformAt(map, x, y) {
  const sum = (terms) => [0, 1].map((axis) => terms.reduce((total, term, at) => total + term * map[at][axis], 0));
  const linear = [...sum([0, 1, 0, 2 * x, y, 0]), ...sum([0, 0, 1, 0, x, 2 * y])];
  return `matrix(${[...linear, ...sum([1, 0, 0, -x * x, -x * y, -y * y])]})`;
}

function bent({ picture, box: [left, top, across, down] }, map) {
  const width = across / CELLS;
  const height = down / CELLS;
  const cells = Array.from({ length: CELLS ** 2 }, (_, at) => {
    const x = left + width * (at % CELLS);
    const y = top + height * Math.floor(at / CELLS);
    const cut = { x, y, width: width * (1 + OVERLAP), height: height * (1 + OVERLAP) };
    const piece = svg("svg", { ...cut, viewBox: Object.values(cut).join(" ") }, svg("use", { href: "#other-picture" }));
    return svg("g", { transform: transformAt(map, x + width / 2, y + height / 2) }, piece);
  });
  picture.id = "other-picture";
  return [svg("defs", {}, picture), cells];
}

const wordsFor = (other) => (other.visit ? `Visit ${other.visit.replace(/^visit\W*/i, "")}` : other.image);

// With null, the photo itself shows again.
async function show(other) {
  shown = other;
  for (const one of others) one.button.ariaPressed = one === other;
  if (other) {
    try {
      other.drawn ??= bent(await fetchPhoto(image.rowsOf(other.image)[0]), other.map);
    } catch (error) {
      showFault(error.message);
      return show(null);
    }
    if (shown !== other) return;
    byId("plain").ariaPressed = byId("stage").classList.toggle("plain", true); // Masks would blink with the photo.
  }
  fill(byId("other"), other?.drawn);
  byId("stage").classList.toggle("flipped", Boolean(other));
  const how = other?.aligned ? "aligned by its vessels" : "not aligned, but laid on by its disc";
  fill(byId("flipped"), other && `${wordsFor(other)} (${other.image}), ${how}`).hidden = !other;
}

// Back from another photo, or else to the one that was last looked at.
export function flip() {
  if (others.length) show(shown ? null : (others.find((one) => one.wasChosen) ?? others[0]));
}

export const isFlipped = () => Boolean(shown);

export function showPartners(row) {
  others = JSON.parse(partners.at(row) ?? "[]");
  const lines = others.map((other) => {
    const onclick = () => {
      for (const one of others) one.wasChosen = one === other;
      show(shown === other ? null : other);
    };
    other.button = html("button", { onclick, title: other.image }, html("span", {}, wordsFor(other)));
    const href = freshLink({ view: "photo", photo: other.image });
    return html("p", {}, other.button, html("a", { href, "aria-label": `Open ${other.image}` }, "Open"));
  });
  fill(byId("partners"), html("h3", {}, "Flip to ", html("kbd", {}, "F")), lines).hidden = !others.length;
  show(null);
}

// `fetch` gives a row's picture and its box.
export function startFlipping(fetch) {
  fetchPhoto = fetch;
}
