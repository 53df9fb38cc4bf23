// All that the core knows of races. `plugin/race.ts` supplies it, and nothing of them loads until it is asked for.
import type { ToolResult } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import type { ExpiredWork, SweepReport } from "../workspace/types.ts";
import type { ForkWish } from "./actions/dispatch.ts";
import type { App } from "./app.ts";
import type { Invocation } from "./start/admit.ts";
import type { Span } from "./store/chat-notes.ts";
import type { Details, Fork } from "./store/record.ts";
import type { ForkView } from "./view.ts";

export const ACTION_NAMES = [
  "list",
  "diff",
  "apply",
  "undo",
  "discard",
  "stop",
  "cost",
  "checkout",
  "branch",
  "check",
  "refine",
] as const;
export type ActionName = (typeof ACTION_NAMES)[number];

/** The arguments of `fork_control`. */
export interface ActionRequest {
  id?: string;
  attempt?: number;
  against?: number;
  files?: string[];
  name?: string;
  prompt?: string;
}

/** An outcome as text, for whoever asked. `details` is stored with it, and no model reads that. */
export interface Answer extends ToolResult {
  details?: Details;
}

export interface RaceAnswer extends Answer {
  /** Set while the work goes on in the background. `id` is its fork's, if it has just one. */
  running?: { raceId: string; id?: string };
}

export interface Races {
  /** Refuses where races cannot run. Otherwise it readies `count` worktrees, while the agent writes its call. */
  prepare(app: App, chatID: string, count: number): Promise<void>;
  /** An isolated fork or a split. */
  start(app: App, invocation: Invocation, wish: ForkWish): Promise<RaceAnswer>;
  /** For an attempt at rest. */
  followUp(app: App, invocation: Invocation, fork: Fork, wish: ForkWish): Promise<RaceAnswer>;
  /** Rejects with what `followUp` would be refused with. */
  checkFollowUp(app: App, chatID: string, fork: Fork): Promise<unknown>;
  act(app: App, invocation: Invocation, name: Exclude<ActionName, "cost">, request: ActionRequest): Promise<Answer>;
  /** `/forks <word> <text>`. Returns the reply, unless a screen is the answer. */
  command(app: App, chatID: string, word: string, text: string): Promise<string | undefined>;
  /** False once it is discarded or has expired. */
  exists(app: App, chatID: string, raceId: string): Promise<boolean>;
  /** After the host's undo or redo in a chat. `span` is what is newly undone. */
  followUndo(app: App, chatID: string, span: Span | undefined): Promise<void>;
  /** The workspace's races, each with its attempts among `forks`. `hasOwn` says that one is this chat's. */
  list(app: App, invocation: Invocation, forks: ForkView[]): Promise<{ lines: string[]; hasOwn: boolean }>;
}

export interface RaceLoader {
  load(): Promise<Races>;
  /** False if the workspace has nothing of any race. It loads none of their code. */
  areStored(): Promise<boolean>;
  /** A sweep also runs at start-up, with no caller to answer. Empty if there is nothing to tell. */
  describeSweep(report: SweepReport, expired: ExpiredWork[]): Promise<string>;
}

export const isRaceID = (id: string): boolean => id.startsWith("race_");

export function loadRaces({ races }: App): Promise<Races> {
  if (!races) throw new Refusal("This build of the plugin has no races or isolated forks.", "unsupported");
  return races.load();
}

/** An argument that is dropped would make the action do something else than was meant. */
export function refuseUnused(name: string, request: object, takes: string[]): void {
  const unused = Object.entries(request).flatMap(([key, value]) =>
    value === undefined || key === "id" || takes.includes(key) ? [] : [key],
  );
  if (unused.length > 0)
    throw new Refusal(`Nothing was done: the ${name} action does not use ${unused.join(" or ")}.`, "invalid");
}
