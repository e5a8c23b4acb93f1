// Content in MCP's own shapes, with raw bytes for base64, and its form in the contract.

import type * as wit from "corral:plugin/types@0.1.0";

export type Role = "user" | "assistant";

/** Sent as MCP's `_meta`. */
export type Meta = Record<string, unknown>;

export interface Icon {
  /** An `https:` or `data:` URI. */
  src: string;
  mimeType?: string;
  /** Such as `48x48`. */
  sizes?: string[];
  theme?: "light" | "dark";
}

export interface Annotations {
  audience?: Role[];
  /** From 0, optional, to 1, required. */
  priority?: number;
  lastModified?: Date;
}

/** How clients present a tool, resource or prompt. */
export interface Appearance {
  /** A name for people. */
  title?: string;
  /** What it does or holds, and when to use it. */
  description?: string;
  icons?: Icon[];
  meta?: Meta;
}

/** A resource without its contents. */
export interface ResourceLink extends Appearance {
  uri: string;
  name: string;
  mimeType?: string;
  /** In bytes. */
  size?: number;
  annotations?: Annotations;
}

export type ResourceContents = { uri: string; mimeType?: string; meta?: Meta } & (
  | { text: string }
  | { blob: Uint8Array }
);

/** One piece of a result or a prompt. A string is text. */
export type Content =
  | string
  | ({ annotations?: Annotations; meta?: Meta } & (
      | { type: "text"; text: string }
      | { type: "image" | "audio"; data: Uint8Array; mimeType: string }
      | ({ type: "resource_link" } & ResourceLink)
      | { type: "resource"; resource: ResourceContents }
    ));

export const toJson = (value: unknown): string | undefined =>
  value === undefined ? undefined : JSON.stringify(value);

export const toList = <T>(items: T | T[]): T[] => (Array.isArray(items) ? items : [items]);

// The bindings trap on a value of the wrong type, and nothing checks types during a build.
export function checkedText(value: unknown, what: string): string {
  if (typeof value === "string") return value;
  throw new TypeError(`${what} must be a string, not ${typeof value}`);
}

const optionalText = (value: unknown, what: string): string | undefined =>
  value === undefined || value === null ? undefined : checkedText(value, what);

export function checkedBytes(value: unknown, what: string): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw new TypeError(`${what} must be a Uint8Array, not ${typeof value}`);
}

export const lowerIcons = (icons: Icon[] = []): wit.Icon[] =>
  icons.map((icon) => ({ ...icon, sizes: icon.sizes ?? [] }));

export const lowerAppearance = ({ title, description, icons, meta }: Appearance) => ({
  title: optionalText(title, "`title`"),
  description: optionalText(description, "`description`"),
  icons: lowerIcons(icons),
  meta: toJson(meta),
});

export const lowerAnnotations = (hints?: Annotations): wit.Annotations | undefined =>
  hints && {
    audience: hints.audience ?? [],
    priority: hints.priority,
    lastModified: hints.lastModified?.toISOString(),
  };

export const lowerLink = (link: ResourceLink): wit.ResourceDefinition => ({
  ...lowerAppearance(link),
  uri: checkedText(link.uri, "a resource's `uri`"),
  name: checkedText(link.name, "a resource's `name`"),
  mimeType: optionalText(link.mimeType, "`mimeType`"),
  size: link.size === undefined ? undefined : BigInt(link.size),
  annotations: lowerAnnotations(link.annotations),
});

export const lowerContents = (contents: ResourceContents): wit.ResourceContents => ({
  uri: checkedText(contents.uri, "a resource's `uri`"),
  mimeType: optionalText(contents.mimeType, "`mimeType`"),
  body:
    "blob" in contents
      ? { tag: "blob", val: checkedBytes(contents.blob, "`blob`") }
      : { tag: "text", val: checkedText(contents.text, "`text`") },
  meta: toJson(contents.meta),
});

export function lowerContent(content: Content): wit.Content {
  if (typeof content === "string") return { block: { tag: "text", val: content } };
  return {
    block: lowerBlock(content),
    annotations: lowerAnnotations(content.annotations),
    meta: toJson(content.meta),
  };
}

function lowerBlock(content: Exclude<Content, string>): wit.Block {
  switch (content?.type) {
    case "text":
      return { tag: "text", val: checkedText(content.text, "`text`") };
    case "image":
    case "audio": {
      const data = checkedBytes(content.data, "`data`");
      const mimeType = checkedText(content.mimeType, "`mimeType`");
      return { tag: content.type, val: { data, mimeType } };
    }
    case "resource_link":
      return { tag: "link", val: lowerLink(content) };
    case "resource":
      return { tag: "embedded", val: lowerContents(content.resource) };
    default:
      throw new TypeError(
        "content must be a string or have a known `type`; a tool that returns data needs an `output` schema",
      );
  }
}
