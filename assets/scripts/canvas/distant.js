// Paints a sheet as plain boxes, for the far view and the minimap.

import { required } from "../required.js";

/** @import { Area, Box, Palette } from "../types.js" */
/** @import { Sheet } from "./sheet.js" */

const MAX_ROWS_PER_PIXEL = 2;
const MOST_CELLS_ACROSS = 2 ** 20;
const LEAST_SCALE_FOR_LINKS = 0.02;

/**
 * Clear a canvas, sized for the screen, and give a context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function blankContext(canvas) {
  const ratio = window.devicePixelRatio;
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = canvas.clientHeight * ratio;
  const context = required(canvas.getContext("2d"));
  context.scale(ratio, ratio);
  return context;
}

/**
 * Fill a canvas with an area of the sheet. The cost is bounded by the pixels and the matches.
 * @param {HTMLCanvasElement} canvas
 * @param {Sheet} sheet
 * @param {Area} area
 * @param {Palette} colour
 */
export function paintDistant(canvas, sheet, area, colour) {
  const context = blankContext(canvas);
  const scaleX = canvas.clientWidth / (area.x2 - area.x1);
  const scaleY = canvas.clientHeight / (area.y2 - area.y1);
  /** @type {(x: number, y: number) => [number, number]} */
  const project = (x, y) => [(x - area.x1) * scaleX, (y - area.y1) * scaleY];
  /** @type {(box: Box, least: number, margin?: number) => [number, number, number, number]} */
  const rectangle = (box, least, margin = 0) => {
    const [x, y] = project(box.x, sheet.centre(box).y);
    const width = Math.max(box.width * scaleX, least) + 2 * margin;
    const height = Math.max(box.height * scaleY, least) + 2 * margin;
    return [x - width / 2, y - height / 2, width, height];
  };

  const [first, end] = sheet.rowRange(area);
  const stride = Math.ceil((end - first) / (canvas.clientHeight * MAX_ROWS_PER_PIXEL));
  const boxes = [];
  for (let at = first; at < end; at += stride) {
    for (const box of sheet.rows[at].boxes) boxes.push(box);
  }

  if (scaleY > LEAST_SCALE_FOR_LINKS) {
    context.beginPath();
    for (const box of boxes) {
      for (const link of box.links.filter(({ far }) => !far)) {
        const source = sheet.box(link.source);
        context.moveTo(...project(source.x, sheet.centre(source).y));
        for (const [key, x] of link.spots) context.lineTo(...project(x, sheet.rowNear(key).y));
        context.lineTo(...project(box.x, sheet.centre(box).y));
      }
    }
    Object.assign(context, { strokeStyle: colour.link, lineWidth: 0.4 }).stroke();
  }
  for (const box of boxes) {
    const usual = scaleY > LEAST_SCALE_FOR_LINKS && box.op ? box.category : "link";
    context.fillStyle = colour[sheet.heat ? "heat-0" : usual];
    context.fillRect(...rectangle(box, 1));
  }
  // The hottest go on top, and stay large enough to be seen from any distance.
  for (const [id, { level }] of [...(sheet.heat ?? [])].sort((a, b) => a[1].level - b[1].level)) {
    context.fillStyle = colour[`heat-${level}`];
    context.fillRect(...rectangle(sheet.box(id), level));
  }

  const painted = new Set();
  /**
   * @param {number} id
   * @param {string} name
   * @param {number} margin
   */
  const frame = (id, name, margin) => {
    const edges = rectangle(sheet.box(id), 2, margin);
    const cell = `${name} ${edges[0] >> 1} ${edges[1] >> 1}`;
    if (painted.has(cell)) return;
    painted.add(cell);
    Object.assign(context, { strokeStyle: colour[name], lineWidth: 1.5 }).strokeRect(...edges);
  };
  // Thousands of matches share a few cells, so most are passed over before any real work.
  const matchedCells = new Set();
  for (const id of sheet.matched) {
    const box = sheet.box(id);
    const down = ((sheet.row(box.row).y - area.y1) * scaleY) >> 1;
    const across = ((box.x - area.x1) * scaleX) >> 1;
    const cell = down * MOST_CELLS_ACROSS + across;
    if (matchedCells.has(cell)) continue;
    matchedCells.add(cell);
    frame(id, "match", 0.5);
  }
  for (const [id, classes] of sheet.classes) {
    const has = (/** @type {string[]} */ ...names) => names.some((name) => classes.includes(name));
    if (has("selected")) frame(id, "selected", 3);
    else if (has("removed", "fault", "error", "misfit")) frame(id, "removed", 1.5);
    else frame(id, has("added", "fits") ? "added" : "match", 1.5);
  }
}
