import { gradeAttempt, regradeInQuiet } from "../evidence/grade.ts";
import { checkReach } from "../evidence/reach.ts";
import { testCommit } from "../evidence/test-run.ts";
import type { RunningSplit } from "../running.ts";
import { type Fails, findCulprits } from "./culprit.ts";
import { mergeParts, mergeWhole } from "./merge.ts";

/** Merges the finished parts and tests the whole. If it fails where the base does not, finds the parts to blame. */
export async function testTogether(running: RunningSplit): Promise<void> {
  const { repo, setup, progress } = running;
  progress.setPhase("merging");
  await running.set({ whole: await mergeWhole(repo, running.race, setup.snapshot) });
  progress.setPhase("");
  if (running.signal.aborted) return;
  await regradeInQuiet(running);
  if (running.race.whole?.test) return;
  await gradeAttempt(running, "whole", true);
  await checkReach(running, "whole");
  const { whole, baseTest } = running.race;
  if (baseTest?.result !== "passed" || (whole?.test?.result !== "failed" && whole?.test?.result !== "timed_out"))
    return;
  const fails: Fails = async (parts) => {
    const { commit } = await mergeParts(repo, running.race, setup.snapshot, parts);
    const detail = `parts ${parts.join(", ")} alone`;
    const test = await testCommit(running, { who: "whole", commit, quiet: true, detail });
    return test?.result === "not_run" ? undefined : test?.result !== "passed";
  };
  progress.setPhase("finding what breaks the tests");
  await running.setOn("whole", { culprits: await findCulprits(whole.merged, fails) });
}
