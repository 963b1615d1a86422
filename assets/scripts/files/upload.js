// Sends the files that are dropped or picked, and then asks Python to open them.

import { inputBox, listen, root } from "../dom.js";
import { banner, send } from "../page/connection.js";

/**
 * Why a file did not arrive, or nothing if it did.
 * @param {string} batch
 * @param {File} file
 */
async function put(batch, file) {
  const query = new URLSearchParams({ batch, name: file.name });
  try {
    const response = await fetch(`upload?${query}`, { method: "PUT", body: file });
    return response.ok ? "" : await response.text();
  } catch {
    // A browser does not say which of the two it is.
    return "it is a folder, or passlens does not answer";
  }
}

/** @param {File[]} files */
async function upload(files) {
  if (!files.length) return;
  const batch = crypto.getRandomValues(new Uint32Array(2)).join("-");
  for (const file of files) {
    banner(`Sending ${file.name}…`);
    const problem = await put(batch, file);
    if (problem) return banner(`${file.name} could not be sent: ${problem}`);
  }
  banner("");
  send("open-upload", batch);
}

const picker = inputBox("file-picker");
picker.addEventListener("change", () => {
  upload([...(picker.files ?? [])]);
  picker.value = "";
});
listen("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  root.classList.add("dropping");
});
listen("dragleave", (event) => {
  if (!event.relatedTarget) root.classList.remove("dropping");
});
listen("drop", (event) => {
  event.preventDefault();
  root.classList.remove("dropping");
  upload([...(event.dataTransfer?.files ?? [])]);
});
