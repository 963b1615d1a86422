// Walks the graph's nodes with the arrow keys, while the canvas or nothing has the focus.

import { view } from "../canvas/view.js";
import { consume, listen, root } from "../dom.js";
import { perform } from "../page/input.js";

/** @import { Way } from "../canvas/walking.js" */

/** @type {Record<string, Way>} */
const WAYS = { ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right" };

/** @type {number | null} The box last walked to. Python's selection lags, and a ghost has none. */
let reached = null;

listen(
  "keydown",
  (event) => {
    const way = WAYS[event.key];
    if (!way) reached = null;
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey);
    const isMeant = way
      ? event.target.matches(".canvas, body")
      : event.key === "Enter" && event.target.matches(".canvas");
    if (!isPlain || !isMeant) return;
    consume(event);
    if (event.repeat && root.dataset.state !== "idle") return;
    if (way) reached = view.walk(reached, way);
    else perform("fold");
  },
  true,
);
listen("pointerdown", () => (reached = null), true);
