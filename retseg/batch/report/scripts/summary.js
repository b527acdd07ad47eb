// The study at a glance: counts, what needs a look, the methods and the charts.

import { address, freshLink, go } from "address.js";
import { chosenColumns } from "column-choice.js";
import { announce, byId, fill, html, option } from "dom.js";
import { allDrafts } from "drafts.js";
import { showGroups, startGroups } from "group-table.js";
import { bySize, largest, splitBy } from "groups.js";
import { histogram } from "histogram.js";
import { needsLook } from "selection.js";
import { allRows, cause, columns, groupBy, isUsable, load, named, size, status, study } from "study.js";
import { grouped, sentence, some } from "words.js";

const MOST_CAUSES = 8;
const TALLIES = {
  flagged: "flagged: look before you trust them",
  failed: "could not be processed",
  accepted: "accepted in spite of a flag",
  rejected: "rejected by a reviewer",
};
let charted;

function tally(count, words, word) {
  const href = freshLink({ view: "table", status: word });
  return html("a", { class: `card tally ${count ? word : ""}`, href }, html("b", {}, grouped(count)), words);
}

const remark = (count, words) => count > 0 && html("li", { class: "quiet" }, html("b", {}, grouped(count)), words);

// The commonest first. Each leads to those of its photos that the `filter` finds.
function byCause(rows, filter) {
  const causes = [...groupBy(rows, (row) => cause.at(row))].sort(([, one], [, other]) => other.length - one.length);
  const items = causes.slice(0, MOST_CAUSES).map(([words, members]) => {
    const href = freshLink({ ...filter, [`is.${cause.name}`]: words ?? "" });
    const link = html("a", { href }, sentence(words ?? "its review is outdated or disputed"));
    return html("li", {}, html("b", {}, grouped(members.length)), link);
  });
  return [items, remark(causes.slice(MOST_CAUSES).flatMap(([, members]) => members).length, "for other causes")];
}

function showFailures() {
  const failed = status.rowsOf("failed");
  byId("failures").hidden = !failed.length;
  fill(byId("failure-causes"), byCause(failed, { view: "table", status: "failed" }));
}

function showToDo() {
  const waiting = allRows.filter(needsLook);
  const strays = study.decisions.filter((one) => one.row === null);
  fill(
    byId("causes"),
    byCause(waiting, { view: "photo", decision: "needed" }),
    !waiting.length && html("li", {}, "No flagged photo waits for a decision."),
    remark(
      allDrafts().length,
      "of your decisions are not yet in these figures. Save review.csv, and run the command again.",
    ),
    remark(strays.length, "of the decisions in review.csv fit no photo here, and are not applied."),
  );
  byId("start").href = freshLink({ view: "photo", decision: waiting.length ? "needed" : null });
  fill(byId("start"), waiting.length ? `Review ${some(waiting.length, "photo")}` : "Look through all photos");
}

// One at a time, so that the page answers while a large study's columns load.
async function showCharts(usable) {
  const split = named.get(address().get("split"));
  const measures = chosenColumns().filter((column) => column.role === "measure" && !column.text);
  const asked = String([split?.name, ...measures.map((column) => column.name)]);
  byId("split").value = split?.name ?? "";
  if (charted === asked) return;
  charted = asked;
  await load([size, ...(split ? [split] : [])]);
  const groups = splitBy(usable, split);
  const pooled = largest(groups);
  const sized = measures.some((column) => column.inPixels) && largest(bySize(groups));
  if (charted === asked) fill(byId("charts")).ariaBusy = true;
  for (const column of measures) {
    await column.load();
    if (column.file) await new Promise((resolve) => setTimeout(resolve));
    if (charted !== asked) return;
    byId("charts").append(histogram(column, column.inPixels ? sized : pooled, pooled.shown.length));
  }
  byId("charts").ariaBusy = false;
}

export function showSummary() {
  const usable = [...allRows.filter(isUsable)];
  const others = Object.entries(TALLIES).map(([word, words]) => [status.rowsOf(word).length, words, word]);
  fill(
    byId("tallies"),
    tally(study.count, study.count === 1 ? "photo" : "photos", null),
    tally(usable.length, "usable", "usable"),
    others.filter(([count, , word]) => count || word === "flagged").map((parts) => tally(...parts)),
  );
  showToDo();
  showFailures();
  showGroups();
  return showCharts(usable);
}

export function startSummary() {
  startGroups();
  const splits = [
    ...columns.filter((one) => one.role === "manifest"),
    ...columns.filter((one) => one.role === "measure" && one.text),
    size,
  ];
  fill(
    byId("split"),
    option("", "nothing"),
    splits.map((column) => option(column.name, column.title)),
  );
  byId("split").onchange = () => go({ split: byId("split").value || null });
  byId("about").textContent = JSON.stringify(study.about, null, 2);
  byId("copy-methods").onclick = () => {
    getSelection().selectAllChildren(byId("methods"));
    navigator.clipboard
      .writeText([study.methods.text, ...study.methods.references].join("\n\n"))
      .then(() => announce("Copied"));
  };
}
