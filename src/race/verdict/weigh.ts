import { checkReach } from "../evidence/reach.ts";
import type { RunningRace } from "../running.ts";
import { judgeRace } from "./judge.ts";

/** With every attempt at rest and graded: gathers the rest of the evidence, and stores the decision. Applies nothing. */
export async function weighEvidence(running: RunningRace): Promise<void> {
  const { decision } = await judgeRace(running, running.race);
  if (decision?.recommended) await checkReach(running, decision.recommended);
}
