import { describe, test } from "bun:test";

/** A `describe` for tests that `problem` may rule out. They then skip and say so, or in CI fail. */
export function describeUnless(problem, title, body) {
  if (!problem) return void describe(title, body);
  const reason = `${title}: ${problem} (see .ci/install-tools)`;
  if (process.env.CI === "true") return void test(reason, () => Promise.reject(new Error(reason)));
  console.warn(`Skipping ${reason}`);
  describe.skip(reason, body);
}
