// The table by group, which counts people. Its figures come from group_table.py.

import { address, go } from "address.js";
import { announce, byId, download, fill, html, option } from "dom.js";
import { forestPlot } from "forest-plot.js";
import { named, study } from "study.js";
import { grouped, sentence, shortUnit } from "words.js";

const { measures, by: tables } = study.groups ?? {};
const NONE = "–";

const chosenTable = () => tables.find((table) => table.title === address().get("by")) ?? tables[0];

const referenceIn = ({ groups }) => groups.find((group) => group.name === address().get("against")) ?? groups[0];

// Two digits of the deviation decide how many decimals a row has.
function formatFor(samples) {
  const largest = (part) => Math.max(...samples.map((sample) => Math.abs(part(sample) ?? 0)));
  const spread = largest((sample) => sample.sd) || largest((sample) => sample.mean) / 10 || 10;
  const places = Math.min(10, Math.max(0, 1 - Math.floor(Math.log10(spread))));
  const options = { minimumFractionDigits: places, maximumFractionDigits: places, signDisplay: "negative" };
  return (value) => value.toLocaleString("en", options).replace("-", "−");
}

function differenceText(difference, format) {
  if (!difference) return NONE;
  const { value, reach } = difference;
  return reach ? `${format(value)} (${format(value - reach)} to ${format(value + reach)})` : format(value);
}

function measureRow({ name, label }, at, groups, comparisons) {
  const samples = groups.map((group) => group.samples[at]);
  const format = formatFor(samples);
  const meanText = ({ mean, sd }) => (mean === null ? NONE : `${format(mean)} (${sd === null ? NONE : format(sd)})`);
  return [
    [sentence(label), shortUnit(named.get(name))].filter(Boolean).join(", "),
    ...samples.flatMap((sample) => [grouped(sample.n), meanText(sample)]),
    ...comparisons.map(({ differences }) => differenceText(differences[at], format)),
  ];
}

function countRows(groups, comparisons) {
  const row = (words, countOf) => [
    words,
    ...groups.flatMap((group) => [grouped(countOf(group)), ""]),
    ...comparisons.map(() => ""),
  ];
  const causes = new Set(groups.flatMap((group) => group.excluded.map(([cause]) => cause)));
  const excluded = (cause) => row(`Excluded: ${cause}`, (group) => new Map(group.excluded).get(cause) ?? 0);
  const included = (group) => group.excluded.reduce((left, [, count]) => left - count, group.people);
  return [row("People", (group) => group.people), ...[...causes].map(excluded), row("Included", included)];
}

function comparisonsIn(table) {
  const reference = referenceIn(table);
  return table.groups
    .filter((group) => group !== reference)
    .map((group) => ({
      words: `${group.name} − ${reference.name}`,
      differences: group.against[table.groups.indexOf(reference)],
    }));
}

function drawTable({ groups }, comparisons) {
  const titles = [
    "Measure",
    ...groups.flatMap(({ name }) => [`${name}, n`, `${name}, mean (SD)`]),
    ...comparisons.map(({ words }) => `${words} (95% CI)`),
  ];
  const line = ([first, ...rest]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, first),
      rest.map((text) => html("td", {}, text)),
    );
  const heads = titles.map((title) => html("th", { scope: "col" }, title));
  fill(
    byId("group-table"),
    html("thead", {}, html("tr", {}, heads)),
    html("tbody", {}, countRows(groups, comparisons).map(line)),
    html("tbody", {}, measures.map((measure, at) => measureRow(measure, at, groups, comparisons)).map(line)),
  );
}

export function showGroups() {
  if (!tables) return;
  const table = chosenTable();
  const comparisons = comparisonsIn(table);
  byId("group-by").value = table.title;
  fill(
    byId("against"),
    table.groups.map(({ name }) => option(name, name)),
  ).value = referenceIn(table).name;
  for (const node of document.querySelectorAll("#groups .compared")) node.hidden = !comparisons.length;
  drawTable(table, comparisons);
  const labels = measures.map(({ label }) => sentence(label));
  fill(byId("forest"), comparisons.length > 0 && forestPlot(labels, comparisons));
  const ungrouped = table.ungrouped.map(([cause, count]) => `${cause}, n = ${grouped(count)}`).join("; ");
  fill(byId("ungrouped"), ungrouped && `People who are in no group: ${ungrouped}.`);
}

// A spreadsheet takes the text, and a word processor the table. Neither may find a formula in it.
function copyTable(event) {
  const table = byId("group-table").cloneNode(true);
  for (const cell of table.querySelectorAll("th"))
    cell.textContent = cell.textContent.replace(/\s+/g, " ").replace(/^(?=[-=+@"])/, "'");
  const lines = [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent).join("\t"));
  event.clipboardData.setData("text/plain", lines.join("\n"));
  event.clipboardData.setData("text/html", table.outerHTML);
  event.preventDefault();
  announce("Copied");
}

export function startGroups() {
  if (!tables) return;
  fill(
    byId("group-by"),
    tables.map(({ title }) => option(title, title || "nothing")),
  );
  byId("group-by").onchange = ({ target }) => go({ by: target.value, against: null });
  byId("against").onchange = ({ target }) => go({ against: target.value });
  byId("copy-groups").onclick = () => {
    addEventListener("copy", copyTable);
    document.execCommand("copy"); // It needs no permission, which a page on disk may lack.
    removeEventListener("copy", copyTable);
  };
  byId("save-forest").onclick = () => {
    const text = new XMLSerializer().serializeToString(byId("forest").firstChild);
    download(new Blob([text], { type: "image/svg+xml" }), "groups.svg");
  };
}
