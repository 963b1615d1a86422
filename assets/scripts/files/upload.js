// Sends the files that are dropped or picked, and then asks Python to open them.

import { inputBox, listen, root } from "../dom.js";
import { banner, send } from "../page/connection.js";

/** @typedef {{ name: string, file: File }} Upload Its name may lead through folders. */

const SAVED_MODEL = /^[^/]+\/saved_model\.pb(txt)?$/;

/**
 * Why a file did not arrive, or nothing if it did.
 * @param {string} batch
 * @param {Upload} upload
 */
async function put(batch, { name, file }) {
  const query = new URLSearchParams({ batch, name });
  try {
    const response = await fetch(`upload?${query}`, { method: "PUT", body: file });
    return response.ok ? "" : await response.text();
  } catch {
    return "it cannot be read, or passlens does not answer";
  }
}

/** @param {Upload[]} files */
async function upload(files) {
  if (!files.length) return;
  const nested = files.filter(({ name }) => name.includes("/"));
  if (nested.length && !nested.some(({ name }) => SAVED_MODEL.test(name))) {
    return banner("That folder holds no saved_model.pb. For another model, choose its files.");
  }
  const batch = crypto.getRandomValues(new Uint32Array(2)).join("-");
  for (const file of files) {
    banner(`Sending ${file.name}…`);
    const problem = await put(batch, file);
    if (problem) return banner(`${file.name} could not be sent: ${problem}`);
  }
  banner("");
  send("open-upload", batch);
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Upload[]>}
 */
async function filesIn(entry) {
  if (entry.isFile) {
    const leaf = /** @type {FileSystemFileEntry} */ (entry);
    /** @type {File} */
    const file = await new Promise((resolve, reject) => leaf.file(resolve, reject));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} A reader gives only some at a time. */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!some.length) return found;
    for (const each of some) found.push(...(await filesIn(each)));
  }
}

/** @param {DataTransferItem} item */
function dropped(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  return entry?.isDirectory ? filesIn(entry) : file ? [{ name: file.name, file }] : [];
}

for (const picker of [inputBox("file-picker"), inputBox("folder-picker")]) {
  picker.addEventListener("change", () => {
    const files = [...(picker.files ?? [])];
    upload(files.map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    picker.value = "";
  });
}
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
  Promise.all([...(event.dataTransfer?.items ?? [])].map(dropped)).then(
    (found) => upload(found.flat()),
    () => banner("The folder could not be read."),
  );
});
