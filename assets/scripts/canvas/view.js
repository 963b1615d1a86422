// The one picture of a page, and what other scripts can ask of it.

import { byId } from "../dom.js";
import { adoptCytoscape } from "./cytoscape-private.js";
import { Picture } from "./picture.js";
import { isNoNode } from "./sheet.js";
import { firstInView, neighbour } from "./walking.js";

/** @import { Area, Message, SceneSource } from "../types.js" */
/** @import { Way } from "./walking.js" */

const ZOOM_STEP = 1.3;
const READY_POLL_MS = 10;

/** @type {Picture | undefined} */
let picture;
/** @type {Promise<Picture> | undefined} */
let adopted;

/** @param {SceneSource} source */
async function adopt(source) {
  for (;;) {
    const cy = adoptCytoscape(byId("graph"));
    if (cy) return new Picture(cy, source);
    await new Promise((resolve) => setTimeout(resolve, READY_POLL_MS));
  }
}

/**
 * Messages wait, in order, until Cytoscape is ready.
 * @param {Message} message
 * @param {SceneSource} source
 */
export async function receive(message, source) {
  adopted ??= adopt(source);
  picture = await adopted;
  picture.feed.receive(message);
}

const camera = () => (picture?.isShown ? picture.camera : undefined);

/** The camera, for a zoom of the user's own. */
function takeCamera() {
  document.dispatchEvent(new Event("passlens:zoom"));
  return camera();
}

export const view = {
  zoomIn: () => takeCamera()?.zoomBy(ZOOM_STEP),
  zoomOut: () => takeCamera()?.zoomBy(1 / ZOOM_STEP),
  /** @param {number} scale */
  magnify: (scale) => camera()?.magnify(scale),
  /** How many boxes are outlined as matches, on screen or off it. */
  matched: () => picture?.sheet.matched.size ?? 0,
  extent: () => picture?.cy.extent(),
  /**
   * The nodes that touch an area of the window.
   * @param {Area} area
   */
  nodesIn({ x1, x2, y1, y2 }) {
    if (!picture?.isShown) return [];
    const { cy, sheet } = picture;
    const { left, top } = picture.container.getBoundingClientRect();
    const x = (/** @type {number} */ at) => (at - left - cy.pan().x) / cy.zoom();
    const y = (/** @type {number} */ at) => (at - top - cy.pan().y) / cy.zoom();
    const boxes = sheet.boxesIn({ x1: x(x1), x2: x(x2), y1: y(y1), y2: y(y2) }).filter((box) => {
      const middle = sheet.centre(box).y;
      return middle + box.height / 2 >= y(y1) && middle - box.height / 2 <= y(y2);
    });
    return [...new Set(boxes.map(({ id }) => sheet.valueIn(id)?.node ?? id))].filter(
      (id) => !isNoNode(id),
    );
  },
  /**
   * Select the box that lies one way from another, or with no other the one that is most in view.
   * @param {number | null} from
   * @param {Way} way
   */
  walk(from, way) {
    if (!picture?.isShown) return null;
    const { sheet, cy } = picture;
    const start = sheet.find(from ?? sheet.header.selected);
    const box = start ? (neighbour(sheet, start, way) ?? start) : firstInView(sheet, cy.extent());
    if (!box) return null;
    picture.camera.reveal(box.id);
    picture.select(box.id);
    return box.id;
  },
  fit: () => takeCamera()?.fit(),
  centre() {
    const header = picture?.sheet.header;
    if (header) camera()?.approach(header.selected ?? header.current[0]);
  },
};
