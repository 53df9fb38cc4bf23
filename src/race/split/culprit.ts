/** Whether the tests fail with just these parts. Undefined if they could not be run. */
export type Fails = (parts: number[]) => Promise<boolean | undefined>;

class Inconclusive extends Error {}

/** The least count in (`low`, `high`] for which it fails, given that it passes at `low` and fails at `high`. */
async function bisect(low: number, high: number, failsAt: (count: number) => Promise<boolean>): Promise<number> {
  if (high - low <= 1) return high;
  const middle = (low + high) >> 1;
  return (await failsAt(middle)) ? bisect(low, middle, failsAt) : bisect(middle, high, failsAt);
}

/**
 * The fewest parts that fail together, given that none passes and all fail. It takes about log2(parts) runs for each
 * part that it names. Undefined if a run could not be made.
 */
export async function findCulprits(parts: number[], run: Fails): Promise<number[] | undefined> {
  const fails = async (some: number[]): Promise<boolean> => {
    const result = await run(some);
    if (result === undefined) throw new Inconclusive();
    return result;
  };
  const culprits: number[] = [];
  let suspects = parts;
  try {
    // The last part of the shortest failing run is needed. Whatever else is needed came before it.
    do {
      const count = await bisect(0, suspects.length, (first) => fails([...suspects.slice(0, first), ...culprits]));
      culprits.unshift(...suspects.slice(count - 1, count));
      suspects = suspects.slice(0, count - 1);
    } while (suspects.length > 0 && !(await fails(culprits)));
    return culprits;
  } catch (error) {
    if (error instanceof Inconclusive) return undefined;
    throw error;
  }
}
