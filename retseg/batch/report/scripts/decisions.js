// What stands of the review: the decisions that the last run read, with the drafts that were made here since.

import { draftedRows, draftsOf, hasDrafts, photoIn, startDrafts } from "drafts.js";
import { me, sameName } from "reviewer.js";
import { fingerprint, flags, groupBy, study } from "study.js";

export const ACCEPT = "accept";
export const REJECT = "reject";
export const LEAVE_OUT = "leave out";
export const UNDECIDED = "undecided";
export const OVERRULED = "overruled: ";
const applied = groupBy(study.decisions, (one) => one.row);

export const timeOf = (one) => Date.parse(one.time);
export const flagsOf = (row) => flags.at(row)?.split(" ") ?? [];
export const placeOf = (correction) => String(correction.place ?? correction.point);
export const appliedTo = (row) => applied.get(row) ?? [];
export const reviewedRows = () => new Set([...applied.keys(), ...draftedRows()].filter((row) => row !== null));

const samePoint = (one, other) => String(one.point) === String(other.point);
const sameWords = (one, other) => one.decision === other.decision && one.note === other.note;
const authorOf = (one) => one.reviewer.toLowerCase() || one.browser;

// The rule of `Decision.replaces`, in review/decisions.py.
export function replaces(later, earlier) {
  if (!samePoint(later, earlier)) return false;
  if (later.point && later.decision === UNDECIDED && !later.browser) return true;
  if (earlier.reviewer) return sameName(later, earlier);
  if (earlier.browser) return later.browser === earlier.browser;
  const takesBack = later.decision === UNDECIDED && (!later.note || later.note.startsWith(OVERRULED));
  return !authorOf(later) && (sameWords(later, earlier) || takesBack);
}

// The oldest first. A browser's store gives its drafts back in any order.
export function decisionsOn(row) {
  const all = [...appliedTo(row), ...draftsOf(row)].sort((one, other) => timeOf(one) - timeOf(other));
  return all.filter((one, at) => !all.slice(at + 1).some((later) => replaces(later, one)));
}

// To accept is to vouch for the masks too.
export function holds(one, row) {
  const now = fingerprint.at(row);
  return one.decision === ACCEPT ? one.fingerprint === now : photoIn(one.fingerprint) === photoIn(now);
}

export const answers = (acceptance, flag) => acceptance.flags?.includes(flag) ?? true;

const holding = (row) => decisionsOn(row).filter((one) => one.decision !== UNDECIDED && holds(one, row));

export const correctionsOn = (row) => holding(row).filter((one) => one.point);

// The decisions that are at odds with another reviewer's, about the photo or about one vessel.
export function disputedOn(row) {
  return [...groupBy(holding(row), placeOf).values()].flatMap((some) => {
    const latest = [...new Map(some.map((one) => [authorOf(one) || one, one])).values()];
    return new Set(latest.map((one) => one.decision)).size > 1 ? latest : [];
  });
}

// accepted, rejected, disputed, outdated, corrected or undecided, as in review/photo_review.py
export function verdictOn(row) {
  if (!(applied.has(row) || hasDrafts(row)) || !fingerprint.at(row)) return UNDECIDED; // One that failed has none.
  const said = holding(row);
  const acceptances = said.filter((one) => one.decision === ACCEPT);
  if (said.some((one) => one.decision === REJECT)) return acceptances.length ? "disputed" : "rejected";
  if (disputedOn(row).length) return "disputed";
  if (acceptances.length)
    return flagsOf(row).every((flag) => acceptances.some((one) => answers(one, flag))) ? "accepted" : "outdated";
  if (decisionsOn(row).some((one) => one.decision !== UNDECIDED && !holds(one, row))) return "outdated";
  return said.length ? "corrected" : UNDECIDED;
}

export const notesOn = (row) =>
  decisionsOn(row)
    .map((one) => one.note)
    .filter(Boolean);

// A spreadsheet may have edited a row that a run has read, or rounded its time.
function wasRead(draft, row) {
  const isCopy = (one) => samePoint(one, draft) && authorOf(one) === (authorOf(draft) ?? "");
  const isSame = (one) =>
    timeOf(one) === timeOf(draft) || (sameWords(one, draft) && one.fingerprint === draft.fingerprint);
  return appliedTo(row).some(
    (one) => (replaces(one, draft) && timeOf(one) >= timeOf(draft)) || (draft.saved && isCopy(one) && isSame(one)),
  );
}

// Version 1 marked no draft. One that takes back a row of its time stays unmarked, as that row is.
function upgraded(draft) {
  if ("browser" in draft) return draft;
  return { ...draft, browser: draft.decision === UNDECIDED ? "" : me().browser, flags: null };
}

export function startReview(onChange) {
  startDrafts(
    onChange,
    (row, stored) => ![stored, upgraded(stored)].some((one) => wasRead(one, row)) && upgraded(stored),
  );
}
