import { startAurora } from "./aurora.js";
import { setUpBilling, setUpDrawer, setUpSignup } from "./controls.js";
import { revealOnScroll } from "./reveal.js";

/** The frame to hold the page at, or null to let it move. */
function heldFrame() {
  const frame = new URLSearchParams(location.search).get("frame") ?? "";
  if (/^\d{1,6}$/.test(frame)) return Number(frame);
  return matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : null;
}

const root = document.documentElement;
const canvas = document.getElementById("aurora");
const frame = heldFrame();

setUpDrawer();
setUpBilling();
setUpSignup();
if (frame === null) {
  root.classList.add("animated");
  revealOnScroll();
} else if (new URLSearchParams(location.search).has("frame")) {
  Object.assign(document.getElementById("still"), { href: "./", textContent: "Animated version" });
}

try {
  await startAurora(canvas, frame);
} catch (error) {
  console.warn("Showing a plain sky instead of the aurora.", error);
  canvas.hidden = true;
}

if (document.readyState !== "complete") await new Promise((resolve) => addEventListener("load", resolve));
requestAnimationFrame(() => { root.dataset.ready = "true"; });
