/** Node's options argument, where a string is the encoding. One that would be ignored is refused. */
export function readOptions<Options extends object>(
  call: string,
  given: Options | BufferEncoding | null | undefined,
  supported: (keyof Options)[],
): Partial<Options> {
  const options = typeof given === "string" ? { encoding: given } : (given ?? {});
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && !supported.includes(name as keyof Options)) {
      throw new TypeError(`in a plugin, ${call} has no \`${name}\` option`);
    }
  }
  return options as Partial<Options>;
}

export const isUtf8 = (encoding: string): boolean => /^utf-?8$/i.test(encoding);
