// The project's npm dependencies: installing them, and telling which cannot run in a plugin.

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { BuildError, readManifest, textOrEmpty, unlessFresh } from "./workshop.mjs";

export async function installDependencies() {
  const { dependencies, devDependencies } = readManifest(".");
  if (Object.keys({ ...dependencies, ...devDependencies }).length === 0) return;
  const pins = () => ["package.json", "package-lock.json"].map(textOrEmpty);
  await unlessFresh("dependencies", "node_modules", pins, () => {
    console.error("installing the project's npm dependencies");
    // Install scripts mostly compile native code, which a plugin cannot load.
    const flags = "--ignore-scripts --no-audit --no-fund --omit-lockfile-registry-resolved";
    // On Windows, npm is a batch file.
    const { status } = spawnSync(`npm install ${flags}`, { stdio: "inherit", shell: true });
    if (status !== 0) throw new BuildError("`npm install` failed, for the reason above");
  });
}

/**
 * The installed package that holds a file, if one does.
 * @param {string} file
 */
export function packageOf(file) {
  const [folder, name] =
    file.replaceAll("\\", "/").match(/^(?:.*\/)?node_modules\/((?:@[^/]+\/)?[^/]+)/) ?? [];
  return folder && name ? { folder, name } : undefined;
}

/**
 * Whether a package has an addon for Node, and no version for browsers to use in its place.
 * @param {string} folder
 */
export function isNative(folder) {
  const { browser, exports, gypfile, napi } = readManifest(folder);
  if (browser || JSON.stringify(exports ?? {}).includes('"browser":')) return false;
  /** @param {string} file */
  const isAddon = (file) =>
    file === "binding.gyp" || (file.endsWith(".node") && !file.includes("node_modules"));
  return (
    Boolean(gypfile || napi) ||
    readdirSync(folder, { recursive: true, encoding: "utf8" }).some(isAddon)
  );
}
