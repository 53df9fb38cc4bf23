// A whole race as a tool's result.
import resultText from "../../prompts/results.md" with { type: "text" };
import { loadPhrases } from "../util/prompts.ts";
import { formatAttempt, listBaseLines, listClosingLines, orderAttempts } from "./format.ts";
import { hasWork, type Race } from "./record.ts";
import { formatPart, listWholeLines } from "./split/format.ts";

const say = loadPhrases(resultText);

/** All that is known of a race, with nothing addressed to a model. */
export function formatEvidence(race: Race): string {
  const { split } = race;
  const blocks = split
    ? [race.attempts.map((part) => formatPart(race, part)).join("\n")]
    : orderAttempts(race).map((attempt) => formatAttempt(race, attempt));
  const closing = [...(split ? listWholeLines(race, split) : []), ...listBaseLines(race), ...listClosingLines(race)];
  return [`race_id: ${race.id}`, ...blocks, closing.join("\n")].join("\n\n");
}

function listNextSteps({ applies, attempts, decision, split, running }: Race): string[] {
  if (running) return [];
  const next = [
    applies.length > 0 ? "race-applied" : attempts.some(hasWork) && "race-next",
    decision?.noneGood && applies.length === 0 && "race-none-good",
    !!split?.leftOut.length && "split-left-out",
  ];
  return next.filter((phrase) => typeof phrase === "string");
}

export function formatRace(race: Race): string {
  return [formatEvidence(race), ...listNextSteps(race).map((phrase) => say(phrase, { id: race.id }))].join("\n");
}
