// A plugin's top level runs once, during the build, where there is no host to call.

let loaded = false;

export const isLoaded = (): boolean => loaded;

export function finishLoading(): void {
  loaded = true;
}

/** Throws an error that the author can read, where the engine would only trap. */
export function requireCall(what: string): void {
  if (!loaded) throw new Error(`use ${what} in a handler: the top level runs during the build`);
}
