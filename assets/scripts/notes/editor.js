// The editor of a note, and the name of a trace. Python draws their places.

import { byId, inputBox, listen } from "../dom.js";
import { send } from "../page/connection.js";
import { inBrowser } from "../page/input.js";

inBrowser["save-trace"] = () => send("save-trace", inputBox("trace-name").value);

/**
 * @param {"input" | "textarea"} tag
 * @param {string} id
 * @param {string} label
 * @param {string} text
 */
function make(tag, id, label, text) {
  return Object.assign(document.createElement(tag), {
    id,
    value: text,
    ariaLabel: label,
    placeholder: label,
  });
}

function fillEditor() {
  const place = byId("note-editor");
  if (!place || place.firstChild) return;
  const { step = "0", text = "", title = "" } = place.dataset;
  const body = make(
    "textarea",
    "note-text",
    step === "0" ? "What this is about" : "What to notice here",
    text,
  );
  const heading = step === "0" ? make("input", "note-title", "Title", title) : null;
  const fields = heading ? [heading, body] : [body];
  place.append(...fields);
  for (const field of fields) {
    field.oninput = () =>
      send("write-note", JSON.stringify([+step, body.value, heading?.value ?? null]));
  }
  body.focus();
}
new MutationObserver(fillEditor).observe(document.body, { childList: true, subtree: true });

listen("keydown", ({ target, key, ctrlKey, metaKey }) => {
  if (target.id === "trace-name" && key === "Enter") inBrowser["save-trace"]();
  if (target.id === "trace-name" && key === "Escape") send("close");
  const ends = key === "Escape" || (key === "Enter" && (ctrlKey || metaKey));
  if (ends && target.closest("#note-editor")) {
    target.blur();
    send("end-note");
  }
});
