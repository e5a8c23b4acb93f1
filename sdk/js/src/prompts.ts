import type { PromptDefinition } from "corral:plugin/definitions@0.1.0";
import type { PromptOutcome } from "corral:plugin/prompts@0.1.0";
import type { z } from "zod";
import {
  type Appearance,
  type Content,
  lowerAppearance,
  lowerContent,
  type Meta,
  type Role,
  toList,
} from "./content.ts";
import type { Awaitable, Context } from "./context.ts";
import { Ask } from "./questions.ts";
import { type Infer, parse, toJsonSchema, toZod } from "./schema.ts";
import { type Completer, type Completers, completersFor } from "./suggestions.ts";

export interface PromptOptions<Input> extends Appearance {
  /** The arguments. Each arrives as a string, so a number needs `z.coerce.number()`. */
  input?: Input;
  complete?: { [Name in keyof NoInfer<Input>]?: Completer };
}

/** One turn. Bare content is the user's. */
export type Message = Content | { role: Role; content: Content };

export type PromptReply =
  Ask | Message | Message[] | { messages: Message[]; description?: string; meta?: Meta };

export type PromptHandler<Input> = (
  input: Infer<Input>,
  context: Context,
) => Awaitable<PromptReply>;

export interface Prompt {
  definition: PromptDefinition;
  completers: Completers;
  get(given: [string, string][], context: Context): Promise<PromptOutcome>;
}

export function definePrompt<Input extends z.ZodRawShape>(
  name: string,
  options: PromptOptions<Input>,
  handler: PromptHandler<Input>,
): Prompt {
  const input = toZod(options.input ?? {});
  const { properties = {}, required = [] } = toJsonSchema(input, "input");
  const described = Object.entries(properties).map(([name, field]) => {
    const { title, description }: Appearance = typeof field === "object" ? field : {};
    return { name, title, description, required: required.includes(name) };
  });
  return {
    definition: { ...lowerAppearance(options), name, arguments: described },
    completers: completersFor(name, Object.keys(properties), options.complete),
    async get(given, context) {
      // Clients send a field that the user left blank.
      const filled = given.filter(([name, value]) => value !== "" || required.includes(name));
      const parsed = parse(input, Object.fromEntries(filled), "the arguments") as Infer<Input>;
      const reply = await handler(parsed, context);
      if (reply instanceof Ask) return reply.outcome;
      const whole =
        typeof reply === "object" && "messages" in reply ? reply : { messages: toList(reply) };
      const { description, meta } = lowerAppearance(whole as Appearance);
      const messages = whole.messages.map(lowerMessage);
      return { tag: "complete", val: { description, messages, meta } };
    },
  };
}

function lowerMessage(message: Message) {
  const { role, content } =
    typeof message === "object" && "role" in message
      ? message
      : { role: "user" as const, content: message };
  if (role !== "user" && role !== "assistant") {
    throw new TypeError(`a role must be "user" or "assistant", not "${role}"`);
  }
  return { role, content: lowerContent(content) };
}
