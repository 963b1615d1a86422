// A pane that turns to another topic starts at its top, although Dash keeps its element.

new MutationObserver((changes) => {
  for (const { target } of changes) {
    if (!(target instanceof Element)) continue;
    for (const part of [target, ...target.querySelectorAll(".body")]) part.scrollTop = 0;
  }
}).observe(document.body, { subtree: true, attributeFilter: ["data-topic"] });
