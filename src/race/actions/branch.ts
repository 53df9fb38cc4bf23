import type { App } from "../../fork/app.ts";
import { askToApply, assertMayApply, authorizeEdits } from "../../fork/change/permissions.ts";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { createBranch, summarizeDiff } from "../../workspace/index.ts";
import type { Actor } from "../actor.ts";
import { rangeOf } from "../change.ts";
import { type Located, pickSaved } from "../find.ts";
import { judgeCommand } from "../permissions.ts";
import { hasChanges, isSingle, nameWork, numberOf, type Race, titleWork, type Work } from "../record.ts";
import { listCautions } from "./apply.ts";
import type { RaceOutcome } from "./outcome.ts";

const SUBJECT_WIDTH = 72;

function chooseName(race: Race, { number }: Work): string {
  const words = race.task.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const parts = [...words.slice(0, 5), race.id.slice(-4), ...(number === "whole" || isSingle(race) ? [] : [number])];
  return `fork/${parts.join("-").slice(-60).replace(/^-/, "")}`;
}

function writeMessage({ kind, task, attempts }: Race, work: Work): string {
  const write = (subject: string, ...body: (string | false | undefined)[]): string => {
    const [sentence = subject] = subject.split(/(?<=[.!?])\s/);
    return [oneLine(sentence.replace(/\.$/, ""), SUBJECT_WIDTH), ...body].filter(Boolean).join("\n\n");
  };
  if (work.number === "whole")
    return write(task, work.merged.map((part) => `- ${oneLine(attempts[part - 1]?.approach ?? "")}`).join("\n"));
  const { approach, summary, refines } = work;
  // A refine's approach names another attempt, which means nothing in the project's history.
  return kind === "split" ? write(approach || task, summary) : write(task, !refines && approach, summary);
}

/** A branch on the user's HEAD with an attempt's change. It needs what an apply needs, and git's own commands not denied. */
export async function branchWork(app: App, actor: Actor, located: Located, given?: string): Promise<RaceOutcome> {
  const { repo, race } = located;
  const { caller } = actor;
  const work = pickSaved(race, located.attempt);
  const { number } = work;
  const name = given ?? chooseName(race, work);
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
  await askToApply(actor, {
    id: race.id,
    action,
    paths,
    warnings: doubts.map((one) => actor.text.doubt(race, work, one)),
  });
  const made = await createBranch(repo, race.id, numberOf(number), { name, message: writeMessage(race, work) });
  return { action: "branch", race, work: number, doubts, ...made };
}
