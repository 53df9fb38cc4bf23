// The host reads an attached `file://` URL past every rule, so a fork gets only those that its parent's rules allow.
import { realpath } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import hostText from "../../prompts/host.md" with { type: "text" };
import { messageOf } from "../util/errors.ts";
import { isInside } from "../util/paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import type { Host } from "./host.ts";
import { evaluate, type Rule } from "./rules.ts";
import type { Attachment } from "./types.ts";

const say = loadPhrases(hostText);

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

/** Puts a note in the place of each attachment that cannot be passed on. */
export function vetAttachments(host: Host, rules: Rule[], attachments: Attachment[]): Promise<Attachment[]> {
  return Promise.all(
    attachments.map(async (attachment) => {
      const { mime, url, filename } = attachment;
      const problem = await findProblem(host, rules, attachment).catch(messageOf);
      if (!problem) return { mime, url, filename };
      const note = say("attachment-withheld", { name: filename ?? mime, problem });
      return {
        mime: "text/plain",
        url: `data:text/plain;base64,${Buffer.from(note).toString("base64")}`,
        filename,
        problem,
      };
    }),
  );
}
