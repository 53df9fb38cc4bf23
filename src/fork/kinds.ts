import type { Options } from "../options.ts";

export const JUDGE_AGENT = "boomerang-judge";

export const FORK_KINDS = ["fork", "attempt", "judge", "side", "handoff", "fold"] as const;
export type ForkKind = (typeof FORK_KINDS)[number];

/** A trait that a kind leaves out is off. */
export interface KindTraits {
  /** Starts its session's title. */
  title: string;
  /** Tells it from a plain fork in a list. */
  label?: string;
  /** What its parent needs to start it or follow it up. */
  permission?: string;
  /** Its session is a child of its source. Otherwise it is a chat of its own. */
  isChild?: true;
  /** It counts against `maxConcurrent`. */
  queues?: true;
  /** What one may spend over all its runs. */
  budget?(options: Options): number | undefined;
  /** Its tools stay listed, so that the provider's cache holds, but every call is refused. */
  refusesTools?: true;
  /** It works in the user's tree, so its result names the files that it changed there. */
  tracksChanges?: true;
  panes?: true;
  /** The user is told when it ends. A race announces itself as a whole. */
  notices?: true;
  followUps?: true;
  /** The parent's model can list it, and counts its cost. */
  parentSees?: true;
  /** Its own result, or the news of its interruption, goes to the parent's model. */
  parentHears?: true;
  /** The user talks to it. Each message brings it its source's news, and the answer is shown to them alone. */
  isAside?: true;
}

const budget = ({ budgetUsd }: Options): number | undefined => budgetUsd;

const WORKER = {
  permission: "fork_session",
  isChild: true,
  queues: true,
  panes: true,
  followUps: true,
  parentSees: true,
} as const;

export const KINDS: Record<ForkKind, KindTraits> = {
  fork: { ...WORKER, title: "Fork", budget, tracksChanges: true, notices: true, parentHears: true },
  attempt: {
    ...WORKER,
    title: "Attempt",
    label: "attempt",
    budget: ({ budgetUsd = Infinity, race }) => Math.min(budgetUsd, race.attemptBudgetUsd),
  },
  judge: { title: "Judge", label: "judge", isChild: true, queues: true, parentSees: true },
  side: { title: "Side chat", label: "side", isChild: true, budget, isAside: true },
  handoff: { title: "Handoff", label: "handoff" },
  fold: { title: "Fold", label: "fold", isChild: true, budget, refusesTools: true },
};
