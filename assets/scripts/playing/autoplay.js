// Autoplay and presenter mode. Both belong to one tab; Python takes the beats.

import { view } from "../canvas/view.js";
import { byId, dropFocus, element, find, listen, root } from "../dom.js";
import { send } from "../page/connection.js";
import { inBrowser } from "../page/input.js";

const BEAT_MS = 1400;
const READING_MS_A_LETTER = 45;
const PACES = ["1", "2", "4", "0.5"];
const PRESENTING_SCALE = 1.5;
/** @type {Record<string, string>} */
const CLICKER = {
  ArrowRight: "advance",
  ArrowDown: "advance",
  PageDown: "advance",
  " ": "advance",
  ArrowLeft: "retreat",
  ArrowUp: "retreat",
  PageUp: "retreat",
};
/** @param {string} mode */
const isOn = (mode) => root.classList.contains(mode);
const noteText = () => find("#note .text")?.textContent ?? "";

let pace = PACES[0];
let timer = 0;
let noteRead = "";

/** @param {boolean} on */
function showPlaying(on) {
  root.classList.toggle("playing", on);
  element("do-play").setAttribute("aria-pressed", String(on));
}

function pause() {
  if (!isOn("playing")) return;
  clearTimeout(timer);
  timer = 0;
  showPlaying(false);
}

function play() {
  showPlaying(true);
  noteRead = noteText();
  send(element("playing").dataset.halt === "end" ? "to-start" : "advance");
}

function beat() {
  timer = 0;
  if (element("playing").dataset.halt || element("dialog").firstChild) pause();
  else send("advance");
}

/** A beat starts when the last has been drawn, so a slow model never piles them up. */
function awaitBeat() {
  if (!isOn("playing") || timer || root.dataset.state !== "idle") return;
  const reading = noteText() === noteRead ? 0 : noteText().length * READING_MS_A_LETTER;
  noteRead = noteText();
  timer = setTimeout(beat, (BEAT_MS + reading) / Number(pace));
}
// Dash draws a reply's components a moment after they are handed to it.
listen("passlens:updated", () => isOn("playing") && setTimeout(awaitBeat, 80));

function present() {
  root.classList.toggle("presenting");
  dropFocus();
  window.dispatchEvent(new Event("resize"));
  view.magnify(isOn("presenting") ? PRESENTING_SCALE : 1);
}

Object.assign(inBrowser, {
  play: () => (isOn("playing") ? pause() : play()),
  pace() {
    pace = PACES[(PACES.indexOf(pace) + 1) % PACES.length];
    root.classList.toggle("paced", pace !== PACES[0]);
    root.style.setProperty("--pace", `"${pace}×"`);
    clearTimeout(timer);
    timer = 0;
    awaitBeat();
  },
  present,
});

listen(
  "pointerdown",
  ({ target }) => target.closest("#do-play, #do-pace, #menus, #menu") || pause(),
  true,
);

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  if (
    (target instanceof Element && target.matches("input, textarea, select")) ||
    byId("dialog")?.firstChild
  )
    return;
  if (key === "Escape" && isOn("presenting") && !isOn("playing")) present();
  const action = isOn("presenting") && !(altKey || ctrlKey || metaKey) && CLICKER[key];
  if (action || key === "Escape") pause();
  if (!action) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (!event.repeat || root.dataset.state === "idle") send(action);
}
window.addEventListener("keydown", onKey, true);
