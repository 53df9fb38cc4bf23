// A split's parts, tested as a whole.
import { checkReach, gradeAttempt, regradeInQuiet } from "../evidence/grade.ts";
import { testCommit } from "../evidence/test-run.ts";
import { hasFailed } from "../record.ts";
import type { RunningSplit } from "../running.ts";
import { mergeParts, mergeWhole } from "./merge.ts";

/** Whether the tests fail with just these parts. Undefined if they could not be run. */
type Fails = (parts: number[]) => Promise<boolean | undefined>;

/**
 * The fewest parts that fail together, given that none passes and all fail. It takes about log2(parts) runs for each
 * part that it names. Undefined if a run could not be made.
 */
export async function findCulprits(parts: number[], fails: Fails, found: number[] = []): Promise<number[] | undefined> {
  let [passing, failing] = [0, parts.length];
  while (failing - passing > 1) {
    const middle = (passing + failing) >> 1;
    const failed = await fails([...parts.slice(0, middle), ...found]);
    if (failed === undefined) return undefined;
    if (failed) failing = middle;
    else passing = middle;
  }
  // The last part of the shortest failing run is needed. Whatever else is needed came before it.
  const culprits = [...parts.slice(passing, failing), ...found];
  const areEnough = passing === 0 || (await fails(culprits));
  if (areEnough === undefined) return undefined;
  return areEnough ? culprits : findCulprits(parts.slice(0, passing), fails, culprits);
}

/** Merges the finished parts and tests the whole. If it fails where the base does not, finds the parts to blame. */
export async function testTogether(running: RunningSplit): Promise<void> {
  const { repo, setup, progress } = running;
  progress.phase = "merging";
  await running.set({ whole: await mergeWhole(repo, running.race, setup.snapshot) });
  progress.phase = "";
  if (running.signal.aborted) return;
  await regradeInQuiet(running);
  if (running.race.whole?.test) return;
  await gradeAttempt(running, "whole", true);
  await checkReach(running, "whole");
  const { whole, baseTest } = running.race;
  if (baseTest?.result !== "passed" || !whole || !hasFailed(whole.test)) return;
  const fails: Fails = async (parts) => {
    const { commit } = await mergeParts(repo, running.race, setup.snapshot, parts);
    const detail = `parts ${parts.join(", ")} alone`;
    const test = await testCommit(running, { who: "whole", commit, quiet: true, detail });
    return test?.result === "not_run" ? undefined : test?.result !== "passed";
  };
  progress.phase = "finding what breaks the tests";
  await running.setOn("whole", { culprits: await findCulprits(whole.merged, fails) });
}
