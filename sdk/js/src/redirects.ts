// The engine's `fetch` sends one request. This one follows redirects, as the standard's does.

import { requireCall } from "./phase.ts";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];
const BODY_HEADERS = ["content-encoding", "content-language", "content-length", "content-type"];

const send = globalThis.fetch;

globalThis.fetch = async function fetch(input, init): Promise<Response> {
  requireCall("`fetch`");
  const request = new Request(input, init);
  const mode = init?.redirect ?? request.redirect ?? "follow";
  if (mode === "manual") return send(request);

  const headers = new Headers(request.headers);
  let { method, url } = request;
  // A redirect may need the body again.
  let body = request.body ? await request.arrayBuffer() : undefined;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await send(url, { method, headers, body, signal: request.signal });
    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    if (!location) {
      return hops === 0 ? response : Object.defineProperty(response, "redirected", { value: true });
    }
    await response.body?.cancel();
    if (mode === "error") throw new TypeError(`${url} redirects, and \`redirect\` is "error"`);
    const next = new URL(location, url);
    if (next.origin !== new URL(url).origin) for (const name of CREDENTIALS) headers.delete(name);
    if (response.status === 303 ? method !== "HEAD" : response.status < 303 && method === "POST") {
      [method, body] = ["GET", undefined];
      for (const name of BODY_HEADERS) headers.delete(name);
    }
    url = next.href;
  }
  throw new TypeError(`${request.url} redirects more than ${MAX_REDIRECTS} times`);
};
