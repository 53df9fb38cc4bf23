// Carrying on a chat of Claude Code or Codex.
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { Readable } from "node:stream";
import sideText from "../../prompts/side.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import { prepareFolder, writeTranscripts } from "../context/transcript-files.ts";
import { OTHER_TOOLS, type OtherTool, openChat } from "../context/transcripts/find.ts";
import type { App } from "../fork/app.ts";
import { findTodos } from "../host/history.ts";
import type { Message } from "../host/types.ts";
import { loadPhrases } from "../util/prompts.ts";
import { composeBriefing, type Handoff, type Purpose, quoteTitle } from "./handoff.ts";
import { describeTodos } from "./standing.ts";

const say = loadPhrases(sideText);
/** All that is copied must be redacted first, and a transcript can reach gigabytes. */
const LOGGED_CALLS_BYTES = 32 * 2 ** 20;

export interface Imported extends Handoff {
  tool: OtherTool;
  file: string;
  /** Lines that were damaged or of an unknown type. */
  skipped: number;
  gap?: string;
}

export type ImportProgress = { step: "reading"; share: number } | { step: "copying"; messages: number };

export async function importChat(
  { host }: App,
  file: string,
  purpose: Purpose,
  report: (progress: ImportProgress) => void,
): Promise<Imported> {
  const scratch = await mkdtemp(path.join(tmpdir(), "boomerang-"));
  try {
    const onProgress = (share: number): void => report({ step: "reading", share });
    const chat = await openChat(file, process.env, { scratch, onProgress });
    const { tool, skipped, gap } = chat;
    let todos: string[] | undefined;
    async function* counted(): AsyncGenerator<Message> {
      let messages = 0;
      for await (const message of chat.messages()) {
        report({ step: "copying", messages: ++messages });
        const setsTodos = message.parts.some(
          (part) => part.type === "tool" && part.name === "todowrite" && part.state === "done",
        );
        if (setsTodos && !todos) todos = await findTodos(Readable.from([message]));
        yield message;
      }
    }
    // The same transcript gives the same files, and one that has grown gives others.
    const { size, mtimeMs } = await stat(file);
    const stem = path.join(
      await prepareFolder(host.root),
      `${tool}-${Bun.hash(`${file} ${size} ${mtimeMs}`).toString(36)}`,
    );
    const files = await writeTranscripts(counted(), stem, { calls: LOGGED_CALLS_BYTES });
    const standing = [await describeTodos(todos ?? [])];
    const origin = say("from-other", { tool: OTHER_TOOLS[tool], title: await quoteTitle(chat.title) });
    const account = { origin, root: host.root, history: chat.messages(), files, gap, standing };
    const briefing = await composeBriefing(account, purpose);
    return { tool, file, skipped, gap, stem, briefing, title: await redact(chat.title), imported: { log: files.log } };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
