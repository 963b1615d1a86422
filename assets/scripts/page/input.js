// Turns clicks and keys into actions. Python's table of actions names the keys.

import { view } from "../canvas/view.js";
import {
  byId,
  closest,
  dropFocus,
  element,
  find,
  findAll,
  inputBox,
  listen,
  root,
} from "../dom.js";
import { required } from "../required.js";
import { banner, send } from "./connection.js";
import { keyName } from "./key-names.js";
import { keep, recall } from "./storage.js";

/** @type {Record<string, (text?: string) => unknown>} Actions that start in the browser. Other features add theirs. */
export const inBrowser = {
  "zoom-in": () => view.zoomIn(),
  "zoom-out": () => view.zoomOut(),
  fit: () => view.fit(),
  centre: () => view.centre(),
  find: () => byId("search-box") && inputBox("search-box").select(),
  "pick-files": () => element("file-picker").click(),
  "pick-folder": () => element("folder-picker").click(),
  "save-as": () => send("save-as", inputBox("save-name").value),
  "set-dims": () => send("set-dims", inputBox("dims").value),
  "set-tolerance": () =>
    send("set-tolerance", `${inputBox("rtol").value}\n${inputBox("atol").value}`),
  theme() {
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
    keep("theme", root.dataset.theme);
  },
};
/** @type {(action: string, text?: string) => unknown} */
export const perform = (action, text) => (inBrowser[action] ?? (() => send(action, text)))(text);

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
function followTheme() {
  const system = systemIsDark.matches ? "dark" : "light";
  root.dataset.theme = recall("theme") ?? system;
}
systemIsDark.addEventListener("change", followTheme);
followTheme();

listen("click", (event) => {
  const control = closest(event.target, "[data-action]");
  if (byId("hits")?.firstChild && !event.target.closest("#search")) send("search", "");
  if (control) perform(required(control.dataset.action), control.dataset.text);
  else if (event.target.id === "dialog") send("close");
});

/** @param {{ target: HTMLElement }} event */
function touchGraph({ target }) {
  if (!target.closest(".canvas")) return;
  // The canvas keeps the browser from moving the focus, which would leave keys in the search box.
  dropFocus();
  // Matches may still be on their way, and the first must not pull the camera from the user.
  if (root.dataset.state === "waiting") send("stay");
}
listen("pointerdown", touchGraph, true);
listen("wheel", touchGraph, true);

for (const type of /** @type {const} */ (["input", "focusin"])) {
  listen(type, ({ target }) => {
    if (target.id === "search-box") send("search", inputBox(target.id).value);
  });
}

// What was looked for in one model means nothing in the next.
new MutationObserver(() => {
  const box = inputBox("search-box");
  if (box !== document.activeElement) box.value = "";
}).observe(document.body, { subtree: true, attributeFilter: ["data-model"] });

/** @param {string} action */
function leaveSearch(action) {
  send(action);
  dropFocus();
}

/** @type {Record<string, Record<string, () => unknown>>} */
const keysInFields = {
  "search-box": {
    ArrowDown: () => send("walk-hits", 1),
    ArrowUp: () => send("walk-hits", -1),
    Enter: () => leaveSearch("show-hit"),
    Escape: () => leaveSearch("search"),
  },
  dims: { Enter: inBrowser["set-dims"], Escape: () => send("close") },
  rtol: { Enter: inBrowser["set-tolerance"], Escape: () => send("close") },
  atol: { Enter: inBrowser["set-tolerance"], Escape: () => send("close") },
  "save-name": { Enter: inBrowser["save-as"], Escape: () => send("close") },
};

/** @param {KeyboardEvent & { target: HTMLElement }} event */
function responseTo(event) {
  const { target, key } = event;
  if (target.matches("input, textarea")) return keysInFields[target.id]?.[key];
  if (target.matches("select") && key !== "Escape") return undefined; // letters pick an option
  if (key === "Enter" && target.matches("[data-action]:not(button)")) return () => target.click();
  const keys = JSON.parse(find(".page")?.dataset.keys ?? "{}");
  const action = event.altKey ? undefined : keys[keyName(event)];
  const blocked = byId("dialog")?.firstChild && !["close", "keys"].includes(action);
  return action && !blocked ? () => perform(action) : undefined;
}

listen("keydown", (event) => {
  const respond = responseTo(event);
  if (!respond) return;
  event.preventDefault();
  // A held key must not pile up steps that go on after it is let go.
  if (!event.repeat || root.dataset.state === "idle") respond();
});

element("banner").addEventListener("click", () => banner(""));

const LISTS = ["pass-list", "match-list", "change-list", "noise-rows"];
const chosenIn = new Map();
/** @param {string} list */
function keepChoiceInView(list) {
  const row = find(`#${list} [aria-selected=true]`);
  const [before, now] = [chosenIn.get(list), row?.dataset.text];
  chosenIn.set(list, now);
  if (!row || now === before) return;
  // The first match stands right under its pass's description, which should be read first.
  if (now === "0") row.closest(".body")?.scrollTo(0, 0);
  else row.scrollIntoView({ block: "nearest" });
}

function fillFields() {
  for (const place of findAll("[data-field]:empty")) {
    const { field: id, placeholder, value } = place.dataset;
    const settings = { id, placeholder, value, autocomplete: "off", spellcheck: false };
    place.append(Object.assign(document.createElement("input"), settings));
  }
}

function followUpdate() {
  fillFields();
  // Dash draws a reply's components a moment after they are handed to it.
  requestAnimationFrame(() => LISTS.forEach(keepChoiceInView));
  document.title = `${element("model-name").textContent} · passlens`;
}
listen("passlens:updated", followUpdate);
