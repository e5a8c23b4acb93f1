import type { Failure, InputKind } from "corral:plugin/types@0.1.0";
import { describeThrown } from "./stack.ts";

/** There is no such resource or item. */
export class NotFoundError extends Error {
  override name = "NotFoundError";
}

/** An argument fits its schema but cannot be used. */
export class InvalidArgumentError extends Error {
  override name = "InvalidArgumentError";
}

/** The handler cannot go on without a kind of question that is not in `context.canAsk`. */
export class MissingCapabilityError extends Error {
  override name = "MissingCapabilityError";
  readonly kind: InputKind;

  constructor(kind: InputKind) {
    super(`the client cannot answer a ${kind} question`);
    this.kind = kind;
  }
}

/** The model gets the message. Of an unexpected error, the author gets the stack too. */
export function toFailure(thrown: unknown): Failure {
  if (thrown instanceof NotFoundError) return { tag: "not-found", val: thrown.message };
  if (thrown instanceof InvalidArgumentError)
    return { tag: "invalid-argument", val: thrown.message };
  if (thrown instanceof MissingCapabilityError)
    return { tag: "missing-capability", val: thrown.kind };
  console.error(describeThrown(thrown));
  const message = (thrown as Partial<Error> | null | undefined)?.message;
  return { tag: "failed", val: String(message || thrown) };
}
