import { redact } from "../context/redact/index.ts";
import { spokenText } from "../context/render.ts";
import type { App } from "../fork/app.ts";
import type { Race } from "./record.ts";

/** The race's whole task, redacted. A version 1 record kept one line of it, but its first attempt was sent all. */
export async function recallTask({ host }: App, { prompt, task, attempts: [first] }: Race): Promise<string> {
  if (prompt !== undefined || !first?.sessionID || !(await host.session(first.sessionID))) return prompt ?? task;
  let oldest = "";
  for await (const message of host.transcript(first.sessionID))
    if (message.role === "user") oldest = spokenText(message) || oldest;
  // Its approach came last, as a paragraph of its own.
  const end = first.approach ? oldest.lastIndexOf("\n\n", oldest.length - first.approach.length) : -1;
  return (await redact(end > 0 ? oldest.slice(0, end) : oldest)) || task;
}
