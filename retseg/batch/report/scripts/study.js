// The study's table. A column's cells are loaded when they are first needed.

import { byId } from "dom.js";

export const study = JSON.parse(byId("study").textContent);
export const allRows = Uint32Array.from({ length: study.count }, (_, row) => row);

export class Missing extends Error {}

export function loadScript(src) {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src });
    script.onload = script.onerror = () => {
      script.remove();
      if (script.content) resolve(script.content);
      else
        reject(
          new Missing(
            "A file of this report is missing or newer. Keep the folder “report” beside the page, and reload.",
          ),
        );
    };
    document.head.append(script);
  });
}

// `values` has a number for each row, NaN where it is empty.
// In a column of text, that is a place among its sorted `words`.
class Column {
  #loading;

  constructor(description) {
    Object.assign(this, description);
  }

  load() {
    return (this.#loading ??= (async () => {
      const { values, words, numbers } = this.cells ?? (await loadScript(this.file));
      const text = atob(values);
      const bytes = new Uint8Array(text.length);
      for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
      Object.assign(this, { values: new Float32Array(bytes.buffer), words, numbers });
    })());
  }

  at(row) {
    const value = this.values[row];
    return Number.isNaN(value) ? null : this.words ? this.words[value] : value;
  }

  // NaN also for a word among the numbers, such as NA.
  numberAt(row) {
    return this.words ? Math.fround(this.numbers?.[this.values[row]]) : this.values[row];
  }

  // The rows of each word, made when first asked for.
  rowsOf(word) {
    this.index ??= groupBy(allRows, (row) => this.at(row));
    return this.index.get(word) ?? [];
  }
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export const columns = study.columns.map((description) => new Column(description));
export const named = new Map(columns.map((column) => [column.name, column]));
export const load = (some) => Promise.all(some.map((column) => column.load()));
export const [image, status, reason] = ["image", "status", "reason"].map((name) => named.get(name));
// The page's own columns, as in page.py.
const own = (name) => named.get(` ${name}`);
export const file = own("file");
export const fingerprint = own("fingerprint");
export const flags = own("flags");
export const size = own("size");
export const cause = own("cause");
export const empty = own("empty");
export const conflicts = own("conflicts");
export const partners = own("partners");
export const lesions = own("lesions");

export const isUsable = (row) => status.at(row) === "ok" || status.at(row) === "accepted";
