// What the judge is sent, and what that leaves unseen.
import judgeText from "../../../prompts/judge.md" with { type: "text" };
import { redact } from "../../context/redact/index.ts";
import { collectUserWords } from "../../context/user-words.ts";
import { type FilePatches, fitPatches, joinPatches, shareFairly } from "../../fork/change/patches.ts";
import { present } from "../../util/lists.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { byteLength, elide, listSome, oneLine, plural } from "../../util/text.ts";
import { quoteOutput } from "../evidence/test-run.ts";
import { hasFailed } from "../record.ts";
import type { RankedRace } from "../running.ts";
import { recallTask } from "../upgrade.ts";
import { type Candidate, DIFF_BYTES } from "./candidates.ts";
import type { RivalRun } from "./record.ts";

const say = loadPhrases(judgeText);

const BYTES = { task: 16_000, userWords: 8000, laterWishes: 2000, output: 1500, rivalOutput: 4000 };
/** Candidates that fail the tests cannot win, so they get this share of the room if the others need the rest. */
const SHARE_OF_FAILING = 0.2;
const BINARY = /^Binary files .* and (?!\/dev\/null ).* differ$/m;
/** Each run has its own worktree, ports and timings. */
const VARYING = /(?<![\w.])\/\S*\/(?=[^\s/]+)|\b\d+(\.\d+)? ?(ms|s|seconds)\b|duration_ms:? [\d.]+|:\d{5}\b/g;

export const labelAt = (place: number): string => String.fromCharCode(65 + place);
const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);
const quote = (output: string): string => quoteOutput(elide(output, BYTES.output));

/** Equal for texts that differ in nothing else. */
const keyOf = (text: string): string => text.replace(VARYING, "").trim();

/** Lines that all outputs have tell the judge nothing about any one candidate, so they are shown once. */
export function splitShared(outputs: string[]): { shared: string; own: string[] } {
  if (outputs.length < 2) return { shared: "", own: outputs };
  const lines = outputs.map((output) => output.split("\n"));
  const keys = lines.map((some) => new Set(some.map(keyOf)));
  const isShared = (line: string): boolean => keys.every((some) => some.has(keyOf(line)));
  return {
    shared: lines[0]?.filter(isShared).join("\n").trim() ?? "",
    own: lines.map((some) => some.filter((line) => !isShared(line)).join("\n")),
  };
}

/** A secret that was there already is no part of the change. */
function hidesAddedLine(patch: string, redacted: string): boolean {
  const shown = new Set(redacted.split("\n"));
  return patch.split("\n").some((line) => line.startsWith("+") && !shown.has(line));
}

function describeUnseen({ files, patches, unreadable, cut }: FilePatches, redacted: FilePatches, room: number): string {
  const fitted = fitPatches(redacted, room);
  const read = files.slice(0, patches.length).map(({ path }) => path);
  const name = (what: string, applies: (path: string, at: number) => boolean): string | false =>
    read.some(applies) && `${what} ${oneLine(listSome(read.filter(applies), 3), 200)}`;
  return present([
    files.length > read.length && `${plural(files.length - read.length, "file")} left out`,
    name("the diff is cut in", (path, at) => cut.includes(path) || fitted[at] !== redacted.patches[at]),
    name("the read permission hides", (path) => unreadable.includes(path)),
    name("binary content in", (_, at) => BINARY.test(patches[at] ?? "")),
    name("new lines are redacted in", (_, at) => hidesAddedLine(patches[at] ?? "", redacted.patches[at] ?? "")),
  ]).join("; ");
}

/** Small diffs are shown whole, and large ones split the rest of `totalBytes`. */
export async function showDiffs(
  candidates: Pick<Candidate, "diff" | "canWin">[],
  totalBytes: number,
): Promise<{ text: string; unseen?: string }[]> {
  const all = await Array.fromAsync(candidates, async ({ diff, canWin }) => {
    return { diff, canWin, redacted: { ...diff, patches: await Promise.all(diff.patches.map(redact)) } };
  });
  const needsOf = (wanted: boolean): number[] =>
    all.map(({ redacted, canWin }) => (canWin === wanted ? byteLength(redacted.patches.join("")) : 0));
  const reserved = Math.min(sum(needsOf(false)), totalBytes * SHARE_OF_FAILING);
  const first = shareFairly(needsOf(true), totalBytes - reserved);
  const second = shareFairly(needsOf(false), totalBytes - sum(first));
  return all.map(({ diff, redacted }, at) => {
    const room = (first[at] ?? 0) + (second[at] ?? 0);
    return { text: joinPatches(redacted, room), unseen: describeUnseen(diff, redacted, room) || undefined };
  });
}

/** What comes before the candidates. `shared` is the output that all the failing ones have. */
async function describeRace({ app, race, text }: RankedRace, shared: string): Promise<string[]> {
  const { source, baseTest, goal, baseMeasure } = race;
  const hasChat = await app.host.session(source);
  const words = hasChat ? await collectUserWords(app.host.transcript(source), BYTES.userWords) : "";
  const wishes = race.attempts.flatMap(({ wish }) => wish ?? []).join("\n");
  const command = goal ? oneLine(await redact(goal.command), 500) : "";
  return present([
    say("judge"),
    say("task", { task: escapeTags(elide(await recallTask(app, race), BYTES.task)) }),
    wishes && say("later-wishes", { wishes: escapeTags(elide(wishes, BYTES.laterWishes)) }),
    words && say("user-words", { words }),
    say("base", { tests: baseTest ? escapeTags(text.test(baseTest)) : "none were run" }),
    shared && say("shared-output", { output: quote(shared) }),
    goal && baseMeasure && escapeTags(say("goal", { command, better: goal.better, base: text.measure(baseMeasure) })),
  ]);
}

function describeCandidate({ race, text }: RankedRace, candidate: Candidate, output = "", diff = ""): string {
  const { number, attempts, test } = candidate;
  const { change, measure, editsMeasure } = race.attempts[number - 1] ?? {};
  const touched = change?.touchedTests.join(", ") || "none";
  const tests = test ? text.test(test, race.baseTest) : "none were run";
  const facts = present([
    say("candidate", { support: attempts.length, touched, tests }),
    measure && say("candidate-measure", { measure: text.measure(measure, race) }),
    editsMeasure && say("candidate-edits-measure", { files: editsMeasure.join(", ") }),
  ]);
  return `${escapeTags(facts.join("\n"))}${output && `\n${quote(output)}`}\n\n${escapeTags(diff)}`;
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
    return detail && room >= 0 ? `${names}:\n${quote(detail)}` : names;
  });
  return say("rivals", { table: rows.sort().join("\n") });
}

/** `write` takes the candidates' indexes in the order to show them. `unseen` is what it leaves out of each. */
export async function prepareCase(
  running: RankedRace,
  candidates: Candidate[],
): Promise<{ write(order: number[]): string; unseen: (string | undefined)[] }> {
  const outputOf = ({ test }: Candidate): string => (hasFailed(test) ? test.excerpt || test.output : "");
  const failing = candidates.filter(outputOf);
  const { shared, own } = splitShared(failing.map(outputOf));
  const [head, diffs] = await Promise.all([describeRace(running, shared), showDiffs(candidates, DIFF_BYTES)]);
  const bodies = candidates.map((one, at) =>
    describeCandidate(running, one, own[failing.indexOf(one)], diffs[at]?.text),
  );
  const write = (order: number[]): string => {
    const shown = order.map((at, place) => `<candidate label="${labelAt(place)}">\n${bodies[at]}\n</candidate>`);
    const numbers = order.map((at) => candidates[at]?.number ?? 0);
    return present([...head, ...shown, describeRivals(running.race.rivals ?? [], numbers), say("answer")]).join("\n\n");
  };
  return { write, unseen: diffs.map(({ unseen }) => unseen) };
}
