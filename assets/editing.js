// The forms of the Edit tab, and selecting with Shift.
(() => {
  const DRAG_PIXELS = 5;
  const send = (...event) => passlensPage.send(...event);

  function submit(form) {
    const typed = [...form.querySelectorAll("input, textarea, select")].map((box) => box.value);
    send(form.dataset.form, JSON.stringify([...JSON.parse(form.dataset.arguments), ...typed]));
  }

  async function copyRule(button) {
    const source = document.getElementById("rule-text");
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.dataset.outcome = " ✓";
    } catch {
      getSelection().selectAllChildren(source);
      button.dataset.outcome = " with Ctrl+C"; // only secure pages may write to the clipboard
    }
  }

  document.addEventListener("click", ({ target }) => {
    if (target.matches("[data-submit]")) submit(target.closest("[data-form]"));
    if (target.id === "copy-rule") copyRule(target);
  });

  document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
    const place = target.closest("[data-entry]");
    const isArea = target.matches("textarea");
    if (!place) return;
    if (key === "Enter" && (!isArea || ctrlKey || metaKey)) {
      submit(place.closest("[data-form]"));
      target.blur();
    } else if (key === "Escape") {
      if (!isArea) target.value = place.dataset.value;
      target.blur();
    }
  });

  // What was typed stays, so that a refused edit can be mended, until the box's subject changes.
  function fillEntries() {
    for (const place of document.querySelectorAll("[data-entry]")) {
      const { entry, label, value, placeholder } = place.dataset;
      const subject = JSON.stringify([place.closest("[data-form]").dataset.arguments, label, value]);
      if (place.firstChild?.dataset.subject === subject) continue;
      const box = document.createElement(entry);
      Object.assign(box, { value, placeholder, ariaLabel: label, spellcheck: false });
      Object.assign(box, { autocomplete: "off", title: value });
      box.dataset.subject = subject;
      place.replaceChildren(box);
    }
    // React may reuse a place for something else, and knows nothing of the box in it.
    for (const box of document.querySelectorAll(":not([data-entry]) > [data-subject]")) box.remove();
  }
  new MutationObserver(fillEntries).observe(document.documentElement, {
    subtree: true,
    childList: true,
    attributeFilter: ["data-entry", "data-arguments", "data-value"],
  });

  function dragBox(start) {
    const frame = Object.assign(document.createElement("div"), { className: "selection-box" });
    const span = ({ clientX: x, clientY: y }) => ({
      x1: Math.min(x, start.clientX),
      x2: Math.max(x, start.clientX),
      y1: Math.min(y, start.clientY),
      y2: Math.max(y, start.clientY),
    });
    const dragging = new AbortController();
    const listen = (type, handle) => addEventListener(type, handle, { signal: dragging.signal });
    const end = () => (dragging.abort(), frame.remove());
    listen("mousemove", (event) => {
      const { x1, x2, y1, y2 } = span(event);
      frame.style.cssText = `left:${x1}px;top:${y1}px;width:${x2 - x1}px;height:${y2 - y1}px`;
      document.body.append(frame);
    });
    listen("blur", end);
    listen("mouseup", (event) => {
      end();
      const area = span(event);
      const nodes = passlens.nodesIn(area);
      const clicked = area.x2 - area.x1 + area.y2 - area.y1 < DRAG_PIXELS;
      if (nodes.length) send(clicked ? "pick" : "pick-all", nodes.join(" "));
    });
  }

  // Cytoscape must see nothing of a press with Shift, or it would pan or tap.
  for (const type of ["pointerdown", "mousedown"]) {
    const onPress = (event) => {
      if (!event.shiftKey || event.button || !event.target.closest("#graph")) return;
      event.stopPropagation();
      if (type === "pointerdown") return;
      event.preventDefault();
      dragBox(event);
    };
    document.addEventListener(type, onPress, true);
  }
})();
