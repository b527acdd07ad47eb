// The vessels of zone B: drawn with their widths, listed, and corrected by a click or a key.

import { decide } from "actions.js";
import { LEAVE_OUT, UNDECIDED, correctionsOn, decisionsOn, holds, placeOf } from "decisions.js";
import { announce, byId, fill, html, keepingFocus, onFirstClick, svg } from "dom.js";
import { draftsOf } from "drafts.js";
import { arrangeLabels } from "labels.js";
import { isOn, paint } from "layers.js";
import { isMine } from "reviewer.js";
import { study } from "study.js";
import { pixel, showBox } from "viewer.js";
import { sentence } from "words.js";

const KINDS = new Map(study.legend.kinds.map((kind) => [kind.name, kind]));
const UNITS = { _um: "µm", _px: "px", _dd: "DD" };
const REACH_PX = { touch: 26, mouse: 14 };
let row = 0;
let box = [];
let trunks = [];
let layers = [];

const isAt = (one, trunk) => placeOf(one) === String(trunk.place);
const initial = (word) => word[0].toUpperCase();

export function vesselName(correction) {
  const trunk = trunks.find((one) => isAt(correction, one));
  return trunk ? `Vessel ${trunk.name}` : "A vessel";
}

function widthOf({ widths }) {
  const suffix = Object.keys(UNITS).find((one) => one in widths);
  return suffix ? `${widths[suffix].toPrecision(3).replace(/.*e.*/, Number)} ${UNITS[suffix]}` : "";
}

// `now` is a vessel's kind with this browser's drafts, or that it is left out.
function withDrafts(trunk) {
  const measured = trunk.left_out ? LEAVE_OUT : trunk.kind;
  const drafted = draftsOf(row).some((one) => isAt(one, trunk) && holds(one, row));
  const now = drafted ? (correctionsOn(row).findLast((one) => isAt(one, trunk))?.decision ?? trunk.found_as) : measured;
  return { ...trunk, now, pending: now !== measured, name: initial(trunk.kind) + (trunk.rank ?? "") };
}

function correct(trunk, to) {
  // To merely take back one's own correction would let any other stand.
  const isReplaced = (one) => isMine(one) && String(one.point) === String(trunk.place);
  const alone = correctionsOn(row).every((one) => !isAt(one, trunk) || isReplaced(one));
  announce(`${trunk.name} ${to === LEAVE_OUT ? "is left out" : `counts as ${to}`}`);
  decide(row, { point: trunk.place, decision: to === trunk.found_as && alone ? UNDECIDED : to });
}

function drawn(trunk) {
  const d = `M${trunk.points.join(" ")}`;
  const change = trunk.pending ? `→ ${trunk.now === LEAVE_OUT ? "out" : initial(trunk.now)}` : trunk.left_out && "out";
  trunk.label = svg("text", {}, [trunk.name, change || widthOf(trunk)].join(" "));
  const state = trunk.now === LEAVE_OUT ? "left-out" : trunk.in_equivalent || trunk.pending ? "" : "spare";
  const style = paint(KINDS.get(trunk.now)?.colour ?? "#bbbbbb");
  const lines = ["edge", "line"].map((part) => svg("path", { d, class: part }));
  trunk.leader = svg("path", { class: "leader" });
  return svg("g", { class: `trunk ${state}`, style, "data-trunk": trunk.name }, trunk.leader, lines, trunk.label);
}

export const placeLabels = () => arrangeLabels(trunks, box);

export function trunkLayers(photoRow, photo, { emptied }) {
  row = photoRow;
  box = photo.box;
  trunks = photo.trunks.map((trunk) =>
    withDrafts(emptied ? { ...trunk, in_equivalent: false, in_avr: false, widths: {} } : trunk),
  );
  const counted = trunks.filter((trunk) => trunk.in_equivalent || trunk.pending);
  const equivalents = study.legend.kinds.map((kind) => kind.equivalent).join(", ");
  layers = [
    { key: "counted trunks", title: `In ${equivalents} and AVR`, members: counted, shown: true, style: "trunk" },
    {
      key: "spare trunks",
      title: "Not counted",
      members: trunks.filter((one) => !counted.includes(one)),
      shown: !counted.length,
      style: "spare",
    },
  ]
    .filter(({ members }) => members.length)
    .map((layer) => ({
      ...layer,
      group: "Vessels of zone B",
      colour: "#ffffff",
      node: svg("g", {}, layer.members.map(drawn)),
    }));
  trunks = layers.flatMap((layer) => layer.members);
  placeLabels();
  return layers;
}

function line(trunk) {
  const choices = [...KINDS.keys(), LEAVE_OUT].map((choice) => {
    const about = { type: "radio", name: `trunk ${trunk.place}`, "data-place": `trunk ${trunk.place} ${choice}` };
    const input = html("input", { ...about, checked: choice === trunk.now, onchange: () => correct(trunk, choice) });
    return html(
      "label",
      { style: paint(KINDS.get(choice)?.colour ?? "#bbbbbb") },
      input,
      choice === LEAVE_OUT ? "Out" : sentence(choice),
    );
  });
  const uses = [trunk.in_equivalent && KINDS.get(trunk.kind).equivalent, trunk.in_avr && "AVR"].filter(Boolean);
  const use = trunk.pending ? "changed" : uses.join(", ") || "not counted";
  const light = (on) => () => trunk.label.parentNode.classList.toggle("lit", on);
  const node = html(
    "tr",
    { class: !uses.length && "spare", onpointerenter: light(true), onpointerleave: light(false) },
    html("th", { scope: "row" }, trunk.name),
    html("td", { class: "number" }, widthOf(trunk)),
    html(
      "td",
      {},
      html("small", {}, use),
      trunk.kind !== trunk.found_as && html("small", {}, `found as ${trunk.found_as}`),
    ),
    html("td", {}, html("span", { class: "choices", role: "radiogroup", "aria-label": trunk.name }, choices)),
  );
  node.addEventListener("focusin", light(true));
  node.addEventListener("focusout", light(false));
  return node;
}

export function showTrunkList() {
  const corrections = decisionsOn(row).filter((one) => one.point && one.decision !== UNDECIDED && isMine(one));
  const onclick = onFirstClick(() => decide(row, ...corrections.map(({ point }) => ({ point, decision: UNDECIDED }))));
  // By name, so that a vessel keeps its line while it is corrected.
  const listed = [...trunks].sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  const heading = html(
    "h3",
    {},
    "Vessels of zone B",
    corrections.length > 0 && html("button", { onclick }, "Withdraw mine"),
  );
  const remark =
    trunks.some((trunk) => trunk.pending) &&
    html("p", { class: "warning" }, "The measures change once you save the review and run the command again.");
  // Those that count or were corrected come first. The rest are folded away, unless they are all there is.
  const first = listed.filter((trunk) => trunk.in_equivalent || trunk.left_out || trunk.kind !== trunk.found_as);
  const rest = listed.filter((trunk) => !first.includes(trunk));
  const open = byId("trunks").querySelector("details")?.open || !first.length || rest.some((trunk) => trunk.pending);
  const folded = html(
    "details",
    { open },
    html("summary", {}, `${rest.length} not counted`),
    html("table", {}, rest.map(line)),
  );
  const parts = [heading, html("table", {}, first.map(line)), rest.length > 0 && folded, remark];
  keepingFocus(() => fill(byId("trunks"), trunks.length + corrections.length > 0 && parts));
  byId("click-tool").hidden = byId("zoom-trunks").hidden = !trunks.length;
}

export function forgetTrunks() {
  trunks = [];
  layers = [];
  fill(byId("trunks"));
  byId("click-tool").hidden = byId("zoom-trunks").hidden = true;
}

export function tapTrunk([x, y], event) {
  const touched = document.elementFromPoint(event.clientX, event.clientY);
  const gap = ({ label, points }) =>
    label === touched ? 0 : Math.min(...points.map((point) => Math.hypot(point[0] - x, point[1] - y)));
  const [nearest] = layers
    .filter(isOn)
    .flatMap((layer) => layer.members)
    .sort((one, other) => gap(one) - gap(other));
  if (!nearest || gap(nearest) > (REACH_PX[event.pointerType] ?? REACH_PX.mouse) * pixel()) return;
  if (nearest.now === LEAVE_OUT) correct(nearest, nearest.found_as);
  else if (event.shiftKey || byId("click-tool").value === "out") correct(nearest, LEAVE_OUT);
  else
    correct(
      nearest,
      [...KINDS.keys()].find((kind) => kind !== nearest.now),
    );
}

export function zoomToTrunks() {
  const sides = [0, 1].map((axis) => trunks.flatMap((trunk) => trunk.points.map((point) => point[axis])));
  const [low, high] = [Math.min, Math.max].map((end) => sides.map((values) => end(...values)));
  const margin = 0.15 * Math.max(high[0] - low[0], high[1] - low[1]);
  showBox([low[0] - margin, low[1] - margin, high[0] - low[0] + 2 * margin, high[1] - low[1] + 2 * margin]);
}
