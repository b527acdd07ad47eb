// A photo prints on one page, and so does the summary. The page is laid out for paper, and shrunk until it fits.

import { byId, fill } from "dom.js";
import { layOutTable } from "printed-table.js";
import { showWhole } from "viewer.js";

const SHEET_PX = { width: 700, height: 950 }; // within the margins of both A4 and US Letter
const DENSE = 0.62; // Below this, measures go without their meanings.
const SMALLEST = 0.45; // What would have to be smaller than this takes more pages.
const { body } = document;

function shrinkToFit() {
  for (let zoom = 1; zoom >= SMALLEST; zoom -= 0.05) {
    Object.assign(body.style, { zoom: 1, width: `${SHEET_PX.width / zoom}px` });
    body.classList.toggle("dense", zoom < DENSE);
    body.style.setProperty("--sheet-zoom", zoom);
    const fits = body.offsetHeight * zoom <= SHEET_PX.height;
    showWhole();
    body.style.zoom = zoom;
    if (fits) return;
  }
}

// `foundRows` gives those that the filter finds.
export function startPrinting(foundRows) {
  byId("print").onclick = () => print();
  addEventListener("beforeprint", () => {
    body.classList.add("printing");
    if (byId("table").hidden) shrinkToFit();
    else layOutTable(foundRows(), SHEET_PX.width);
  });
  addEventListener("afterprint", () => {
    body.classList.remove("printing", "dense");
    body.removeAttribute("style");
    fill(byId("printed-table"));
    showWhole();
  });
}
