// From a path to the granted folder that holds it, and from WASI's errors to Node's.

import { resolve } from "node:path";
import { getDirectories } from "wasi:filesystem/preopens@0.2.12";
import type { Descriptor, ErrorCode } from "wasi:filesystem/types@0.2.12";
import { hostError, release } from "../handles.ts";
import { requireCall } from "../phase.ts";

export type PathLike = string | URL;

export interface Folder {
  path: string;
  writable: boolean;
}

const ERRORS: Partial<Record<ErrorCode, [code: string, text: string]>> = {
  access: ["EACCES", "permission denied"],
  busy: ["EBUSY", "in use"],
  "cross-device": ["EXDEV", "on another device"],
  exist: ["EEXIST", "already exists"],
  "file-too-large": ["EFBIG", "file too large"],
  "insufficient-space": ["ENOSPC", "no space left"],
  invalid: ["EINVAL", "invalid argument"],
  "is-directory": ["EISDIR", "is a directory"],
  loop: ["ELOOP", "too many symbolic links"],
  "name-too-long": ["ENAMETOOLONG", "name too long"],
  "no-entry": ["ENOENT", "no such file or directory"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-empty": ["ENOTEMPTY", "directory not empty"],
  "not-permitted": ["EPERM", "operation not permitted"],
  quota: ["EDQUOT", "over the disk limit"],
  "read-only": ["EROFS", "read-only folder"],
  unsupported: ["ENOTSUP", "not supported"],
};

export function fileError(cause: ErrorCode, syscall: string, path: PathLike): Error {
  const [code, text] = ERRORS[cause] ?? ["EIO", cause.replaceAll("-", " ")];
  const error = new Error(`${code}: ${text}, ${syscall} '${path}'`);
  return Object.assign(error, { code, syscall, path: String(path) });
}

export const codeOf = (thrown: unknown): unknown => (thrown as { code?: unknown } | null)?.code;

export function absolute(path: PathLike): string {
  if (!(path instanceof URL)) return resolve(path);
  if (path.protocol !== "file:") throw new TypeError(`${path} is not a file: URL`);
  return resolve(decodeURIComponent(path.pathname));
}

function withPreopens<T>(use: (preopens: [Descriptor, string][]) => T): T {
  requireCall("files");
  const preopens = getDirectories();
  try {
    return use(preopens);
  } finally {
    for (const [descriptor] of preopens) release(descriptor);
  }
}

/** The granted folders. */
export const folders = (): Folder[] =>
  withPreopens((preopens) =>
    preopens.flatMap(([descriptor, path]) => {
      const { read, mutateDirectory = false } = descriptor.getFlags();
      // The host adds a `/` that is no grant, to learn of denied paths.
      return read || mutateDirectory ? { path, writable: mutateDirectory } : [];
    }),
  );

/** Runs `use` with the innermost folder that holds `path`, and the path from there. */
export function at<T>(
  syscall: string,
  path: PathLike,
  use: (folder: Descriptor, rest: string) => T,
): T {
  if (path === "") throw fileError("no-entry", syscall, path);
  const whole = `${absolute(path)}/`;
  return withPreopens((preopens) => {
    const [holder] = preopens
      .map(([folder, root]) => ({ folder, prefix: root.endsWith("/") ? root : `${root}/` }))
      .filter(({ prefix }) => whole.startsWith(prefix))
      .sort((a, b) => b.prefix.length - a.prefix.length);
    if (!holder) throw fileError("access", syscall, path);
    try {
      return use(holder.folder, whole.slice(holder.prefix.length, -1) || ".");
    } catch (thrown) {
      const cause = hostError<ErrorCode>(thrown);
      throw typeof cause === "string" ? fileError(cause, syscall, path) : thrown;
    }
  });
}
