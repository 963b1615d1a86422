// Where the focus can go, moving it between regions, and keeping it when Dash redraws a list.

import { afterDrawing, find, findAll, listen } from "../dom.js";
import { inBrowser } from "../page/input.js";
import { settleStops } from "./lists.js";

const REGIONS =
  ".page > :is(.top, .left, .bottom), .middle > :not(.stage), .canvas, .right > section";
const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";

/**
 * What Tab reaches within an element, in order.
 * @param {HTMLElement} within
 */
export function tabStops(within) {
  settleStops();
  const all = /** @type {HTMLElement[]} */ ([within, ...within.querySelectorAll(FOCUSABLE)]);
  const isShown = (/** @type {Element} */ each) =>
    each.checkVisibility({ visibilityProperty: true });
  return all.filter((each) => each.tabIndex >= 0 && !each.matches(":disabled") && isShown(each));
}

/** @param {number} by */
function moveRegion(by) {
  const regions = findAll(REGIONS).filter((region) => tabStops(region).length);
  const at = regions.findIndex((region) => region.contains(document.activeElement));
  const next = regions.at((at < 0 ? Math.min(by, 0) : at + by) % regions.length);
  if (next) tabStops(next)[0].focus();
}
inBrowser["next-region"] = () => moveRegion(1);
inBrowser["previous-region"] = () => moveRegion(-1);
// The page's other keys are letters in a text box, but these must lead out of one.
listen("keydown", (event) => {
  if (event.key !== "F6" || !event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  if (!event.target.closest("dialog, [role=dialog]")) moveRegion(event.shiftKey ? -1 : 1);
});

/**
 * A way to find a control again, or the one that Dash has drawn in its place.
 * @param {HTMLElement} control
 */
export function bookmark(control) {
  const { action, text } = control.dataset;
  const homes = /** @type {string[]} */ ([]);
  for (let at = control.parentElement; at; at = at.parentElement) if (at.id) homes.push(at.id);
  return () => {
    if (control.isConnected) return control;
    const home = homes.map((id) => document.getElementById(id)).find(Boolean);
    const twins =
      action && home ? findAll(`#${CSS.escape(home.id)} [data-action="${action}"]`) : [];
    return twins.find((twin) => twin.dataset.text === text) ?? null;
  };
}

/** @type {{ control: HTMLElement, again: () => HTMLElement | null } | null} */
let held = null;
listen("focusin", ({ target }) => {
  held = { control: target, again: bookmark(target) };
});
listen("pointerdown", () => (held = null), true);
afterDrawing(() => {
  if (!held || held.control.isConnected || document.activeElement !== document.body) return;
  const { again } = held;
  held = null;
  again()?.focus({ preventScroll: true });
});

inBrowser["walk-graph"] = () => find(".canvas")?.focus();
