import { JUDGE_AGENT } from "../../fork/kinds.ts";
import { pickModel } from "../../fork/start/admit.ts";
import { launch, type Opening } from "../../fork/start/launch.ts";
import { spawnFork } from "../../fork/start/spawn.ts";
import { sumUsage } from "../../fork/view.ts";
import { DENY_ALL } from "../../host/rules.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import type { RunningRace } from "../running.ts";
import { type Case, labelAt, prepareCase } from "./case.ts";
import { type Entry, noteOn } from "./entries.ts";
import type { Evidence } from "./evidence.ts";
import { median } from "./figures.ts";
import { parseVerdict, type Score } from "./parse.ts";

const PASSES = { manual: 0, confirm: 2, auto: 2, vote: 3 };

/** Models favour a position, so each pass sees another order, under labels that follow the order. */
function orderFor(pass: number, count: number): number[] {
  const indexes = [...Array(count).keys()];
  return pass === 1 ? indexes.reverse() : pass === 2 ? [...indexes.slice(1), 0] : indexes;
}

/** One score for each of the `count` entries, in their own order. */
async function runPass(running: RunningRace, { write }: Case, count: number, pass: number): Promise<Score[]> {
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
  if (report.status !== "done") throw new Refusal(`the judge ended as ${report.status}: ${report.cause}`);
  const places = [...order.keys()];
  const scores = parseVerdict(report.text, places.map(labelAt));
  return places.flatMap((index) => scores[order.indexOf(index)] ?? []);
}

async function hearPasses(running: RunningRace, entries: Entry[], count: number): Promise<number[][]> {
  const presented = await prepareCase(running, entries);
  const jobs = [...Array(count).keys()].map((pass) => runPass(running, presented, entries.length, pass));
  // Every pass must be at rest before a failure is reported.
  await Promise.allSettled(jobs);
  const passes = await Promise.all(jobs);
  await running.update((record) => {
    for (const [index, entry] of entries.entries()) {
      const scores = passes.flatMap((pass) => pass[index] ?? []);
      const score = median(scores.map((one) => one.score));
      const [nearest] = scores.toSorted((a, b) => Math.abs(a.score - score) - Math.abs(b.score - score));
      noteOn(record, entry, { score, reason: oneLine(nearest?.reason ?? "", 300), unseen: presented.unseen[index] });
    }
  });
  return passes.map((pass) => pass.map(({ score }) => score));
}

/** Stores each entry's score. A judge that fails leaves the other evidence to decide. */
export async function askJudge(
  running: RunningRace,
  entries: Entry[],
): Promise<Pick<Evidence, "passes" | "judgeProblem">> {
  const count = PASSES[running.app.options.race.select];
  const hindrance = running.hindrance();
  if (count === 0) return { passes: [], judgeProblem: 'no judge ran, as race.select is "manual"' };
  if (hindrance) return { passes: [], judgeProblem: `no judge ran: ${hindrance.cause}` };
  if (entries.length === 0) return { passes: [] };
  running.progress.setPhase("judging");
  try {
    return { passes: await hearPasses(running, entries, count) };
  } catch (error) {
    return { passes: [], judgeProblem: oneLine(messageOf(error), 400) };
  }
}
