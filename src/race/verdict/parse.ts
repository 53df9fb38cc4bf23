import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { parseJson } from "../../util/json.ts";

const verdictSchema = z.object({
  scores: z.array(z.object({ label: z.string(), score: z.number().min(0).max(10), reason: z.string() })),
});

export type Score = z.infer<typeof verdictSchema>["scores"][number];

/** With two fenced blocks, one could be a verdict quoted from a diff, so neither is taken. */
function findJson(reply: string): unknown {
  const bare = parseJson(reply);
  if (bare !== undefined) return bare;
  const lines = reply.split("\n");
  const fences = [...lines.entries()].filter(([, line]) => line.trimStart().startsWith("```")).map(([index]) => index);
  const [open, close] = fences;
  if (fences.length === 2 && open !== undefined) return parseJson(lines.slice(open + 1, close).join("\n"));
  const inline = reply.trim();
  return inline.startsWith("```") && inline.endsWith("```")
    ? parseJson(inline.slice(3, -3).replace(/^json/i, ""))
    : undefined;
}

const unreadable = (why: string): Refusal => new Refusal(`the judge's verdict is unreadable: ${why}`, "unreadable");

/** One score for each of `labels`, in their order. */
export function parseVerdict(reply: string, labels: string[]): Score[] {
  const json = findJson(reply);
  if (json === undefined) throw unreadable("it is not JSON, bare or in one code fence");
  const { data, error } = verdictSchema.safeParse(json);
  if (!data) throw unreadable(`${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
  const scores = labels.flatMap((label) => data.scores.find((score) => score.label === label) ?? []);
  if (scores.length === labels.length && data.scores.length === labels.length) return scores;
  throw unreadable(`it must score ${labels.join(", ")} once each`);
}
