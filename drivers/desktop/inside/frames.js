// Reads Xvfb's frame buffer, and tells each viewer only the bands that changed since it last looked.
const crypto = require("node:crypto");
const fs = require("node:fs");
const zlib = require("node:zlib");

const WIDTH = 1920;
const HEIGHT = 1080;
const BANDS = 27;
const BAND_BYTES = (WIDTH * HEIGHT * 4) / BANDS;

class Frames {
  constructor(path) {
    this.file = fs.openSync(path, "r");
    this.start = fs.fstatSync(this.file).size - BANDS * BAND_BYTES; // after the XWD header and palette
    this.epoch = crypto.randomBytes(12); // a viewer may still hold a frame of an earlier desktop
    this.version = 0;
    this.spare = Buffer.alloc(BAND_BYTES);
    this.bands = Array.from({ length: BANDS }, () => ({ pixels: Buffer.alloc(BAND_BYTES), version: 1 }));
  }

  /** Whether anything has changed. */
  update() {
    const next = this.version + 1;
    this.bands.forEach((band, number) => {
      fs.readSync(this.file, this.spare, 0, BAND_BYTES, this.start + number * BAND_BYTES);
      if (!band.pixels.equals(this.spare)) {
        [band.pixels, this.spare] = [this.spare, band.pixels];
        band.version = next;
        band.packed = null;
      }
      this.version = Math.max(this.version, band.version);
    });
    return this.version === next;
  }

  since(seen) {
    this.update();
    const known = seen.length === 16 && this.epoch.equals(seen.subarray(0, 12)) ? seen.readUInt32BE(12) : 0;
    const changed = [...this.bands.entries()].filter(([, band]) => band.version > known);
    const parts = changed.flatMap(([number, band]) => {
      band.packed ??= zlib.deflateSync(band.pixels, { level: 1 });
      return [numbers(number, band.packed.length), band.packed];
    });
    return Buffer.concat([this.epoch, numbers(this.version, changed.length), ...parts]);
  }

  png() {
    this.update();
    const rows = Buffer.alloc(HEIGHT * (1 + WIDTH * 3));
    let to = 0;
    for (const { pixels } of this.bands) {
      for (let from = 0; from < BAND_BYTES; from += 4) {
        if (from % (WIDTH * 4) === 0) to++; // a row starts with its filter: none
        rows[to++] = pixels[from + 2];
        rows[to++] = pixels[from + 1];
        rows[to++] = pixels[from];
      }
    }
    const header = Buffer.concat([numbers(WIDTH, HEIGHT), Buffer.from([8, 2, 0, 0, 0])]);
    const chunks = [chunk("IHDR", header), chunk("IDAT", zlib.deflateSync(rows)), chunk("IEND", Buffer.alloc(0))];
    return Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), ...chunks]);
  }
}

function numbers(...values) {
  const bytes = Buffer.alloc(4 * values.length);
  values.forEach((value, index) => bytes.writeUInt32BE(value, 4 * index));
  return bytes;
}

function chunk(kind, data) {
  const body = Buffer.concat([Buffer.from(kind), data]);
  return Buffer.concat([numbers(data.length), body, numbers(zlib.crc32(body))]);
}

module.exports = { Frames, WIDTH, HEIGHT };
