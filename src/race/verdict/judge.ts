import { JUDGE_AGENT } from "../../fork/kinds.ts";
import { pickModel } from "../../fork/start/admit.ts";
import { launch, type Opening } from "../../fork/start/launch.ts";
import { spawnFork } from "../../fork/start/spawn.ts";
import { sumUsage } from "../../fork/view.ts";
import { DENY_ALL } from "../../host/rules.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import type { RankedRace } from "../running.ts";
import { type Candidate, noteOn } from "./candidates.ts";
import { type Case, labelAt, prepareCase } from "./case.ts";
import { median } from "./figures.ts";
import { parseVerdict, type Score } from "./parse.ts";
import type { Reason } from "./record.ts";

const PASSES = { manual: 0, confirm: 2, auto: 2, vote: 3 };

/** Models favour a position, so each pass sees another order, under labels that follow the order. */
export function orderFor(pass: number, count: number): number[] {
  const indexes = [...Array(count).keys()];
  if (pass !== 1) return pass === 0 ? indexes : [...indexes.slice(1), 0];
  // Reversing alone would leave a middle one in its place.
  const middle = count >> 1;
  return count % 2 === 0 || count === 1
    ? indexes.reverse()
    : indexes.reverse().toSpliced(middle, 2, middle - 1, middle);
}

/** One score for each of the `count` candidates, in their own order. */
async function runPass(
  running: RankedRace,
  { write }: Case,
  count: number,
  pass: number,
): Promise<(Score & { place: number })[]> {
  const { app, caller, id } = running;
  const order = orderFor(pass, count);
  const model = pickModel(caller.model, app.options.race.judgeModel);
  const text = write(order);
  const { task } = running.race;
  const open = async (): Promise<Opening> => ({
    fork: await spawnFork(app, caller, {
      kind: "judge",
      title: `Judge, pass ${pass + 1}`,
      task,
      context: "none",
      agent: JUDGE_AGENT,
      model,
      ceiling: [DENY_ALL],
      extra: { race: { id } },
    }),
    turn: { agent: JUDGE_AGENT, model, text },
  });
  const invocation = { caller, signal: running.signal };
  const report = await (await launch(app, { ...running.account(), kind: "judge", invocation, task, open })).finished;
  await running.update((record) => {
    record.judgeUsage = sumUsage([record.judgeUsage, report.usage]);
  });
  if (report.status !== "done") throw new Refusal(`the judge ended as ${report.status}: ${report.cause}`, "failed");
  const places = [...order.keys()];
  const scores = parseVerdict(report.text, places.map(labelAt)).map((score, place) => ({ ...score, place }));
  return places.flatMap((index) => scores[order.indexOf(index)] ?? []);
}

async function hearPasses(running: RankedRace, candidates: Candidate[], count: number): Promise<void> {
  const presented = await prepareCase(running, candidates);
  const jobs = [...Array(count).keys()].map((pass) => runPass(running, presented, candidates.length, pass));
  // Every pass must be at rest before a failure is reported.
  await Promise.allSettled(jobs);
  const passes = await Promise.all(jobs);
  await running.update((record) => {
    for (const [index, candidate] of candidates.entries()) {
      const scores = passes.flatMap((pass) => pass[index] ?? []);
      const score = median(scores.map((one) => one.score));
      const [nearest] = scores.toSorted((a, b) => Math.abs(a.score - score) - Math.abs(b.score - score));
      noteOn(record, candidate, {
        score,
        passes: scores.map(({ score, place }) => ({ score, place })),
        reason: oneLine(nearest?.reason ?? "", 300),
        unseen: presented.unseen[index],
      });
    }
  });
}

/** Stores each candidate's score, or returns why there is none. The other evidence then decides. */
export async function askJudge(running: RankedRace, candidates: Candidate[]): Promise<Reason | undefined> {
  const count = PASSES[running.app.options.race.select];
  if (count === 0 || candidates.length === 0) return { kind: "no-judge" };
  const ending = running.whyStop();
  if (ending) return { kind: "failure", message: `no judge ran: ${ending.cause}` };
  running.progress.setPhase("judging");
  return hearPasses(running, candidates, count).then(
    () => undefined,
    (error: unknown) => ({ kind: "failure", message: oneLine(messageOf(error), 400) }),
  );
}
