// Arithmetic on rectangles.

/** @import { Area, Point } from "../types.js" */

/** @param {Area} area */
export const middle = ({ x1, x2, y1, y2 }) => ({ x: (x1 + x2) / 2, y: (y1 + y2) / 2 });
/**
 * @param {Area} area
 * @param {Point} point
 */
export const moved = ({ x1, x2, y1, y2 }, { x, y }) => ({
  x1: x1 + x,
  x2: x2 + x,
  y1: y1 + y,
  y2: y2 + y,
});
/**
 * @param {Area} a
 * @param {Area} b
 */
export const contains = (a, b) => a.x1 <= b.x1 && b.x2 <= a.x2 && a.y1 <= b.y1 && b.y2 <= a.y2;
/**
 * @param {Area} a
 * @param {Area} b
 */
export const overlap = (a, b) => a.x1 < b.x2 && b.x1 < a.x2 && a.y1 < b.y2 && b.y1 < a.y2;
/**
 * @param {Area & { w: number, h: number }} area
 * @param {number} share
 */
export const grown = ({ x1, x2, y1, y2, w, h }, share) => ({
  x1: x1 - w * share,
  x2: x2 + w * share,
  y1: y1 - h * share,
  y2: y2 + h * share,
});

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
