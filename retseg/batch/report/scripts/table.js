// The table of photos, a page at a time.

import { address, go, link } from "address.js";
import { byGroup, chosenColumns, meaningOf } from "column-choice.js";
import { UNDECIDED, notesOn, verdictOn } from "decisions.js";
import { badge, byId, fill, html, keepingFocus } from "dom.js";
import { hasDrafts } from "drafts.js";
import { conditions, sorting } from "selection.js";
import { recall, remember } from "storage.js";
import { empty, image, reason, status } from "study.js";
import { asText, grouped } from "words.js";

const PAGE_ROWS = 50;
const scrolled = { left: 0, top: 0 }; // An element that is hidden forgets these.
let drawnRows;

// What the table is sorted or filtered by shows, whichever columns were chosen.
export const tableColumns = () => chosenColumns(sorting().column, ...conditions().map((part) => part.column));

export const pageOf = (position) => Math.floor(Math.max(0, position) / PAGE_ROWS) + 1;

export function badgesOf(row) {
  const verdict = verdictOn(row);
  const waiting = hasDrafts(row);
  const news = verdict !== status.at(row) && verdict !== UNDECIDED;
  return [badge(status.at(row)), " ", news && badge(verdict), " ", waiting && badge("waiting", "not yet applied")];
}

function heading(column) {
  const { column: by, descending } = sorting();
  const onclick = () =>
    go({ sort: column.name, order: by === column && !descending ? "descending" : null, page: null });
  const sorted = by === column && (descending ? "descending" : "ascending");
  return html(
    "th",
    { scope: "col", "aria-sort": sorted, class: kindOf(column), title: `${column.name.trim()}: ${meaningOf(column)}` },
    html("button", { onclick, "data-place": `sort ${column.name}` }, column.title),
    html("i", {}, column.unit),
    (column.role === "measure" || column.unit) &&
      html("small", { style: { "--letters": column.meaning.length } }, column.meaning),
  );
}

export function kindOf(column) {
  if (column === image) return "name";
  if (column === status) return "status";
  if (column === reason) return "reason";
  return column.text || column.role === "review" ? "text" : "number";
}

export function cell(column, row) {
  if (column === status) {
    const notes = notesOn(row).map((note) => html("small", {}, note));
    return html("td", { class: "status" }, badgesOf(row), notes);
  }
  if (column !== reason) return html("td", { class: kindOf(column) }, asText(column.at(row)));
  const gaps = empty.at(row)?.split("\n") ?? [];
  return html("td", { class: "reason" }, reason.at(row) ?? "", ...gaps.map((gap) => html("small", {}, gap)));
}

function line(row, visible) {
  const href = link({ view: "photo", photo: image.at(row), page: null });
  // A click that ends a selection of text opens nothing.
  const onclick = (event) => event.target.closest("a") || String(getSelection()) || location.assign(href);
  return html(
    "tr",
    { class: image.at(row) === address().get("photo") && "chosen", onclick },
    html("th", { scope: "row" }, html("a", { href, "data-place": `row ${row}` }, image.at(row))),
    [status, ...visible].map((column) => cell(column, row)),
  );
}

function notePlace() {
  const { scrollLeft: left, scrollTop: top } = byId("scroller");
  if (!byId("table").hidden) Object.assign(scrolled, { left, top });
}

// What led here stands first.
export function columnGroups() {
  const filtered = tableColumns().filter((column) => conditions().some((part) => part.column === column));
  const others = byGroup(tableColumns().filter((column) => !filtered.includes(column)));
  return [["Filter", filtered], ...others].filter(([, members]) => members.length);
}

export function showTable(rows, { entering }) {
  if (!entering) notePlace(); // The event of a scroll may still be on its way.
  const groups = columnGroups();
  const visible = groups.flatMap(([, members]) => members);
  const page = Math.min(Math.max(1, parseInt(address().get("page")) || 1), pageOf(rows.length - 1));
  const first = (page - 1) * PAGE_ROWS;
  const table = byId("photos");
  const part = [...rows.slice(first, first + PAGE_ROWS)];
  const titles = groups.map(([group, members]) =>
    html("th", { colspan: members.length, scope: "colgroup" }, html("span", {}, group)),
  );
  keepingFocus(() => {
    fill(
      table.tHead,
      html("tr", {}, html("td"), html("td"), titles),
      html("tr", {}, [image, status, ...visible].map(heading)),
    );
    fill(
      table.tBodies[0],
      part.map((row) => line(row, visible)),
    );
  });
  fill(
    byId("page"),
    rows.length ? `${grouped(first + 1)}–${grouped(first + part.length)} of ${grouped(rows.length)}` : "No photo fits",
  );
  for (const [id, to] of [
    ["previous-page", page - 1],
    ["next-page", page + 1],
  ]) {
    const possible = to >= 1 && to <= pageOf(rows.length - 1);
    byId(id).ariaDisabled = !possible; // A disabled button would lose the focus.
    byId(id).onclick = () => possible && go({ page: to });
  }
  byId("scroller").scrollLeft = scrolled.left;
  byId("scroller").scrollTop = drawnRows === String(part) ? scrolled.top : 0;
  drawnRows = String(part);
  if (entering) table.querySelector(".chosen a")?.focus();
}

export function startTable() {
  const meanings = byId("meanings");
  byId("scroller").onscroll = notePlace;
  meanings.checked = recall("meanings") ?? true;
  meanings.onchange = () => remember("meanings", meanings.checked);
  byId("photos").onkeydown = (event) => {
    const row = event.target.closest("tbody tr");
    const next = { ArrowDown: row?.nextSibling, ArrowUp: row?.previousSibling }[event.key];
    if (next) event.preventDefault();
    next?.querySelector("a").focus();
  };
}
