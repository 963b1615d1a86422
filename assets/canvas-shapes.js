// The shapes on edges. They are fetched for mounted edges only, after those have been drawn.
(window.passlensCanvas ??= {}).Shapes = class {
  #known = new Map();
  #scene = null;
  #fetching = false;

  constructor(url, onArrival) {
    this.url = url;
    this.onArrival = onArrival;
  }

  /** Label the shortest edge of each value. An old label stays until the new one is here. */
  label(edges, sheet) {
    const { scene, revision } = sheet.header;
    if (scene !== this.#scene) [this.#scene, this.#known] = [scene, new Map()];
    const shortest = new Map();
    for (const { data, classes } of edges) {
      // A previewed node is not in the graph yet, so nothing is known about it.
      if (data.port < 0 || classes.includes("added")) continue;
      const key = `${data.node}:${data.port}`;
      const place = data.source.startsWith("to ") ? data.id : key;
      if (!(shortest.get(place)?.data.span <= data.span)) shortest.set(place, { key, data });
    }
    const missing = new Map();
    for (const { key, data } of shortest.values()) {
      const known = this.#known.get(key);
      if (known?.text) data.label = known.text;
      if (known?.revision !== revision) missing.set(key, [data.node, data.port]);
    }
    if (missing.size && !this.#fetching) this.#fetch(missing, revision);
  }

  async #fetch(values, revision) {
    const known = this.#known;
    this.#fetching = true;
    const texts = await window.passlensCanvas.fetchJson(this.url, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify([...values.values()]),
    });
    this.#fetching = false;
    if (!texts) return;
    [...values.keys()].forEach((key, at) => known.set(key, { text: texts[at], revision }));
    this.onArrival();
  }
};
