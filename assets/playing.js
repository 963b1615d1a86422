// Autoplay and presenter mode. Both belong to one tab; viewer/features/autoplay/actions.py takes the beats.
(() => {
  const { send, inBrowser } = window.passlensPage;
  const BEAT_MS = 1400;
  const READING_MS_A_LETTER = 45;
  const PACES = ["1", "2", "4", "0.5"];
  const PRESENTING_SCALE = 1.5;
  const CLICKER = {
    ArrowRight: "advance",
    ArrowDown: "advance",
    PageDown: "advance",
    " ": "advance",
    ArrowLeft: "retreat",
    ArrowUp: "retreat",
    PageUp: "retreat",
  };
  const root = document.documentElement;
  const byId = (id) => document.getElementById(id);
  const isOn = (mode) => root.classList.contains(mode);
  const noteText = () => document.querySelector("#note .text")?.textContent ?? "";

  let pace = PACES[0];
  let timer = null;
  let noteRead = "";

  function turn(mode, button, on) {
    root.classList.toggle(mode, on);
    byId(button).setAttribute("aria-pressed", on);
  }

  function pause() {
    if (!isOn("playing")) return;
    clearTimeout(timer);
    timer = null;
    turn("playing", "do-play", false);
  }

  function play() {
    turn("playing", "do-play", true);
    noteRead = noteText();
    send(byId("playing").dataset.halt === "end" ? "to-start" : "advance");
  }

  function beat() {
    timer = null;
    if (byId("playing").dataset.halt || byId("dialog").firstChild) pause();
    else send("advance");
  }

  /** A beat starts when the last has been drawn, so a slow model never piles them up. */
  function awaitBeat() {
    if (!isOn("playing") || timer !== null || root.dataset.state !== "idle") return;
    const reading = noteText() === noteRead ? 0 : noteText().length * READING_MS_A_LETTER;
    noteRead = noteText();
    timer = setTimeout(beat, (BEAT_MS + reading) / pace);
  }
  // Dash draws a reply's components a moment after they are handed to it.
  document.addEventListener("passlens:updated", () => isOn("playing") && setTimeout(awaitBeat, 80));

  function present() {
    turn("presenting", "do-present", !isOn("presenting"));
    document.activeElement.blur();
    window.dispatchEvent(new Event("resize"));
    passlens.magnify(isOn("presenting") ? PRESENTING_SCALE : 1);
  }

  Object.assign(inBrowser, {
    play: () => (isOn("playing") ? pause() : play()),
    pace() {
      pace = PACES[(PACES.indexOf(pace) + 1) % PACES.length];
      root.style.setProperty("--pace", `"${pace}×"`);
      clearTimeout(timer);
      timer = null;
      awaitBeat();
    },
    present,
  });

  const onPointer = ({ target }) => target.closest("#do-play, #do-pace") || pause();
  document.addEventListener("pointerdown", onPointer, true);

  function onKey(event) {
    const { key, target, altKey, ctrlKey, metaKey } = event;
    if (target.matches("input, textarea, select") || byId("dialog")?.firstChild) return;
    if (key === "Escape" && isOn("presenting") && !isOn("playing")) present();
    const action = isOn("presenting") && !(altKey || ctrlKey || metaKey) && CLICKER[key];
    if (action || key === "Escape") pause();
    if (!action) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (!event.repeat || root.dataset.state === "idle") send(action);
  }
  window.addEventListener("keydown", onKey, true);
})();
