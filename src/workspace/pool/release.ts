import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import type { Repo } from "../types.ts";
import { type Claim, PoolState } from "./claim.ts";
import { Stamps } from "./copies/stamps.ts";
import { refuseWorktree } from "./fill.ts";
import { markSetUp } from "./ignored.ts";
import type { Tracked } from "./layout.ts";
import { prune } from "./prune.ts";
import { saveWorktree } from "./save.ts";
import { changeState, type Job, markFree, readState } from "./state.ts";
import { trimWhenQuiet } from "./surplus.ts";
import type { BeforeDelete, SavedAttempt, Worktree } from "./types.ts";

interface Holding {
  repo: Repo;
  claim: Claim;
  job: Job;
  scratch: boolean;
  tracked: Tracked;
  beforeDelete?: BeforeDelete;
}

/** Checks every copy now, off the path of the next request, which then need only look at the user's side. */
async function clearLitter(root: string, tracked: Tracked): Promise<void> {
  const stamps = await Stamps.read(root);
  const { seen, bytes } = await prune(root, tracked, stamps);
  stamps.keepOnly(seen);
  await stamps.write(root);
  changeState(root, { verified: true, bytes });
}

export function controlWorktree(holding: Holding): Pick<Worktree, "markSetUp" | "save" | "release" | "keep"> {
  const { repo, claim, job, scratch } = holding;
  const local = repo.registry.part(PoolState);
  const { root } = claim;
  let saving: Promise<unknown> = Promise.resolve();
  let ending: Promise<void> | undefined;
  /** On a full disk, the worktree's own record may not say so. */
  let isSafe = scratch;

  const save = async (): Promise<SavedAttempt> => {
    isSafe = false;
    const saved = await saveWorktree(repo, root, job);
    isSafe = !saved.incomplete;
    return saved;
  };

  const recycle = async (): Promise<void> => {
    if (!isSafe && readState(root).phase === "working") await save();
    if (!isSafe) return;
    markFree(root);
    // If this fails, the next request checks the worktree itself, and reports what is wrong.
    await clearLitter(root, holding.tracked);
  };

  const end = (finish: () => Promise<void> | void): Promise<void> => {
    if (ending) return ending;
    ending = saving.then(finish).finally(() => {
      local.releases.delete(root);
      claim.unlock();
      trimWhenQuiet(local, path.dirname(root), holding.beforeDelete);
    });
    local.releases.set(
      root,
      ending.catch(() => {}),
    );
    return ending;
  };

  return {
    async markSetUp(): Promise<void> {
      if (scratch || ending) return;
      await markSetUp(repo, root, job).catch((error: unknown) => Promise.reject(refuseWorktree(root, error)));
    },
    async save(): Promise<SavedAttempt> {
      if (ending) throw new Refusal(`Attempt ${job.attempt} no longer holds ${root}.`, "conflict");
      if (scratch) throw new Refusal("A folder for tests is never saved.", "invalid");
      const saved = saving.then(save);
      saving = saved.catch(() => {});
      return saved;
    },
    keep: () => end(() => changeState(root, { phase: "kept" })),
    release: () => end(recycle).catch(() => {}),
  };
}
