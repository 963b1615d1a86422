// Carries events to Python and its replies to the page. viewer/server/events.py is the other end.

import { receive } from "../canvas/view.js";
import { byId, element, listen, root } from "../dom.js";
import { EventQueue } from "./event-queue.js";
import { jsonLines, posting, serverScenes } from "./requests.js";

/** @import { Reply } from "../types.js" */

const BUSY_POLL_MS = 200;
const QUEUED_POLL_MS = 1000;
const IDLE_POLL_MS = 2000; // to follow what another tab does
const WATCHING_POLL_MS = 400; // to show a saved file of rules
const SLOW_MS = 400;
const LONGEST_FRAME_MS = 500;
const TURNED_AWAY = 503; // as in visitors.py
const OFFLINE =
  "passlens does not answer. If it was restarted, open the new address that it printed.";

const queue = new EventQueue();
let shown = 0;
let tab = "";
let inFlight = false;
let pollTimer = 0;
let slowTimer = 0;

/**
 * Gives the event's number.
 * @param {string} action
 * @param {string | number | null} [text]
 */
export function send(action, text = "") {
  const number = queue.add(action, String(text));
  root.dataset.state = "waiting";
  document.dispatchEvent(new CustomEvent("passlens:sent", { detail: { number, action } }));
  flush();
  return number;
}

/**
 * Dash calls this with the tab's name before it draws the layout, so Python starts on the picture.
 * @param {string} name
 */
export function connect(name) {
  tab ||= name;
  flush();
}

async function flush() {
  if (inFlight || !tab) return;
  inFlight = true;
  queue.markSent();
  clearTimeout(pollTimer);
  if (queue.events.length) slowTimer = setTimeout(() => root.classList.add("slow"), SLOW_MS);
  /** @type {Reply | undefined} */
  let reply;
  /** @type {Promise<unknown> | undefined} */
  let painted;
  /** @type {string | undefined} */
  let refusal;
  try {
    for await (const part of exchange({ tab, shown, events: queue.events })) {
      if (part.picture) painted = receive(part.picture, serverScenes).then(afterPainting);
      else if (part.refusal) refusal = part.refusal;
      else reply = part;
    }
  } catch {} // carryOn says that nothing answers, and the events are sent again
  await painted; // the panels take longer to draw than the picture, so they come second
  if (reply) take(reply);
  setTimeout(() => carryOn(reply, refusal));
}

/** @param {object} request */
async function* exchange(request) {
  const response = await fetch("events", posting(request));
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  if (response.status === TURNED_AWAY && isOurs) yield { refusal: await response.text() };
  if (response.ok && response.body) yield* jsonLines(response.body);
}

function afterPainting() {
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, document.hidden ? 0 : LONGEST_FRAME_MS); // a hidden tab paints nothing
  });
}

/** @param {Reply} reply */
function take(reply) {
  shown = reply.serial;
  queue.acknowledge(reply.handled);
  for (const [id, props] of Object.entries(reply.updates)) dash_clientside.set_props(id, props);
  document.dispatchEvent(new CustomEvent("passlens:reply", { detail: reply }));
  for (const key of reply.downloads) {
    Object.assign(document.createElement("a"), { href: `download/${key}`, download: "" }).click();
  }
}

/**
 * @param {Reply | undefined} reply
 * @param {string | undefined} refusal
 */
function carryOn(reply, refusal) {
  inFlight = false;
  clearTimeout(slowTimer);
  root.classList.remove("slow");
  if (!reply) {
    root.dataset.state = "offline";
    banner(refusal ?? OFFLINE);
    pollTimer = setTimeout(flush, IDLE_POLL_MS);
    return;
  }
  if (element("banner").dataset.offline) banner("");
  root.dataset.state = queue.events.length || reply.busy ? "waiting" : "idle";
  root.dataset.checks = reply.checking ? "waiting" : "idle";
  document.dispatchEvent(new Event("passlens:updated"));
  if (queue.hasUnsent) flush();
  else pollTimer = setTimeout(poll, reply.queued ? QUEUED_POLL_MS : pause());
}

function pause() {
  if (root.dataset.state !== "idle" || root.dataset.checks !== "idle") return BUSY_POLL_MS;
  return byId("rules")?.firstChild ? WATCHING_POLL_MS : IDLE_POLL_MS;
}

function poll() {
  if (!document.hidden || pause() === BUSY_POLL_MS) flush();
}

/** @param {string} text */
export function banner(text) {
  const place = element("banner");
  place.textContent = text;
  place.dataset.offline = text && root.dataset.state === "offline" ? "yes" : "";
}

listen("passlens:tap", ({ detail: { node, port } }) => {
  if (Number.isInteger(port)) send("show-tensor", `${node} ${port}`);
  else send("select", node ?? "");
});
listen("passlens:box", ({ detail: { action, box } }) => send(action, box));
// A first match that is still being looked for must not undo the user's zoom.
listen("passlens:zoom", () => root.dataset.state === "waiting" && send("stay"));
listen("visibilitychange", poll);
window.addEventListener("focus", poll);
