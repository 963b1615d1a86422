// The dividers between the panels. Drag one or use the arrow keys; a double click puts it back.
(() => {
  const KEY_STEP = 20;
  const root = document.documentElement;
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const width = (pixels) => `clamp(180px, ${Math.round(pixels)}px, 38vw)`;
  const sizeAt = {
    left: ({ x }) => width(x),
    right: ({ x }) => width(innerWidth - x),
    upper({ y }) {
      const { top, height } = document.querySelector(".page > .right").getBoundingClientRect();
      return `${clamp((100 * (y - top)) / height, 15, 85)}%`;
    },
  };

  function resize(name, size) {
    root.style.setProperty(`--${name}`, size);
    passlensMemory.keep(name, size);
    window.dispatchEvent(new Event("resize"));
  }
  for (const name of Object.keys(sizeAt)) {
    root.style.setProperty(`--${name}`, passlensMemory.recall(name) ?? "");
  }

  function on(type, respond) {
    document.addEventListener(type, (event) => {
      const name = event.target.dataset?.divider;
      if (name) respond(event, name);
    });
  }
  on("pointerdown", ({ target, pointerId }) => target.setPointerCapture(pointerId));
  on("pointermove", (event, name) => {
    if (event.target.hasPointerCapture(event.pointerId)) resize(name, sizeAt[name](event));
  });
  on("dblclick", (_, name) => resize(name, ""));
  on("keydown", ({ target, key }, name) => {
    const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
    if (!by) return;
    const { x, y, width, height } = target.getBoundingClientRect();
    resize(name, sizeAt[name]({ x: x + width / 2 + by * KEY_STEP, y: y + height / 2 + by * KEY_STEP }));
  });
})();
