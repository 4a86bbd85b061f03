const FADE = 0.985; // Share of a trail's light that survives one frame.
const STEPS_PER_UNIT = 256;
const TONE_STEPS = 2048;

export const toRgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

/**
 * Light gathered in floating point. Fading an 8-bit canvas leaves grey ghosts and
 * differs between graphics drivers; this does neither.
 */
export class Trails {
  constructor(canvas) {
    this.context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  }

  resize(width, height) {
    this.width = this.context.canvas.width = width;
    this.height = this.context.canvas.height = height;
    this.image = this.context.createImageData(width, height);
    this.image.data.fill(255);
    this.light = new Float32Array(width * height * 3);
    this.gain = 1;
  }

  /** Builds, for each channel, a curve from the background up to full brightness. */
  setBackground(hex) {
    this.tones = toRgb(hex).map((floor) =>
      Uint8Array.from({ length: TONE_STEPS }, (_, i) => floor + (255 - floor) * (1 - Math.exp(-i / STEPS_PER_UNIT))));
  }

  clear() {
    this.light.fill(0);
    this.gain = 1;
  }

  /** Makes new light brighter instead of dimming every pixel; present() divides that out. */
  fade() {
    this.gain /= FADE;
    if (this.gain < 1e12) return;
    for (let i = 0; i < this.light.length; i++) this.light[i] /= this.gain;
    this.gain = 1;
  }

  /** Spreads a point of light over the four pixels around it. */
  add(x, y, color, amount) {
    if (x < 0 || y < 0 || x >= this.width - 1 || y >= this.height - 1) return;
    const { light } = this;
    const dx = x - (x | 0), dy = y - (y | 0);
    const top = ((y | 0) * this.width + (x | 0)) * 3, bottom = top + this.width * 3;
    for (let channel = 0; channel < 3; channel++) {
      const value = color[channel] * amount * this.gain;
      light[top + channel] += value * (1 - dx) * (1 - dy);
      light[top + 3 + channel] += value * dx * (1 - dy);
      light[bottom + channel] += value * (1 - dx) * dy;
      light[bottom + 3 + channel] += value * dx * dy;
    }
  }

  present() {
    const { light, image: { data }, tones: [red, green, blue] } = this;
    const scale = STEPS_PER_UNIT / this.gain, last = TONE_STEPS - 1;
    for (let from = 0, to = 0; from < light.length; from += 3, to += 4) {
      const r = light[from] * scale, g = light[from + 1] * scale, b = light[from + 2] * scale;
      data[to] = red[r < last ? r | 0 : last];
      data[to + 1] = green[g < last ? g | 0 : last];
      data[to + 2] = blue[b < last ? b | 0 : last];
    }
    this.context.putImageData(this.image, 0, 0);
  }
}
