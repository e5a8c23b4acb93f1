// What `stat` and `readdir` tell of a file.

import type { Datetime, DescriptorStat, DescriptorType } from "wasi:filesystem/types@0.2.12";

class Entry {
  readonly #type: DescriptorType;

  constructor(type: DescriptorType) {
    this.#type = type;
  }

  isFile(): boolean {
    return this.#type === "regular-file";
  }

  isDirectory(): boolean {
    return this.#type === "directory";
  }

  isSymbolicLink(): boolean {
    return this.#type === "symbolic-link";
  }
}

export class Dirent extends Entry {
  readonly name: string;
  readonly parentPath: string;

  constructor(type: DescriptorType, name: string, parentPath: string) {
    super(type);
    this.name = name;
    this.parentPath = parentPath;
  }
}

const milliseconds = (time?: Datetime): number =>
  time ? Number(time.seconds) * 1000 + time.nanoseconds / 1e6 : 0;

export class Stats extends Entry {
  readonly size: number;
  readonly nlink: number;
  readonly atimeMs: number;
  readonly mtimeMs: number;
  readonly ctimeMs: number;
  readonly atime: Date;
  readonly mtime: Date;
  readonly ctime: Date;

  constructor(stat: DescriptorStat) {
    super(stat.type);
    this.size = Number(stat.size);
    this.nlink = Number(stat.linkCount);
    this.atimeMs = milliseconds(stat.dataAccessTimestamp);
    this.mtimeMs = milliseconds(stat.dataModificationTimestamp);
    this.ctimeMs = milliseconds(stat.statusChangeTimestamp);
    this.atime = new Date(this.atimeMs);
    this.mtime = new Date(this.mtimeMs);
    this.ctime = new Date(this.ctimeMs);
  }
}
