// The scene as plain data: boxes in rows, the links into each, and the overlay on top.

import geometry from "../../geometry.json" with { type: "json" };
import { required } from "../required.js";
/** @import { Area, Box, Columns, Header, Link, LinkEnds, Point, Row, SentBox, SentRow, Update } from "../types.js" */

/**
 * Lists of records come as columns.
 * @template {object} T
 * @param {Columns<T>} columns
 * @returns {T[]}
 */
export function records(columns) {
  const named = /** @type {[string, unknown[]][]} */ (Object.entries(columns));
  return named[0][1].map((_, at) => {
    /** @type {Record<string, unknown>} */
    const record = {};
    for (const [name, column] of named) record[name] = column[at];
    return /** @type {T} */ (record);
  });
}

/**
 * The first index whose row passes a test that all later rows pass too.
 * @param {Row[]} items
 * @param {(row: Row) => boolean} test
 */
function firstIndex(items, test) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {LinkEnds} link */
export const linkId = ({ source, port, target, targetPort }) =>
  `${source}:${port}>${target}:${targetPort}`;

/**
 * Whether a box is a folded scope or part of a function's body, and so no node of the graph.
 * @param {number} id
 */
export const isNoNode = (id) => id >= geometry.ids.firstNest;

export class Sheet {
  /** @type {Map<number, Box>} */
  boxes = new Map();
  /** @type {Row[]} */
  rows = [];
  /** @type {Set<number>} */
  matched = new Set();
  /** @type {Map<number, number>} How many matches each folded box holds. */
  counts = new Map();
  /** @type {Map<number, Set<Link>>} For each box, the links from it that are drawn as stubs. */
  farLinks = new Map();
  bounds = { x1: 0, x2: 0, y1: 0, y2: 0 };
  /** @type {Map<number, Row>} */
  #rowByKey = new Map();

  /** @type {Header} */
  header = {
    scene: "",
    number: 0,
    layout: 0,
    labelled: 0,
    current: [],
    reveal: null,
    selected: null,
  };
  /** @type {Map<number, string[]>} */
  classes = new Map();
  /** @type {Map<number, string[]>} */
  tags = new Map();
  /** @type {Map<number, { level: number, text: string }> | null} */
  heat = null;
  /** @type {Link[]} */
  extraLinks = [];
  /** @type {Set<string>} */
  addedLinks = new Set();
  /** @type {Set<string>} */
  removedLinks = new Set();

  /**
   * A box that has to be there.
   * @param {number} id
   */
  box(id) {
    return required(this.boxes.get(id));
  }

  /** @param {number | null | undefined} id */
  find(id) {
    return this.boxes.get(id ?? Number.NaN);
  }

  /**
   * The name of a box's colour, while boxes are coloured by heat.
   * @param {Box} box
   */
  heatOf(box) {
    if (!this.heat || !(box.op || box.category === "scope")) return null;
    return `heat-${this.heat.get(box.id)?.level ?? 0}`;
  }

  /**
   * The output that a link carries. A folded box's ports number those of all its nodes.
   * @param {number | null} node
   * @param {number | null} port
   */
  carried(node, port) {
    if (port === null || this.find(node)?.category !== "scope") return { node, port };
    return {
      node: Math.floor(port / geometry.ids.portsPerNode),
      port: port % geometry.ids.portsPerNode,
    };
  }

  /** @param {Update} update */
  apply({ part, matched, unmatched, counted = [], heat, overlay, ...header }) {
    const boxes = records(part.boxes);
    for (const id of [...part.goneBoxes, ...part.boxes.id]) this.#remove(id);
    this.#updateRows(records(part.rows), part.goneRows);
    if (!this.boxes.size && boxes.length) this.bounds.x1 = this.bounds.x2 = boxes[0].x;
    for (const box of boxes) this.#add(box);
    const sent = new Set(part.boxes.id);
    for (const link of records(part.links)) {
      const { links } = this.box(link.target);
      // A link into a box that was not sent takes the place of the one into the same port.
      const at = sent.has(link.target)
        ? links.length
        : links.findIndex((old) => old.targetPort === link.targetPort);
      const [replaced] = links.splice(at, 1, link);
      if (replaced) this.farLinks.get(replaced.source)?.delete(replaced);
      if (!link.far) continue;
      if (!this.farLinks.has(link.source)) this.farLinks.set(link.source, new Set());
      this.farLinks.get(link.source)?.add(link);
    }
    for (const id of unmatched) this.matched.delete(id);
    for (const id of matched) this.matched.add(id);
    for (const [id, count] of counted) this.counts.set(id, count);
    if (heat !== undefined)
      this.heat = heat && new Map(heat.map(([id, level, text]) => [id, { level, text }]));

    const ids = (/** @type {number[][]} */ links) =>
      new Set(
        links.map(([source, port, target, targetPort]) =>
          linkId({ source, port, target, targetPort }),
        ),
      );
    this.header = header;
    this.classes = new Map(overlay.classes);
    this.tags = new Map(overlay.tags);
    this.extraLinks = records(overlay.links);
    this.addedLinks = ids(overlay.addedLinks);
    this.removedLinks = ids(overlay.removedLinks);
  }

  /**
   * The output that a box stands for, if it is a tensor's.
   * @param {number | null | undefined} node
   */
  valueIn(node) {
    const box = this.find(node);
    if (box?.category !== "tensor") return null;
    return { node: box.links[0].source, port: box.links[0].port };
  }

  /** @param {number} key */
  hasRow(key) {
    return this.#rowByKey.has(key);
  }

  /** @param {number} key */
  row(key) {
    return required(this.#rowByKey.get(key));
  }

  /**
   * A stub outlives its row if the step that added the row is undone.
   * @param {number} key
   */
  rowNear(key) {
    return this.rows[firstIndex(this.rows, (row) => row.key >= key)] ?? this.rows.at(-1);
  }

  /** @param {Box} box */
  centre(box) {
    return { x: box.x, y: this.row(box.row).y };
  }

  /** @param {Iterable<Box>} boxes */
  extentOf(boxes) {
    const extent = { x1: Infinity, x2: -Infinity, y1: Infinity, y2: -Infinity };
    for (const box of boxes) {
      const { x, y } = this.centre(box);
      extent.x1 = Math.min(extent.x1, x - box.width / 2);
      extent.x2 = Math.max(extent.x2, x + box.width / 2);
      extent.y1 = Math.min(extent.y1, y - box.height / 2);
      extent.y2 = Math.max(extent.y2, y + box.height / 2);
    }
    return extent;
  }

  /**
   * The range of indices of the rows that touch an area.
   * @param {Area} area
   */
  rowRange({ y1, y2 }) {
    return [
      firstIndex(this.rows, (row) => row.y + row.height >= y1),
      firstIndex(this.rows, (row) => row.y - row.height > y2),
    ];
  }

  /**
   * The boxes that touch an area. It stops once it has more than `limit`.
   * @param {Area} area
   */
  boxesIn(area, limit = Infinity) {
    const found = [];
    const [first, end] = this.rowRange(area);
    for (let at = first; at < end && found.length <= limit; at++) {
      for (const box of this.rows[at].boxes) {
        if (box.x + box.width / 2 >= area.x1 && box.x - box.width / 2 <= area.x2) found.push(box);
      }
    }
    return found;
  }

  /**
   * @param {Point} point
   * @param {Iterable<Box>} boxes
   */
  nearest(point, boxes) {
    /** @type {Box | undefined} */
    let best;
    let least = Infinity;
    for (const box of boxes) {
      const { x, y } = this.centre(box);
      const distance = Math.hypot(x - point.x, y - point.y);
      if (distance < least) [best, least] = [box, distance];
    }
    return best;
  }

  /** @param {SentBox} sent */
  #add(sent) {
    const box = { ...sent, links: [] };
    this.boxes.set(box.id, box);
    this.row(box.row).boxes.add(box);
    this.bounds.x1 = Math.min(this.bounds.x1, box.x - box.width / 2);
    this.bounds.x2 = Math.max(this.bounds.x2, box.x + box.width / 2);
  }

  /** @param {number} id */
  #remove(id) {
    const box = this.boxes.get(id);
    if (!box) return;
    for (const link of box.links) this.farLinks.get(link.source)?.delete(link);
    this.row(box.row).boxes.delete(box);
    this.boxes.delete(id);
  }

  /**
   * @param {SentRow[]} rows
   * @param {number[]} goneKeys
   */
  #updateRows(rows, goneKeys) {
    const indexOf = (/** @type {number} */ key) => firstIndex(this.rows, (row) => row.key >= key);
    let slid = false;
    for (const key of goneKeys) {
      if (!this.#rowByKey.delete(key)) continue;
      this.rows.splice(indexOf(key), 1);
      slid = true;
    }
    for (const { key, height } of rows) {
      if (!this.hasRow(key)) {
        this.#rowByKey.set(key, { key, y: 0, height: 0, boxes: new Set() });
        this.rows.splice(indexOf(key), 0, this.row(key));
      }
      slid ||= this.row(key).height !== height;
      this.row(key).height = height;
    }
    if (slid) this.#stackRows();
  }

  #stackRows() {
    // Rows added above the first take negative keys, and push nothing down.
    const above = this.rows.slice(
      0,
      firstIndex(this.rows, (row) => row.key >= 0),
    );
    let top = above.reduce((sum, row) => sum - row.height - geometry.rowGap, 0);
    this.bounds.y1 = top;
    for (const row of this.rows) {
      row.y = top + row.height / 2;
      top += row.height + geometry.rowGap;
    }
    this.bounds.y2 = top - geometry.rowGap;
  }
}
