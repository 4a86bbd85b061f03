// The colours of the text that is shown, as "#rrggbb".
() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const inks = new Set();
  for (const element of document.querySelectorAll("body, body *")) {
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) continue;
    const worded = [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    if (worded || element.value) inks.add(getComputedStyle(element).color);
    if (element.placeholder) inks.add(getComputedStyle(element, "::placeholder").color);
    for (const part of ["::before", "::after"]) {
      const style = getComputedStyle(element, part);
      if (/^".+"$/.test(style.content)) inks.add(style.color);
    }
  }
  return [...inks].flatMap((ink) => {
    pen.clearRect(0, 0, 1, 1);
    pen.fillStyle = ink;
    pen.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = pen.getImageData(0, 0, 1, 1).data;
    return alpha ? [`#${((red << 16) | (green << 8) | blue).toString(16).padStart(6, "0")}`] : [];
  });
}
