import { Cas, type CasError, increment, swap } from "wasi:keyvalue/atomics@0.2.0-draft2";
import * as batch from "wasi:keyvalue/batch@0.2.0-draft2";
import * as store from "wasi:keyvalue/store@0.2.0-draft2";
import { checkedBytes } from "./content.ts";
import { borrow, hostError, release } from "./handles.ts";
import { requireCall } from "./phase.ts";

interface Codec<T> {
  encode(value: T): Uint8Array;
  decode(bytes: Uint8Array): T;
}

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

function encodeJson(value: unknown): Uint8Array {
  const json = JSON.stringify(value);
  if (json === undefined) throw new TypeError(`cannot store ${typeof value} as JSON`);
  return encoder.encode(json);
}

/** Durable values by key, for this plugin and the calling user. It needs the `store` grant. */
export class Bucket<T> {
  readonly #name: string;
  readonly #codec: Codec<T>;

  private constructor(name: string, codec: Codec<T>) {
    this.#name = name;
    this.#codec = codec;
  }

  /** A bucket of JSON values. */
  static json<T>(name: string): Bucket<T> {
    const decode = (bytes: Uint8Array): T => JSON.parse(decoder.decode(bytes));
    return new Bucket<T>(name, { encode: encodeJson, decode });
  }

  /** A bucket of raw bytes. */
  static bytes(name: string): Bucket<Uint8Array> {
    return new Bucket(name, { encode: (it) => checkedBytes(it, "a value"), decode: (it) => it });
  }

  get(key: string): T | undefined {
    return this.#decode(this.#open((bucket) => bucket.get(key)));
  }

  has(key: string): boolean {
    return this.#open((bucket) => bucket.exists(key));
  }

  set(key: string, value: T): void {
    this.#open((bucket) => bucket.set(key, this.#codec.encode(value)));
  }

  delete(key: string): void {
    this.#open((bucket) => bucket.delete(key));
  }

  /** The keys that sort after `after`, or all, in the order of their bytes. */
  *keys(after?: string): Generator<string> {
    let cursor = after;
    do {
      const page = this.#open((bucket) => bucket.listKeys(cursor));
      yield* page.keys;
      cursor = page.cursor;
    } while (cursor !== undefined);
  }

  /** Those of `keys` that have a value, read in one transaction. */
  getMany(keys: Iterable<string>): Map<string, T> {
    const found = this.#open((bucket) => batch.getMany(bucket, [...keys]));
    return new Map(
      found.flatMap(([key, bytes]) => (bytes ? [[key, this.#codec.decode(bytes)]] : [])),
    );
  }

  /** Writes all of them, or none. */
  setMany(entries: Iterable<readonly [string, T]>): void {
    const encoded = [...entries].map(([key, value]): [string, Uint8Array] => [
      key,
      this.#codec.encode(value),
    ]);
    this.#open((bucket) => batch.setMany(bucket, encoded));
  }

  deleteMany(keys: Iterable<string>): void {
    this.#open((bucket) => batch.deleteMany(bucket, [...keys]));
  }

  /** Adds to a whole number, which starts from 0, and returns the sum. */
  increment(this: Bucket<number>, key: string, by = 1): number {
    return Number(this.#open((bucket) => increment(bucket, key, BigInt(by))));
  }

  /**
   * Replaces a value without losing another call's write, and returns the new one. `change` runs
   * again if the value changed meanwhile, so give it no other effect.
   */
  update(key: string, change: (old: T | undefined) => T): T {
    return this.#open((bucket) => {
      for (let cas = Cas.new(bucket, key); ; ) {
        let value: T;
        let bytes: Uint8Array;
        try {
          value = change(this.#decode(cas.current()));
          if (value instanceof Promise) throw new TypeError("`update` takes no async function");
          bytes = this.#codec.encode(value);
        } catch (thrown) {
          release(cas);
          throw thrown;
        }
        try {
          swap(cas, bytes);
          return value;
        } catch (thrown) {
          const error = hostError<CasError>(thrown);
          if (error?.tag !== "cas-failed") throw error ? explain(error.val) : thrown;
          cas = error.val;
        }
      }
    });
  }

  #decode(bytes: Uint8Array | undefined): T | undefined {
    return bytes && this.#codec.decode(bytes);
  }

  #open<Result>(use: (bucket: store.Bucket) => Result): Result {
    requireCall("the store");
    try {
      return borrow(store.open(this.#name), use);
    } catch (thrown) {
      const error = hostError<store.Error>(thrown);
      throw error?.tag ? explain(error) : thrown;
    }
  }
}

function explain(error: store.Error): Error {
  const why = error.tag === "other" ? error.val : error.tag.replaceAll("-", " ");
  return new Error(`cannot use the store: ${why}`);
}
