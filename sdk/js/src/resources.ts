import type { ResourceTemplate } from "corral:plugin/definitions@0.1.0";
import type * as wit from "corral:plugin/resources@0.1.0";
import {
  type Annotations,
  type Appearance,
  checkedText,
  lowerAnnotations,
  lowerAppearance,
  lowerContents,
  lowerLink,
  type Meta,
  type ResourceContents,
  type ResourceLink,
  toJson,
} from "./content.ts";
import type { Awaitable, Context } from "./context.ts";
import { NotFoundError } from "./errors.ts";
import { Ask } from "./questions.ts";
import { type Completer, type Completers, completersFor } from "./suggestions.ts";

type Bare<Name> = Name extends `${infer Stem}${"*" | `:${number}`}` ? Stem : Name;
type Names<List> = List extends `${infer Head},${infer Rest}`
  ? Bare<Head> | Names<Rest>
  : Bare<List>;
type Expression<Text> = Text extends `${"?" | "&" | ";" | "/" | "." | "#"}${infer List}`
  ? { [Name in Names<List>]?: string }
  : { [Name in Names<Text extends `+${infer List}` ? List : Text> & string]: string };

/** The variables of a URI template. Those that a URI can leave out are optional. */
export type Variables<Uri> = string extends Uri
  ? Partial<Record<string, string>>
  : Uri extends `${string}{${infer Text}}${infer Rest}`
    ? Expression<Text> & Variables<Rest>
    : unknown;

/** How long a client may keep a result, and whether it is the same for every user. */
export interface CacheHint {
  ttlMs: number;
  public?: boolean;
}

export interface ResourceOptions<Uri = string> extends Appearance {
  /** A short name for programs. */
  name: string;
  mimeType?: string;
  annotations?: Annotations;
  cache?: CacheHint;
  complete?: { [Name in keyof Variables<Uri>]?: Completer };
}

export type ResourceReply =
  | Ask
  | string
  | Uint8Array
  | ResourceContents[]
  | { contents: ResourceContents[]; cache?: CacheHint; meta?: Meta };

export type ResourceHandler<Uri> = (
  variables: Variables<Uri>,
  context: Context & { readonly uri: string },
) => Awaitable<ResourceReply>;

export interface ResourcePage {
  items: ResourceLink[];
  /** Comes back as `cursor` when the client wants more. */
  nextCursor?: string;
  cache?: CacheHint;
}

export type Lister = (
  cursor: string | undefined,
  context: Context,
) => Awaitable<ResourceLink[] | ResourcePage>;

interface Resource {
  options: Omit<ResourceOptions, "complete">;
  completers: Completers;
  handler: ResourceHandler<string>;
}

const isTemplate = (uri: string): boolean => uri.includes("{");

const variablesOf = (template: string): string[] =>
  [...template.matchAll(/\{[+#./;?&]?([^}]*)\}/g)]
    .flatMap(([, list = ""]) => list.split(","))
    .map((name) => name.replace(/\*$|:\d+$/, ""));

const lowerCache = (cache?: CacheHint): wit.CacheHint | undefined =>
  cache && { ttlMs: BigInt(Math.max(Math.floor(cache.ttlMs), 0)), public: cache.public ?? false };

/** A plugin's resources, by their fixed URI or template. */
export class Resources {
  readonly #all = new Map<string, Resource>();
  readonly #fixed: wit.ResourceDefinition[] = [];
  readonly templates: ResourceTemplate[] = [];
  lister: Lister | undefined;

  add<Uri extends string>(uri: Uri, options: ResourceOptions<Uri>, handler: ResourceHandler<Uri>) {
    if (this.#all.has(uri)) throw new Error(`the resource \`${uri}\` is defined twice`);
    const completers = completersFor(uri, variablesOf(uri), options.complete);
    this.#all.set(uri, { options, completers, handler: handler as ResourceHandler<string> });
    if (!isTemplate(uri)) {
      this.#fixed.push(lowerLink({ ...options, uri }));
      return;
    }
    this.templates.push({
      ...lowerAppearance(options),
      uriTemplate: uri,
      name: checkedText(options.name, "a resource's `name`"),
      mimeType: options.mimeType,
      annotations: lowerAnnotations(options.annotations),
    });
  }

  /** Such as `notes://`. */
  schemes(): string[] {
    return [
      ...new Set([...this.#all.keys()].flatMap((uri) => uri.match(/^[^:{]+:(?:\/\/)?/) ?? [])),
    ];
  }

  completers(template: string): Completers | undefined {
    return this.#all.get(template)?.completers;
  }

  async list(cursor: string | undefined, context: Context): Promise<wit.ResourcePage> {
    const reply = (await this.lister?.(cursor, context)) ?? [];
    const { items, nextCursor, cache }: ResourcePage = Array.isArray(reply)
      ? { items: reply }
      : reply;
    return {
      items: [...(cursor === undefined ? this.#fixed : []), ...items.map(lowerLink)],
      nextCursor: nextCursor === undefined ? undefined : checkedText(nextCursor, "`nextCursor`"),
      cache: lowerCache(cache),
    };
  }

  async read(
    { uri, template, variables }: wit.ReadRequest,
    context: Context,
  ): Promise<wit.ReadOutcome> {
    const resource = this.#all.get(uri) ?? this.#all.get(template ?? uri);
    if (!resource) throw new NotFoundError(`there is no resource at ${uri}`);
    const reply = await resource.handler(Object.fromEntries(variables), { ...context, uri });
    if (reply instanceof Ask) return reply.outcome;
    const { mimeType } = resource.options;
    const { contents, cache = resource.options.cache, meta } = inFull(reply, uri);
    const lowered = contents.map((item) => lowerContents({ mimeType, ...item }));
    return {
      tag: "complete",
      val: { contents: lowered, cache: lowerCache(cache), meta: toJson(meta) },
    };
  }
}

function inFull(
  reply: Exclude<ResourceReply, Ask>,
  uri: string,
): Extract<ResourceReply, { contents: unknown }> {
  if (typeof reply === "string") return { contents: [{ uri, text: reply }] };
  if (reply instanceof Uint8Array) return { contents: [{ uri, blob: reply }] };
  if (Array.isArray(reply)) return { contents: reply };
  if (Array.isArray(reply?.contents)) return reply;
  throw new TypeError("a resource must return a string, a Uint8Array or a list of contents");
}
