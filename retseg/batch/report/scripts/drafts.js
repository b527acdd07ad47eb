// The decisions that were made in this browser, and that no run has read yet.
// A draft is `saved` if a file holds it as it is, and `told` if a file holds it or a draft that it replaced.

import { randomMark } from "reviewer.js";
import { forget, keysFrom, onChangeElsewhere, recall, remember } from "storage.js";
import { file, fingerprint, study } from "study.js";

const DRAFT = "draft ";
const drafts = new Map(); // by row, and then by key
let listener;

export let atRisk = false; // The browser could not keep a draft.

export const photoIn = (print) => print?.split("-")[1];
export const newKey = () => DRAFT + randomMark() + randomMark();
export const draftAt = (row, key) => drafts.get(row)?.get(key);
export const draftsOf = (row) => [...(drafts.get(row)?.values() ?? [])];
export const draftedRows = () => [...drafts.keys()];
export const allDrafts = () => draftedRows().flatMap(draftsOf);
export const hasDrafts = (row) => drafts.get(row)?.size > 0;

function hold(row, draft) {
  if (!drafts.has(row)) drafts.set(row, new Map());
  drafts.get(row).set(draft.key, draft);
  listener();
}

export function keep(row, draft) {
  hold(row, draft);
  if (!remember(draft.key, draft)) atRisk = true;
}

export function drop(row, key) {
  drafts.get(row)?.delete(key);
  forget(key);
  listener();
}

export function markSaved() {
  for (const row of drafts.keys()) for (const one of draftsOf(row)) keep(row, { ...one, saved: true, told: true });
}

// A draft holds no name. It finds its photo by the hashes of a name and a picture, as they are or as they were.
// One that finds none is of a photo that has gone, or of another study that lay in this folder, and is left alone.
export function rowOf(draft) {
  const [named] = file.rowsOf(draft.file);
  if (named !== undefined && photoIn(fingerprint.at(named)) === photoIn(draft.fingerprint)) return named;
  return study.renamed[`${draft.file} ${photoIn(draft.fingerprint)}`] ?? named;
}

// `stillNeeded` gets a row and a stored draft. It returns the draft to go on with, or nothing.
export function startDrafts(onChange, stillNeeded) {
  const takeUp = (key) => {
    const stored = recall(key);
    const row = stored ? rowOf(stored) : undefined;
    if (row === undefined) return;
    const draft = stillNeeded(row, stored);
    if (draft) hold(row, draft);
    else forget(key);
  };
  listener = () => {};
  keysFrom(DRAFT).forEach(takeUp);
  listener = onChange;
  onChangeElsewhere(DRAFT, (key) => {
    for (const some of drafts.values()) some.delete(key);
    takeUp(key);
    listener();
  });
}
