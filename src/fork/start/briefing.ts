// The parts of what a fork is told: its chat, its files and its attachments.

import { statSync } from "node:fs";
import path from "node:path";
import contextText from "../../../prompts/context.md" with { type: "text" };
import { type Chat, readChat, writeBriefing } from "../../context/briefing/index.ts";
import { nameFile } from "../../context/briefing/items.ts";
import { describeSkips, type FileRead, loadFiles } from "../../context/files/index.ts";
import { accepts, modelName } from "../../host/models.ts";
import { evaluate, type Rule } from "../../host/rules.ts";
import type { Attachment, Caller, LiveContext, ModelInfo, ModelRef } from "../../host/types.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import type { ForkNote } from "../notes.ts";
import type { Fork } from "../store/record.ts";
import { findOriginal, pointAtWorktree } from "../worktree.ts";

const say = loadPhrases(contextText);
const SHORT_FILE_BYTES = 10_000;
const LONGEST_READ_BYTES = 50 * 1024;

export interface Task {
  prompt: string;
  files?: string[];
  /** What the user attached to the command. */
  attachments?: Attachment[];
}

/** What could not be passed on: `hidden` tells the fork, and `notes` its parent. */
interface LeftOut {
  hidden: string[];
  notes: ForkNote[];
}

export type PreloadedFiles = LeftOut & { reads: FileRead[] };

async function findModel({ host }: App, model: ModelRef): Promise<ModelInfo | undefined> {
  return (await host.models()).find((one) => modelName(one) === modelName(model));
}

/** For `fork`, if it is an attempt, they come from its worktree, where it may have changed them. */
export async function preloadFiles(
  { host }: App,
  { files = [], prompt }: Task,
  rules: Rule[],
  { signal, fork }: { signal?: AbortSignal; fork?: Fork } = {},
): Promise<PreloadedFiles> {
  const worktree = fork?.record.worktree;
  const { reads, skips } = await loadFiles({
    root: worktree?.root ?? host.root,
    directory: worktree ? fork.session.directory : host.directory,
    files: files.map((file) => pointAtWorktree(file, worktree)),
    prompt: pointAtWorktree(prompt, worktree),
    mayRead: (file) => evaluate(rules, "read", host.permissionPath(findOriginal(file, worktree))) === "allow",
    instructionFiles: host.instructionFiles,
    signal,
  });
  const skipped = describeSkips(skips);
  return {
    reads,
    hidden: skipped ? [escapeTags(skipped)] : [],
    notes: skipped ? [{ code: "skipped", told: skipped }] : [],
  };
}

/** Keeps what `model` can take. */
export async function fitAttachments(
  app: App,
  { attachments: all = [] }: Task,
  model: ModelRef,
): Promise<LeftOut & { attachments: Attachment[] }> {
  const info = all.length > 0 && (await findModel(app, model));
  const attachments = all.filter(({ mime }) => !info || accepts(info, mime));
  const refused = all
    .filter((file) => !attachments.includes(file))
    .map(({ filename = "a file", mime }) => ({
      name: escapeTags(oneLine(filename)),
      reason: `${modelName(model)} cannot take ${oneLine(mime)}`,
    }));
  // In place of each of these the host has put a note for the fork.
  const withheld = all.flatMap(({ filename: name = "a file", problem: reason }) => (reason ? { name, reason } : []));
  return {
    attachments,
    hidden: refused.map((file) => say("attachment-refused", file)),
    notes: [...refused, ...withheld].map(({ name, reason }) => ({ code: "not-attached", file: name, cause: reason })),
  };
}

/** The chat's live context, or why a fork on `model` cannot have it. `extraTokens` is what its first message adds. */
export async function fitLiveContext(
  app: App,
  caller: Caller,
  model: ModelRef,
  extraTokens: number,
): Promise<{ live?: LiveContext; reason?: string }> {
  if (model.providerID !== caller.model.providerID) return { reason: "it runs on another provider" };
  const reading = app.registry.once(caller, "live context", () => caller.liveContext());
  const [live, info] = await Promise.all([reading, findModel(app, model)]);
  const [needed, room] = [live.tokens + extraTokens, info?.usableTokens];
  if (!room || needed < room) return { live };
  return { reason: `about ${needed} tokens would not fit the ${room} that ${modelName(model)} can take` };
}

/** Reads the caller's chat for a session that will have `rules`. */
export function readChatFor({ host }: App, caller: Caller, rules: Rule[]): Promise<Chat> {
  const access = { rules, directory: host.directory, permissionPath: (file: string) => host.permissionPath(file) };
  return readChat({ history: caller.history(), todos: caller.todos(), root: host.root, access });
}

/** `shared` is the same for every fork of the chat at this point. `own` follows it. */
export async function briefOn(
  { host }: App,
  { session }: Caller,
  chat: Chat,
  task: string,
  reads: FileRead[] = [],
): Promise<{ shared: string[]; own: string[] }> {
  const preloaded = reads.map(({ input }) => nameFile(input.filePath, host.root));
  const { common, matched } = await writeBriefing(chat, task, preloaded);
  return {
    shared: [say("background", { id: session.id, text: common })],
    own: matched ? [say("more-background", { text: matched })] : [],
  };
}

/** A fork must not be larger than its chat. So of a file that outweighs the chat, it gets the ranges that the chat read. */
export function narrowFiles({ host }: App, chat: Chat, files: string[] = []): { files: string[]; notes: ForkNote[] } {
  const reads = chat.items.filter(({ label }) => label === "read");
  const narrowed = files.flatMap((given) => {
    const file = path.resolve(host.directory, given);
    const uses = reads.filter((item) => path.resolve(host.root, item.file ?? "") === file);
    if (uses.length === 0 || !uses.every(({ call }) => call?.range)) return given;
    const size = Math.min(statSync(file, { throwIfNoEntry: false })?.size ?? 0, LONGEST_READ_BYTES);
    return size > Math.max(chat.characters, SHORT_FILE_BYTES)
      ? [...new Set(uses.flatMap(({ facts }) => facts))]
      : given;
  });
  const parts = narrowed.filter((file) => !files.includes(file));
  return { files: narrowed, notes: parts.length > 0 ? [{ code: "narrowed", files: parts }] : [] };
}
