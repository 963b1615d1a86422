// The timeline's pointer, keys and tooltip. chart.js draws it.

import { byId, element, listen, root } from "../dom.js";
import { send } from "../page/connection.js";
import { counted } from "../wording.js";
import { Chart } from "./chart.js";

const COLOURS = ["surface", "hover", "text", "muted", "accent", "good", "doubtful", "bad"];
const chart = new Chart();
const slider = () => element("timeline-slider");
const tip = Object.assign(document.createElement("div"), { id: "timeline-tip", hidden: true });
tip.role = "tooltip";
document.body.append(tip);

/** @type {number | null} */
let wanted = null; // where the user has put the handle, until the graph gets there
/** @type {{ position: number, event: number } | null} */
let asked = null; // the jump that is under way
let dragging = false;
/** @type {number | null} */
let hovered = null;
let frame = 0;

/** The point that the present is being compared with, if any. */
const other = () => (slider().dataset.other ? Number(slider().dataset.other) : null);
/** @param {number} position */
const within = (position) => Math.max(0, Math.min(chart.steps.length, position));

function redraw() {
  if (frame) return;
  frame = requestAnimationFrame(() => {
    frame = 0;
    const canvas = byId("timeline-canvas");
    if (!(canvas instanceof HTMLCanvasElement)) return;
    // A canvas knows neither variables nor light-dark(), so let an element resolve them.
    const resolve = (/** @type {string} */ name) => {
      canvas.style.color = `var(--${name})`;
      return [name, getComputedStyle(canvas).color];
    };
    chart.draw(
      canvas,
      Object.fromEntries(COLOURS.map(resolve)),
      wanted ?? chart.position,
      hovered,
      other(),
    );
  });
}

// One jump at a time, so that each gets its picture and a drag leaves no backlog.
/** @param {number} position */
function seek(position) {
  wanted = within(position);
  asked ??= { position: wanted, event: send("jump", wanted) };
  redraw();
}

listen("passlens:reply", ({ detail: reply }) => {
  if (reply.timeline) chart.take(reply.timeline);
  if (asked && reply.handled >= asked.event && !reply.running) {
    const carryOn = wanted !== asked.position && chart.position === asked.position;
    asked = null;
    if (carryOn && wanted !== null) seek(wanted);
    else wanted = null;
  } else if (!reply.timeline) return;
  redraw();
});

/** @param {number} position */
function describe(position) {
  const step = chart.steps[position - 1];
  const nodes = counted(chart.countAt(position), "node");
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
    step.outer.length ? `in ${step.outer.map(([name]) => name).join(" › ")}` : "",
    step.where && `at ${step.where}`,
    facts.filter(Boolean).join(" · "),
    step.reason,
    ...[...(step.marks?.values() ?? [])].map((mark) => mark.text),
  ].filter(Boolean);
}

/** @param {PointerEvent | null} event */
function hover(event) {
  const box = event && chart.steps.length ? slider().getBoundingClientRect() : null;
  const position = event && box && chart.positionAt(event.clientX - box.left, box.width);
  if (position !== hovered) redraw();
  hovered = position;
  tip.hidden = !box;
  if (!event || position === null) return;
  const line = (/** @type {string} */ textContent) =>
    Object.assign(document.createElement("div"), { textContent });
  tip.replaceChildren(...describe(position).map(line));
  const left = Math.min(event.clientX - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 8);
  tip.style.left = `${Math.max(8, left)}px`;
}

/** @param {{ target: Node }} event */
const isOnSlider = ({ target }) => Boolean(byId("timeline-slider")?.contains(target));

listen("pointerdown", (event) => {
  if (!isOnSlider(event) || event.button !== 0 || !chart.steps.length) return;
  hover(event);
  if (hovered === null) return;
  if (event.shiftKey) return void send("compare-with", hovered);
  dragging = true;
  slider().setPointerCapture(event.pointerId);
  seek(hovered);
});
listen("pointermove", (event) => {
  const before = hovered;
  hover(isOnSlider(event) ? event : null);
  if (dragging && hovered !== null && hovered !== before) seek(hovered);
});
listen("lostpointercapture", () => {
  dragging = false;
});
root.addEventListener("pointerleave", () => hover(null));

/** @param {number} by */
const nudge =
  (by) =>
  (/** @type {KeyboardEvent} */ { shiftKey }) => {
    if (shiftKey) send("compare-with", within((other() ?? chart.position) + by));
    else seek((wanted ?? chart.position) + by);
  };
/** @type {Record<string, (event: KeyboardEvent) => unknown>} */
const keys = {
  ArrowLeft: nudge(-1),
  ArrowDown: nudge(-1),
  ArrowRight: nudge(1),
  ArrowUp: nudge(1),
  PageDown: () => send("pass-back"),
  PageUp: () => send("pass-forward"),
};
/** @param {KeyboardEvent & { target: Node }} event */
function press(event) {
  if (!isOnSlider(event) || !keys[event.key] || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  keys[event.key](event);
}
listen("keydown", press, true);

window.addEventListener("resize", redraw);
new MutationObserver(redraw).observe(root, {
  subtree: true,
  attributeFilter: ["data-theme", "data-other"],
});
