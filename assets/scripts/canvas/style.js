// Cytoscape's stylesheet, built from the variables in canvas.css.

import geometry from "../../geometry.json" with { type: "json" };
import { root } from "../dom.js";

/** @import { Stylesheet } from "cytoscape" */
/** @import { Halo, Palette, Stroke } from "../types.js" */

const { sans: SANS, mono: MONO } = geometry.fonts;
const OPS = [
  "layer",
  "activation",
  "pool",
  "normalization",
  "shape",
  "data",
  "quantization",
  "control",
  "other",
  "scope",
];
const HEATS = [0, 1, 2, 3, 4, 5].map((level) => `heat-${level}`);

/** The colours of the theme now in force, by name. */
export function readPalette() {
  const style = getComputedStyle(root);
  const names = [
    ...OPS,
    ...HEATS.flatMap((name) => [name, `on-${name}`]),
    "background",
    "panel",
    "outline",
    "text",
    "quiet",
    "link",
    "terminal",
    "on-accent",
    "match",
    "glow",
    "selected",
    "added",
    "removed",
    "title",
  ];
  return Object.fromEntries(
    names.map((name) => [name, style.getPropertyValue(`--canvas-${name}`).trim()]),
  );
}

/** @param {Palette} colour */
export function stylesheet(colour) {
  const ring = (/** @type {Stroke} */ { colour: name, style, width }) => ({
    "border-color": colour[name],
    "border-style": style,
    "border-width": width,
  });
  const halo = (/** @type {Halo} */ { colour: name, opacity, padding }) => ({
    "underlay-color": colour[name],
    "underlay-opacity": opacity,
    "underlay-padding": padding,
  });
  const stroke = (/** @type {string} */ name) => ({
    "line-color": colour[name],
    "target-arrow-color": colour[name],
  });
  const outline = (/** @type {{ ring?: Stroke, halo?: Halo }} */ look) => ({
    ...(look.ring && ring(look.ring)),
    ...(look.halo && halo(look.halo)),
  });
  const line = (/** @type {Stroke} */ { colour: name, style, width }) => ({
    ...stroke(name),
    width,
    ...(style && { "line-style": style }),
  });
  const { outlines, states, lines } = geometry;
  const fill = (/** @type {string} */ name) => ({ "background-color": colour[name] });
  const rules = [
    ["core", { "active-bg-opacity": 0 }],
    [
      "node",
      {
        width: "data(width)",
        height: "data(height)",
        label: "data(label)",
        shape: "round-rectangle",
        "text-valign": "center",
        "font-family": MONO,
        "font-size": 10,
        color: colour.text,
        "min-zoomed-font-size": 2.4,
        "overlay-opacity": 0,
      },
    ],
    [
      ".box",
      {
        ...fill("terminal"),
        "font-family": SANS,
        "font-size": 12,
        "text-margin-y": "data(lift)",
        "text-wrap": "ellipsis",
        "text-max-width": "data(width)",
      },
    ],
    ...OPS.map((name) => [`.${name}`, { ...fill(name), color: colour.title, "font-weight": 500 }]),
    ...HEATS.map((name) => [`.${name}`, { ...fill(name), color: colour[`on-${name}`] }]),
    [
      ".scope",
      {
        ghost: "yes",
        "ghost-offset-x": 4,
        "ghost-offset-y": 4,
        "ghost-opacity": 0.35,
      },
    ],
    [".constant", { ...fill("panel"), shape: "rectangle", "font-family": MONO, "font-size": 11 }],
    [".missing", { ...fill("panel"), color: colour.removed }],
    [
      ".tensor",
      {
        ...fill("panel"),
        shape: "cut-rectangle",
        "font-family": MONO,
        "font-size": 10,
        "text-margin-y": 0,
        "text-wrap": "wrap",
        "text-max-width": 400,
        "line-height": 1.25,
      },
    ],
    ...Object.entries(outlines).map(([name, look]) => [`.${name}`, outline(look)]),
    [
      ".lines",
      {
        ...fill("panel"),
        shape: "bottom-round-rectangle",
        "text-wrap": "wrap",
        "line-height": 1.4,
        "text-halign": "right",
        "text-margin-x": "data(inset)",
        events: "no",
        "z-index": 1,
      },
    ],
    [".stub", { ...fill("background"), ...ring(geometry.stub.ring), color: colour.selected }],

    ...Object.entries(states).map(([name, look]) => [`node.${name}`, outline(look)]),
    ["node.removed", { ...fill("panel"), color: colour.removed }],
    [
      "node.selected",
      {
        "outline-color": colour.selected,
        "outline-width": 3,
        "outline-offset": 3,
      },
    ],
    [
      ".tag",
      {
        ...fill("match"),
        color: colour["on-accent"],
        "font-weight": "bold",
        events: "no",
        "z-index": 2,
      },
    ],
    [".tag-heat, .tag-spared", { ...fill("panel"), ...outline(outlines.box), color: colour.text }],
    [".tag-inferring", fill("selected")],
    [".tag-fits", fill("added")],
    [".tag-fault, .tag-error, .tag-misfit", fill("removed")],

    [
      "edge",
      {
        ...line(lines.plain),
        "target-arrow-shape": "triangle",
        "arrow-scale": 0.75,
        "font-family": SANS,
        "font-size": 10,
        color: colour.quiet,
        "min-zoomed-font-size": 5,
        "text-background-color": colour.background,
        "text-background-opacity": 0.9,
        "text-background-padding": 1,
        "overlay-opacity": 0,
        "text-events": "yes",
        "text-wrap": "wrap",
        "curve-style": "bezier",
      },
    ],
    [
      ".routed",
      {
        "curve-style": "unbundled-bezier",
        "edge-distances": "node-position",
        "control-point-weights": "data(along)",
        "control-point-distances": "data(across)",
        "source-endpoint": "data(start)",
        "target-endpoint": "data(end)",
      },
    ],
    ["edge[labelAt = 'start']", { "source-label": "data(label)", "source-text-offset": 19 }],
    ["edge[labelAt = 'end']", { "target-label": "data(label)", "target-text-offset": 12 }],
    ["edge[label *= '\n']", { "source-text-margin-y": 4, "target-text-margin-y": -4 }],
    ["edge[label ^= '=']", { color: colour.selected, "font-weight": "bold" }],
    ...Object.entries(lines).map(([name, look]) => [`edge.${name}`, line(look)]),
    [".stroke-control", { "target-arrow-fill": "hollow" }],
  ];
  return /** @type {Stylesheet[]} */ (rules.map(([selector, style]) => ({ selector, style })));
}
