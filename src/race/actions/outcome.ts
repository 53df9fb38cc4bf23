// What each action on a race comes to. It is plain JSON, so the terminal half gets it as it is.
import type { FilePatches } from "../../fork/change/patches.ts";
import type { Race, WorkID } from "../record.ts";
import type { Doubt } from "../verdict/record.ts";

interface OnWork {
  race: Race;
  work: WorkID;
}

interface Moved extends OnWork {
  /** Written or deleted. */
  paths: string[];
  warnings: string[];
}

export interface CheckoutOutcome extends OnWork {
  action: "checkout";
  directory: string;
  reused: boolean;
  /** The file that gives a shell its variables and ports. */
  activate: string;
  warnings: string[];
}

export type RaceOutcome =
  | { action: "show"; race: Race }
  | { action: "started"; race: Race; round: "check" | "refine" }
  | (OnWork & { action: "diff"; against?: WorkID; diff: FilePatches })
  /** In the `spared` files the change took uncommitted work away, and the apply did not. */
  | (Moved & { action: "apply"; doubts: Doubt[]; spared: string[] })
  /** After these two nothing was applied. The hunks are those that the chat may read. */
  | (OnWork & { action: "conflict"; message: string; hunks: { path: string; text: string }[] })
  | (OnWork & { action: "switched"; message: string })
  | (Moved & { action: "undo"; stillApplied?: WorkID })
  | (OnWork & {
      action: "branch";
      name: string;
      commit: string;
      dependsOn: string[];
      leftOut: string[];
      doubts: Doubt[];
    })
  | CheckoutOutcome
  | { action: "stop"; race: Race; work?: number; found: "running" | "elsewhere" | "at rest" }
  | { action: "discard"; id: string; lost: string[]; wasApplied: boolean }
  | { action: "clean"; freedBytes: number; kept: { root: string; reason: string }[] };
