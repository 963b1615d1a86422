// What the browser keeps between visits. It may refuse, as in a notebook's frame in private mode.
window.passlensMemory = {
  recall(name) {
    try {
      return localStorage.getItem(`passlens-${name}`);
    } catch {
      return null;
    }
  },

  keep(name, value) {
    try {
      localStorage.setItem(`passlens-${name}`, value);
    } catch {} // the choice then lasts for this visit
  },
};
