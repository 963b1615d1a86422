import assert from "node:assert/strict";
import { test } from "node:test";
import { rank } from "../../assets/scripts/commands/ranking.js";

const commands = [
  ["Unfold all", "Draw every node"],
  ["Pass: fold-constants", "Compute now"],
  ["Fold scope", "Fold what holds the selection"],
  ["Run pass", "Apply every match"],
  ["Run all", "Run to the end"],
  ["Theme", "Switch between light and dark"],
  ["Download trace", "The whole history"],
  ["Download", "The model as it stands"],
  ["Keys", "List the keys", "?"],
].map(([label, about, ...keys]) => ({ label, about, keys }));

const labels = (query, ...disabled) =>
  rank(commands, query, ({ label }) => !disabled.includes(label)).map(({ label }) => label);

test("the start of a label beats a later word, which beats the middle of one", () => {
  assert.deepEqual(labels("fold"), ["Fold scope", "Pass: fold-constants", "Unfold all"]);
});

test("every word must be found, in any order and case", () => {
  assert.deepEqual(labels("ALL run"), ["Run all"]);
  assert.deepEqual(labels("run zebra"), []);
});

test("a command is found by its description, by spread letters or by a sign that is its key", () => {
  assert.deepEqual(labels("dark"), ["Theme"]);
  assert.deepEqual(labels("dltr"), ["Download trace"]);
  assert.deepEqual(labels("?"), ["Keys"]);
});

test("what cannot act comes later, unless it is named in full", () => {
  assert.deepEqual(labels("run", "Run pass"), ["Run all", "Run pass"]);
  assert.deepEqual(labels("download", "Download"), ["Download", "Download trace"]);
});

test("with nothing typed, all are listed in order, and the disabled last", () => {
  const all = commands.map(({ label }) => label);
  assert.deepEqual(labels(" ", all[0]), [...all.slice(1), all[0]]);
});
