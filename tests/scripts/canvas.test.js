import assert from "node:assert/strict";
import { test } from "node:test";
import { boxElements, linkElements } from "../../assets/scripts/canvas/elements.js";
import { Feed } from "../../assets/scripts/canvas/feed.js";
import { Sheet } from "../../assets/scripts/canvas/sheet.js";
import { neighbour } from "../../assets/scripts/canvas/walking.js";
import { box, link, update } from "./scenes.js";

function sheetOf(...messages) {
  const sheet = new Sheet();
  for (const message of messages) sheet.apply(update(message));
  return sheet;
}
const chain = { boxes: [box(1, 0), box(2, 1), box(3, 2)], links: [link(1, 2), link(2, 3)] };
const heights = (sheet) => [1, 3].map((id) => sheet.centre(sheet.box(id)).y);

test("rows below close up when a row goes", () => {
  assert.deepEqual(heights(sheetOf(chain)), [13, 153]);
  assert.deepEqual(heights(sheetOf(chain, { goneBoxes: [2], goneRows: [1] })), [13, 83]);
});

test("a row added above the first pushes nothing down", () => {
  const sheet = sheetOf(chain, { boxes: [box(4, -1)] });
  assert.deepEqual(heights(sheet), [13, 153]);
  assert.equal(sheet.bounds.y1, -70);
});

test("only the boxes that touch an area are in it", () => {
  const sheet = sheetOf(chain, { boxes: [box(4, 1, 500)] });
  assert.deepEqual(
    sheet.boxesIn({ x1: -5, x2: 5, y1: 80, y2: 90 }).map(({ id }) => id),
    [2],
  );
});

test("a folded box's port names a node within it", () => {
  const sheet = sheetOf({ boxes: [box(2 ** 40, 0, 0, { category: "scope" })] });
  assert.deepEqual(sheet.carried(2 ** 40, 7 * 2 ** 20 + 1), { node: 7, port: 1 });
});

test("two links from one box arrive side by side", () => {
  const sheet = sheetOf({ boxes: chain.boxes, links: [link(1, 2), link(1, 2, { targetPort: 1 })] });
  const ends = sheet.box(2).links.map((each) => linkElements(sheet, each)[0].data.end);
  assert.deepEqual(ends, ["-6.0px -14px", "6.0px -14px"]);
});

test("a far link is two stubs, each of which leads to the other end", () => {
  const far = link(1, 3, {
    far: 1,
    spots: [
      [1, -200],
      [1, 200],
    ],
  });
  const sheet = sheetOf({ boxes: chain.boxes, links: [far] });
  const stubs = linkElements(sheet, sheet.box(3).links[0]).filter(({ group }) => group === "nodes");
  assert.deepEqual(
    stubs.map(({ data }) => [data.label, data.jumps]),
    [
      ["↓ Relu", [3]],
      ["↑ n1", [1]],
    ],
  );
});

test("a line is cut to the width of its box", () => {
  const sheet = sheetOf({ boxes: [box(1, 0, 0, { lines: ["W 1024×1024×3×3"] })] });
  assert.equal(boxElements(sheet, sheet.box(1))[1].data.label, "W 1024×10…");
});

async function fed(numbers, served) {
  const seen = [];
  const whole = async () => served && update({ ...chain, number: served, lastReveal: [3, 2] });
  const feed = new Feed({ whole }, ({ header }) => seen.push([header.number, header.reveal]));
  await feed.receive(update({ ...chain, lastReveal: null, reveal: null }));
  for (const number of numbers) await feed.receive(update({ number, reveal: null }));
  return seen.slice(1);
}

test("a repeated message is passed over", async () => {
  assert.deepEqual(await fed([2, 2, 3]), [
    [2, null],
    [3, null],
  ]);
});

test("after a gap the whole scene is fetched, and a missed wish to see a box holds", async () => {
  assert.deepEqual(await fed([4], 4), [[4, 2]]);
});

test("the picture stays if the server does not answer", async () => {
  assert.deepEqual(await fed([4, 2], null), [[2, null]]);
});

test("a link into a box that is not sent replaces the one into its port", () => {
  const both = { boxes: [box(3, 2)], links: [link(1, 3), link(2, 3, { targetPort: 1, far: 1 })] };
  const sheet = sheetOf(chain, both, { links: [link(1, 3, { targetPort: 1 })] });
  assert.deepEqual(
    sheet.box(3).links.map(({ source }) => source),
    [1, 1],
  );
  assert.equal(sheet.farLinks.get(2).size, 0);
});

test("arrows follow links to the nearest box, and stay in a row sideways", () => {
  const sheet = sheetOf({
    boxes: [box(1, 0, 90), box(2, 1, -200), box(3, 1, 100), box(4, 1, 300), box(5, 2, 300)],
    links: [link(1, 2), link(1, 3), link(3, 5)],
  });
  const from = (id, way) => neighbour(sheet, sheet.box(id), way)?.id;
  assert.deepEqual(
    [from(1, "down"), from(5, "up"), from(4, "left"), from(2, "right")],
    [3, 3, 3, 3],
  );
  assert.deepEqual(
    [from(1, "up"), from(4, "down"), from(4, "right")],
    [undefined, undefined, undefined],
  );
});
