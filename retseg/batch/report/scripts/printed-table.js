// The table on paper: every photo that the filter finds, in as many parts as its columns need.

import { byId, fill, html } from "dom.js";
import { filterWords } from "filter-bar.js";
import { image, status, study } from "study.js";
import { cell, columnGroups, kindOf } from "table.js";
import { grouped, some } from "words.js";

const MOST_ROWS = 2000; // A browser stalls on many more.
const WIDTHS_PX = { name: 130, status: 90, reason: 270, text: 80, number: 63 };
const LETTER_PX = 7.5;

// Wide enough for each word of its title, within reason.
function widthOf(column) {
  const letters = Math.max(...column.title.split(/(?<=[_ ])/).map((word) => word.length));
  return Math.max(WIDTHS_PX[kindOf(column)], Math.min(WIDTHS_PX.name, letters * LETTER_PX));
}

// Each part begins with the photos' names.
function partsOf(columns, sheetWidth) {
  const parts = [];
  let room = 0;
  for (const column of columns) {
    if (widthOf(column) > room) {
      parts.push([image]);
      room = sheetWidth - widthOf(image);
    }
    parts.at(-1).push(column);
    room -= widthOf(column);
  }
  return parts;
}

function heading(column) {
  const about = { scope: "col", class: kindOf(column), style: { width: `${widthOf(column)}px` } };
  return html("th", about, column.title.replaceAll("_", "_\u200b"), html("i", {}, column.unit)); // to break lines at
}

export function layOutTable(rows, sheetWidth) {
  const printed = [...rows.slice(0, MOST_ROWS)];
  const parts = partsOf([status, ...columnGroups().flatMap(([, members]) => members)], sheetWidth);
  const said = [
    `${grouped(rows.length)} of ${some(study.count, "photo")}`,
    ...filterWords(),
    printed.length < rows.length && `only the first ${grouped(printed.length)} are printed, and results.csv has all`,
  ];
  const tables = parts.map((columns, at) => {
    const caption = [...said, parts.length > 1 && `columns: part ${at + 1} of ${parts.length}`].filter(Boolean);
    const lines = printed.map((row) =>
      html(
        "tr",
        {},
        columns.map((column) => cell(column, row)),
      ),
    );
    return html(
      "table",
      {},
      html("caption", {}, caption.join(" · ")),
      html("thead", {}, html("tr", {}, columns.map(heading))),
      html("tbody", {}, lines),
    );
  });
  fill(byId("printed-table"), tables);
}
