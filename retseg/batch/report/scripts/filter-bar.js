// The controls that narrow the table and the review.

import { address, go, link } from "address.js";
import { byId, fill, html, option } from "dom.js";
import { conditions } from "selection.js";
import { status, study } from "study.js";
import { grouped, rangeText, sentence, shortUnit, some } from "words.js";

const DECISIONS = ["undecided", "accepted", "rejected", "corrected", "disputed", "outdated"];
const AFRESH = { page: null, photo: null };

const conditionWords = ({ column, word, range }) =>
  `${column.title}: ${range ? `${rangeText(...range)} ${shortUnit(column)}` : word || "empty"}`;

// All that narrows the table.
export function filterWords() {
  const titles = { q: "search", status: "status", decision: "decision" };
  const chosen = Object.keys(titles).filter((key) => address().get(key));
  return [...chosen.map((key) => `${titles[key]}: ${address().get(key)}`), ...conditions().map(conditionWords)];
}

function chip(condition) {
  const words = conditionWords(condition);
  const href = link({ [condition.key]: null, page: null });
  return html(
    "a",
    { class: "chip", href, title: condition.column.meaning, "aria-label": `Drop the filter ${words}` },
    words,
    " ✕",
  );
}

export function showFilter(rows) {
  const asked = address();
  if (byId("search").value !== (asked.get("q") ?? "")) byId("search").value = asked.get("q") ?? "";
  for (const key of ["status", "decision"]) byId(key).value = asked.get(key) ?? "";
  fill(byId("chips"), conditions().map(chip));
  fill(byId("found"), rows.length < study.count && `${grouped(rows.length)} of `, some(study.count, "photo"));
}

export function startFilter() {
  const statuses = ["usable", ...(status.words ?? [])].map((word) =>
    option(word, word === "ok" ? word : sentence(word)),
  );
  const decisions = DECISIONS.map((word) => option(word, sentence(word)));
  fill(byId("status"), option("", "Any status"), statuses);
  fill(byId("decision"), option("", "Any decision"), option("needed", "Needs a look"), decisions);
  for (const key of ["status", "decision"])
    byId(key).onchange = () => go({ [key]: byId(key).value || null, ...AFRESH });
  // One search is one step for Back.
  byId("search").oninput = () => go({ q: byId("search").value || null, ...AFRESH }, { replace: address().has("q") });
  byId("filter").onsubmit = (event) => {
    event.preventDefault();
    byId("search").blur();
    document.querySelector("#table:not([hidden]) tbody a")?.focus();
  };
}
