// Scrolls a listing of code to its marked line whenever it comes to show another place.

import { findAll } from "../dom.js";

/** @type {WeakMap<HTMLElement, string | undefined>} */
const shown = new WeakMap();

function follow() {
  for (const code of findAll(".code[data-place]")) {
    const line = code.querySelector(".marked");
    if (!(line instanceof HTMLElement) || shown.get(code) === code.dataset.place) continue;
    shown.set(code, code.dataset.place);
    // What leads up to a line says more than what follows it.
    const wanted = line.offsetTop + line.offsetHeight / 2 - 0.7 * code.clientHeight;
    const rows = /** @type {HTMLElement[]} */ ([...code.children]);
    code.scrollTop = (rows.find((row) => row.offsetTop >= wanted) ?? line).offsetTop;
  }
}

new MutationObserver(follow).observe(document.body, {
  subtree: true,
  childList: true,
  attributeFilter: ["data-place"],
});
follow();
