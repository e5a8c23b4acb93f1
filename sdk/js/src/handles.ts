// The host's resources and errors, as the bindings give them.

// The engine may lack `Symbol.dispose`, and the bindings then use this key.
const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for("dispose");

export const release = (handle: Disposable): void => handle[DISPOSE]();

/** A reused instance would run out of handles if they waited for the collector. */
export function borrow<Handle extends Disposable, T>(
  handle: Handle,
  use: (handle: Handle) => T,
): T {
  try {
    return use(handle);
  } finally {
    release(handle);
  }
}

/** The `err` of a host function, or nothing if `thrown` has another origin. */
export const hostError = <T>(thrown: unknown): T | undefined =>
  (thrown as { payload?: T } | null | undefined)?.payload;
