// Zooming and moving the photo by wheel, drag, pinch and key. Places are in the photo's own pixels.

import { byId } from "dom.js";

const stage = byId("stage");
const MOST_ZOOM = 8; // screen pixels for one of the picture's
const SLIP_PX = 8; // A pointer that moves less has tapped.
const pointers = new Map();
let whole = [0, 0, 1, 1]; // left, top, width and height
let view = whole;
let pictureScale = 1;
let travel = 0;
let onZoom;

// How many of the photo's pixels one of the screen's covers.
export const pixel = () => Math.max(view[2] / (stage.clientWidth || 1), view[3] / (stage.clientHeight || 1));

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const middleOf = ([left, top, width, height]) => [left + width / 2, top + height / 2];

function show([x, y], asked) {
  const [across, down] = [stage.clientWidth, stage.clientHeight];
  if (!across || !down) return;
  const widest = Math.max(whole[2] / across, whole[3] / down);
  const scale = clamp(asked, Math.min(widest, pictureScale / MOST_ZOOM), widest);
  const start = (middle, length, first, all) =>
    length >= all ? first + (all - length) / 2 : clamp(middle - length / 2, first, first + all - length);
  const [width, height] = [across * scale, down * scale];
  view =
    scale === widest
      ? whole
      : [start(x, width, whole[0], whole[2]), start(y, height, whole[1], whole[3]), width, height];
  stage.setAttribute("viewBox", view.join(" "));
  stage.classList.toggle("zoomed", view !== whole);
  byId("zoom-level").textContent = `${(widest / scale).toFixed(1)}×`;
  onZoom();
}

export const showWhole = () => show(middleOf(whole), Infinity);

export const showBox = (box) => show(middleOf(box), Math.max(box[2] / stage.clientWidth, box[3] / stage.clientHeight));

export function setPicture(box, scale) {
  whole = view = box;
  pictureScale = scale;
  showWhole();
}

// The place `around` stays where it is on the screen.
export function zoom(factor, around = middleOf(view)) {
  const taken = Math.min(factor, (pixel() * MOST_ZOOM) / pictureScale);
  show(
    middleOf(view).map((side, axis) => around[axis] + (side - around[axis]) / taken),
    pixel() / taken,
  );
}

// By screen pixels.
export const move = (...steps) =>
  show(
    middleOf(view).map((side, axis) => side + steps[axis] * pixel()),
    pixel(),
  );

function placeOf(x, y) {
  const point = new DOMPoint(x, y).matrixTransform(stage.getScreenCTM().inverse());
  return [point.x, point.y];
}

function drag(event) {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const now = [event.clientX, event.clientY];
  const other = [...pointers.values()].find((point) => point !== before);
  pointers.set(event.pointerId, now);
  travel += Math.hypot(now[0] - before[0], now[1] - before[1]);
  move((before[0] - now[0]) / pointers.size, (before[1] - now[1]) / pointers.size);
  if (!other) return;
  const apart = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
  zoom(apart(now) / apart(before), placeOf((now[0] + other[0]) / 2, (now[1] + other[1]) / 2));
}

// `onTap` gets a place and its event.
export function startViewer({ onTap, onChange }) {
  onZoom = onChange;
  stage.onpointerdown = (event) => {
    if (event.button) return;
    travel = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    stage.setPointerCapture(event.pointerId);
  };
  stage.onpointermove = drag;
  stage.onpointercancel = (event) => pointers.delete(event.pointerId);
  stage.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && travel < SLIP_PX) onTap(placeOf(event.clientX, event.clientY), event);
  };
  stage.onwheel = (event) => {
    event.preventDefault();
    const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // A touchpad's pinch holds Ctrl.
    zoom(2 ** (-clamp(steps, -200, 200) / 250), placeOf(event.clientX, event.clientY));
  };
  byId("zoom-in").onclick = () => zoom(1.6);
  byId("zoom-out").onclick = () => zoom(1 / 1.6);
  byId("zoom-fit").onclick = showWhole;
  new ResizeObserver(() => show(middleOf(view), view === whole ? Infinity : pixel())).observe(byId("viewer"));
}
