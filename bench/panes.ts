import path from "node:path";
import { median } from "../src/race/verdict/figures.ts";
import { startSession } from "../test/panes/session.ts";
import { findProcesses, MULTIPLEXERS, type MultiplexerName, waitUntil } from "../test/support/multiplexers.ts";
import { PROJECT } from "../test/support/sandbox.ts";
import { printRow, timed } from "./report.ts";

const ROUNDS = 7;
const OPENCODE = path.join(PROJECT, "node_modules/opencode-ai/bin/opencode.exe");

/** The largest resident size, in MB, of the viewers that are fed from `directory`. */
function measureViewers(directory: string): number {
  const viewers = findProcesses(`${directory}/boomerang-`);
  if (viewers.length === 0) throw new Error("No viewer was found to measure.");
  return Math.max(...viewers.map(({ residentKb }) => residentKb)) / 1024;
}

/** From asking for `count` panes at once until the last one's text is on screen. */
async function openPanes(name: MultiplexerName, count: number): Promise<{ elapsed: number; memory: number }> {
  await using session = await startSession(name, { runtime: OPENCODE });
  const ids = Array.from({ length: count }, (_, index) => String(index));
  const elapsed = await timed(async () => {
    for (const id of ids) {
      await session.open(id);
      await session.say(id, `words of ${id}`);
    }
    await waitUntil(session.capture, (screen) => ids.every((id) => screen.includes(`words of ${id}`)));
  });
  return { elapsed, memory: measureViewers(session.directory) };
}

export async function benchPanes(): Promise<void> {
  for (const name of MULTIPLEXERS) {
    let memory = 0;
    for (const [count, title] of [
      [1, "One pane"],
      [3, "The last of three panes"],
    ] as const) {
      const runs = [];
      for (let round = 0; round < ROUNDS; round++) runs.push(await openPanes(name, count));
      const elapsed = median(runs.map((run) => run.elapsed));
      printRow(`${title} in ${name}`, `${elapsed.toFixed(0)} ms`, "≤ 500 ms", elapsed <= 500);
      memory = Math.max(memory, ...runs.map((run) => run.memory));
    }
    printRow(`A viewer's resident memory in ${name}`, `${memory.toFixed(0)} MB`, "under 40 MB", memory < 40);
  }
}
