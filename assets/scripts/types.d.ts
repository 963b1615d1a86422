// What the scripts pass to each other and get from Python. Only tsc reads this file.

export type Point = { x: number; y: number };
export type Area = { x1: number; x2: number; y1: number; y2: number };
export type Palette = Record<string, string>;
export type Columns<T> = { [Name in keyof T]: T[Name][] };

// The scene, as viewer/scene/wire.py sends it.
export type Spot = [row: number, x: number];
export type LinkEnds = { source: number; port: number; target: number; targetPort: number };
export type Link = LinkEnds & { stroke: string; spots: Spot[]; far: number };
export type SentBox = {
  id: number;
  row: number;
  x: number;
  width: number;
  height: number;
  name: string;
  op: string;
  title: string;
  category: string;
  lines: string[];
  inBody: number;
};
export type Box = SentBox & { links: Link[] };
export type SentRow = { key: number; height: number };
export type Row = SentRow & { y: number; boxes: Set<Box> };
export type Part = {
  boxes: Columns<SentBox>;
  links: Columns<Link>;
  rows: Columns<SentRow>;
  goneBoxes: number[];
  goneRows: number[];
};
export type Overlay = {
  classes: [number, string[]][];
  tags: [number, string[]][];
  links: Columns<Link>;
  addedLinks: number[][];
  removedLinks: number[][];
};
export type Header = {
  scene: string;
  number: number;
  layout: number;
  labelled: number;
  current: number[];
  reveal: number | null;
  selected: number | null;
  pinned?: number | null;
  heirs?: [number, number][];
  lastReveal?: [number: number, box: number] | null;
  alone?: boolean;
  comparing?: boolean;
  tensors?: boolean;
  watching?: boolean;
};
export type Update = Header & {
  part: Part;
  overlay: Overlay;
  matched: number[];
  unmatched: number[];
  counted?: [number, number][];
  /** Sent when it changes. Null gives boxes the colours of their categories again. */
  heat?: [box: number, level: number, text: string][] | null;
};
/** With no `part`, it only says that there is a new scene to fetch. */
export type Message = Pick<Header, "scene" | "number"> & Partial<Update>;
/** The server, or a replay's film. Null means that it did not answer. */
export type SceneSource = {
  whole(): Promise<Update | null>;
  labels(values: number[][]): Promise<[link: string, lines: string[]][] | null>;
};

// What Cytoscape is given.
export type Drawn = {
  group: "nodes" | "edges";
  data: {
    id: string;
    node?: number;
    port?: number;
    op?: string;
    label?: string;
    source?: string;
    span?: number;
    labelAt?: "start" | "end";
    [more: string]: unknown;
  };
  position?: Point;
  classes: string[];
};
export type End = { id: string; x: number; row: Row; height: number; shift: number };
export type Stroke = { colour: string; width: number; style?: string };
export type Halo = { colour: string; opacity: number; padding: number };

// The timeline.
export type Mark = { tone: string; text: string };
export type PassRun = [name: string, number: number];
export type Step = {
  pass: string;
  status: string;
  manual: boolean;
  round: number;
  count: number;
  where: string;
  reason: string;
  outer: PassRun[];
  low: number;
  high: number;
  marks?: Map<string, Mark>;
};
export type TimelineUpdate = {
  keep: number;
  added: [string, string, boolean, number, number, string, string, PassRun[]?][];
  marks: [step: number, topic: string, mark: Mark | null][];
  position: number;
  start: number;
};
export type ChartScale = {
  pen: CanvasRenderingContext2D;
  colours: Palette;
  x: (position: number) => number;
  pitch: number;
  width: number;
};
export type ChartView = ChartScale & { count: Point & { text: string; room: number } };

// As in viewer/server/events.py.
export type Reply = {
  serial: number;
  handled: number;
  queued: boolean;
  busy: boolean;
  running: boolean;
  checking: boolean;
  timeline: TimelineUpdate | null;
  link: string;
  updates: Record<string, object>;
  downloads: string[];
};

// A replay, as viewer/export/frames.py records it.
export type Frame = Pick<
  Update,
  "layout" | "overlay" | "current" | "reveal" | "part" | "matched" | "unmatched"
> & { afresh: boolean; labels?: [string, string][]; boxes?: Box[]; rows?: SentRow[] };
export type FilmPoint = {
  nodes: number;
  note: string;
  pass?: string;
  status?: string;
  effect?: string;
  where?: string;
  reason?: string;
  check?: [verdict: string, reason: string] | null;
};
export type Film = {
  frames: Frame[];
  points: FilmPoint[];
  passes: [name: string, about: string][];
};
export type PlayState = {
  position: number;
  previewing: boolean;
  playing: boolean;
  selected: number | null;
};

/** As in viewer/features/commands/table.py. */
export type Command = {
  action: string;
  label: string;
  about: string;
  text: string;
  keys: string[];
  menu?: string;
  group?: number;
  is_switch?: boolean;
};

declare global {
  interface DocumentEventMap {
    "passlens:tap": CustomEvent<{ node: number | null; port: number | null }>;
    "passlens:box": CustomEvent<{ action: string; box: number }>;
    "passlens:zoom": Event;
    "passlens:sent": CustomEvent<{ number: number; action: string }>;
    "passlens:reply": CustomEvent<Reply>;
    "passlens:updated": Event;
  }
  interface Window {
    passlens: typeof import("./canvas/view.js").view;
  }
  const dash_clientside: { set_props(id: string, props: object): void };
  const dash_cytoscape: { Cytoscape: unknown };
  const React: { createElement(component: unknown, props: object): unknown };
  const ReactDOM: { createRoot(place: Element): { render(content: unknown): void } };
}
