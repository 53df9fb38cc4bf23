// The terminal half, from a packed install, as a user sees it.
import { afterAll, beforeAll } from "bun:test";
import { describeIn } from "../support/multiplexers.ts";
import { Installation, shareTerminal } from "../support/tui.ts";
import { testForks, testLeaving } from "./flows/forks.ts";
import { testPanes } from "./flows/panes.ts";
import { CHECK, QUERY, testReview } from "./flows/review.ts";
import { testHandoffs, testSideChats } from "./flows/sides.ts";
import { testWorkspace } from "./flows/workspace.ts";

const installation = new Installation({
  options: { panes: "off", fallback: ["beta/main"], race: { testCommand: "sh check.sh" } },
  permission: { fork_race: "allow", bash: { "*": "allow", "echo guarded*": "ask" } },
  agents: { helper: { mode: "subagent", prompt: "Help.", permission: { question: "allow" } } },
  files: { "query.ts": QUERY, "check.sh": CHECK, "notes.md": "The launch is on Tuesday.\n" },
});
beforeAll(() => installation.install(), 180_000);
afterAll(() => installation.oc.stop());

describeIn("tmux", "the terminal half", () => {
  const flow = shareTerminal(installation);
  for (const define of [testForks, testReview, testWorkspace, testSideChats, testHandoffs, testLeaving]) define(flow);
});

testPanes(installation);
