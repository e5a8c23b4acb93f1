// Runs the bundle's top level in the JavaScript engine, and keeps the result as a component.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BuildError, importTool } from "./workshop.mjs";

const COMPONENTIZE = "@bytecodealliance/componentize-js";

// The generated encoder measures a string one character at a time, in the interpreter.
const SLOW_ENCODER = /^function _utf8AllocateAndEncode\(.*?^}$/ms;
const FAST_ENCODER = `function _utf8AllocateAndEncode(text, realloc, memory) {
  if (typeof text !== "string") throw new TypeError("expected a string, not " + typeof text);
  if (text === "") return { ptr: 1, len: 0 };
  const bytes = TEXT_ENCODER_UTF8.encode(text);
  const ptr = realloc(0, 0, 1, bytes.length);
  new Uint8Array(memory.buffer, ptr, bytes.length).set(bytes);
  return { ptr, len: bytes.length };
}`;

// The engine collects once strings and buffers reach three times a base of 38 MiB, which is too
// late for a reused instance with 128 MiB. It has no option for that, so this changes the one
// `i64.const` that sets the base, to 24 MiB.
const LATE_COLLECTION = Buffer.from("42808080938080800837", "hex");
const EARLY_COLLECTION = Buffer.from("428080808c8080800837", "hex");

/**
 * @param {string} code
 * @param {string} witPath
 * @returns {Promise<Uint8Array>}
 */
export async function snapshot(code, witPath) {
  /** @type {typeof import("@bytecodealliance/componentize-js")} */
  const { componentize } = await importTool(`${COMPONENTIZE}/src/componentize.js`);
  await prepareBindingGenerator();
  // componentize-js splits the source's folder at spaces, so the project's own will not do.
  const [project, folder] = [process.cwd(), mkdtempSync(join(tmpdir(), "corral-"))];
  process.chdir(folder);
  try {
    const sourcePath = join(process.cwd(), "bundle.js");
    writeFileSync(sourcePath, code);
    const built = await componentize({ sourcePath, witPath, disableFeatures: ["fetch-event"] });
    return built.component;
  } finally {
    process.chdir(project);
    rmSync(folder, { recursive: true });
  }
}

async function prepareBindingGenerator() {
  // The generator is itself a component, and sees no files until it is given some.
  const files = await importTool("@bytecodealliance/preview2-shim/dist/nodejs/filesystem.js");
  files._addPreopen("/", process.platform === "win32" ? "//" : "/");

  const { splicer } = await importTool(`${COMPONENTIZE}/lib/spidermonkey-embedding-splicer.js`);
  const generate = splicer.spliceBindings;
  splicer.spliceBindings = (/** @type {Buffer} */ engine, /** @type {unknown[]} */ ...options) => {
    const at = engine.indexOf(LATE_COLLECTION);
    requirePinned(at >= 0 && at === engine.lastIndexOf(LATE_COLLECTION));
    EARLY_COLLECTION.copy(engine, at);
    const generated = generate(engine, ...options);
    requirePinned(SLOW_ENCODER.test(generated.jsBindings));
    return { ...generated, jsBindings: generated.jsBindings.replace(SLOW_ENCODER, FAST_ENCODER) };
  };
}

/** @param {boolean} patchFits */
function requirePinned(patchFits) {
  if (!patchFits) throw new BuildError("componentize-js is not the version that the SDK patches");
}
