// The commands that Python lists, their state, and how one is drawn and run.

import { byId, find, make, root } from "../dom.js";
import { perform } from "../page/input.js";

/** @import { Command } from "../types.js" */

/** @returns {Command[]} */
export function commands() {
  /** @type {string[][]} */
  const passes = JSON.parse(byId("menus")?.dataset.passes ?? "[]");
  return [
    ...JSON.parse(find(".page")?.dataset.commands ?? "[]"),
    ...passes.map(([text, about]) => ({
      action: "choose-pass",
      label: `Pass: ${text}`,
      about,
      text,
      keys: [],
    })),
  ];
}

/**
 * @param {"disabled" | "checked"} state
 * @param {Command} command
 */
const is = (state, { action }) => (byId("menus")?.dataset[state] ?? "").split(" ").includes(action);

/** @param {Command} command */
export const isEnabled = (command) => !is("disabled", command);

/**
 * @param {Command} command
 * @param {Record<string, string>} attributes
 * @param {Node[]} more what stands between its label and its key
 */
export function rowOf(command, attributes, ...more) {
  const [key] = command.keys;
  const row = make("div", { class: "command", ...attributes }, make("span", {}, command.label));
  row.append(...more, ...(key ? [make("kbd", {}, key)] : []));
  showState(row, command);
  return row;
}

/**
 * @param {HTMLElement} row
 * @param {Command} command
 */
export function showState(row, command) {
  row.setAttribute("aria-disabled", String(!isEnabled(command)));
  if (!command.is_switch) return;
  row.setAttribute("aria-checked", String(is("checked", command)));
  row.toggleAttribute("data-on", is("checked", command));
}

/**
 * Calls back when a reply changes what is enabled or checked.
 * @param {() => unknown} respond
 */
export function followState(respond) {
  const attributeFilter = ["data-disabled", "data-checked"];
  new MutationObserver(respond).observe(document.body, { subtree: true, attributeFilter });
}

/**
 * A choice may come before the reply that enables it.
 * @param {Command} command
 */
export const mayRun = (command) => isEnabled(command) || root.dataset.state === "waiting";

/** @param {Command} command */
export const run = ({ action, text }) => perform(action, text);
