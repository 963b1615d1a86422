// Completes the name of an op.

const WORD_BEFORE = /[A-Za-z_][\w.:]*$/;
const SHORTEST_IN_LOWER_CASE = 3; // shorter words name tensors
const MOST_OFFERED = 6;

/**
 * The ops that the word before the caret may become, in the order of `ops`.
 * @param {string} text
 * @param {number} caret
 * @param {string[]} ops
 */
export function completions(text, caret, ops) {
  const word = WORD_BEFORE.exec(text.slice(0, caret))?.[0];
  if (!word || /^[\w.=]/.test(text.slice(caret))) return [];
  if (!/^[A-Z]/.test(word) && word.length < SHORTEST_IN_LOWER_CASE) return [];
  const start = word.toLowerCase();
  const fitting = ops.filter((op) => op.toLowerCase().startsWith(start));
  const isCalled = text[caret] === "(";
  const exact = fitting.includes(word) ? [word] : [];
  if (exact.length && isCalled) return [];
  return [...new Set([...exact, ...fitting])].slice(0, MOST_OFFERED);
}

/**
 * What to put in place of the text from `start` to the caret.
 * @param {string} text
 * @param {number} caret
 * @param {string} op
 */
export function completed(text, caret, op) {
  const start = WORD_BEFORE.exec(text.slice(0, caret))?.index ?? caret;
  return { start, insert: text[caret] === "(" ? op : `${op}(` };
}
