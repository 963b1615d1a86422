// Where the viewport is. It moves only when asked to, or to reach what is off screen or too small.

import { required } from "../required.js";
import { clamp, contains, middle, moved } from "./areas.js";
import { Sheet } from "./sheet.js";

/** @import { Core } from "cytoscape" */
/** @import { Area, Box, Point } from "../types.js" */

const READABLE_ZOOM = 1;
const LEAST_READABLE_ZOOM = 0.75;
const LEAST_ZOOM_FOR_WHOLE = 0.6; // a model that fits at this zoom opens whole, and it can still be read
const MAX_ZOOM = 3;
const MARGIN = 36;
const RESULT_ROOM = 110; // below a box, for the shape or the tensor that comes out of it

export class Camera {
  sheet = new Sheet();
  #scale = 1; // how much larger than usual things must be, to be read across a room

  /** @param {Core} cy */
  constructor(cy) {
    this.cy = cy;
  }

  /** The first view of a model: all of it, or else its first match or its top. */
  open() {
    const { sheet, cy } = this;
    const subject = this.#subject(sheet.header.reveal ?? sheet.header.current[0]);
    const [top] = sheet.rows.find((row) => row.boxes.size)?.boxes ?? [];
    if (!top) return;
    if (this.#zoomToFit(sheet.bounds) >= LEAST_ZOOM_FOR_WHOLE * this.#scale) return this.fit();
    const extent = sheet.extentOf(subject.length ? subject : [top]);
    const zoom = this.#zoomToRead(extent);
    const fits = this.#zoomToFit(extent) >= zoom;
    const centre = middle(fits ? extent : sheet.extentOf([subject[0] ?? top]));
    // Show no more empty space around the graph than is needed.
    for (const [axis, pixels] of /** @type {const} */ ([
      ["x", cy.width()],
      ["y", cy.height()],
    ])) {
      const half = (pixels / 2 - MARGIN) / zoom;
      const [low, high] = [sheet.bounds[`${axis}1`] + half, sheet.bounds[`${axis}2`] - half];
      centre[axis] = low > high ? (low + high) / 2 : clamp(centre[axis], low, high);
    }
    this.lookAt(centre, zoom);
  }

  /**
   * After a fresh layout, keep the selection, or else what was in view, in its place.
   * @param {Sheet} former
   */
  carryOver(former) {
    const { sheet, cy } = this;
    const view = cy.extent();
    const heirs = new Map(sheet.header.heirs);
    /** @param {Box} box */
    const heirOf = (box) => sheet.boxes.get(heirs.get(box.id) ?? box.id);
    const survivors = [...former.boxes.values()].filter(heirOf);
    const [pinned, selected] = [sheet.header.pinned, sheet.header.selected].map((id) =>
      former.find(id),
    );
    const inView = new Set(former.boxesIn(view));
    const anchor =
      pinned && heirOf(pinned) && inView.has(pinned)
        ? pinned
        : selected && this.#sees(former.extentOf([selected]))
          ? selected
          : former.nearest(middle(view), survivors);
    if (!anchor) return this.open();
    const heir = required(heirOf(anchor));
    const [was, is] = [former.centre(anchor), sheet.centre(heir)];
    cy.panBy({ x: (was.x - is.x) * cy.zoom(), y: (was.y - is.y) * cy.zoom() });
    if (!sheet.boxesIn(cy.extent(), 0).length) this.#centreOn([heir], cy.zoom());
    // After a fold of everything, what is left may well fit on the screen.
    const foldedAll = heirs.size && sheet.header.pinned === null && sheet.header.reveal === null;
    if (foldedAll && this.#zoomToFit(sheet.bounds) >= LEAST_READABLE_ZOOM) this.fit();
  }

  /** @param {number | null} id */
  reveal(id) {
    const subject = this.#subject(id);
    if (!subject.length) return;
    const whole = this.sheet.extentOf(subject);
    const fits = this.#zoomToFit(whole) >= this.cy.zoom();
    const isSeen = this.#sees(fits ? whole : this.sheet.extentOf([subject[0]]));
    if (!isSeen || !this.#isReadable) this.approach(id);
  }

  /**
   * Go to a box, coming closer if it could not be read from here.
   * @param {number | null} id
   */
  approach(id) {
    const subject = this.#subject(id);
    if (!subject.length) return;
    const whole = this.sheet.extentOf(subject);
    this.#centreOn(subject, this.#isReadable ? this.cy.zoom() : this.#zoomToRead(whole));
  }

  /**
   * @param {Box[]} subject
   * @param {number} zoom
   */
  #centreOn(subject, zoom) {
    const whole = this.sheet.extentOf(subject);
    const fits = this.#zoomToFit(whole) >= zoom;
    this.lookAt(middle(fits ? whole : this.sheet.extentOf([subject[0]])), zoom);
  }

  get #isReadable() {
    return this.cy.zoom() >= LEAST_ZOOM_FOR_WHOLE * this.#scale;
  }

  /** @param {Area} area */
  #zoomToRead(area) {
    const fitting = this.#zoomToFit(area) / this.#scale;
    return clamp(fitting, LEAST_READABLE_ZOOM, READABLE_ZOOM) * this.#scale;
  }

  /**
   * The shortest slide that brings a box back after the canvas has shrunk.
   * @param {number} id
   */
  keepInView(id) {
    const [subject, room] = [this.#subject(id), this.#room()];
    const whole = this.sheet.extentOf(subject);
    const fits = this.#zoomToFit(whole) >= this.cy.zoom();
    const area = this.#onScreen(fits ? whole : this.sheet.extentOf([subject[0]]));
    const slide = (/** @type {"x" | "y"} */ axis) => {
      const [early, late] = [
        room[`${axis}1`] - area[`${axis}1`],
        room[`${axis}2`] - area[`${axis}2`],
      ];
      return early > 0 ? early + MARGIN / 2 : late < 0 ? late - MARGIN / 2 : 0;
    };
    this.cy.panBy({ x: slide("x"), y: slide("y") });
  }

  /** Bring the whole graph back after the canvas has shrunk, if it can then still be read. */
  keepWhole() {
    const { bounds } = this.sheet;
    const zoom = Math.min(this.#zoomToFit(bounds), this.cy.zoom());
    if (!this.#sees(bounds) && zoom >= LEAST_ZOOM_FOR_WHOLE * this.#scale)
      this.lookAt(middle(bounds), zoom);
  }

  /** @param {number} scale */
  magnify(scale) {
    this.#scale = scale;
    this.cy.resize();
    this.open();
  }

  fit() {
    const { bounds } = this.sheet;
    this.lookAt(middle(bounds), Math.min(this.#zoomToFit(bounds), READABLE_ZOOM * this.#scale));
  }

  /** @param {Point} point */
  lookAt({ x, y }, zoom = this.cy.zoom()) {
    const { cy } = this;
    cy.viewport({ zoom, pan: { x: cy.width() / 2 - x * zoom, y: cy.height() / 2 - y * zoom } });
  }

  /** @param {number} factor */
  zoomBy(factor, around = { x: this.cy.width() / 2, y: this.cy.height() / 2 }) {
    const least = Math.min(this.#zoomToFit(this.sheet.bounds), 0.3);
    const level = clamp(this.cy.zoom() * factor, least, MAX_ZOOM);
    this.cy.zoom({ level, renderedPosition: around });
  }

  /**
   * The wheel scrolls. With Ctrl or Shift, or as a pinch, it zooms about the pointer.
   * @param {WheelEvent} event
   */
  wheel(event) {
    const { cy, sheet } = this;
    const unit = [1, 20, cy.height()][event.deltaMode];
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    if (event.ctrlKey || event.metaKey || event.shiftKey) {
      const { left, top } = required(cy.container()).getBoundingClientRect();
      const around = { x: event.clientX - left, y: event.clientY - top };
      this.zoomBy(2 ** (-clamp(dy || dx, -25, 25) / 80), around);
      return;
    }
    // Scrolling stops when an end of the graph reaches the middle of the screen.
    const at = middle(cy.extent());
    /**
     * @param {number} from
     * @param {number} by
     * @param {number} low
     * @param {number} high
     */
    const scroll = (from, by, low, high) =>
      clamp(from + by / cy.zoom(), Math.min(low, from), Math.max(high, from));
    const { x1, x2, y1, y2 } = sheet.bounds;
    this.lookAt({ x: scroll(at.x, dx, x1, x2), y: scroll(at.y, dy, y1, y2) });
  }

  /**
   * A box, followed by the rest of the current match and its preview if it is part of that.
   * @param {number | null} id
   */
  #subject(id) {
    const { classes, header } = this.sheet;
    const previewed = header.comparing ? [] : [...classes];
    const added = previewed.filter(([, names]) => names.includes("added")).map(([box]) => box);
    const ids =
      id !== null && header.current.includes(id) ? [id, ...header.current, ...added] : [id];
    return ids.flatMap((each) => this.sheet.find(each) ?? []);
  }

  /** @param {Area} extent */
  #sees(extent) {
    return contains(this.#room(), this.#onScreen(extent));
  }

  /** @param {Area} area */
  #onScreen({ x1, x2, y1, y2 }) {
    const zoom = this.cy.zoom();
    return moved({ x1: x1 * zoom, x2: x2 * zoom, y1: y1 * zoom, y2: y2 * zoom }, this.cy.pan());
  }

  /** The pixels in which something counts as seen. */
  #room() {
    const { cy } = this;
    const below = this.sheet.header.watching ? RESULT_ROOM * cy.zoom() : 0;
    return { x1: 0, x2: cy.width(), y1: 0, y2: cy.height() - below };
  }

  /** @param {Area} area */
  #zoomToFit({ x1, x2, y1, y2 }) {
    const room = (/** @type {number} */ pixels) => Math.max(pixels - 2 * MARGIN, MARGIN);
    return Math.min(room(this.cy.width()) / (x2 - x1), room(this.cy.height()) / (y2 - y1));
  }
}
