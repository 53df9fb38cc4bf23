// What the judge is sent.
import judgeText from "../../../prompts/judge.md" with { type: "text" };
import { redact } from "../../context/redact/index.ts";
import { collectUserWords } from "../../context/user-words.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { elide, oneLine } from "../../util/text.ts";
import type { TestRun } from "../record.ts";
import type { RankedRace } from "../running.ts";
import { recallTask } from "../upgrade.ts";
import { attemptsOf, type Candidate, DIFF_BYTES, isInTheRunning, testOf } from "./candidates.ts";
import type { RivalRun } from "./record.ts";
import { keyOf, splitShared } from "./shared-output.ts";
import { showDiffs } from "./shown-diff.ts";

const say = loadPhrases(judgeText);

const BYTES = { task: 16_000, userWords: 8000, laterWishes: 2000, output: 1500, rivalOutput: 4000 };

export interface Case {
  /** For each candidate, what the judge is not shown of it. */
  unseen: (string | undefined)[];
  /** `order` holds the candidates' indexes. */
  write(order: number[]): string;
}

export const labelAt = (place: number): string => String.fromCharCode(65 + place);

/** Indented, so that no line of it can pass for one of ours. */
const quote = (output: string, bytes: number): string =>
  `<test_output>\n${escapeTags(elide(output, bytes)).replace(/^/gm, "  ")}\n</test_output>`;

const joinFilled = (parts: (string | false | undefined)[], gap: string): string => parts.filter(Boolean).join(gap);

const outputOf = (test: TestRun | undefined): string =>
  test?.result === "failed" || test?.result === "timed_out" ? test.excerpt || test.output : "";

async function describeWishes({ app, race }: RankedRace): Promise<string> {
  const { host } = app;
  const words = (await host.session(race.source))
    ? await collectUserWords(host.transcript(race.source), BYTES.userWords)
    : "";
  const later = race.attempts.flatMap(({ wish }) => wish ?? []);
  return joinFilled(
    [
      say("task", { task: escapeTags(elide(await recallTask(app, race), BYTES.task)) }),
      later.length > 0 && say("later-wishes", { wishes: escapeTags(elide(later.join("\n"), BYTES.laterWishes)) }),
      words && say("user-words", { words }),
    ],
    "\n\n",
  );
}

async function describeGoal({ race: { goal, baseMeasure }, text }: RankedRace): Promise<string | undefined> {
  if (!goal || !baseMeasure) return undefined;
  const command = oneLine(await redact(goal.command), 500);
  return escapeTags(say("goal", { command, better: goal.better, base: text.measure(baseMeasure) }));
}

function describeCandidate({ race, text }: RankedRace, candidate: Candidate, output: string, diff: string): string {
  const [attempt] = attemptsOf(race, candidate);
  const test = testOf(race, candidate);
  const facts = [
    say("candidate", {
      support: candidate.attempts.length,
      touched: attempt?.change?.touchedTests.join(", ") || "none",
      tests: test ? text.test(test, race.baseTest) : "none were run",
    }),
    attempt?.measure && say("candidate-measure", { measure: text.measure(attempt.measure, race) }),
    attempt?.editsMeasure && say("candidate-edits-measure", { files: attempt.editsMeasure.join(", ") }),
  ];
  const head = joinFilled([escapeTags(joinFilled(facts, "\n")), output && quote(output, BYTES.output)], "\n");
  return `${head}\n\n${escapeTags(diff)}`;
}

/** `numbers` holds the candidates' attempts, in the order of their labels. */
function describeRivals(runs: RivalRun[], numbers: number[]): string | undefined {
  const label = (number: number): string => labelAt(numbers.indexOf(number));
  const describe = ({ candidate, author, result }: RivalRun): string =>
    say(`rival-${result}`, { candidate: label(candidate), author: label(author) });
  const ran = runs.filter(({ result }) => result !== "skipped");
  if (ran.length === 0) return undefined;
  let room = BYTES.rivalOutput;
  // Runs that printed the same share one copy of it. The likeliest winners ran first, so theirs is the output that fits.
  const alike = Map.groupBy(ran, (run) => (run.detail ? keyOf(run.detail) : describe(run)));
  const rows = [...alike.values()].map((some) => {
    const [names, detail = ""] = [some.map(describe).sort().join("\n"), some[0]?.detail];
    room -= detail.length;
    return detail && room >= 0 ? `${names}:\n${quote(detail, BYTES.output)}` : names;
  });
  return say("rivals", { table: rows.sort().join("\n") });
}

export async function prepareCase(running: RankedRace, candidates: Candidate[]): Promise<Case> {
  const { race, text } = running;
  const [wishes, goal, diffs] = await Promise.all([
    describeWishes(running),
    describeGoal(running),
    showDiffs(
      candidates.map((candidate) => ({ patches: candidate.patches, canWin: isInTheRunning(race, candidate) })),
      DIFF_BYTES,
    ),
  ]);
  const failing = candidates.filter((candidate) => outputOf(testOf(race, candidate)));
  const { shared, own } = splitShared(failing.map((candidate) => outputOf(testOf(race, candidate))));
  const bodies = candidates.map((candidate, index) =>
    describeCandidate(running, candidate, own[failing.indexOf(candidate)] ?? "", diffs[index]?.text ?? ""),
  );
  const base = say("base", { tests: race.baseTest ? escapeTags(text.test(race.baseTest)) : "none were run" });
  const write = (order: number[]): string => {
    const numbers = order.map((index) => candidates[index]?.number ?? 0);
    const parts = [
      say("judge"),
      wishes,
      base,
      shared && say("shared-output", { output: quote(shared, BYTES.output) }),
      goal,
      ...order.map((index, place) => `<candidate label="${labelAt(place)}">\n${bodies[index]}\n</candidate>`),
      describeRivals(race.rivals ?? [], numbers),
      say("answer"),
    ];
    return joinFilled(parts, "\n\n");
  };
  return { unseen: diffs.map(({ unseen }) => unseen), write };
}
