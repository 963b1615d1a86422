// The forms of the Edit tab.

import { closest, element, findAll, listen, root } from "../dom.js";
import { send } from "../page/connection.js";
import { required } from "../required.js";
import { markUnapplied } from "./unapplied.js";

/** @param {HTMLElement} part */
const formOf = (part) => required(closest(part, "[data-form]"));

/**
 * The selected node, and a number that changes whenever the graph does.
 * @param {HTMLElement} part
 */
const tabOf = (part) => closest(part, "#editing")?.dataset ?? {};

/** @param {HTMLElement} form */
function submit(form) {
  for (const box of form.querySelectorAll("input")) box.dataset.sentAt = tabOf(form).moment ?? "";
  const typed = [...form.querySelectorAll("input, textarea, select")].map(
    (box) => /** @type {HTMLInputElement} */ (box).value,
  );
  send(
    required(form.dataset.form),
    JSON.stringify([...JSON.parse(required(form.dataset.arguments)), ...typed]),
  );
}

/** @param {HTMLElement} button */
async function copyRule(button) {
  const source = element("rule-text");
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.dataset.outcome = " ✓";
  } catch {
    getSelection()?.selectAllChildren(source);
    button.dataset.outcome = " with Ctrl+C"; // only secure pages may write to the clipboard
  }
}

listen("click", ({ target }) => {
  if (target.matches("[data-submit]")) submit(formOf(target));
  if (target.id === "copy-rule") copyRule(target);
});

listen("keydown", ({ target, key, ctrlKey, metaKey }) => {
  const place = closest(target, "[data-entry]");
  const isArea = target.matches("textarea");
  if (!place) return;
  if (key === "Enter" && (!isArea || ctrlKey || metaKey)) {
    submit(formOf(place));
    target.blur();
  } else if (key === "Escape") {
    if (target instanceof HTMLInputElement) target.value = place.dataset.value ?? "";
    markUnapplied();
    target.blur();
  }
});

listen("input", ({ target }) => delete target.dataset.sentAt);

// What was typed stays, so that a refused edit can be mended, until it is applied or the box's
// subject changes.
function fillEntries() {
  for (const place of findAll("[data-entry]")) {
    const { entry, label, value, placeholder } = place.dataset;
    const { node, moment = "" } = tabOf(place);
    const subject = JSON.stringify([node, formOf(place).dataset.arguments, label]);
    const former = /** @type {HTMLElement | null} */ (place.firstElementChild);
    const [old, isInUse] = [former?.dataset, former === document.activeElement];
    if (old?.subject === subject && (old.sentAt ?? moment) === moment) {
      if (isInUse) old.stated = value;
      if (old.stated === value) continue;
    }
    const box = document.createElement(required(entry));
    Object.assign(box, { value, placeholder, ariaLabel: label, spellcheck: false });
    Object.assign(box, { autocomplete: "off", title: value });
    Object.assign(box.dataset, { subject, stated: value });
    place.replaceChildren(box);
    if (isInUse) box.focus(); // or else the next letters would run as shortcuts
  }
  // React may reuse a place for something else, and knows nothing of the box in it.
  for (const box of findAll(":not([data-entry]) > [data-subject]")) box.remove();
}
new MutationObserver(fillEntries).observe(root, {
  subtree: true,
  childList: true,
  attributeFilter: ["data-entry", "data-arguments", "data-value", "data-node", "data-moment"],
});
