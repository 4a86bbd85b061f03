const assert = require("node:assert/strict");
const { test } = require("node:test");
const { legend } = require("../src/legend");

test("series take the colours in order", () => {
  assert.deepEqual(legend(["a", "b"]).map((entry) => entry.colour), ["red", "green"]);
});
