// Which of an attempt's files an apply brings.
import { type Attempt, type Race, WHOLE } from "../../race/record.ts";
import type { FileChange } from "../../workspace/types.ts";
import { span } from "../lines.ts";
import type { Tick } from "../review/diff.ts";
import { labelAttempt } from "./lines.ts";

const LOSSES = { only: " ! takes away your uncommitted work", part: " ! your uncommitted work in it is kept" };

/** The user's own ticks, by path. */
export type Choices = ReadonlyMap<string, boolean>;

interface ApplyTick extends Tick {
  /** Its `only` change, or `part` of it, takes away the user's uncommitted work. */
  takesAway?: "only" | "part";
}

/** `files` are as the server half lists them: the change's own, then those that only take work away. */
export function listTicks(
  { applies, split }: Race,
  { change, number, refines }: Attempt,
  files: FileChange[],
  choices: Choices | undefined,
  swap = false,
): ApplyTick[] {
  // A split's parts, and a refinement of what was applied, may well change the same file again.
  const standing = swap ? [] : applies.filter(({ attempt }) => attempt === number || (!split && refines === undefined));
  return files.map(({ path }, index) => {
    const isOnlyLoss = index >= (change?.fileCount ?? 0);
    const takesAway = isOnlyLoss ? "only" : change?.takesAway?.includes(path) ? "part" : undefined;
    const appliedFrom = standing.findLast((applied) => applied.files?.includes(path))?.attempt;
    const ticked = choices?.get(path) ?? (!isOnlyLoss && appliedFrom === undefined);
    const applied = appliedFrom !== undefined && span(` applied from ${labelAttempt(appliedFrom)}`, "success");
    return {
      path,
      ticked,
      takesAway,
      isRisky: isOnlyLoss,
      notes: [takesAway && span(LOSSES[takesAway], "warning"), applied],
    };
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
export function listWays({ applies, split }: Race, { number }: Attempt, { isWhole }: ChosenFiles): Way[] {
  if (applies.length === 0) return ["apply"];
  const isNextPart = split && number !== WHOLE && applies.every(({ attempt }) => attempt !== WHOLE);
  if (isNextPart || applies.every(({ files }) => files)) return ["add", "swap"];
  if (isWhole) return ["swap"];
  return split ? ["add", "swap"] : ["swap", "add"];
}
