export { applyAttempt, undoApply } from "./apply.ts";
export { createBranch } from "./branch.ts";
export { readChange } from "./change.ts";
export { readPatch, summarizeDiff } from "./diff.ts";
export { measureRaceBytes } from "./hold.ts";
export { Conflict, findMarkers, mergeChange, overlayFiles } from "./merge.ts";
export { treeOf } from "./neutral.ts";
export { acquireSlot } from "./pool/acquire.ts";
export { isSlotDirectory } from "./pool/state.ts";
export type * from "./pool/types.ts";
export {
  createRace,
  describeBranchSwitch,
  readRace,
  setAttemptBase,
  setAttemptCommit,
  setRaceRunning,
  surveyRaces,
  updateRace,
} from "./races.ts";
export { openRepo } from "./repo.ts";
export { listChangesSince, snapshot } from "./snapshot.ts";
export { discardRace, salvageAndSweep } from "./sweep.ts";
export type * from "./types.ts";
