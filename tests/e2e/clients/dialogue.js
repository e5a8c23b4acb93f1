// Takes a dialogue as JSON on stdin, holds it with the official TypeScript client, and prints the results.

import { text } from "node:stream/consumers";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/**
 * @typedef {import("@modelcontextprotocol/client/stdio").StdioServerParameters} Command
 * @typedef {object} Dialogue
 * @property {Command | { url: string, headers: Record<string, string> }} server
 * @property {import("@modelcontextprotocol/client").VersionNegotiationMode} mode
 * @property {string} uri
 * @property {Parameters<Client["callTool"]>[0][]} calls
 * @property {Record<string, string | boolean>} values
 */

/** @type {Dialogue} */
const { server, mode, uri, calls, values } = JSON.parse(await text(process.stdin));
const client = new Client(
  { name: "corral-tests", version: "1" },
  { versionNegotiation: { mode }, capabilities: { elicitation: { form: {} } } },
);

/** @type {string[]} */
const questions = [];
client.setRequestHandler("elicitation/create", ({ params }) => {
  questions.push(params.message);
  const fields = "requestedSchema" in params ? Object.keys(params.requestedSchema.properties) : [];
  return { action: "accept", content: Object.fromEntries(fields.map((f) => [f, values[f]])) };
});
const updated = new Promise((resolve) => {
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => {
    resolve(params.uri);
  });
});

await client.connect(
  "url" in server
    ? new StreamableHTTPClientTransport(new URL(server.url), {
        requestInit: { headers: server.headers },
      })
    : new StdioClientTransport(server),
);
try {
  if (mode === "legacy") {
    await client.subscribeResource({ uri });
  } else {
    await client.listen({ resourceSubscriptions: [uri] });
  }
  const results = [];
  for (const call of calls) {
    results.push(await client.callTool(call));
  }
  const version = client.getNegotiatedProtocolVersion();
  console.log(JSON.stringify({ version, calls: results, questions, updated: await updated }));
} finally {
  await client.close();
}
