// The terminal half, from a packed install, as a user sees it.
import { afterAll, beforeAll } from "bun:test";
import { describeIn } from "../support/multiplexers.ts";
import { Installation, shareTerminal } from "../support/tui.ts";
import { testFolds } from "./flows/folds.ts";
import { testForks } from "./flows/forks.ts";
import { testPanes } from "./flows/panes.ts";
import { SETUP } from "./flows/project.ts";
import { testRaces } from "./flows/races.ts";
import { testResults } from "./flows/results.ts";
import { testReview } from "./flows/review.ts";
import { testHandoffs, testSideChats } from "./flows/sides.ts";

const installation = new Installation(SETUP);
beforeAll(() => installation.install(), 180_000);
afterAll(() => installation.oc.stop());

describeIn("tmux", "the terminal half", () => {
  const flow = shareTerminal(installation);
  for (const define of [testForks, testResults, testReview, testRaces, testSideChats, testHandoffs, testFolds])
    define(flow);
});

testPanes(installation);
