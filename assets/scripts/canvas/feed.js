// Applies numbered messages in order, and fetches the whole scene whenever that is not possible.

import { required } from "../required.js";
import { Sheet } from "./sheet.js";
/** @import { Message, SceneSource, Update } from "../types.js" */

export class Feed {
  /** @type {Sheet | null} */
  sheet = null;
  /** @type {Message[]} */
  #inbox = [];
  #busy = false;

  /**
   * `onChange` gets the sheet and the former sheet, which is the same one after a mere update.
   * @param {SceneSource} source
   * @param {(sheet: Sheet, former: Sheet | null) => void} onChange
   */
  constructor(source, onChange) {
    this.source = source;
    this.onChange = onChange;
  }

  /** @param {Message} message */
  async receive(message) {
    this.#inbox.push(message);
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#inbox.length) await this.#take(required(this.#inbox.shift()));
    } finally {
      this.#busy = false;
    }
  }

  /** @param {Message} message */
  async #take(message) {
    const have = this.sheet?.header;
    const ahead = message.scene === have?.scene ? message.number - have.number : Infinity;
    if (ahead <= 0) return;
    const isWhole = "lastReveal" in message;
    if (this.sheet && ahead === 1 && message.part && !isWhole) {
      this.sheet.apply(/** @type {Update} */ (message));
      this.onChange(this.sheet, this.sheet);
      return;
    }
    const whole = isWhole ? /** @type {Update} */ (message) : await this.source.whole();
    if (!whole) return;
    const former = this.sheet;
    this.sheet = new Sheet();
    // The whole scene stands in for all the messages missed, but their wish to see a box holds.
    const firstMissed =
      whole.scene === have?.scene
        ? have.number + 1
        : whole.scene === message.scene
          ? message.number
          : 0;
    const [asked, box] = whole.lastReveal ?? [-1, -1];
    if (asked >= firstMissed && whole.part.boxes.id.includes(box)) whole.reveal = box;
    this.sheet.apply(whole);
    this.onChange(this.sheet, former);
  }
}
