import assert from "node:assert/strict";
import { test } from "node:test";
import { EventQueue } from "../../assets/scripts/page/event-queue.js";
import { keyName } from "../../assets/scripts/page/key-names.js";
import { jsonLines } from "../../assets/scripts/page/requests.js";
import { afterKey } from "../../assets/scripts/page/text-edits.js";

test("an event is kept until a reply counts it as handled", () => {
  const queue = new EventQueue();
  queue.add("step", "");
  queue.add("step", "");
  queue.markSent();
  queue.acknowledge(1);
  assert.deepEqual(queue.events, [[2, "step", ""]]);
  assert.equal(queue.hasUnsent, false);
});

test("a search replaces the one before, unless that has been sent", () => {
  const queue = new EventQueue();
  queue.add("search", "c");
  queue.markSent();
  queue.add("search", "co");
  queue.add("search", "con");
  assert.deepEqual(
    queue.events.map(([, , text]) => text),
    ["c", "con"],
  );
  assert.equal(queue.hasUnsent, true);
});

test("keys are named alike with Caps Lock, and with Ctrl or Command", () => {
  assert.equal(keyName({ key: "S" }), "s");
  assert.equal(keyName({ key: "z", metaKey: true, shiftKey: true }), "Ctrl+Shift+Z");
  assert.equal(keyName({ key: "?", shiftKey: true }), "?");
});

test("lines are whole however the bytes are cut", async () => {
  const bytes = new TextEncoder().encode('{"shape":"1×3"}\n[2]\n');
  const body = new ReadableStream({
    start(stream) {
      for (const byte of bytes) stream.enqueue(Uint8Array.of(byte));
      stream.close();
    },
  });
  const lines = [];
  for await (const line of jsonLines(body)) lines.push(line);
  assert.deepEqual(lines, [{ shape: "1×3" }, [2]]);
});

test("held keys edit a text as they would have in its box", () => {
  /** @type {(keys: (string | { key: string })[], hasLines?: boolean) => string} */
  const typed = (keys, hasLines = false) =>
    keys
      .map((key) => (typeof key === "string" ? { key } : key))
      .reduce((text, key) => afterKey(text, key, hasLines), { value: "ab", start: 2, end: 2 })
      .value;
  const chord = (/** @type {string} */ key, altKey = false) => ({ key, ctrlKey: true, altKey });
  assert.equal(typed(["Shift", "C", "😀", "Backspace", "Enter"]), "abC");
  assert.equal(typed(["Enter", "c", "Home", "d", "End", "e"], true), "ab\ndce");
  assert.equal(typed(["ArrowLeft", "ArrowLeft", "Delete", "ArrowRight", "c"]), "bc");
  assert.equal(typed([chord("a"), "x", chord("z"), chord("@", true)]), "x@");
});
