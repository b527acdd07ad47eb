// The sets of photos that a chart shows side by side.
// Each has its `words`, its `rows`, and the `filter` that finds them.

import { inRange } from "selection.js";
import { groupBy, size } from "study.js";
import { rangeText } from "words.js";

export const MOST_GROUPS = 8;

export const quantile = (sorted, share) => sorted[Math.round(share * (sorted.length - 1))];

function byWord(rows, column) {
  const groups = [...groupBy(rows, (row) => column.at(row))].map(([word, members]) => ({
    words: word ?? "empty",
    rows: members,
    filter: { [`is.${column.name}`]: word ?? "" },
  }));
  const place = (group) => (column.at(group.rows[0]) === null ? Infinity : column.values[group.rows[0]]);
  return groups.sort((one, other) => place(one) - place(other));
}

function byQuarter(rows, column) {
  const sorted = Float32Array.from(rows, (row) => column.numberAt(row))
    .filter(Number.isFinite)
    .sort();
  const cuts = [0.25, 0.5, 0.75].map((share) => Number(quantile(sorted, share).toPrecision(4)));
  const edges = [...new Set([-Infinity, ...cuts, Infinity])];
  const bands = edges.slice(1).map((high, at) => {
    const range = [edges[at], high];
    const members = rows.filter((row) => inRange(column.numberAt(row), range));
    return { words: rangeText(...range), rows: members, filter: { [`in.${column.name}`]: range.join("~") } };
  });
  return [
    ...bands.filter((band) => band.rows.length),
    ...byWord(
      rows.filter((row) => !Number.isFinite(column.numberAt(row))),
      column,
    ),
  ];
}

// Many different numbers, such as ages, are split into quarters.
export function splitBy(rows, column) {
  if (!column || !rows.length) return [{ words: "", rows, filter: {} }];
  const many =
    column.numbers && new Set(rows.map((row) => column.numberAt(row)).filter(Number.isFinite)).size > MOST_GROUPS;
  return many ? byQuarter(rows, column) : byWord(rows, column);
}

// A pixel of one size of photo is not a pixel of another.
export function bySize(groups) {
  if (!(size.words?.length > 1)) return groups;
  return groups.flatMap((group) =>
    byWord(group.rows, size).map((part) => ({
      words: [group.words, part.words].filter(Boolean).join(", "),
      rows: part.rows,
      filter: { ...group.filter, ...part.filter },
    })),
  );
}

export function largest(groups) {
  const kept = new Set([...groups].sort((one, other) => other.rows.length - one.rows.length).slice(0, MOST_GROUPS));
  return { shown: groups.filter((group) => kept.has(group)), others: groups.length - kept.size };
}
