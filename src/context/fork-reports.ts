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

export function storedReports(part: Part): Report[] | undefined {
  return part.type !== "file" && part.details ? detailsSchema.safeParse(part.details).data?.reports : undefined;
}
