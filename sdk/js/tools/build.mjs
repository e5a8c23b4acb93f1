// What `corral build` runs, in the project's folder.

import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "./bundle.mjs";
import { prepareWorld } from "./contract.mjs";
import { installDependencies } from "./dependencies.mjs";
import { placesFunction, withSourcePlaces } from "./places.mjs";
import { snapshot } from "./snapshot.mjs";
import { BuildError, place, textOrEmpty, unlessFresh } from "./workshop.mjs";

async function build() {
  await installDependencies();
  const world = await prepareWorld();
  const { code, sourceMap } = await bundle();
  const whole = code + placesFunction(sourceMap);
  const component = join(place("SCRATCH"), "snapshot.wasm");
  const recipe = textOrEmpty(join(place("SDK"), "tools/snapshot.mjs"));
  const make = async () => {
    const bytes = await snapshot(whole, world.folder).catch((error) => {
      throw new BuildError(withSourcePlaces(error.message, sourceMap));
    });
    writeFileSync(component, bytes);
  };
  // No two snapshots are the same, and Corral would compile each anew.
  await unlessFresh("snapshot", component, () => [whole, recipe, ...world.texts], make);
  copyFileSync(component, place("OUTPUT"));
}

try {
  await build();
} catch (error) {
  if (!(error instanceof BuildError)) throw error;
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
