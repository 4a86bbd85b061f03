// Runs in the IDE's window before the IDE does.
(defaults) => {
  if (window !== top) return;

  // Given as the product's defaults, they are in nobody's settings.json, and any setting overrides them.
  new MutationObserver((_, observer) => {
    const meta = document.getElementById("vscode-workbench-web-configuration");
    if (!meta) return;
    observer.disconnect();
    const given = JSON.parse(meta.dataset.settings);
    meta.dataset.settings = JSON.stringify({ ...given, configurationDefaults: defaults });
  }).observe(document, { childList: true, subtree: true });

  // The IDE puts work off after a key: it filters a list, or writes a setting. Those timers are tracked.
  const { setTimeout: set, clearTimeout: clear } = window;
  const isInput = (event) => event instanceof UIEvent || ["textupdate", "paste", "cut"].includes(event?.type);
  const pending = new Map();
  window.setTimeout = (work, delay, ...rest) => {
    if (!(isInput(window.event) && typeof work === "function")) return set(work, delay, ...rest);
    const id = set(() => (end(id), work(...rest)), delay);
    const timer = { delay: delay || 0 };
    timer.ended = new Promise((resolve) => (timer.end = resolve));
    pending.set(id, timer);
    return id;
  };
  window.clearTimeout = (id) => (end(id), clear(id));
  function end(id) {
    pending.get(id)?.end();
    pending.delete(id);
  }

  const drawn = () => new Promise((resolve) => requestAnimationFrame(() => requestIdleCallback(resolve)));

  window.desktop = {
    marked: (name) =>
      new Promise((resolve) =>
        new PerformanceObserver((marks) => marks.getEntriesByName(name).length && resolve()).observe({
          type: "mark",
          buffered: true,
        }),
      ),
    async idle(longest) {
      await drawn();
      await Promise.all([...pending.values()].filter((timer) => timer.delay <= longest).map((timer) => timer.ended));
      await drawn();
    },
  };
};
