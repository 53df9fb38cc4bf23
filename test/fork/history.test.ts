import { afterEach, beforeEach, expect, test } from "bun:test";
import { appendFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import fc from "fast-check";
import { z } from "zod";
import { appendHistory, historyFile, readHistory } from "../../src/fork/history.ts";
import { Registry } from "../../src/fork/registry.ts";
import { readSpend } from "../../src/fork/spend.ts";

const callers = process.env.XDG_DATA_HOME;
let folder = "";
beforeEach(() => {
  folder = mkdtempSync(path.join(tmpdir(), "boomerang-history-"));
  process.env.XDG_DATA_HOME = folder;
});
afterEach(() => {
  if (callers === undefined) delete process.env.XDG_DATA_HOME;
  else process.env.XDG_DATA_HOME = callers;
  rmSync(folder, { recursive: true });
});

const readIds = async () => (await Array.fromAsync(readHistory(z.object({ id: z.string() })))).map(({ id }) => id);

test("two processes append at once and lose nothing", async () => {
  const source = `import { appendHistory } from ${JSON.stringify(path.resolve(import.meta.dir, "../../src/fork/history.ts"))};
    for (let n = 0; n < 200; n++) await appendHistory({ type: "fork", id: process.pid + ":" + n, pad: "x".repeat(9000) });`;
  await Promise.all(
    [1, 2].map(() => Bun.spawn([process.execPath, "-e", source], { env: { XDG_DATA_HOME: folder } }).exited),
  );
  expect(new Set(await readIds()).size).toBe(400);
});

test("forks that end together leave one whole line each, and no blank one", async () => {
  for (let round = 0; round < 30; round++) {
    rmSync(historyFile(), { force: true });
    await Promise.all(Array.from({ length: 8 }, () => appendHistory({ type: "fork" })));
    expect(readFileSync(historyFile(), "utf8")).toMatch(/^(\{.*\}\n){8}$/);
  }
});

test("torn or foreign lines lose nothing else", async () => {
  const written: string[] = [];
  const damage = fc.oneof(
    fc.uint8Array(),
    fc.json(),
    fc.nat(30).map((length) => '{"version":1,"id":"torn","at":123456}'.slice(0, length)),
  );
  for (const [index, junk] of fc.sample(damage, { seed: 7, numRuns: 200 }).entries()) {
    await appendHistory({ type: "fork", id: `kept ${index}\u2028` });
    written.push(`kept ${index}\u2028`);
    appendFileSync(historyFile(), junk);
  }
  expect(await readIds()).toEqual(written);
});

test("spend is summed over the last day and the last week", async () => {
  expect(await readSpend({ registry: new Registry() })).toMatchObject({ daily: 0, weekly: 0 });
  for (const [hours, cost] of [
    [1, 1],
    [25, 2],
    [24 * 8, 4],
  ])
    await appendHistory({ type: "fork", cost, at: Date.now() - hours * 3_600_000 });
  await appendHistory({ type: "race", cost: 8 });
  expect(await readSpend({ registry: new Registry() })).toMatchObject({ daily: 1, weekly: 3 });
});
