import type { App } from "../../fork/app.ts";
import { Refusal } from "../../util/errors.ts";
import { listSome, oneLine } from "../../util/text.ts";
import { createBranch, summarizeDiff } from "../../workspace/index.ts";
import { authorizeEdits, judgeCommand } from "../authority.ts";
import { rangeOf } from "../change.ts";
import { type Located, pickSaved, titleAttempt } from "../find.ts";
import { type Attempt, hasChanges, nameAttempt, type Race, WHOLE } from "../record.ts";
import { askToApply, assertMayApply, previewApply } from "./apply.ts";
import { type Actor, reportAction } from "./outcome.ts";

const SUBJECT_WIDTH = 72;

function chooseName({ task, id }: Race, { number }: Attempt): string {
  const words =
    task
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.slice(0, 5) ?? [];
  return `fork/${[...words, id.slice(-4), ...(number === WHOLE ? [] : [number])].join("-").slice(-60).replace(/^-/, "")}`;
}

function writeMessage(race: Race, { number, approach, summary, refines }: Attempt): string {
  const parts = race.attempts.filter((part) => race.split?.merged.includes(part.number));
  const subject = race.split && approach ? approach : race.task;
  // A refine's approach names another attempt, which means nothing in the project's history.
  const body =
    number === WHOLE
      ? [parts.map((part) => `- ${oneLine(part.approach ?? "")}`).join("\n")]
      : [!race.split && refines === undefined && approach, summary];
  const [sentence = subject] = subject.split(/(?<=[.!?])\s/);
  return [oneLine(sentence.replace(/\.$/, ""), SUBJECT_WIDTH), ...body].filter(Boolean).join("\n\n");
}

/** A branch on the user's HEAD with an attempt's change. It needs what an apply needs, and git's own commands not denied. */
export async function branchAttempt(app: App, actor: Actor, located: Located, given?: string): Promise<string> {
  const { repo, race } = located;
  const { caller } = actor;
  const attempt = pickSaved(race, located.attempt);
  const { number } = attempt;
  const name = given ?? chooseName(race, attempt);
  assertMayApply(actor, race);
  if (!hasChanges(attempt))
    throw new Refusal(`${titleAttempt(race, number)} changed nothing, so there is nothing for a branch.`);
  const denied = ["git commit", `git branch ${name}`].find((command) => judgeCommand(caller.rules, command) === "deny");
  if (denied) throw new Refusal(`No branch was made: this chat's bash permission denies \`${oneLine(denied)}\`.`);
  const { from, to } = await rangeOf(repo, race, number);
  const paths = (await summarizeDiff(repo, from, to)).map((file) => file.path);
  await authorizeEdits(app, repo, { caller }, paths);
  const { warnings } = await previewApply(repo, race, attempt);
  await askToApply(
    actor,
    race,
    `make the branch ${oneLine(name, 100)} from ${nameAttempt(race, number)}`,
    paths,
    warnings,
  );
  const made = await createBranch(repo, race.id, number, { name, message: writeMessage(race, attempt) });
  if (made.dependsOn.length > 0)
    warnings.unshift(
      `the change may depend on uncommitted work, which is not on the branch: ${listSome(made.dependsOn, 10)}`,
    );
  else if (made.leftOut.length > 0)
    warnings.unshift(
      `it was written and tested with uncommitted work, which is not on the branch: ${listSome(made.leftOut, 10)}`,
    );
  return reportAction(app, actor, race.id, [
    `Made a branch from ${nameAttempt(race, number)} of ${race.id}, at ${made.commit.slice(0, 12)}. The working tree and the index are unchanged.`,
    `branch: ${made.name}`,
    ...warnings.map((warning) => `warning: ${warning}`),
  ]);
}
