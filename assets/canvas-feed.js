// Applies numbered messages in order, and fetches the whole scene whenever that is not possible.
(() => {
  const parts = (window.passlensCanvas ??= {});

  parts.posting = (data) =>
    ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(data) });

  /** Null if the server has gone. The picture stays, and the next message tries again. */
  parts.fetchJson = (route, data) =>
    fetch(route, data && parts.posting(data))
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);

  parts.Feed = class {
    sheet = null;
    #inbox = [];
    #busy = false;

    /** `onChange` gets the sheet and the former sheet, which is the same one after a mere update. */
    constructor(onChange) {
      this.onChange = onChange;
    }

    async receive(message) {
      this.#inbox.push(message);
      if (this.#busy) return;
      this.#busy = true;
      try {
        while (this.#inbox.length) await this.#take(this.#inbox.shift());
      } finally {
        this.#busy = false;
      }
    }

    async #take(message) {
      const have = this.sheet?.header;
      const ahead = message.scene === have?.scene ? message.number - have.number : Infinity;
      if (ahead <= 0) return;
      const isWhole = "lastReveal" in message;
      if (ahead === 1 && message.part && !isWhole) {
        this.sheet.apply(message);
        this.onChange(this.sheet, this.sheet);
        return;
      }
      const whole = isWhole ? message : await parts.fetchJson("canvas/scene");
      if (!whole) return;
      const former = this.sheet;
      this.sheet = new parts.Sheet();
      // The whole scene stands in for all the messages missed, but their wish to see a box holds.
      const firstMissed = whole.scene === have?.scene ? have.number + 1
        : whole.scene === message.scene ? message.number : 0;
      const [asked, box] = whole.lastReveal ?? [];
      if (asked >= firstMissed && whole.part.boxes.id.includes(box)) whole.reveal = box;
      this.sheet.apply(whole);
      this.onChange(this.sheet, former);
    }
  };
})();
