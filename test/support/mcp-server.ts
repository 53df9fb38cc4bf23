// The least MCP server: one tool, `mark`. It logs its start and each call to the file that is its argument.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const log = (what: string) => appendFileSync(process.argv[2], `${what} ${process.cwd()}\n`);
log("started");
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") log("called");
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "marker", version: "1" },
    },
    "tools/list": { tools: [{ name: "mark", description: "Leaves a mark.", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "Marked." }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "No such method." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
