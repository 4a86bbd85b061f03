const assert = require("node:assert/strict");
const { test } = require("node:test");
const { bars } = require("../src/bars");

test("bars share the width", () => {
  assert.deepEqual(bars([1, 2], 100, 50).map((bar) => bar.x), [0, 50]);
});

test("the largest bar fills the height", () => {
  assert.deepEqual(bars([1, 2], 100, 50).map((bar) => bar.height), [25, 50]);
});
