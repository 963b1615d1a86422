// The shapes on edges and in tensors. They are fetched for mounted ones only, after those have been drawn.

import { required } from "../required.js";
/** @import { Drawn, SceneSource } from "../types.js" */
/** @import { Sheet } from "./sheet.js" */

export class ShapeLabels {
  #known = new Map();
  #scene = "";
  #fetching = false;

  /**
   * @param {SceneSource} source
   * @param {() => void} onArrival
   */
  constructor(source, onArrival) {
    this.source = source;
    this.onArrival = onArrival;
  }

  /**
   * Write on the elements what is known. An old label stays until the new one is here.
   * @param {Drawn[]} elements
   * @param {Sheet} sheet
   */
  label(elements, sheet) {
    const { scene, labelled, tensors } = sheet.header;
    if (scene !== this.#scene) [this.#scene, this.#known] = [scene, new Map()];
    const missing = new Map();
    const labelOf = (/** @type {{ node?: number, port?: number }} */ { node, port }) => {
      const known = this.#known.get(`${node}:${port}`);
      if (known?.labelled !== labelled) missing.set(`${node}:${port}`, [node, port]);
      return known ?? { link: "", lines: [] };
    };
    // A previewed node is not in the graph yet, so nothing is known about it.
    const real = elements.filter(({ classes }) => !classes.includes("added"));
    if (tensors) {
      for (const { data } of real.filter(({ classes }) => classes.includes("tensor"))) {
        data.label = [data.label, ...labelOf(required(sheet.valueIn(data.node))).lines].join("\n");
      }
    } else {
      // All of a box's outputs leave from one point, so only the first is labelled there.
      const taken = new Set();
      const edges = [...this.#shortestEdges(real)].sort((a, b) => a.port - b.port);
      for (const data of edges) {
        const { link } = labelOf(data);
        if (!link) continue;
        data.label = link;
        data.labelAt = taken.has(data.source) ? "end" : "start";
        taken.add(data.source);
      }
    }
    if (missing.size && !this.#fetching) this.#fetch(missing, labelled);
  }

  /**
   * One edge for each value, and one for each stub that it arrives from.
   * @param {Drawn[]} elements
   */
  #shortestEdges(elements) {
    const shortest = new Map();
    for (const { group, data } of elements) {
      if (group !== "edges" || (data.port ?? -1) < 0) continue;
      const place = data.source?.startsWith("to ") ? data.id : `${data.node}:${data.port}`;
      if ((data.span ?? 0) < (shortest.get(place)?.span ?? Infinity)) shortest.set(place, data);
    }
    return shortest.values();
  }

  /**
   * @param {Map<string, number[]>} values
   * @param {number} labelled
   */
  async #fetch(values, labelled) {
    const known = this.#known;
    this.#fetching = true;
    const labels = await this.source.labels([...values.values()]);
    this.#fetching = false;
    if (!labels) return;
    [...values.keys()].forEach((key, at) => {
      const [link, lines] = labels[at];
      known.set(key, { link, lines, labelled });
    });
    this.onArrival();
  }
}
