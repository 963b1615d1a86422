// Runs an exported replay. It stands in for the server and for Dash, so the canvas is the page's.
(async () => {
  const PREVIEW_MS = 1100;
  const STEP_MS = 1300;
  const MS_PER_CHARACTER = 45; // time to read a note
  const root = document.documentElement;
  const byId = (id) => document.getElementById(id);
  root.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

  const packed = Uint8Array.from(atob(byId("film").textContent), (each) => each.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const film = await new Response(stream).json();
  const reel = new passlensReplay.Reel(film.frames);
  const panels = new passlensReplay.Panels(film);
  const end = film.points.length - 1;
  const state = { position: 0, previewing: false, playing: false, selected: null };
  let scene, timer;
  let shown = 0;

  passlensCanvas.fetchJson = async (route, values) =>
    route === "canvas/scene" ? scene : values.map((value) => [reel.labels.get(value.join(":")) ?? "", []]);
  document.addEventListener("passlens:tap", ({ detail }) => show({ selected: detail.node }, null));

  /** `reveal` is the box to bring on screen: null for none, or by default the frame's own. */
  function show(changes, reveal) {
    Object.assign(state, changes);
    state.previewing &&= state.position < end;
    state.playing &&= state.position < end;
    reel.windTo(2 * state.position + state.previewing);
    const box = reel.boxes.get(state.selected);
    const header = { scene: "replay", number: ++shown, labelled: shown };
    scene = { ...reel.whole(box?.id ?? null), ...header, ...(reveal !== undefined && { reveal }) };
    passlensCanvas.receive(header);
    panels.show({ ...state, box });
    byId("problem").textContent = "";
    const place = new URLSearchParams({ step: state.position, ...(box && { node: box.name }) });
    history.replaceState(null, "", state.position || box ? `#${place}` : location.href.split("#")[0]);
    clearTimeout(timer);
    const reading = film.points[state.position].note.length * MS_PER_CHARACTER;
    if (state.playing) timer = setTimeout(playOn, state.previewing ? PREVIEW_MS : STEP_MS + reading);
  }

  function playOn() {
    show(state.previewing ? { position: state.position + 1, previewing: false } : { previewing: true });
  }

  const within = (position) => Math.min(Math.max(position, 0), end);
  const jump = (position) => show({ position: within(position), previewing: false, playing: false });

  function openLink() {
    const asked = new URLSearchParams(location.hash.slice(1));
    const [step, name] = [asked.get("step") ?? "0", asked.get("node")];
    const position = within(/^\d+$/.test(step) ? Number(step) : 0);
    reel.windTo(2 * position);
    // An output shares its name with the tensor that it returns, so it comes last.
    const named = [...reel.boxes.values()].filter((box) => box.name === name);
    const box = named.find(({ category }) => category !== "output") ?? named[0];
    show({ position, previewing: false, playing: false, selected: box?.id ?? null }, box?.id);
    if (String(position) !== step) byId("problem").textContent = `There is no step ${step}; there are ${end}.`;
    else if (name && !box) byId("problem").textContent = `No node named "${name}" is drawn at step ${step}.`;
  }

  const actions = {
    ...window.passlens,
    start: () => jump(0),
    end: () => jump(end),
    back: () => jump(state.position - 1),
    step: () => jump(state.position + 1),
    jump: ({ number }) => jump(Number(number)),
    preview: () => show({ previewing: !state.previewing, playing: false }),
    play() {
      const again = state.position === end;
      show({ playing: !state.playing, ...(again ? { position: 0 } : !state.playing && { previewing: true }) });
    },
    theme: () => (root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark"),
  };
  const keys = {
    ArrowRight: "step", PageDown: "step", s: "step", ArrowLeft: "back", PageUp: "back", u: "back",
    Home: "start", End: "end", p: "preview", a: "play", m: "theme", f: "fit", c: "centre",
    "+": "zoomIn", "=": "zoomIn", "-": "zoomOut",
  };

  document.addEventListener("click", ({ target }) => {
    const control = target.closest("[data-action]")?.dataset;
    if (control) actions[control.action](control);
  });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    actions[keys[event.key]]();
  });
  byId("timeline").addEventListener("input", ({ target }) => jump(Number(target.value)));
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
  ReactDOM.createRoot(byId("mount")).render(graph);
  openLink();
  root.dataset.state = "idle";
})();
