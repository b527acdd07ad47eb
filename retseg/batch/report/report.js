"use strict";
// Names and reasons are the user's text: they enter the page as text nodes, never as markup.

const { study, rows } = JSON.parse(document.getElementById("data").textContent);
const columns = study.columns.map((column, index) => ({ ...column, index }));
const [IMAGE, STATUS, REASON] = [0, 1, 2];
const ROWS_PER_PAGE = 100;
const BINS = 24;
const URGENCY = { flagged: 0, failed: 1, ok: 2 };
const PATHS = { zones: ["#ffffff", 1], CRAE: ["#000000", 3], CRVE: ["#ffffff", 3], midlines: ["#ffffff", 1] };
const names = new Intl.Collator(undefined, { numeric: true });
const state = { sortBy: STATUS, descending: false, page: 0, shown: rows, chosen: null, off: new Set() };
if ("arteries" in study.colours) state.off.add("vessels");

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function drawing(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function text(value) {
  if (typeof value !== "number") return value ?? "";
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

function shownColumns() {
  if (byId("all-columns").checked) return columns;
  const all = new Set(columns.map((column) => column.column));
  const allCalibrated = all.has("pixel_width_um") && rows.every((row) => row[STATUS] === "failed" || row[4] !== null);
  return columns.filter(({ column }) => study.headlines.includes(column) && !(allCalibrated && column.endsWith("_px")));
}

function histogram(column) {
  const values = Float64Array.from(rows.map((row) => row[column.index]).filter(Number.isFinite)).sort();
  if (!values.length) return [];
  const [low, high, counts] = [values[0], values.at(-1), Array(BINS).fill(0)];
  for (const value of values) counts[Math.min(BINS - 1, Math.floor(BINS * (high > low ? (value - low) / (high - low) : 0.5)))]++;
  const tallest = Math.max(...counts);
  const bars = counts.map((count, x) => {
    const height = count && Math.max(0.04, count / tallest);
    return drawing("rect", { x, y: 1 - height, width: 0.9, height });
  });
  const median = (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2;
  return element(
    "figure",
    { title: column.meaning },
    element("figcaption", {}, column.column, element("small", {}, `median ${text(median)}, n = ${values.length}`)),
    drawing("svg", { viewBox: `0 0 ${BINS} 1`, preserveAspectRatio: "none" }, ...bars),
    element("div", { className: "range" }, element("span", {}, text(low)), element("span", {}, text(high))),
  );
}

function compare(one, other) {
  const [a, b] = [one[state.sortBy], other[state.sortBy]];
  if (a === null || b === null) return (a === null) - (b === null); // Empty cells come last either way.
  const order = state.sortBy === STATUS ? URGENCY[a] - URGENCY[b] : typeof a === "number" ? a - b : names.compare(a, b);
  return state.descending ? -order : order;
}

function arrange() {
  const wanted = byId("search").value.toLowerCase();
  state.shown = rows.filter((row) => row.slice(0, 3).join(" ").toLowerCase().includes(wanted)).sort(compare);
  showPage(0);
}

function heading(column) {
  const sort = () => {
    Object.assign(state, { descending: state.sortBy === column.index && !state.descending, sortBy: column.index });
    arrange();
  };
  const ariaSort = state.sortBy !== column.index ? "none" : state.descending ? "descending" : "ascending";
  return element("th", { title: column.meaning, ariaSort, onclick: sort }, element("button", {}, column.column));
}

function showPage(page) {
  const [first, visible] = [page * ROWS_PER_PAGE, shownColumns()];
  const some = state.shown.slice(first, first + ROWS_PER_PAGE);
  state.page = page;
  byId("photos").tHead.replaceChildren(element("tr", {}, ...visible.map(heading)));
  byId("photos").tBodies[0].replaceChildren(...some.map((row) => tableRow(row, visible)));
  byId("page").textContent = `${first + Boolean(some.length)}–${first + some.length} of ${state.shown.length}`;
  byId("previous").disabled = !page;
  byId("next").disabled = first + ROWS_PER_PAGE >= state.shown.length;
}

function tableRow(row, visible) {
  const cells = visible.map(({ index }) => {
    const value = row[index];
    return element("td", typeof value === "number" ? { className: "number" } : { title: text(value) }, text(value));
  });
  const line = element("tr", { className: row[STATUS], tabIndex: 0 }, ...cells);
  line.classList.toggle("chosen", row === state.chosen);
  line.onfocus = () => {
    document.querySelector("tr.chosen")?.classList.remove("chosen");
    line.classList.add("chosen");
    choose(row);
  };
  line.onkeydown = (event) => {
    const next = { ArrowDown: line.nextSibling, ArrowUp: line.previousSibling }[event.key];
    if (next) event.preventDefault();
    next?.focus();
  };
  return line;
}

function choose(row) {
  state.chosen = row;
  byId("title").textContent = `${row[IMAGE]} (${row[STATUS]})`;
  byId("reason").textContent = row[REASON].replaceAll("; ", "\n");
  for (const part of [byId("switches"), byId("stage"), byId("measures").tBodies[0]]) part.replaceChildren();
  if (row[STATUS] === "failed") return;
  const script = element("script", { src: row.at(-1), onload: () => script.remove() });
  script.onerror = () => byId("stage").replaceChildren(element("p", {}, "Its pictures are missing: keep the folder “report” beside this page."));
  document.head.append(script);
}

function addLayer(name, colour, layer) {
  const box = element("input", { type: "checkbox", name, checked: !state.off.has(name) });
  box.onchange = () => {
    state.off[box.checked ? "delete" : "add"](name);
    layer.classList.toggle("off", !box.checked);
  };
  box.onchange();
  layer.dataset.layer = name;
  const swatch = element("i");
  swatch.style.background = colour;
  byId("switches").append(element("label", {}, box, swatch, name.replaceAll("_", " ")));
  byId("stage").append(layer);
}

// Each photo's script calls this.
function showLayers(file, { size, photo, masks, paths, empty }) {
  if (file !== state.chosen.at(-1)) return;
  byId("switches").replaceChildren();
  byId("stage").replaceChildren(element("img", { src: photo, alt: state.chosen[IMAGE] }));
  for (const [name, src] of Object.entries(masks)) addLayer(name, study.colours[name], element("img", { src, alt: "" }));
  for (const [name, lines] of Object.entries(paths).filter(([, lines]) => lines.length)) {
    const [stroke, width] = PATHS[name];
    const strokes = lines.map((line) => drawing("polyline", { points: line.join(" "), stroke, "stroke-width": width }));
    addLayer(name, stroke, drawing("svg", { viewBox: `0 0 ${size.join(" ")}` }, ...strokes));
  }
  const reasons = new Map(Object.entries(empty).flatMap(([reason, some]) => some.map((name) => [name, reason])));
  const lines = columns.slice(3).map(({ column, index, meaning }) => {
    const value = state.chosen[index];
    const cell = value === null ? element("td", { className: "empty" }, reasons.get(column) ?? "") : element("td", {}, text(value));
    return element("tr", { title: meaning }, element("td", {}, column), cell);
  });
  byId("measures").tBodies[0].replaceChildren(...lines);
}

function showColumns() {
  byId("distributions").replaceChildren(...shownColumns().flatMap(histogram));
  arrange();
}

const tally = Object.keys(URGENCY).map((status) => `${rows.filter((row) => row[STATUS] === status).length} ${status}`);
byId("summary").textContent = `${rows.length} photo${rows.length === 1 ? "" : "s"}: ${tally.join(", ")}`;
byId("about").textContent = JSON.stringify(study.about, null, 2);
byId("all-columns").onchange = showColumns;
byId("search").oninput = arrange;
byId("previous").onclick = () => showPage(state.page - 1);
byId("next").onclick = () => showPage(state.page + 1);
byId("stage").onclick = (event) => {
  const box = byId("stage").getBoundingClientRect();
  const factor = byId("stage").classList.toggle("zoomed") ? 1.5 : 0;
  byId("window").scrollTo((event.clientX - box.left) * factor, (event.clientY - box.top) * factor);
};
showColumns();
if (rows.length) {
  choose(state.shown[0]);
  showPage(0);
}
