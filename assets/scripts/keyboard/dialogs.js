// A dialog holds the focus while it is open, and then gives it back.

import { afterDrawing, consume, find, findAll, listen } from "../dom.js";
import { bookmark, tabStops } from "./focus.js";

const DIALOG = "#dialog > [role=dialog]";
// A notice may be the dialog's own answer, so it stays within reach.
const BEHIND = ".page > :not(#dialog, .middle), .middle > :not(.dock), .dock > :not(#notice)";

/** @type {(() => HTMLElement | null) | null} */
let opener = null;

afterDrawing(() => {
  const dialog = find(DIALOG);
  const active = document.activeElement;
  const former = opener;
  if (Boolean(dialog) !== Boolean(former)) {
    opener = dialog && (active instanceof HTMLElement ? bookmark(active) : () => null);
    for (const part of findAll(BEHIND)) part.inert = Boolean(dialog);
  }
  if (!dialog) former?.()?.focus({ preventScroll: true });
  else if (!dialog.contains(active)) dialog.focus();
});

// Its text boxes are made once the reply has been taken.
listen("passlens:updated", () => {
  const dialog = find(DIALOG);
  if (dialog && dialog === document.activeElement && !dialog.dataset.entered) {
    dialog.dataset.entered = "yes";
    dialog.querySelector("input")?.focus();
  }
});

listen("keydown", (event) => {
  const dialog = event.key === "Tab" && find(DIALOG);
  if (!dialog) return;
  const stops = tabStops(dialog);
  const [end, start] = event.shiftKey ? [stops[0], stops.at(-1)] : [stops.at(-1), stops[0]];
  const isInside = dialog !== event.target && dialog.contains(event.target);
  if (isInside && event.target !== end) return;
  consume(event);
  start?.focus();
});
