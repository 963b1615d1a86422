// The text boxes for the shapes of inputs.
(() => {
  const stated = (box) => box.parentElement.dataset.value;

  document.addEventListener("keydown", ({ target, key }) => {
    const editor = target.closest(".shape-editor");
    if (!editor || !["Enter", "Escape"].includes(key)) return;
    if (key === "Escape") target.value = stated(target);
    else passlensPage.send("input-shape", `${editor.dataset.input} ${target.value}`);
    target.blur();
  });

  // A box shows the model's shape, after an undo or a refusal too, unless it is being typed in.
  function followModel() {
    if (document.documentElement.dataset.state !== "idle") return;
    for (const box of document.querySelectorAll(".shape-editor input")) {
      box.ariaLabel = box.closest(".shape-editor").dataset.label;
      if (box !== document.activeElement) box.value = stated(box);
    }
  }
  document.addEventListener("passlens:updated", () => requestAnimationFrame(followModel));
})();
