// What is particular to this SDK, or left out of the behaviour suite, in one plugin.

import fs from "node:fs";
import { readFile } from "node:fs/promises";
import { ask, Bucket, folders, Plugin, question, ToolResult } from "corral-sdk";
import { z } from "zod";

const plugin = new Plugin({ name: "tour", version: "1.0.0" });
export default plugin;

// What the top level uses must still be live in a call.
Math.random();
Date.now();
const { env } = process;

const json = (value: unknown) => JSON.stringify(value ?? null);

plugin.tool("live", {}, async () => {
  const start = Date.now();
  await new Promise((resolve) => setTimeout(resolve, 20));
  const random = [Math.random(), crypto.randomUUID()];
  return json({ random, waited: Date.now() - start, env: { ...env }, folders: folders() });
});

plugin.tool("fs", { input: { call: z.string(), given: z.array(z.any()) } }, ({ call, given }) =>
  json(Reflect.get(fs, call)(...given)),
);

plugin.tool("hex", { input: { path: z.string() } }, async ({ path }) =>
  (await readFile(path)).toString("hex"),
);

plugin.tool("fetch", { input: { url: z.string(), init: z.any() } }, async ({ url, init }) => {
  const response = await fetch(url, init);
  return json([response.status, response.url, await response.text()]);
});

plugin.tool("store", {}, () => {
  const numbers = Bucket.json<number>("numbers");
  numbers.setMany(Array.from({ length: 1500 }, (_, n) => [`n${n}`, n]));
  numbers.deleteMany(["n0", "n1"]);
  numbers.delete("n2");
  const found = [...numbers.getMany(["n1", "n3"])];
  return json([[...numbers.keys()].length, found, numbers.has("n2"), numbers.increment("n4", 3)]);
});

plugin.tool("mixed", { output: { n: z.int() } }, () => {
  const uri = "tour://pages/1";
  return new ToolResult({
    structured: { n: 1 },
    content: [
      { type: "text", text: "a", annotations: { audience: ["user"] } },
      { type: "audio", data: Uint8Array.of(1), mimeType: "audio/wav" },
      { type: "resource_link", uri, name: "one", size: 3 },
      { type: "resource", resource: { uri, text: "one" } },
    ],
  });
});

const even = z.int().refine((n) => n % 2 === 0, "must be even");
plugin.tool("halve", { input: { even } }, ({ even }) => `${even / 2}`);

// @ts-expect-error Data needs an `output` schema.
plugin.tool("untyped", {}, () => ({ n: 1 }));

// @ts-expect-error The data must fit it.
plugin.tool("mistyped", { output: { n: z.int() } }, () => ({ n: "one" }));

plugin.tool("nested", {}, async () => {
  await Promise.resolve();
  throw new Error("outer", { cause: new RangeError("inner") });
});

const sure = question.form("sure", "Go on?", {});
plugin.tool("confirm", {}, (_, context) => context.answer(sure)?.action ?? ask([sure]));

plugin.resource(
  "tour://pages/{page}{?lang}",
  { name: "page" },
  ({ page, lang = "en" }) => page + lang,
);
plugin.resourceList((cursor) => ({
  items: [{ uri: `tour://pages/${cursor ?? 1}`, name: "page" }],
  nextCursor: cursor ? undefined : "2",
}));

plugin.dynamic((offer, { user }) => offer.tool(`for_${user}`, {}, () => "made"));
