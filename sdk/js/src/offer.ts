import type { z } from "zod";
import type { Awaitable } from "./context.ts";
import { definePrompt, type Prompt, type PromptHandler, type PromptOptions } from "./prompts.ts";
import type { NoFields, Schema } from "./schema.ts";
import {
  defineTool,
  type Tool,
  type ToolHandler,
  type ToolOptions,
  type ToolReply,
} from "./tools.ts";

/** Keys for what the SDK reads and an author does not. */
export const TOOLS = Symbol("tools");
export const PROMPTS = Symbol("prompts");

/** A set of tools and prompts. */
export class Offer {
  readonly [TOOLS]: Map<string, Tool>;
  readonly [PROMPTS]: Map<string, Prompt>;

  constructor(base?: Offer) {
    this[TOOLS] = new Map(base?.[TOOLS]);
    this[PROMPTS] = new Map(base?.[PROMPTS]);
  }

  /** Adds an action that the model may choose. */
  tool<
    Input extends Schema = NoFields,
    Output extends Schema | undefined = undefined,
    // Without `const`, a handler with no parameters would have its "image" widened to string.
    const Reply extends Awaitable<ToolReply<Output>> = never,
  >(name: string, options: ToolOptions<Input, Output>, handler: ToolHandler<Input, Reply>): void {
    if (this[TOOLS].has(name)) throw new Error(`the tool \`${name}\` is defined twice`);
    this[TOOLS].set(name, defineTool(name, options, handler));
  }

  /** Adds a workflow that the user may choose. */
  prompt<Input extends z.ZodRawShape = NoFields>(
    name: string,
    options: PromptOptions<Input>,
    handler: PromptHandler<Input>,
  ): void {
    if (this[PROMPTS].has(name)) throw new Error(`the prompt \`${name}\` is defined twice`);
    this[PROMPTS].set(name, definePrompt(name, options, handler));
  }
}
