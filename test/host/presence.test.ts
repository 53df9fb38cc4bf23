import { expect, test } from "bun:test";
import { Presence } from "../../src/host/presence.ts";

test("a terminal that has answered may be slow, and is waited for only once after it has gone", async () => {
  let answersAfterMs = 10;
  const presence = new Presence({
    announce() {},
    async until(check, limitMs) {
      if (answersAfterMs < limitMs) presence.hearPong();
      return check();
    },
  });
  const found = [];
  for (answersAfterMs of [10, 2000, Infinity, 2000]) found.push(await presence.check(async () => {}));
  expect(found).toEqual([true, true, false, false]);
});
