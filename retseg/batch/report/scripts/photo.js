// The view of one photo, among those that the filter finds.

import { address, go } from "address.js";
import { verdictOn } from "decisions.js";
import { announce, byId, fill, html, svg } from "dom.js";
import { isFlipped, showPartners, startFlipping } from "flip.js";
import { guideLayers, maskLayers, setGreens, showLayers, startLayers } from "layers.js";
import { showMeasures, tableOnly } from "measures.js";
import { remarksOnReview } from "remarks.js";
import { Missing, conflicts, file, fingerprint, image, loadScript, partners, reason, status } from "study.js";
import { badgesOf } from "table.js";
import { forgetTrunks, placeLabels, showTrunkList, tapTrunk, trunkLayers, zoomToTrunks } from "trunks.js";
import { showVerdict, startVerdict } from "verdict.js";
import { setPicture, startViewer } from "viewer.js";
import { grouped, sentence } from "words.js";

let queue = [];
let row = null;
let photo = null;

export const currentRow = () => row;

export const photoColumns = () => [...tableOnly(), conflicts, partners];

async function fetchPhoto(wanted) {
  const stem = file.at(wanted);
  const content = await loadScript(`${stem}.js?${Date.now()}`); // A later run may have replaced it.
  if (content.fingerprint !== fingerprint.at(wanted))
    throw new Missing("This photo was measured again after the page was opened. Reload it.");
  const [x, y, width, height] = content.box;
  const picture = await new Promise((resolve, reject) => {
    const onerror = () => reject(new Missing("This photo's picture is missing. Run the same command again."));
    const node = svg("image", {
      href: `${stem}.jpg?${content.fingerprint}`,
      x,
      y,
      width,
      height,
      onload: () => resolve(node),
      onerror,
    });
  });
  return { ...content, picture };
}

function drawLayers(emptied) {
  if (!photo) {
    forgetTrunks();
    return showLayers([]);
  }
  const withheld = new Map(Object.entries(photo.withheld));
  const masks = maskLayers(photo, (name) => (emptied ? `the photo is ${verdictOn(row)}` : withheld.get(name)));
  showLayers([...masks, ...guideLayers(photo), ...trunkLayers(row, photo, { emptied })]);
  showTrunkList();
}

function draw() {
  const emptied = ["rejected", "disputed"].includes(verdictOn(row));
  const reasons = photo?.reasons ?? (status.at(row) === "failed" ? [reason.at(row)] : []);
  const kind = status.at(row) === "ok" ? "said" : "flag";
  fill(byId("name"), image.at(row));
  fill(byId("badges"), badgesOf(row));
  showVerdict(status.at(row) === "failed" ? null : row, { seen: Boolean(photo) });
  showMeasures(row, photo, { emptied });
  drawLayers(emptied); // before the remarks, which name its vessels
  fill(
    byId("remarks"),
    [...(conflicts.at(row)?.split("\n") ?? []), ...reasons].map((words) =>
      html("li", { class: kind }, sentence(words)),
    ),
    remarksOnReview(row),
  );
}

function step(by) {
  const position = queue.indexOf(row);
  const next = queue[position < 0 ? 0 : position + by];
  if (next !== undefined) go({ photo: image.at(next) });
  return next !== undefined;
}

// The address may name a photo that the filter no longer finds, such as one that has just been decided.
export async function showPhoto(rows) {
  const asked = address().get("photo");
  const wanted = asked === null ? rows[0] : image.rowsOf(asked)[0];
  queue = rows;
  byId("photo").hidden = wanted === undefined;
  fill(
    byId("nothing"),
    asked === null ? "No photo fits this filter." : `This study has no photo called ${asked}.`,
  ).hidden = wanted !== undefined;
  if (wanted === undefined) return showVerdict((row = null));
  if (asked === null) return go({ photo: image.at(wanted) }, { replace: true });
  const position = queue.indexOf(wanted);
  fill(byId("position"), `${position < 0 ? "–" : grouped(position + 1)} of ${grouped(queue.length)}`);
  byId("previous").ariaDisabled = position <= 0;
  byId("next").ariaDisabled = position + 1 >= queue.length;
  if (wanted === row) return photo && draw();
  // Nothing of the last photo may stand under this one's name.
  row = wanted;
  photo = null;
  fill(byId("picture"));
  showPartners(row);
  draw();
  if (status.at(row) === "failed") return;
  const fetched = await fetchPhoto(wanted);
  if (row !== wanted) return;
  photo = fetched;
  fill(byId("picture"), photo.picture);
  setGreens(photo.greens);
  setPicture(photo.box, photo.scale);
  draw();
}

export function startPhoto() {
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("zoom-trunks").onclick = zoomToTrunks;
  startLayers();
  startFlipping(fetchPhoto);
  startViewer({ onTap: (...tap) => isFlipped() || tapTrunk(...tap), onChange: placeLabels });
  startVerdict({
    goOn: () => step(1) || announce("That was the last one. Save review.csv when you are done."),
    goTo: (wanted) => go({ photo: image.at(wanted) }),
  });
}
