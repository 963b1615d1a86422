// Winds a film to any frame, and gives that frame as the whole scene that a server would send.

import { records } from "../canvas/sheet.js";

/** @import { Box, Columns, Frame, Link, Part, SentRow } from "../types.js" */

/**
 * @template {object} T
 * @param {T[]} list
 * @param {Columns<T>} like
 */
function columnsOf(list, like) {
  const names = /** @type {(keyof T)[]} */ (Object.keys(like));
  return /** @type {Columns<T>} */ (
    Object.fromEntries(names.map((name) => [name, list.map((each) => each[name])]))
  );
}

export class FramePlayer {
  /** @type {Map<number, Box>} */
  boxes = new Map();
  /** @type {Map<string, string>} */
  labels = new Map();
  /** @type {Map<number, SentRow>} */
  #rows = new Map();
  #matched = new Set();
  #at = -1;

  /** @param {Frame[]} frames */
  constructor(frames) {
    this.frames = frames;
  }

  /** @param {number} wanted */
  windTo(wanted) {
    if (wanted < this.#at) this.#at = -1;
    while (this.#at < wanted) this.#apply(this.frames[++this.#at]);
  }

  /** @param {number | null} selected */
  whole(selected) {
    const { part, overlay, layout, current, reveal } = this.frames[this.#at];
    const boxes = [...this.boxes.values()];
    const classes = new Map(overlay.classes);
    if (selected !== null) classes.set(selected, [...(classes.get(selected) ?? []), "selected"]);
    return {
      layout,
      current,
      reveal,
      selected,
      overlay: { ...overlay, classes: [...classes] },
      matched: [...this.#matched],
      unmatched: [],
      part: {
        boxes: columnsOf(boxes, part.boxes),
        links: columnsOf(
          boxes.flatMap((box) => box.links),
          part.links,
        ),
        rows: columnsOf(
          [...this.#rows.values()].sort((a, b) => a.key - b.key),
          part.rows,
        ),
        goneBoxes: [],
        goneRows: [],
      },
    };
  }

  /** @param {Frame} frame */
  #apply(frame) {
    const { part, afresh, matched, unmatched, labels = [] } = frame;
    if (afresh) for (const each of [this.boxes, this.#rows, this.#matched]) each.clear();
    frame.boxes ??= boxesWithLinks(part);
    for (const id of part.goneBoxes) this.boxes.delete(id);
    for (const key of part.goneRows) this.#rows.delete(key);
    frame.rows ??= records(part.rows);
    for (const row of frame.rows) this.#rows.set(row.key, row);
    for (const box of frame.boxes) this.boxes.set(box.id, box);
    const sent = new Set(part.boxes.id);
    for (const link of records(part.links)) {
      const box = this.boxes.get(link.target);
      if (!box || sent.has(box.id)) continue;
      const links = box.links.map((old) => (old.targetPort === link.targetPort ? link : old));
      this.boxes.set(box.id, { ...box, links });
    }
    for (const id of unmatched) this.#matched.delete(id);
    for (const id of matched) this.#matched.add(id);
    for (const [value, text] of labels) this.labels.set(value, text);
  }
}

/** @param {Part} part */
function boxesWithLinks(part) {
  const boxes = new Map(
    records(part.boxes).map((box) => [box.id, { ...box, links: /** @type {Link[]} */ ([]) }]),
  );
  for (const link of records(part.links)) boxes.get(link.target)?.links.push(link);
  return [...boxes.values()];
}
