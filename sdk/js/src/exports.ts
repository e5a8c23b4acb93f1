// The component's exports. Each call starts from the state that `serve` leaves.

import type { CompletionRequest } from "corral:plugin/completion@0.1.0";
import type { ReadRequest } from "corral:plugin/resources@0.1.0";
import type * as wit from "corral:plugin/types@0.1.0";
import { type Context, liftContext } from "./context.ts";
import { NotFoundError, toFailure } from "./errors.ts";
import { PROMPTS, TOOLS } from "./offer.ts";
import { finishLoading } from "./phase.ts";
import { DESCRIBE, OFFER_NOW, Plugin, RESOURCES } from "./plugin.ts";
import { suggest } from "./suggestions.ts";

/** The bindings trap on a thrown `Error`, and take only a bare failure for an `err`. */
function handle<Rest extends unknown[], T>(run: (context: Context, ...rest: Rest) => Promise<T>) {
  return async (context: wit.Context, ...rest: Rest): Promise<T> => {
    try {
      return await run(liftContext(context), ...rest);
    } catch (thrown) {
      throw toFailure(thrown);
    }
  };
}

export function serve(plugin: unknown) {
  if (!(plugin instanceof Plugin)) throw new TypeError("the default export must be a `Plugin`");
  const description = plugin[DESCRIBE]();
  const resources = plugin[RESOURCES];
  const findPrompt = async (name: string, context: Context) =>
    plugin[PROMPTS].get(name) ?? (await plugin[OFFER_NOW](context))[PROMPTS].get(name);
  finishLoading();

  return {
    manifest: { describe: () => description },
    tools: {
      callTool: handle(async (context, name: string, json: string) => {
        const tool = plugin[TOOLS].get(name) ?? (await plugin[OFFER_NOW](context))[TOOLS].get(name);
        if (!tool) throw new NotFoundError(`there is no tool \`${name}\``);
        return tool.call(json, context);
      }),
    },
    resources: {
      listResources: handle((context, cursor?: string) => resources.list(cursor, context)),
      readResource: handle((context, request: ReadRequest) => resources.read(request, context)),
    },
    prompts: {
      getPrompt: handle(async (context, name: string, given: [string, string][]) => {
        const prompt = await findPrompt(name, context);
        if (!prompt) throw new NotFoundError(`there is no prompt \`${name}\``);
        return prompt.get(given, context);
      }),
    },
    completion: {
      complete: handle(async (context, request: CompletionRequest) => {
        const { tag, val: name } = request.subject;
        const completers =
          tag === "prompt"
            ? (await findPrompt(name, context))?.completers
            : resources.completers(name);
        return suggest(completers, request, context);
      }),
    },
    listings: {
      listTools: handle(async (context) =>
        [...(await plugin[OFFER_NOW](context))[TOOLS].values()].map((it) => it.definition),
      ),
      listPrompts: handle(async (context) =>
        [...(await plugin[OFFER_NOW](context))[PROMPTS].values()].map((it) => it.definition),
      ),
    },
  };
}
