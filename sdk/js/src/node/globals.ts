// The build imports these into each module that names them.

export { Buffer } from "node:buffer";
export { default as process } from "./process.ts";
