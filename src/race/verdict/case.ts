// What the judge is sent.
import judgeText from "../../../prompts/judge.md" with { type: "text" };
import { redact } from "../../context/redact/index.ts";
import { collectUserWords } from "../../context/user-words.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { elide, oneLine } from "../../util/text.ts";
import { describeTest } from "../format.ts";
import type { Race, TestRun } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { recallTask } from "../task.ts";
import { attemptsOf, DIFF_BYTES, type Entry, isInTheRunning, testOf } from "./entries.ts";
import { describeMeasure, RIVAL_RESULTS } from "./format.ts";
import type { RivalRun } from "./record.ts";
import { keyOf, splitShared } from "./shared-output.ts";
import { showDiffs } from "./shown-diff.ts";

const say = loadPhrases(judgeText);

const BYTES = { task: 16_000, userWords: 8000, laterWishes: 2000, output: 1500, rivalOutput: 4000 };

export interface Case {
  /** For each entry, what the judge is not shown of it. */
  unseen: (string | undefined)[];
  /** `order` holds the entries' indexes. */
  write(order: number[]): string;
}

export const labelAt = (place: number): string => String.fromCharCode(65 + place);

/** Indented, so that no line of it can pass for one of ours. */
const quote = (output: string, bytes: number): string =>
  `<test_output>\n${escapeTags(elide(output, bytes)).replace(/^/gm, "  ")}\n</test_output>`;

const joinFilled = (parts: (string | false | undefined)[], gap: string): string => parts.filter(Boolean).join(gap);

const outputOf = (test: TestRun | undefined): string =>
  test?.result === "failed" || test?.result === "timed_out" ? test.excerpt || test.output : "";

async function describeWishes({ app, race }: RunningRace): Promise<string> {
  const { host } = app;
  const words = (await host.session(race.source))
    ? await collectUserWords(host.transcript(race.source), BYTES.userWords)
    : "";
  // A refine's approach is "refine attempt 2: what was asked".
  const later = race.attempts.flatMap(({ refines, approach }) =>
    refines === undefined ? [] : (/^[^:]*: (.+)/s.exec(approach ?? "")?.[1] ?? []),
  );
  return joinFilled(
    [
      say("task", { task: escapeTags(elide(await recallTask(app, race), BYTES.task)) }),
      later.length > 0 && say("later-wishes", { wishes: escapeTags(elide(later.join("\n"), BYTES.laterWishes)) }),
      words && say("user-words", { words }),
    ],
    "\n\n",
  );
}

async function describeGoal({ goal, baseMeasure }: Race): Promise<string | undefined> {
  if (!goal || !baseMeasure) return undefined;
  const command = oneLine(await redact(goal.command), 500);
  return escapeTags(say("goal", { command, better: goal.better, base: describeMeasure(baseMeasure) }));
}

function describeEntry(race: Race, entry: Entry, output: string, diff: string): string {
  const [attempt] = attemptsOf(race, entry);
  const test = testOf(race, entry);
  const facts = [
    say("candidate", {
      support: entry.attempts.length,
      touched: attempt?.change?.touchedTests.join(", ") || "none",
      tests: test ? describeTest(test, race.baseTest) : "none were run",
    }),
    attempt?.measure && say("candidate-measure", { measure: describeMeasure(attempt.measure, race) }),
    attempt?.editsMeasure && say("candidate-edits-measure", { files: attempt.editsMeasure.join(", ") }),
  ];
  const head = joinFilled([escapeTags(joinFilled(facts, "\n")), output && quote(output, BYTES.output)], "\n");
  return `${head}\n\n${escapeTags(diff)}`;
}

/** `numbers` holds the candidates' attempts, in the order of their labels. */
function describeRivals(runs: RivalRun[], numbers: number[]): string | undefined {
  const label = (number: number): string => labelAt(numbers.indexOf(number));
  const describe = ({ candidate, author, result }: RivalRun): string =>
    `${label(candidate)} ${RIVAL_RESULTS[result]} the tests of ${label(author)}`;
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

export async function prepareCase(running: RunningRace, entries: Entry[]): Promise<Case> {
  const { race } = running;
  const [wishes, goal, diffs] = await Promise.all([
    describeWishes(running),
    describeGoal(race),
    showDiffs(
      entries.map((entry) => ({ patches: entry.patches, canWin: isInTheRunning(race, entry) })),
      DIFF_BYTES,
    ),
  ]);
  const failing = entries.filter((entry) => outputOf(testOf(race, entry)));
  const { shared, own } = splitShared(failing.map((entry) => outputOf(testOf(race, entry))));
  const bodies = entries.map((entry, index) =>
    describeEntry(race, entry, own[failing.indexOf(entry)] ?? "", diffs[index]?.text ?? ""),
  );
  const base = say("base", { tests: race.baseTest ? escapeTags(describeTest(race.baseTest)) : "none were run" });
  const write = (order: number[]): string => {
    const numbers = order.map((index) => entries[index]?.number ?? 0);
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
