import type { PermissionKind, ToolDefinition } from "corral:plugin/definitions@0.1.0";
import type { ToolOutcome } from "corral:plugin/tools@0.1.0";
import {
  type Appearance,
  type Content,
  lowerAppearance,
  lowerContent,
  type Meta,
  toJson,
  toList,
} from "./content.ts";
import type { Context } from "./context.ts";
import { Ask } from "./questions.ts";
import { type Infer, parse, type Schema, toJsonSchema, toZod } from "./schema.ts";

export interface ToolOptions<Input, Output> extends Appearance {
  /** The arguments. */
  input?: Input;
  /** With this, the handler returns data, which is sent as a structured result. */
  output?: Output;
  /** True is enforced: folders and store are read-only, and HTTP is GET and HEAD. */
  readOnly?: boolean;
  /** False claims that the tool only adds. */
  destructive?: boolean;
  /** True claims that a repeat changes nothing more. */
  idempotent?: boolean;
  /** False is enforced: the call has no network. */
  openWorld?: boolean;
  /** Hides the tool while the plugin has none of these grants. */
  needs?: PermissionKind[];
}

interface ToolResultParts<Data> {
  content?: Content | Content[];
  structured?: Data;
  /** True when `content` explains a failure. */
  isError?: boolean;
  meta?: Meta;
}

/** Any mix of content, data and meta. */
export class ToolResult<Data = never> {
  readonly parts: ToolResultParts<Data>;

  constructor(parts: ToolResultParts<Data>) {
    this.parts = parts;
  }
}

export type ToolReply<Output = undefined> =
  | Ask
  | (Output extends Schema
      ? Infer<Output> | ToolResult<Infer<Output>>
      : Content | Content[] | ToolResult<unknown> | undefined);

export type ToolHandler<Input, Reply> = (input: Infer<Input>, context: Context) => Reply;

export interface Tool {
  definition: ToolDefinition;
  call(json: string, context: Context): Promise<ToolOutcome>;
}

export function defineTool<Input extends Schema, Output extends Schema | undefined>(
  name: string,
  options: ToolOptions<Input, Output>,
  handler: ToolHandler<Input, unknown>,
): Tool {
  const { output, readOnly, destructive, idempotent, openWorld, needs = [] } = options;
  const input = toZod(options.input ?? {});
  return {
    definition: {
      ...lowerAppearance(options),
      name,
      inputSchema: JSON.stringify(toJsonSchema(input, "input")),
      outputSchema: output && JSON.stringify(toJsonSchema(toZod(output), "output")),
      hints: { readOnly, destructive, idempotent, openWorld },
      needs,
    },
    async call(json, context) {
      const given = parse(input, JSON.parse(json), "the arguments") as Infer<Input>;
      const reply: unknown = await handler(given, context);
      if (reply instanceof Ask) return reply.outcome;
      if (reply instanceof ToolResult) return complete(reply.parts);
      return complete(output ? { structured: reply } : { content: reply as Content });
    },
  };
}

function complete({ content, structured, isError, meta }: ToolResultParts<unknown>): ToolOutcome {
  return {
    tag: "complete",
    val: {
      content: toList(content ?? []).map(lowerContent),
      structured: toJson(structured),
      isError: isError ?? false,
      meta: toJson(meta),
    },
  };
}
