// The results of earlier forks and races in a chat, from the data that is kept with each.
import { z } from "zod";
import type { Part } from "../host/types.ts";

export const detailsSchema = z.object({
  reports: z.array(
    z.object({
      /** A task_id or a race_id. */
      id: z.string(),
      task: z.string().optional(),
      /** Its short result lines, such as `status: done`. */
      facts: z.array(z.string()),
      /** The fork's own words, or those of a race's best attempt. */
      summary: z.string().optional(),
    }),
  ),
});

export type Report = z.infer<typeof detailsSchema>["reports"][number];

const onlyLooks = z.object({ action: z.enum(["list", "diff", "cost", "ratings"]) });

export function isForkCall(part: Part): boolean {
  return part.type === "tool" && /^fork_(?:session|race|control)$/.test(part.name);
}

export function storedReports(part: Part): Report[] | undefined {
  return part.type !== "file" && part.details ? detailsSchema.safeParse(part.details).data?.reports : undefined;
}

/** From one of our tools or deliveries. One that was stored with no data is given as its text. */
export function findReports(part: Part): { facts: string[]; summary: string }[] {
  if (part.type === "file" || !(part.type === "text" ? part.synthetic : isForkCall(part))) return [];
  const reports = storedReports(part);
  if (reports)
    return reports.map(({ id, task, facts, summary = "" }) => ({
      facts: [task ? `${id}: ${task}` : id, ...facts],
      summary,
    }));
  if (part.type === "text") return part.delivered ? [{ facts: [], summary: part.text }] : [];
  return part.state === "done" && !onlyLooks.safeParse(part.input).success ? [{ facts: [], summary: part.output }] : [];
}
