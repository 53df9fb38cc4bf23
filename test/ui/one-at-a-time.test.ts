import { expect, test } from "bun:test";
import { oneAtATime } from "../../src/ui/review/one-at-a-time.ts";

/** Asks for all the others while the first is still running, and returns which ran. */
async function press(actions: string[], mayGoOn = true): Promise<number[]> {
  const ran: number[] = [];
  const { start, isBusy } = oneAtATime<number>(async (_, index) => {
    ran.push(index);
    return mayGoOn;
  });
  const all = Promise.all(actions.map((doing, index) => start(doing, index)));
  expect([ran, isBusy()]).toEqual([[0], true]);
  await all;
  expect(isBusy()).toBe(false);
  return ran;
}

test("one action that is asked for during another runs after it", async () => {
  expect(await press(["Applying…", "", "Undoing…"])).toEqual([0, 1]);
  expect(await press(["", ""])).toEqual([0, 1]);
});

test("a held key does not undo twice", async () => {
  expect(await press(["Undoing…", "Undoing…"])).toEqual([0]);
});

test("an action does not follow one that failed", async () => {
  expect(await press(["Applying…", "Undoing…"], false)).toEqual([0]);
});
