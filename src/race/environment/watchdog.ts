// A program: closes an environment whose OpenCode has died. See `startWatchdog` in open.ts.
import { claimFolder, cleanUp, readRecord } from "./clean-up.ts";
import { endProcesses, endsBeforeTeardown } from "./processes.ts";

const [folder = "", mark] = process.argv.slice(2);

// Claiming would make the data folder again, if it was deleted meanwhile.
if (!readRecord(folder)) process.exit(0);
// The claim makes the worktree's next user wait. The dead owner may look alive for a moment, or the disk be full.
const unlock = await claimFolder(folder, 1000).catch(() => undefined);
const { BUN_BE_BUN: _asBun, ...env } = process.env;
const runner = readRecord(folder, env);
if (runner && runner.mark === mark) {
  // The next OpenCode may save the worktree while a slow teardown runs, so what writes there stops first.
  await endProcesses(runner, endsBeforeTeardown).catch(() => {});
  await cleanUp(runner);
}
unlock?.();
process.exit(0);
