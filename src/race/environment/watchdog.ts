// A program: closes an environment whose OpenCode has died. See `startWatchdog` in open.ts.
import { claimFolder, cleanUp, readRecord, runnerOf } from "./clean-up.ts";
import { endProcesses, endsBeforeTeardown } from "./processes.ts";

const [folder = "", mark] = process.argv.slice(2);

// Claiming would make the data folder again, if it was deleted meanwhile.
if (!readRecord(folder)) process.exit(0);
// The claim makes the worktree's next user wait. The dead owner may look alive for a moment, or the disk be full.
const unlock = await claimFolder(folder, 1000).catch(() => undefined);
const record = readRecord(folder);
const { BUN_BE_BUN: _asBun, ...env } = process.env;
if (record && record.mark === mark) {
  const runner = runnerOf(folder, record, env);
  // The next OpenCode may save the worktree while a slow teardown runs, so what writes there stops first.
  await endProcesses(runner, endsBeforeTeardown).catch(() => {});
  await cleanUp(runner, record);
}
unlock?.();
process.exit(0);
