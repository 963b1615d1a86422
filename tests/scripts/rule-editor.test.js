import assert from "node:assert/strict";
import { test } from "node:test";
import { EventQueue } from "../../assets/scripts/page/event-queue.js";
import { completed, completions } from "../../assets/scripts/rule-editor/completion.js";
import { around, Draft, isBeingTyped } from "../../assets/scripts/rule-editor/draft.js";

const OPS = ["Squeeze", "Sqrt", "MaxPool", "Max", "aten.add.Tensor"];
/** @param {string} marked a text with | for the caret */
const offered = (marked) => completions(marked.replace("|", ""), marked.indexOf("|"), OPS);
const mistake = (start = 0, end = 0, unfinished = false) => ({
  start,
  end,
  sentence: "no",
  unfinished,
});

test("an answer to an earlier keystroke leaves the box alone", () => {
  const draft = new Draft();
  draft.tell(4);
  assert.equal(draft.settle(3, "Di", "Div"), null);
  assert.equal(draft.settle(4, "Div", "Div"), "Div");
  assert.equal(draft.settle(4, "from another tab", "Div"), "from another tab");
});

test("what is typed while a text is on its way follows that text, once", () => {
  const draft = new Draft();
  draft.tell(2, true);
  draft.tell(3);
  assert.equal(draft.settle(1, "old", " =>"), null);
  assert.ok(draft.isLoading);
  assert.equal(draft.settle(3, "Relu(x)", " => x"), "Relu(x) => x");
  assert.ok(!draft.isLoading);
});

test("keystrokes that wait for a slow reply become one event", () => {
  const queue = new EventQueue();
  queue.add("type-rule", "D");
  queue.markSent();
  for (const text of ["Di", "Div", "Div("]) queue.add("type-rule", text);
  assert.deepEqual(
    queue.events.map(([, , text]) => text),
    ["D", "Div("],
  );
});

test("offsets count code points", () => {
  const text = 'A(b="𝑥") => Oops(x)';
  assert.deepEqual(around({ text, open: true, mistake: mistake(12, 16) }, text), [
    'A(b="𝑥") => ',
    "Oops",
    "(x)",
  ]);
});

test("an underline stays while the text grows after it, and goes when it is touched", () => {
  const answer = { text: "Oops(x", open: true, mistake: mistake(0, 4) };
  assert.deepEqual(around(answer, "Oops(x, y"), ["", "Oops", "(x, y"]);
  assert.equal(around(answer, "Oopsy(x"), null);
  assert.equal(around(answer, " Oops(x"), null);
  assert.equal(around({ ...answer, mistake: null }, "Oops(x"), null);
});

test("a mistake under the caret may still be mended", () => {
  assert.ok(isBeingTyped(mistake(2, 4), ["A(", "Sq", ")"], 4));
  assert.ok(!isBeingTyped(mistake(2, 4), ["A(", "Sq", ")"], 5));
  assert.ok(isBeingTyped(mistake(5, 5, true), ["A(Sq(", "", ""], 0));
});

test("ops are offered for the word before the caret, but not for a tensor or an attribute", () => {
  assert.deepEqual(offered("Div(x, Sq|"), ["Squeeze", "Sqrt"]);
  assert.deepEqual(offered("sqr|"), ["Sqrt"]);
  assert.deepEqual(offered("Max|"), ["Max", "MaxPool"]);
  assert.deepEqual(offered("aten.a|"), ["aten.add.Tensor"]);
  for (const text of ["Div(s|", "Sq|rt", "Max|(x)", "A(max|=1)", "Div(|"]) {
    assert.deepEqual(offered(text), [], text);
  }
});

test("a completion opens the call, unless it is open", () => {
  assert.deepEqual(completed("Div(x, Sq", 9, "Sqrt"), { start: 7, insert: "Sqrt(" });
  assert.deepEqual(completed("Sq(x)", 2, "Sqrt"), { start: 0, insert: "Sqrt" });
});
