// The menus. Only the open one is in the document.

import { closest, consume, findAll, listen, make } from "../dom.js";
import { inBrowser } from "../page/input.js";
import { commands, followState, mayRun, rowOf, run, showState } from "./table.js";

/** @import { Command } from "../types.js" */

/** @type {{ title: HTMLElement, menu: HTMLElement, items: Map<HTMLElement, Command> } | null} */
let opened = null;
/** @type {HTMLElement | null} What had the focus before the menu bar. */
let origin = null;

const titles = () => findAll("#menus > [role=menuitem]");

/** @param {Command} command */
function itemOf(command) {
  const role = command.is_switch ? "menuitemcheckbox" : "menuitem";
  const { label, about, keys } = command;
  const aria = {
    "aria-label": label,
    "aria-keyshortcuts": keys.join(" ").replaceAll("Ctrl", "Control"),
  };
  return rowOf(command, { role, tabindex: "-1", title: about, ...aria });
}

/** @param {HTMLElement} title */
function open(title) {
  close();
  const name = title.textContent ?? "";
  const own = commands()
    .filter(({ menu }) => menu === name)
    .sort((a, b) => Number(a.group) - Number(b.group));
  const menu = make("div", { id: "menu", role: "menu", tabindex: "-1", "aria-label": name });
  const items = new Map(own.map((command) => [itemOf(command), command]));
  for (const [at, item] of [...items.keys()].entries()) {
    if (at && own[at].group !== own[at - 1].group) menu.append(make("hr", {}));
    menu.append(item);
  }
  const { left, bottom } = title.getBoundingClientRect();
  document.body.append(menu);
  menu.style.top = `${bottom + 4}px`;
  menu.style.left = `${Math.min(left, innerWidth - menu.offsetWidth - 4)}px`;
  title.setAttribute("aria-expanded", "true");
  opened = { title, menu, items };
  menu.focus();
}

function close() {
  const was = opened;
  opened = null;
  was?.title.setAttribute("aria-expanded", "false");
  was?.menu.remove();
}

function leave() {
  close();
  if (origin?.isConnected) origin.focus();
  origin = null;
}

/** @param {HTMLElement} item */
function choose(item) {
  const command = opened?.items.get(item);
  if (!command || !mayRun(command)) return;
  leave();
  run(command);
}

/** @param {number} at counted from the end if negative */
function focusItem(at) {
  const items = [...(opened?.items.keys() ?? [])];
  items.at(at % items.length)?.focus();
}

/**
 * @param {HTMLElement} title
 * @param {number} by
 */
function beside(title, by) {
  const all = titles();
  return all[(all.indexOf(title) + by + all.length) % all.length];
}

/**
 * @param {HTMLElement} title
 * @param {number} at
 */
function enter(title, at) {
  open(title);
  focusItem(at);
}

/**
 * @param {HTMLElement} title
 * @returns {Record<string, () => unknown>}
 */
const keysOnBar = (title) => ({
  ArrowLeft: () => beside(title, -1).focus(),
  ArrowRight: () => beside(title, 1).focus(),
  Home: () => titles()[0].focus(),
  End: () => titles().at(-1)?.focus(),
  ArrowDown: () => enter(title, 0),
  ArrowUp: () => enter(title, -1),
  Enter: () => enter(title, 0),
  " ": () => enter(title, 0),
  Escape() {
    title.blur();
    leave();
  },
});

/**
 * @param {NonNullable<typeof opened>} menu
 * @param {KeyboardEvent & { target: HTMLElement }} event
 */
function keyInMenu({ title, items }, event) {
  const { key, target } = event;
  const all = [...items.keys()];
  const at = all.indexOf(target);
  if (key === "Tab" || key === "Escape") {
    close();
    title.focus();
    return key === "Escape" && consume(event);
  }
  if (event.ctrlKey || event.metaKey || /^F\d/.test(key)) return leave();
  consume(event);
  if (key === "ArrowDown") focusItem(at + 1);
  else if (key === "ArrowUp") focusItem(Math.max(at, 0) - 1);
  else if (key === "Home" || key === "End") focusItem(key === "Home" ? 0 : -1);
  else if (key === "ArrowLeft") enter(beside(title, -1), 0);
  else if (key === "ArrowRight") enter(beside(title, 1), 0);
  else if (key === "Enter" || key === " ") choose(target);
  else {
    const onwards = [...all.slice(at + 1), ...all];
    onwards.find((item) => item.textContent?.[0].toLowerCase() === key.toLowerCase())?.focus();
  }
}

listen(
  "keydown",
  (event) => {
    if (opened) return keyInMenu(opened, event);
    const respond = titles().includes(event.target) && keysOnBar(event.target)[event.key];
    if (!respond) return;
    consume(event);
    respond();
  },
  true,
);

function noteOrigin() {
  const active = document.activeElement;
  if (!opened) origin = active instanceof HTMLElement && !active.closest("#menus") ? active : null;
}

listen(
  "mousedown",
  (event) => {
    const title = closest(event.target, "#menus > *");
    if (!title) return;
    event.preventDefault(); // the menu takes the focus
    noteOrigin();
    if (title === opened?.title) leave();
    else open(title);
  },
  true,
);
listen("pointerdown", ({ target }) => target.closest("#menus > *, #menu") || close(), true);
listen("pointermove", ({ target }) => {
  if (!opened) return;
  if (titles().includes(target) && target !== opened.title) open(target);
  closest(target, "#menu .command")?.focus();
});
listen("click", ({ target, detail }) => {
  const item = closest(target, "#menu .command");
  if (item) choose(item);
  // A screen reader clicks without pressing a button.
  else if (!detail && titles().includes(target)) enter(target, 0);
});
window.addEventListener("blur", close);
followState(() => {
  for (const [item, command] of opened?.items ?? []) showState(item, command);
});

inBrowser.menus = () => {
  noteOrigin();
  titles()[0].focus();
};
