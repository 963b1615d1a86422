// Joins the parts of the picture to each other and to the user.

import { closest, find, root } from "../dom.js";
import { required } from "../required.js";
import { contains } from "./areas.js";
import { Camera } from "./camera.js";
import { paintDistant } from "./distant.js";
import { Feed } from "./feed.js";
import { Minimap } from "./minimap.js";
import { Mount } from "./mount.js";
import { ShapeLabels } from "./shape-labels.js";
import { isNoNode } from "./sheet.js";
import { readPalette, stylesheet } from "./style.js";

/** @import { Core, EventObject } from "cytoscape" */
/** @import { SceneSource } from "../types.js" */
/** @import { Sheet } from "./sheet.js" */

const TAP_RADIUS = 8;

/**
 * A folded box is no node, so its clicks are actions of their own.
 * @param {string} action
 * @param {number} id
 */
function askOfBox(action, id) {
  document.dispatchEvent(new CustomEvent("passlens:box", { detail: { action, box: id } }));
}

export class Picture {
  #frameAsked = false;
  #minimapStale = false;
  #jumps = 0;
  /** @type {DOMRect | undefined} */
  #place;
  /** A model is drawn before its panels, so its first view is taken again once they have room. */
  #isJustOpened = false;
  /** @type {(number | null)[]} */
  #lastTapped = [];

  /**
   * @param {Core} cy
   * @param {SceneSource} source
   */
  constructor(cy, source) {
    this.cy = cy;
    this.container = required(cy.container());
    this.root = required(closest(this.container, ".canvas"));
    const [distant, minimap] = [".canvas-distant", ".canvas-minimap"].map(
      (name) => /** @type {HTMLCanvasElement} */ (find(name)),
    );
    this.distant = distant;
    this.camera = new Camera(cy);
    /** @type {Mount} */
    this.mount = new Mount(cy, new ShapeLabels(source, () => this.mount.refresh(this.sheet)));
    this.minimap = new Minimap(minimap, this.camera);
    this.feed = new Feed(source, (sheet, former) => this.#show(sheet, former));
    this.colour = readPalette();
    this.#applyTheme();
    this.#listen();
  }

  get sheet() {
    return this.camera.sheet;
  }

  get isShown() {
    return this.feed.sheet !== null;
  }

  #listen() {
    const { cy, container } = this;
    // The component would tell Dash of every pan and hover, which nothing here listens to.
    cy.off("viewport tap mouseover mouseout");
    cy.on("viewport", () => this.#askFrame());
    cy.on("tap", (event) => this.isShown && this.#tap(event));
    cy.on("mouseover mouseout", "node, edge", ({ type, target }) => {
      this.root.classList.toggle("pointing", type === "mouseover");
      container.title = (type === "mouseover" && target.data("name")) || "";
    });
    container.addEventListener("dblclick", () => {
      const [first, second] = this.#lastTapped;
      if (first !== null && first === second) askOfBox("switch-box", first);
    });
    const onWheel = (/** @type {WheelEvent} */ event) => {
      event.preventDefault();
      event.stopPropagation();
      if (this.isShown) this.camera.wheel(event);
    };
    this.root.addEventListener("wheel", onWheel, { capture: true, passive: false });
    new ResizeObserver(() => this.#resize()).observe(this.root);
    for (const type of /** @type {const} */ (["pointerdown", "keydown", "wheel"])) {
      window.addEventListener(type, () => (this.#isJustOpened = false), true);
    }
    const themes = new MutationObserver(() => this.#applyTheme());
    themes.observe(root, { attributeFilter: ["data-theme"] });
  }

  /**
   * When a dock opens or closes, the picture stays put; when the width changes, its middle does.
   * Either way its subject stays in view.
   */
  #resize() {
    const { cy, sheet, camera } = this;
    const [was, now] = [this.#place, this.root.getBoundingClientRect()];
    this.#place = now;
    cy.resize();
    this.#askFrame({ minimap: true });
    if (!was || !this.isShown) return;
    if (this.#isJustOpened) return camera.open();
    const { reveal, selected, current } = sheet.header;
    const [zoom, pan] = [cy.zoom(), cy.pan()];
    const seen = {
      x1: -pan.x / zoom,
      x2: (was.width - pan.x) / zoom,
      y1: -pan.y / zoom,
      y2: (was.height - pan.y) / zoom,
    };
    const subject = [reveal, selected, ...current]
      .map((id) => sheet.find(id))
      .find((box) => box && contains(seen, sheet.extentOf([box])));
    const centred = { x: (now.width - was.width) / 2, y: (now.height - was.height) / 2 };
    cy.panBy(was.width === now.width ? { x: 0, y: was.top - now.top } : centred);
    if (contains(seen, sheet.bounds)) camera.keepWhole();
    if (subject) camera.keepInView(subject.id);
  }

  #applyTheme() {
    this.colour = readPalette();
    this.cy.style(stylesheet(this.colour));
    this.#askFrame({ minimap: true });
  }

  /**
   * @param {Sheet} sheet
   * @param {Sheet | null} former
   */
  #show(sheet, former) {
    const { camera } = this;
    const { scene, layout, reveal, number, alone } = sheet.header;
    camera.sheet = sheet;
    if (reveal !== null) this.#isJustOpened = false;
    if (!former || former.header.scene !== scene) {
      this.mount.clear();
      this.cy.resize();
      camera.open();
      this.#isJustOpened = true;
    } else if (alone) {
      if (former !== sheet) camera.open();
    } else {
      if (former.header.layout !== layout) camera.carryOver(former);
      camera.reveal(reveal);
    }
    this.mount.refresh(sheet);
    this.root.dataset.message = String(number);
    this.#askFrame({ minimap: true });
  }

  #askFrame({ minimap = false } = {}) {
    this.#minimapStale ||= minimap;
    if (this.#frameAsked) return;
    this.#frameAsked = true;
    requestAnimationFrame(() => {
      this.#frameAsked = false;
      if (this.isShown) this.#drawFrame();
    });
  }

  #drawFrame() {
    const { sheet, colour, distant } = this;
    const view = this.cy.extent();
    this.mount.follow(sheet);
    distant.hidden = !this.mount.distant;
    if (this.mount.distant) paintDistant(distant, sheet, view, colour);
    if (this.#minimapStale) setTimeout(() => this.#repaintMinimap()); // the picture comes first
    this.#minimapStale = false;
    this.minimap.frame(view, colour);
    const { x1, x2, y1, y2 } = sheet.bounds;
    const whole = view.x1 <= x1 && x2 <= view.x2 && view.y1 <= y1 && y2 <= view.y2;
    this.root.classList.toggle("whole", whole);
  }

  #repaintMinimap() {
    this.minimap.repaint(this.sheet, this.colour);
    this.minimap.frame(this.cy.extent(), this.colour);
  }

  /** @param {EventObject} event */
  #tap({ target, position }) {
    const { cy, sheet } = this;
    let { node = null, jumps } = target === cy ? {} : target.data();
    if (jumps) {
      node = jumps[this.#jumps++ % jumps.length];
      this.camera.approach(node);
    } else if (this.mount.distant && position) {
      const [{ x, y }, reach] = [position, TAP_RADIUS / cy.zoom()];
      const around = { x1: x - reach, x2: x + reach, y1: y - reach, y2: y + reach };
      node = sheet.nearest(position, sheet.boxesIn(around))?.id ?? null;
      this.camera.approach(node);
    }
    const onBox = target !== cy && target.hasClass("box");
    this.#lastTapped = [onBox ? node : null, this.#lastTapped[0]];
    const carriesData =
      target !== cy && target.is("edge.stroke-data, edge.stroke-loop, edge.stroke-body");
    this.select(node, carriesData ? target.data("port") : null);
  }

  /**
   * @param {number} node
   * @param {number | null} port
   */
  select(node, port = null) {
    const { sheet } = this;
    // What a preview would add is not in the graph, so there is nothing to inspect.
    if (!sheet.header.comparing && sheet.classes.get(node)?.includes("added")) return;
    const value = sheet.valueIn(node) ?? sheet.carried(node, port);
    if (value.node !== null && isNoNode(value.node)) return askOfBox("pick-box", node);
    document.dispatchEvent(new CustomEvent("passlens:tap", { detail: value }));
  }
}
