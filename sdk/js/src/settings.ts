import type { Setting } from "corral:plugin/definitions@0.1.0";
import type { z } from "zod";
import { toJson } from "./content.ts";
import { parse, toJsonSchema } from "./schema.ts";

export function defineSetting(name: string, schema: z.ZodType): Setting {
  const json = toJsonSchema(schema, "input");
  return {
    name,
    description: json.description ?? "",
    schema: JSON.stringify(json),
    defaultValue: toJson(json.default),
    required: !schema.safeParse(undefined).success,
  };
}

/** A string arrives as it is and any other value as JSON, so only the schema tells `"12"` from `12`. */
export function parseSetting<T>(name: string, schema: z.ZodType<T>, text: string | undefined): T {
  const value = text === undefined ? undefined : jsonOrText(text);
  const parsed = schema.safeParse(value);
  return parsed.success ? parsed.data : parse(schema, text, `the setting \`${name}\``);
}

function jsonOrText(text: string): unknown {
  try {
    const value = JSON.parse(text);
    // The config has no null, and sends no string in quotes.
    return value === null || typeof value === "string" ? text : value;
  } catch {
    return text;
  }
}
