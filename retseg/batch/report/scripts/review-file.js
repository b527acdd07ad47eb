// Saving the review as review.csv, and saying what is left to do with it.

import { sign } from "actions.js";
import { appliedTo, decisionsOn, reviewedRows } from "decisions.js";
import { announce, byId, download, fill, html } from "dom.js";
import { allDrafts, atRisk, markSaved } from "drafts.js";
import { me } from "reviewer.js";
import { folder, recall, remember } from "storage.js";
import { image, study } from "study.js";
import { some } from "words.js";

const COLUMNS = ["image", "decision", "note", "x_px", "y_px", "reviewer", "time", "fingerprint"];
// An apostrophe keeps a spreadsheet from reading text as something else. retseg takes it off again.
const FORMULA = /^[\s'=+\-@]/;
const NUMBER = /^\P{L}*(e|am|pm)?\P{L}*$|^(true|false|#.*)$/iu;
const DATE = /^(?=.*\d)\P{L}*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\p{L}{0,6}\P{L}*$/iu;
const LATER_FORMULA = /([;\t\r\n])(?=['"=+\-@])/g; // A spreadsheet may split cells at these.

function textCell(text) {
  const misread = text && [FORMULA, NUMBER, DATE].some((pattern) => pattern.test(text));
  const guarded = (misread ? "'" : "") + text.replace(LATER_FORMULA, "$1'");
  return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

// As review/reading.py reads it. Flags that are not known yet are left out, with their hyphen.
function fingerprintCell({ fingerprint, browser, flags }) {
  if (!fingerprint) return "";
  return ["r2", ...fingerprint.split("-").slice(1), browser, ...(flags ? [flags.join("")] : [])].join("-");
}

const cellsOf = (one) => [
  textCell(one.image),
  one.decision,
  textCell(one.note),
  ...(one.point ?? ["", ""]),
  textCell(one.reviewer),
  new Date(one.time).toISOString(),
  fingerprintCell(one),
];

// It holds every row that was read, also other reviewers' and those that fit no photo, so it may replace those files.
function asCsv() {
  const rows = [...reviewedRows()].sort((one, other) => image.values[one] - image.values[other]);
  const decisions = [
    ...rows.flatMap((row) => decisionsOn(row).map((one) => ({ ...one, image: image.at(row) }))),
    ...appliedTo(null),
  ];
  const all = [
    ...decisions.map((one) => [cellsOf(one), one.more]),
    ...study.spareRows.map(({ cells, more }) => [COLUMNS.map((name) => textCell(cells[name] ?? "")), more]),
  ].map(([cells, more]) => [cells, new Map(Object.entries(more ?? {}))]);
  const titles = [...new Set(all.flatMap(([, more]) => [...more.keys()]))];
  const lines = all.map(([cells, more]) => [...cells, ...titles.map((title) => textCell(more.get(title) ?? ""))]);
  return `\ufeff${[[...COLUMNS, ...titles.map(textCell)], ...lines].map((cells) => `${cells.join(",")}\r\n`).join("")}`;
}

function save() {
  download(new Blob([asCsv()], { type: "text/csv" }), "review.csv");
  markSaved();
}

const unsaved = () => allDrafts().filter((one) => !one.saved).length;

export function showSaving() {
  const waiting = allDrafts().length;
  const left = unsaved();
  byId("save").textContent = `Save review.csv${left ? ` (${left})` : ""}`;
  byId("save").classList.toggle("primary", left > 0);
  byId("save").disabled = !waiting && !study.decisions.length;
  const step = byId("next-step");
  step.classList.toggle("bad", atRisk && left > 0);
  step.hidden = left === waiting && !(atRisk && left);
  if (atRisk && left)
    return fill(step, "This browser cannot keep your decisions. Save review.csv before you leave the page.");
  fill(
    step,
    `${some(waiting - left, "decision")} saved, and not yet in the results. Put the downloaded review.csv into `,
    html("code", {}, folder.replace(/^\/(?=\w:)/, "")),
    ", run the same retseg measure command, and reload. If a colleague's file is there, keep both.",
  );
}

export function startSaving(onChange) {
  byId("save").onclick = save;
  byId("reviewer").value = recall("reviewer") ?? "";
  byId("reviewer").oninput = () => remember("reviewer", me().reviewer);
  byId("reviewer").onchange = () => {
    const count = sign();
    if (count) announce(`Signed ${some(count, "decision")}. Save review.csv to keep that.`);
    onChange();
  };
  addEventListener("beforeunload", (event) => atRisk && unsaved() && event.preventDefault());
}
