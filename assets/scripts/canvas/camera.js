// Where the viewport is. It moves only when asked to, or to reach what is off screen or too small.

import { find, findAll } from "../dom.js";
import { required } from "../required.js";
import { clamp, contains, middle, moved, overlap } from "./areas.js";
import { Sheet } from "./sheet.js";

/** @import { Core } from "cytoscape" */
/** @import { Area, Box, Point } from "../types.js" */

const READABLE_ZOOM = 1;
const LEAST_READABLE_ZOOM = 0.75;
const LEAST_ZOOM_FOR_WHOLE = 0.6; // a model that fits at this zoom opens whole, and it can still be read
const MAX_ZOOM = 3;
const MARGIN = 36;
const CARD_ROOM = 280; // what the card covers on the left while inference is watched
const MINIMAP_ROOM = 90;
const COVERS = "#camera, #folding, #inference > .group, #note"; // and the minimap
const COVER_GAP = 16; // enough for a tag above a box
const RESULT_ROOM = 110; // below a box, for the shape or the tensor that comes out of it

const note = () => find("#note.card");

export class Camera {
  sheet = new Sheet();
  #scale = 1; // how much larger than usual things must be, to be read across a room

  /**
   * @param {Core} cy
   * @param {HTMLCanvasElement} minimap
   */
  constructor(cy, minimap) {
    this.cy = cy;
    this.minimap = minimap;
  }

  /** The first view of a model: all of it, or else its first match or its top. */
  open() {
    const { sheet, cy } = this;
    const subject = this.#subject(sheet.header.reveal ?? sheet.header.current[0]);
    const [top] = sheet.rows.find((row) => row.boxes.size)?.boxes ?? [];
    if (!top) return;
    if (this.#zoomToFit(sheet.bounds) >= LEAST_ZOOM_FOR_WHOLE * this.#scale) {
      this.fit();
      return this.#uncover(subject);
    }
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
    this.#clearNote(extent);
    this.#uncover(subject.length ? subject : [top]);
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
    if (isSeen && this.#isReadable) this.#uncover(subject);
    else this.approach(id);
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
    this.#frame(middle(fits ? whole : this.sheet.extentOf([subject[0]])), zoom);
    this.#uncover(subject);
  }

  get #isReadable() {
    return this.cy.zoom() >= LEAST_ZOOM_FOR_WHOLE * this.#scale;
  }

  /** @param {Area} area */
  #zoomToRead(area) {
    const fitting = this.#zoomToFit(area) / this.#scale;
    return clamp(fitting, LEAST_READABLE_ZOOM, READABLE_ZOOM) * this.#scale;
  }

  /** @param {number} scale */
  magnify(scale) {
    this.#scale = scale;
    this.cy.resize();
    this.open();
  }

  fit() {
    const { bounds } = this.sheet;
    const besideNote = ((note()?.offsetLeft ?? Infinity) - MARGIN) / (bounds.x2 - bounds.x1);
    const most = clamp(besideNote / this.#scale, LEAST_READABLE_ZOOM, READABLE_ZOOM) * this.#scale;
    this.#frame(middle(bounds), Math.min(this.#zoomToFit(bounds), most));
    this.#clearNote(bounds);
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
    const [right, below] = this.sheet.header.watching
      ? [MINIMAP_ROOM, RESULT_ROOM * cy.zoom()]
      : [0, 0];
    return { x1: this.#covered(), x2: cy.width() - right, y1: 0, y2: cy.height() - below };
  }

  /**
   * Slide boxes out from under the buttons and the minimap: all if there is room, or the first.
   * @param {Box[]} subject
   */
  #uncover(subject) {
    if (!subject.length) return;
    const slide = this.#slideToClear(subject) ?? this.#slideToClear([subject[0]]);
    if (slide?.x || slide?.y) this.cy.panBy(slide);
  }

  /**
   * The shortest slide, if any, that leaves the boxes in view with nothing over them.
   * @param {Box[]} subject
   */
  #slideToClear(subject) {
    const { cy, sheet } = this;
    const origin = required(cy.container()).getBoundingClientRect();
    const areaOf = (/** @type {Element} */ element) => {
      const { left, right, top, bottom } = element.getBoundingClientRect();
      return moved(
        { x1: left, x2: right, y1: top, y2: bottom },
        { x: -origin.left, y: -origin.top },
      );
    };
    const buttons = findAll(COVERS)
      .map(areaOf)
      .filter(({ x1, x2 }) => x1 < x2);
    const all = [...buttons, areaOf(this.minimap)];
    const [room, screen] = [this.#room(), areaOf(required(cy.container()))];
    const [extent, graph] = [sheet.extentOf(subject), sheet.bounds].map((each) =>
      this.#onScreen(each),
    );
    const boxes = subject.map((box) => this.#onScreen(sheet.extentOf([box])));
    const clears = (/** @type {Point} */ slide) => {
      const covers = contains(screen, moved(graph, slide)) ? buttons : all; // see canvas.css
      const isFree = (/** @type {Area} */ box) =>
        !covers.some((cover) => overlap(cover, moved(box, slide)));
      return contains(room, moved(extent, slide)) && boxes.every(isFree);
    };
    if (clears({ x: 0, y: 0 })) return { x: 0, y: 0 };

    /**
     * @param {keyof Area} low
     * @param {keyof Area} high
     */
    const past = (low, high) => [
      0,
      ...all.flatMap((cover) => [
        cover[low] - COVER_GAP - extent[high],
        cover[high] + COVER_GAP - extent[low],
      ]),
    ];
    const slides = past("x1", "x2").flatMap((x) => past("y1", "y2").map((y) => ({ x, y })));
    return slides.sort((a, b) => Math.hypot(a.x, a.y) - Math.hypot(b.x, b.y)).find(clears);
  }

  /**
   * Slide an extent out from under a note, as far as there is room to its left.
   * @param {Area} area
   */
  #clearNote({ x1, x2 }) {
    const { cy } = this;
    const card = note();
    if (!card) return;
    const [left, right] = [x1, x2].map((x) => x * cy.zoom() + cy.pan().x);
    const under = right + MARGIN - card.offsetLeft;
    cy.panBy({ x: -Math.max(0, Math.min(under, left - MARGIN / 2)), y: 0 });
  }

  /**
   * Put a point in the middle of what the card leaves free.
   * @param {Point} point
   * @param {number} zoom
   */
  #frame({ x, y }, zoom) {
    this.lookAt({ x: x - this.#covered() / 2 / zoom, y }, zoom);
  }

  #covered() {
    return this.sheet.header.watching ? Math.min(CARD_ROOM, this.cy.width() / 2) : 0;
  }

  /** @param {Area} area */
  #zoomToFit({ x1, x2, y1, y2 }) {
    const room = (/** @type {number} */ pixels) => Math.max(pixels - 2 * MARGIN, MARGIN);
    return Math.min(
      room(this.cy.width() - this.#covered()) / (x2 - x1),
      room(this.cy.height()) / (y2 - y1),
    );
  }
}
