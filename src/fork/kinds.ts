import type { Options } from "../options.ts";

export const JUDGE_AGENT = "boomerang-judge";

export const FORK_KINDS = ["fork", "attempt", "judge", "side", "handoff"] as const;
export type ForkKind = (typeof FORK_KINDS)[number];

export interface KindTraits {
  /** Starts its session's title. */
  title: string;
  /** Tells it from a plain fork in a list. */
  label?: string;
  /** What its parent needs to start it or follow it up. */
  permission?: string;
  /** Its session is a child of its source. Otherwise it is a chat of its own. */
  isChild: boolean;
  /** It counts against `maxConcurrent`. */
  queues: boolean;
  /** What one may spend over all its runs. */
  budget(options: Options): number | undefined;
  /** It works in the user's tree, so its result names the files that changed there. */
  tracksChanges: boolean;
  panes: boolean;
  /** The user is told when it ends. A race announces itself as a whole. */
  notices: boolean;
  followUps: boolean;
  /** The parent's model can list it, and counts its cost. */
  parentSees: boolean;
  /** Its own result, or the news of its interruption, goes to the parent's model. */
  parentHears: boolean;
  /** The user talks to it. Each message brings it its source's news, and the answer is shown to them alone. */
  isAside: boolean;
}

const ownBudget = ({ budgetUsd }: Options): number | undefined => budgetUsd;
const attemptBudget = ({ budgetUsd = Infinity, race }: Options): number => Math.min(budgetUsd, race.attemptBudgetUsd);
const noBudget = (): undefined => undefined;

export const KINDS: Record<ForkKind, KindTraits> = {
  fork: {
    title: "Fork",
    permission: "fork_session",
    isChild: true,
    queues: true,
    budget: ownBudget,
    tracksChanges: true,
    panes: true,
    notices: true,
    followUps: true,
    parentSees: true,
    parentHears: true,
    isAside: false,
  },
  attempt: {
    title: "Attempt",
    label: "attempt",
    permission: "fork_session",
    isChild: true,
    queues: true,
    budget: attemptBudget,
    tracksChanges: false,
    panes: true,
    notices: false,
    followUps: true,
    parentSees: true,
    parentHears: false,
    isAside: false,
  },
  judge: {
    title: "Judge",
    label: "judge",
    isChild: true,
    queues: true,
    budget: noBudget,
    tracksChanges: false,
    panes: false,
    notices: false,
    followUps: false,
    parentSees: true,
    parentHears: false,
    isAside: false,
  },
  side: {
    title: "Side chat",
    label: "side",
    isChild: true,
    queues: false,
    budget: ownBudget,
    tracksChanges: false,
    panes: false,
    notices: false,
    followUps: false,
    parentSees: false,
    parentHears: false,
    isAside: true,
  },
  handoff: {
    title: "Handoff",
    label: "handoff",
    isChild: false,
    queues: false,
    budget: noBudget,
    tracksChanges: false,
    panes: false,
    notices: false,
    followUps: false,
    parentSees: false,
    parentHears: false,
    isAside: false,
  },
};
