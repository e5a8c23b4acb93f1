import type { Description, PermissionKind, Setting } from "corral:plugin/definitions@0.1.0";
import { get as readSetting } from "wasi:config/store@0.2.0-rc.1";
import type { z } from "zod";
import { checkedText, type Icon, lowerIcons, type Meta, toJson } from "./content.ts";
import type { Awaitable, Context } from "./context.ts";
import { Offer, PROMPTS, TOOLS } from "./offer.ts";
import { requireCall } from "./phase.ts";
import { type Lister, type ResourceHandler, type ResourceOptions, Resources } from "./resources.ts";
import { defineSetting, parseSetting } from "./settings.ts";

/** A grant that the plugin would like. Asking grants nothing. */
export interface Permission {
  kind: PermissionKind;
  /** The folder, host, variable or secret, as in the config. */
  target?: string;
  /** Why, in one sentence for the operator. */
  reason: string;
}

export interface PluginOptions {
  name: string;
  version: string;
  title?: string;
  /** What it is for, in a sentence or two. */
  summary?: string;
  websiteUrl?: string;
  icons?: Icon[];
  permissions?: Permission[];
  /** The URIs that it answers for. Default: the scheme of each resource, such as `notes://`. */
  uriPrefixes?: string[];
  meta?: Meta;
}

type Extender = (offer: Offer, context: Context) => Awaitable<void>;

export const RESOURCES = Symbol("resources");
export const DESCRIBE = Symbol("describe");
export const OFFER_NOW = Symbol("offer now");

/** The default export of `plugin.ts`. Add everything to it at the top level. */
export class Plugin extends Offer {
  readonly [RESOURCES] = new Resources();
  readonly #options: PluginOptions;
  readonly #settings: Setting[] = [];
  readonly #extenders: Extender[] = [];

  constructor(options: PluginOptions) {
    super();
    checkedText(options.name, "the plugin's `name`");
    checkedText(options.version, "the plugin's `version`");
    this.#options = options;
  }

  /** Adds a resource at a fixed URI, or a family of them at a template such as `notes://{name}`. */
  resource<Uri extends string>(
    uri: Uri,
    options: ResourceOptions<NoInfer<Uri>>,
    handler: ResourceHandler<NoInfer<Uri>>,
  ): void {
    this[RESOURCES].add(uri, options, handler);
  }

  /** Lists the resources behind templates. Those with a fixed URI are listed without this. */
  resourceList(lister: Lister): void {
    if (this[RESOURCES].lister) throw new Error("`resourceList` is called twice");
    this[RESOURCES].lister = lister;
  }

  /** Declares a value that the operator may set. Call the result, in a handler, to read it. */
  setting<T>(name: string, schema: z.ZodType<T>): () => T {
    this.#settings.push(defineSetting(name, schema));
    return () => {
      requireCall("a setting");
      return parseSetting(name, schema, readSetting(name));
    };
  }

  /** Adds tools and prompts that change after load. It runs for each list and each use of one. */
  dynamic(extend: Extender): void {
    this.#extenders.push(extend);
  }

  async [OFFER_NOW](context: Context): Promise<Offer> {
    const offer = new Offer(this);
    for (const extend of this.#extenders) await extend(offer, context);
    return offer;
  }

  [DESCRIBE](): Description {
    const { icons, meta, permissions = [], uriPrefixes, ...names } = this.#options;
    return {
      ...names,
      icons: lowerIcons(icons),
      meta: toJson(meta),
      tools: [...this[TOOLS].values()].map((tool) => tool.definition),
      prompts: [...this[PROMPTS].values()].map((prompt) => prompt.definition),
      uriPrefixes: uriPrefixes ?? this[RESOURCES].schemes(),
      templates: this[RESOURCES].templates,
      settings: this.#settings,
      permissions,
    };
  }
}
