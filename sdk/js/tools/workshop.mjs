// The folders and pinned tools that `corral build` hands to the build.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/** A failure that the author can mend, shown without the build's own stack. */
export class BuildError extends Error {}

/** @param {"SDK" | "TOOLS" | "SCRATCH" | "OUTPUT"} name */
export function place(name) {
  const path = process.env[`CORRAL_${name}`];
  if (!path) throw new BuildError(`CORRAL_${name} is not set; run \`corral build\``);
  return path;
}

/** @param {string} path Inside the tools' `node_modules`. */
export const toolPath = (path) => join(place("TOOLS"), "node_modules", path);

/** @param {string} path Inside the tools' `node_modules`. */
export const importTool = (path) => import(pathToFileURL(toolPath(path)).href);

/**
 * Runs `make`, unless `product` was made from the same inputs.
 * @param {string} step
 * @param {string} product
 * @param {() => string[]} inputs Read again afterwards, since a step may rewrite one.
 * @param {() => void | Promise<void>} make
 */
export async function unlessFresh(step, product, inputs, make) {
  const stamp = join(place("SCRATCH"), `${step}.stamp`);
  const digest = () =>
    createHash("sha256")
      .update(JSON.stringify([place("TOOLS"), inputs()]))
      .digest("hex");
  if (existsSync(product) && textOrEmpty(stamp) === digest()) return;
  rmSync(stamp, { force: true });
  await make();
  writeFileSync(stamp, digest());
}

/** @param {string} path */
export const textOrEmpty = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");

/** @param {string} folder */
export function readManifest(folder) {
  const path = join(folder, "package.json");
  try {
    return JSON.parse(textOrEmpty(path) || "{}");
  } catch (error) {
    throw new BuildError(`cannot read ${path}: ${error}`);
  }
}
