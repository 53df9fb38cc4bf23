// Carrying on a chat of Claude Code or Codex.
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import sideText from "../../prompts/side.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import { prepareFolder, writeTranscripts } from "../context/transcript-files.ts";
import { OTHER_TOOLS, type OtherTool, openChat } from "../context/transcripts/find.ts";
import type { Transcript } from "../context/transcripts/lines.ts";
import { TaskList } from "../context/transcripts/task-list.ts";
import type { App } from "../fork/app.ts";
import type { Message } from "../host/types.ts";
import { loadPhrases } from "../util/prompts.ts";
import { composeBriefing, type Handoff, type Purpose, quoteTitle } from "./handoff.ts";
import { describeTodos } from "./open-work.ts";

const say = loadPhrases(sideText);
/** All that is copied must be redacted first, and a transcript can reach gigabytes. */
const LOGGED_CALLS_BYTES = 32 * 2 ** 20;

export type Imported = Handoff & Pick<Transcript, "skipped" | "missingRollout"> & { tool: OtherTool; file: string };

export type ImportProgress = { step: "reading"; share: number } | { step: "copying"; messages: number };

export async function importChat(
  { host }: App,
  file: string,
  purpose: Purpose,
  report: (progress: ImportProgress) => void,
): Promise<Imported> {
  const scratch = await mkdtemp(path.join(tmpdir(), "boomerang-"));
  await using _ = { [Symbol.asyncDispose]: () => rm(scratch, { recursive: true, force: true }) };
  const onProgress = (share: number): void => report({ step: "reading", share });
  const { tool, title, messages, skipped, missingRollout } = await openChat(file, process.env, { scratch, onProgress });
  const tasks = new TaskList();
  async function* counted(): AsyncGenerator<Message> {
    let count = 0;
    for await (const message of messages()) {
      report({ step: "copying", messages: ++count });
      tasks.add(message);
      yield message;
    }
  }
  // The same transcript gives the same files, and one that has grown gives others.
  const { size, mtimeMs } = await stat(file);
  const name = `${tool}-${Bun.hash(`${file} ${size} ${mtimeMs}`).toString(36)}`;
  const stem = path.join(await prepareFolder(host.root), name);
  const files = await writeTranscripts(counted(), stem, { calls: LOGGED_CALLS_BYTES });
  const openWork = [await describeTodos(tasks.todos)];
  const origin = say("from-other", { tool: OTHER_TOOLS[tool], title: await quoteTitle(title) });
  const gap = missingRollout && say("missing-rollout", { id: missingRollout });
  const briefing = await composeBriefing(host.root, { origin, history: messages(), files, gap, openWork }, purpose);
  const handoff = { title: await redact(title), briefing, stem, imported: { log: files.log } };
  return { ...handoff, tool, file, skipped, missingRollout };
}
