import path from "node:path";
import { median } from "../src/race/verdict/figures.ts";
import { HOST } from "../test/support/opencode.ts";
import { printRow } from "./report.ts";

export const FLOOR_PLUGIN = path.join(import.meta.dir, "floor", HOST === 1 ? "index.ts" : "");

type Sample = () => Promise<number>;

/** Prints ours against the comparison, and beside it the floor plugin's. BOOMERANG_ROUNDS is for a quick trial. */
export async function compareWithFloor(
  measure: string,
  { target, rounds, warmUps = 1 }: { target: number; rounds: number; warmUps?: number },
  { ours, floor, theirs }: { ours: Sample; floor: Sample; theirs: Sample },
): Promise<void> {
  const count = Number(process.env.BOOMERANG_ROUNDS ?? rounds);
  const sides = [ours, floor, theirs].map((sample) => ({ sample, times: [] as number[] }));
  for (let round = 0; round < warmUps + count; round++) {
    // Each goes first in turn, so that drift in the machine hits all alike.
    for (const offset of sides.keys()) {
      const side = sides[(round + offset) % sides.length];
      side.times.push(await side.sample());
    }
  }
  const [mine, least, base] = sides.map(({ times }) => median(times.slice(warmUps)));
  const times = `${mine.toFixed(0)} ms / ${base.toFixed(0)} ms`;
  const figures = `${times} = ${(mine / base).toFixed(2)}× (floor ${(least / base).toFixed(2)}×)`;
  printRow(measure, figures, `≤ ${target}×`, mine / base <= target);
}
