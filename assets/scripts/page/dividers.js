// The dividers between the panels. Drag one or use the arrow keys; a double click puts it back.

import { clamp } from "../canvas/areas.js";
import { find, listen, root } from "../dom.js";
import { required } from "../required.js";
import { keep, recall } from "./storage.js";

/** @import { Point } from "../types.js" */

const KEY_STEP = 20;
/** @param {number} pixels */
const width = (pixels) => `clamp(180px, ${Math.round(pixels)}px, 38vw)`;
/** @type {Record<string, (point: Point) => string>} */
const sizeAt = {
  left: ({ x }) => width(x),
  right: ({ x }) => width(innerWidth - x),
  upper({ y }) {
    const { top, height } = required(find(".page > .right")).getBoundingClientRect();
    return `${clamp((100 * (y - top)) / height, 15, 85)}%`;
  },
};

/**
 * @param {string} name
 * @param {string} size
 */
function resize(name, size) {
  root.style.setProperty(`--${name}`, size);
  keep(name, size);
  window.dispatchEvent(new Event("resize"));
}
for (const name of Object.keys(sizeAt)) {
  root.style.setProperty(`--${name}`, recall(name) ?? "");
}

/**
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {(event: DocumentEventMap[Type] & { target: HTMLElement }, name: string) => unknown} respond
 */
function on(type, respond) {
  listen(type, (event) => {
    const name = event.target.dataset?.divider;
    if (name) respond(event, name);
  });
}
on("pointerdown", ({ target, pointerId }) => target.setPointerCapture(pointerId));
on("pointermove", (event, name) => {
  if (event.target.hasPointerCapture(event.pointerId)) resize(name, sizeAt[name](event));
});
on("dblclick", (_, name) => resize(name, ""));
on("keydown", ({ target, key }, name) => {
  const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
  if (!by) return;
  const { x, y, width, height } = target.getBoundingClientRect();
  resize(
    name,
    sizeAt[name]({ x: x + width / 2 + by * KEY_STEP, y: y + height / 2 + by * KEY_STEP }),
  );
});
