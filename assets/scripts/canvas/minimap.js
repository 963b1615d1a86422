// The whole graph beside the canvas, with the viewport framed. Clicking or dragging moves the camera.

import { blankContext, paintDistant } from "./distant.js";

/** @import { Area, Palette } from "../types.js" */
/** @import { Sheet } from "./sheet.js" */
/** @import { Camera } from "./camera.js" */

const MAX_STRETCH = 6;
const LEAST_FRAME = 6;

export class Minimap {
  /** @type {Area | null} */
  #area = null;
  #picture = document.createElement("canvas");

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   */
  constructor(canvas, camera) {
    this.canvas = canvas;
    const move = (/** @type {PointerEvent} */ event) => {
      if (!this.#area || !canvas.hasPointerCapture(event.pointerId)) return;
      const { x1, x2, y1, y2 } = this.#area;
      /**
       * @param {number} offset
       * @param {number} size
       */
      const share = (offset, size) => Math.min(Math.max(offset / size, 0), 1);
      const point = {
        x: x1 + (x2 - x1) * share(event.offsetX, canvas.clientWidth),
        y: y1 + (y2 - y1) * share(event.offsetY, canvas.clientHeight),
      };
      camera.lookAt(point);
      // One pixel here can be many screens there, so a click may land on nothing.
      const { sheet, cy } = camera;
      if (sheet.boxesIn(cy.extent(), 0).length) return;
      const box = sheet.nearest(point, sheet.boxes.values());
      if (box) camera.lookAt(sheet.centre(box));
    };
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      move(event);
    });
    canvas.addEventListener("pointermove", move);
  }

  /**
   * After the sheet or the theme has changed.
   * @param {Sheet} sheet
   * @param {Palette} colour
   */
  repaint(sheet, colour) {
    const { canvas } = this;
    const { x1, x2, y1, y2 } = sheet.bounds;
    const aspect = canvas.clientWidth / canvas.clientHeight;
    const height = 1.06 * Math.max(y2 - y1, (x2 - x1) / aspect / MAX_STRETCH, 400);
    // A tall graph is stretched sideways, or it would be a hairline.
    const width = 1.2 * Math.max(x2 - x1, Math.min(height * aspect, 1200));
    const [x, y] = [(x1 + x2 - width) / 2, (y1 + y2 - height) / 2];
    this.#area = { x1: x, x2: x + width, y1: y, y2: y + height };
    paintDistant(canvas, sheet, this.#area, colour);
    Object.assign(this.#picture, { width: canvas.width, height: canvas.height });
    if (canvas.width && canvas.height) this.#picture.getContext("2d")?.drawImage(canvas, 0, 0);
  }

  /**
   * After the camera has moved.
   * @param {Area} view
   * @param {Palette} colour
   */
  frame(view, colour) {
    const { clientWidth, clientHeight } = this.canvas;
    const area = this.#area;
    if (!area || !this.#picture.width || !this.#picture.height) return;
    const context = blankContext(this.canvas);
    context.drawImage(this.#picture, 0, 0, clientWidth, clientHeight);
    /**
     * @param {"x" | "y"} axis
     * @param {number} pixels
     */
    const span = (axis, pixels) => {
      const [low, high] = [area[`${axis}1`], area[`${axis}2`]];
      const [from, to] = [view[`${axis}1`], view[`${axis}2`]].map((at) =>
        Math.min(Math.max(((at - low) / (high - low)) * pixels, 1), pixels - 1),
      );
      const size = Math.max(to - from, LEAST_FRAME);
      return [(from + to - size) / 2, size];
    };
    const [[x, width], [y, height]] = [span("x", clientWidth), span("y", clientHeight)];
    Object.assign(context, { strokeStyle: colour.selected, fillStyle: colour.selected });
    context.strokeRect(x, y, width, height);
    context.globalAlpha = 0.12;
    context.fillRect(x, y, width, height);
  }
}
