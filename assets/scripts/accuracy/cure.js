// Sends the search its target, and copies the list of nodes that are kept in float.

import { byId, closest, dropFocus, inputBox, listen } from "../dom.js";
import { copy } from "../page/clipboard.js";
import { send } from "../page/connection.js";
import { inBrowser } from "../page/input.js";

inBrowser["search-cure"] = () => {
  if (!byId("target-db")) return; // the palette runs a greyed command while a reply is on its way
  const { value, placeholder } = inputBox("target-db");
  dropFocus();
  send("search-cure", value || placeholder);
};

listen("keydown", ({ target, key }) => {
  if (target.id === "target-db" && key === "Enter") inBrowser["search-cure"]();
});

listen("click", ({ target }) => {
  const button = closest(target, "[data-copy]");
  if (button) copy(button.dataset.copy ?? "", button, "Copy this list:");
});
