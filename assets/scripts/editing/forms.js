// The forms of the Edit tab.

import { closest, element, findAll, listen, root } from "../dom.js";
import { send } from "../page/connection.js";
import { required } from "../required.js";

/** @param {HTMLElement} part */
const formOf = (part) => required(closest(part, "[data-form]"));

/** @param {HTMLElement} form */
function submit(form) {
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
    target.blur();
  }
});

// What was typed stays, so that a refused edit can be mended, until the box's subject changes.
function fillEntries() {
  for (const place of findAll("[data-entry]")) {
    const { entry, label, value, placeholder } = place.dataset;
    const subject = JSON.stringify([formOf(place).dataset.arguments, label, value]);
    if (place.firstElementChild?.getAttribute("data-subject") === subject) continue;
    const box = document.createElement(required(entry));
    Object.assign(box, { value, placeholder, ariaLabel: label, spellcheck: false });
    Object.assign(box, { autocomplete: "off", title: value });
    box.dataset.subject = subject;
    place.replaceChildren(box);
  }
  // React may reuse a place for something else, and knows nothing of the box in it.
  for (const box of findAll(":not([data-entry]) > [data-subject]")) box.remove();
}
new MutationObserver(fillEntries).observe(root, {
  subtree: true,
  childList: true,
  attributeFilter: ["data-entry", "data-arguments", "data-value"],
});
