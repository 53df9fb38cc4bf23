import raceText from "../../prompts/race.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import type { ActionRequest } from "../fork/races.ts";
import { assertModelExists } from "../fork/start/admit.ts";
import type { CommandInput, CommandTurn } from "../host/extension.ts";
import { RACES_OFF } from "../options.ts";
import { findTestCommand } from "../race/evidence/usual-tests.ts";
import { prepareAhead } from "../race/prepare.ts";
import { listJudges } from "../race/round.ts";
import { openRaceRepo } from "../race/start.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { readSeconds } from "../util/seconds.ts";
import { oneLine } from "../util/text.ts";
import { type FlagSpec, type ParsedCommand, parseOrExplain, splitWords, unwrapQuotes } from "./flags.ts";
import { parseTask, readContext, SHARED_FLAGS } from "./fork.ts";
import { USAGE as FORKS_USAGE } from "./forks.ts";
import type { TypedFlags } from "./typed-flags.ts";

const say = loadPhrases(raceText);
const USAGE =
  '/race [-n 3] [--models a/x,b/y] [--test "command"] [--timeout seconds] [--minimize "command" | --maximize "command"] [--refine] [--bg] [--full | --fresh] <task>';

const TEST_FLAGS: FlagSpec = {
  test: { names: ["--test"], takesValue: true },
  timeout: { names: ["--timeout"], takesValue: true },
};
const FLAGS: FlagSpec = {
  ...SHARED_FLAGS,
  ...TEST_FLAGS,
  count: { names: ["-n", "--count"], takesValue: true, looksLike: /^\d+$/ },
  models: { names: ["--models", "--model"], takesValue: true },
  minimize: { names: ["--minimize", "--minimise"], takesValue: true },
  maximize: { names: ["--maximize", "--maximise"], takesValue: true },
  refine: { names: ["--refine"] },
};

/** With no number given, there is at least one attempt for each model. */
export function decideCount({ options: { race } }: App, wish: Pick<TypedFlags, "count" | "models">): number {
  const count = wish.count ?? Math.max(Math.min(race.count, race.maxAttempts), wish.models?.length ?? 0);
  if (Number.isInteger(count) && count >= 2 && count <= race.maxAttempts) return count;
  throw new Refusal(`A race takes from 2 to ${race.maxAttempts} attempts, not ${count}.`, "over-limit");
}

type TestFlags = Pick<TypedFlags, "typedTestCommand" | "testTimeoutSeconds">;

const readTestFlags = ({ test, timeout }: ParsedCommand["flags"]): TestFlags => ({
  ...(typeof test === "string" && { typedTestCommand: test }),
  ...(typeof timeout === "string" && { testTimeoutSeconds: readSeconds(timeout, "--timeout") }),
});

function readFlags({ flags, rest }: ParsedCommand): TypedFlags {
  const { count, models, minimize, maximize, background, refine } = flags;
  if (typeof count === "string" && !/^\d+$/.test(count))
    throw new Refusal(`-n needs a number, not "${oneLine(count, 40)}".\nUsage: ${USAGE}`, "invalid");
  if (typeof models === "string" && models.endsWith(","))
    throw new Refusal("A model is missing from --models. Write it as provider/model,provider/model.", "invalid");
  if (minimize && maximize)
    throw new Refusal("A race has one figure to go by: give --minimize or --maximize, not both.", "invalid");
  const measure = minimize ?? maximize;
  return {
    title: oneLine(rest),
    ...(count && { count: Number(count) }),
    ...(typeof models === "string" && { models: models.split(",").map((name) => name.trim()) }),
    ...readTestFlags(flags),
    ...(typeof measure === "string" && { goal: { command: measure, better: minimize ? "lower" : "higher" } }),
    ...readContext(flags),
    ...(background && { background: true }),
    ...(refine && { refine: true }),
  };
}

/** Refuses where races cannot run. Otherwise readies `count` worktrees, while the agent writes its call. */
export async function prepareRace(app: App, chatID: string, count: number, typedTestCommand?: string): Promise<void> {
  const repo = await openRaceRepo(app);
  const isTested = (typedTestCommand ?? findTestCommand(app, repo)) !== undefined;
  // Whatever fails here fails again, and is reported, when the call comes.
  prepareAhead(app, chatID, count, isTested).catch(() => {});
}

export async function raceCommand(app: App, input: CommandInput): Promise<CommandTurn> {
  const values = readFlags(await parseTask(app, input, USAGE, FLAGS));
  if (!app.options.race.enabled) throw new Refusal(RACES_OFF, "unsupported");
  const count = decideCount(app, values);
  await Promise.all([...(values.models ?? []), ...listJudges(app)].map((name) => assertModelExists(app, name)));
  await prepareRace(app, input.sessionID, count, values.typedTestCommand);
  const instruction = say("command", { count });
  return { text: `/race ${input.text.trim()}`, flags: { command: "race", values, instruction } };
}

/** An id and up to `most` numbers come first, in either order. */
function readTarget(text: string, most: number): { id?: string; numbers: number[]; rest: string } {
  const target: ReturnType<typeof readTarget> = { numbers: [], rest: text };
  for (;;) {
    const [word = ""] = target.rest.split(/\s/, 1);
    if (/^#?\d+$/.test(word) && target.numbers.length < most) target.numbers.push(Number(word.replace("#", "")));
    else if (/^(race|ses)_/.test(word) && !target.id) target.id = word;
    else return target;
    target.rest = target.rest.slice(word.length).trimStart();
  }
}

/** The words after `/forks <action>`, for an action on a race. */
export function readRequest(action: string, text: string): ActionRequest & TestFlags {
  const { id, numbers, rest } = readTarget(text, action === "diff" ? 2 : 1);
  const request = { id, attempt: numbers[0], against: numbers[1] };
  if (!rest) return request;
  if (action === "refine") return { ...request, prompt: unwrapQuotes(rest) };
  if (action === "apply" || action === "diff") return { ...request, files: splitWords(rest) };
  if (action === "branch" && splitWords(rest).length === 1) return { ...request, name: splitWords(rest)[0] };
  const { flags, rest: extra } =
    action === "check" ? parseOrExplain(FORKS_USAGE, rest, TEST_FLAGS) : { flags: {}, rest };
  if (extra)
    throw new Refusal(`/forks ${action} does not take "${oneLine(extra, 60)}".\nUsage: ${FORKS_USAGE}`, "invalid");
  return { ...request, ...readTestFlags(flags) };
}
