import { readFile, writeFile } from "node:fs/promises";
import { ask, Bucket, log, NotFoundError, Plugin, progress, question } from "corral-sdk";
import { z } from "zod";

const plugin = new Plugin({
  name: "behaviour",
  version: "0.1.0",
  summary: "What every SDK must do, in TypeScript.",
});
export default plugin;

const greeting = plugin.setting("greeting", z.string().default("hi").describe("A word to say."));
const values = Bucket.json<string>("values");
const everyByte = Uint8Array.from({ length: 256 }, (_, byte) => byte);

const text = z.string().describe("Any text.");
const path = z.string().describe("The file's absolute path.");
const key = z.string().describe("The value's key.");
const startingWith = (choices: string[]) => (typed: string) =>
  choices.filter((choice) => choice.startsWith(typed));

plugin.tool(
  "echo",
  { description: "Return the text unchanged.", readOnly: true, input: { text } },
  ({ text }) => text,
);

plugin.tool(
  "repeat",
  {
    description: "Repeat a text.",
    readOnly: true,
    input: { text, times: z.int().min(0).default(2).describe("How many times.") },
    output: { text, times: z.int() },
  },
  ({ text, times }) => ({ text: text.repeat(times), times }),
);

plugin.tool("picture", { description: "Return every byte as an image.", readOnly: true }, () => ({
  type: "image",
  data: everyByte,
  mimeType: "image/png",
}));

plugin.tool(
  "fail",
  { description: "Throw an error.", readOnly: true, input: { message: text } },
  ({ message }) => {
    throw new Error(message);
  },
);

plugin.tool("spin", { description: "Loop for ever.", readOnly: true }, () => {
  for (;;) {}
});

plugin.tool(
  "surroundings",
  { description: "Show the caller, the time, a random number and a setting.", readOnly: true },
  (_, { user, client }) =>
    [user, client, Math.floor(Date.now() / 1000), Math.random(), greeting()].join(" "),
);

plugin.tool(
  "read_file",
  { description: "Read a text file.", readOnly: true, input: { path } },
  ({ path }) => readFile(path, "utf8"),
);

plugin.tool(
  "write_file",
  { description: "Write a text file.", readOnly: false, destructive: true, input: { path, text } },
  async ({ path, text }) => {
    await writeFile(path, text);
    return "wrote";
  },
);

plugin.tool(
  "http",
  {
    description: "Send a GET, or a POST of a body.",
    readOnly: false,
    input: {
      url: z.string().describe("Where to send it."),
      body: z.string().optional().describe("What to post."),
    },
  },
  async ({ url, body }) => {
    const method = body === undefined ? "GET" : "POST";
    const response = await fetch(url, { method, body, headers: { "x-from": "behaviour" } });
    return `${response.status} ${await response.text()}`;
  },
);

plugin.tool(
  "count",
  {
    description: "Report progress, then log.",
    readOnly: true,
    input: { steps: z.int().describe("How far to count.") },
  },
  ({ steps }) => {
    for (let step = 1; step <= steps; step++) progress(step, steps);
    log("info", "counted");
    return "counted";
  },
);

const who = question.form("who", "Who is there?", { name: z.string().describe("Your name.") });

plugin.tool(
  "greet",
  { description: "Ask for a name and greet it.", readOnly: true },
  (_, context) => {
    const answer = context.answer(who);
    if (!answer) return ask([who], "Hello");
    return answer.action === "accept" ? `${context.state}, ${answer.content.name}!` : "Goodbye.";
  },
);

plugin.tool(
  "store_put",
  { description: "Store a value.", readOnly: false, input: { key, value: text } },
  ({ key, value }) => {
    values.set(key, value);
    return "stored";
  },
);

plugin.tool(
  "store_get",
  { description: "Read a stored value.", readOnly: true, input: { key } },
  ({ key }) => {
    const value = values.get(key);
    if (value === undefined) throw new NotFoundError(`nothing is stored under ${key}`);
    return value;
  },
);

plugin.tool(
  "store_append",
  {
    description: "Add to the end of a stored value.",
    readOnly: false,
    input: { key, value: text },
  },
  ({ key, value }) => values.update(key, (old = "") => old + value),
);

plugin.resource(
  "behaviour://text",
  { name: "text", description: "A short text.", mimeType: "text/plain" },
  () => "héllo ✓",
);

plugin.resource(
  "behaviour://bytes",
  { name: "bytes", description: "Every byte.", mimeType: "application/octet-stream" },
  () => everyByte,
);

plugin.resource(
  "behaviour://notes/{name}",
  { name: "note", description: "One note.", complete: { name: startingWith(["a1", "a2", "b1"]) } },
  ({ name }) => {
    if (name === "missing") throw new NotFoundError("there is no such note");
    return `note ${name}`;
  },
);

plugin.prompt(
  "review",
  {
    description: "Review a topic.",
    input: {
      topic: z.string().describe("What to review."),
      tone: z.string().optional().describe("How to say it."),
    },
    complete: { topic: startingWith(["apples", "apricots", "pears"]) },
  },
  ({ topic, tone }) => `Review ${topic}${tone ? ` (${tone})` : ""}`,
);
