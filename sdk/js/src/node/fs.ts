// Stands in for `node:fs`.

import * as contents from "./contents.ts";
import { Dirent, Stats } from "./entries.ts";
import promises from "./fs-promises.ts";
import * as tree from "./tree.ts";

export * from "./contents.ts";
export * from "./tree.ts";
export { Dirent, promises, Stats };
export default { ...contents, ...tree, Dirent, Stats, promises };
