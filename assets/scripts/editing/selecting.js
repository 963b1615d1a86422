// Selecting with Shift: a click picks a node, and a drag picks all in a frame.

import { view } from "../canvas/view.js";
import { listen } from "../dom.js";
import { send } from "../page/connection.js";

const DRAG_PIXELS = 5;

/** @param {MouseEvent} start */
function dragBox(start) {
  const frame = Object.assign(document.createElement("div"), { className: "selection-box" });
  const span = (/** @type {MouseEvent} */ { clientX: x, clientY: y }) => ({
    x1: Math.min(x, start.clientX),
    x2: Math.max(x, start.clientX),
    y1: Math.min(y, start.clientY),
    y2: Math.max(y, start.clientY),
  });
  const dragging = new AbortController();
  const { signal } = dragging;
  const end = () => {
    dragging.abort();
    frame.remove();
  };
  addEventListener(
    "mousemove",
    (event) => {
      const { x1, x2, y1, y2 } = span(event);
      frame.style.cssText = `left:${x1}px;top:${y1}px;width:${x2 - x1}px;height:${y2 - y1}px`;
      document.body.append(frame);
    },
    { signal },
  );
  addEventListener("blur", end, { signal });
  addEventListener(
    "mouseup",
    (event) => {
      end();
      const area = span(event);
      const nodes = view.nodesIn(area);
      const clicked = area.x2 - area.x1 + area.y2 - area.y1 < DRAG_PIXELS;
      if (nodes.length) send(clicked ? "pick" : "pick-all", nodes.join(" "));
    },
    { signal },
  );
}

// Cytoscape must see nothing of a press with Shift, or it would pan or tap.
for (const type of /** @type {const} */ (["pointerdown", "mousedown"])) {
  listen(
    type,
    (event) => {
      if (!event.shiftKey || event.button || !event.target.closest("#graph")) return;
      event.stopPropagation();
      if (type === "pointerdown") return;
      event.preventDefault();
      dragBox(event);
    },
    true,
  );
}
