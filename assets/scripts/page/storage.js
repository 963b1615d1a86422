// What the browser keeps between visits. It may refuse, as in a notebook's frame in private mode.

/** @param {string} name */
export function recall(name) {
  try {
    return localStorage.getItem(`passlens-${name}`);
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {string} text
 */
export function keep(name, text) {
  try {
    localStorage.setItem(`passlens-${name}`, text);
  } catch {} // the choice then lasts for this visit
}
