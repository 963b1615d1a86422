// What keys do to a text box. A browser does this only for keys that are really being pressed.

/**
 * @typedef {{ value: string, start: number, end: number }} Text `start` and `end` bound the selection.
 * @typedef {Pick<KeyboardEvent, "key"> & Partial<KeyboardEvent>} Key
 */

/** Windows reports AltGr as Ctrl+Alt. @param {Key} key */
export const isChord = ({ ctrlKey, metaKey, altKey }) => Boolean(metaKey || (ctrlKey && !altKey));

/** @type {(text: Text, typed: string) => Text} */
export function withTyped({ value, start, end }, typed) {
  const caret = start + typed.length;
  return { value: value.slice(0, start) + typed + value.slice(end), start: caret, end: caret };
}

/** @type {(text: Text, key: Key, hasLines: boolean) => Text} */
export function afterKey(text, key, hasLines) {
  const { value, start, end } = text;
  if (isChord(key)) return key.key === "a" ? { value, start: 0, end: value.length } : text;
  if ([...key.key].length === 1) return withTyped(text, key.key);
  const before = start < end ? start : [...value.slice(0, start)].slice(0, -1).join("").length;
  const after = start < end ? end : end + ([...value.slice(end)][0]?.length ?? 0);
  const caretAt = (/** @type {number} */ at) => ({ value, start: at, end: at });
  switch (key.key) {
    case "Enter":
      return hasLines ? withTyped(text, "\n") : text;
    case "Backspace":
      return withTyped({ value, start: before, end }, "");
    case "Delete":
      return withTyped({ value, start, end: after }, "");
    case "ArrowLeft":
      return caretAt(before);
    case "ArrowRight":
      return caretAt(after);
    case "Home":
      return caretAt(value.slice(0, start).lastIndexOf("\n") + 1);
    case "End":
      return caretAt(`${value}\n`.indexOf("\n", end));
    default:
      return text;
  }
}
