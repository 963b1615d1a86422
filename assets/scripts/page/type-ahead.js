// Holds what is typed while a text box is on its way or a dialog is closing, and then types it.

import { byId, find, findAll, listen } from "../dom.js";
import { afterKey, isChord, withTyped } from "./text-edits.js";

/** @import { Text } from "./text-edits.js" */
/** @typedef {HTMLInputElement | HTMLTextAreaElement} Box */

const BOXES = "input:not([type]), input[type=text], input[type=search], textarea";

/** @type {{ event: number, box?: string } | undefined} */
let awaited;
/** @type {(KeyboardEvent | string)[]} Keys, and pasted text. */
const held = [];
let handled = 0;

listen("passlens:sent", ({ detail: { number, action } }) => {
  const box = JSON.parse(find(".page")?.dataset.textBoxes ?? "{}")[action];
  if (box) awaited = { event: number, box };
  // A dialog that is on its way out would swallow the key that opens a box, but not the text.
  else if (action === "close" && byId("dialog")?.firstChild) awaited = { event: number };
});

listen("passlens:reply", ({ detail }) => {
  handled = detail.handled;
});

// Dash draws a reply's components a moment after they are handed to it.
listen("passlens:updated", () => requestAnimationFrame(handOver));

// On the window, so that these come before the shortcuts, which listen on the document.
addEventListener("keydown", holdKey, true);
addEventListener("paste", holdPaste, true);

/** @param {KeyboardEvent} event */
function holdKey(event) {
  if (awaited && !awaited.box && !byId("dialog")?.firstChild && !held.length) awaited = undefined;
  if (!awaited) return;
  event.stopImmediatePropagation();
  held.push(event);
  const isForBrowser = isChord(event) ? event.key !== "a" : /^F\d/.test(event.key);
  if (!isForBrowser) event.preventDefault();
}

/** @param {ClipboardEvent} event */
function holdPaste(event) {
  if (!awaited) return;
  event.preventDefault();
  held.push(event.clipboardData?.getData("text/plain") ?? "");
}

function handOver() {
  if (!awaited || handled < awaited.event) return;
  const { box: id } = awaited;
  const box = id ? byId(id) : undefined;
  awaited = undefined;
  if (id && !box) {
    // What was meant as text must not run as shortcuts.
    const cancel = held.splice(0).find((key) => typeof key !== "string" && key.key === "Escape");
    if (cancel) repeat(cancel);
    return;
  }
  box?.focus();
  // A held key may open another box, for which the rest then wait.
  while (!awaited && held.length) repeat(/** @type {KeyboardEvent | string} */ (held.shift()));
}

/** @param {KeyboardEvent | string} typed */
function repeat(typed) {
  const target = document.activeElement ?? document.body;
  const box = target.matches(BOXES) ? /** @type {Box} */ (target) : undefined;
  if (typeof typed === "string") {
    if (box) change(box, (text) => withTyped(text, typed));
    return;
  }
  const isLeftToBox = target.dispatchEvent(new KeyboardEvent("keydown", typed));
  if (!box || !isLeftToBox || box !== document.activeElement) return;
  if (typed.key === "Tab") tab(box, typed.shiftKey ? -1 : 1);
  else change(box, (text) => afterKey(text, typed, box.matches("textarea")));
}

/** @type {(box: Box, edit: (text: Text) => Text) => void} */
function change(box, edit) {
  const before = { value: box.value, start: box.selectionStart ?? 0, end: box.selectionEnd ?? 0 };
  const { value, start, end } = edit(before);
  box.value = value;
  box.setSelectionRange(start, end);
  if (value !== before.value) box.dispatchEvent(new InputEvent("input", { bubbles: true }));
}

/** @type {(box: Box, by: number) => void} */
function tab(box, by) {
  const boxes = findAll(BOXES).filter((each) =>
    box.closest("[role=dialog], #note")?.contains(each),
  );
  const next = boxes[boxes.indexOf(box) + by];
  next?.focus();
  if (next instanceof HTMLInputElement) next.select();
}
