// Marks each text box that stands for a value of the model and shows another.

import { findAll, listen, root } from "../dom.js";

const BOXES = "[data-setting] > input, [data-entry] > input";

/**
 * What the model has.
 * @param {HTMLElement} box
 */
export const stated = (box) => box.parentElement?.dataset.value ?? "";

/** @type {WeakMap<HTMLElement, string>} What the model had when each box was last looked at. */
const seen = new WeakMap();

/** A box follows the model's value when that changes, unless something else is being typed. */
export function markUnapplied() {
  for (const box of /** @type {HTMLInputElement[]} */ (findAll(BOXES))) {
    const [was, now] = [seen.get(box) ?? stated(box), stated(box)];
    if (was !== now && (box !== document.activeElement || box.value === was)) box.value = now;
    seen.set(box, now);
    const differs = box.classList.toggle("unapplied", box.value.trim() !== now.trim());
    if (differs) box.setAttribute("aria-description", "Not applied");
    else box.removeAttribute("aria-description");
  }
}

listen("input", markUnapplied);
new MutationObserver(markUnapplied).observe(root, {
  subtree: true,
  childList: true,
  attributeFilter: ["data-value"],
});
