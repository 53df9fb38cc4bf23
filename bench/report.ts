import { median } from "../src/race/verdict/figures.ts";

export async function timed(job: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await job();
  return performance.now() - startedAt;
}

type Sample = () => Promise<number>;

/** Takes turns, swapping who goes first, so that drift in the machine hits both sides alike. */
export async function interleave(rounds: number, ours: Sample, theirs: Sample, warmUps = 1): Promise<[number, number]> {
  const samples: [number[], number[]] = [[], []];
  for (let round = -warmUps; round < rounds; round++) {
    for (const side of round % 2 === 0 ? [0, 1] : [1, 0]) {
      const sample = await [ours, theirs][side]();
      if (round >= 0) samples[side].push(sample);
    }
  }
  return [median(samples[0]), median(samples[1])];
}

export function printRow(measure: string, figures: string, target: string, met: boolean): void {
  console.log(`| ${measure} | ${figures} | ${target} | ${met ? "yes" : "NO"} |`);
}

export function printRatio(measure: string, [ours, theirs]: [number, number], target: number): void {
  const ratio = ours / theirs;
  printRow(
    measure,
    `${ours.toFixed(0)} ms / ${theirs.toFixed(0)} ms = ${ratio.toFixed(2)}×`,
    `≤ ${target}×`,
    ratio <= target,
  );
}
