// Which columns the charts, the table and a photo's list show.

import { byId, fill, html } from "dom.js";
import { recall, remember } from "storage.js";
import { columns, conflicts, file, fingerprint, flags, groupBy, image, partners, status } from "study.js";
import { withoutAccents } from "words.js";

const INNER = [image, status, file, fingerprint, flags, conflicts, partners];
const OFFERED = columns.filter((column) => !INNER.includes(column));
// Only what differs from the usual is kept, so that a later manifest's columns show.
let changed = new Map(recall("columns"));

const isChosen = (column) => changed.get(column.name) ?? column.shown;

export const chosenColumns = (...besides) => OFFERED.filter((column) => isChosen(column) || besides.includes(column));

export const byGroup = (some) => groupBy(some, (column) => column.group || "Photo");

export function meaningOf({ meaning, repeatability }) {
  return repeatability
    ? `${meaning}. Between two photos of one eye, the intraclass correlation is ${repeatability}`
    : meaning;
}

function choose(some, chosen) {
  for (const column of some) changed.set(column.name, chosen);
}

function fieldset([group, members]) {
  const whole = html("input", { type: "checkbox" });
  const boxes = members.map((column) => html("input", { type: "checkbox", name: column.name }));
  const tick = () => {
    const count = members.filter((column, at) => (boxes[at].checked = isChosen(column))).length;
    Object.assign(whole, { checked: count === members.length, indeterminate: count > 0 && count < members.length });
  };
  const onchange = ({ target }) => {
    choose(target === whole ? members : [members[boxes.indexOf(target)]], target.checked);
    tick();
  };
  const labels = members.map((column, at) => {
    const name = [html("b", {}, column.title), " ", html("i", {}, column.unit)];
    return html("label", {}, boxes[at], html("span", {}, name, html("small", {}, meaningOf(column))));
  });
  tick();
  return html("fieldset", { onchange }, html("legend", {}, html("label", {}, whole, group)), labels);
}

function list() {
  const terms = withoutAccents(byId("column-search").value).split(/\s+/);
  const fits = (one) =>
    terms.every((term) => withoutAccents(`${one.name} ${one.title} ${one.meaning} ${one.unit}`).includes(term));
  fill(byId("column-groups"), [...byGroup(OFFERED.filter(fits))].map(fieldset));
}

export function startColumnChoice(onChange) {
  byId("choose-columns").onclick = () => {
    list();
    byId("columns").showModal();
  };
  byId("column-search").oninput = list;
  byId("column-search").onkeydown = (event) => event.key !== "Enter";
  byId("usual-columns").onclick = () => {
    changed = new Map();
    list();
  };
  byId("columns").onclose = () => {
    remember("columns", [...changed]);
    onChange();
  };
}
