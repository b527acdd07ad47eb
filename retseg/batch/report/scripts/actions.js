// All that a reviewer does to the review, and undoing it. An action has one step for each draft that it wrote.

import {
  ACCEPT,
  OVERRULED,
  UNDECIDED,
  appliedTo,
  decisionsOn,
  flagsOf,
  replaces,
  reviewedRows,
  timeOf,
} from "decisions.js";
import { draftAt, drop, keep, newKey, rowOf } from "drafts.js";
import { isMine, me, sameName } from "reviewer.js";
import { recall, remember } from "storage.js";
import { file, fingerprint } from "study.js";

const MOST_ACTIONS = 100;
const SAID = ["decision", "point", "place", "note", "reviewer", "browser", "fingerprint", "flags", "more"];
let actions = [];

const contentOf = (one) => Object.fromEntries(SAID.map((part) => [part, one[part]]));
const justAfter = (one) => timeOf(one) + 1;

// A change has a `decision`. What else it leaves out is this reviewer's, of this photo, and of now.
function write(row, change) {
  const seen = { fingerprint: fingerprint.at(row), flags: change.decision === ACCEPT ? flagsOf(row) : null };
  const wanted = { point: null, note: "", ...me(), ...seen, ...change };
  const isEarlier = (one) => !change.time || timeOf(one) < change.time;
  const replaced = decisionsOn(row).filter((one) => replaces(wanted, one) && isEarlier(one));
  const before = replaced.findLast((one) => one.key);
  // The clock of the reviewer's other computer may be ahead.
  const time = new Date(change.time ?? Math.max(Date.now(), ...replaced.map(justAfter))).toISOString();
  const more = Object.assign({}, ...replaced.map((one) => one.more), wanted.more);
  const key = before?.key ?? newKey();
  const draft = { ...wanted, time, more, key, file: file.at(row), saved: false, told: Boolean(before?.told) };
  const saysNothing = draft.decision === UNDECIDED && !draft.note;
  if (saysNothing && !draft.told && !appliedTo(row).some((one) => replaces(draft, one))) drop(row, key);
  else keep(row, draft);
  return { key, replaced, left: draftAt(row, key)?.decision };
}

function setActions(all) {
  actions = all.slice(-MOST_ACTIONS);
  remember("actions", actions);
}

export function decide(row, ...changes) {
  const steps = changes.map((change) => write(row, change));
  setActions([...actions, { reviewer: me().reviewer, file: file.at(row), fingerprint: fingerprint.at(row), steps }]);
}

// As a part of the last action, such as the note of a rejection.
export const amend = (row, change) => void write(row, change);

// It is dated just after the decision, so that whatever its reviewer has decided since still stands.
export function overrule(row, one) {
  const note = one.note && OVERRULED + one.note;
  const change = { ...contentOf(one), decision: UNDECIDED, note, flags: null, time: justAfter(one) };
  // Rows by nobody can only be taken back together, so the others are written again.
  const others = decisionsOn(row).filter((other) => other !== one && replaces(change, other));
  const again = others.filter((other) => timeOf(other) <= change.time);
  decide(row, change, ...again.map((other) => ({ ...contentOf(other), time: change.time + 1 })));
}

// Nothing, once a run has read the action, another tab has changed it, or another reviewer has taken over.
export function lastAction() {
  const action = actions.at(-1);
  const row = action && rowOf(action);
  if (row === undefined || !sameName(action, me())) return;
  if (action.steps.every(({ key, left }) => draftAt(row, key)?.decision === left)) return { ...action, row };
}

const signed = (one) => (isMine(one) ? { ...one, reviewer: me().reviewer } : one);

function takeBack(row, { key, replaced }) {
  const draft = draftAt(row, key);
  if (!draft?.told) {
    const before = replaced.find((one) => one.key === key);
    return before ? keep(row, signed(before)) : drop(row, key);
  }
  // A file holds the step, so only a later row can undo it.
  const earlier = replaced.length ? replaced : [{ ...draft, decision: UNDECIDED, note: "", flags: null }];
  earlier.forEach((one, at) => write(row, { ...contentOf(signed(one)), time: justAfter(draft) + at }));
}

// Returns the row that it changed.
export function undo() {
  const { row, steps } = lastAction();
  for (const step of [...steps].reverse()) takeBack(row, step);
  setActions(actions.slice(0, -1));
  return row;
}

// A reviewer may give their name late. Returns how many decisions that signs.
export function sign() {
  const { reviewer } = me();
  if (!reviewer) return 0;
  let count = 0;
  for (const row of reviewedRows()) {
    for (const one of decisionsOn(row).filter((any) => !any.reviewer && isMine(any))) {
      write(row, { ...contentOf(one), reviewer, time: justAfter(one) });
      if (one.decision !== UNDECIDED) count++;
    }
  }
  setActions(actions.map((action) => ({ ...action, reviewer: action.reviewer || reviewer })));
  return count;
}

// No note lingers here once its draft has gone.
export function startActions() {
  const hasDraft = (action) => action.steps.some(({ key }) => draftAt(rowOf(action), key));
  setActions((recall("actions") ?? []).filter(hasDraft));
}
