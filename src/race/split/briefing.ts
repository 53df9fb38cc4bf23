import raceText from "../../../prompts/race.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { oneLine } from "../../util/text.ts";
import { type Attempt, type Race, WHOLE } from "../record.ts";

const say = loadPhrases(raceText);
const OTHER_PART_CHARACTERS = 300;

/** What all the parts are told alike, so it belongs to the prefix that they share. */
export function describeParts(parts: string[]): string {
  const list = parts.map((part, index) => `${index + 1}. ${oneLine(part, OTHER_PART_CHARACTERS)}`).join("\n");
  return say("parts", { count: parts.length, list });
}

export function describePart(parts: string[], number: number): string {
  return say("part", { number, part: parts[number - 1] ?? "" });
}

export function describePartAgain({ split }: Race, { number, approach = "" }: Attempt): string {
  if (number === WHOLE) return say("refine-whole");
  return say(split?.merged.includes(number) ? "refine-merged-part" : "refine-part", { number, part: approach });
}
