import type { CompletionRequest, Suggestions } from "corral:plugin/completion@0.1.0";
import { checkedText } from "./content.ts";
import type { Awaitable, Context } from "./context.ts";

/** Suggests values, the best first. `filled` holds the other arguments so far. */
export type Completer = (
  typed: string,
  filled: Record<string, string>,
  context: Context,
) => Awaitable<
  readonly string[] | { values: readonly string[]; total?: number; hasMore?: boolean }
>;

export type Completers = Map<string, Completer | undefined>;

export function completersFor(
  owner: string,
  names: string[],
  complete: Partial<Record<string, Completer>> = {},
): Completers {
  const unknown = Object.keys(complete).find((name) => !names.includes(name));
  if (unknown !== undefined) throw new Error(`\`${owner}\` has no \`${unknown}\` to complete`);
  return new Map(Object.entries(complete));
}

export async function suggest(
  completers: Completers | undefined,
  { argument, value, filled }: CompletionRequest,
  context: Context,
): Promise<Suggestions> {
  const reply =
    (await completers?.get(argument)?.(value, Object.fromEntries(filled), context)) ?? [];
  const { values, total, hasMore } =
    Symbol.iterator in reply ? { values: reply, total: reply.length, hasMore: false } : reply;
  return {
    values: values.map((it) => checkedText(it, "a suggestion")),
    total,
    hasMore: hasMore ?? false,
  };
}
