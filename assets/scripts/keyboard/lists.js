// A list, a row of tabs and the menu bar are each one stop for Tab. Arrows move within them.

import { closest, consume, findAll, listen, root } from "../dom.js";

const GROUPS = "[role=listbox], [role=tablist], [role=menubar], [role=grid], #misses, #faults";
const MEMBERS =
  "[role=option], [role=tab], [role=menuitem], [role=grid] tbody tr, .miss, #faults > div";

/** @param {HTMLElement} group */
const membersOf = (group) =>
  /** @type {HTMLElement[]} */ ([...group.querySelectorAll(MEMBERS)]).filter((member) =>
    member.hasAttribute("tabindex"),
  );
/** @param {HTMLElement} row */
const switchesOf = (row) =>
  /** @type {HTMLElement[]} */ ([...row.querySelectorAll("[role=switch]")]);

/** Done just before the focus moves, so that a step pays nothing for it. */
export function settleStops() {
  for (const group of findAll(GROUPS)) {
    const members = membersOf(group);
    const stop =
      members.find((member) => member.contains(document.activeElement)) ??
      members.find((member) => member.getAttribute("aria-selected") === "true") ??
      members[0];
    // Shift+Tab from a switch must not land on its own row.
    const isWithin = stop !== document.activeElement && stop?.contains(document.activeElement);
    for (const member of members) {
      member.tabIndex = member === stop && !isWithin ? 0 : -1;
      for (const each of switchesOf(member)) each.tabIndex = -1;
    }
  }
}

/**
 * @param {HTMLElement} target
 * @param {string} key
 * @returns {HTMLElement | undefined}
 */
function destination(target, key) {
  const [member, group] = [closest(target, MEMBERS), closest(target, GROUPS)];
  if (!member || !group || group.matches("[role=menubar]")) return undefined;
  const [along, across] = [
    { ArrowUp: -1, ArrowDown: 1 }[key],
    { ArrowLeft: -1, ArrowRight: 1 }[key],
  ];
  const members = membersOf(group);
  const at = members.indexOf(member);
  if (member.matches("[role=tab]"))
    return across ? members.at((at + across) % members.length) : undefined;
  if (along) return members[at + along] ?? member;
  const parts = [...switchesOf(member), member];
  return across ? (parts[parts.indexOf(target) + across] ?? target) : undefined;
}

listen(
  "keydown",
  (event) => {
    const { key, target } = event;
    if (key === "Tab") return settleStops();
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const next = key === " " && target.matches("[role=option]") ? target : destination(target, key);
    if (!next) return;
    consume(event);
    next.focus();
    const isChosen = key === " " || (next !== target && next.matches("[role=tab]"));
    if (isChosen && !(event.repeat && root.dataset.state !== "idle")) next.click();
  },
  true,
);
