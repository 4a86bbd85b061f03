// Runs before the page's own scripts. It lets the harness wait for work that a page has put off.
() => {
  const SHORT = 1000; // a timer of more milliseconds clears a toast or polls; it answers no input
  const PATIENCE = 2000; // a page that changes for longer never stops
  const BUSY_PATIENCE = 15000; // unless it says that it is at work
  const [start, stop, nextFrame] = [setTimeout, clearTimeout, requestAnimationFrame];
  const now = performance.now.bind(performance);
  const pending = new Set();

  window.setTimeout = function setTimeout(handler, delay, ...args) {
    if (typeof handler !== "function" || delay > SHORT) return start(handler, delay, ...args);
    const id = start(() => (pending.delete(id), handler.apply(window, args)), delay);
    pending.add(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => (pending.delete(id), stop(id));

  // Whether there was anything to wait for.
  async function rest() {
    let changed = false;
    const observer = new MutationObserver(() => (changed = true));
    observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
    const began = now();
    for (let waited = false; ; waited = true) {
      changed = pending.size > 0;
      await new Promise((drawn) => nextFrame(() => start(drawn)));
      const busy = document.querySelector("[aria-busy=true]") || document.fonts.status === "loading";
      if (now() - began > (busy ? BUSY_PATIENCE : PATIENCE) || !(busy || changed || pending.size)) {
        observer.disconnect();
        return waited;
      }
    }
  }
  Object.defineProperty(window, Symbol.for("fixloop.rest"), { value: rest });
}
