// Fills three attempts' folders with the given release's code, without OpenCode, and prints what that took as JSON.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Registry } from "../src/fork/registry.ts";

const [source = "", root = "", rounds = "1"] = process.argv.slice(2);
const workspace = await import(path.join(source, "workspace", "index.ts"));
const repo = await workspace.openRepo(root, new Registry());
const readPeakMb = (): number => process.resourceUsage().maxRSS / 1024;

async function race(): Promise<{ acquireMs: number; heldMs: number; peakMb: number }> {
  const raceId = randomUUID();
  const { commit } = await workspace.snapshot(repo);
  await workspace.createRace(repo, raceId, commit, {});
  let [heldMs, tickedAt] = [0, performance.now()];
  const ticker = setInterval(() => {
    heldMs = Math.max(heldMs, performance.now() - tickedAt);
    tickedAt = performance.now();
  }, 1);
  const startedAt = performance.now();
  const worktrees = await Promise.all(
    [1, 2, 3].map((attempt) => workspace.acquireWorktree(repo, { raceId, attempt, commit })),
  );
  const [acquireMs, peakMb] = [performance.now() - startedAt, readPeakMb()];
  await delay(5);
  clearInterval(ticker);
  for (const worktree of worktrees) writeFileSync(path.join(worktree.root, "pkg0", "file0.ts"), "changed");
  await Promise.all(worktrees.map((worktree) => worktree.release()));
  return { acquireMs, heldMs, peakMb };
}

const results = [];
for (let round = 0; round < Number(rounds); round++) results.push(await race());
console.log(JSON.stringify({ ...results.at(-1), finalPeakMb: readPeakMb() }));
