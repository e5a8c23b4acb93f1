// Stands in for `node:fs/promises`. Each call is done by the time it returns its promise.

import * as contents from "./contents.ts";
import * as tree from "./tree.ts";

const promised =
  <Given extends unknown[], T>(run: (...given: Given) => T) =>
  async (...given: Given): Promise<T> =>
    run(...given);

export const appendFile = promised(contents.appendFileSync);
export const copyFile = promised(contents.copyFileSync);
export const readFile = promised(contents.readFileSync);
export const writeFile = promised(contents.writeFileSync);
export const access = promised(tree.accessSync);
export const lstat = promised(tree.lstatSync);
export const mkdir = promised(tree.mkdirSync);
export const readdir = promised(tree.readdirSync);
export const readlink = promised(tree.readlinkSync);
export const rename = promised(tree.renameSync);
export const rm = promised(tree.rmSync);
export const rmdir = promised(tree.rmdirSync);
export const stat = promised(tree.statSync);
export const unlink = promised(tree.unlinkSync);

export default {
  access,
  appendFile,
  copyFile,
  lstat,
  mkdir,
  readdir,
  readFile,
  readlink,
  rename,
  rm,
  rmdir,
  stat,
  unlink,
  writeFile,
};
