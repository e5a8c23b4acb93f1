// The parts of the SDK that need no host.

import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { defineSetting, parseSetting } from "../src/settings.ts";
import { sourceFrames } from "../src/stack.ts";

test("every string setting is read as it is", () => {
  const pieces = ["1", "-", ".", "e", '"', "\\", "[", "]", "{", "}", " ", "null", "true", "é"];
  let seed = 1;
  const below = (limit: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  for (let round = 0; round < 5000; round++) {
    const text = Array.from({ length: below(5) }, () => pieces[below(pieces.length)]).join("");
    assert.equal(parseSetting("s", z.string().nullish(), text), text);
  }
});

test("other settings are read as JSON", () => {
  assert.equal(parseSetting("s", z.int(), "-12"), -12);
  assert.deepEqual(parseSetting("s", z.array(z.string()), '["1"]'), ["1"]);
  assert.equal(parseSetting("s", z.int().optional(), undefined), undefined);
  assert.throws(() => parseSetting("days", z.int(), "many"), /the setting `days`/);
});

test("a setting is required unless it is optional or has a default", () => {
  const schemas = [z.int(), z.int().optional(), z.int().default(7)];
  const settings = schemas.map((schema) => defineSetting("s", schema));
  assert.deepEqual(
    settings.map((it) => it.required),
    [true, false, false],
  );
  assert.deepEqual(
    settings.map((it) => it.defaultValue),
    [undefined, undefined, "7"],
  );
});

test("a stack shows the author's lines, and not the SDK's", () => {
  const places = {
    files: ["plugin.ts", ".corral/sdk/src/tools.ts"],
    lines: "0,0,4 10,0,11;;2,1,7",
  };
  const frames = ["f@bundle.js:1:11", "@bundle.js:1:10", "g@bundle.js:2:1", "call@bundle.js:3:5"];
  assert.deepEqual(sourceFrames(frames.join("\n"), places), [
    "    at f (plugin.ts:12)",
    "    at plugin.ts:5",
  ]);
});
