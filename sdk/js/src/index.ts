export type {
  Annotations,
  Appearance,
  Content,
  Icon,
  Meta,
  ResourceContents,
  ResourceLink,
  Role,
} from "./content.ts";
export type { Context } from "./context.ts";
export { InvalidArgumentError, MissingCapabilityError, NotFoundError } from "./errors.ts";
export { type Folder, folders } from "./node/grants.ts";
export { listChanged, log, progress, resourceUpdated } from "./notices.ts";
export type { Offer } from "./offer.ts";
export { type Permission, Plugin, type PluginOptions } from "./plugin.ts";
export type { Message, PromptOptions, PromptReply } from "./prompts.ts";
export { type Ask, ask, type FormAnswer, type Question, question } from "./questions.ts";
export type { CacheHint, ResourceOptions, ResourcePage, ResourceReply } from "./resources.ts";
export { Bucket } from "./store.ts";
export type { Completer } from "./suggestions.ts";
export { type ToolOptions, type ToolReply, ToolResult } from "./tools.ts";
