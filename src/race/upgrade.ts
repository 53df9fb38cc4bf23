// Records of versions 1 and 2, read as the current one. They kept some of their data in sentences.
import { z } from "zod";
import { redact } from "../context/redact/index.ts";
import { spokenText } from "../context/render.ts";
import type { App } from "../fork/app.ts";
import { type Omission, RACE_VERSION, type Race, toWorkID } from "./record.ts";

const attemptSchema = z.looseObject({
  approach: z.string().optional(),
  refines: z.number().optional(),
  score: z.number().optional(),
});
const leftOutSchema = z.object({ part: z.number(), why: z.string() });

/** Only what changed. Version 2 added optional fields to version 1. */
const oldSchema = z.looseObject({
  version: z.literal([1, 2]),
  isolated: z.boolean(),
  attempts: z.array(attemptSchema),
  decision: z.looseObject({ doubt: z.string().optional() }).optional(),
  split: z
    .looseObject({
      whole: z.looseObject({}).optional(),
      leftOut: z.array(leftOutSchema),
      culprit: z.string().optional(),
    })
    .optional(),
});

function readOmission({ part, why }: z.infer<typeof leftOutSchema>): Omission {
  const [, other, rival, files] =
    /^conflicts with (later edits|part (\d+)|the parts before it) in (.*)/.exec(why) ?? [];
  if (!files) return { part, reason: why === "unticked" ? why : "unfinished" };
  const reason = other === "later edits" ? "conflicts-with-tree" : "conflicts-with-parts";
  return { part, reason, rival: rival ? Number(rival) : undefined, files: files.split(", ") };
}

function upgradeAttempt(attempt: z.infer<typeof attemptSchema>): object {
  const { refines, approach = "", score } = attempt;
  const passes = score === undefined ? undefined : [{ score, place: 0 }];
  if (refines === undefined) return { ...attempt, passes };
  return { ...attempt, passes, refines: toWorkID(refines), wish: /^refine [^:]*: (.+)/s.exec(approach)?.[1] };
}

/** Any other value is returned as it is. */
export function upgrade(record: unknown): unknown {
  const old = oldSchema.safeParse(record).data;
  if (!old) return record;
  const { split, decision, isolated, attempts } = old;
  const reasons = decision?.doubt ? [{ kind: "failure", message: decision.doubt }] : [];
  return {
    ...old,
    version: RACE_VERSION,
    kind: split ? "split" : isolated ? "isolated" : "race",
    attempts: attempts.map(upgradeAttempt),
    decision: decision && { ...decision, reasons },
    whole: split?.whole && {
      ...split.whole,
      number: "whole",
      merged: split.merged,
      leftOut: split.leftOut.map(readOmission),
      culprits: split.culprit?.match(/\d+/g)?.map(Number),
    },
  };
}

/** The race's whole task, redacted. A version 1 record kept one line of it, but its first attempt was sent all. */
export async function recallTask({ host }: App, { prompt, task, attempts: [first] }: Race): Promise<string> {
  if (prompt !== undefined || !first?.sessionID || !(await host.session(first.sessionID))) return prompt ?? task;
  let oldest = "";
  for await (const message of host.transcript(first.sessionID))
    if (message.role === "user") oldest = spokenText(message) || oldest;
  // Its approach came last, as a paragraph of its own.
  const end = first.approach ? oldest.lastIndexOf("\n\n", oldest.length - first.approach.length) : -1;
  return (await redact(end > 0 ? oldest.slice(0, end) : oldest)) || task;
}
