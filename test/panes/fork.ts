import type { ForkView } from "../../src/fork/view.ts";

/** A running fork, with what panes read of it. */
export const forkOf = (id: string, more: object = {}) =>
  ({ id, kind: "fork", task: id, at: Date.now(), elapsedMs: 0, usage: { cost: 0, tokens: 0 }, ...more }) as ForkView;
