const PALETTE = ["red", "green", "blue"];

/** The colour of each series. */
function legend(names) {
  return names.map((name, index) => ({ name, colour: PALETTE[index] ?? "black" }));
}

module.exports = { legend };
