export { applyAttempt, undoApply } from "./attempts/apply.ts";
export { createBranch } from "./attempts/branch.ts";
export {
  createRace,
  findBranchSwitch,
  readRace,
  setAttemptBase,
  setAttemptCommit,
  setRaceRunning,
  surveyRaces,
  updateRace,
} from "./attempts/races.ts";
export { discardRace, listExpired, salvageAndSweep } from "./attempts/sweep.ts";
export { readChange } from "./attempts/user-work.ts";
export { readPatch, summarizeDiff } from "./git/diff.ts";
export { measureRaceBytes } from "./git/hold.ts";
export { Conflict, findMarkers, mergeChange, overlayFiles } from "./git/merge.ts";
export { treeOf } from "./git/store.ts";
export { acquireWorktree } from "./pool/acquire.ts";
export { isWorktreeDirectory } from "./pool/state.ts";
export type * from "./pool/types.ts";
export { openRepo } from "./repo.ts";
export { listChangesSince, snapshot } from "./tree/base.ts";
export type * from "./types.ts";
