const LATEST_ONLY = ["search", "stay", "type-rule"];

/** The user's events, numbered, and kept until a reply counts them as handled. */
export class EventQueue {
  /** @type {[number: number, action: string, text: string][]} */
  events = [];
  #numbered = 0;
  #sent = 0;

  get hasUnsent() {
    return this.#numbered > this.#sent;
  }

  /**
   * Gives the event's number.
   * @param {string} action
   * @param {string} text
   */
  add(action, text) {
    const last = this.events.at(-1);
    if (LATEST_ONLY.includes(action) && last?.[1] === action && last[0] > this.#sent)
      this.events.pop();
    this.events.push([++this.#numbered, action, text]);
    return this.#numbered;
  }

  markSent() {
    this.#sent = this.#numbered;
  }

  /** @param {number} handled */
  acknowledge(handled) {
    this.events = this.events.filter(([number]) => number > handled);
  }
}
