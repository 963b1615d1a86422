// Keeps the URL on the step and node on show, follows such links, and downloads pictures.

import { view } from "../canvas/view.js";
import { closest, element, listen, root } from "../dom.js";
import { copy } from "../page/clipboard.js";
import { banner, send } from "../page/connection.js";
import { required } from "../required.js";

const SHARP_SCALE = 3;
const LONGEST_SIDE = 8000;
let awaited = 0; // until this event is handled, the URL is ahead of the page

function followLink() {
  if (location.hash) awaited = send("open-link", location.hash);
}
window.addEventListener("hashchange", followLink);
followLink();

listen("passlens:reply", ({ detail: { handled, running, link } }) => {
  if (handled < awaited || running || link === location.hash) return;
  history.replaceState(null, "", link || location.pathname + location.search);
});

/** @param {HTMLElement} button */
function copyLink(button) {
  copy(location.hash ? location.href : `${location.href}#step=0`, button, "Copy this link:");
}

/** @param {Blob} svg */
async function rasterise(svg) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
  await image.decode();
  const scale = Math.min(SHARP_SCALE, LONGEST_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(
    Math.ceil(image.width * scale),
    Math.ceil(image.height * scale),
  );
  required(canvas.getContext("2d")).drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob({ type: "image/png" });
}

/** @param {DOMStringMap} choice */
async function download({ share: subject, kind }) {
  const asked = Object.entries({ theme: root.dataset.theme, ...view.extent() });
  const query = new URLSearchParams(asked.map(([name, value]) => [name, String(value)]));
  const response = await fetch(`picture/${subject}?${query}`);
  if (!response.ok) throw new Error(await response.text());
  const svg = await response.blob();
  const href = URL.createObjectURL(kind === "png" ? await rasterise(svg) : svg);
  const model = element("model-name").textContent.replace(/\.[^.]*$/, "");
  Object.assign(document.createElement("a"), {
    href,
    download: `${model}.${subject}.${kind}`,
  }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

listen("click", ({ target }) => {
  const button = closest(target, "[data-share]");
  if (button?.dataset.share === "link") copyLink(button);
  else if (button)
    download(button.dataset).catch((error) => banner(`No picture: ${error.message}`));
});
