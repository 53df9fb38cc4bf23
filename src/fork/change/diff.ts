import type { Rule } from "../../host/rules.ts";
import { summarizeDiff } from "../../workspace/git/diff.ts";
import type { Repo } from "../../workspace/types.ts";
import type { App } from "../app.ts";
import { type FilePatches, readFilePatches } from "./patches.ts";
import { pickFiles } from "./paths.ts";
import { mayReadIn } from "./permissions.ts";

export const DIFF_BYTES = 32_000;

export interface DiffRequest {
  from: string;
  to: string;
  /** Starts the sentence that refuses a name. */
  title: string;
  /** Files and folders, as the asker named them. */
  files?: string[];
}

/** A fork's or an attempt's change, as far as a chat with these rules may read it. */
export async function readDiff(app: App, repo: Repo, rules: Rule[], request: DiffRequest): Promise<FilePatches> {
  const { from, to, title, files } = request;
  const changed = await summarizeDiff(repo, from, to);
  const picked = files ? pickFiles(repo, files, changed, title) : changed;
  return readFilePatches(repo, [from, to], picked, DIFF_BYTES, mayReadIn(app, repo, rules));
}
