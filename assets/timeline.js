// The timeline's pointer, keys and tooltip. timeline-chart.js draws it.
(() => {
  const { send } = window.passlensPage;
  const COLOURS = ["surface", "hover", "text", "muted", "accent", "good", "doubtful", "bad"];
  const chart = new passlensChart();
  const root = document.documentElement;
  const slider = () => document.getElementById("timeline-slider");
  const tip = Object.assign(document.createElement("div"), { id: "timeline-tip", hidden: true });
  tip.role = "tooltip";
  document.body.append(tip);

  let wanted = null; // where the user has put the handle, until the graph gets there
  let asked = null; // the jump that is under way: { position, event }
  let dragging = false;
  let hovered = null;
  let frame = 0;

  /** The point that the present is being compared with, if any. */
  const other = () => (slider().dataset.other ? Number(slider().dataset.other) : null);
  const within = (position) => Math.max(0, Math.min(chart.steps.length, position));

  function redraw() {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      const canvas = document.getElementById("timeline-canvas");
      if (!canvas) return;
      // A canvas knows neither variables nor light-dark(), so let an element resolve them.
      const resolve = (name) => {
        canvas.style.color = `var(--${name})`;
        return [name, getComputedStyle(canvas).color];
      };
      chart.draw(canvas, Object.fromEntries(COLOURS.map(resolve)), wanted ?? chart.position, hovered, other());
    });
  }

  // One jump at a time, so that each gets its picture and a drag leaves no backlog.
  function seek(position) {
    wanted = within(position);
    asked ??= { position: wanted, event: send("jump", wanted) };
    redraw();
  }

  document.addEventListener("passlens:reply", ({ detail: reply }) => {
    if (reply.timeline) chart.take(reply.timeline);
    if (asked && reply.handled >= asked.event && !reply.running) {
      const carryOn = wanted !== asked.position && chart.position === asked.position;
      asked = null;
      if (carryOn) seek(wanted);
      else wanted = null;
    } else if (!reply.timeline) return;
    redraw();
  });

  function describe(position) {
    const step = chart.steps[position - 1];
    const nodes = `${chart.countAt(position).toLocaleString("en")} nodes`;
    if (!step) return ["The model as it was opened", nodes];
    const change = step.count - chart.countAt(position - 1);
    const facts = [
      change ? `${nodes} (${change > 0 ? "+" : "−"}${Math.abs(change)})` : nodes,
      `round ${step.round}`,
      step.status !== "applied" ? step.status : step.manual && "by hand",
      position > chart.position && "undone",
    ];
    return [
      `Step ${position.toLocaleString("en")}: ${step.pass}`,
      step.where && `at ${step.where}`,
      facts.filter(Boolean).join(" · "),
      step.reason,
      ...[...(step.marks?.values() ?? [])].map((mark) => mark.text),
    ].filter(Boolean);
  }

  function hover(event) {
    const box = event && chart.steps.length ? slider().getBoundingClientRect() : null;
    const position = box && chart.positionAt(event.clientX - box.left, box.width);
    if (position !== hovered) redraw();
    hovered = position;
    tip.hidden = !box;
    if (!box) return;
    const line = (textContent) => Object.assign(document.createElement("div"), { textContent });
    tip.replaceChildren(...describe(position).map(line));
    const left = Math.min(event.clientX - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 8);
    tip.style.left = `${Math.max(8, left)}px`;
  }

  const isOnSlider = ({ target }) => Boolean(slider()?.contains(target));

  document.addEventListener("pointerdown", (event) => {
    if (!isOnSlider(event) || event.button !== 0 || !chart.steps.length) return;
    hover(event);
    if (event.shiftKey) return void send("compare-with", hovered);
    dragging = true;
    slider().setPointerCapture(event.pointerId);
    seek(hovered);
  });
  document.addEventListener("pointermove", (event) => {
    const before = hovered;
    hover(isOnSlider(event) ? event : null);
    if (dragging && hovered !== null && hovered !== before) seek(hovered);
  });
  document.addEventListener("lostpointercapture", () => (dragging = false));
  root.addEventListener("pointerleave", () => hover(null));

  const nudge = (by) => ({ shiftKey }) => {
    if (shiftKey) send("compare-with", within((other() ?? chart.position) + by));
    else seek((wanted ?? chart.position) + by);
  };
  const keys = {
    ArrowLeft: nudge(-1),
    ArrowDown: nudge(-1),
    ArrowRight: nudge(1),
    ArrowUp: nudge(1),
    PageDown: () => send("pass-back"),
    PageUp: () => send("pass-forward"),
  };
  function press(event) {
    if (!isOnSlider(event) || !keys[event.key] || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    keys[event.key](event);
  }
  document.addEventListener("keydown", press, true);

  window.addEventListener("resize", redraw);
  new MutationObserver(redraw).observe(root, { subtree: true, attributeFilter: ["data-theme", "data-other"] });
})();
