// Accepting and rejecting a photo, writing a note on it, and undoing.

import { amend, decide, lastAction, undo } from "actions.js";
import { ACCEPT, REJECT, UNDECIDED, decisionsOn, holds, verdictOn } from "decisions.js";
import { announce, byId, onFirstClick } from "dom.js";
import { DONE } from "remarks.js";
import { isMine } from "reviewer.js";
import { image } from "study.js";

// What the note is being written for, as its placeholder.
const NOTING = "Note";
const REJECTING = "Why? Enter rejects, Esc cancels";
const EXPLAINING = "Rejected. Why? Enter goes on";
const note = byId("note");
let row = null; // A photo that failed has no row here.
let purpose = NOTING;

const mine = () => decisionsOn(row).findLast((one) => !one.point && isMine(one) && holds(one, row));

function setPurpose(to) {
  note.placeholder = purpose = to;
  byId("decide").classList.toggle("rejecting", to !== NOTING);
}

// A rejection and its explanation are one action.
function give(decision) {
  const record = purpose === EXPLAINING && decision === REJECT ? amend : decide;
  record(row, { decision, note: note.value.trim() });
}

function keepNote() {
  if (row !== null && note.value.trim() !== (mine()?.note ?? "")) give(mine()?.decision ?? UNDECIDED);
}

function askFor(wanted) {
  setPurpose(wanted);
  note.select();
  note.focus();
}

export const askWhyRejected = () => row !== null && askFor(REJECTING);

// Only a photo that is `seen` can be accepted.
export function showVerdict(photoRow, { seen } = {}) {
  const arriving = row !== photoRow;
  if (arriving) note.blur(); // which keeps a note on the photo that it was written for
  row = photoRow;
  const own = row === null ? undefined : mine();
  if (arriving) setPurpose(NOTING);
  if (arriving || document.activeElement !== note) note.value = own?.note ?? "";
  note.disabled = byId("reject").disabled = row === null;
  byId("accept").disabled = row === null || !seen;
  byId("undo").disabled = !lastAction();
  byId("accept").ariaPressed = own?.decision === ACCEPT && verdictOn(row) !== "outdated";
  byId("reject").ariaPressed = own?.decision === REJECT;
}

export function startVerdict({ goOn, goTo }) {
  const settle = (decision) => {
    give(decision);
    note.blur();
    if (verdictOn(row) === "disputed") return announce("Another reviewer has decided otherwise.");
    announce(`${DONE[decision]} ${image.at(row)}`);
    goOn();
  };
  byId("accept").onclick = onFirstClick(() => settle(ACCEPT));
  // It stays on the photo, so that what is typed next is that photo's note.
  byId("reject").onclick = onFirstClick(() => {
    if (purpose !== NOTING) return settle(REJECT);
    give(REJECT);
    askFor(EXPLAINING);
  });
  byId("undo").onclick = onFirstClick(() => {
    note.blur();
    const undone = undo();
    announce(`Undid your last action, on ${image.at(undone)}`);
    goTo(undone);
  });
  // Pressing a button leaves the focus in the note, so that nothing shifts before the click. Any other field loses it.
  byId("decide").onmousedown = (event) => {
    if (event.target === note) return;
    event.preventDefault();
    if (document.activeElement !== note) document.activeElement.blur();
  };
  note.onblur = () => {
    keepNote();
    if (document.hasFocus()) setPurpose(NOTING);
  };
  note.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") note.value = mine()?.note ?? "";
    if (event.key === "Enter" && purpose !== NOTING) settle(REJECT);
    else if (event.key === "Enter") note.blur();
  };
  byId("decide").onsubmit = (event) => event.preventDefault();
}
