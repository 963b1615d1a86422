// Joins the parts of the picture to each other and to the user.
(() => {
  const parts = (window.passlensCanvas ??= {});
  const ZOOM_STEP = 1.3;
  const TAP_RADIUS = 8;
  const READY_POLL_MS = 10;

  class Picture {
    #frameAsked = false;
    #minimapStale = false;
    #jumps = 0;
    #lastTapped = [];

    constructor(cy) {
      this.cy = cy;
      this.root = cy.container().closest(".canvas");
      this.camera = new parts.Camera(cy, this.root.querySelector(".canvas-minimap"));
      const shapes = new parts.Shapes(() => this.mount.refresh(this.sheet));
      this.mount = new parts.Mount(cy, shapes);
      this.minimap = new parts.Minimap(this.root.querySelector(".canvas-minimap"), this.camera);
      this.feed = new parts.Feed((...sheets) => this.#show(...sheets));
      this.#applyTheme();
      this.#listen();
    }

    get sheet() {
      return this.feed.sheet;
    }

    #listen() {
      const { cy, root } = this;
      // The component would tell Dash of every pan and hover, which nothing here listens to.
      cy.off("viewport tap mouseover mouseout");
      cy.on("viewport", () => this.#askFrame());
      cy.on("tap", (event) => this.sheet && this.#tap(event));
      cy.on("mouseover mouseout", "node, edge", ({ type, target }) => {
        root.classList.toggle("pointing", type === "mouseover");
        cy.container().title = (type === "mouseover" && target.data("name")) || "";
      });
      cy.container().addEventListener("dblclick", () => {
        const [first, second] = this.#lastTapped;
        if (first !== null && first === second) window.passlensPage?.send("switch-box", first);
      });
      const onWheel = (event) => {
        event.preventDefault();
        event.stopPropagation();
        if (this.sheet) this.camera.wheel(event);
      };
      root.addEventListener("wheel", onWheel, { capture: true, passive: false });
      new ResizeObserver(() => {
        cy.resize();
        this.#askFrame({ minimap: true });
      }).observe(root);
      const themes = new MutationObserver(() => this.#applyTheme());
      themes.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    }

    #applyTheme() {
      this.colour = parts.readPalette();
      this.cy.style(parts.stylesheet(this.colour));
      this.#askFrame({ minimap: true });
    }

    #show(sheet, former) {
      const { camera } = this;
      const { scene, layout, reveal, number, alone } = sheet.header;
      camera.sheet = sheet;
      if (former?.header.scene !== scene) {
        this.mount.clear();
        this.cy.resize();
        camera.open();
      } else if (alone) {
        if (former !== sheet) camera.open();
      } else {
        if (former.header.layout !== layout) camera.carryOver(former);
        camera.reveal(reveal);
      }
      this.mount.refresh(sheet);
      this.root.dataset.message = number;
      this.#askFrame({ minimap: true });
    }

    #askFrame({ minimap = false } = {}) {
      this.#minimapStale ||= minimap;
      if (this.#frameAsked) return;
      this.#frameAsked = true;
      requestAnimationFrame(() => {
        this.#frameAsked = false;
        if (this.sheet) this.#drawFrame();
      });
    }

    #drawFrame() {
      const { sheet, colour } = this;
      const view = this.cy.extent();
      this.mount.follow(sheet);
      const distant = this.root.querySelector(".canvas-distant");
      distant.hidden = !this.mount.distant;
      if (this.mount.distant) parts.paintDistant(distant, sheet, view, colour);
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

    #tap({ target, position }) {
      const { cy, sheet } = this;
      let { node = null, jumps } = target === cy ? {} : target.data();
      if (jumps) {
        node = jumps[this.#jumps++ % jumps.length];
        this.camera.centreOn(node);
      } else if (this.mount.distant && position) {
        const [{ x, y }, reach] = [position, TAP_RADIUS / cy.zoom()];
        const around = { x1: x - reach, x2: x + reach, y1: y - reach, y2: y + reach };
        node = sheet.nearest(position, sheet.boxesIn(around))?.id ?? null;
        this.camera.approach(node);
      }
      const onBox = target !== cy && target.hasClass("box");
      this.#lastTapped = [onBox ? node : null, this.#lastTapped[0]];
      // What a preview would add is not in the graph, so there is nothing to inspect.
      if (!sheet.header.comparing && sheet.classes.get(node)?.includes("added")) return;
      const carriesData = target !== cy && target.is("edge.stroke-data, edge.stroke-loop, edge.stroke-body");
      const value = sheet.valueIn(node) ?? sheet.carried(node, carriesData ? target.data("port") : null);
      if (parts.Sheet.isNoNode(value.node)) return void window.passlensPage?.send("pick-box", node);
      document.dispatchEvent(new CustomEvent("passlens:tap", { detail: value }));
    }
  }

  let picture = null;
  let adopted = null;

  async function adopt() {
    for (;;) {
      const cy = parts.adoptCytoscape(document.getElementById("graph"));
      if (cy) return void (picture = new Picture(cy));
      await new Promise((resolve) => setTimeout(resolve, READY_POLL_MS));
    }
  }

  /** Messages wait, in order, until Cytoscape is ready. */
  parts.receive = async function (message) {
    await (adopted ??= adopt());
    picture.feed.receive(message);
  };

  const withCamera = (action) => (given) => void (picture?.sheet && action(picture.camera, given));
  Object.assign((window.passlens ??= {}), {
    zoomIn: withCamera((camera) => camera.zoomBy(ZOOM_STEP)),
    zoomOut: withCamera((camera) => camera.zoomBy(1 / ZOOM_STEP)),
    magnify: withCamera((camera, scale) => camera.magnify(scale)),
    extent: () => picture?.cy.extent(),
    /** The nodes that touch an area of the window. */
    nodesIn({ x1, x2, y1, y2 }) {
      if (!picture?.sheet) return [];
      const { cy, sheet } = picture;
      const { left, top } = cy.container().getBoundingClientRect();
      const x = (at) => (at - left - cy.pan().x) / cy.zoom();
      const y = (at) => (at - top - cy.pan().y) / cy.zoom();
      const boxes = sheet.boxesIn({ x1: x(x1), x2: x(x2), y1: y(y1), y2: y(y2) }).filter((box) => {
        const middle = sheet.centre(box).y;
        return middle + box.height / 2 >= y(y1) && middle - box.height / 2 <= y(y2);
      });
      return [...new Set(boxes.map(({ id }) => sheet.valueIn(id)?.node ?? id))]
        .filter((id) => !parts.Sheet.isNoNode(id));
    },
    fit: withCamera((camera) => camera.fit()),
    centre: withCamera((camera) => {
      const { selected, current } = camera.sheet.header;
      camera.approach(selected ?? current[0]);
    }),
  });
})();
