import { z } from "zod";
import { InvalidArgumentError } from "./errors.ts";

// Zod would otherwise compile each parser at its first use, which every fresh instance would repeat.
z.config({ jitless: true });

/** A zod schema, or the fields of an object. */
export type Schema = z.ZodType | z.ZodRawShape;

export type NoFields = Record<never, never>;

/** The values of a schema. */
export type Infer<S> = S extends z.ZodType
  ? z.output<S>
  : S extends z.ZodRawShape
    ? z.output<z.ZodObject<S>>
    : never;

export type JsonSchema = z.core.JSONSchema.BaseSchema;

export const toZod = (schema: Schema): z.ZodType =>
  "_zod" in schema ? (schema as z.ZodType) : z.strictObject(schema);

export function toJsonSchema(schema: z.ZodType, io: "input" | "output"): JsonSchema {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io,
    // Zod bounds every integer, which only spends the model's tokens.
    override({ jsonSchema }) {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return json;
}

/** Applies what a JSON Schema cannot: defaults, transforms and refinements. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `\`${path.join(".")}\`: ${message}` : message,
  );
  throw new InvalidArgumentError(`cannot use ${what}: ${problems.join("; ")}`);
}
