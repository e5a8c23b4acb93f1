// What a handler can tell the client. A notice that nobody wants is dropped.

import * as host from "corral:plugin/host@0.1.0";
import { requireCall } from "./phase.ts";

/** Reports how far this call is. `done` must rise with each report. */
export function progress(done: number, total?: number, message?: string): void {
  requireCall("`progress`");
  host.progress(done, total, message);
}

/** Sends any JSON value to the client's log. `console` writes to the operator's. */
export function log(level: host.LogLevel, data: unknown, logger?: string): void {
  requireCall("`log`");
  host.log(level, logger, JSON.stringify(data) ?? "null");
}

/** Tells subscribers that a resource changed. */
export function resourceUpdated(uri: string): void {
  requireCall("`resourceUpdated`");
  host.resourceUpdated(uri);
}

/** Tells clients to fetch a list again. */
export function listChanged(list: host.ListKind): void {
  requireCall("`listChanged`");
  host.listChanged(list);
}
