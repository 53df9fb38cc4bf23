import { expect, test } from "bun:test";
import { Registry } from "../../src/fork/registry.ts";
import { holdInstance, releaseWhenIdle } from "../../src/race/instances.ts";

test("an idle instance is released, unless it is taken up again", async () => {
  const released = Promise.withResolvers();
  const app = { registry: new Registry(), host: { release: async (directory: string) => released.resolve(directory) } };
  releaseWhenIdle(app, "/reused", 1);
  holdInstance(app, "/reused");
  releaseWhenIdle(app, "/idle", 5);
  expect(await released.promise).toBe("/idle");
});
