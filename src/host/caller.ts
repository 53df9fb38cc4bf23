// The session that a tool call or a command came from, and what the user attached there.
import { realpath } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import hostText from "../../prompts/host.md" with { type: "text" };
import { messageOf, Refusal } from "../util/errors.ts";
import { isInside } from "../util/paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import type { Host } from "./host.ts";
import { evaluate, type Rule } from "./rules.ts";
import type { Attachment, Caller, SessionInfo } from "./types.ts";

const say = loadPhrases(hostText);

/** The host reads an attached `file://` URL past every rule, so a fork gets only those that its parent's rules allow. */
async function findProblem(host: Host, rules: Rule[], { url, origin = url }: Attachment): Promise<string | undefined> {
  if (!/^(data|file|https?|blob):/i.test(url)) return "it is neither a file nor a web address";
  if (!/^file:/i.test(origin)) return undefined;
  const file = fileURLToPath(origin);
  const target = await realpath(file).catch(() => undefined);
  if (!target && origin === url) return "it no longer exists";
  // Attaching a file answers a rule that would ask.
  const isDenied = (name: string): boolean =>
    evaluate(rules, "read", host.permissionPath(name)) === "deny" ||
    (!isInside(host.root, name) &&
      evaluate(rules, "external_directory", path.join(path.dirname(name), "*")) === "deny");
  return [file, target ?? file].some(isDenied) ? "this chat's rules deny reading it" : undefined;
}

/** Puts a note in the place of an attachment that cannot be passed on. */
async function vetAttachment(host: Host, rules: Rule[], attachment: Attachment): Promise<Attachment> {
  const { mime, url, filename } = attachment;
  const problem = await findProblem(host, rules, attachment).catch(messageOf);
  if (!problem) return { mime, url, filename };
  const note = Buffer.from(say("attachment-withheld", { name: filename ?? mime, problem })).toString("base64");
  return { mime: "text/plain", url: `data:text/plain;base64,${note}`, filename, problem };
}

export const vetAttachments = (host: Host, rules: Rule[], files: Attachment[]): Promise<Attachment[]> =>
  Promise.all(files.map((file) => vetAttachment(host, rules, file)));

export async function requireSession(host: Host, sessionID: string): Promise<SessionInfo> {
  const session = await host.session(sessionID);
  if (!session) throw new Refusal(`Session ${sessionID} does not exist.`, "not-found");
  return session;
}

/** Adds its rules and, for a tool call, the message that began the turn with what came with it. */
export async function completeCaller(host: Host, known: Omit<Caller, "rules">, isToolCall: boolean): Promise<Caller> {
  const agentRules = await host.agentRules(known.agent);
  if (!agentRules) throw new Refusal(`This chat's agent, "${known.agent}", no longer exists.`, "not-found");
  const caller = { ...known, rules: [...agentRules, ...known.session.rules] };
  if (!isToolCall) return caller;
  for await (const { role, resumesTurn, quiet, requestID, time, parts } of caller.history()) {
    if (role !== "user" || resumesTurn || quiet || !requestID) continue;
    const files = parts.filter((part) => part.type === "file");
    const attachments = await vetAttachments(host, caller.rules, files);
    return { ...caller, request: { id: requestID, time }, attachments };
  }
  return caller;
}
