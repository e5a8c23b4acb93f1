import type { InputKind, InputRequired } from "corral:plugin/types@0.1.0";
import { z } from "zod";
import { checkedText } from "./content.ts";
import { type Infer, toJsonSchema } from "./schema.ts";

/** Something to ask the client, whose answer is a `T`. */
export interface Question<T> {
  readonly key: string;
  readonly kind: InputKind;
  /** The `params` of the MCP request. */
  readonly params: object;
  readonly answerSchema: z.ZodType<T>;
}

export type FormAnswer<T> = { action: "accept"; content: T } | { action: "decline" | "cancel" };

const refusal = z.object({ action: z.enum(["decline", "cancel"]) });
const visit = z.object({ action: z.enum(["accept", "decline", "cancel"]) });
const block = z.looseObject({ type: z.string(), text: z.string().optional() });
const sample = z.looseObject({
  model: z.string(),
  content: z.union([block, z.array(block)]),
  stopReason: z.string().optional(),
});
const roots = z.object({
  roots: z.array(z.object({ uri: z.string(), name: z.string().optional() })),
});

/** The four kinds of question. Each `key` names the answer, and is unique within a call. */
export const question = {
  /** The user fills in a form, whose fields are strings, numbers, booleans or enums. */
  form<S extends z.ZodRawShape>(
    key: string,
    message: string,
    fields: S,
  ): Question<FormAnswer<Infer<S>>> {
    const form = z.object(fields);
    // A client may leave out the content of a form that needs none.
    const content = z.preprocess((given) => given ?? {}, form);
    const accepted = z.object({ action: z.literal("accept"), content });
    return {
      key,
      kind: "form",
      params: { message, requestedSchema: toJsonSchema(form, "input") },
      answerSchema: z.discriminatedUnion("action", [accepted, refusal]) as z.ZodType<
        FormAnswer<Infer<S>>
      >,
    };
  },

  /** The user visits a page. */
  url(key: string, message: string, url: string): Question<z.output<typeof visit>> {
    return { key, kind: "url", params: { message, url }, answerSchema: visit };
  },

  /** The client's model answers. `options` are further `params` of `sampling/createMessage`. */
  sampling(
    key: string,
    text: string,
    options: { maxTokens: number; [param: string]: unknown },
  ): Question<z.output<typeof sample>> {
    const messages = [{ role: "user", content: { type: "text", text } }];
    return { key, kind: "sampling", params: { messages, ...options }, answerSchema: sample };
  },

  /** The client names its folders. */
  roots(key: string): Question<z.output<typeof roots>> {
    return { key, kind: "roots", params: {}, answerSchema: roots };
  },
};

/** The end of a round that needs answers. */
export class Ask {
  readonly outcome: { tag: "input-required"; val: InputRequired };

  constructor(val: InputRequired) {
    this.outcome = { tag: "input-required", val };
  }
}

/**
 * Return this to end the round. The host gets the answers and calls the handler again from the top,
 * so do nothing before it that must not repeat. `state` comes back as `context.state`.
 */
export function ask(questions: Question<unknown>[], state?: string): Ask {
  return new Ask({
    questions: questions.map(({ key, kind, params }) => ({
      key: checkedText(key, "a question's key"),
      kind,
      params: JSON.stringify(params),
    })),
    state: state === undefined ? state : new TextEncoder().encode(checkedText(state, "`state`")),
  });
}
