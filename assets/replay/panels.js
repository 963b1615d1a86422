// The words around the replay's graph. Whatever comes from a model is only ever set as text.
(() => {
  const ROWS_LISTED = 200;
  const VERBS = { applied: "Applied", skipped: "Skipped", error: "Error in" };
  const SIGNS = { exact: "✓", rounding: "≈", differs: "✗", unchecked: "?", error: "!" };
  const byId = (id) => document.getElementById(id);
  const make = (tag, textContent, className = "") =>
    textContent && Object.assign(document.createElement(tag), { textContent, className });
  const fill = (id, ...parts) => byId(id).replaceChildren(...parts.filter(Boolean));

  (window.passlensReplay ??= {}).Panels = class {
    constructor({ points, passes }) {
      this.points = points;
      this.about = new Map(passes);
      byId("timeline").max = points.length - 1;
    }

    show({ position, previewing, playing, box }) {
      const [point, next] = [this.points[position], this.points[position + 1]];
      byId("status").textContent = `${point.nodes} nodes`;
      byId("position").textContent = `Step ${position} of ${this.points.length - 1}`;
      byId("timeline").value = position;
      const button = (action) => document.querySelector(`button[data-action=${action}]`);
      for (const action of ["start", "back"]) button(action).ariaDisabled = !position;
      for (const action of ["preview", "step"]) button(action).ariaDisabled = !next;
      button("preview").ariaPressed = previewing;
      button("play").textContent = playing ? "Pause" : "Play";
      this.#past(position, point);
      fill("future", make("h3", "Next"), ...(next ? this.#coming(next, point) : [make("p", "This is the end.")]));
      const details = box && [make("h2", box.name), make("p", box.op), ...box.lines.map((line) => make("code", line))];
      fill("node", ...(box ? [make("h3", "Selected node"), ...details] : []));
      this.#list(position);
    }

    #past(position, { pass, status, effect, where, reason, check, note }) {
      if (!position) {
        return fill("past", make("h3", "Start"), make("h2", "The model as it was opened"), make("p", note, "note"));
      }
      const [verdict, why] = check ?? [];
      fill("past",
        make("h3", `Step ${position}`),
        make("h2", `${VERBS[status]} ${pass}`),
        make("small", [effect, where && `at ${where}`].filter(Boolean).join(" ")),
        make("p", this.about.get(pass)),
        make("p", reason, "problem"),
        verdict && make("p", `${SIGNS[verdict]} Check: ${verdict}${why && `. ${why}`}`, verdict),
        make("p", note, "note"));
    }

    #coming({ pass, effect, where }, point) {
      const place = make("small", [effect, where && `at ${where}`].filter(Boolean).join(" "));
      return [make("h2", pass), place, pass !== point.pass && make("p", this.about.get(pass))];
    }

    #list(position) {
      const first = Math.max(Math.floor(position / ROWS_LISTED) * ROWS_LISTED - 10, 0);
      const rows = this.points.slice(first, first + ROWS_LISTED + 20).map((point, at) => {
        const number = first + at;
        const row = Object.assign(document.createElement("div"), { className: "row", role: "option" });
        Object.assign(row.dataset, { action: "jump", number });
        row.ariaSelected = number === position;
        const mark = point.status === "error" ? "error" : point.check?.[0];
        const parts = [make("small", `${number}`), make("span", point.pass ?? "as opened"),
          point.note && make("small", "note"), make("small", SIGNS[mark], mark)];
        row.append(...parts.filter(Boolean));
        return row;
      });
      fill("steps", ...rows);
      // scrollIntoView would also scroll a page that holds the replay in a frame.
      const [list, row] = [byId("steps"), rows[position - first]];
      const top = row.offsetTop - list.offsetTop;
      list.scrollTop = Math.min(Math.max(list.scrollTop, top + 3 * row.offsetHeight - list.clientHeight), top);
    }
  };
})();
