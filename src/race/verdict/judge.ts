import raceText from "../../../prompts/judge.md" with { type: "text" };
import { redact } from "../../context/redact/index.ts";
import { pickModel } from "../../fork/admit.ts";
import { launch, type Opening } from "../../fork/launch.ts";
import { JUDGE_AGENT } from "../../fork/record.ts";
import { spawnFork } from "../../fork/spawn.ts";
import { sumUsage } from "../../fork/view.ts";
import { DENY_ALL } from "../../host/rules.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { byteLength, elide, oneLine, tailBytes } from "../../util/text.ts";
import { summarizeDiff } from "../../workspace/index.ts";
import { mayReadIn } from "../authority.ts";
import { rangeOf } from "../change.ts";
import { describeTest } from "../format.ts";
import { type FilePatches, joinPatches, readFilePatches, shareFairly } from "../patch.ts";
import { type Attempt, isFinished, type Race } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { recallTask } from "../task.ts";
import { parseVerdict, type Score } from "./parse.ts";
import { median, rankCandidates } from "./ranking.ts";

const say = loadPhrases(raceText);

const DIFF_BYTES = 60_000;
const PASSES = { manual: 0, confirm: 2, auto: 2, vote: 3 };

/** Attempts with identical changes. The first speaks for all. */
interface Entry {
  attempts: [Attempt, ...Attempt[]];
  patches: FilePatches;
}

async function gatherEntries({ app, repo, caller }: RunningRace, race: Race): Promise<Entry[]> {
  const finished = race.attempts.filter((attempt) => isFinished(attempt) && !attempt.conflicts);
  const groups = Map.groupBy(finished, ({ change }) => change?.tree).values();
  const mayRead = mayReadIn(app, repo, caller.rules);
  return Promise.all(
    [...groups].map(async (group) => {
      // The same change with different test results is flaky, and counts as its worst.
      const passed = (attempt: Attempt): number => Number(attempt.test?.result === "passed");
      const attempts = group.toSorted((a, b) => passed(a) - passed(b)) as Entry["attempts"];
      const { from, to } = await rangeOf(repo, race, attempts[0].number);
      return {
        attempts,
        patches: await readFilePatches(repo, [from, to], await summarizeDiff(repo, from, to), DIFF_BYTES, mayRead),
      };
    }),
  );
}

async function presentEntries(entries: Entry[], race: Race): Promise<string[]> {
  const sizes = entries.map(({ patches }) => byteLength(patches.patches.join("")));
  const shares = shareFairly(sizes, DIFF_BYTES);
  return Promise.all(
    entries.map(async ({ attempts, patches }, index) => {
      const [{ test, change }] = attempts;
      const redacted = { ...patches, patches: await Promise.all(patches.patches.map(redact)) };
      const body = say("candidate", {
        support: attempts.length,
        tests: test ? describeTest(test, race.baseTest) : "none were run",
        output: test && test.result !== "passed" ? `\n${tailBytes(test.output, 1000)}` : "",
        touched: change?.touchedTests.join(", ") || "none",
        diff: joinPatches(redacted, Math.max(shares[index] ?? 0, DIFF_BYTES / entries.length)),
      });
      return escapeTags(body);
    }),
  );
}

/** Models favour a position, so each pass sees another order, under labels that follow the order. */
function orderFor(pass: number, count: number): number[] {
  const indexes = [...Array(count).keys()];
  return pass === 1 ? indexes.reverse() : pass === 2 ? [...indexes.slice(1), 0] : indexes;
}

async function runPass(running: RunningRace, race: Race, bodies: string[], pass: number): Promise<Score[]> {
  const { app, caller, id } = running;
  const order = orderFor(pass, bodies.length);
  const labels = order.map((_, place) => String.fromCharCode(65 + place));
  const candidates = order.map(
    (index, place) => `<candidate label="${labels[place]}">\n${bodies[index]}\n</candidate>`,
  );
  const model = pickModel(caller.model, app.options.race.judgeModel);
  const text = say("judge", {
    task: escapeTags(await redact(elide(await recallTask(app, race), 8000))),
    base: race.baseTest ? describeTest(race.baseTest) : "none were run",
    candidates: candidates.join("\n\n"),
  });
  const { task } = race;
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
  const scores = parseVerdict(report.text, labels);
  return bodies.flatMap((_, index) => scores[order.indexOf(index)] ?? []);
}

async function askJudge(
  running: RunningRace,
  race: Race,
  entries: Entry[],
): Promise<{ passes: Score[][]; problem?: string }> {
  const count = entries.length > 0 ? PASSES[running.app.options.race.select] : 0;
  if (count === 0) return { passes: [], problem: 'no judge ran, as race.select is "manual"' };
  const hindrance = running.hindrance();
  if (hindrance) return { passes: [], problem: `no judge ran: ${hindrance.cause}` };
  running.progress.setPhase("judging");
  const bodies = await presentEntries(entries, race);
  const results = await Promise.allSettled(
    [...Array(count).keys()].map((pass) => runPass(running, race, bodies, pass)),
  );
  const failure = results.find((result) => result.status === "rejected");
  if (failure) return { passes: [], problem: oneLine(messageOf(failure.reason), 400) };
  return { passes: results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : [])) };
}

/** Weighs the evidence, asks the judge, and stores the decision. Applies nothing. */
export async function judgeRace(running: RunningRace, race: Race): Promise<Race> {
  const entries = await gatherEntries(running, race);
  const { passes, problem } = await askJudge(running, race, entries);
  const decision = rankCandidates({
    candidates: entries.map(({ attempts, patches }) => ({
      attempts: attempts.map(({ number }) => number).sort((a, b) => a - b),
      test: attempts[0].test?.result,
      touchesTests: (attempts[0].change?.touchedTests.length ?? 0) > 0,
      patch: patches.patches.join(""),
    })),
    passes: passes.map((pass) => pass.map(({ score }) => score)),
    judgeProblem: problem,
  });
  return running.update((record) => {
    Object.assign(record, { decision });
    for (const [index, { attempts }] of passes.length > 0 ? entries.entries() : []) {
      const scores = passes.flatMap((pass) => pass[index] ?? []);
      const verdict = {
        score: median(scores.map(({ score }) => score)),
        reason: oneLine(scores[0]?.reason ?? "", 300),
      };
      for (const { number } of attempts) Object.assign(record.attempts[number - 1] ?? {}, verdict);
    }
  });
}
