import assert from "node:assert/strict";
import { test } from "node:test";
import { Chart } from "../../assets/scripts/timeline/chart.js";

function take(chart, keep, counts, marks = []) {
  const added = counts.map((count) => ["flatten", "applied", false, 1, count, "", ""]);
  chart.take({ keep, added, marks, position: keep + counts.length, start: 10 });
  return chart;
}

test("a step after an undo replaces the future", () => {
  const chart = take(take(new Chart(), 0, [9, 2, 1]), 1, [12]);
  assert.deepEqual([0, 1, 2].map(chart.countAt), [10, 9, 12]);
  assert.deepEqual([chart.steps.length, chart.steps[1].low, chart.steps[1].high], [2, 9, 12]);
});

test("a mark can be taken back", () => {
  const chart = take(new Chart(), 0, [9], [[1, "check", { tone: "bad", text: "differs" }]]);
  assert.equal(chart.steps[0].marks.size, 1);
  assert.equal(take(chart, 1, [], [[1, "check", null]]).steps[0].marks.size, 0);
});

test("a point within a step's stretch leads to that step", () => {
  const chart = take(new Chart(), 0, [9, 8]);
  assert.deepEqual(
    [-50, 20, 80, 200, 900].map((x) => chart.positionAt(x, 1000)),
    [0, 0, 1, 2, 2],
  );
});
