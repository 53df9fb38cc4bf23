import resultText from "../../../prompts/results.md" with { type: "text" };
import type { App } from "../../fork/app.ts";
import { toRepoPaths } from "../../fork/change/paths.ts";
import { evaluate } from "../../host/rules.ts";
import { Refusal } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { RecentMap } from "../../util/recent.ts";
import { escapeTags } from "../../util/tags.ts";
import { listSome, oneLine, plural } from "../../util/text.ts";
import {
  type ApplyResult,
  applyAttempt,
  Conflict,
  describeBranchSwitch,
  type Repo,
  summarizeDiff,
  undoApply,
} from "../../workspace/index.ts";
import { authorizeEdits, mayReadIn } from "../authority.ts";
import { rangeOf } from "../change.ts";
import { listDoubts } from "../doubts.ts";
import { assertAtRest, type Located, pickSaved, titleAttempt } from "../find.ts";
import { describeIgnored, describeTest } from "../format.ts";
import { recordPick, recordUndo } from "../outcomes.ts";
import { type Attempt, hasChanges, nameAttempt, type Race, WHOLE } from "../record.ts";
import { mergeWhole } from "../split/merge.ts";
import { changeRace } from "../store.ts";
import { type Actor, isByHand, reportAction } from "./outcome.ts";

const say = loadPhrases(resultText);
/** Applies that were refused once, to say that the branch has changed. */
const warned = new RecentMap<string, true>(100);

export interface ApplyRequest {
  files?: string[];
  /** No name in `files` counts as the user's word to take their uncommitted work away. */
  keepUserWork?: boolean;
  /** Takes back the race's applies first. */
  swap?: boolean;
  /** The user has seen `previewApply`'s warnings. */
  confirmed?: boolean;
}

/** An apply that conflicts, with the hunks that the chat may read. */
export class ApplyConflict extends Refusal {
  constructor(
    readonly reason: string,
    readonly hunks: { path: string; text: string }[],
    advice: string,
  ) {
    super([reason, ...hunks.map(({ path, text }) => escapeTags(`${oneLine(path)}:\n${text}`)), advice].join("\n"));
  }
}

function describe(verb: string, race: Race, { attempt, paths, warnings }: ApplyResult): string[] {
  const files =
    paths.length > 0 ? `${plural(paths.length, "file")} changed: ${listSome(paths, 20)}` : "no file needed changing";
  return [
    `${verb} ${nameAttempt(race, attempt)} of ${race.id}. ${files}`,
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
}

export function assertMayApply({ caller }: Actor, { id }: Race): void {
  if (evaluate(caller.rules, "fork_apply", id) === "deny")
    throw new Refusal("Nothing was changed: the fork_apply permission is denied in this chat.");
}

/** With `force` the user is asked even if the rules allow it. */
export async function askToApply(
  { ask }: Actor,
  race: Race,
  action: string,
  paths: string[],
  warnings: string[] = [],
  force = false,
): Promise<void> {
  const files = listSome(paths, 10);
  const title = [`${action} of ${race.id}: ${files}`, ...warnings.map((warning) => `Warning: ${warning}`)].join(". ");
  await ask?.({
    permission: "fork_apply",
    patterns: [race.id],
    title,
    details: { action, files, warnings: warnings.join("; ") },
    ...(force && { force }),
  });
}

/** What the user should know before an attempt is applied. */
export async function previewApply(
  repo: Repo,
  race: Race,
  attempt: Attempt,
): Promise<{ takesAway: string[]; switched?: string; warnings: string[] }> {
  const [{ takesAway }, switched] = await Promise.all([
    rangeOf(repo, race, attempt.number),
    describeBranchSwitch(repo, race.id),
  ]);
  const { test, number } = attempt;
  const leftOut = number === WHOLE ? (race.split?.leftOut ?? []).map(({ part }) => `part ${part}`) : [];
  const parts = number === WHOLE ? race.attempts.filter((part) => race.split?.merged.includes(part.number)) : [];
  const warnings = [
    ...(switched ? [switched] : []),
    ...(test && test.result !== "passed" ? [`its tests ${describeTest(test, race.baseTest)}`] : []),
    ...listDoubts(race, attempt),
    ...parts.flatMap((part) =>
      part.ignored || part.change?.takesAway
        ? listDoubts(race, part).map((doubt) => `part ${part.number}: ${doubt}`)
        : [],
    ),
    ...(leftOut.length > 0 ? [`it leaves out ${listSome(leftOut, 10)}`] : []),
  ];
  return { takesAway, switched, warnings };
}

/** Merges the whole again if the user has ticked other parts. */
export async function tickParts(app: App, { repo, race }: Located, parts: number[]): Promise<Race> {
  const { split } = race;
  if (!split) throw new Refusal(`${race.id} is not a split, so it has no parts.`);
  const unticked = [...split.merged, ...split.unticked].filter((part) => !parts.includes(part)).sort((a, b) => a - b);
  if (unticked.join() === split.unticked.join()) return race;
  assertAtRest(app, race, "Choose its parts");
  return changeRace(repo, race.id, await mergeWhole(repo, race, undefined, unticked));
}

function assertSomethingToApply(race: Race, attempt: Attempt, files?: string[]): void {
  const title = titleAttempt(race, attempt.number);
  if (attempt.status === "running") throw new Refusal(`${title} is still running.`);
  if (hasChanges(attempt) || (files && attempt.change?.takesAway)) return;
  const why = [...describeIgnored(attempt), ...(attempt.change?.takesAway ? listDoubts(race, attempt) : [])];
  throw new Refusal([`${title} changed nothing that git tracks, so there is nothing to apply.`, ...why].join("\n"));
}

/** With no ask to say it in, a switch of branch is said by refusing once. */
function warnOfSwitchFirst(actor: Actor, { id }: Race, warning: string): void {
  const willAsk = !isByHand(actor) && evaluate(actor.caller.rules, "fork_apply", id) === "ask";
  const key = `${actor.caller.session.id} ${id} ${warning}`;
  if (willAsk || warned.has(key)) return;
  warned.set(key, true);
  const sentence = warning.replace(/\.?$/, ".");
  throw new Refusal(
    isByHand(actor)
      ? `Nothing was applied. ${sentence} Apply again to have it here.`
      : say("branch-switched", { warning: sentence }),
  );
}

function explainConflict(app: App, actor: Actor, { repo, race }: Located, attempt: number, error: unknown): unknown {
  if (!(error instanceof Conflict) || error.hunks.length === 0) return error;
  const mayRead = mayReadIn(app, repo, actor.caller.rules);
  const advice = isByHand(actor)
    ? `To have a new attempt merge the two: /forks refine ${race.id}${attempt === WHOLE ? "" : ` ${attempt}`}`
    : say("conflict", { id: race.id, attempt });
  return new ApplyConflict(
    error.message,
    error.hunks.filter(({ path }) => mayRead(path)),
    advice,
  );
}

/** A choice of the user's, made by hand or by their word to the agent. */
export async function applyPick(app: App, actor: Actor, located: Located, request: ApplyRequest = {}): Promise<string> {
  const { repo, race } = located;
  assertMayApply(actor, race);
  const attempt = pickSaved(race, located.attempt);
  const { number } = attempt;
  assertSomethingToApply(race, attempt, request.files);
  const { switched, warnings } = await previewApply(repo, race, attempt);
  if (switched && !request.confirmed) warnOfSwitchFirst(actor, race, switched);
  const { from, saved } = await rangeOf(repo, race, number);
  const files = request.files && toRepoPaths(repo, request.files, await summarizeDiff(repo, from, saved));
  const authorize = async (paths: string[], takenAway: string[]): Promise<void> => {
    // What is denied is refused before the user is asked anything.
    await authorizeEdits(app, repo, { caller: actor.caller }, paths);
    const loss = takenAway.length > 0 ? [`this takes away your uncommitted work in ${listSome(takenAway, 30)}`] : [];
    await askToApply(actor, race, `apply ${nameAttempt(race, number)}`, paths, [...loss, ...warnings], loss.length > 0);
    await authorizeEdits(app, repo, actor, paths);
  };
  const { swap, keepUserWork } = request;
  // The parts of a split do not rival each other, so one goes on top of another.
  const isNextPart = race.split && number !== WHOLE && race.applies.length > 0 && !swap;
  const options = {
    stage: app.options.race.stage,
    files: files ?? (isNextPart ? ["."] : undefined),
    swap,
    keepUserWork,
    authorize,
  };
  const result = await applyAttempt(repo, race.id, number, options).catch((error: unknown) => {
    throw explainConflict(app, actor, located, number, error);
  });
  result.warnings.push(...warnings);
  if (result.spared.length > 0) result.warnings.push(`uncommitted work was kept in ${listSome(result.spared, 10)}`);
  if (!race.split) await recordPick(app, race, attempt, files || (race.applies.length > 0 && !swap) ? "mix" : "user");
  return reportAction(app, actor, race.id, [...describe("Applied", race, result), ...describeIgnored(attempt)]);
}

export async function undoPick(app: App, actor: Actor, { repo, race }: Located): Promise<string> {
  assertMayApply(actor, race);
  const authorize = async (paths: string[]): Promise<void> => {
    await authorizeEdits(app, repo, { caller: actor.caller }, paths);
    await askToApply(actor, race, `undo ${nameAttempt(race, race.applied ?? 1)}`, paths);
    await authorizeEdits(app, repo, actor, paths);
  };
  const result = await undoApply(repo, race.id, { authorize });
  await recordUndo(app, race);
  const earlier = race.applies.at(-2);
  const rest = earlier
    ? [`An earlier apply, of ${nameAttempt(race, earlier.attempt)}, still stands. Another undo takes it back.`]
    : [];
  return reportAction(app, actor, race.id, [...describe("Undid", race, result), ...rest]);
}
