// Bringing a race's work into the user's files or onto a branch, and taking it back.
import type { App } from "../../fork/app.ts";
import { toRepoPaths } from "../../fork/change/paths.ts";
import {
  askToApply,
  assertMayApply,
  authorizeEdits,
  authorizeWrite,
  mayReadIn,
} from "../../fork/change/permissions.ts";
import { isByHand } from "../../fork/start/admit.ts";
import { evaluate } from "../../host/rules.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { present } from "../../util/lists.ts";
import { oneLine } from "../../util/text.ts";
import { summarizeDiff } from "../../workspace/git/diff.ts";
import { applyAttempt, Conflict, createBranch, findBranchSwitch, undoApply } from "../../workspace/index.ts";
import type { Repo } from "../../workspace/types.ts";
import type { Warning } from "../../workspace/warnings.ts";
import type { Actor } from "../actor.ts";
import { rangeOf } from "../change.ts";
import { listDoubts } from "../doubts.ts";
import { assertAtRest, type Located, pickSaved } from "../find.ts";
import { judgeCommand } from "../permissions.ts";
import { recordPick, recordUndo } from "../ratings.ts";
import type { Race, RankedRecord, Work } from "../record.ts";
import { hasChanges, isSingle, listUnticked, nameWork, numberOf, titleWork, toWorkID } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { storeWhole } from "../split/merge.ts";
import { RaceState } from "../state.ts";
import { changeRace } from "../store.ts";
import type { Doubt, Reason } from "../verdict/record.ts";
import type { RaceOutcome, RaceRequest } from "./outcome.ts";

const SUBJECT_WIDTH = 72;

/** What the user should know before some work is applied. */
export async function listCautions(repo: Repo, race: Race, work: Work): Promise<Doubt[]> {
  const detail = await findBranchSwitch(repo, race.id);
  const doubts: Doubt[] = detail ? [{ kind: "switched", detail }] : [];
  if (work.test && work.test.result !== "passed") doubts.push({ kind: "tests-fail" });
  doubts.push(...listDoubts(race, work));
  if (work.number !== "whole") return doubts;
  for (const part of race.attempts.filter(({ number }) => work.merged.includes(number)))
    if (part.ignored || part.change?.takesAway)
      doubts.push(...listDoubts(race, part).map((doubt) => ({ ...doubt, part: part.number })));
  return work.leftOut.length > 0 ? [...doubts, { kind: "leaves-out" }] : doubts;
}

/** Merges the whole again if the user has ticked other parts. */
export async function tickParts(app: App, { repo, race }: Located, parts: number[]): Promise<Race> {
  if (race.kind !== "split") throw new Refusal(`${race.id} is not a split, so it has no parts.`, "invalid");
  const tickable = [...(race.whole?.merged ?? []), ...listUnticked(race)];
  const unticked = tickable.filter((part) => !parts.includes(part)).sort((a, b) => a - b);
  if (unticked.join() === listUnticked(race).join()) return race;
  assertAtRest(app, race, "Choose its parts");
  return storeWhole(repo, race, unticked);
}

function assertSomethingToApply({ text }: Actor, race: Race, work: Work, files?: string[]): void {
  const title = titleWork(race, work.number);
  if (work.status === "running") throw new Refusal(`${title} is still running.`, "busy");
  if (hasChanges(work) || (files && work.change?.takesAway)) return;
  const why = listDoubts(race, work).map((doubt) => text.doubt(race, work, doubt));
  const kept = work.ignored ? [`ignored files, kept in ${work.ignored.folder}`] : [];
  const lead = `${title} changed nothing that git tracks, so there is nothing to apply.`;
  throw new Refusal([lead, ...why, ...kept].join("\n"), "not-found");
}

/** With no ask to say it in, a switch of branch is said by refusing once. */
function mustWarnFirst(app: App, actor: Actor, { id }: Race, warning: Warning): boolean {
  const { warned } = app.registry.part(RaceState);
  const key = `${actor.caller.session.id} ${id} ${JSON.stringify(warning)}`;
  if (warned.has(key) || (!isByHand(actor) && evaluate(actor.caller.rules, "fork_apply", id) === "ask")) return false;
  warned.set(key, true);
  return true;
}

/** A choice of the user's, made by hand or by their word to the agent. */
export async function applyWork(app: App, actor: Actor, located: Located, request: RaceRequest): Promise<RaceOutcome> {
  const { repo, race } = located;
  const { id } = race;
  const { swap, keepUserWork } = request;
  assertMayApply(actor, id);
  const work = pickSaved(race, located.attempt);
  const about = { race, work: work.number };
  assertSomethingToApply(actor, race, work, request.files);
  const doubts = await listCautions(repo, race, work);
  const [first] = doubts;
  if (first?.kind === "switched" && !request.confirmed && mustWarnFirst(app, actor, race, first.detail))
    return { action: "switched", ...about, warning: first.detail };
  const { from, saved } = await rangeOf(repo, race, work.number);
  const named = request.files && toRepoPaths(repo, request.files, await summarizeDiff(repo, from, saved));
  const authorize = (paths: string[], takenAway: string[]): Promise<void> => {
    const force = takenAway.length > 0;
    const loss = force ? [`this takes away your uncommitted work in ${takenAway.join(", ")}`] : [];
    const warnings = [...loss, ...doubts.map((doubt) => actor.text.doubt(race, work, doubt))];
    const action = `apply ${nameWork(race, work.number)}`;
    return authorizeWrite(app, repo, actor, { id, action, paths, warnings, force });
  };
  const isOnTop = race.applies.length > 0 && !swap;
  // The parts of a split do not rival each other, so one goes on top of another.
  const isNextPart = race.kind === "split" && work.number !== "whole" && isOnTop;
  const files = named ?? (isNextPart ? ["."] : undefined);
  const options = { stage: app.options.race.stage, files, swap, keepUserWork, authorize };
  try {
    const { paths, warnings, spared } = await applyAttempt(repo, id, numberOf(work.number), options);
    if (race.kind !== "split" && work.number !== "whole")
      await recordPick(app, race, work, named || isOnTop ? "mix" : "user");
    return { action: "apply", ...about, paths, warnings, spared, doubts };
  } catch (error) {
    if (!(error instanceof Conflict) || error.hunks.length === 0) throw error;
    const mayRead = mayReadIn(app, repo, actor.caller.rules);
    const hunks = error.hunks.filter(({ path }) => mayRead(path));
    return { action: "conflict", ...about, message: error.message, hunks };
  }
}

/** An attempt that is named must be the one that the latest apply brought. */
export async function undoWork(app: App, actor: Actor, located: Located, request: RaceRequest): Promise<RaceOutcome> {
  const { repo, race } = located;
  const asked = request.attempt;
  const latest = race.applies.at(-1)?.work;
  const name = nameWork(race, latest ?? 1);
  if (asked && latest && asked !== latest)
    throw new Refusal(`An undo takes back the latest apply, which is of ${name}, not ${asked}.`, "invalid");
  assertMayApply(actor, race.id);
  const authorize = (paths: string[]): Promise<void> =>
    authorizeWrite(app, repo, actor, { id: race.id, action: `undo ${name}`, paths });
  const { attempt, paths, warnings } = await undoApply(repo, race.id, { authorize });
  await recordUndo(app, race.id, race.applies.slice(0, -1));
  return { action: "undo", race, work: toWorkID(attempt), paths, warnings, stillApplied: race.applies.at(-2)?.work };
}

/** Under `auto` and `vote`, applies a winner that nothing casts doubt on. */
export async function applyUnasked({ app, repo, setup }: RunningRace, race: Race<RankedRecord>): Promise<Race> {
  const { select, stage } = app.options.race;
  const { decision, id } = race;
  const winner = race.attempts.find(({ number }) => number === decision?.recommended);
  if ((select !== "auto" && select !== "vote") || !winner || !decision || decision.reasons.length > 0) return race;
  const holdBack = (reason: Reason): Promise<Race> =>
    changeRace<RankedRecord>(repo, race, (record) => record.decision?.reasons.push(reason));
  const ask = (): Promise<void> =>
    Promise.reject(new Refusal("this chat asks before it edits, and the race ran in the background", "denied"));
  try {
    // Once its call has returned, a race can ask nothing, and the chat may have changed its rules.
    const actor = setup.background ? { caller: await app.host.caller(race.source), ask } : setup.actor;
    assertMayApply(actor, id);
    const [doubt] = await listCautions(repo, race, winner);
    if (doubt) return holdBack({ kind: "doubt", doubt });
    const authorize = (paths: string[]): Promise<void> => authorizeEdits(app, repo, actor, paths);
    const { warnings } = await applyAttempt(repo, id, winner.number, { stage, authorize });
    await recordPick(app, race, winner, select);
    return changeRace<RankedRecord>(repo, race, ({ notes }) => notes.push(...warnings));
  } catch (error) {
    return holdBack({ kind: "failure", message: oneLine(messageOf(error), 1000) });
  }
}

function nameBranch(race: Race, { number }: Work): string {
  const words = race.task.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const parts = [...words.slice(0, 5), race.id.slice(-4), ...(number === "whole" || isSingle(race) ? [] : [number])];
  return `fork/${parts.join("-").slice(-60).replace(/^-/, "")}`;
}

function writeCommitMessage({ kind, task, attempts }: Race, work: Work): string {
  const write = (subject: string, ...body: (string | false | undefined)[]): string => {
    const [sentence = subject] = subject.split(/(?<=[.!?])\s/);
    return present([oneLine(sentence.replace(/\.$/, ""), SUBJECT_WIDTH), ...body]).join("\n\n");
  };
  if (work.number === "whole")
    return write(task, work.merged.map((part) => `- ${oneLine(attempts[part - 1]?.approach ?? "")}`).join("\n"));
  const { approach, summary, refines } = work;
  // A refine's approach names another attempt, which means nothing in the project's history.
  return kind === "split" ? write(approach || task, summary) : write(task, !refines && approach, summary);
}

/** A branch on the user's HEAD with an attempt's change. It needs what an apply needs, and git's own commands not denied. */
export async function branchWork(app: App, actor: Actor, located: Located, request: RaceRequest): Promise<RaceOutcome> {
  const { repo, race } = located;
  const { caller } = actor;
  const work = pickSaved(race, located.attempt);
  const { number } = work;
  const name = request.name ?? nameBranch(race, work);
  assertMayApply(actor, race.id);
  if (!hasChanges(work))
    throw new Refusal(`${titleWork(race, number)} changed nothing, so there is nothing for a branch.`, "not-found");
  const denied = ["git commit", `git branch ${name}`].find((command) => judgeCommand(caller.rules, command) === "deny");
  if (denied)
    throw new Refusal(`No branch was made: this chat's bash permission denies \`${oneLine(denied)}\`.`, "denied");
  const { from, to } = await rangeOf(repo, race, number);
  const paths = (await summarizeDiff(repo, from, to)).map((file) => file.path);
  await authorizeEdits(app, repo, { caller }, paths);
  const doubts = await listCautions(repo, race, work);
  const action = `make the branch ${oneLine(name, 100)} from ${nameWork(race, number)}`;
  const warnings = doubts.map((doubt) => actor.text.doubt(race, work, doubt));
  await askToApply(actor, { id: race.id, action, paths, warnings });
  const made = await createBranch(repo, race.id, numberOf(number), { name, message: writeCommitMessage(race, work) });
  return { action: "branch", race, work: number, doubts, ...made };
}
