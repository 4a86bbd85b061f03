// Finds, reads and aims at elements, in the isolated world. `sight` is what sight.js returns.
// An answer is {value}, {notYet: why} or {misuse: why}.
({ isShown, lineage, looking, runs, textOf }, controlsWith) => {
  class NotYet extends Error {}
  class Misuse extends Error {}

  const LONGEST_ANIMATION = 1000; // milliseconds that are waited for before an action
  const ROLE_ALIASES = { img: "image", presentation: "none" };
  const plain = (text) => (text ?? "").replace(/\s+/g, " ").trim().toLowerCase();
  const boxOf = ({ x, y, width, height }) => [x, y, width, height];
  const frame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));

  function within(root, css) {
    const hosts = [root, ...root.querySelectorAll("*")].filter((element) => element.shadowRoot);
    return [...root.querySelectorAll(css), ...hosts.flatMap((host) => within(host.shadowRoot, css))];
  }

  // Those whose wording is the wanted one or, failing that, contains it. Letter case never counts.
  function worded(elements, wording, { text, exact }) {
    const read = elements.map((element) => [element, plain(wording(element))]);
    const same = read.filter(([, found]) => found === plain(text));
    const chosen = same.length || exact ? same : read.filter(([, found]) => found.includes(plain(text)));
    return chosen.map(([element]) => element);
  }

  let listed = []; // the elements that `controls` last told of

  function narrow(found, step) {
    const inside = (css) => [...new Set(found.flatMap((root) => within(root, css)))];
    switch (step.by) {
      case "css":
        try {
          document.createDocumentFragment().querySelector(step.css);
        } catch {
          throw new Misuse(`${step.css} is not a CSS selector`);
        }
        return inside(step.css);
      case "role": {
        if (!("computedRole" in Element.prototype)) throw new Misuse("this Chromium does not compute roles");
        const role = ROLE_ALIASES[step.role] ?? step.role;
        const all = inside("*").filter((one) => (ROLE_ALIASES[one.computedRole] ?? one.computedRole) === role);
        return step.text === null ? all : worded(all.filter(isShown), (one) => one.computedName, step);
      }
      case "label": {
        const fields = inside("input, textarea, select, [contenteditable], [aria-label], [aria-labelledby]");
        return worded(fields.filter(isShown), (one) => one.computedName || one.placeholder, step);
      }
      case "text": {
        const all = worded(inside(":not(html, head, head *)"), textOf, step);
        const outer = new Set(all.flatMap((element) => lineage(element).slice(1)));
        return all.filter((element) => !outer.has(element));
      }
      case "having":
        return found.filter((element) => plain(textOf(element)).includes(plain(step.text)));
      case "listed":
        return [listed[step.index]].filter((element) => element?.isConnected);
      case "nth":
        return [found.filter(isShown).at(step.index)].filter(Boolean);
      default:
        throw new Misuse(`there is no way to find by ${step.by}`);
    }
  }

  const all = (query) => looking(() => query.reduce(narrow, [document]).filter(isShown));

  function one(query) {
    const [element] = all(query);
    if (!element) throw new NotYet("it is not on the screen");
    return element;
  }

  const isEnabled = (element) => !element.matches(":disabled") && !element.closest("[aria-disabled=true]");

  function usable(query) {
    const element = one(query);
    if (!isEnabled(element)) throw new NotYet("it is disabled");
    return element;
  }

  const facts = {
    text: textOf,
    box: (element) => boxOf(element.getBoundingClientRect()),
    value: (element) => String(element.value ?? element.innerText ?? ""),
    checked: (element) => element.checked === true || element.getAttribute("aria-checked") === "true",
    enabled: isEnabled,
    focused: (element) => element.matches(":focus-within"),
    attribute: (element, name) => element.getAttribute(name),
    style: (element, name) => getComputedStyle(element).getPropertyValue(name),
  };

  function hitAt(x, y) {
    let hit = document.elementFromPoint(x, y);
    for (let inner; (inner = hit?.shadowRoot?.elementFromPoint(x, y)) && inner !== hit; ) hit = inner;
    return hit;
  }

  // A point at which the pointer would land on the element, or on a label that stands for it.
  function reach(element) {
    const targets = [element, ...(element.labels ?? [])];
    for (const box of targets.flatMap((target) => [...target.getClientRects()])) {
      for (const [across, down] of [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.2], [0.5, 0.8]]) {
        const point = [box.left + box.width * across, box.top + box.height * down];
        if (lineage(hitAt(...point)).some((hit) => targets.includes(hit))) return point;
      }
    }
    return null;
  }

  const actions = {
    read: (query, fact, name) => {
      const found = all(query);
      return looking(() => found.map((element) => facts[fact](element, name)));
    },

    words: () => looking(() => runs(document.documentElement)).map(({ text, box }) => [text, boxOf(box)]),

    // What can be operated, and how far the page is scrolled.
    controls(most) {
      const found = controlsWith({ isShown, lineage, within, reach, isEnabled })(most);
      listed = found.map(([element]) => element);
      const { scrollHeight } = document.scrollingElement ?? document.documentElement;
      return { controls: found.map(([, control]) => control), top: scrollY, height: scrollHeight };
    },

    frame,

    // In a hurry, short animations jump to their end. The page still hears that they ended.
    async settle(hurry) {
      const short = () =>
        document.getAnimations().filter((animation) => {
          const left = animation.effect?.getComputedTiming().endTime - animation.currentTime;
          return animation.playState === "running" && left <= LONGEST_ANIMATION;
        });
      const skip = () => hurry && short().forEach((animation) => animation.playbackRate && animation.finish());
      skip();
      await frame();
      skip();
      const ending = short();
      if (!ending.length) return;
      const late = new Promise((over) => setTimeout(over, 2 * LONGEST_ANIMATION));
      await Promise.race([Promise.allSettled(ending.map((animation) => animation.finished)), late]);
      await frame();
    },

    async aim(query, mustBeEnabled) {
      const element = mustBeEnabled ? usable(query) : one(query);
      if (!reach(element)) {
        const shown = element.checkVisibility() ? element : (element.labels?.[0] ?? element);
        shown.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
        await actions.settle();
      }
      const point = reach(element);
      if (!point) throw new NotYet("something else covers it");
      return point;
    },

    reveal(query) {
      one(query).scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    },

    focus(query) {
      const element = usable(query);
      element.focus();
      if (!element.matches(":focus-within")) throw new NotYet("it does not take the keyboard focus");
    },

    // True if the text is still to be typed. Sliders and pickers take no typing, so they are set.
    prepareToFill(query, text) {
      const element = usable(query);
      if (!element.matches(":read-write, input[type=range], input[type=color]")) throw new NotYet("it cannot be edited");
      actions.focus(query);
      if (/^(range|color|date|time|datetime-local|month|week)$/.test(element.type)) return set(element, text);
      if (element.select) element.select();
      else getSelection().selectAllChildren(element);
      return true;
    },

    choose(query, text) {
      const element = usable(query);
      const options = [...(element.options ?? [])].filter((option) => !option.disabled);
      const option = worded(options, (one) => one.label, { text })[0] ?? options.find((one) => one.value === text);
      if (!option) throw new NotYet("it has no such option");
      element.focus();
      set(element, option.value);
    },
  };

  function set(element, value) {
    element.value = value;
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
    return false;
  }

  return async (action, args) => {
    try {
      if (!document.documentElement) throw new NotYet("the page is empty");
      return { value: (await actions[action](...args)) ?? null };
    } catch (error) {
      if (error instanceof NotYet) return { notYet: error.message };
      if (error instanceof Misuse) return { misuse: error.message };
      if (error instanceof RangeError) return { notYet: "the page is nested too deeply to read" };
      // A form's fields shadow its properties in every world, so this one way to break us is the page's doing.
      const names = [...document.querySelectorAll("form *")].flatMap((one) => [one.id, one.getAttribute("name")]);
      const shadowed = names.find((name) => name in HTMLElement.prototype);
      if (shadowed) return { notYet: `a form field named "${shadowed}" makes the page unreadable` };
      throw error;
    }
  };
}
