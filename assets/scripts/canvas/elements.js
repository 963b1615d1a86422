// Turns boxes and links into Cytoscape's element definitions.

import geometry from "../../geometry.json" with { type: "json" };
import { counted } from "../wording.js";
import { linkId } from "./sheet.js";

/** @import { Box, Drawn, End, Link, Point, Row, Spot } from "../types.js" */
/** @import { Sheet } from "./sheet.js" */

const { box: BOX, stub: STUB, tag: TAG, link: LINK, characterWidth } = geometry;
const SIGNS = new Map(Object.entries(TAG.signs));

/** @param {string} tag */
const signed = (tag) => (SIGNS.has(tag) ? `${SIGNS.get(tag)} ${tag}` : tag);
/** @type {(data: Drawn['data'], position: Point, classes: string[]) => Drawn} */
const node = (data, position, classes) => ({ group: "nodes", data, position, classes });
/**
 * @param {string} text
 * @param {number} length
 */
const cutEnd = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
/**
 * @param {string} text
 * @param {number} length
 */
const cutStart = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);

/**
 * A box is one node, with its lines and its tag as further nodes that ignore the pointer.
 * @param {Sheet} sheet
 * @param {Box} box
 */
export function boxElements(sheet, box) {
  const { x, y } = sheet.centre(box);
  const { width, height } = box;
  const states = new Set(sheet.classes.get(box.id));
  if (sheet.matched.has(box.id)) states.add("match");
  const sign = states.has("removed") ? "− " : states.has("added") ? "+ " : "";
  const data = {
    id: String(box.id),
    node: box.id,
    name: box.name,
    label: sign + box.title,
    width,
    height,
    lift: (BOX.titleHeight - height) / 2,
    ...(box.op && { op: box.op }),
  };
  const look = ["box", box.category, ...(box.inBody ? ["in-body"] : []), ...states];
  const heat = sheet.heatOf(box);
  const elements = [node(data, { x, y }, heat ? [...look, heat] : look)];

  if (box.lines.length) {
    const room = Math.floor((width - BOX.textMargin) / characterWidth);
    const label = box.lines.map((line) => cutEnd(line, room)).join("\n");
    const size = { width: width - 3, height: height - BOX.titleHeight - 1.5, inset: 10 - width };
    const position = { x, y: y + BOX.titleHeight / 2 - 0.75 };
    elements.push(node({ id: `lines ${box.id}`, label, ...size }, position, ["lines"]));
  }
  const count = sheet.counts.get(box.id);
  if (count) {
    const label = counted(count, "match", "matches");
    const size = { width: label.length * characterWidth + TAG.padding, height: 14 };
    const position = { x: x + (width - size.width) / 2 - 4, y: y + BOX.titleHeight / 2 - 1 };
    elements.push(node({ id: `count ${box.id}`, label, ...size }, position, ["tag"]));
  }
  const reading = sheet.heat?.get(box.id)?.text;
  const tags = [...(reading ? [reading] : []), ...(sheet.tags.get(box.id) ?? [])];
  if (tags.length) {
    const label = cutEnd(tags.map(signed).join(" · "), TAG.characters);
    const size = { width: label.length * characterWidth + TAG.padding, height: TAG.height };
    // It keeps clear of the arrow that arrives at the middle of the top edge.
    const left = Math.max(x + TAG.clearance, x + width / 2 + TAG.overhang - size.width);
    const position = { x: left + size.width / 2, y: y - height / 2 - TAG.lift };
    const tints = [...states].map((state) => `tag-${state}`);
    if (reading) tints.push("tag-heat");
    elements.push(node({ id: `tag ${box.id}`, label, ...size }, position, ["tag", ...tints]));
  }
  return elements;
}

/**
 * A link is one edge, or two stubs that each have a short edge.
 * @param {Sheet} sheet
 * @param {Link} link
 * @param {{ leaving?: boolean, arriving?: boolean }} wanted
 */
export function linkElements(sheet, link, wanted = { leaving: true, arriving: true }) {
  const [source, target] = [link.source, link.target].map((id) => sheet.box(id));
  const id = linkId(link);
  const classes = [`stroke-${link.stroke}`];
  if (sheet.removedLinks.has(id)) classes.push("removed");
  if (sheet.addedLinks.has(id)) classes.push("added");
  if ([link.source, link.target].some((end) => end === sheet.header.selected))
    classes.push("beside-selected");
  const data = { node: link.source, port: link.port };
  const [from, to] = [endOf(sheet, source), endOf(sheet, target)];
  to.shift = arrivalShift(sheet, link, target);

  if (!link.far) {
    const passed = link.spots.filter(([key]) => sheet.hasRow(key));
    const lanes = passed.map(([key, x]) => ({ x, row: sheet.row(key) }));
    return [edge({ id, ...data }, from, to, lanes, classes)];
  }
  const elements = [];
  if (wanted.leaving) {
    const readers = [
      ...new Set([...(sheet.farLinks.get(link.source) ?? []), link].map((each) => each.target)),
    ];
    const text = readers.length > 1 ? `${readers.length} readers` : target.title;
    const arrow = target.row > source.row ? "↓" : "↑";
    const [stub, end] = stubAt(sheet, `from ${source.id}`, link.spots[0], arrow, text, readers);
    elements.push(stub, edge({ id: `leaving ${source.id}`, ...data }, from, end, [], classes));
  }
  if (wanted.arriving) {
    const arrow = target.row > source.row ? "↑" : "↓";
    const [stub, end] = stubAt(sheet, `to ${id}`, link.spots[1], arrow, source.name, [source.id]);
    elements.push(stub, edge({ id, ...data }, end, to, [], classes));
  }
  return elements;
}

/**
 * @param {Sheet} sheet
 * @param {Box} box
 */
function endOf(sheet, box) {
  return { id: String(box.id), x: box.x, row: sheet.row(box.row), height: box.height, shift: 0 };
}

/**
 * @param {Sheet} sheet
 * @param {string} id
 * @param {Spot} spot
 * @param {string} arrow
 * @param {string} text
 * @param {number[]} jumps
 * @returns {[Drawn, End]}
 */
function stubAt(sheet, id, [key, x], arrow, text, jumps) {
  const row = sheet.rowNear(key);
  const label = `${arrow} ${cutStart(text, STUB.characters)}`;
  const data = { id, label, jumps, width: STUB.width, height: STUB.height };
  return [node(data, { x, y: row.y }, ["stub"]), { id, x, row, height: STUB.height, shift: 0 }];
}

/**
 * Links arrive side by side, in the order in which they come, so that they do not cross.
 * @param {Sheet} sheet
 * @param {Link} link
 * @param {Box} target
 */
function arrivalShift(sheet, link, target) {
  const comesFrom = (/** @type {Link} */ each) =>
    each.spots.at(-1)?.[1] ?? sheet.box(each.source).x;
  const reach = target.width / 2 - LINK.cornerRoom;
  const twins =
    target.links.length <= LINK.mostSpread
      ? target.links.filter((k) => k.source === link.source)
      : [];
  const apart = twins.includes(link) ? twins.indexOf(link) - (twins.length - 1) / 2 : 0;
  return (
    reach * Math.tanh((comesFrom(link) - target.x) / LINK.spreadDistance) + LINK.twinGap * apart
  );
}

/**
 * Cytoscape wants control points as distances along and across the line between the centres.
 * @param {Drawn["data"]} data
 * @param {End} from
 * @param {End} to
 * @param {{ x: number, row: Row }[]} lanes
 * @param {string[]} classes
 * @returns {Drawn}
 */
function edge(data, from, to, lanes, classes) {
  const down = to.row.y > from.row.y ? 1 : -1;
  const endX = to.x + to.shift;
  const lead = down > 0 ? LINK.lead : LINK.climbingLead;
  const points = [{ x: from.x, y: from.row.y + from.row.height / 2 + lead }];
  for (const { x, row } of lanes) {
    const reach = down * (row.height / 2 + LINK.laneOverhang);
    points.push({ x, y: row.y - reach }, { x, y: row.y + reach });
  }
  points.push({ x: endX, y: to.row.y - to.row.height / 2 - lead - LINK.arrowRoom });

  const [dx, dy] = [to.x - from.x, to.row.y - from.row.y];
  const length = Math.hypot(dx, dy) || 1;
  const offsets = points.map(({ x, y }) => [x - from.x, y - from.row.y]);
  const course = {
    source: from.id,
    target: to.id,
    along: offsets.map(([x, y]) => (x * dx + y * dy) / length ** 2),
    across: offsets.map(([x, y]) => (y * dx - x * dy) / length),
    start: `0px ${from.height / 2}px`,
    end: `${to.shift.toFixed(1)}px ${-to.height / 2 - 1}px`,
    span: Math.abs(dx) + 4 * Math.abs(dy),
  };
  const shape = from.id === to.id ? "self" : "routed";
  return { group: "edges", data: { ...data, ...course }, classes: [...classes, shape] };
}
