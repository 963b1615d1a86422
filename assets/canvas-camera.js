// Where the viewport is. It moves only when asked to, or to reach something that is off screen.
(() => {
  const READABLE_ZOOM = 1;
  const LEAST_READABLE_ZOOM = 0.75;
  const LEAST_ZOOM_FOR_WHOLE = 0.6; // a model that fits at this zoom opens whole
  const MAX_ZOOM = 3;
  const MARGIN = 36;
  const CARD_ROOM = 280; // what the card covers on the left while inference is watched
  const MINIMAP_ROOM = 90;
  const MINIMAP_GAP = 8;
  const RESULT_ROOM = 110; // below a box, for the shape or the tensor that comes out of it

  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const note = () => document.querySelector("#note.card");
  const middle = ({ x1, x2, y1, y2 }) => ({ x: (x1 + x2) / 2, y: (y1 + y2) / 2 });

  (window.passlensCanvas ??= {}).Camera = class {
    sheet = null;
    #scale = 1; // how much larger than usual things must be, to be read across a room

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
      if (this.#zoomToFit(sheet.bounds) >= LEAST_ZOOM_FOR_WHOLE * this.#scale) return this.fit();
      const extent = sheet.extentOf(subject.length ? subject : [top]);
      const zoom = clamp(this.#zoomToFit(extent) / this.#scale, LEAST_READABLE_ZOOM, READABLE_ZOOM) * this.#scale;
      const fits = this.#zoomToFit(extent) >= zoom;
      const centre = middle(fits ? extent : sheet.extentOf([subject[0] ?? top]));
      // Show no more empty space around the graph than is needed.
      for (const [axis, pixels] of [["x", cy.width()], ["y", cy.height()]]) {
        const half = (pixels / 2 - MARGIN) / zoom;
        const [low, high] = [sheet.bounds[`${axis}1`] + half, sheet.bounds[`${axis}2`] - half];
        centre[axis] = low > high ? (low + high) / 2 : clamp(centre[axis], low, high);
      }
      this.lookAt(centre, zoom);
      this.#clearNote(extent);
      this.#clearMinimap(extent);
    }

    /** After a fresh layout, keep the selection, or else what was in view, in its place. */
    carryOver(former) {
      const { sheet, cy } = this;
      const view = cy.extent();
      const heirs = new Map(sheet.header.heirs);
      const heirOf = (box) => sheet.boxes.get(heirs.get(box.id) ?? box.id);
      const survivors = [...former.boxes.values()].filter(heirOf);
      const [pinned, selected] = [sheet.header.pinned, sheet.header.selected].map((id) => former.boxes.get(id));
      const inView = new Set(former.boxesIn(view));
      const anchor = pinned && heirOf(pinned) && inView.has(pinned) ? pinned
        : selected && this.#sees(former.extentOf([selected])) ? selected
        : former.nearest(middle(view), survivors);
      if (!anchor) return this.open();
      const [was, is] = [former.centre(anchor), sheet.centre(heirOf(anchor))];
      cy.panBy({ x: (was.x - is.x) * cy.zoom(), y: (was.y - is.y) * cy.zoom() });
      if (!sheet.boxesIn(cy.extent(), 0).length) this.centreOn(heirOf(anchor).id);
      // After a fold of everything, what is left may well fit on the screen.
      const foldedAll = heirs.size && sheet.header.pinned === null && sheet.header.reveal === null;
      if (foldedAll && this.#zoomToFit(sheet.bounds) >= LEAST_READABLE_ZOOM) this.fit();
    }

    reveal(id) {
      const subject = this.#subject(id);
      if (!subject.length) return;
      const whole = this.sheet.extentOf(subject);
      const fits = this.#zoomToFit(whole) >= this.cy.zoom();
      if (!this.#sees(fits ? whole : this.sheet.extentOf([subject[0]]))) this.centreOn(id);
    }

    centreOn(id, zoom = this.cy.zoom()) {
      const subject = this.#subject(id);
      if (!subject.length) return;
      const whole = this.sheet.extentOf(subject);
      const fits = this.#zoomToFit(whole) >= zoom;
      this.#frame(middle(fits ? whole : this.sheet.extentOf([subject[0]])), zoom);
      if (fits) this.#clearMinimap(whole);
    }

    /** Go to a box, coming closer if it could not be read from here. */
    approach(id) {
      this.centreOn(id, this.cy.zoom() < LEAST_READABLE_ZOOM ? READABLE_ZOOM : this.cy.zoom());
    }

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

    lookAt({ x, y }, zoom = this.cy.zoom()) {
      const { cy } = this;
      cy.viewport({ zoom, pan: { x: cy.width() / 2 - x * zoom, y: cy.height() / 2 - y * zoom } });
    }

    zoomBy(factor, around = { x: this.cy.width() / 2, y: this.cy.height() / 2 }) {
      const least = Math.min(this.#zoomToFit(this.sheet.bounds), 0.3);
      const level = clamp(this.cy.zoom() * factor, least, MAX_ZOOM);
      this.cy.zoom({ level, renderedPosition: around });
    }

    /** The wheel scrolls. With Ctrl or Shift, or as a pinch, it zooms about the pointer. */
    wheel(event) {
      const { cy, sheet } = this;
      const unit = [1, 20, cy.height()][event.deltaMode];
      const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
      if (event.ctrlKey || event.metaKey || event.shiftKey) {
        const { left, top } = cy.container().getBoundingClientRect();
        const around = { x: event.clientX - left, y: event.clientY - top };
        this.zoomBy(2 ** (-clamp(dy || dx, -25, 25) / 80), around);
        return;
      }
      // Scrolling stops when an end of the graph reaches the middle of the screen.
      const at = middle(cy.extent());
      const scroll = (from, by, low, high) =>
        clamp(from + by / cy.zoom(), Math.min(low, from), Math.max(high, from));
      const { x1, x2, y1, y2 } = sheet.bounds;
      this.lookAt({ x: scroll(at.x, dx, x1, x2), y: scroll(at.y, dy, y1, y2) });
    }

    /** A box, followed by the rest of the current match and its preview if it is part of that. */
    #subject(id) {
      const { boxes, classes, header } = this.sheet;
      const previewed = header.comparing ? [] : [...classes];
      const added = previewed.filter(([, names]) => names.includes("added")).map(([box]) => box);
      const ids = header.current.includes(id) ? [id, ...header.current, ...added] : [id];
      return ids.map((each) => boxes.get(each)).filter(Boolean);
    }

    #sees({ x1, x2, y1, y2 }) {
      const view = this.cy.extent();
      const [{ watching }, zoom] = [this.sheet.header, this.cy.zoom()];
      const left = view.x1 + this.#covered() / zoom;
      const right = view.x2 - (watching ? MINIMAP_ROOM / zoom : 0);
      const bottom = view.y2 - (watching ? RESULT_ROOM : 0);
      const inView = left <= x1 && x2 <= right && view.y1 <= y1 && y2 <= bottom;
      return inView && !this.#underMinimap({ x2, y2 });
    }

    /** By how many pixels a lower right corner reaches under the minimap, if it does. */
    #underMinimap({ x2, y2 }) {
      const { cy, minimap } = this;
      if (getComputedStyle(minimap).visibility === "hidden") return null;
      const x = x2 * cy.zoom() + cy.pan().x - minimap.offsetLeft;
      const y = y2 * cy.zoom() + cy.pan().y - minimap.offsetTop;
      return x > 0 && y > 0 ? { x, y } : null;
    }

    /** Slide an extent out from under the minimap, if there is room to its left or above. */
    #clearMinimap(extent) {
      const { cy } = this;
      const under = this.#underMinimap(extent);
      const room = (axis) => extent[`${axis}1`] * cy.zoom() + cy.pan()[axis];
      const axis = under && ["x", "y"].find((each) => under[each] + MINIMAP_GAP <= room(each));
      if (axis) cy.panBy({ x: 0, y: 0, [axis]: -under[axis] - MINIMAP_GAP });
    }

    /** Slide an extent out from under a note, as far as there is room to its left. */
    #clearNote({ x1, x2 }) {
      const { cy } = this;
      if (!note()) return;
      const [left, right] = [x1, x2].map((x) => x * cy.zoom() + cy.pan().x);
      const under = right + MARGIN - note().offsetLeft;
      cy.panBy({ x: -Math.max(0, Math.min(under, left - MARGIN / 2)), y: 0 });
    }

    /** Put a point in the middle of what the card leaves free. */
    #frame({ x, y }, zoom) {
      this.lookAt({ x: x - this.#covered() / 2 / zoom, y }, zoom);
    }

    #covered() {
      return this.sheet.header.watching ? Math.min(CARD_ROOM, this.cy.width() / 2) : 0;
    }

    #zoomToFit({ x1, x2, y1, y2 }) {
      const room = (pixels) => Math.max(pixels - 2 * MARGIN, MARGIN);
      return Math.min(room(this.cy.width() - this.#covered()) / (x2 - x1), room(this.cy.height()) / (y2 - y1));
    }
  };
})();
