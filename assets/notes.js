// The editor of a note, and the name of a trace. viewer/features/traces/panel.py draws their places.
document.addEventListener("DOMContentLoaded", () => {
  const { send, inBrowser } = window.passlensPage;
  const byId = (id) => document.getElementById(id);
  inBrowser["save-trace"] = () => send("save-trace", byId("trace-name").value);

  function make(tag, id, label, value) {
    return Object.assign(document.createElement(tag), { id, value, ariaLabel: label, placeholder: label });
  }

  function fillEditor() {
    const place = byId("note-editor");
    if (!place || place.firstChild) return;
    const { step, text, title } = place.dataset;
    const body = make("textarea", "note-text", step === "0" ? "What this is about" : "What to notice here", text);
    const heading = step === "0" ? make("input", "note-title", "Title", title) : null;
    place.append(...[heading, body].filter(Boolean));
    for (const field of place.children) {
      field.oninput = () => send("write-note", JSON.stringify([+step, body.value, heading?.value ?? null]));
    }
    body.focus();
  }
  new MutationObserver(fillEditor).observe(document.body, { childList: true, subtree: true });

  document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
    if (target.id === "trace-name" && key === "Enter") inBrowser["save-trace"]();
    if (target.id === "trace-name" && key === "Escape") send("close");
    const ends = key === "Escape" || (key === "Enter" && (ctrlKey || metaKey));
    if (ends && target.closest("#note-editor")) {
      target.blur();
      send("end-note");
    }
  });
});
