// What an action on a race is given, and what it comes to. Both are plain JSON, for the terminal half's sake.
import { z } from "zod";
import type { FilePatches } from "../../fork/change/patches.ts";
import type { Cleaning } from "../../workspace/pool/disk.ts";
import type { Warning } from "../../workspace/warnings.ts";
import type { Note } from "../notes.ts";
import type { Race, WorkID } from "../record.ts";
import type { Doubt } from "../verdict/record.ts";

const workSchema = z.union([z.int().positive(), z.literal("whole")]);

export const requestSchema = z.object({
  /** A race_id, or an attempt's task_id. */
  id: z.string().optional(),
  attempt: workSchema.optional(),
  against: workSchema.optional(),
  files: z.array(z.string()).min(1).optional(),
  /** No name in `files` counts as the user's word to take their uncommitted work away. */
  keepUserWork: z.boolean().optional(),
  /** Takes back the race's applies first. */
  swap: z.boolean().optional(),
  /** The user has seen what `listCautions` gives. */
  confirmed: z.boolean().optional(),
  name: z.string().optional(),
  prompt: z.string().optional(),
  typedTestCommand: z.string().min(1).optional(),
  testTimeoutSeconds: z.number().positive().max(86_400).optional(),
  background: z.boolean().optional(),
});

export type RaceRequest = z.infer<typeof requestSchema>;

type OnWork<Action, More> = { action: Action; race: Race; work: WorkID } & More;

/** `activate` is the file that gives a shell its variables and ports. */
export type CheckoutOutcome = OnWork<
  "checkout",
  { directory: string; reused: boolean; activate: string; warnings: Note[] }
>;

export type RaceOutcome =
  | { action: "show"; race: Race }
  | { action: "started"; race: Race; round: "check" | "refine" }
  | OnWork<"diff", { against?: WorkID; diff: FilePatches }>
  /** In the `spared` files the change took uncommitted work away, and the apply did not. */
  | OnWork<"apply", { paths: string[]; warnings: Warning[]; doubts: Doubt[]; spared: string[] }>
  /** After these two nothing was applied. The hunks are those that the chat may read. */
  | OnWork<"conflict", { message: string; hunks: { path: string; text: string }[] }>
  | OnWork<"switched", { warning: Warning }>
  | OnWork<"undo", { paths: string[]; warnings: Warning[]; stillApplied?: WorkID }>
  | OnWork<"branch", { name: string; commit: string; dependsOn: string[]; leftOut: string[]; doubts: Doubt[] }>
  | CheckoutOutcome
  | { action: "stop"; race: Race; work?: number; found: "running" | "elsewhere" | "at rest" }
  | { action: "discard"; id: string; lost: string[]; wasApplied: boolean }
  | ({ action: "clean" } & Cleaning);
