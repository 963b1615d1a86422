// Dragging passes, the choice of a pass to ask, and keeping a pattern's failure in view.
(() => {
  const { send } = window.passlensPage;
  let dragged = null;

  const rowAt = ({ target }) => target.closest?.(".pass");
  function clearHint() {
    document.querySelector("[data-drop]")?.removeAttribute("data-drop");
  }

  document.addEventListener("dragstart", (event) => {
    dragged = rowAt(event);
    if (dragged) event.dataTransfer.setData("text/plain", dragged.dataset.text);
  });
  document.addEventListener("dragover", (event) => {
    const row = rowAt(event);
    clearHint();
    if (!dragged || !row || row === dragged) return;
    event.preventDefault();
    row.dataset.drop = row.offsetTop < dragged.offsetTop ? "above" : "below";
  });
  document.addEventListener("drop", (event) => {
    const row = rowAt(event);
    if (dragged && row) send("drop-pass", JSON.stringify([dragged.dataset.text, row.dataset.text]));
  });
  document.addEventListener("dragend", () => {
    dragged = null;
    clearHint();
  });

  document.addEventListener("change", ({ target }) => {
    if (target.id !== "ask-pass") return;
    send("why", target.value);
    target.value = "";
    target.blur();
  });

  function ownKeys(event) {
    const { target, key } = event;
    if (key === " " && target.matches("[role=switch], [role=tab]")) {
      event.preventDefault();
      target.click();
    }
  }
  document.addEventListener("keydown", ownKeys, true);

  let lastVerdict;
  document.addEventListener("passlens:updated", () => {
    // Dash draws a reply's components a moment after they are handed to it.
    requestAnimationFrame(() => {
      const verdict = document.getElementById("why-verdict")?.textContent;
      if (verdict === lastVerdict) return;
      lastVerdict = verdict;
      const [pane, part] = ["#why-pattern", ".part.misfit"].map((s) => document.querySelector(s));
      if (!part) return;
      const left = part.offsetLeft + (part.offsetWidth - pane.clientWidth) / 2;
      pane.scrollTo(left, part.offsetTop - pane.clientHeight / 2);
    });
  });
})();
