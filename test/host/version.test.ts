import { expect, test } from "bun:test";
import { isTooOld } from "../../src/host/v1/api.ts";

test("only a release below engines.opencode is too old", () => {
  expect(["1.15.13", "1.2.27", "1.17.0", "1.19.5", "0.0.0-dev-1", "local", ""].filter(isTooOld)).toEqual([
    "1.15.13",
    "1.2.27",
  ]);
});
