// Which box an arrow key leads to.

import { middle } from "./areas.js";

/** @import { Area, Box } from "../types.js" */
/** @import { Sheet } from "./sheet.js" */
/** @typedef {"up" | "down" | "left" | "right"} Way */

/**
 * Up and down follow links, to the nearest producer or reader. Left and right stay in the row.
 * @param {Sheet} sheet
 * @param {Box} box
 * @param {Way} way
 */
export function neighbour(sheet, box, way) {
  return sheet.nearest(sheet.centre(box), candidates(sheet, box, way));
}

/**
 * @param {Sheet} sheet
 * @param {Box} box
 * @param {Way} way
 */
function candidates(sheet, box, way) {
  if (way === "up") return box.links.flatMap(({ source }) => sheet.find(source) ?? []);
  if (way === "down") {
    return [...sheet.boxes.values()].filter(({ links }) =>
      links.some(({ source }) => source === box.id),
    );
  }
  const side = way === "left" ? -1 : 1;
  return [...sheet.row(box.row).boxes].filter(({ x }) => Math.sign(x - box.x) === side);
}

/**
 * Where a walk starts: at the current match if that is in view, or else in the middle.
 * @param {Sheet} sheet
 * @param {Area} view
 */
export function firstInView(sheet, view) {
  const match = sheet.boxesIn(view).find(({ id }) => id === sheet.header.current[0]);
  return match ?? sheet.nearest(middle(view), sheet.boxes.values());
}
