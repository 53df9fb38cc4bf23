// Several models' answers to one question, as their parent reads them.
import commandText from "../../../prompts/commands.md" with { type: "text" };
import type { Answer } from "../../fork/races.ts";
import type { Opinion } from "../../fork/start/opinions.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { elide } from "../../util/text.ts";
import { formatDispatched, formatFact, formatHeader, formatReport } from "./fork.ts";

const say = loadPhrases(commandText);
/** The host cuts a tool's result at 50 KB, which would lose the last answers. */
const ALL_SUMMARIES_BYTES = 32_000;

function formatOpinion({ outcome }: Opinion, count: number): Answer {
  if (outcome.type === "ended")
    return formatReport({
      ...outcome.report,
      text: elide(outcome.report.text, Math.floor(ALL_SUMMARIES_BYTES / count)),
    });
  if (outcome.type === "not-started")
    return { content: `status: failed\n${formatFact(`cause: ${outcome.cause}`)}`, failed: outcome.cause };
  const header = formatHeader({ id: outcome.fork.session.id, status: "running" });
  return { ...formatDispatched(outcome), content: [header, ...outcome.notes.map(formatFact)].join("\n") };
}

export function formatOpinions(opinions: Opinion[]): Answer {
  const answers = opinions.map((opinion) => ({ ...formatOpinion(opinion, opinions.length), model: opinion.model }));
  const blocks = answers.map(({ model, content }) => `${say("opinion", { model })}\n${content}`);
  const isRunning = opinions.some(({ outcome }) => outcome.type === "running");
  return {
    content: [...blocks, say(isRunning ? "compare-later" : "compare")].join("\n\n"),
    details: { reports: answers.flatMap(({ details }) => details?.reports ?? []) },
    failed: answers.every(({ failed }) => failed) ? answers[0]?.failed : undefined,
  };
}
