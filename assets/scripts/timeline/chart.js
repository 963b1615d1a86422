// Draws the history on a canvas. Steps that are too close to tell apart share a tick and a sign.

import { required } from "../required.js";
import { counted } from "../wording.js";

/** @import { ChartScale, ChartView, Palette, Step, TimelineUpdate } from "../types.js" */

const MARGIN = 16;
const WIDEST_STEP = 128;
const HEIGHT = 81; // without the rows of outer passes, for which timeline.css adds room
const LEVEL = 16;
const ROWS = { label: 12, lineTop: 24, lineBottom: 44, ticks: 54, ticksEnd: 63, signs: 70 };
/** @type {Record<string, string>} */
const SIGNS = { error: "✕", skipped: "○", manual: "◆" };
/** @type {Record<string, string>} The gravest comes last. */
const TONES = { good: "✓", doubtful: "≈", plain: "?", bad: "≠" };

export class Chart {
  /** @type {Step[]} */
  steps = [];
  position = 0;
  start = 0;
  /** @type {number[]} */
  #groups = []; // the index of each step whose pass or round is not that of the one before
  /** @type {Set<number>} */
  #signed = new Set(); // the indexes of the steps that failed, were skipped or were chosen by hand

  /** @param {TimelineUpdate} update */
  take({ keep, added, marks, position, start }) {
    const { steps } = this;
    while (steps.length > keep) {
      steps.pop();
      this.#signed.delete(steps.length);
    }
    while ((this.#groups.at(-1) ?? -1) >= keep) this.#groups.pop();
    for (const [pass, status, manual, round, count, where, reason, outer = []] of added) {
      const last = steps.at(-1);
      const isAlike = last?.pass === pass && last.round === round && `${last.outer}` === `${outer}`;
      if (!isAlike) this.#groups.push(steps.length);
      if (manual || status !== "applied") this.#signed.add(steps.length);
      const [low, high] = [
        Math.min(last?.low ?? start, count),
        Math.max(last?.high ?? start, count),
      ];
      steps.push({ pass, status, manual, round, count, where, reason, outer, low, high });
    }
    for (const [number, topic, mark] of marks) {
      const step = steps[number - 1];
      step.marks ??= new Map();
      if (mark) step.marks.set(topic, mark);
      else step.marks.delete(topic);
    }
    Object.assign(this, { position, start });
  }

  /** @param {number} position */
  countAt = (position) => this.steps[position - 1]?.count ?? this.start;

  // A step is the stretch that ends at its position, so any point in it leads there.
  /**
   * @param {number} x
   * @param {number} width
   */
  positionAt(x, width) {
    const exact = (x - MARGIN) / this.#pitch(width);
    return Math.max(0, Math.min(this.steps.length, Math.ceil(exact - 0.25)));
  }

  /** @param {number} width */
  #pitch(width) {
    const room = width - 2 * MARGIN;
    return Math.min(WIDEST_STEP, room / Math.max(1, this.steps.length));
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Palette} colours
   * @param {number} handle
   * @param {number | null} hovered
   * @param {number | null} other
   */
  draw(canvas, colours, handle, hovered, other) {
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = required(canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    if (!this.steps.length) {
      pen.fillStyle = colours.muted;
      const hint = "Each step that you take appears here. Click or drag to go back to it.";
      pen.fillText(hint, MARGIN, height / 2);
      return;
    }
    const pitch = this.#pitch(width);
    const x = (/** @type {number} */ position) => MARGIN + position * pitch;
    const scale = { pen, colours, x, pitch, width };
    const view = { ...scale, count: this.#countLabel(scale, handle) };
    const levels = Math.max(0, Math.round((height - HEIGHT) / LEVEL));
    for (let level = 0; level < levels; level++) this.#drawOuterPasses(view, level);
    pen.translate(0, levels * LEVEL);
    this.#drawGroups(view);
    this.#drawRounds(view);
    this.#drawCounts(view);
    this.#drawTones(view);
    this.#drawTicks(view);
    this.#drawSigns(view);
    Object.assign(pen, { globalAlpha: 0.55, fillStyle: colours.surface });
    const end = Math.max(handle, other ?? 0);
    pen.fillRect(x(end), -levels * LEVEL, width, 64 + levels * LEVEL);
    pen.fillRect(x(end) + 6, 64, width, height); // clear of the last step's own sign
    Object.assign(pen, { globalAlpha: 1, fillStyle: colours.muted });
    if (hovered !== null) pen.fillRect(Math.round(x(hovered)) - 1, 20, 1, 44);
    if (other !== null) this.#drawSpan(view, handle, other);
    this.#drawHandle(view, handle);
  }

  /**
   * @param {ChartView} view
   * @param {number} handle
   * @param {number} other
   */
  #drawSpan({ pen, colours, x }, handle, other) {
    const { lineTop, lineBottom } = ROWS;
    const at = Math.round(x(other));
    Object.assign(pen, { globalAlpha: 0.16, fillStyle: colours.accent });
    pen.fillRect(at, 3, x(handle) - at, 61);
    pen.globalAlpha = 1;
    pen.fillRect(at - 1, 3, 2, 61);
    pen.fillRect(at - 4, this.#y(other, lineTop, lineBottom) - 4, 8, 8);
  }

  /**
   * A bar for each run of a pass that holds other passes.
   * @param {ChartView} view
   * @param {number} level
   */
  #drawOuterPasses({ pen, colours, x }, level) {
    const runAt = (/** @type {number} */ index) => this.steps[index]?.outer[level];
    const starts = this.#groups.filter((first) => `${runAt(first)}` !== `${runAt(first - 1)}`);
    const top = 3 + level * LEVEL;
    starts.forEach((first, index) => {
      const run = runAt(first);
      if (!run) return;
      const left = x(first);
      const width = x(starts[index + 1] ?? this.steps.length) - left;
      Object.assign(pen, { globalAlpha: 0.2, fillStyle: colours.accent });
      pen.fillRect(left, top, Math.max(width - 1, 0.5), LEVEL - 2);
      Object.assign(pen, { globalAlpha: 1, fillStyle: colours.text });
      if (width >= 38) pen.fillText(this.#shortened(pen, run[0], width - 6), left + 3, top + 8);
    });
  }

  /** @param {ChartView} view */
  #drawGroups({ pen, colours, x }) {
    let bands = 0;
    this.#groups.forEach((first, index) => {
      const left = x(first);
      const width = x(this.#groups[index + 1] ?? this.steps.length) - left;
      if (width >= 1 && bands++ % 2 === 0) {
        pen.fillStyle = colours.hover;
        pen.fillRect(left, 3, width, 61);
      }
      if (width < 38) return;
      pen.fillStyle = colours.text;
      const name = this.#shortened(pen, this.steps[first].pass, width - 6);
      pen.fillText(name, left + 3, ROWS.label);
    });
  }

  /** @param {ChartView} view */
  #drawRounds({ pen, colours, x, width, count }) {
    let [round, lineEnd, labelEnd] = [1, 0, 0];
    pen.fillStyle = colours.muted;
    for (const first of this.#groups) {
      if (this.steps[first].round === round) continue;
      round = this.steps[first].round;
      const left = Math.round(x(first));
      if (left < lineEnd) continue;
      for (let y = 3; y < 64; y += 5) pen.fillRect(left, y, 1, 3);
      lineEnd = left + 8;
      const text = `round ${round}`;
      const room = pen.measureText(text).width + 4;
      const y = ROWS.label + 13;
      const clear = (/** @type {number} */ at) =>
        Math.abs(count.y - y) > 11 || at + room < count.x || at > count.x + count.room;
      const at = [left + 4, left - room].find(
        (at) => at >= labelEnd && at + room <= width && clear(at),
      );
      if (at === undefined) continue;
      pen.fillText(text, at, y);
      labelEnd = at + room;
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {string} text
   * @param {number} room
   */
  #shortened(pen, text, room) {
    let shown = text;
    for (let end = text.length - 1; end > 0 && pen.measureText(shown).width > room; end--) {
      shown = `${text.slice(0, end)}…`;
    }
    return shown;
  }

  /** @param {ChartView} view */
  #drawCounts({ pen, colours, x, pitch }) {
    const { lineTop, lineBottom } = ROWS;
    const { length } = this.steps;
    const stride = Math.ceil(1 / pitch);
    pen.beginPath();
    for (let at = 0; at < length; at += stride) pen.lineTo(x(at), this.#y(at, lineTop, lineBottom));
    pen.lineTo(x(length), this.#y(length, lineTop, lineBottom));
    Object.assign(pen, { strokeStyle: colours.accent, lineWidth: 1.5, lineJoin: "round" });
    pen.stroke();
  }

  /**
   * @param {number} position
   * @param {number} top
   * @param {number} bottom
   */
  #y(position, top, bottom) {
    const { low, high } = required(this.steps.at(-1));
    const share = high === low ? 0.5 : (high - this.countAt(position)) / (high - low);
    return top + share * (bottom - top);
  }

  // Where steps share a pixel, the gravest is painted last.
  /** @param {ChartView} view */
  #drawTones({ pen, colours, x, pitch }) {
    const { ticks, ticksEnd } = ROWS;
    for (const tone of Object.keys(TONES)) {
      pen.fillStyle = colours[tone] ?? colours.muted;
      const width = Math.max(pitch - Number(pitch > 4), tone === "bad" ? 3 : 1);
      this.steps.forEach(({ marks }, index) => {
        for (const mark of marks?.values() ?? []) {
          if (mark.tone === tone) pen.fillRect(x(index), ticks + 5, width, ticksEnd - ticks - 4);
        }
      });
    }
  }

  /** @param {ChartView} view */
  #drawTicks({ pen, colours, x, pitch }) {
    const { ticks, ticksEnd } = ROWS;
    const stride = Math.ceil(3 / pitch);
    pen.fillStyle = colours.muted;
    for (let at = this.steps.length; at > 0; at -= stride) {
      pen.fillRect(Math.round(x(at)) - 1, ticks + 2, 1, ticksEnd - ticks - 2);
    }
  }

  // Where signs would overlap, the gravest wins.
  /** @param {ChartView} view */
  #drawSigns({ pen, colours, x, pitch }) {
    const slots = new Map();
    /**
     * @param {number} row
     * @param {number} at
     * @param {string} sign
     * @param {string} colour
     * @param {number} rank
     */
    const offer = (row, at, sign, colour, rank) => {
      const key = Math.round(at / 12) * 100 + row;
      if (pitch < 12) at = Math.round(at / 12) * 12;
      if (rank > (slots.get(key)?.rank ?? -Infinity))
        slots.set(key, { at, row, sign, colour, rank });
    };
    const { signs, ticks } = ROWS;
    for (const index of this.#signed) {
      const { status } = this.steps[index];
      const sign = SIGNS[status] ?? SIGNS.manual;
      offer(
        signs,
        x(index + 1),
        sign,
        status === "error" ? colours.bad : colours.text,
        +(status === "error"),
      );
    }
    const tones = Object.keys(TONES);
    this.steps.forEach(({ marks }, index) => {
      for (const { tone } of marks?.values() ?? []) {
        if (tone === "note") offer(signs, x(index + 0.5), "✎", colours.accent, 0.5);
        else if (tone === "fault") offer(signs, x(index + 0.5), "⚠", colours.bad, 2);
        else
          offer(
            ticks - 2,
            x(index + 0.5),
            TONES[tone],
            colours[tone] ?? colours.text,
            tones.indexOf(tone),
          );
      }
    });
    pen.textAlign = "center";
    for (const { at, row, sign, colour } of slots.values()) {
      pen.fillStyle = colour;
      pen.fillText(sign, at, row + 1);
    }
    pen.textAlign = "left";
  }

  /**
   * @param {ChartView} view
   * @param {number} position
   */
  #drawHandle({ pen, colours, x, count }, position) {
    const { lineTop, lineBottom } = ROWS;
    const [at, y] = [Math.round(x(position)), this.#y(position, lineTop, lineBottom)];
    pen.fillStyle = colours.accent;
    pen.fillRect(at - 1, 3, 2, 61);
    pen.beginPath();
    pen.arc(at, y, 4.5, 0, 2 * Math.PI);
    pen.fill();
    pen.fillText(count.text, count.x, count.y);
  }

  /**
   * @param {ChartScale} view
   * @param {number} position
   */
  #countLabel({ pen, x, width }, position) {
    const { lineTop, lineBottom } = ROWS;
    const [at, y] = [Math.round(x(position)), this.#y(position, lineTop, lineBottom)];
    const text = counted(this.countAt(position), "node");
    const room = pen.measureText(text).width + 9;
    const middle = (lineTop + lineBottom) / 2;
    const row = y < middle ? Math.min(y + 13, lineBottom - 2) : y - 10;
    return { text, room, x: at + room > width ? at - room : at + 9, y: row };
  }
}
