import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { Chat, type OpenCode } from "../test/support/opencode.ts";

let serial = 0;
/** Older than any id that OpenCode makes now, and in order. */
const idOf = (prefix: string) => `${prefix}_${(++serial).toString(16).padStart(12, "0")}${"a".repeat(14)}`;

/** Loads a chat of `count` messages through `opencode import`. Each reply has a tool call that printed `bytes`. */
export function importChat(oc: OpenCode, count: number, bytes = 300): Chat {
  const { workspace, base, env } = oc.sandbox;
  const sessionID = idOf("ses");
  const model = { providerID: "alpha", modelID: "main" };
  const tokens = { input: 100, output: 10, reasoning: 0, cache: { read: 0, write: 0 } };
  const startedAt = Date.now() - 86_400_000;
  const messages = Array.from({ length: count / 2 }, (_, turn) => {
    const [created, asked, answered] = [startedAt + turn * 2, idOf("msg"), idOf("msg")];
    const part = (messageID: string, fields: object) => ({ id: idOf("prt"), sessionID, messageID, ...fields });
    const output = `const value${turn} = compute(input, options);\n`.repeat(Math.ceil(bytes / 40));
    const state = {
      status: "completed",
      input: { command: `cat part${turn}.ts` },
      output,
      title: "",
      metadata: {},
      time: { start: created, end: created },
    };
    const reply = {
      role: "assistant",
      parentID: asked,
      ...model,
      mode: "build",
      agent: "build",
      path: { cwd: workspace, root: workspace },
    };
    return [
      {
        info: { id: asked, sessionID, role: "user", time: { created }, agent: "build", model },
        parts: [part(asked, { type: "text", text: `Now look at part ${turn}, please.` })],
      },
      {
        info: {
          id: answered,
          sessionID,
          ...reply,
          time: { created: created + 1, completed: created + 1 },
          cost: 0,
          tokens,
          finish: "stop",
        },
        parts: [
          part(answered, { type: "tool", callID: `old_${turn}`, tool: "bash", state }),
          part(answered, { type: "text", text: `Part ${turn} is fine.` }),
        ],
      },
    ];
  }).flat();
  const time = { created: startedAt, updated: startedAt };
  const info = {
    id: sessionID,
    slug: "long",
    projectID: "global",
    directory: workspace,
    title: "Long chat",
    version: "1",
    time,
    agent: "build",
    model: { id: "main", providerID: "alpha" },
  };
  const file = path.join(base, "chat.json");
  writeFileSync(file, JSON.stringify({ info, messages }));
  execFileSync(oc.host.binary, ["import", file], { cwd: workspace, env, stdio: ["ignore", "ignore", "inherit"] });
  return new Chat(oc, sessionID);
}
