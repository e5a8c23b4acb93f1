// Takes a server's URL and some calls as JSON on stdin. It makes them with the official TypeScript
// client, which signs in whenever it is told to, and prints the results and each sign-in.

import { text } from "node:stream/consumers";
import {
  Client,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";

/**
 * @typedef {import("@modelcontextprotocol/client").OAuthClientProvider} OAuthClientProvider
 * @typedef {object} Job
 * @property {string} url
 * @property {import("@modelcontextprotocol/client").VersionNegotiationMode} mode
 * @property {Parameters<Client["callTool"]>[0][]} calls
 */

// Nothing listens there: `browse` stops at the redirect.
const CALLBACK = "http://127.0.0.1/callback";

/** @type {Job} */
const job = JSON.parse(await text(process.stdin));

/** @type {URL[]} */
const authorizations = [];
/** @type {import("@modelcontextprotocol/client").StoredOAuthTokens[]} */
const tokens = [];
/** @type {import("@modelcontextprotocol/client").StoredOAuthClientInformation | undefined} */
let registration;
/** @type {import("@modelcontextprotocol/client").OAuthDiscoveryState | undefined} */
let discovery;
let verifier = "";

/** @type {OAuthClientProvider} */
const authProvider = {
  redirectUrl: CALLBACK,
  clientMetadata: {
    redirect_uris: [CALLBACK],
    grant_types: ["authorization_code"],
    token_endpoint_auth_method: "none",
  },
  clientInformation: () => registration,
  saveClientInformation: (saved) => {
    registration = saved;
  },
  discoveryState: () => discovery,
  saveDiscoveryState: (saved) => {
    discovery = saved;
  },
  codeVerifier: () => verifier,
  saveCodeVerifier: (saved) => {
    verifier = saved;
  },
  tokens: () => tokens.at(-1),
  saveTokens: (saved) => {
    tokens.push(saved);
  },
  redirectToAuthorization: (url) => {
    authorizations.push(url);
  },
};

/**
 * Follows redirects with cookies, as a browser does, and gives the callback's parameters.
 * @param {URL} start
 */
async function browse(start) {
  const cookies = new Map();
  let url = start;
  while (!url.href.startsWith(CALLBACK)) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { headers, redirect: "manual" });
    for (const [cookie] of response.headers.getSetCookie().map((line) => line.split(";"))) {
      cookies.set(cookie.split("=")[0], cookie);
    }
    const next = response.headers.get("location");
    if (!next) {
      throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
    }
    url = new URL(next, url);
  }
  return url.searchParams;
}

const newTransport = () => new StreamableHTTPClientTransport(new URL(job.url), { authProvider });
let transport = newTransport();

/**
 * @template T
 * @param {() => Promise<T>} attempt
 */
async function signingInIfAsked(attempt) {
  try {
    return await attempt();
  } catch (error) {
    const authorization = authorizations.at(-1);
    if (!(error instanceof UnauthorizedError && authorization)) {
      throw error;
    }
    await transport.finishAuth(await browse(authorization));
    return await attempt();
  }
}

const client = await signingInIfAsked(async () => {
  const fresh = new Client(
    { name: "corral-tests", version: "1" },
    { versionNegotiation: { mode: job.mode } },
  );
  transport = newTransport();
  await fresh.connect(transport);
  return fresh;
});
try {
  const calls = [];
  for (const call of job.calls) {
    calls.push(await signingInIfAsked(() => client.callTool(call)));
  }
  const results = {
    version: client.getNegotiatedProtocolVersion(),
    calls,
    authorizations: authorizations.map((url) => Object.fromEntries(url.searchParams)),
    tokens: tokens.map((saved) => saved.access_token),
  };
  console.log(JSON.stringify(results));
} finally {
  await client.close();
}
