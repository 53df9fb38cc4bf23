import { expect, test } from "bun:test";
import fc from "fast-check";
import { findCulprits } from "../../src/race/split/together.ts";

const splits = fc.integer({ min: 1, max: 30 }).chain((count) => {
  const parts = Array.from({ length: count }, (_, at) => at + 1);
  return fc.record({
    parts: fc.constant(parts),
    guilty: fc.subarray(parts, { minLength: 1, maxLength: Math.min(3, count) }),
  });
});

test("the parts that fail together are found in a few runs each", () =>
  fc.assert(
    fc.asyncProperty(splits, async ({ parts, guilty }) => {
      let runs = 0;
      const found = await findCulprits(
        parts,
        async (some) => ++runs > 0 && guilty.every((part) => some.includes(part)),
      );
      expect(found).toEqual(guilty);
      expect(runs).toBeLessThanOrEqual(guilty.length * (Math.ceil(Math.log2(parts.length)) + 1));
    }),
    { seed: 16 },
  ));

test("nobody is blamed when a run cannot be made", async () => {
  expect(await findCulprits([1, 2, 3], async () => undefined)).toBeUndefined();
});
