// Asks the judge, several times over, and reads its verdicts.
import { z } from "zod";
import { JUDGE_AGENT } from "../../fork/kinds.ts";
import { pickModel } from "../../fork/start/admit.ts";
import { launch, type Opening, spawnFork } from "../../fork/start/launch.ts";
import { sumUsage } from "../../fork/view.ts";
import { DENY_ALL } from "../../host/rules.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { parseJson } from "../../util/json.ts";
import { oneLine } from "../../util/text.ts";
import { allAtRest, type RankedRace } from "../running.ts";
import { type Candidate, noteOn } from "./candidates.ts";
import { labelAt, prepareCase } from "./case.ts";
import { median } from "./figures.ts";
import type { Reason } from "./record.ts";

const PASSES = { manual: 0, confirm: 2, auto: 2, vote: 3 };

const scoreSchema = z.object({ label: z.string(), score: z.number().min(0).max(10), reason: z.string() });
const verdictSchema = z.object({ scores: z.array(scoreSchema) });
type Score = z.infer<typeof scoreSchema>;

/** With two fenced blocks, one could be a verdict quoted from a diff, so neither is taken. */
function unfence(reply: string): string {
  const [, inside = "", ...after] = reply.split(/(?<=^|\n)[^\S\n]*```[^\n]*/);
  return after.length === 1 ? inside : reply.trim().replace(/^```(?:json)?(.*)```$/is, "$1");
}

const unreadable = (why: string): Refusal => new Refusal(`the judge's verdict is unreadable: ${why}`, "unreadable");

/** One score for each of `labels`, in their order. */
export function parseVerdict(reply: string, labels: string[]): Score[] {
  const json = parseJson(unfence(reply));
  if (json === undefined) throw unreadable("it is not JSON, bare or in one code fence");
  const { data, error } = verdictSchema.safeParse(json);
  if (!data) throw unreadable(`${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
  const scores = labels.flatMap((label) => data.scores.find((score) => score.label === label) ?? []);
  if (scores.length === labels.length && data.scores.length === labels.length) return scores;
  throw unreadable(`it must score ${labels.join(", ")} once each`);
}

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

/** The judge's reply to `text`. */
async function runPass(running: RankedRace, pass: number, text: string): Promise<string> {
  const { app, caller, id, signal } = running;
  const { task } = running.race;
  const judge = { agent: JUDGE_AGENT, model: pickModel(caller.model, app.options.race.judgeModel) };
  const plan = { ...judge, title: `Judge, pass ${pass + 1}`, task, ceiling: [DENY_ALL], extra: { race: { id } } };
  const open = async (): Promise<Opening> => ({
    fork: await spawnFork(app, caller, { ...plan, kind: "judge", context: "none" }),
    turn: { ...judge, text },
  });
  const run = await launch(app, { ...running.account(), kind: "judge", invocation: { caller, signal }, task, open });
  const report = await run.finished;
  await running.update((record) => Object.assign(record, { judgeUsage: sumUsage([record.judgeUsage, report.usage]) }));
  if (report.status !== "done") throw new Refusal(`the judge ended as ${report.status}: ${report.cause}`, "failed");
  return report.text;
}

async function hearPasses(running: RankedRace, candidates: Candidate[], count: number): Promise<undefined> {
  const { write, unseen } = await prepareCase(running, candidates);
  const labels = [...candidates.keys()].map(labelAt);
  const jobs = Array.from({ length: count }, async (_, pass) => {
    const order = orderFor(pass, candidates.length);
    const scores = parseVerdict(await runPass(running, pass, write(order)), labels);
    return scores.map((score, place) => ({ ...score, place, index: order[place] }));
  });
  const heard = (await allAtRest(jobs)).flat();
  await running.update((record) => {
    for (const [index, candidate] of candidates.entries()) {
      const scores = heard.filter((one) => one.index === index);
      const score = median(scores.map((one) => one.score));
      const [nearest] = scores.toSorted((a, b) => Math.abs(a.score - score) - Math.abs(b.score - score));
      const passes = scores.map(({ score, place }) => ({ score, place }));
      noteOn(record, candidate, { score, passes, reason: oneLine(nearest?.reason ?? "", 300), unseen: unseen[index] });
    }
  });
}

/** Stores each candidate's score, or returns why there is none. The other evidence then decides. */
export async function askJudge(running: RankedRace, candidates: Candidate[]): Promise<Reason | undefined> {
  const count = PASSES[running.app.options.race.select];
  if (count === 0) return { kind: "no-judge" };
  const ending = running.whyStop();
  if (ending) return { kind: "failure", message: `no judge ran: ${ending.cause}` };
  running.progress.phase = "judging";
  const explain = (error: unknown): Reason => ({ kind: "failure", message: oneLine(messageOf(error), 400) });
  return hearPasses(running, candidates, count).catch(explain);
}
