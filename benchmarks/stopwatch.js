// Times what a page paints, in the same way for every page.
window.stopwatch = (() => {
  /** Gives the time at which the next frame began, once the page has drawn that frame. */
  const painted = () =>
    new Promise((resolve) =>
      requestAnimationFrame((began) => {
        // It goes ahead of whatever the page has left to do after this frame.
        scheduler.postTask(() => resolve(began), { priority: "user-blocking" });
      }),
    );

  /** It answers on the console, since Netron lets no script be evaluated. */
  function reportPicture(isDrawn) {
    const timer = setInterval(async () => {
      if (!isDrawn()) return;
      clearInterval(timer);
      await painted();
      console.log(`painted ${Date.now()}`);
    }, 10);
  }

  /** From the next click until `selector` has changed and that has been painted. */
  function timeClick(selector, changes) {
    stopwatch.click = new Promise((resolve) => {
      const start = ({ timeStamp }) => {
        const observer = new MutationObserver(async () => {
          observer.disconnect();
          await painted();
          resolve(performance.now() - timeStamp);
        });
        observer.observe(document.querySelector(selector), changes);
      };
      addEventListener("click", start, { capture: true, once: true });
    });
  }

  /** From the next key until the graph has matches and they have been painted. */
  function timeKey() {
    if (passlens.matched()) throw new Error("there are matches already");
    stopwatch.key = new Promise((resolve) => {
      const start = ({ timeStamp }) => {
        const observer = new MutationObserver(async () => {
          if (!passlens.matched()) return;
          observer.disconnect();
          await painted();
          resolve(performance.now() - timeStamp);
        });
        observer.observe(document.querySelector(".canvas"), { attributeFilter: ["data-message"] });
      };
      addEventListener("keydown", start, { capture: true, once: true });
    });
  }

  /** The mean work for a frame, without the wait for the screen, while scrolling down and back. */
  async function timePan(frames, pixels) {
    const canvas = document.querySelector(".canvas");
    const top = passlens.extent().y1;
    let work = 0;
    await painted();
    for (let frame = 0; frame < 2 * frames; frame++) {
      if (frame === frames && passlens.extent().y1 === top) throw new Error("nothing moved");
      const before = performance.now();
      const deltaY = frame < frames ? pixels : -pixels;
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaY, bubbles: true, cancelable: true }));
      const handled = performance.now();
      const began = Math.max(await painted(), handled);
      work += handled - before + performance.now() - began;
    }
    return work / (2 * frames);
  }

  return { reportPicture, timeClick, timeKey, timePan };
})();
