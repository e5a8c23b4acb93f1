// Looking at folders, and changing what they hold.

import { dirname, join } from "node:path";
import { borrow } from "../handles.ts";
import { Dirent, Stats } from "./entries.ts";
import { absolute, at, codeOf, fileError, type PathLike } from "./grants.ts";
import { readOptions } from "./options.ts";

type StatOptions = { throwIfNoEntry?: boolean };
type ListOptions = { withFileTypes?: boolean; recursive?: boolean };
type RemoveOptions = { recursive?: boolean; force?: boolean };

function stat(path: PathLike, symlinkFollow: boolean, options?: StatOptions): Stats | undefined {
  const { throwIfNoEntry = true } = readOptions("stat", options, ["throwIfNoEntry"]);
  try {
    return new Stats(at("stat", path, (folder, rest) => folder.statAt({ symlinkFollow }, rest)));
  } catch (thrown) {
    if (throwIfNoEntry || codeOf(thrown) !== "ENOENT") throw thrown;
    return undefined;
  }
}

export const statSync = (path: PathLike, options?: StatOptions) => stat(path, true, options);
export const lstatSync = (path: PathLike, options?: StatOptions) => stat(path, false, options);

export function accessSync(path: PathLike, mode = 0): void {
  if (mode !== 0) throw new TypeError("in a plugin, access has no `mode`; see `folders()`");
  statSync(path);
}

export function existsSync(path: PathLike): boolean {
  try {
    return statSync(path) !== undefined;
  } catch (thrown) {
    if (codeOf(thrown) === undefined) throw thrown;
    return false;
  }
}

function children(path: string): Dirent[] {
  const entries: Dirent[] = [];
  at("scandir", path, (folder, rest) =>
    borrow(
      folder.openAt({ symlinkFollow: true }, rest, { directory: true }, { read: true }),
      (opened) =>
        borrow(opened.readDirectory(), (stream) => {
          for (let it = stream.readDirectoryEntry(); it; it = stream.readDirectoryEntry()) {
            entries.push(new Dirent(it.type, it.name, path));
          }
        }),
    ),
  );
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function readdirSync(path: PathLike, options?: ListOptions): string[] | Dirent[] {
  const { withFileTypes, recursive } = readOptions("readdir", options, [
    "withFileTypes",
    "recursive",
  ]);
  const root = typeof path === "string" ? path : absolute(path);
  const walk = (folder: string, prefix: string): [string, Dirent][] =>
    children(folder).flatMap((entry) => {
      const name = prefix + entry.name;
      const below = recursive && entry.isDirectory() ? walk(join(root, name), `${name}/`) : [];
      return [[name, entry], ...below];
    });
  const found = walk(root, "");
  return withFileTypes ? found.map(([, entry]) => entry) : found.map(([name]) => name);
}

/** With `recursive`, returns the first folder that it made. */
export function mkdirSync(path: PathLike, options?: { recursive?: boolean }): string | undefined {
  if (typeof options === "number") throw new TypeError("in a plugin, mkdir has no `mode`");
  const { recursive } = readOptions("mkdir", options, ["recursive"]);
  const make = () => at("mkdir", path, (folder, rest) => folder.createDirectoryAt(rest));
  if (!recursive) return void make();
  const whole = absolute(path);
  try {
    make();
    return whole;
  } catch (thrown) {
    if (codeOf(thrown) === "EEXIST" && statSync(path)?.isDirectory()) return undefined;
    if (codeOf(thrown) !== "ENOENT" || whole === "/") throw thrown;
  }
  const first = mkdirSync(dirname(whole), options);
  make();
  return first ?? whole;
}

export function unlinkSync(path: PathLike): void {
  at("unlink", path, (folder, rest) => folder.unlinkFileAt(rest));
}

export function rmdirSync(path: PathLike, options?: Record<string, never>): void {
  readOptions("rmdir", options, []);
  at("rmdir", path, (folder, rest) => folder.removeDirectoryAt(rest));
}

export function rmSync(path: PathLike, options?: RemoveOptions): void {
  const { recursive, force } = readOptions("rm", options, ["recursive", "force"]);
  const found = lstatSync(path, { throwIfNoEntry: !force });
  if (found?.isDirectory()) {
    if (!recursive) throw fileError("is-directory", "rm", path);
    for (const { parentPath, name } of children(absolute(path)))
      rmSync(join(parentPath, name), options);
    rmdirSync(path);
  } else if (found) {
    unlinkSync(path);
  }
}

export function renameSync(from: PathLike, to: PathLike): void {
  at("rename", to, (target, newPath) =>
    at("rename", from, (source, oldPath) => source.renameAt(oldPath, target, newPath)),
  );
}

export const readlinkSync = (path: PathLike): string =>
  at("readlink", path, (folder, rest) => folder.readlinkAt(rest));
