// The project, its dependencies and the SDK as one module.

import { existsSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { isNative, packageOf } from "./dependencies.mjs";
import { BuildError, importTool, place, toolPath } from "./workshop.mjs";

/** @import { Message, Plugin } from "esbuild" */

const ENTRIES = ["plugin.ts", "plugin.js"];

/** @param {string} path */
const source = (path) => join(place("SDK"), "src", path);

/** @returns {Record<string, string>} */
const nodeModules = () => ({
  buffer: toolPath("buffer/index.js"),
  events: toolPath("events/events.js"),
  fs: source("node/fs.ts"),
  "fs/promises": source("node/fs-promises.ts"),
  path: toolPath("path-browserify/index.js"),
  process: source("node/process.ts"),
});

export async function bundle() {
  const entry = ENTRIES.find((name) => existsSync(name));
  if (!entry) throw new BuildError(`the project has no ${ENTRIES.join(" or ")}`);
  /** @type {typeof import("esbuild")} */
  const esbuild = (await importTool("esbuild/lib/main.js")).default;
  const contents = `
    import ${JSON.stringify(source("randomness.ts"))};
    import ${JSON.stringify(source("redirects.ts"))};
    import { serve } from ${JSON.stringify(source("exports.ts"))};
    import plugin from "./${entry}";
    export const { manifest, tools, resources, prompts, completion, listings } = serve(plugin);`;
  try {
    const { outputFiles, warnings } = await esbuild.build({
      stdin: { contents, resolveDir: process.cwd(), sourcefile: ".corral/entry.js" },
      bundle: true,
      format: "esm",
      target: "es2023",
      platform: "browser",
      // A package's build for workers does not expect a `document`.
      conditions: ["worker", "module"],
      external: ["corral:*", "wasi:*"],
      alias: { "corral-sdk": source("index.ts") },
      nodePaths: [toolPath("")],
      inject: [source("node/globals.ts")],
      define: { global: "globalThis", "process.env.NODE_ENV": '"production"' },
      plugins: [provideNodeModules(), refuseNativeCode()],
      outfile: "bundle.js",
      sourcemap: "external",
      sourcesContent: false,
      write: false,
      logLevel: "silent",
    });
    for (const warning of await esbuild.formatMessages(warnings, { kind: "warning" })) {
      console.error(warning);
    }
    /** @param {string} suffix */
    const output = (suffix) => outputFiles.find(({ path }) => path.endsWith(suffix))?.text ?? "";
    return { code: output(".js"), sourceMap: output(".map") };
  } catch (failure) {
    const { errors } = /** @type {{ errors?: Message[] }} */ (failure);
    if (!errors) throw failure;
    const messages = await esbuild.formatMessages(errors.map(explain), { kind: "error" });
    throw new BuildError(`cannot bundle ${entry}\n\n${messages.join("").trimEnd()}`);
  }
}

/** @returns {Plugin} */
function provideNodeModules() {
  const provided = nodeModules();
  return {
    name: "node-modules",
    setup(build) {
      const filter = new RegExp(`^(node:)?(${Object.keys(provided).join("|")})$`);
      build.onResolve({ filter }, ({ path }) => ({ path: provided[path.replace("node:", "")] }));
    },
  };
}

/** @returns {Plugin} */
function refuseNativeCode() {
  const seen = new Set();
  return {
    name: "native-code",
    setup(build) {
      build.onLoad({ filter: /node_modules/ }, ({ path }) => {
        const owner = packageOf(path);
        if (!owner || seen.has(owner.folder)) return;
        seen.add(owner.folder);
        if (!isNative(owner.folder)) return;
        const text = `the package "${owner.name}" has native code, which a plugin cannot load; use one in plain JavaScript`;
        return { errors: [{ text }] };
      });
    },
  };
}

/**
 * esbuild's own advice, to build for Node, does not apply.
 * @param {Message} error
 * @returns {Message}
 */
function explain(error) {
  const missing = error.text.match(/^Could not resolve "(.*)"$/)?.[1];
  if (!missing) return error;
  if (!isBuiltin(missing)) return { ...error, notes: [] };
  const owner = packageOf(error.location?.file ?? "");
  const who = owner ? `the package "${owner.name}"` : "the plugin";
  const provided = Object.keys(nodeModules()).join(", ");
  const text = `${who} needs Node's "${missing}" module, and a plugin has only ${provided}`;
  return { ...error, text, notes: [] };
}
