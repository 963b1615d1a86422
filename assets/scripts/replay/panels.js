// The words around the replay's graph. Whatever comes from a model is only ever set as text.

import { element, find, inputBox } from "../dom.js";
import { required } from "../required.js";

/** @import { Box, Film, FilmPoint, PlayState } from "../types.js" */

const ROWS_LISTED = 200;
/** @type {Record<string, string>} */
const VERBS = { applied: "Applied", skipped: "Skipped", error: "Error in" };
/** @type {Record<string, string>} */
const SIGNS = { exact: "✓", rounding: "≈", differs: "✗", unchecked: "?", error: "!" };
/** @type {(tag: string, text?: string, className?: string) => HTMLElement | undefined} */
const make = (tag, textContent, className = "") =>
  textContent ? Object.assign(document.createElement(tag), { textContent, className }) : undefined;
/** @type {(place: HTMLElement, ...parts: (HTMLElement | undefined | false | "")[]) => void} */
const fill = (place, ...parts) => place.replaceChildren(...parts.flatMap((part) => part || []));

export class Panels {
  /** @param {Film} film */
  constructor({ points, passes }) {
    this.points = points;
    this.about = new Map(passes);
    inputBox("timeline").max = String(points.length - 1);
  }

  /** @param {PlayState & { box?: Box }} state */
  show({ position, previewing, playing, box }) {
    const [point, next] = [this.points[position], this.points[position + 1]];
    element("status").textContent = `${point.nodes} nodes`;
    element("position").textContent = `Step ${position} of ${this.points.length - 1}`;
    inputBox("timeline").value = String(position);
    const button = (/** @type {string} */ action) =>
      required(find(`button[data-action=${action}]`));
    for (const action of ["start", "back"]) button(action).ariaDisabled = String(!position);
    for (const action of ["preview", "step"]) button(action).ariaDisabled = String(!next);
    button("preview").ariaPressed = String(previewing);
    button("play").textContent = playing ? "Pause" : "Play";
    this.#past(position, point);
    fill(
      element("future"),
      make("h3", "Next"),
      ...(next ? this.#coming(next, point) : [make("p", "This is the end.")]),
    );
    const details = box && [
      make("h3", "Selected node"),
      make("h2", box.name),
      make("p", box.op),
      ...box.lines.map((line) => make("code", line)),
    ];
    fill(element("node"), ...(details ?? []));
    this.#list(position);
  }

  /**
   * @param {number} position
   * @param {FilmPoint} reached
   */
  #past(position, { pass, status, effect, where, reason, check, note }) {
    if (!position) {
      return fill(
        element("past"),
        make("h3", "Start"),
        make("h2", "The model as it was opened"),
        make("p", note, "note"),
      );
    }
    const [verdict, why] = check ?? [];
    fill(
      element("past"),
      make("h3", `Step ${position}`),
      make("h2", `${VERBS[status ?? ""]} ${pass}`),
      make("small", [effect, where && `at ${where}`].filter(Boolean).join(" ")),
      make("p", this.about.get(pass ?? "")),
      make("p", reason, "problem"),
      verdict && make("p", `${SIGNS[verdict]} Check: ${verdict}${why && `. ${why}`}`, verdict),
      make("p", note, "note"),
    );
  }

  /**
   * @param {FilmPoint} reached
   * @param {FilmPoint} point
   */
  #coming({ pass, effect, where }, point) {
    const place = make("small", [effect, where && `at ${where}`].filter(Boolean).join(" "));
    return [make("h2", pass), place, pass !== point.pass && make("p", this.about.get(pass ?? ""))];
  }

  /** @param {number} position */
  #list(position) {
    const first = Math.max(Math.floor(position / ROWS_LISTED) * ROWS_LISTED - 10, 0);
    const rows = this.points.slice(first, first + ROWS_LISTED + 20).map((point, at) => {
      const number = first + at;
      const row = Object.assign(document.createElement("div"), {
        className: "row",
        role: "option",
      });
      Object.assign(row.dataset, { action: "jump", number });
      row.ariaSelected = String(number === position);
      const mark = point.status === "error" ? "error" : point.check?.[0];
      const parts = [
        make("small", `${number}`),
        make("span", point.pass ?? "as opened"),
        point.note && make("small", "note"),
        make("small", SIGNS[mark ?? ""], mark),
      ];
      fill(row, ...parts);
      return row;
    });
    fill(element("steps"), ...rows);
    // scrollIntoView would also scroll a page that holds the replay in a frame.
    const [list, row] = [element("steps"), rows[position - first]];
    const top = row.offsetTop - list.offsetTop;
    list.scrollTop = Math.min(
      Math.max(list.scrollTop, top + 3 * row.offsetHeight - list.clientHeight),
      top,
    );
  }
}
