import { afterAll, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { findIgnored } from "../../src/race/recover.ts";
import { locateKept } from "../../src/workspace/pool/ignored.ts";

const home = mkdtempSync(path.join(tmpdir(), "boomerang-recover-"));
const { XDG_DATA_HOME: before } = process.env;
afterAll(() => {
  if (before === undefined) delete process.env.XDG_DATA_HOME;
  else process.env.XDG_DATA_HOME = before;
  rmSync(home, { recursive: true });
});

test("a link among an attempt's kept files is listed, and not followed", async () => {
  process.env.XDG_DATA_HOME = home;
  const folder = locateKept({ raceId: "race_0123456789", attempt: 1 });
  mkdirSync(path.join(folder, "out/v1"), { recursive: true });
  writeFileSync(path.join(folder, "out/v1/é.txt"), "");
  symlinkSync("v1", path.join(folder, "out/latest"));
  expect(await findIgnored("race_0123456789", 1)).toEqual({ paths: ["out/latest", "out/v1/é.txt"], folder });
  expect(await findIgnored("race_0123456789", 2)).toBeUndefined();
});
