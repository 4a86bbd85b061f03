import { createNoise, hash } from "./noise.js";
import { toRgb, Trails } from "./trails.js";

const MAX_PARTICLES = 10_000;
const MAX_PIXELS = 1920 * 1080;
const MARGIN = 60; // Particles are also born this far outside, so the edges stay full.
const LIFE = 240; // Frames from a particle's birth to its rebirth elsewhere.
const MEMORY = LIFE + 360; // Nothing older than this many frames is still visible.

/**
 * The simulation. Births are a hash of the seed, the particle and its generation, so
 * any frame can be reached by replaying no more than MEMORY frames.
 */
export class Field {
  frame = 0;
  x = new Float64Array(MAX_PARTICLES);
  y = new Float64Array(MAX_PARTICLES);
  shade = new Uint8Array(MAX_PARTICLES);
  glow = new Float32Array(MAX_PARTICLES);

  /** `settings` holds count, speed and scale, and is read afresh on every frame. */
  constructor(canvas, settings) {
    this.trails = new Trails(canvas);
    this.settings = settings;
  }

  resize(width, height) {
    const scale = Math.min(1, Math.sqrt(MAX_PIXELS / (width * height)));
    this.trails.resize(Math.max(1, Math.round(width * scale)), Math.max(1, Math.round(height * scale)));
    // Small windows crowd the same particles together, so each shines less.
    this.exposure = Math.min(1, (width * height / 1e6) ** 0.7);
  }

  setSeed(seed) {
    this.seed = seed;
    this.noise = createNoise(seed);
  }

  setPalette({ background, colors }) {
    this.trails.setBackground(background);
    this.colors = colors.map((hex) => toRgb(hex).map((value) => (value / 255) ** 1.4));
  }

  /** Rebuilds `frame` from the seed and the present settings. */
  seek(frame) {
    this.trails.clear();
    this.frame = Math.max(0, frame - MEMORY);
    for (let i = 0; i < MAX_PARTICLES; i++) {
      this.#spawn(i);
      if (i < this.settings.count) this.trails.add(this.x[i], this.y[i], this.colors[this.shade[i]], 1.5);
    }
    while (this.frame < frame) this.step();
  }

  step() {
    const { x, y, trails, noise, colors } = this;
    const { count, speed, scale } = this.settings;
    const frequency = scale / 700;
    const drift = ++this.frame * 0.0002;
    const substeps = Math.ceil(speed * 1.5); // At most a pixel each, so trails are unbroken.
    const stride = speed * 1.5 / substeps;

    trails.fade();
    for (let i = 0; i < count; i++) {
      const age = (this.frame + i) % LIFE;
      if (age === 0) this.#spawn(i);
      const angle = noise(x[i] * frequency + drift, y[i] * frequency + 0.37) * 5.5 - 0.3;
      const dx = Math.cos(angle) * stride, dy = Math.sin(angle) * stride;
      const amount = this.glow[i] * this.exposure * stride * Math.min(1, age / 20, (LIFE - age) / 40);
      for (let n = 0; n < substeps; n++) trails.add(x[i] += dx, y[i] += dy, colors[this.shade[i]], amount);
    }
  }

  present() {
    this.trails.present();
  }

  #spawn(i) {
    const generation = Math.floor((this.frame + i) / LIFE);
    const random = (n) => hash(this.seed, i, generation * 4 + n);
    const x = this.x[i] = random(0) * (this.trails.width + 2 * MARGIN) - MARGIN;
    const y = this.y[i] = random(1) * (this.trails.height + 2 * MARGIN) - MARGIN;
    // Neighbours get similar colours, which the flow then draws out into bands.
    const tint = 0.45 + 1.2 * this.noise(x / 420 + 20.5, y / 420 + 30.5) + 0.4 * (random(2) - 0.5);
    this.shade[i] = Math.floor(Math.min(0.999, Math.max(0, tint)) * this.colors.length);
    this.glow[i] = 0.3 + 2.2 * random(3) ** 5;
  }
}
