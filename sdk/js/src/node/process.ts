// The part of `node:process` that means something in a plugin.

import { getEnvironment } from "wasi:cli/environment@0.2.12";
import { isLoaded } from "../phase.ts";

type Variables = Record<string, string | undefined>;

const variables: Variables = {};
let isRead = false;

function current(): Variables {
  if (isLoaded() && !isRead) {
    isRead = true;
    Object.assign(variables, Object.fromEntries(getEnvironment()));
  }
  return variables;
}

/** The granted variables. A module may keep this from its top level, when there are none yet. */
export const env: Variables = new Proxy(variables, {
  get: (_, name) => Reflect.get(current(), name),
  has: (_, name) => name in current(),
  ownKeys: () => Reflect.ownKeys(current()),
  getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(current(), name),
});

export const argv: string[] = [];
export const platform = "wasi";
export const versions: Record<string, string> = {};
export const cwd = (): string => "/";

export function nextTick<Rest extends unknown[]>(
  run: (...rest: Rest) => void,
  ...rest: Rest
): void {
  queueMicrotask(() => run(...rest));
}

export default { env, argv, platform, versions, cwd, nextTick };
