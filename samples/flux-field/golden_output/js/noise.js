/** A number in [0, 1) that depends only on three integers. */
export function hash(a, b, c) {
  let h = Math.imul(a + 1, 0x9e3779b1);
  h = Math.imul(h ^ (h >>> 15) ^ b, 0x85ebca6b);
  h = Math.imul(h ^ (h >>> 13) ^ c, 0xc2b2ae35);
  h = Math.imul(h ^ (h >>> 16), 0x27d4eb2f);
  return ((h ^ (h >>> 15)) >>> 0) / 2 ** 32;
}

const SIZE = 64; // The lattice repeats after this many cells.
const ease = (t) => t * t * t * (t * (t * 6 - 15) + 10);

/** Returns seeded two-dimensional gradient noise, roughly in [-0.7, 0.7]. */
export function createNoise(seed) {
  const angles = Float64Array.from({ length: SIZE * SIZE }, (_, i) => hash(seed, i, -1) * 2 * Math.PI);
  const gradientX = angles.map(Math.cos);
  const gradientY = angles.map(Math.sin);

  function corner(column, row, dx, dy) {
    const i = (row & (SIZE - 1)) * SIZE + (column & (SIZE - 1));
    return gradientX[i] * dx + gradientY[i] * dy;
  }

  return (x, y) => {
    const column = Math.floor(x), row = Math.floor(y);
    const dx = x - column, dy = y - row;
    const u = ease(dx), v = ease(dy);
    const top = corner(column, row, dx, dy) * (1 - u) + corner(column + 1, row, dx - 1, dy) * u;
    const bottom = corner(column, row + 1, dx, dy - 1) * (1 - u) + corner(column + 1, row + 1, dx - 1, dy - 1) * u;
    return top * (1 - v) + bottom * v;
  };
}
