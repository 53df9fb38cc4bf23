import { expect, test } from "bun:test";
import { type Choice, computeRatings, listLosers } from "../../src/race/ratings.ts";

const pick = (race: string, winner: string, losers: string[], by = "user"): Choice => ({
  type: "pick",
  race,
  winner,
  losers,
  by,
});
const table = (...choices: Choice[]) =>
  Object.fromEntries(computeRatings(choices).map(({ model, rating }) => [model, Math.round(rating * 10) / 10]));

test("the winner plays each other model, in any order", () => {
  expect(table(pick("1", "a", ["b", "c"]))).toEqual({ a: 1232, b: 1184, c: 1184 });
  const first = pick("1", "b", ["c"]);
  expect(table(first, pick("2", "a", ["b", "c"]))).toEqual({ a: 1232, b: 1199.3, c: 1168.7 });
  expect(table(first, pick("2", "a", ["c", "b"]))).toEqual(table(first, pick("2", "a", ["b", "c"])));
});

test("an undone or automatic pick does not count, and a second pick replaces the first", () => {
  const undo: Choice = { type: "undo", race: "1" };
  expect(table(pick("1", "a", ["b"]), undo, pick("2", "a", ["b"], "auto"))).toEqual({});
  expect(table(pick("1", "a", ["b"]), undo, pick("1", "b", ["a"]))).toEqual({ b: 1216, a: 1184 });
});

test("a mix rates nobody, and undoing it brings back the whole pick under it", () => {
  const [whole, mix] = [pick("1", "a", ["b"]), pick("1", "b", ["a"], "mix")];
  const undo = (restores?: boolean): Choice => ({ type: "undo", race: "1", restores });
  expect([table(mix), table(whole, mix), table(whole, mix, mix, undo())]).toEqual([{}, {}, {}]);
  expect(table(whole, mix, undo(true))).toEqual({ a: 1216, b: 1184 });
  expect(table(whole, mix, undo(true), undo())).toEqual({});
});

test("when the host's undo brings back an earlier pick, that one counts", () => {
  const picks = [
    { ...pick("1", "a", ["b"]), attempt: 1 },
    { ...pick("1", "b", ["a"]), attempt: 2 },
  ];
  expect(table(...picks, { type: "undo", race: "1", restores: true, attempt: 1 })).toEqual({ a: 1216, b: 1184 });
});

test("an outage, a stop, a place in the queue and an identical change are no loss, and a refine does not play", () => {
  const attempt = (model: string, more = {}) => ({
    model,
    sessionID: "ses",
    status: "done",
    change: { tree: model },
    ...more,
  });
  const attempts = [
    attempt("winner"),
    attempt("winner", { change: { tree: "second try" } }),
    attempt("twin", { change: { tree: "winner" } }),
    attempt("down", { status: "failed", providerFailed: true }),
    attempt("stopped", { status: "stopped" }),
    attempt("queued", { status: "over_budget", sessionID: undefined }),
    attempt("silent", { status: "failed" }),
    attempt("worse"),
    attempt("refiner", { refines: 1 }),
  ];
  expect(listLosers({ attempts }, attempts[0])).toEqual(["silent", "worse"]);
  expect(listLosers({ attempts }, attempts.at(-1))).toEqual([]);
});
