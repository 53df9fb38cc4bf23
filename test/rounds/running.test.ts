// A running race on the fake host and real git, for orders of events that the real host rarely produces.
import { afterEach, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { raceCommand } from "../../src/commands/race.ts";
import { beginRace } from "../../src/commands/race-result.ts";
import { dispatchFork } from "../../src/fork/actions/dispatch.ts";
import { formatEvidence } from "../../src/format/model/race.ts";
import { raceTools } from "../../src/plugin/race.ts";
import { act, races } from "../../src/plugin/race-actions.ts";
import { listReviewFiles } from "../../src/race/actions/diff.ts";
import { listDoubts } from "../../src/race/doubts.ts";
import { locate } from "../../src/race/find.ts";
import { PoolState } from "../../src/workspace/pool/claim.ts";
import { useFakeHost } from "../support/fake-host.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, scoring } from "../support/races.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sh } from "../workspace/fixture.ts";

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
  const start = (count: number, more = {}, request = {}) =>
    beginRace(fake.app, { caller: fake.caller(), ...more }, { kind: "race", prompt: "Go.", count, ...request });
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

const SUBMODULE = `git init -q lib; cd lib; echo old | tee edited clean; git add -A; git commit -qm lib; cd ..
  git submodule -q add ./lib; git commit -qm lib`;

test("an agent asks before it discards work that is in no diff", async () => {
  const { fake, start } = setUp();
  sh(fake.host.root, `${SUBMODULE}; echo mine > draft`);
  const works = ["echo new > lib/edited", "echo new > aside; git stash -qu", "rm draft", ":"];
  fake.respond = (turn) => {
    sh(turn.session.directory, works[Number(/\d/.exec(turn.session.title)[0]) - 1]);
    turn.answer();
  };
  const { id } = await (await start(4)).finished;
  const ask = (request) => Promise.reject(new Error(JSON.stringify(request)));
  const caller = { ...fake.caller(), rules: [{ permission: "*", pattern: "*", action: "ask" }] };
  const asked = await act(fake.app, { caller, ask }, "discard", { id }).then(() => "", String);
  expect([...new Set(asked.match(/attempt \d/g))]).toEqual(["attempt 1", "attempt 2", "attempt 3"]);
});

test("with no sandbox, writes to the user's submodule, protected and large ignored files are named too", async () => {
  const { fake, start } = setUp();
  const { root } = fake.host;
  const caller = fake.caller();
  caller.rules = [...caller.rules, { permission: "read", pattern: "*key", action: "deny" }];
  sh(root, "echo old > key; git add key");
  sh(
    root,
    `${SUBMODULE}; echo mine | tee lib/edited lib/draft; echo '*.db' > .gitignore; seq 300000 | tee a.db > b.db`,
  );
  fake.respond = (turn) => {
    sh(root, "echo lost | tee lib/edited lib/draft lib/clean a.db key");
    turn.answer();
  };
  const { treeChanges: [{ files, earlier }] = [{}] } = await (await start(2, { caller })).finished;
  expect(files?.sort()).toEqual(["a.db", "key", "lib/clean", "lib/draft", "lib/edited"]);
  expect(sh(earlier, "cat lib/edited lib/draft")).toBe("mine\nmine");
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
  fake.host.agents = async () => [];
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

test("with race.enabled off the tool is absent, and the command says why", async () => {
  const { fake } = setUp({ enabled: false });
  expect(raceTools(fake.app)).toEqual([]);
  const typed = raceCommand(fake.app, { sessionID: fake.caller().session.id, text: "go", attachments: [] });
  await expect(typed).rejects.toThrow("race.enabled");
});

/** A race in which each attempt writes its own files, with a judge that is given the text of its case. */
async function judgedRace(race: object, files: Record<string, string>[], judge, request = {}) {
  const { fake, start } = setUp(race);
  writeFileSync(path.join(fake.host.root, ".gitignore"), "set-up\n");
  const judges: string[] = [];
  fake.respond = (turn) => {
    const number = /^Attempt (\d)/.exec(turn.session.title)?.[1];
    for (const [name, text] of Object.entries(files[Number(number) - 1] ?? {}))
      writeFileSync(path.join(turn.session.directory, name), text);
    if (!number) judges.push(turn.messages[0].model.providerID);
    turn.answer(number ? "Done." : judge({ lastUser: turn.messages[0].text }));
  };
  const ended = await (await start(files.length, {}, request)).finished;
  const file = path.join(fake.host.root, "work.txt");
  const applied = () => (existsSync(file) ? readFileSync(file, "utf8") : undefined);
  return { fake, id: ended.id, result: formatEvidence(ended), judges, applied };
}

const writing = (...words: string[]) => words.map((word) => ({ "work.txt": word }));

const firstPlace = () =>
  JSON.stringify({ scores: ["A", "B"].map((label, at) => ({ label, score: 10 - 8 * at, reason: "" })) });

test.each([
  ["an unreadable verdict", () => "The first one, clearly.", ["one", "two"], "unreadable"],
  ["a judge that prefers a position", firstPlace, ["one", "two"], "a tie"],
  ["a narrow lead", scoring({ "+one": 8, "+two": 7.5 }), ["one", "two"], "low confidence"],
  ["a lead among poor attempts", scoring({ "+one": 7, "+two": 1 }), ["one", "two"], "under race.minScore"],
  ["no passing attempt", scoring({ "+broken one": 10 }), ["broken one", "broken two"], "no attempt passes"],
])("under auto, %s applies nothing, and says why", async (_, judge, words, reason) => {
  const options = { select: "auto", testCommand: "! grep -qsE 'broken|@!' work.txt" };
  const { fake, result } = await judgedRace(options, writing(...words), judge);
  expect(field(result, "applied")).toMatch(new RegExp(`^nothing, because .*${reason}`));
  expect(result.match(/^attempt \d/gm)).toHaveLength(2);
  expect(result.includes("verdict: no candidate is good")).toBe(/tie|minScore|no attempt/.test(reason));
  expect(sandboxes.find(({ workspace }) => workspace === fake.host.root)?.git("status", "--porcelain")).toBe(
    "?? .gitignore",
  );
});

test("vote applies on two passes of three, by the judge's own model", async () => {
  let pass = 0;
  const judge = (request) => scoring(pass++ === 0 ? { "+two": 9 } : { "+one": 9 })(request);
  const options = { select: "vote", judgeModel: "gamma/main" };
  const { judges, applied } = await judgedRace(options, writing("one", "two", "three"), judge);
  expect([judges, applied()]).toEqual([Array(3).fill("gamma"), "one"]);
});

test("vote applies nothing for a judge that prefers the first shown", async () => {
  const { result, applied } = await judgedRace({ select: "vote" }, writing("one", "two"), firstPlace);
  expect([field(result, "applied"), applied()]).toEqual([
    expect.stringMatching(/^nothing, because .*position/),
    undefined,
  ]);
});

test("confirm recommends and leaves the apply to the user, and a test that hangs is killed", async () => {
  const testCommand = "! grep -qs slow work.txt || sleep 600; grep -q one work.txt";
  const options = { select: "confirm", testCommand, testTimeoutSeconds: 1.5 };
  const { fake, id, result, applied } = await judgedRace(
    options,
    writing("slow", "one"),
    scoring({ "+slow": 10, "+one": 9 }),
  );
  expect(field(attemptIn(result, 1), "tests")).toStartWith("timed out");
  expect([field(result, "recommended"), field(result, "applied")]).toEqual([
    "attempt 2",
    expect.stringContaining('"confirm"'),
  ]);
  const ask = ({ permission }) => Promise.reject(new Error(`Rejected ${permission}`));
  const caller = { ...fake.caller(), rules: [{ permission: "*", pattern: "*", action: "ask" }] };
  await expect(act(fake.app, { caller, ask }, "apply", { id, attempt: 2 })).rejects.toThrow("Rejected fork_apply");
  expect(applied()).toBeUndefined();
});

test("with a setup each round has a fresh folder, and with no time the rivals' tests are named as skipped", async () => {
  const options = { extraTestSeconds: 0, setupCommand: "test ! -f set-up && touch set-up", testCommand: "true" };
  const files = ["long", "a"].map((word) => ({ "work.txt": word, [`${word}.test.js`]: "" }));
  const goal = { command: "cat set-up work.txt 2> /dev/null | wc -c", better: "lower" };
  const { result } = await judgedRace(options, files, undefined, { goal });
  expect(field(attemptIn(result, 2), "measure")).toStartWith("1 (spread 0 over 3 rounds; base 0");
  expect(field(result, "rivals' tests skipped")).toBe("2 of 2 runs: they did not fit in race.extraTestSeconds (0)");
  expect(field(result, "recommended")).toBe("attempt 2");
});
