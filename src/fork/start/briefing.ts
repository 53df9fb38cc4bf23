import forkText from "../../../prompts/fork.md" with { type: "text" };
import { buildDigest } from "../../context/digest.ts";
import { describeSkips, type FileRead, loadFiles } from "../../context/files/index.ts";
import { accepts, modelName } from "../../host/models.ts";
import { evaluate, type Rule } from "../../host/rules.ts";
import type { Attachment, Caller, LiveContext, ModelInfo, ModelRef } from "../../host/types.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { findOriginal, movePaths } from "../guard/worktree-rules.ts";
import type { Fork } from "../store/record.ts";

const say = loadPhrases(forkText);

export interface Task {
  prompt: string;
  files?: string[];
  /** What the user attached to the command. */
  attachments?: Attachment[];
}

export interface PreloadedFiles {
  reads: FileRead[];
  /** For the fork. */
  hidden: string[];
  /** For the parent. */
  notes: string[];
}

/** For `fork`, if it is an attempt, they come from its own folder, where it may have changed them. */
export async function preloadFiles(
  { host }: App,
  { files = [], prompt }: Task,
  rules: Rule[],
  { signal, fork }: { signal?: AbortSignal; fork?: Fork },
): Promise<PreloadedFiles> {
  const worktree = fork?.record.worktree;
  const { reads, skips } = await loadFiles({
    root: worktree?.root ?? host.root,
    directory: worktree ? fork.session.directory : host.directory,
    files: files.map((file) => movePaths(file, worktree)),
    prompt: movePaths(prompt, worktree),
    mayRead: (file) => evaluate(rules, "read", host.permissionPath(findOriginal(file, worktree))) === "allow",
    signal,
  });
  const skipped = describeSkips(skips);
  return { reads, hidden: skipped ? [escapeTags(skipped)] : [], notes: skipped ? skipped.split("\n") : [] };
}

/** Keeps what `model` can take. The fork and its parent are told of the rest. */
export async function fitAttachments(
  { host }: App,
  { attachments: all = [] }: Task,
  model: ModelRef,
): Promise<Omit<PreloadedFiles, "reads"> & { attachments: Attachment[] }> {
  const info = all.length > 0 ? (await host.models()).find((one) => modelName(one) === modelName(model)) : undefined;
  const attachments = all.filter(({ mime }) => !info || accepts(info, mime));
  const refused = all
    .filter((file) => !attachments.includes(file))
    .map(({ filename = "a file", mime }) => ({
      name: escapeTags(oneLine(filename)),
      reason: `${modelName(model)} cannot take ${oneLine(mime)}`,
    }));
  // In place of each of these the host has put a note for the fork.
  const withheld = all.flatMap(({ filename: name = "a file", problem }) =>
    problem ? [{ name, reason: problem }] : [],
  );
  return {
    attachments,
    hidden: refused.map((file) => say("attachment-refused", file)),
    notes: [...refused, ...withheld].map(({ name, reason }) => `not attached: ${name} (${reason})`),
  };
}

export type Context = { mode: "full"; live: LiveContext } | { mode: "compact"; digest: string; note?: string };

/** What a parent's forks are told of it. Each form is built at most once, however many forks or attempts use it. */
export class ContextSource {
  private static readonly sources = new WeakMap<Caller, ContextSource>();
  private digest?: Promise<string>;
  private live?: Promise<LiveContext>;

  static of(app: App, caller: Caller): ContextSource {
    const source = ContextSource.sources.get(caller) ?? new ContextSource(app, caller);
    ContextSource.sources.set(caller, source);
    return source;
  }

  private constructor(
    private readonly app: App,
    private readonly caller: Caller,
  ) {}

  /** `extraTokens` is what the fork's own first message adds. */
  async choose(wanted: "compact" | "full", model: ModelRef, extraTokens: number): Promise<Context> {
    if (wanted === "compact") return this.compact();
    if (model.providerID !== this.caller.model.providerID) return this.compact("it runs on another provider");
    this.live ??= this.caller.liveContext();
    const [live, models] = await Promise.all([this.live, this.app.host.models()]);
    const room = models.find((one: ModelInfo) => modelName(one) === modelName(model))?.usableTokens;
    const needed = live.tokens + extraTokens;
    if (!room || needed < room) return { mode: "full", live };
    return this.compact(`about ${needed} tokens would not fit the ${room} that ${modelName(model)} can take`);
  }

  private async compact(reason?: string): Promise<Context> {
    const { id } = this.caller.session;
    this.digest ??= buildDigest({
      history: this.caller.history(),
      todos: this.caller.todos(),
      root: this.app.host.root,
    });
    const digest = say("digest", { id, digest: await this.digest });
    return { mode: "compact", digest, note: reason && `context: compact, not full, because ${reason}` };
  }
}
