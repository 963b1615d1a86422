// Keeps in Cytoscape only the elements that are in or near the viewport.

import geometry from "../../geometry.json" with { type: "json" };
import { required } from "../required.js";
import { contains, grown } from "./areas.js";
import { boxElements, linkElements } from "./elements.js";

/** @import { Core } from "cytoscape" */
/** @import { Area, Drawn, Link } from "../types.js" */
/** @import { Sheet } from "./sheet.js" */
/** @import { ShapeLabels } from "./shape-labels.js" */

const MAX_IN_VIEW = 400;
const SMALL_GRAPH = 150; // mounted whole
const MAX_PASSING_LINKS = 300;
const LINK_ROWS = geometry.link.mostRowsPassed + 8; // a little more than the most that a link passes before it becomes stubs

export class Mount {
  /** Whether so much is in view that plain boxes are painted instead. */
  distant = false;
  /** @type {Map<string, string>} */
  #mounted = new Map();
  #area = { x1: 0, x2: 0, y1: 0, y2: 0 };

  /**
   * @param {Core} cy
   * @param {ShapeLabels} shapes
   */
  constructor(cy, shapes) {
    this.cy = cy;
    this.shapes = shapes;
  }

  /**
   * After the camera has moved.
   * @param {Sheet} sheet
   */
  follow(sheet) {
    const view = this.cy.extent();
    const covered = this.distant || contains(this.#area, view);
    if (!covered || this.distant !== this.#isCrowded(sheet, view)) this.refresh(sheet);
  }

  /**
   * After the sheet or the shapes have changed.
   * @param {Sheet} sheet
   */
  refresh(sheet) {
    const view = this.cy.extent();
    this.distant = this.#isCrowded(sheet, view);
    const roomy = sheet.boxesIn(grown(view, 0.5), MAX_IN_VIEW).length <= MAX_IN_VIEW;
    this.#area = grown(view, roomy ? 0.5 : 0.1);
    this.#replace(this.distant ? new Map() : this.#definitions(sheet));
  }

  clear() {
    this.#replace(new Map());
  }

  /**
   * @param {Sheet} sheet
   * @param {Area} view
   */
  #isCrowded(sheet, view) {
    return sheet.boxesIn(view, MAX_IN_VIEW).length > MAX_IN_VIEW;
  }

  /** @param {Sheet} sheet */
  #definitions(sheet) {
    const small = sheet.boxes.size <= SMALL_GRAPH;
    const near = new Set(small ? sheet.boxes.keys() : sheet.boxesIn(this.#area).map((b) => b.id));
    for (const id of [...sheet.classes.keys()].slice(0, SMALL_GRAPH)) near.add(id);

    const boxes = new Set(near);
    /** @type {Drawn[][]} */
    const drawn = [];
    let passing = 0;
    const draw = (/** @type {Link} */ link) => {
      const local = near.has(link.target) && (link.far || near.has(link.source));
      const crowded = link.far && sheet.box(link.target).links.length > MAX_PASSING_LINKS;
      if ((!local || crowded) && passing++ >= MAX_PASSING_LINKS) return;
      drawn.push(linkElements(sheet, link, { arriving: true }));
      boxes.add(link.target);
      if (!link.far) boxes.add(link.source);
    };
    for (const id of near) sheet.box(id).links.forEach(draw);
    for (const link of this.#linksFromAfar(sheet, near)) draw(link);
    for (const link of sheet.extraLinks) {
      drawn.push(linkElements(sheet, link));
      boxes.add(link.source).add(link.target);
    }
    for (const id of boxes) {
      const [first] = sheet.farLinks.get(id) ?? [];
      if (first) drawn.push(linkElements(sheet, first, { leaving: true }));
      drawn.push(boxElements(sheet, sheet.box(id)));
    }
    const elements = drawn.flat();
    this.shapes.label(elements, sheet);
    return new Map(elements.map((element) => [element.data.id, element]));
  }

  /**
   * The links that may cross the area although they end outside it.
   * @param {Sheet} sheet
   * @param {Set<number>} near
   */
  *#linksFromAfar(sheet, near) {
    const area = this.#area;
    const [first, end] = sheet.rowRange(area);
    for (const row of sheet.rows.slice(Math.max(first - LINK_ROWS, 0), end + LINK_ROWS)) {
      for (const box of row.boxes) {
        for (const link of near.has(box.id) ? [] : box.links) {
          const source = link.far ? box : sheet.box(link.source);
          const spots = link.far ? link.spots.slice(1) : link.spots;
          const xs = [source.x, box.x, ...spots.map(([, x]) => x)];
          const ys = [sheet.centre(source).y, row.y];
          const across = Math.min(...xs) <= area.x2 && Math.max(...xs) >= area.x1;
          const along = Math.min(...ys) <= area.y2 && Math.max(...ys) >= area.y1;
          if (near.has(source.id) || (across && along)) yield link;
        }
      }
    }
  }

  /** @param {Map<string, Drawn>} wanted */
  #replace(wanted) {
    const { cy } = this;
    const texts = new Map([...wanted].map(([id, element]) => [id, JSON.stringify(element)]));
    const stale = [...this.#mounted].filter(([id, text]) => texts.get(id) !== text);
    cy.batch(() => {
      const going = cy.collection();
      for (const [id] of stale) {
        const [element, next] = [cy.getElementById(id), wanted.get(id)];
        if (next?.group === "nodes") {
          if (!next.data.op) element.removeData("op");
          element.data(next.data);
          element.position(required(next.position)).classes(next.classes);
        } else {
          going.merge(element);
        }
      }
      going.remove();
      cy.add([...wanted.values()].filter(({ data }) => cy.getElementById(data.id).empty()));
    });
    this.#mounted = texts;
  }
}
