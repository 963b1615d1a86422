// Winds a film to any frame, and gives that frame as the whole scene that a server would send.
(() => {
  const recordsOf = window.passlensCanvas.Sheet.records;
  const columnsOf = (records, like) =>
    Object.fromEntries(Object.keys(like).map((name) => [name, records.map((each) => each[name])]));

  (window.passlensReplay ??= {}).Reel = class {
    boxes = new Map();
    labels = new Map();
    #rows = new Map();
    #matched = new Set();
    #at = -1;

    constructor(frames) {
      this.frames = frames;
    }

    windTo(wanted) {
      if (wanted < this.#at) this.#at = -1;
      while (this.#at < wanted) this.#apply(this.frames[++this.#at]);
    }

    whole(selected) {
      const { part, overlay, layout, current, reveal } = this.frames[this.#at];
      const boxes = [...this.boxes.values()];
      const classes = new Map(overlay.classes);
      if (selected !== null) classes.set(selected, [...(classes.get(selected) ?? []), "selected"]);
      return {
        layout, current, reveal, selected,
        overlay: { ...overlay, classes: [...classes] },
        matched: [...this.#matched],
        unmatched: [],
        part: {
          boxes: columnsOf(boxes, part.boxes),
          links: columnsOf(boxes.flatMap((box) => box.links), part.links),
          rows: columnsOf([...this.#rows.values()].sort((a, b) => a.key - b.key), part.rows),
          goneBoxes: [],
          goneRows: [],
        },
      };
    }

    #apply(frame) {
      const { part, afresh, matched, unmatched, labels = [] } = frame;
      if (afresh) [this.boxes, this.#rows, this.#matched].forEach((each) => each.clear());
      frame.boxes ??= boxesWithLinks(part);
      for (const id of part.goneBoxes) this.boxes.delete(id);
      for (const key of part.goneRows) this.#rows.delete(key);
      for (const row of (frame.rows ??= recordsOf(part.rows))) this.#rows.set(row.key, row);
      for (const box of frame.boxes) this.boxes.set(box.id, box);
      for (const id of unmatched) this.#matched.delete(id);
      for (const id of matched) this.#matched.add(id);
      for (const [value, text] of labels) this.labels.set(value, text);
    }
  };

  function boxesWithLinks(part) {
    const boxes = new Map(recordsOf(part.boxes).map((box) => [box.id, { ...box, links: [] }]));
    for (const link of recordsOf(part.links)) boxes.get(link.target).links.push(link);
    return [...boxes.values()];
  }
})();
