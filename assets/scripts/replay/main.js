// Runs an exported replay. It stands in for the server and for Dash, so the canvas is the page's.

import { receive, view } from "../canvas/view.js";
import { closest, element, inputBox, listen, root } from "../dom.js";
import { FramePlayer } from "./frame-player.js";
import { Panels } from "./panels.js";

/** @import { Film, PlayState, SceneSource, Update } from "../types.js" */

const PREVIEW_MS = 1100;
const STEP_MS = 1300;
const MS_PER_CHARACTER = 45; // time to read a note
root.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

const packed = Uint8Array.from(atob(element("film").textContent), (each) => each.charCodeAt(0));
const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
/** @type {Film} */
const film = await new Response(stream).json();
const player = new FramePlayer(film.frames);
const panels = new Panels(film);
const end = film.points.length - 1;
/** @type {PlayState} */
const state = { position: 0, previewing: false, playing: false, selected: null };
/** @type {Update} */
let scene;
let timer = 0;
let shown = 0;

/** @type {SceneSource} */
const source = {
  whole: async () => scene,
  labels: async (values) => values.map((value) => [player.labels.get(value.join(":")) ?? "", []]),
};
listen("passlens:tap", ({ detail }) => show({ selected: detail.node }, null));

/** `reveal` is the box to bring on screen: null for none, or by default the frame's own.
 * @param {Partial<PlayState>} changes
 * @param {number | null} [reveal] */
function show(changes, reveal) {
  Object.assign(state, changes);
  state.previewing &&= state.position < end;
  state.playing &&= state.position < end;
  player.windTo(2 * state.position + Number(state.previewing));
  const box = player.boxes.get(state.selected ?? Number.NaN);
  const header = { scene: "replay", number: ++shown, labelled: shown };
  scene = { ...player.whole(box?.id ?? null), ...header, ...(reveal !== undefined && { reveal }) };
  receive(header, source);
  panels.show({ ...state, box });
  element("problem").textContent = "";
  const place = new URLSearchParams({
    step: String(state.position),
    ...(box && { node: box.name }),
  });
  history.replaceState(null, "", state.position || box ? `#${place}` : location.href.split("#")[0]);
  clearTimeout(timer);
  const reading = film.points[state.position].note.length * MS_PER_CHARACTER;
  if (state.playing) timer = setTimeout(playOn, state.previewing ? PREVIEW_MS : STEP_MS + reading);
}

function playOn() {
  show(
    state.previewing ? { position: state.position + 1, previewing: false } : { previewing: true },
  );
}

/** @param {number} position */
const within = (position) => Math.min(Math.max(position, 0), end);
/** @param {number} position */
const jump = (position) => show({ position: within(position), previewing: false, playing: false });

function openLink() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const [step, name] = [asked.get("step") ?? "0", asked.get("node")];
  const position = within(/^\d+$/.test(step) ? Number(step) : 0);
  player.windTo(2 * position);
  // An output shares its name with the tensor that it returns, so it comes last.
  const named = [...player.boxes.values()].filter((box) => box.name === name);
  const box = named.find(({ category }) => category !== "output") ?? named[0];
  show({ position, previewing: false, playing: false, selected: box?.id ?? null }, box?.id);
  if (String(position) !== step)
    element("problem").textContent = `There is no step ${step}; there are ${end}.`;
  else if (name && !box)
    element("problem").textContent = `No node named "${name}" is drawn at step ${step}.`;
}

/** @type {Record<string, (control: DOMStringMap) => unknown>} */
const actions = {
  zoomIn: view.zoomIn,
  zoomOut: view.zoomOut,
  fit: view.fit,
  centre: view.centre,
  start: () => jump(0),
  end: () => jump(end),
  back: () => jump(state.position - 1),
  step: () => jump(state.position + 1),
  jump: ({ number }) => jump(Number(number)),
  preview: () => show({ previewing: !state.previewing, playing: false }),
  play() {
    const again = state.position === end;
    show({
      playing: !state.playing,
      ...(again ? { position: 0 } : !state.playing && { previewing: true }),
    });
  },
  theme() {
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  },
};
/** @type {Record<string, string>} */
const keys = {
  ArrowRight: "step",
  PageDown: "step",
  s: "step",
  ArrowLeft: "back",
  PageUp: "back",
  u: "back",
  Home: "start",
  End: "end",
  p: "preview",
  a: "play",
  m: "theme",
  f: "fit",
  c: "centre",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
};

listen("click", ({ target }) => {
  const control = closest(target, "[data-action]")?.dataset;
  if (control?.action) actions[control.action](control);
});
listen("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  actions[keys[event.key]]({});
});
element("timeline").addEventListener("input", () => jump(Number(inputBox("timeline").value)));
window.addEventListener("hashchange", openLink);

const graph = React.createElement(dash_cytoscape.Cytoscape, {
  id: "graph",
  layout: { name: "preset", fit: false },
  autoRefreshLayout: false,
  autoungrabify: true,
  autounselectify: true,
  style: { position: "absolute", inset: 0 },
  setProps() {},
});
ReactDOM.createRoot(element("mount")).render(graph);
window.passlens = view;
openLink();
root.dataset.state = "idle";
