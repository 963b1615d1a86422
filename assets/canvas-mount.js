// Keeps in Cytoscape only the elements that are in or near the viewport.
(() => {
  const parts = (window.passlensCanvas ??= {});
  const MAX_IN_VIEW = 400;
  const SMALL_GRAPH = 150; // mounted whole
  const MAX_PASSING_LINKS = 300;
  const LINK_ROWS = 48; // a little more than the most that a link passes before it becomes stubs

  const { grown, contains } = parts.areas;

  parts.Mount = class {
    /** Whether so much is in view that plain boxes are painted instead. */
    distant = false;
    #mounted = new Map();
    #area = null;

    constructor(cy, shapes) {
      this.cy = cy;
      this.shapes = shapes;
    }

    /** After the camera has moved. */
    follow(sheet) {
      const view = this.cy.extent();
      const covered = this.distant || (this.#area && contains(this.#area, view));
      if (!covered || this.distant !== this.#isCrowded(sheet, view)) this.refresh(sheet);
    }

    /** After the sheet or the shapes have changed. */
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

    #isCrowded(sheet, view) {
      return sheet.boxesIn(view, MAX_IN_VIEW).length > MAX_IN_VIEW;
    }

    #definitions(sheet) {
      const small = sheet.boxes.size <= SMALL_GRAPH;
      const near = new Set(small ? sheet.boxes.keys() : sheet.boxesIn(this.#area).map((b) => b.id));
      for (const id of [...sheet.classes.keys()].slice(0, SMALL_GRAPH)) near.add(id);

      const boxes = new Set(near);
      const drawn = [];
      let passing = 0;
      const draw = (link) => {
        const local = near.has(link.target) && (link.far || near.has(link.source));
        const crowded = link.far && sheet.boxes.get(link.target).links.length > MAX_PASSING_LINKS;
        if ((!local || crowded) && passing++ >= MAX_PASSING_LINKS) return;
        drawn.push(parts.linkElements(sheet, link, { arriving: true }));
        boxes.add(link.target);
        if (!link.far) boxes.add(link.source);
      };
      for (const id of near) sheet.boxes.get(id).links.forEach(draw);
      for (const link of this.#linksFromAfar(sheet, near)) draw(link);
      for (const link of sheet.extraLinks) {
        drawn.push(parts.linkElements(sheet, link));
        boxes.add(link.source).add(link.target);
      }
      for (const id of boxes) {
        const [first] = sheet.farLinks.get(id) ?? [];
        if (first) drawn.push(parts.linkElements(sheet, first, { leaving: true }));
        drawn.push(parts.boxElements(sheet, sheet.boxes.get(id)));
      }
      const elements = drawn.flat();
      this.shapes.label(elements, sheet);
      return new Map(elements.map((element) => [element.data.id, element]));
    }

    /** The links that may cross the area although they end outside it. */
    *#linksFromAfar(sheet, near) {
      const area = this.#area;
      const [first, end] = sheet.rowRange(area);
      for (const row of sheet.rows.slice(Math.max(first - LINK_ROWS, 0), end + LINK_ROWS)) {
        for (const box of row.boxes) {
          for (const link of near.has(box.id) ? [] : box.links) {
            const source = link.far ? box : sheet.boxes.get(link.source);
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
            element.data(next.data).position(next.position).classes(next.classes);
          } else {
            going.merge(element);
          }
        }
        going.remove();
        cy.add([...wanted.values()].filter(({ data }) => cy.getElementById(data.id).empty()));
      });
      this.#mounted = texts;
    }
  };
})();
