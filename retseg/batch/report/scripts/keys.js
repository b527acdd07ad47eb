// The keyboard. Most keys press a button of the page, and so do nothing while that is disabled.

import { byId } from "dom.js";
import { flip } from "flip.js";
import { askWhyRejected } from "verdict.js";
import { move } from "viewer.js";

const STEP_PX = 120;
const isShown = (node) => node?.getClientRects().length > 0;
const press = (id) => () => isShown(byId(id)) && byId(id).click();

const EVERYWHERE = {
  "?": press("show-help"),
  "/": () => byId("search").focus(),
  s: press("save"),
  t: () => document.querySelector("[data-view=table]").click(),
};
const ON_A_PHOTO = {
  ...{ arrowleft: press("previous"), arrowright: press("next") },
  ...{ a: press("accept"), r: askWhyRejected, u: press("undo"), n: () => byId("note").focus() },
  ...{ p: press("plain"), g: press("red-free"), f: flip, v: () => document.querySelector("#trunks :checked")?.focus() },
  ...{
    "+": press("zoom-in"),
    "=": press("zoom-in"),
    "-": press("zoom-out"),
    0: press("zoom-fit"),
    z: press("zoom-trunks"),
  },
};
const DIRECTIONS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

function actionFor(key, event) {
  if (byId("photo").hidden) return EVERYWHERE[key];
  if (event.shiftKey && DIRECTIONS[key]) return () => move(...DIRECTIONS[key].map((sign) => sign * STEP_PX));
  if (/^[1-9]$/.test(key)) return () => byId("switches").querySelectorAll("input")[key - 1]?.click();
  return ON_A_PHOTO[key] ?? EVERYWHERE[key];
}

// A list keeps only the keys that walk through it. So the page's keys still work after a click on one.
function isForTheField(key, { target, shiftKey }) {
  if (target.matches("select")) return !shiftKey && ["arrowup", "arrowdown"].includes(key);
  if (target.matches("[type=radio]")) return !shiftKey && key in DIRECTIONS;
  return target.matches("input:not([type=checkbox])");
}

function onKey(event) {
  const key = event.key?.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (key === "escape") return event.target.blur();
  if (isForTheField(key, event)) return;
  const action = actionFor(key, event);
  // A list would jump to the choice that begins with a letter.
  if (action || (event.target.matches("select") && /^(\S|arrow.*)$/.test(key))) event.preventDefault();
  if (!action) return;
  // A key that is held down must not decide on photos that nobody has seen.
  if (!event.repeat || !/^[a-z]$/.test(key)) action();
}

export function startKeys() {
  addEventListener("keydown", onKey);
  byId("show-help").onclick = () => byId("help").showModal();
  // So that the keys work again once a choice is made with the pointer.
  byId("click-tool").onchange = (event) => event.target.blur();
  byId("trunks").addEventListener("click", (event) => event.detail && setTimeout(() => document.activeElement.blur()));
  byId("reviewer").onkeydown = (event) => void (event.key === "Enter" && event.target.blur());
}
