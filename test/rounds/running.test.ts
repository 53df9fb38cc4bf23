// A running race on the fake host and real git, for orders of events that the real host rarely produces.
import { afterEach, expect, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beginRace } from "../../src/commands/race-result.ts";
import { dispatchFork } from "../../src/fork/actions/dispatch.ts";
import { act, races } from "../../src/plugin/race-actions.ts";
import { listReviewFiles } from "../../src/race/actions/diff.ts";
import { listDoubts } from "../../src/race/doubts.ts";
import { locate } from "../../src/race/find.ts";
import { PoolState } from "../../src/workspace/pool/claim.ts";
import { useFakeHost } from "../support/fake-host.ts";
import { Sandbox } from "../support/sandbox.ts";

const sandboxes: Sandbox[] = [];
const pools: PoolState[] = [];
afterEach(() => Promise.all(pools.splice(0).flatMap(({ releases }) => [...releases.values()])));
const makeHost = useFakeHost();
afterEach(() => {
  for (const sandbox of sandboxes.splice(0)) sandbox.remove();
});

function setUp(race: object = {}, options: object = {}) {
  const sandbox = new Sandbox();
  sandboxes.push(sandbox);
  const fake = makeHost({ ...options, race: { select: "manual", sandbox: "off", ...race } }, sandbox.workspace);
  pools.push(fake.app.registry.part(PoolState));
  const start = (count: number, more = {}) =>
    beginRace(fake.app, { caller: fake.caller(), ...more }, { kind: "race", prompt: "Go.", count });
  return { fake, start };
}

const write = ({ session }, text: string) => writeFileSync(path.join(session.directory, "work.txt"), text);

test("a mistyped judge model is refused before any attempt starts", async () => {
  const { fake, start } = setUp({ select: "confirm", judgeModel: "alpha/mian" });
  await expect(start(2)).rejects.toThrow('Model "alpha/mian" is unknown');
  expect(fake.sessions.size).toBe(1);
});

test("a misspelt race option starts nothing", async () => {
  const { fake, start } = setUp({ tsetCommand: "true" });
  await expect(start(2)).rejects.toThrow("testCommand");
  expect(fake.sessions.size).toBe(1);
});

test("every file that takes uncommitted work away is marked, however many there are", async () => {
  const { fake, start } = setUp();
  const drafts = Array.from({ length: 25 }, (_, at) => `draft-${at + 10}.txt`);
  for (const name of drafts) writeFileSync(path.join(fake.host.root, name), `The notes in ${name}\n`);
  fake.respond = (turn) => {
    for (const name of drafts) rmSync(path.join(turn.session.directory, name));
    write(turn, "new");
    turn.answer();
  };
  const { id, attempts } = await (await start(2)).finished;
  expect(attempts[0].change.takesAway).toEqual(drafts);
  const files = await listReviewFiles(await locate(fake.app, fake.caller().session.id, { id, attempt: 1 }));
  expect(files.map(({ takesAway }) => takesAway)).toEqual([undefined, ...drafts.map(() => "only")]);
});

test("attempts queue behind maxConcurrent, and the judge is not starved", async () => {
  const { fake, start } = setUp({ select: "confirm" }, { maxConcurrent: 1 });
  let most = 0;
  fake.respond = (turn) => {
    most = Math.max(most, fake.open.size);
    if (turn.session.title.startsWith("Attempt")) write(turn, "same");
    turn.answer('{ "scores": [{ "label": "A", "score": 9, "reason": "Fine." }] }');
  };
  const race = await (await start(3)).finished;
  expect([most, race.attempts.map(({ score }) => score)]).toEqual([1, [9, 9, 9]]);
});

test("a stop keeps the work in hand, and starts nothing that was queued", async () => {
  const { fake, start } = setUp({ maxConcurrent: 1 });
  const controller = new AbortController();
  const { finished } = await start(2, { signal: controller.signal });
  write(await fake.nextTurn(), "half done");
  controller.abort();
  const [first, second] = (await finished).attempts;
  expect([first.status, first.change.firstFiles]).toEqual(["stopped", ["work.txt"]]);
  expect(second.cause).toStartWith("never started");
  expect([fake.turns.length, fake.app.registry.races.size]).toEqual([1, 0]);
});

test("one attempt that spends the race's budget stops a rival in mid-step", async () => {
  const { fake, start } = setUp({ totalBudgetUsd: 1 });
  const { finished } = await start(2);
  const [spender] = [await fake.nextTurn(), await fake.nextTurn()];
  spender.answer("Done.", 2);
  expect((await finished).attempts.map(({ status }) => status).sort()).toEqual(["done", "over_budget"]);
});

test("of a follow-up, a refine and a check that come together, one runs", async () => {
  const { fake, start } = setUp();
  fake.respond = (turn) => {
    write(turn, turn.session.id);
    turn.answer();
  };
  const { id, attempts } = await (await start(2)).finished;
  const invocation = { caller: fake.caller(), ask: async () => {} };
  const endings = await Promise.allSettled([
    dispatchFork(fake.app, invocation, { prompt: "More.", resume: attempts[0].sessionID }),
    act(fake.app, invocation, "refine", { id }),
    act(fake.app, invocation, "check", { id }),
  ]);
  const refusals = endings.filter(({ status }) => status === "rejected").map(({ reason }) => reason.message);
  expect(refusals).toEqual([expect.stringContaining("still running"), expect.stringContaining("still running")]);
});

test("a follow-up whose session cannot be readied leaves the earlier result standing", async () => {
  const { fake, start } = setUp();
  fake.respond = (turn) => {
    write(turn, turn.session.id);
    turn.answer();
  };
  const { id, attempts } = await (await start(2)).finished;
  const invocation = { caller: fake.caller(), ask: async () => {} };
  const before = await races.act(fake.app, invocation, "list", { id });
  fake.host.agentRules = async () => undefined;
  await expect(dispatchFork(fake.app, invocation, { prompt: "More.", resume: attempts[0].sessionID })).rejects.toThrow(
    "was not continued",
  );
  expect(await races.act(fake.app, invocation, "list", { id })).toEqual(before);
});

test("ignored files that the tests make again are build output, and cast no doubt", async () => {
  const { fake, start } = setUp({ testCommand: "grep -q good work.txt && touch app.out" });
  writeFileSync(path.join(fake.host.root, ".gitignore"), "*.out\n");
  fake.respond = (turn) => {
    write(turn, "good");
    writeFileSync(
      path.join(turn.session.directory, turn.session.title.startsWith("Attempt 1") ? "app.out" : "notes.out"),
      "",
    );
    turn.answer();
  };
  const race = await (await start(2)).finished;
  expect(race.attempts.map((attempt) => listDoubts(race, attempt))).toEqual([
    [],
    [{ kind: "ignored", files: ["notes.out"] }],
  ]);
});
