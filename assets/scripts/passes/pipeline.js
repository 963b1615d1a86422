// Dragging passes, the choice of a pass to ask, and keeping a pattern's failure in view.

import { byId, closest, find, listen } from "../dom.js";
import { send } from "../page/connection.js";

/** @type {HTMLElement | null} */
let dragged = null;

/** @param {Event} event */
const rowAt = ({ target }) => (target instanceof Element ? closest(target, ".pass") : null);
function clearHint() {
  find("[data-drop]")?.removeAttribute("data-drop");
}

listen("dragstart", (event) => {
  dragged = rowAt(event);
  if (dragged) event.dataTransfer?.setData("text/plain", dragged.dataset.text ?? "");
});
listen("dragover", (event) => {
  const row = rowAt(event);
  clearHint();
  if (!dragged || !row || row === dragged) return;
  event.preventDefault();
  row.dataset.drop = row.offsetTop < dragged.offsetTop ? "above" : "below";
});
listen("drop", (event) => {
  const row = rowAt(event);
  if (dragged && row) send("drop-pass", JSON.stringify([dragged.dataset.text, row.dataset.text]));
});
listen("dragend", () => {
  dragged = null;
  clearHint();
});

listen("change", ({ target }) => {
  if (target.id !== "ask-pass" || !(target instanceof HTMLSelectElement)) return;
  send("why", target.value);
  target.value = "";
  target.blur();
});

/** @param {KeyboardEvent & { target: HTMLElement }} event */
function ownKeys(event) {
  const { target, key } = event;
  if (key === " " && target.matches("[role=switch], [role=tab]")) {
    event.preventDefault();
    target.click();
  }
}
listen("keydown", ownKeys, true);

/** @type {string | undefined} */
let lastVerdict;
listen("passlens:updated", () => {
  // Dash draws a reply's components a moment after they are handed to it.
  requestAnimationFrame(() => {
    const verdict = byId("why-verdict")?.textContent;
    if (verdict === lastVerdict) return;
    lastVerdict = verdict;
    const [pane, part] = ["#why-pattern", ".part.misfit"].map((s) => find(s));
    if (!pane || !part) return;
    const left = part.offsetLeft + (part.offsetWidth - pane.clientWidth) / 2;
    pane.scrollTo(left, part.offsetTop - pane.clientHeight / 2);
  });
});
