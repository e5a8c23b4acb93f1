// The engine traps when asked for randomness during the build.

import { isLoaded, requireCall } from "./phase.ts";

const MODULUS = 2 ** 31 - 1;

// Libraries draw ids at their top level. Every call would share those anyway, so any sequence does.
const { random } = Math;
let seed = 20_260_728;
Math.random = () => {
  if (isLoaded()) return random();
  seed = (seed * 48_271) % MODULUS;
  return seed / MODULUS;
};

// A secret drawn there would lie in the component, so that is an error.
for (const name of ["getRandomValues", "randomUUID"] as const) {
  const draw = crypto[name];
  const value = (...given: unknown[]) => {
    requireCall(`\`crypto.${name}\``);
    return Reflect.apply(draw, crypto, given);
  };
  Object.defineProperty(crypto, name, { value, writable: true, configurable: true });
}
