// The command palette. It opens and searches without asking Python.

import { byId, closest, consume, listen, make } from "../dom.js";
import { inBrowser } from "../page/input.js";
import { keyName } from "../page/key-names.js";
import { rank } from "./ranking.js";
import { commands, followState, isEnabled, mayRun, rowOf, run, showState } from "./table.js";

/** @import { Command } from "../types.js" */

const PAGE = 10;

const box = make("input", {
  role: "combobox",
  placeholder: "Type a command, a pass or a lesson",
  autocomplete: "off",
  spellcheck: "false",
  "aria-label": "Command",
  "aria-controls": "palette-list",
  "aria-expanded": "true",
});
const list = make("div", { id: "palette-list", role: "listbox", tabindex: "-1" });
const palette = make("dialog", { id: "palette", "aria-label": "Commands" }, box, list);

/** @type {Command[]} */
let found = [];
/** @type {HTMLElement[]} */
let rows = [];
let chosen = 0;

function search() {
  const others = commands().filter(({ action }) => action !== "palette");
  found = rank(others, box.value, isEnabled);
  rows = found.map((command, at) =>
    rowOf(command, { id: `command-${at}`, role: "option" }, make("small", {}, command.about)),
  );
  const nothing = make(
    "p",
    { class: "aside" },
    "No command has that name. Press Enter to look for a node.",
  );
  list.replaceChildren(...(rows.length ? rows : [nothing]));
  moveTo(0);
}

/** @param {number} at */
function moveTo(at) {
  rows[chosen]?.removeAttribute("aria-selected");
  chosen = Math.max(Math.min(at, rows.length - 1), 0);
  rows[chosen]?.setAttribute("aria-selected", "true");
  rows[chosen]?.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", rows[chosen]?.id ?? "");
}

function open() {
  if (byId("dialog")?.firstChild) return;
  document.body.append(palette);
  box.value = "";
  palette.showModal();
  search();
}

function close() {
  palette.close();
  palette.remove();
}

function searchNodes() {
  close();
  const search = document.querySelector("#search input");
  if (!(search instanceof HTMLInputElement)) return;
  search.focus();
  search.value = box.value;
  search.dispatchEvent(new Event("input", { bubbles: true }));
}

function runChosen() {
  const command = found[chosen];
  if (!command) return searchNodes();
  if (!mayRun(command)) return;
  close();
  run(command);
}

/** @type {Record<string, () => unknown>} */
const keys = {
  ArrowDown: () => moveTo((chosen + 1) % rows.length || 0),
  ArrowUp: () => moveTo((chosen || rows.length) - 1),
  PageDown: () => moveTo(chosen + PAGE),
  PageUp: () => moveTo(chosen - PAGE),
  Enter: runChosen,
  Escape: close,
  Tab() {},
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  // Unlike other keys, the palette's own works from a text box too.
  const name = keyName(event);
  const isOwn =
    name.startsWith("Ctrl+") &&
    commands().some(({ action, keys }) => action === "palette" && keys.includes(name));
  const respond = palette.open ? (isOwn ? close : keys[event.key]) : isOwn && open;
  if (!respond || event.isComposing) return;
  consume(event);
  respond();
}
listen("keydown", onKey, true);

box.addEventListener("input", search);
/** @param {Event} event */
const rowAt = ({ target }) =>
  rows.findIndex((row) => target instanceof Element && row === closest(target, ".command"));
list.addEventListener("pointermove", (event) => rowAt(event) >= 0 && moveTo(rowAt(event)));
list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
palette.addEventListener("click", (event) => {
  if (event.target === palette) close();
  if (rowAt(event) < 0) return;
  moveTo(rowAt(event));
  runChosen();
});
followState(() => {
  if (palette.open) for (const [at, row] of rows.entries()) showState(row, found[at]);
});

inBrowser.palette = open;
