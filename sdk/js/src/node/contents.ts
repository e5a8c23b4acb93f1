// Reading and writing whole files.

import { Buffer } from "node:buffer";
import { type Descriptor, filesystemErrorCode } from "wasi:filesystem/types@0.2.12";
import type { StreamError } from "wasi:io/streams@0.2.12";
import { borrow, hostError } from "../handles.ts";
import { at, fileError, type PathLike } from "./grants.ts";
import { isUtf8, readOptions } from "./options.ts";

type Data = string | ArrayBufferView;
type ReadOptions = { encoding?: BufferEncoding | null };
type WriteOptions = ReadOptions & { flag?: string };

const FOLLOW = { symlinkFollow: true };
const READ_SIZE = 1n << 20n;
/** The most that WASI takes in one blocking write to a stream. */
const APPEND_SIZE = 4096;

function readBytes(path: PathLike): Buffer {
  return at("open", path, (folder, rest) =>
    borrow(folder.openAt(FOLLOW, rest, {}, { read: true }), (file) => {
      if (file.getType() === "directory") throw fileError("is-directory", "read", path);
      const chunks: Uint8Array[] = [];
      for (let offset = 0n; ; ) {
        const [chunk, isEnd] = file.read(READ_SIZE, offset);
        chunks.push(chunk);
        offset += BigInt(chunk.length);
        if (isEnd) return Buffer.concat(chunks as Buffer[]);
      }
    }),
  );
}

export function readFileSync(
  path: PathLike,
  options?: ReadOptions | BufferEncoding,
): Buffer | string {
  const { encoding } = readOptions<ReadOptions>("readFile", options, ["encoding"]);
  const bytes = readBytes(path);
  if (!encoding) return bytes;
  // The engine's decoder is native, and Buffer's is interpreted.
  if (isUtf8(encoding)) return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  return bytes.toString(encoding);
}

function toBytes(data: Data, encoding: BufferEncoding): Uint8Array {
  if (ArrayBuffer.isView(data))
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data !== "string") throw new TypeError(`cannot write ${typeof data} to a file`);
  return isUtf8(encoding) ? new TextEncoder().encode(data) : Buffer.from(data, encoding);
}

function write(
  path: PathLike,
  data: Data,
  defaultFlag: string,
  options?: WriteOptions | BufferEncoding,
) {
  const given = readOptions<WriteOptions>("writeFile", options, ["encoding", "flag"]);
  const flag = given.flag ?? defaultFlag;
  if (!/^[wa]x?$/.test(flag))
    throw new TypeError(`in a plugin, a flag is w, wx, a or ax, not ${flag}`);
  const bytes = toBytes(data, given.encoding ?? "utf8");
  const how = { create: true, truncate: flag === "w", exclusive: flag.endsWith("x") };
  at("open", path, (folder, rest) =>
    borrow(folder.openAt(FOLLOW, rest, how, { write: true }), (file) => {
      if (flag === "a") return append(file, bytes, path);
      for (let done = 0; done < bytes.length; ) {
        done += Number(file.write(bytes.subarray(done), BigInt(done)));
      }
    }),
  );
}

/** Only a stream adds to the end of a file that another call is writing too. */
function append(file: Descriptor, bytes: Uint8Array, path: PathLike): void {
  borrow(file.appendViaStream(), (stream) => {
    try {
      for (let done = 0; done < bytes.length; done += APPEND_SIZE) {
        stream.blockingWriteAndFlush(bytes.subarray(done, done + APPEND_SIZE));
      }
    } catch (thrown) {
      const error = hostError<StreamError>(thrown);
      if (error?.tag !== "last-operation-failed") throw thrown;
      throw fileError(borrow(error.val, filesystemErrorCode) ?? "io", "write", path);
    }
  });
}

export function writeFileSync(
  path: PathLike,
  data: Data,
  options?: WriteOptions | BufferEncoding,
): void {
  write(path, data, "w", options);
}

export function appendFileSync(
  path: PathLike,
  data: Data,
  options?: WriteOptions | BufferEncoding,
): void {
  write(path, data, "a", options);
}

export function copyFileSync(from: PathLike, to: PathLike, mode = 0): void {
  if (mode !== 0) throw new TypeError("in a plugin, copyFile has no `mode`");
  write(to, readBytes(from), "w");
}
