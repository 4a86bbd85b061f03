// What a person can see. It runs in an isolated world, whose prototypes the page cannot patch.
() => {
  const FAINT = 0.1; // less opacity than this shows nothing
  const SOLID = 0.9; // more than this hides what is beneath
  const SMALLEST_TEXT = 4; // pixels
  const SAME_COLOUR = 12; // summed over red, green and blue

  const styleOf = (element, pseudo) => getComputedStyle(element, pseudo);
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
  const lineage = (element) => (element ? [element, ...lineage(parentOf(element))] : []);
  const childrenOf = (element) => {
    const slotted = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    return slotted.length ? slotted : (element.shadowRoot ?? element).childNodes;
  };
  const boxed = (element) => lineage(element).find((one) => styleOf(one).display !== "contents");
  const holds = (box, x, y) => x >= box.left && x < box.right && y >= box.top && y < box.bottom;

  const easel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const painted = (draw) => {
    easel.clearRect(0, 0, 1, 1);
    draw();
    const [red, green, blue, alpha] = easel.getImageData(0, 0, 1, 1).data;
    return { red, green, blue, alpha: alpha / 255 };
  };
  const colours = new Map();
  const colourOf = (css) => {
    if (!colours.has(css)) {
      easel.fillStyle = "transparent";
      easel.fillStyle = css;
      colours.set(css, painted(() => easel.fillRect(0, 0, 1, 1)));
    }
    return colours.get(css);
  };

  function opacityOf(element) {
    let opacity = 1;
    for (const style of lineage(element).map((one) => styleOf(one))) {
      opacity *= style.opacity * (/opacity\(([\d.]+)\)/.exec(style.filter)?.[1] ?? 1);
    }
    return opacity;
  }

  // The part of a box that no ancestor cuts off, and whether it takes scrolling to see it.
  function uncut(element, { left, top, right, bottom }) {
    let scrolled = false;
    let position = "static";
    for (const one of lineage(element)) {
      const style = styleOf(one);
      if (/^rect\((0px|1px)(, (0px|1px)){3}\)$/.test(style.clip) || style.clipPath === "inset(50%)") return null;
      const anchors = style.transform !== "none" || (position === "absolute" && style.position !== "static");
      if ((position === "absolute" || position === "fixed") && !anchors) continue;
      position = style.position;
      if (one === document.body || one === document.documentElement) continue;
      if (style.overflow === "visible" || ["inline", "contents"].includes(style.display)) continue;
      const edge = one.getBoundingClientRect();
      if (/auto|scroll/.test(style.overflow)) {
        if (edge.width < 2 || edge.height < 2) return null;
        if (holds(edge, (left + right) / 2, (top + bottom) / 2)) continue;
        ({ left, top, right, bottom } = edge);
        scrolled = true;
        continue;
      }
      if (style.overflowX !== "visible") [left, right] = [Math.max(left, edge.left), Math.min(right, edge.right)];
      if (style.overflowY !== "visible") [top, bottom] = [Math.max(top, edge.top), Math.min(bottom, edge.bottom)];
    }
    const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
    const page =
      position === "fixed"
        ? new DOMRect(0, 0, innerWidth, innerHeight)
        : new DOMRect(-scrollX, -scrollY, Math.max(scrollWidth, innerWidth), Math.max(scrollHeight, innerHeight));
    [left, right] = [Math.max(left, page.left), Math.min(right, page.right)];
    [top, bottom] = [Math.max(top, page.top), Math.min(bottom, page.bottom)];
    return right > left && bottom > top ? { left, top, right, bottom, scrolled } : null;
  }

  function isShown(element) {
    // A styled checkbox is commonly a hidden input behind a drawn one, or beside its label.
    const standIn = element.matches("input:is([type=checkbox], [type=radio], [type=file], [type=range])");
    if (standIn && [...element.labels].some((label) => isShown(label) || pseudoBox(label))) return true;
    if (!boxed(element)?.checkVisibility() || styleOf(element).visibility !== "visible") return false;
    if (opacityOf(standIn ? parentOf(element) : element) < FAINT) return false;
    if (uncut(element, element.getBoundingClientRect())) return true;
    return [...childrenOf(element)].some((child) => child instanceof Element && isShown(child));
  }

  const pseudoBox = (element) =>
    element.checkVisibility({ visibilityProperty: true }) &&
    ["::before", "::after"].some((pseudo) => styleOf(element, pseudo).content !== "none");

  function fillAlpha(style) {
    const stops = style.backgroundImage.includes("gradient(") && style.backgroundImage.match(/(rgba?|oklch|oklab|color)\([^)]*\)/g);
    const gradient = stops && style.backgroundSize === "auto" ? Math.min(...stops.map((stop) => colourOf(stop).alpha)) : 0;
    return style.backgroundClip === "text" ? 0 : Math.max(colourOf(style.backgroundColor).alpha, gradient);
  }

  function pictureAlpha(element, x, y) {
    const box = element.getBoundingClientRect();
    const [width, height] = [element.naturalWidth ?? element.width, element.naturalHeight ?? element.height];
    const at = [((x - box.left) / box.width) * width, ((y - box.top) / box.height) * height];
    try {
      return painted(() => easel.drawImage(element, ...at.map(Math.floor), 1, 1, 0, 0, 1, 1)).alpha;
    } catch {
      return 0; // a broken or empty picture
    }
  }

  function hides(cover, owners, x, y) {
    // An ancestor, or an element that lies elsewhere, can be on top only through a pseudo-element.
    const indirect = owners.includes(cover) || !holds(cover.getBoundingClientRect(), x, y);
    const styles = indirect
      ? ["::before", "::after"].map((pseudo) => styleOf(cover, pseudo)).filter((style) => style.content !== "none")
      : [];
    const alphas = indirect ? styles.map((style) => fillAlpha(style) * style.opacity) : [fillAlpha(styleOf(cover))];
    if (cover.matches("canvas, img")) alphas.push(pictureAlpha(cover, x, y));
    return Math.max(0, ...alphas) * opacityOf(cover) > SOLID;
  }

  function standsOut(ink, beneath) {
    for (const element of beneath) {
      const style = styleOf(element);
      const drawn = element instanceof SVGElement || element.matches("canvas, img, video") || pseudoBox(element);
      if (drawn || style.backgroundImage !== "none") return true;
      const paper = colourOf(style.backgroundColor);
      if (paper.alpha > SOLID) return differs(ink, paper);
      if (paper.alpha > 0) return true;
    }
    const canvas = styleOf(document.body ?? document.documentElement);
    if (canvas.backgroundImage !== "none" || canvas.colorScheme.includes("dark")) return true;
    const paper = colourOf(canvas.backgroundColor);
    return differs(ink, paper.alpha ? paper : colourOf("white"));
  }

  const differs = (one, other) =>
    Math.abs(one.red - other.red) + Math.abs(one.green - other.green) + Math.abs(one.blue - other.blue) > SAME_COLOUR;

  function isLegible(element, style, box) {
    const owner = boxed(element);
    if (!owner?.checkVisibility() || style.visibility !== "visible") return false;
    const owners = lineage(element);
    const part = uncut(element, box);
    if (!part || Math.min(parseFloat(style.fontSize), part.bottom - part.top) < SMALLEST_TEXT) return false;
    if (part.right - part.left < 2) return false;
    const ink = colourOf(element instanceof SVGElement ? style.fill.replace(/^url.*/, "gray") : style.webkitTextFillColor);
    const outlined =
      style.textShadow !== "none" ||
      parseFloat(style.webkitTextStrokeWidth) > 0 ||
      owners.some((one) => styleOf(one).backgroundClip === "text");
    if (opacityOf(element) * (outlined ? 1 : ink.alpha) < FAINT) return false;
    const [x, y] = [(part.left + part.right) / 2, (part.top + part.bottom) / 2];
    const inert = owners.some((one) => one.inert) || (document.querySelector(":modal") && !element.closest(":modal"));
    if (part.scrolled || inert || !holds(new DOMRect(0, 0, innerWidth - 1, innerHeight - 1), x, y)) {
      return outlined || standsOut(ink, owners);
    }
    const stack = owner.getRootNode().elementsFromPoint(x, y);
    const depth = stack.findIndex((one) => one === owner || one === element);
    if (depth < 0) return false;
    // A bar that stays put while the page scrolls hides nothing for good.
    const bar = (cover) =>
      lineage(cover).some((one) => /fixed|sticky/.test(styleOf(one).position) && !owners.includes(one)) &&
      cover.getBoundingClientRect().height < innerHeight / 3 &&
      document.documentElement.scrollHeight > innerHeight;
    if (stack.slice(0, depth).some((cover) => hides(cover, owners, x, y) && !bar(cover))) return false;
    return outlined || standsOut(ink, stack.slice(depth));
  }

  function* generated(element, pseudo) {
    const style = styleOf(element, pseudo);
    const quoted = /^"((?:[^"\\]|\\.)*)"/.exec(style.content)?.[1];
    // Private-use characters are the glyphs of icon fonts.
    const text = quoted?.replace(/\\a ?/g, " ").replace(/\\(.)/g, "$1").replace(/\p{Co}/gu, "");
    if (!text?.trim() || style.display === "none" || style.opacity < FAINT) return;
    const box = element.getBoundingClientRect();
    if (isLegible(element, style, box)) yield { text, first: box, last: box, box };
  }

  function* pieces(element) {
    if (styleOf(element).display === "none" || element.matches("textarea")) return;
    if (element.matches("select, input:is([type=button], [type=submit], [type=reset])")) {
      const text = element.selectedOptions ? (element.selectedOptions[0]?.label ?? "") : element.value;
      const box = element.getBoundingClientRect();
      if (text && isLegible(element, styleOf(element), box)) yield { text, first: box, last: box, box };
      return;
    }
    yield* generated(element, "::before");
    for (const child of childrenOf(element)) {
      if (child instanceof Element) yield* pieces(child);
      if (!(child instanceof Text) || !child.data.trim()) continue;
      const range = new Range();
      range.selectNodeContents(child);
      const lines = [...range.getClientRects()];
      if (lines.some((line) => isLegible(element, styleOf(element), line))) {
        yield { text: child.data, first: lines[0], last: lines.at(-1), box: range.getBoundingClientRect() };
      }
    }
    yield* generated(element, "::after");
  }

  // Legible text with its boxes. Pieces that touch on a line are one run, whatever the markup between.
  function runs(element) {
    const found = [];
    for (const piece of pieces(element)) {
      const before = found.at(-1);
      const touches =
        before &&
        Math.abs(piece.first.left - before.last.right) < 1.5 &&
        Math.abs(piece.first.bottom - before.last.bottom) < piece.first.height / 2;
      if (!touches) {
        found.push(piece);
        continue;
      }
      const [left, top] = ["left", "top"].map((side) => Math.min(before.box[side], piece.box[side]));
      const [right, bottom] = ["right", "bottom"].map((side) => Math.max(before.box[side], piece.box[side]));
      const box = new DOMRect(left, top, right - left, bottom - top);
      Object.assign(before, { text: before.text + piece.text, last: piece.last, box });
    }
    return found.map(({ text, box }) => ({ text: text.replace(/\s+/g, " ").trim(), box }));
  }

  // Hit tests skip what has `pointer-events: none`, but eyes do not. The page never sees this sheet:
  // it is gone again before any of its scripts can run.
  const everythingHit = new CSSStyleSheet();
  everythingHit.replaceSync("*, ::before, ::after { pointer-events: auto !important }");
  function looking(look) {
    document.adoptedStyleSheets.push(everythingHit);
    try {
      return look();
    } finally {
      document.adoptedStyleSheets.pop();
    }
  }

  const textOf = (element) => runs(element).map((run) => run.text).join(" ");
  return { isShown, lineage, looking, runs, textOf };
}
