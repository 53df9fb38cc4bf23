// What an action on a race did, for the user. The chat's model is told the same lines.
import type { RaceOutcome } from "../../race/actions/outcome.ts";
import type { Survey } from "../../race/find.ts";
import type { Rating } from "../../race/ratings.ts";
import { isSingle, nameWork, type Race, titleWork, type WorkID, workOf } from "../../race/record.ts";
import { present } from "../../util/lists.ts";
import { formatBytes, listSome, oneLine, plural } from "../../util/text.ts";
import { countAttempts, describeApplies, describeDoubt, describeIgnored, describeTotal } from "./race.ts";
import { describeNote, describeWhyKept } from "./race-notes.ts";

const nameOf = ({ race, work }: { race: Race; work: WorkID }): string => `${nameWork(race, work)} of ${race.id}`;

export function listIgnoredOf({ race, work }: { race: Race; work: WorkID }): string[] {
  const found = workOf(race, work);
  return found ? describeIgnored(found) : [];
}

function listWarnings(outcome: RaceOutcome): string[] {
  const own = "warnings" in outcome ? outcome.warnings.map(describeNote) : [];
  if (outcome.action !== "apply" && outcome.action !== "branch") return own;
  const { race, work } = outcome;
  const doubts = outcome.doubts.map((doubt) => describeDoubt(race, workOf(race, work), doubt));
  const naming = (lead: string, files: string[]): string[] =>
    files.length > 0 ? [`${lead} ${listSome(files, 10)}`] : [];
  if (outcome.action === "apply") return [...own, ...doubts, ...naming("uncommitted work was kept in", outcome.spared)];
  const { dependsOn, leftOut } = outcome;
  const [how, files] =
    dependsOn.length > 0 ? ["the change may depend on", dependsOn] : ["it was written and tested with", leftOut];
  return [...naming(`${how} uncommitted work, which is not on the branch:`, files), ...doubts];
}

function describeMove(verb: string, outcome: { race: Race; work: WorkID; paths: string[] }): string {
  const { paths } = outcome;
  const changed = `${plural(paths.length, "file")} changed: ${listSome(paths, 20)}`;
  return `${verb} ${nameOf(outcome)}. ${paths.length > 0 ? changed : "no file needed changing"}`;
}

function describeStop({ race, work, found }: Extract<RaceOutcome, { action: "stop" }>): string {
  if (found === "elsewhere") return `${race.id} is running in another OpenCode process. Stop it there.`;
  if (found === "at rest") return `${race.id} is not running.`;
  const done = work && !isSingle(race) ? `${titleWork(race, work)} of ${race.id} is stopping.` : `Stopped ${race.id}.`;
  return `${done} Its work so far is kept.`;
}

function listLines(outcome: RaceOutcome): string[] {
  switch (outcome.action) {
    case "show":
      return [`${outcome.race.id}: ${describeTotal(outcome.race)}`];
    case "started":
      return [`${outcome.round === "check" ? "Checking" : "Refining"} ${outcome.race.id}.`];
    case "diff":
      return [`${nameOf(outcome)} against ${outcome.against ? nameWork(outcome.race, outcome.against) : "the base"}`];
    case "apply":
      return [describeMove("Applied", outcome), ...listIgnoredOf(outcome)];
    case "conflict": {
      const { race, work, message } = outcome;
      const which = work === "whole" || isSingle(race) ? "" : ` ${work}`;
      return [message, `To have a new fork merge the two: /forks refine ${race.id}${which}`];
    }
    case "switched":
      return [`Nothing was applied. ${describeNote(outcome.warning)} Apply again to have it here.`];
    case "undo": {
      const earlier = outcome.stillApplied && nameWork(outcome.race, outcome.stillApplied);
      const rest = earlier ? [`An earlier apply, of ${earlier}, still stands. Another undo takes it back.`] : [];
      return [describeMove("Undid", outcome), ...rest];
    }
    case "branch":
      return [
        `Made a branch from ${nameOf(outcome)}, at ${outcome.commit.slice(0, 12)}. It changed neither the working tree nor the index.`,
        `branch: ${outcome.name}`,
      ];
    case "checkout":
      return [
        `${titleWork(outcome.race, outcome.work)} of ${outcome.race.id} is checked out${outcome.reused ? ", as it was left" : ""}. Edits made there are kept, and are no part of what is applied.`,
        `folder: ${outcome.directory}`,
        `For its variables and ports, source ${outcome.activate}`,
      ];
    case "stop":
      return [describeStop(outcome)];
    case "discard": {
      const lost = outcome.lost.length > 0 ? ` Gone with it: ${listSome(outcome.lost, 10)}.` : "";
      const stays = " The applied change stays in your files, and can no longer be undone from here.";
      return [`Discarded ${outcome.id}.${lost}${outcome.wasApplied ? stays : ""}`];
    }
    case "clean":
      return [
        `Freed ${formatBytes(outcome.freedBytes)}. Every race can still be reviewed and applied.`,
        ...outcome.kept
          .slice(0, 10)
          .map(({ root, reason }) => oneLine(`Kept ${root}: ${describeWhyKept(reason)}`, 400)),
      ];
  }
}

export function listOutcomeLines(outcome: RaceOutcome): string[] {
  const warnings = listWarnings(outcome).map((warning) => `warning: ${warning}`);
  return [...listLines(outcome), ...warnings].map((line) => oneLine(line, 3000));
}

/** At the level "error" nothing was done. A diff's files and a conflict's hunks are left to the caller. */
export function describeOutcome(outcome: RaceOutcome): { text: string; level: "success" | "warning" | "error" } {
  const text = listOutcomeLines(outcome).join("\n");
  if (outcome.action === "conflict" || outcome.action === "switched") return { text, level: "error" };
  return { text, level: listWarnings(outcome).length > 0 ? "warning" : "success" };
}

/** What stays of an action when the host's undo takes back its turn. */
export function describeLasting(outcome: RaceOutcome): string | undefined {
  if (outcome.action === "branch") return `The branch ${oneLine(outcome.name)} stays: undo does not delete it.`;
  if (outcome.action === "checkout") return `The checkout in ${outcome.directory} stays: undo does not delete it.`;
  return outcome.action === "discard" ? `${outcome.id} stays discarded: undo cannot bring it back.` : undefined;
}

/** A race in a list. */
export function describeRow(race: Survey["races"][number]): string {
  const state = race.running ? "running" : `${describeApplies(race) || "nothing"} applied`;
  const whose = !race.own && "another chat's";
  return present([race.id, whose, state, countAttempts(race), oneLine(race.task, 80)]).join(" · ");
}

export function describeRatings(ratings: Rating[]): string {
  const lines = ratings.map(
    ({ model, rating, wins, losses }) => `${Math.round(rating)} ${oneLine(model)} (${wins} won, ${losses} lost)`,
  );
  return lines.join("\n") || "No ratings yet. They come from your picks in races run with --models.";
}
