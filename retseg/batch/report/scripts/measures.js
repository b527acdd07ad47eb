// One photo's measures, each with its unit and meaning, or with the reason why it is empty.

import { byGroup, chosenColumns, meaningOf } from "column-choice.js";
import { byId, fill, html } from "dom.js";
import { groupBy } from "study.js";
import { asText, sentence, shortUnit } from "words.js";

// The photo's own file has its measures, so that opening it loads no more than these columns.
export const tableOnly = () => chosenColumns().filter((column) => ["manifest", "review", "own"].includes(column.role));

function item(column, value) {
  return html(
    "div",
    { class: "measure", "data-column": column.name, title: `${column.name.trim()}: ${meaningOf(column)}` },
    html("span", {}, column.title),
    html("b", {}, asText(value) || "–", " ", html("i", {}, shortUnit(column))),
    column.role !== "manifest" && html("small", {}, column.meaning),
  );
}

export function showMeasures(row, photo, { emptied }) {
  const values = new Map(Object.entries(emptied || !photo ? {} : photo.values));
  for (const column of tableOnly()) values.set(column.name, column.at(row));
  const whyEmpty = new Map(
    Object.entries(photo?.empty ?? {}).flatMap(([why, names]) => names.map((name) => [name, why])),
  );
  const filled = chosenColumns().filter((column) => (values.get(column.name) ?? null) !== null);
  const empty = emptied ? [] : chosenColumns().filter((column) => whyEmpty.has(column.name));
  const section = (title, parts) => html("section", {}, html("h3", {}, title), parts);
  fill(
    byId("measures"),
    emptied && section("Measures", html("p", { class: "quiet" }, "A photo that is rejected or disputed has none.")),
    [...byGroup(filled)].map(([group, members]) =>
      section(
        group,
        members.map((column) => item(column, values.get(column.name))),
      ),
    ),
    [...groupBy(empty, (column) => whyEmpty.get(column.name))].map(([why, members]) =>
      section("Not measured", [
        html("p", { class: "warning" }, sentence(why)),
        members.map((column) => item(column, null)),
      ]),
    ),
  );
}
