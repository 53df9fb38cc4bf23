import path from "node:path";
import { HOST } from "../test/support/opencode.ts";
import { interleave, printRow } from "./report.ts";

export const FLOOR_PLUGIN = path.join(import.meta.dir, "floor", HOST === 1 ? "index.ts" : "");

type Sample = () => Promise<number>;

/** Prints ours against the comparison, and beside it the floor plugin's. BOOMERANG_ROUNDS is for a quick trial. */
export async function compareWithFloor(
  measure: string,
  { target, rounds, warmUps }: { target: number; rounds: number; warmUps?: number },
  { ours, floor, theirs }: { ours: Sample; floor: Sample; theirs: Sample },
): Promise<void> {
  const count = Number(process.env.BOOMERANG_ROUNDS ?? rounds);
  const [mine, base] = await interleave(count, ours, theirs, warmUps);
  const [least, again] = await interleave(count, floor, theirs, warmUps);
  const times = `${mine.toFixed(0)} ms / ${base.toFixed(0)} ms`;
  const figures = `${times} = ${(mine / base).toFixed(2)}× (floor ${(least / again).toFixed(2)}×)`;
  printRow(measure, figures, `≤ ${target}×`, mine / base <= target);
}
