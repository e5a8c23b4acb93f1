import type * as wit from "corral:plugin/types@0.1.0";
import type { Meta } from "./content.ts";
import type { Question } from "./questions.ts";
import { parse } from "./schema.ts";

export type Awaitable<T> = T | Promise<T>;

/** Who is calling, and what earlier rounds of this call have gathered. */
export interface Context {
  /** `local` without authentication; else stable and unique for each person. */
  readonly user: string;
  /** The name that the client gave for itself. Not verified. */
  readonly client: string;
  readonly clientVersion: string;
  /** The OAuth scopes of the user's token. */
  readonly scopes: readonly string[];
  /** The kinds of question that the client can answer and the operator allows. */
  readonly canAsk: readonly wit.InputKind[];
  /** What the previous round gave to `ask`. */
  readonly state: string | undefined;
  /** The request's `_meta`. */
  readonly meta: Meta;
  /** The answer to a question, once a round has asked it. */
  answer<T>(question: Question<T>): T | undefined;
}

export const liftContext = ({ answers, state, meta, ...caller }: wit.Context): Context => ({
  ...caller,
  state: state && new TextDecoder().decode(state),
  meta: meta === undefined ? {} : JSON.parse(meta),
  answer({ key, answerSchema }) {
    const answer = answers.find((it) => it.key === key);
    return answer && parse(answerSchema, JSON.parse(answer.value), `the answer to \`${key}\``);
  },
});
