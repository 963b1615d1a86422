// Cytoscape's stylesheet, built from the variables in canvas.css.
(() => {
  const parts = (window.passlensCanvas ??= {});
  const SANS = "system-ui, Segoe UI, Helvetica Neue, Arial, sans-serif";
  const MONO = "ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace";
  const OPS = [
    "layer", "activation", "pool", "normalization", "shape", "data", "quantization", "control",
    "other", "scope",
  ];

  /** The colours of the theme now in force, by name. */
  parts.readPalette = function () {
    const style = getComputedStyle(document.documentElement);
    const names = [
      ...OPS, "background", "panel", "outline", "text", "quiet", "link", "terminal", "on-accent",
      "match", "glow", "selected", "added", "removed", "title",
    ];
    return Object.fromEntries(
      names.map((name) => [name, style.getPropertyValue(`--canvas-${name}`).trim()]),
    );
  };

  parts.stylesheet = function (colour) {
    const ring = (name, style, width = 2.5) =>
      ({ "border-color": colour[name], "border-style": style, "border-width": width });
    const halo = (name, opacity, padding) => ({
      "underlay-color": colour[name], "underlay-opacity": opacity, "underlay-padding": padding,
    });
    const stroke = (name) => ({ "line-color": colour[name], "target-arrow-color": colour[name] });
    const fill = (name) => ({ "background-color": colour[name] });
    const rules = [
      ["core", { "active-bg-opacity": 0 }],
      ["node", {
        width: "data(width)", height: "data(height)", label: "data(label)",
        shape: "round-rectangle", "text-valign": "center", "font-family": MONO, "font-size": 10,
        color: colour.text, "min-zoomed-font-size": 2.4, "overlay-opacity": 0,
      }],
      [".box", {
        ...fill("terminal"), ...ring("outline", "solid", 1), "font-family": SANS, "font-size": 12,
        "text-margin-y": "data(lift)", "text-wrap": "ellipsis", "text-max-width": "data(width)",
      }],
      ...OPS.map((name) => [`.${name}`, { ...fill(name), color: colour.title, "font-weight": 500 }]),
      [".scope", {
        ghost: "yes", "ghost-offset-x": 4, "ghost-offset-y": 4, "ghost-opacity": 0.35,
      }],
      [".input", ring("outline", "solid", 1.5)],
      [".output", ring("outline", "double", 4)],
      [".constant", { ...fill("panel"), shape: "rectangle", "font-family": MONO, "font-size": 11 }],
      [".missing", { ...fill("panel"), ...ring("removed", "dotted"), color: colour.removed }],
      [".tensor", {
        ...fill("panel"), ...ring("link", "solid", 1), shape: "cut-rectangle", "font-family": MONO,
        "font-size": 10, "text-margin-y": 0, "text-wrap": "wrap", "text-max-width": 400,
        "line-height": 1.25,
      }],
      [".in-body", halo("control", 0.22, 9)],
      [".lines", {
        ...fill("panel"), shape: "bottom-round-rectangle", "text-wrap": "wrap", "line-height": 1.4,
        "text-halign": "right", "text-margin-x": "data(inset)", events: "no", "z-index": 1,
      }],
      [".stub", { ...fill("background"), ...ring("link", "dashed", 1), color: colour.selected }],

      ["node.match", { ...ring("match", "solid", 2), ...halo("glow", 0.3, 4) }],
      ["node.current", { ...ring("match", "solid", 3), ...halo("glow", 0.5, 7) }],
      ["node.marked, node.changed", ring("match", "double", 4)],
      ["node.fits", ring("added", "solid")],
      ["node.inferring", { ...ring("selected", "solid", 3), ...halo("selected", 0.25, 7) }],
      ["node.fault, node.error, node.misfit", { ...ring("removed", "double", 5) }],
      ["node.removed", {
        ...fill("panel"), ...ring("removed", "dashed"), ...halo("removed", 0.14, 6),
        color: colour.removed,
      }],
      ["node.added", { ...ring("added", "solid", 3), ...halo("added", 0.3, 6) }],
      ["node.walked", halo("selected", 0.35, 10)],
      ["node.selected", {
        "outline-color": colour.selected, "outline-width": 3, "outline-offset": 3,
      }],
      [".tag", {
        ...fill("match"), color: colour["on-accent"], "font-weight": "bold", events: "no",
        "z-index": 2,
      }],
      [".tag-inferring", fill("selected")],
      [".tag-fits", fill("added")],
      [".tag-fault, .tag-error, .tag-misfit", fill("removed")],

      ["edge", {
        ...stroke("link"), width: 1.2, "target-arrow-shape": "triangle", "arrow-scale": 0.75,
        "font-family": SANS, "font-size": 10, color: colour.quiet, "min-zoomed-font-size": 5,
        "text-background-color": colour.background, "text-background-opacity": 0.9,
        "text-background-padding": 1, "overlay-opacity": 0, "text-events": "yes",
        "curve-style": "bezier",
      }],
      [".routed", {
        "curve-style": "unbundled-bezier", "edge-distances": "node-position",
        "control-point-weights": "data(along)", "control-point-distances": "data(across)",
        "source-endpoint": "data(start)", "target-endpoint": "data(end)",
      }],
      // All of a box's outputs leave from one point, so only the first is labelled there.
      ["edge[label][port = 0]", { "source-label": "data(label)", "source-text-offset": 19 }],
      ["edge[label][port > 0]", { "target-label": "data(label)", "target-text-offset": 12 }],
      ["edge[label ^= '=']", { color: colour.selected, "font-weight": "bold" }],
      [".stroke-control", { "line-style": "dashed", "target-arrow-fill": "hollow" }],
      [".stroke-body", { ...stroke("control"), "line-style": "dotted", width: 2 }],
      [".beside-selected", { ...stroke("selected"), width: 2 }],
      ["edge.removed", { ...stroke("removed"), "line-style": "dashed", width: 1.6 }],
      ["edge.added", { ...stroke("added"), width: 2.6 }],
    ];
    return rules.map(([selector, style]) => ({ selector, style }));
  };
})();
