import { Field } from "./field.js";

const DEFAULT_SEED = 42;
const MAX_SEED = 999_999;
const SLIDER_FORMATS = {
  count: (value) => value.toLocaleString("en-US"),
  speed: (value) => `${value.toFixed(1)}×`,
  scale: (value) => value.toFixed(1),
};

const byId = (id) => document.getElementById(id);
const root = document.documentElement;
const query = new URLSearchParams(location.search);
const wholeNumber = (name) => (/^\d{1,6}$/.test(query.get(name) ?? "") ? Number(query.get(name)) : null);

const palettes = await (await fetch("assets/palettes.json")).json();
const settings = {};
const field = new Field(byId("field"), settings);
const heldFrame = wholeNumber("frame");

let paused = false;
let pendingSeek = null;
let request = 0;
let windowSize = "";

function tick() {
  request = 0;
  if (pendingSeek !== null) field.seek(pendingSeek);
  else if (paused) return;
  else field.step();
  pendingSeek = null;

  field.present();
  byId("frame").textContent = field.frame;
  byId("seed").textContent = field.seed;
  root.dataset.ready = "true";
  if (!paused) schedule();
}

function schedule() {
  request ||= requestAnimationFrame(tick);
}

/** Rebuilds a frame at the next paint, so that a dragged slider costs one replay per paint. */
function redraw(frame = pendingSeek ?? field.frame) {
  pendingSeek = frame;
  root.dataset.ready = "false";
  schedule();
}

function setPaused(value) {
  paused = value;
  byId("pause").textContent = paused ? "Resume" : "Pause";
  if (!paused) schedule();
}

function setPalette(palette) {
  field.setPalette(palette);
  byId("still").href = `?seed=7&palette=${palette.id}&frame=300`;
  root.style.setProperty("--accent", palette.colors[2]);
  for (const button of byId("palettes").children) button.setAttribute("aria-pressed", button.value === palette.id);
  redraw();
}

function resize() {
  const size = `${innerWidth}x${innerHeight}`;
  if (size === windowSize) return;
  windowSize = size;
  field.resize(innerWidth, innerHeight);
  redraw();
}

for (const [name, format] of Object.entries(SLIDER_FORMATS)) {
  const input = byId(name);
  const read = () => {
    settings[name] = input.valueAsNumber;
    byId(`${name}-value`).textContent = format(settings[name]);
    input.style.setProperty("--fill", `${100 * (settings[name] - input.min) / (input.max - input.min)}%`);
  };
  read();
  input.addEventListener("input", () => {
    read();
    if (paused) redraw();
  });
}

for (const palette of palettes) {
  const button = Object.assign(document.createElement("button"), { className: "swatch", value: palette.id, textContent: palette.name });
  button.style.setProperty("--colors", `linear-gradient(90deg, ${palette.colors})`);
  button.addEventListener("click", () => setPalette(palette));
  byId("palettes").append(button);
}

byId("pause").addEventListener("click", () => setPaused(!paused));
byId("reset").addEventListener("click", () => redraw(0));
byId("reseed").addEventListener("click", () => {
  // A jump of 1 to MAX_SEED around the range never lands on the present seed.
  field.setSeed((field.seed + 1 + Math.floor(Math.random() * MAX_SEED)) % (MAX_SEED + 1));
  redraw();
});
byId("fold").addEventListener("click", () => {
  const hidden = byId("settings").toggleAttribute("hidden");
  byId("fold").textContent = hidden ? "Show controls" : "Hide controls";
  byId("fold").setAttribute("aria-expanded", !hidden);
});
addEventListener("resize", resize);

field.setSeed(wholeNumber("seed") ?? DEFAULT_SEED);
setPalette(palettes.find(({ id }) => id === query.get("palette")?.toLowerCase()) ?? palettes[0]);
setPaused(heldFrame !== null);
resize();
redraw(heldFrame ?? 0);
