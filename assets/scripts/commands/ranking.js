// Which commands answer what was typed, and in what order.

/** @import { Command } from "../types.js" */

/** @type {(text: string) => string[]} */
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/**
 * @param {string} word
 * @param {string} text
 */
function isSpreadOver(word, text) {
  let at = 0;
  for (const letter of text) if (letter === word[at]) at++;
  return at === word.length && text[0] === word[0];
}

/**
 * Lower is better, and Infinity is no match.
 * @param {string} word
 * @param {Command} command
 */
function distance(word, { label, about, menu }) {
  const own = wordsOf(label);
  if (own.includes(word)) return 0;
  if (own.some((each) => each.startsWith(word))) return 1;
  if (own.join("").includes(word)) return 3;
  if (wordsOf(`${about} ${menu ?? ""}`).some((each) => each.startsWith(word))) return 4;
  return isSpreadOver(word, own.join("")) ? 6 : Infinity;
}

/**
 * Every word must be found. A command that cannot act follows those that can, unless it is named
 * in full: Enter must not run something else then.
 * @param {Command[]} commands
 * @param {string} query
 * @param {(command: Command) => boolean} isEnabled
 */
export function rank(commands, query, isEnabled) {
  const words = wordsOf(query);
  /** @param {Command} command */
  function score(command) {
    const label = wordsOf(command.label).join(" ");
    if (label === words.join(" ")) return -2;
    if (!words.length && query.trim()) return command.keys.includes(query.trim()) ? 0 : Infinity;
    const sum = words.reduce((total, word) => total + distance(word, command), 0);
    return sum - Number(label.startsWith(words.join(" "))) + (isEnabled(command) ? 0 : 2.5);
  }
  return commands
    .map((command) => ({ command, score: score(command) }))
    .filter(({ score }) => score < Infinity)
    .sort((a, b) => a.score - b.score)
    .map(({ command }) => command);
}
