// The text boxes for the shapes of inputs.

import { closest, findAll, listen, root } from "../dom.js";
import { send } from "../page/connection.js";

/** @param {HTMLElement} field */
const stated = (field) => field.parentElement?.dataset.value ?? "";

listen("keydown", ({ target, key }) => {
  const editor = closest(target, ".shape-editor");
  if (!editor || !(target instanceof HTMLInputElement) || !["Enter", "Escape"].includes(key))
    return;
  if (key === "Escape") target.value = stated(target);
  else send("input-shape", `${editor.dataset.input} ${target.value}`);
  target.blur();
});

// A box shows the model's shape, after an undo or a refusal too, unless it is being typed in.
function followModel() {
  if (root.dataset.state !== "idle") return;
  for (const box of findAll(".shape-editor input")) {
    box.ariaLabel = closest(box, ".shape-editor")?.dataset.label ?? null;
    if (box instanceof HTMLInputElement && box !== document.activeElement) box.value = stated(box);
  }
}
listen("passlens:updated", () => requestAnimationFrame(followModel));
