/** One rectangle for each value, filling a chart of this size. */
function bars(values, width, height) {
  const top = Math.max(...values);
  const step = width / values.length;
  return values.map((value, index) => {
    const size = (value / top) * height;
    return { x: index * step, y: 0, width: step, height: size };
  });
}

module.exports = { bars };
