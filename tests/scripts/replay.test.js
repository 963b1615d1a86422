import assert from "node:assert/strict";
import { test } from "node:test";
import { FramePlayer } from "../../assets/scripts/replay/frame-player.js";
import { box, link, update } from "./scenes.js";

const frames = () => [
  update({
    boxes: [box(1, 0), box(2, 1), box(3, 2)],
    links: [link(1, 2), link(2, 3)],
    matched: [2],
    afresh: true,
  }),
  update({
    boxes: [box(3, 2)],
    links: [link(1, 3)],
    goneBoxes: [2],
    goneRows: [1],
    unmatched: [2],
  }),
];

test("a frame is given as a whole scene", () => {
  const player = new FramePlayer(frames());
  player.windTo(1);
  const { part, matched, overlay } = player.whole(3);
  assert.deepEqual(
    [part.boxes.id, part.links.source, part.rows.key, matched],
    [[1, 3], [1], [0, 2], []],
  );
  assert.deepEqual(overlay.classes, [[3, ["selected"]]]);
});

test("winding back gives what was there", () => {
  const player = new FramePlayer(frames());
  player.windTo(0);
  const first = player.whole(null);
  player.windTo(1);
  player.windTo(0);
  assert.deepEqual(player.whole(null), first);
});

test("a link that is sent alone replaces one, but not in earlier frames", () => {
  const player = new FramePlayer([frames()[0], update({ links: [link(1, 3)] })]);
  player.windTo(1);
  assert.deepEqual(player.whole(null).part.links.source, [1, 1]);
  player.windTo(0);
  assert.deepEqual(player.whole(null).part.links.source, [1, 2]);
});
