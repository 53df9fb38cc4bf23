// Which of an attempt's files an apply brings.
import { asAttempt, type Race, type Work } from "../../race/record.ts";
import { line, span } from "../lines.ts";
import type { Choices, Tick } from "../review/subject.ts";
import { labelWork } from "./lines.ts";

const LOSSES = { only: " ! takes away your uncommitted work", part: " ! your uncommitted work in it is kept" };

interface ReviewedFile {
  path: string;
  /** Its `only` change, or `part` of it, takes away the user's uncommitted work. */
  takesAway?: "only" | "part";
}

type ApplyTick = Tick & ReviewedFile;

export function listTicks(race: Race, work: Work, files: ReviewedFile[], choices?: Choices, swap = false): ApplyTick[] {
  // A split's parts, and a refinement of what was applied, may well change the same file again.
  const isRival = race.kind !== "split" && asAttempt(work)?.refines === undefined;
  const standing = swap ? [] : race.applies.filter((applied) => isRival || applied.work === work.number);
  return files.map(({ path, takesAway }) => {
    const isRisky = takesAway === "only";
    const from = standing.findLast((applied) => applied.files?.includes(path))?.work;
    const applied = from !== undefined && span(` applied from ${labelWork(from)}`, "success");
    const note = line(takesAway && span(LOSSES[takesAway], "warning"), applied);
    return { path, takesAway, isRisky, note, ticked: choices?.get(path) ?? (!isRisky && from === undefined) };
  });
}

export interface ChosenFiles {
  paths: string[];
  /** All of the change, and nothing else. */
  isWhole: boolean;
  /** Files in which the user would lose uncommitted work. */
  lost: string[];
}

export function chooseFiles(ticks: ApplyTick[]): ChosenFiles {
  const ticked = ticks.filter((tick) => tick.ticked);
  // The word to take work away is given for an apply as a whole, so it covers every ticked file.
  const loses = ticked.some(({ takesAway }) => takesAway === "only");
  return {
    paths: ticked.map(({ path }) => path),
    isWhole: ticks.every((tick) => tick.ticked === (tick.takesAway !== "only")),
    lost: loses ? ticked.filter(({ takesAway }) => takesAway).map(({ path }) => path) : [],
  };
}

export type Way = "apply" | "add" | "swap";

/** How an attempt can go in beside what is applied already. The likeliest comes first. */
export function listWays({ applies, kind }: Race, { number }: Work, { isWhole }: ChosenFiles): Way[] {
  if (applies.length === 0) return ["apply"];
  const isNextPart = kind === "split" && number !== "whole" && applies.every(({ work }) => work !== "whole");
  if (isNextPart || applies.every(({ files }) => files)) return ["add", "swap"];
  if (isWhole) return ["swap"];
  return kind === "split" ? ["add", "swap"] : ["swap", "add"];
}
