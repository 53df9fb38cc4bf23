import { gradeAttempt, gradeBase } from "../evidence/grade.ts";
import { checkReach } from "../evidence/reach.ts";
import { testCommit } from "../evidence/test-run.ts";
import { WHOLE } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { describeCulprits, type Fails, findCulprits } from "./culprit.ts";
import { mergeParts, mergeWhole } from "./merge.ts";

async function blame(running: RunningRace, parts: number[]): Promise<void> {
  const { repo, race, setup } = running;
  const fails: Fails = async (some) => {
    const { commit } = await mergeParts(repo, race, setup.ground, some);
    const test = await testCommit(running, {
      who: WHOLE,
      commit,
      quiet: true,
      detail: `parts ${some.join(", ")} alone`,
    });
    return test?.result === "not_run" ? undefined : test?.result !== "passed";
  };
  running.progress.setPhase("finding what breaks the tests");
  const culprits = await findCulprits(parts, fails);
  await running.update(
    ({ split }) => void Object.assign(split ?? {}, { culprit: culprits && describeCulprits(culprits) }),
  );
}

/** Merges the finished parts and tests the whole. If it fails where the base does not, finds the parts to blame. */
export async function testTogether(running: RunningRace): Promise<void> {
  running.progress.setPhase("merging");
  await running.update(await mergeWhole(running.repo, running.race, running.setup.ground));
  running.progress.setPhase("");
  if (running.signal.aborted) return;
  if (running.race.baseTest?.disturbed) await gradeBase(running, true);
  for (const { number, test } of running.race.attempts) if (test?.disturbed) await gradeAttempt(running, number, true);
  if (running.race.split?.whole?.test) return;
  await gradeAttempt(running, WHOLE, true);
  await checkReach(running, WHOLE);
  const { split, baseTest } = running.race;
  const result = split?.whole?.test?.result;
  if (split && (result === "failed" || result === "timed_out") && baseTest?.result === "passed")
    await blame(running, split.merged);
}
