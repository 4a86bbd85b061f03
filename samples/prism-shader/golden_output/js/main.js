import { Orbit, ORBIT_STEP, ZOOM_STEP } from "./orbit.js";

// After this many slow frames in a row, a moving scene is drawn smaller. A paused one never is.
const SLOW_FRAME_LIMIT = 4;

const byId = (id) => document.getElementById(id);
const root = document.documentElement;
const canvas = byId("scene");
const query = new URLSearchParams(location.search);
const heldTime = /^\d{1,5}(\.\d+)?$/.test(query.get("t") ?? "") ? Number(query.get("t")) : null;
const presets = await (await fetch("assets/presets.json")).json();

// `phase` is the time scaled by the speed. It is summed, so that a change of speed causes no jump.
const state = { time: heldTime ?? 0, phase: 0, paused: false, wireframe: false, preset: null, values: {} };
const orbit = new Orbit(canvas, invalidate);

let draw = null;
let request = 0;
let lastTick = null;
let onScreen = true;
let slowFrames = 0;

function schedule() {
  if (draw) request ||= requestAnimationFrame(tick);
}

function tick(now) {
  request = 0;
  const running = !state.paused && onScreen;
  if (running && lastTick !== null) {
    const seconds = Math.min(1, (now - lastTick) / 1000);
    if (slowFrames < SLOW_FRAME_LIMIT) slowFrames = seconds > 0.05 ? slowFrames + 1 : 0;
    state.time += seconds;
    state.phase += seconds * state.values.speed;
  }
  lastTick = running ? now : null;

  draw(state, orbit.view, running && slowFrames === SLOW_FRAME_LIMIT ? 0.6 : 1);
  byId("time").textContent = `${state.time.toFixed(2)} s`;
  root.dataset.ready = "true";
  if (running) schedule();
}

/** Asks for a new picture. A paused scene is drawn only after this. */
function invalidate() {
  const { azimuth, elevation, zoom } = orbit.view;
  byId("azimuth").textContent = `${Math.round(azimuth) % 360}°`;
  byId("elevation").textContent = `${Math.round(elevation)}°`;
  byId("zoom").textContent = `${Math.round(zoom)}%`;
  root.dataset.ready = "false";
  schedule();
}

function setValue(name, value) {
  const input = byId(name);
  state.values[name] = input.value = value;
  input.style.setProperty("--fill", `${100 * (value - input.min) / (input.max - input.min)}%`);
  byId(`${name}-value`).textContent = value.toFixed(2);
  invalidate();
}

function setPreset(preset) {
  state.preset = preset;
  state.phase = state.time * preset.values.speed; // The same picture as ?t=&preset= gives.
  for (const [name, value] of Object.entries(preset.values)) setValue(name, value);
  for (const button of byId("presets").children) button.setAttribute("aria-pressed", button.value === preset.id);
  byId("description").textContent = preset.description;
  byId("still").href = `?t=2.5&preset=${preset.id}`;
  root.style.setProperty("--accent", preset.colors.bright);
}

function setPaused(paused) {
  state.paused = paused;
  byId("pause").textContent = paused ? "Resume" : "Pause";
  invalidate();
}

for (const preset of presets) {
  const button = Object.assign(document.createElement("button"), { value: preset.id, textContent: preset.name });
  const { rim, bright, deep } = preset.colors;
  button.style.setProperty("--colors", `${rim}, ${bright} 35%, ${deep} 85%`);
  button.addEventListener("click", () => setPreset(preset));
  byId("presets").append(button);
}
for (const input of document.querySelectorAll(".slider input")) {
  input.addEventListener("input", () => setValue(input.id, input.valueAsNumber));
}
byId("wireframe").addEventListener("change", ({ target }) => {
  state.wireframe = target.checked;
  invalidate();
});

const actions = {
  "orbit-left": () => orbit.turnBy(-ORBIT_STEP, 0),
  "orbit-right": () => orbit.turnBy(ORBIT_STEP, 0),
  "zoom-out": () => orbit.zoomBy(-ZOOM_STEP),
  "zoom-in": () => orbit.zoomBy(ZOOM_STEP),
  "reset-view": () => orbit.reset(),
  "pause": () => setPaused(!state.paused),
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);

setPreset(presets.find(({ id }) => id === query.get("preset")?.toLowerCase()) ?? presets[0]);
setPaused(heldTime !== null);

try {
  // Imported here so that a missing vendor/three/ is reported on the page.
  const { createScene } = await import("./scene.js");
  draw = await createScene(canvas);
  new ResizeObserver(invalidate).observe(canvas);
  new IntersectionObserver((entries) => {
    onScreen = entries.at(-1).isIntersecting;
    if (onScreen && !state.paused) schedule();
  }).observe(canvas);
  canvas.addEventListener("webglcontextrestored", invalidate);
} catch (error) {
  console.error(error);
  byId("failure").textContent = "The scene could not start. It needs WebGL 2, and Three.js in vendor/three/.";
  byId("failure").hidden = false;
}
