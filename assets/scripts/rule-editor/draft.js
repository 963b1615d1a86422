// What the box of a rule should hold and underline, given answers that come late.

/**
 * Offsets count code points, as Python does. One that is `unfinished` may be mended by typing on.
 * @typedef {{ start: number, end: number, sentence: string, unfinished: boolean }} Mistake
 * @typedef {{ text: string, open: boolean, mistake: Mistake | null }} Answer
 */

/** The box's text is the browser's until Python has heard all of it. */
export class Draft {
  #told = 0;
  #loading = false;

  /** Whether the box is waiting for a text from Python. What is typed meanwhile will follow that. */
  get isLoading() {
    return this.#loading;
  }

  /** @param {number} event the number of an event that changes the editor */
  tell(event, loads = false) {
    this.#told = event;
    this.#loading ||= loads;
  }

  /**
   * The text for the box, or null if the answer is older than what the user has done.
   * @param {number} handled the last event that the answer took in
   * @param {string} answered
   * @param {string} typed
   */
  settle(handled, answered, typed) {
    if (handled < this.#told) return null;
    const text = this.#loading ? answered + typed : answered;
    this.#loading = false;
    return text;
  }
}

/**
 * The text before, in and after a mistake. Null if there is none, or if the text has changed in a
 * way that may have moved or mended it.
 * @param {Answer} answer
 * @param {string} text
 * @returns {[string, string, string] | null}
 */
export function around({ text: answered, mistake }, text) {
  if (!mistake) return null;
  const points = [...answered];
  const before = points.slice(0, mistake.start).join("");
  const within = points.slice(mistake.start, mistake.end).join("");
  const next = points[mistake.end];
  const stands = !mistake.unfinished && next && text.startsWith(before + within + next);
  if (text !== answered && !stands) return null;
  return [before, within, text.slice(before.length + within.length)];
}

/**
 * Whether the user may still be typing what is wrong, so that it should wait for a pause.
 * @param {Mistake} mistake
 * @param {[string, string, string]} parts
 * @param {number} caret
 */
export const isBeingTyped = (mistake, [before, within], caret) =>
  mistake.unfinished || (before.length <= caret && caret <= before.length + within.length);
