// Carries events to Python and its replies to the page. viewer/server/events.py is the other end.
window.passlensPage = (() => {
  const BUSY_POLL_MS = 200;
  const IDLE_POLL_MS = 2000; // to follow what another tab does
  const WATCHING_POLL_MS = 400; // to show a saved file of rules
  const SLOW_MS = 400;
  const LONGEST_FRAME_MS = 500;
  const TURNED_AWAY = 503; // as in admission.py
  const LATEST_ONLY = ["search", "stay"];
  const OFFLINE = "passlens does not answer. If it was restarted, open the new address that it printed.";
  const root = document.documentElement;

  let queue = []; // [number, action, text], kept until a reply counts them as handled
  let numbered = 0;
  let sent = 0;
  let shown = 0;
  let tab = null;
  let inFlight = false;
  let pollTimer, slowTimer, admit;
  const admitted = new Promise((resolve) => (admit = resolve)); // in a class, the cookie has come

  function send(action, text = "") {
    const last = queue.at(-1);
    if (LATEST_ONLY.includes(action) && last?.[1] === action && last[0] > sent) queue.pop();
    queue.push([++numbered, action, String(text)]);
    root.dataset.state = "waiting";
    flush();
    return numbered;
  }

  function tapped({ detail: { node, port } }) {
    if (Number.isInteger(port)) send("show-tensor", `${node} ${port}`);
    else send("select", node ?? "");
  }

  async function start() {
    const response = await fetch("start");
    const text = await response.text();
    if (!response.ok) return banner(text);
    admit();
    const dashPage = new DOMParser().parseFromString(text, "text/html");
    document.body.append(dashPage.getElementById("_dash-config"));
    new DashRenderer({
      // This comes before the layout is drawn, so Python gets on with the picture meanwhile.
      layout_post(layout) {
        tab ??= layout.props["data-tab"];
        flush();
      },
    });
  }

  async function flush() {
    if (inFlight || !tab) return;
    inFlight = true;
    sent = numbered;
    clearTimeout(pollTimer);
    if (queue.length) slowTimer = setTimeout(() => root.classList.add("slow"), SLOW_MS);
    let reply, painted, refusal;
    try {
      for await (const part of exchange({ tab, shown, events: queue })) {
        if (part.picture) painted = passlensCanvas.receive(part.picture).then(afterPainting);
        else if (part.refusal) refusal = part.refusal;
        else reply = part;
      }
    } catch {} // carryOn says that nothing answers, and the events are sent again
    await painted; // the panels take longer to draw than the picture, so they come second
    if (reply) take(reply);
    setTimeout(() => carryOn(reply, refusal));
  }

  /** Gives each line of the answer as soon as it is whole. */
  async function* exchange(request) {
    const response = await fetch("events", passlensCanvas.posting(request));
    const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
    if (response.status === TURNED_AWAY && isOurs) yield { refusal: await response.text() };
    if (!response.ok) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let begun = "";
    for (let chunk; !(chunk = await reader.read()).done; ) {
      const [first, ...later] = chunk.value.split("\n");
      begun += first;
      for (const next of later) {
        yield JSON.parse(begun);
        begun = next;
      }
    }
  }

  function afterPainting() {
    return new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, document.hidden ? 0 : LONGEST_FRAME_MS); // a hidden tab paints nothing
    });
  }

  function take(reply) {
    shown = reply.serial;
    queue = queue.filter(([number]) => number > reply.handled);
    for (const [id, props] of Object.entries(reply.updates)) dash_clientside.set_props(id, props);
    document.dispatchEvent(new CustomEvent("passlens:reply", { detail: reply }));
    for (const key of reply.downloads) {
      Object.assign(document.createElement("a"), { href: `download/${key}`, download: "" }).click();
    }
  }

  function carryOn(reply, refusal) {
    inFlight = false;
    clearTimeout(slowTimer);
    root.classList.remove("slow");
    if (!reply) {
      root.dataset.state = "offline";
      banner(refusal ?? OFFLINE);
      pollTimer = setTimeout(flush, IDLE_POLL_MS);
      return;
    }
    if (document.getElementById("banner").dataset.offline) banner("");
    root.dataset.state = queue.length || reply.busy ? "waiting" : "idle";
    root.dataset.checks = reply.checking ? "waiting" : "idle";
    document.dispatchEvent(new Event("passlens:updated"));
    if (numbered > sent) flush();
    else pollTimer = setTimeout(poll, pause());
  }

  function pause() {
    if (root.dataset.state !== "idle" || root.dataset.checks !== "idle") return BUSY_POLL_MS;
    return document.getElementById("rules")?.firstChild ? WATCHING_POLL_MS : IDLE_POLL_MS;
  }

  function poll() {
    if (!document.hidden || pause() === BUSY_POLL_MS) flush();
  }

  function banner(text) {
    const element = document.getElementById("banner");
    element.textContent = text;
    element.dataset.offline = text && root.dataset.state === "offline" ? "yes" : "";
  }

  document.addEventListener("passlens:tap", tapped);
  document.addEventListener("visibilitychange", poll);
  window.addEventListener("focus", poll);
  start().catch(() => banner(OFFLINE));
  return { send, banner, admitted };
})();
