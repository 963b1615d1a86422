// The box in which a rule is typed, with its underline and completions. Python draws the rest.

import { byId, closest, listen, root } from "../dom.js";
import { send } from "../page/connection.js";
import { inBrowser } from "../page/input.js";
import { required } from "../required.js";
import { completed, completions } from "./completion.js";
import { around, Draft, isBeingTyped } from "./draft.js";

/** @import { Answer } from "./draft.js" */

const PAUSE_MS = 1000;
const OPEN = "writing-rule";

const box = Object.assign(document.createElement("textarea"), {
  id: "rule-box",
  ariaLabel: "Rule",
  placeholder: "pattern => replacement",
  spellcheck: false,
  autocapitalize: "off",
  rows: 1,
});
box.setAttribute("aria-describedby", "rule-mistake");
/** A copy of the text lies behind the box. It bears the underline, and sets the height. */
const backdrop = Object.assign(document.createElement("div"), { ariaHidden: "true" });
const sentence = Object.assign(document.createElement("p"), { id: "rule-mistake", role: "status" });
const offers = Object.assign(document.createElement("p"), { id: "rule-completions" });

const draft = new Draft();
/** @type {Answer | undefined} */
let answer;
let handled = 0;
let hadFocus = false;
let hasPaused = true;
let pauseTimer = 0;

/** @param {boolean} open */
function show(open) {
  root.classList.toggle(OPEN, open);
  if (!open) box.blur();
}

const ops = () => JSON.parse(byId("rule-editor")?.dataset.ops ?? "[]");
const offered = () =>
  document.activeElement === box && box.selectionStart === box.selectionEnd
    ? completions(box.value, box.selectionStart, ops())
    : [];

function draw() {
  const names = offered();
  const mistake = answer?.mistake;
  let parts = answer ? around(answer, box.value) : null;
  if (mistake && parts && isBeingTyped(mistake, parts, box.selectionStart)) {
    if (!hasPaused || names.length) parts = null;
  }
  const [before, within, after] = parts ?? [box.value, "", ""];
  const mark = Object.assign(document.createElement("mark"), { textContent: within || " " });
  const isWrong = Boolean(parts && !mistake?.unfinished);
  backdrop.replaceChildren(before, isWrong ? mark : within, after, "\n");
  box.ariaInvalid = String(isWrong);
  const said = (parts && mistake?.sentence) || "";
  if (sentence.textContent !== said) sentence.textContent = said;
  sentence.className = isWrong ? "wrong" : "";
  const key = Object.assign(document.createElement("kbd"), { textContent: "Tab" });
  const links = names.map((op) => Object.assign(document.createElement("a"), { textContent: op }));
  offers.replaceChildren(...(links.length ? [key, ...links] : []));
}

function tellText() {
  if (!draft.isLoading) draft.tell(send("type-rule", box.value));
}

/** @param {boolean} paused */
function setPaused(paused) {
  clearTimeout(pauseTimer);
  hasPaused = paused;
  if (!paused) pauseTimer = setTimeout(() => setPaused(true), PAUSE_MS);
  draw();
}

/**
 * As if it were typed, so that Ctrl+Z takes it back.
 * @param {number} start
 * @param {number} end
 * @param {string} text
 */
function replace(start, end, text) {
  box.focus();
  box.setSelectionRange(start, end);
  document.execCommand("insertText", false, text);
}

/** @param {string} op */
function complete(op) {
  const { start, insert } = completed(box.value, box.selectionStart, op);
  replace(start, box.selectionStart, insert);
}

function follow() {
  if (!answer) return;
  const wasLoading = draft.isLoading;
  const text = draft.settle(handled, answer.text, box.value);
  if (text !== null) {
    const isOpening = answer.open && !root.classList.contains(OPEN);
    show(answer.open);
    if (text !== box.value) box.value = text;
    if (wasLoading && text !== answer.text) tellText();
    if (isOpening && handled && !document.activeElement?.matches("input, textarea")) box.focus();
  }
  draw();
}

/** React knows nothing of the box, and may draw its place anew. */
function mount() {
  const place = byId("rule-place");
  if (!place || place.firstChild) return;
  place.append(backdrop, box);
  byId("rule-remarks")?.append(sentence, offers);
  if (hadFocus) box.focus();
  answer ??= JSON.parse(required(byId("rule-editor")?.dataset.answer));
  follow();
}
new MutationObserver(mount).observe(document.body, { childList: true, subtree: true });

listen("passlens:reply", ({ detail }) => {
  const props = /** @type {Record<string, string> | undefined} */ (detail.updates["rule-editor"]);
  if (props?.["data-answer"]) answer = JSON.parse(props["data-answer"]);
  handled = detail.handled;
  hadFocus = document.activeElement === box;
  follow();
});

/**
 * The box takes the keys at once, without waiting for Python.
 * @param {string} action
 * @param {boolean} loads whether Python will answer with another text
 */
const opening =
  (action, loads) =>
  (text = "") => {
    show(true);
    if (loads) box.value = "";
    box.focus();
    draft.tell(send(action, text), loads);
    draw();
  };
inBrowser["write-rule"] = opening("write-rule", false);
for (const action of ["new-rule", "edit-rule", "make-rule", "remove-rule"]) {
  inBrowser[action] = opening(action, true);
}
inBrowser["close-rule"] = () => {
  show(false);
  draft.tell(send("close-rule"));
};

box.addEventListener("input", () => {
  tellText();
  setPaused(false);
});
box.addEventListener("blur", () => setPaused(true));
listen("selectionchange", () => document.activeElement === box && draw(), true);

box.addEventListener("keydown", (event) => {
  const { key, shiftKey, isComposing, repeat } = event;
  const [first] = offered();
  if (isComposing) return;
  if (key === "Escape") box.blur();
  else if (key === "Tab" && first && !shiftKey) complete(first);
  else if (key === "Enter" && !shiftKey) {
    setPaused(true);
    if (!repeat) send("try-rule");
  } else return;
  event.preventDefault();
});

offers.addEventListener("mousedown", (event) => {
  event.preventDefault(); // the box keeps its caret
  if (event.target instanceof HTMLAnchorElement) complete(event.target.text);
});
listen("click", ({ target }) => {
  const example = closest(target, "[data-example]")?.dataset.example;
  if (example) replace(0, box.value.length, example);
});
