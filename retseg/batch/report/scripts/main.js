// Starts the parts, and shows the view that the address names.

import { startActions } from "actions.js";
import { address, follow, link } from "address.js";
import { startColumnChoice } from "column-choice.js";
import { startReview } from "decisions.js";
import { byId, fill, showFault } from "dom.js";
import { showFilter, startFilter } from "filter-bar.js";
import { startKeys } from "keys.js";
import { currentRow, photoColumns, showPhoto, startPhoto } from "photo.js";
import { startPrinting } from "print.js";
import { showSaving, startSaving } from "review-file.js";
import { select } from "selection.js";
import { folder } from "storage.js";
import { Missing, cause, empty, file, fingerprint, flags, image, load, reason, status, study } from "study.js";
import { showSummary, startSummary } from "summary.js";
import { pageOf, showTable, startTable, tableColumns } from "table.js";

const VIEWS = ["summary", "table", "photo"];
const studyName = folder.split("/").at(-2);
let shownView = null;
let rows = [];
let rowsAskedAs = null;
let turn = 0;

function showFrame(view) {
  for (const id of VIEWS) byId(id).hidden = id !== view;
  byId("filter").hidden = view === "summary";
  byId("nothing").hidden = true;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.href = link({ view: tab.dataset.view });
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  }
  document.title = `${(view === "photo" && address().get("photo")) || studyName} · retseg`;
}

async function show() {
  const mine = ++turn;
  const view = VIEWS.find((one) => one === address().get("view")) ?? (study.count === 1 ? "photo" : "summary");
  // The photos to review stay the same while they are decided, so that the way back is open.
  const askedAs = view === "photo" && link({ photo: null, page: null });
  const fresh = view !== "summary" && (!askedAs || askedAs !== rowsAskedAs) && (await select());
  await load(view === "table" ? tableColumns() : view === "photo" ? photoColumns() : []);
  if (mine !== turn) return;
  const entering = shownView !== view;
  shownView = view;
  rows = fresh || rows;
  rowsAskedAs = askedAs;
  showFault("");
  showFrame(view);
  showSaving();
  if (view === "summary") return showSummary();
  showFilter(rows);
  if (view === "table") return showTable(rows, { entering });
  const drawing = showPhoto(rows);
  // The table opens where this photo stands.
  document.querySelector("[data-view=table]").href = link({ view: "table", page: pageOf(rows.indexOf(currentRow())) });
  return drawing;
}

function explain(error) {
  if (!(error instanceof Missing)) throw error;
  showFault(error.message);
}

async function start() {
  fill(byId("study-name"), studyName);
  await load([image, status, reason, empty, cause, file, fingerprint, flags]);
  // Many decisions at once are shown once.
  let due;
  const refresh = () =>
    (due ??= Promise.resolve()
      .then(() => ((due = null), show()))
      .catch(explain));
  for (const part of [startFilter, startSummary, startTable, startPhoto, startKeys]) part();
  startSaving(refresh);
  startPrinting(() => rows);
  startReview(refresh);
  startActions();
  startColumnChoice(refresh);
  follow(refresh);
}

start().catch(explain);
