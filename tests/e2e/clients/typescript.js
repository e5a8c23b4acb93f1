// Takes a job as JSON on stdin, runs it with the official TypeScript client, and prints the results.

import { text } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/**
 * @typedef {object} Job
 * @property {import("@modelcontextprotocol/client/stdio").StdioServerParameters} server
 * @property {import("@modelcontextprotocol/client").VersionNegotiationMode} mode
 * @property {Parameters<Client["callTool"]>[0]} call
 * @property {Parameters<Client["readResource"]>[0]} read
 * @property {Parameters<Client["getPrompt"]>[0]} prompt
 */

/** @type {Job} */
const job = JSON.parse(await text(process.stdin));
const client = new Client(
  { name: "corral-tests", version: "1" },
  { versionNegotiation: { mode: job.mode } },
);
await client.connect(new StdioClientTransport(job.server));
try {
  const results = {
    version: client.getNegotiatedProtocolVersion(),
    // Listing first makes the client check the call's result against the tool's output schema.
    tools: (await client.listTools()).tools,
    resources: (await client.listResources()).resources,
    prompts: (await client.listPrompts()).prompts,
    call: await client.callTool(job.call),
    read: await client.readResource(job.read),
    prompt: await client.getPrompt(job.prompt),
  };
  console.log(JSON.stringify(results));
} finally {
  await client.close();
}
