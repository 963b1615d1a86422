// The text boxes for the shapes of inputs.

import { closest, findAll, listen, root } from "../dom.js";
import { markUnapplied, stated } from "../editing/unapplied.js";
import { send } from "../page/connection.js";

/** @type {WeakSet<HTMLElement>} */
const sent = new WeakSet();

listen("keydown", ({ target, key }) => {
  const editor = closest(target, ".shape-editor");
  if (!editor || !(target instanceof HTMLInputElement) || !["Enter", "Escape"].includes(key))
    return;
  if (key === "Escape") target.value = stated(target);
  else {
    sent.add(target);
    send("input-shape", `${editor.dataset.input} ${target.value}`);
  }
  markUnapplied();
  target.blur();
});
listen("input", ({ target }) => sent.delete(target));

// Once its text has been answered, even by a refusal, a box shows the model's shape.
function followModel() {
  if (root.dataset.state !== "idle") return;
  for (const box of findAll(".shape-editor input")) {
    box.ariaLabel = closest(box, ".shape-editor")?.dataset.label ?? null;
    if (box instanceof HTMLInputElement && sent.delete(box)) box.value = stated(box);
  }
  markUnapplied();
}
listen("passlens:updated", () => requestAnimationFrame(followModel));
