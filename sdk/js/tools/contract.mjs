// The world that a plugin is built for, and its TypeScript declarations.

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { place, toolPath, unlessFresh } from "./workshop.mjs";

/** @typedef {{ folder: string, texts: string[] }} World */

/**
 * Lays out `world.wit` with the contract as its dependency, and writes `types` for editors.
 * @returns {Promise<World>}
 */
export async function prepareWorld() {
  const contract = join(place("SDK"), "wit");
  const folder = join(place("SCRATCH"), "wit");
  const types = join(place("SCRATCH"), "types");
  const files = new Map([
    ["world.wit", readFileSync(join(place("SDK"), "tools/world.wit"), "utf8")],
  ]);
  for (const name of readdirSync(contract, { recursive: true, encoding: "utf8" }).sort()) {
    if (!name.endsWith(".wit")) continue;
    const target = dirname(name) === "." ? join("deps", "plugin", name) : name;
    files.set(target, readFileSync(join(contract, name), "utf8"));
  }
  const texts = [...files.values()];
  const write = () => {
    for (const old of [folder, types]) rmSync(old, { recursive: true, force: true });
    for (const [name, text] of files) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    const jco = toolPath("@bytecodealliance/jco/dist/jco.js");
    execFileSync(process.execPath, [jco, "guest-types", folder, "--quiet", "--out-dir", types]);
  };
  await unlessFresh("world", types, () => texts, write);
  return { folder, texts };
}
