import { expect, test } from "bun:test";
import { Semaphore } from "../../src/util/semaphore.ts";

test("nothing starts beside work that must run alone", async () => {
  const turns = new Semaphore();
  const leave = await turns.take(1);
  const next = turns.take(4);
  expect([turns.isFree(4), Bun.peek.status(next)]).toEqual([false, "pending"]);
  leave();
  leave();
  await next;
  expect([turns.isFree(1), turns.isFree(2)]).toEqual([false, true]);
});

test("every limit holds for as long as its asker runs, and all who wait get a turn", async () => {
  let seed = 7;
  const random = (below) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const turns = new Semaphore();
  const running = new Set();
  const work = async (_, at) => {
    const [asker, giveUp] = [{ limit: 1 + random(4) }, new AbortController()];
    const turn = turns.take(asker.limit, giveUp.signal);
    if (at % 7 === 6) giveUp.abort();
    const leave = await turn;
    if (!leave) return false;
    running.add(asker);
    for (const { limit } of running) expect(running.size).toBeLessThanOrEqual(limit);
    for (let steps = random(9); steps > 0; steps--) await undefined;
    running.delete(asker);
    leave();
    return true;
  };
  expect((await Promise.all(Array.from({ length: 140 }, work))).filter(Boolean)).toHaveLength(120);
});
