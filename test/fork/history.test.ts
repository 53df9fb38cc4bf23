import { afterEach, beforeEach, expect, spyOn, test } from "bun:test";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import fc from "fast-check";
import { z } from "zod";
import { Registry } from "../../src/fork/registry.ts";
import { Ledger, readSpend } from "../../src/fork/run/spend.ts";
import { appendHistory, historyFile, readHistory } from "../../src/fork/store/history.ts";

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
  const source = `import { appendHistory } from ${JSON.stringify(path.resolve(import.meta.dir, "../../src/fork/store/history.ts"))};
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

const lineOf = (cost: number, at = Date.now()) => `${JSON.stringify({ version: 1, at, type: "fork", cost })}\n`;

test("a million old lines are never read, and recent ones only once", async () => {
  const file = path.join(folder, "history.jsonl");
  writeFileSync(file, lineOf(1, 1000).repeat(1_000_000) + lineOf(1).repeat(20_000));
  await using handle = await open(file);
  using reads = spyOn(Object.getPrototypeOf(handle), "read");
  const bytesRead = () => reads.mock.calls.reduce((sum, [buffer]) => sum + buffer.length, 0);
  const ledger = new Ledger();
  expect(await ledger.read(file)).toEqual({ daily: 20_000, weekly: 20_000 });
  expect(bytesRead()).toBeWithin(1_000_000, 2_000_000);
  reads.mockClear();
  appendFileSync(file, lineOf(2));
  expect((await ledger.read(file)).daily).toBe(20_002);
  expect(bytesRead()).toBeLessThan(1000);
});

test("spend is right wherever a reading falls: in a line, or after the file is trimmed or replaced", async () => {
  const file = path.join(folder, "history.jsonl");
  const ledger = new Ledger();
  const steps = fc.tuple(fc.array(fc.integer({ min: 1, max: 99 })), fc.nat(70), fc.nat(5));
  let total = 0;
  for (const [costs, cut, fate] of fc.sample(steps, { seed: 3, numRuns: 200 })) {
    const text = costs.map((cost) => lineOf(cost)).join("");
    total = costs.reduce((sum, cost) => sum + cost, fate === 0 ? 0 : total);
    (fate === 0 ? writeFileSync : appendFileSync)(file, text.slice(0, cut));
    await ledger.read(file);
    appendFileSync(file, text.slice(cut));
    expect((await ledger.read(file)).daily).toBe(total);
  }
  appendFileSync(file, lineOf(5).trim());
  expect((await ledger.read(file)).daily).toBe(total + 5);
});
