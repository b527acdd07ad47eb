// The rows that the address asks for, in its order.

import { address } from "address.js";
import { notesOn, reviewedRows, verdictOn } from "decisions.js";
import { allRows, columns, empty, image, isUsable, lesions, load, named, reason, status } from "study.js";
import { withoutAccents } from "words.js";

const URGENCY = ["flagged", "failed", "accepted", "rejected", "ok"];
const SEARCHED = [image, status, reason, lesions, ...columns.filter((column) => column.role === "manifest")];
const UNSETTLED = ["undecided", "corrected", "outdated", "disputed"];

export function needsLook(row) {
  const verdict = verdictOn(row);
  return (
    UNSETTLED.includes(verdict) && (status.at(row) === "flagged" || verdict === "outdated" || verdict === "disputed")
  );
}

// `is.NAME=WORD` and `in.NAME=LOW~HIGH`. A column that this study lacks is passed over.
export function conditions() {
  return [...address()].flatMap(([key, value]) => {
    const column = named.get(key.slice(3));
    if (column && key.startsWith("is.")) return { key, column, word: value };
    return column && key.startsWith("in.") ? { key, column, range: value.split("~").map(Number) } : [];
  });
}

export const inRange = (value, [low, high]) => value >= Math.fround(low) && value < Math.fround(high);

export function sorting() {
  return { column: named.get(address().get("sort")) ?? status, descending: address().get("order") === "descending" };
}

let sorted = {};
function inOrder({ column, descending }) {
  if (sorted.column === column && sorted.descending === descending) return sorted.rows;
  const keys = Float32Array.from(column.values, (value, row) => {
    const key = column === status ? URGENCY.indexOf(status.at(row)) : value;
    // Empty cells come last either way, and so do words among numbers.
    if (Number.isNaN(column.numbers ? column.numberAt(row) : key)) return Infinity;
    return descending ? -key : key;
  });
  const rows = allRows.slice().sort((one, other) => keys[one] - keys[other] || image.values[one] - image.values[other]);
  sorted = { column, descending, rows };
  return rows;
}

// Why a cell is empty names just what the photo lacks, as in "no hard exudate". That is searched only if asked for.
const searchedFor = (terms) => (terms.some((one) => /^empty:?$/.test(one)) ? [...SEARCHED, empty] : SEARCHED);

function containing(term, terms) {
  const found = new Uint8Array(allRows.length);
  for (const column of searchedFor(terms).filter((one) => one.words)) {
    column.searchable ??= column.words.map(withoutAccents);
    const fits = column.searchable.map((word) => word.includes(term));
    if (fits.includes(true)) for (const row of allRows) if (fits[column.values[row]]) found[row] = 1;
  }
  for (const row of reviewedRows()) if (withoutAccents(notesOn(row).join(" ")).includes(term)) found[row] = 1;
  return (row) => found[row];
}

export async function select() {
  const asked = address();
  const order = sorting();
  const parts = conditions();
  const terms = withoutAccents(asked.get("q") ?? "")
    .split(/\s+/)
    .filter(Boolean);
  await load([order.column, ...parts.map((part) => part.column), ...(terms.length ? SEARCHED : [])]);
  const wanted = asked.get("status");
  const decided = asked.get("decision");
  const tests = [
    wanted && (wanted === "usable" ? isUsable : (row) => status.at(row) === wanted),
    decided && (decided === "needed" ? needsLook : (row) => verdictOn(row) === decided),
    ...parts.map(({ column, word, range }) =>
      range ? (row) => inRange(column.numberAt(row), range) : (row) => String(column.at(row) ?? "") === word,
    ),
    ...terms.map((term) => containing(term, terms)),
  ];
  return tests.filter(Boolean).reduce((rows, test) => rows.filter(test), inOrder(order));
}
