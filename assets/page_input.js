// Turns clicks and keys into actions. Python's table of actions names the keys.
(() => {
  const { send, banner } = window.passlensPage;
  const root = document.documentElement;
  const byId = (id) => document.getElementById(id);

  const inBrowser = {
    "zoom-in": () => passlens.zoomIn(),
    "zoom-out": () => passlens.zoomOut(),
    fit: () => passlens.fit(),
    centre: () => passlens.centre(),
    find: () => byId("search-box")?.select(),
    "pick-files": () => byId("file-picker").click(),
    "save-as": () => send("save-as", byId("save-name").value),
    "set-dims": () => send("set-dims", byId("dims").value),
    theme() {
      root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
      passlensMemory.keep("theme", root.dataset.theme);
    },
  };
  window.passlensPage.inBrowser = inBrowser; // other scripts add theirs
  const perform = (action, text) => (inBrowser[action] ?? (() => send(action, text)))();

  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  function followTheme() {
    const system = systemIsDark.matches ? "dark" : "light";
    root.dataset.theme = passlensMemory.recall("theme") ?? system;
  }
  systemIsDark.addEventListener("change", followTheme);
  followTheme();

  document.addEventListener("click", (event) => {
    const control = event.target.closest("[data-action]");
    if (byId("hits")?.firstChild && !event.target.closest("#search")) send("search", "");
    if (control) perform(control.dataset.action, control.dataset.text);
    else if (event.target.id === "dialog") send("close");
  });

  function touchGraph({ target }) {
    if (!target.closest(".canvas")) return;
    // The canvas keeps the browser from moving the focus, which would leave keys in the search box.
    document.activeElement.blur();
    // Matches may still be on their way, and the first must not pull the camera from the user.
    if (root.dataset.state === "waiting") send("stay");
  }
  for (const type of ["pointerdown", "wheel"]) document.addEventListener(type, touchGraph, true);

  for (const type of ["input", "focusin"]) {
    document.addEventListener(type, ({ target }) => {
      if (target.id === "search-box") send("search", target.value);
    });
  }

  const keysInFields = {
    "search-box": {
      ArrowDown: () => send("walk-hits", 1),
      ArrowUp: () => send("walk-hits", -1),
      Enter: () => (send("show-hit"), byId("search-box").blur()),
      Escape: () => (send("search", ""), byId("search-box").blur()),
    },
    dims: { Enter: inBrowser["set-dims"], Escape: () => send("close") },
    "save-name": { Enter: inBrowser["save-as"], Escape: () => send("close") },
  };

  function keyName({ key, ctrlKey, metaKey, shiftKey }) {
    const control = ctrlKey || metaKey;
    const letter = /^[a-z]$/i.test(key);
    if (!letter) return control ? `Ctrl+${key}` : key;
    if (!control && !shiftKey) return key.toLowerCase();
    return `${control ? "Ctrl+" : ""}${shiftKey ? "Shift+" : ""}${key.toUpperCase()}`;
  }

  function responseTo(event) {
    const { target, key } = event;
    if (target.matches("input, textarea")) return keysInFields[target.id]?.[key];
    if (target.matches("select") && key !== "Escape") return undefined; // letters pick an option
    if (key === "Enter" && target.matches("[data-action]:not(button)")) return () => target.click();
    const keys = JSON.parse(document.querySelector(".page")?.dataset.keys ?? "{}");
    const action = event.altKey ? undefined : keys[keyName(event)];
    const blocked = byId("dialog")?.firstChild && !["close", "keys"].includes(action);
    return action && !blocked ? () => perform(action) : undefined;
  }

  document.addEventListener("keydown", (event) => {
    const respond = responseTo(event);
    if (!respond) return;
    event.preventDefault();
    // A held key must not pile up steps that go on after it is let go.
    if (!event.repeat || root.dataset.state === "idle") respond();
  });

  byId("banner").addEventListener("click", () => banner(""));

  const chosenIn = new Map();
  function keepChoiceInView(list) {
    const row = byId(list)?.querySelector("[aria-selected=true]");
    const [before, now] = [chosenIn.get(list), row?.dataset.text];
    chosenIn.set(list, now);
    if (!row || now === before) return;
    // The first match stands right under its pass's description, which should be read first.
    if (now === "0") row.closest(".body").scrollTo(0, 0);
    else row.scrollIntoView({ block: "nearest" });
  }

  function fillFields() {
    for (const place of document.querySelectorAll("[data-field]:empty")) {
      const { field: id, placeholder, value } = place.dataset;
      const settings = { id, placeholder, value, autocomplete: "off", spellcheck: false };
      place.append(Object.assign(document.createElement("input"), settings));
    }
  }

  function followUpdate() {
    fillFields();
    // Dash draws a reply's components a moment after they are handed to it.
    requestAnimationFrame(() => ["pass-list", "match-list", "change-list"].forEach(keepChoiceInView));
    const dialog = document.querySelector("[role=dialog]");
    if (dialog && !dialog.contains(document.activeElement)) {
      (dialog.querySelector("input") ?? dialog).focus();
    }
    document.title = `${byId("model-name").textContent} · passlens`;
  }
  document.addEventListener("passlens:updated", followUpdate);
})();
