// What has been decided about a photo so far, each with what can be done about it.

import { decide, overrule } from "actions.js";
import { ACCEPT, LEAVE_OUT, REJECT, UNDECIDED, answers, decisionsOn, disputedOn, flagsOf, holds } from "decisions.js";
import { html, onFirstClick } from "dom.js";
import { isMine } from "reviewer.js";
import { vesselName } from "trunks.js";

export const DONE = { [ACCEPT]: "Accepted", [REJECT]: "Rejected", [UNDECIDED]: "Noted" };

function wordsFor(one) {
  const outcome = one.decision === LEAVE_OUT ? "left out" : `counted as ${one.decision}`;
  const what = DONE[one.decision] ?? `${vesselName(one)} ${outcome}`;
  const unnamed = isMine(one) ? "in this browser" : "by an unnamed reviewer";
  return [`${what} ${one.reviewer ? `by ${one.reviewer}` : unnamed}`, one.note && `: ${one.note}`];
}

function whyNotApplied(one, row) {
  if (!holds(one, row)) return "Not applied, since the photo or its masks have changed. ";
  const unseen = one.decision === ACCEPT && !flagsOf(row).every((flag) => answers(one, flag));
  return unseen && "Not applied, since a flag has appeared after it. ";
}

function buttonFor(one, row, disputed) {
  const button = (words, action) => html("button", { onclick: onFirstClick(action) }, words);
  if (one.decision === UNDECIDED) return;
  if (isMine(one)) return button("Withdraw", () => decide(row, { decision: UNDECIDED, point: one.point }));
  return (disputed || one.point) && button("Overrule", () => overrule(row, one));
}

export function remarksOnReview(row) {
  const disputed = disputedOn(row);
  // The list of vessels shows one's own corrections.
  const isTold = (one) => !one.point || !isMine(one) || !holds(one, row) || disputed.includes(one);
  return decisionsOn(row)
    .filter((one) => (one.decision === UNDECIDED ? one.note : isTold(one)))
    .map((one) => {
      const stale = whyNotApplied(one, row);
      const kind = stale || disputed.includes(one) ? "flag" : "said";
      const words = html("span", {}, stale, wordsFor(one));
      return html("li", { class: `decision ${kind}` }, words, buttonFor(one, row, disputed.includes(one)));
    });
}
