/**
 * A key as Python's table of actions spells it.
 * @param {Pick<KeyboardEvent, 'key'> & Partial<KeyboardEvent>} event
 */
export function keyName({ key, ctrlKey, metaKey, shiftKey }) {
  const control = ctrlKey || metaKey;
  if (shiftKey && /^F\d+$/.test(key)) return `Shift+${key}`;
  const letter = /^[a-z]$/i.test(key);
  if (!letter) return control ? `Ctrl+${key}` : key;
  if (!control && !shiftKey) return key.toLowerCase();
  return `${control ? "Ctrl+" : ""}${shiftKey ? "Shift+" : ""}${key.toUpperCase()}`;
}
