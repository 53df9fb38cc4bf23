// Orders of events that the real host rarely produces.
import { describe, expect, spyOn, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { forksCommand } from "../../src/commands/forks.ts";
import { sendToBackground, stopOwnFork } from "../../src/fork/actions/control.ts";
import { awaitFork } from "../../src/fork/actions/dispatch.ts";
import { findChanged } from "../../src/fork/actions/search.ts";
import { recoverForks } from "../../src/fork/finish/recover.ts";
import { guardStep, guardTool } from "../../src/fork/guard/guards.ts";
import { readSpend } from "../../src/fork/run/spend.ts";
import { followUpFork } from "../../src/fork/start/follow-up.ts";
import { startFork } from "../../src/fork/start/start.ts";
import { noteSuccessor } from "../../src/fork/store/chat-notes.ts";
import { findOwnFork, viewsOf } from "../../src/fork/store/family.ts";
import { historyFile } from "../../src/fork/store/history.ts";
import { formatNotes } from "../../src/format/model/notes.ts";
import { dataDirectory } from "../../src/util/paths.ts";
import { type FakeHost, useFakeHost } from "../support/fake-host.ts";

const makeHost = useFakeHost();
const STOPPED = { status: "stopped", cause: "test" } as const;

const start = (fake: FakeHost, request = {}, invocation = {}) =>
  startFork(fake.app, { caller: fake.caller(), ...invocation }, { prompt: "Do it.", ...request });
const resume = async (fake: FakeHost, id: string, request = {}, caller = fake.caller()) =>
  followUpFork(fake.app, { caller }, await findOwnFork(fake.app, fake.chat.id, id), { prompt: "More.", ...request });
const textsOf = ({ messages }) => messages.map(({ text }) => text);
const writeIn = (fake: FakeHost, file: string, text: string) => writeFileSync(path.join(fake.host.root, file), text);

async function endedFork(fake: FakeHost): Promise<string> {
  const run = await start(fake);
  (await fake.nextTurn()).answer();
  return (await run.finished).id;
}

describe("the queue", () => {
  test("of 50 calls at $1 under a daily budget of $2, ten run and the rest meet the budget", async () => {
    const fake = makeHost({ dailyBudgetUsd: 2 });
    const lines: string[] = [];
    const progress = (line: string) => lines.push(line);
    const runs = await Promise.all(Array.from({ length: 50 }, () => start(fake, {}, { progress })));
    await fake.until(() => fake.turns.length === 10);
    expect(lines.filter((line) => line.startsWith("queued"))).toHaveLength(40);
    expect((await viewsOf(fake.app, fake.chat.id)).filter(({ queued }) => queued)).toHaveLength(40);
    for (const turn of fake.turns) turn.answer("Done.", 1);
    const refused = (await Promise.all(runs.map(({ finished }) => finished))).filter(({ status }) => status !== "done");
    expect(fake.turns).toHaveLength(10);
    expect(new Set(refused.map(({ status, cause }) => `${status}: ${cause}`))).toEqual(
      new Set(["over_budget: never started: $10.00 of the daily budget of $2.00 is spent (dailyBudgetUsd)"]),
    );
    expect(await readSpend(fake.app)).toMatchObject({ daily: 10 });
  });

  test("forks that start together share one reading of the depth limit, the agents and the chat", async () => {
    const fake = makeHost();
    const caller = fake.caller();
    const reads = [spyOn(fake.host, "depthLimit"), spyOn(fake.host, "agents"), spyOn(caller, "history")];
    await Promise.all([1, 2, 3].map(() => start(fake, {}, { caller })));
    expect(reads.map(({ mock }) => mock.calls.length)).toEqual([1, 1, 1]);
  });

  test("a fork that waited gets its files as they are when it starts, and is not blamed for earlier changes", async () => {
    const fake = makeHost({ maxConcurrent: 1 });
    writeIn(fake, "a.txt", "stale");
    await start(fake);
    const second = await start(fake, { files: ["a.txt", "b.txt"], background: true });
    expect(formatNotes(second.notes).join("\n")).toMatch(/^queued: .*maxConcurrent[\s\S]*b\.txt/);
    writeIn(fake, "a.txt", "fresh");
    writeIn(fake, "b.txt", "new");
    (await fake.nextTurn()).answer();
    const turn = await fake.nextTurn();
    expect(turn.messages[0].reads.map(({ output }) => /1: (\w+)/.exec(output)[1])).toEqual(["fresh", "new"]);
    turn.answer();
    expect(await second.finished).toMatchObject({ notes: [], changes: { paths: [] } });
  });

  test("a typed message waits for a queued fork's task, and holds up no steer", async () => {
    const fake = makeHost({ maxConcurrent: 1 });
    await start(fake);
    const queued = await start(fake);
    const typing = fake.type(queued.watch.id, "Typed.");
    await fake.until(() => fake.notices.length > 0);
    expect((await resume(fake, queued.watch.id)).steered).toEqual([]);
    (await fake.nextTurn()).answer();
    await typing;
    const turn = await fake.nextTurn();
    await fake.until(() => turn.messages.length === 3);
    expect(textsOf(turn).toSorted()).toEqual(["Do it.", "More.", "Typed."]);
    turn.answer("All three.");
    expect(await queued.finished).toMatchObject({ status: "done", text: "All three." });
  });

  test("stopping a queued fork refuses what was typed, names the steer that is lost, and takes no place", async () => {
    const fake = makeHost({ maxConcurrent: 1 });
    await start(fake);
    const [queued, last] = [await start(fake), await start(fake)];
    const typing = fake.type(queued.watch.id, "Typed.").catch((error) => error.message);
    await resume(fake, queued.watch.id);
    queued.watch.stop(STOPPED);
    expect(await typing).toContain("not sent");
    expect(await queued.finished).toMatchObject({ status: "stopped", notes: [{ code: "not-sent", text: "More." }] });
    expect(last.watch.queued).toBe(true);
    await expect(resume(fake, queued.watch.id)).rejects.toThrow("ended before it was told its task");
    (await fake.nextTurn()).answer();
    expect((await fake.nextTurn()).session.id).toBe(last.watch.id);
  });
});

test.each([
  [{ budgetUsd: "5" }, 'Option "budgetUsd"'],
  [{ colour: true }, 'Unknown option "colour"'],
  [{ agent: "nobody" }, 'Agent "nobody" does not exist'],
])("with the options %j no fork starts", async (options, reason) => {
  const fake = makeHost(options);
  fake.host.agentRules = async () => undefined;
  await expect(start(fake)).rejects.toThrow(reason);
  expect(await fake.host.children(fake.chat.id)).toEqual([]);
});

test("a fork runs as a hidden agent, but not as one that the host or a race keeps for itself", async () => {
  const fake = makeHost();
  const names = ["title", "boomerang-judge", "orchestrator", "reviewer"];
  fake.host.agents = async () => names.map((name) => ({ name, hidden: true, rules: [] }));
  for (const request of [{ agent: "title" }, { agent: "boomerang-judge", model: "beta/main" }])
    await expect(start(fake, request)).rejects.toThrow("cannot run a fork");
  for (const agent of names.slice(2)) expect((await start(fake, { agent })).watch.fork.record.agent).toBe(agent);
});

test("a follow-up from a chat that may not edit says that it is read-only", async () => {
  const fake = makeHost();
  const id = await endedFork(fake);
  const caller = fake.caller();
  const planning = fake.caller({ rules: [...caller.rules, { permission: "edit", pattern: "*", action: "deny" }] });
  for (const from of [planning, caller]) {
    const { run } = await resume(fake, id, {}, from);
    const turn = await fake.nextTurn();
    expect(turn.messages[0].hidden.join().includes("read-only")).toBe(from === planning);
    turn.answer();
    await run.finished;
  }
});

test("the daily budget warns at 80%, stops a fork at 100%, and then refuses", async () => {
  const fake = makeHost({ dailyBudgetUsd: 1 });
  fake.respond = (turn) => (turn === fake.turns[0] ? turn.answer("Dear.", 0.85) : turn.spend(0.2));
  await (await start(fake)).finished;
  expect(await (await start(fake)).finished).toMatchObject({ status: "over_budget" });
  expect(fake.notices).toMatchObject([{ message: expect.stringMatching(/\$0\.85.* daily budget/) }]);
  await expect(start(fake)).rejects.toThrow("Nothing was started: $1.05 of the daily budget of $1.00");
  expect(await fake.host.children(fake.chat.id)).toHaveLength(2);
  const last = JSON.parse(readFileSync(historyFile(), "utf8").trim().split("\n").at(-1));
  expect(last).toMatchObject({ version: 1, type: "fork", status: "over_budget", cost: 0.2 });
});

describe("a fork that is sent to the background", () => {
  test("outlives its call and its turn, shows no more progress, and is delivered once", async () => {
    const fake = makeHost();
    const [turnEnd, lines] = [new AbortController(), []];
    const run = await start(fake, {}, { signal: turnEnd.signal, progress: (line) => lines.push(line) });
    const [waiting, turn] = [awaitFork(run), await fake.nextTurn()];
    const shown = lines.length;
    expect(await sendToBackground(fake.app, fake.chat.id)).toMatchObject([{ id: run.watch.id, background: true }]);
    expect(await waiting).toMatchObject({ type: "running", how: "moved" });
    expect(await sendToBackground(fake.app, fake.chat.id)).toEqual([]);
    turnEnd.abort();
    turn.answer("Later.", 1);
    await fake.until(() => turn.session.stored.deliveredAt);
    expect(fake.delivered).toMatchObject([{ wake: true, details: { reports: [{ summary: "Later." }] } }]);
    expect(lines).toHaveLength(shown);
  });

  test("as it ends gives its result to the call or to the chat, and never to both or neither", async () => {
    for (let ticks = 0; ticks < 12; ticks++) {
      const fake = makeHost();
      const run = await start(fake);
      const waiting = awaitFork(run);
      (await fake.nextTurn()).answer();
      for (let tick = 0; tick < ticks; tick++) await undefined;
      await sendToBackground(fake.app, fake.chat.id);
      await run.finished;
      const { undelivered, deliveredAt } = fake.sessions.get(run.watch.id).stored;
      expect(Boolean(undelivered ?? deliveredAt)).toBe((await waiting).type === "running");
    }
  });
});

describe("messages that meet", () => {
  test.each(["resume", "typed"])("a resume and a typed message share one run, %s first", async (first) => {
    const fake = makeHost();
    const id = await endedFork(fake);
    const send = [() => resume(fake, id), () => fake.type(id, "Typed.")];
    await Promise.all((first === "resume" ? send : send.reverse()).map((one) => one()));
    const turn = await fake.nextTurn();
    await fake.until(() => turn.messages.length === 2);
    const run = fake.app.registry.runs.get(id);
    turn.answer("Both.", 1);
    expect(await run.finished).toMatchObject({ text: "Both.", usage: { cost: 1 } });
    expect(fake.events.filter(({ type }) => type === "started")).toHaveLength(2);
    expect(fake.delivered).toMatchObject([{ wake: false, text: expect.stringMatching(/^<user_actions>\n.*Typed\./) }]);
  });

  test("a run ends although a typed message was taken for its own, and it was stopped before that arrived", async () => {
    const fake = makeHost();
    const hook = Promise.withResolvers();
    const reached = Promise.withResolvers();
    fake.beforeHook = () => reached.resolve() ?? hook.promise;
    const run = await start(fake);
    await reached.promise;
    await fake.type(run.watch.id, "Typed.");
    run.watch.stop(STOPPED);
    hook.resolve();
    expect(await run.finished).toMatchObject(STOPPED);
    expect(fake.open.size).toBe(0);
  });

  test("whatever the order of steers, typing, stops and answers, every run ends and frees its place", async () => {
    const action = fc.constantFrom("start", "resume", "type", "stop", "answer", "outage");
    const plans = fc.array(fc.tuple(action, fc.nat(2), fc.nat(12)), { minLength: 6, maxLength: 16 });
    for (const plan of fc.sample(plans, { seed: 11, numRuns: 60 })) {
      const fake = makeHost({ maxConcurrent: 2, fallback: ["beta/main"] });
      const { runs, concurrency } = fake.app.registry;
      const ids = (await Promise.all([1, 2, 3].map(() => start(fake)))).map(({ watch }) => watch.id);
      const pending: Promise<unknown>[] = [];
      for (const [name, which, ticks] of plan) {
        const id = ids[which];
        const act = {
          start: () => start(fake),
          resume: () => resume(fake, id),
          type: () => fake.type(id, "Typed."),
          stop: async () => runs.get(id)?.watch.stop(STOPPED),
          answer: async () => fake.open.get(id)?.answer(),
          outage: async () => fake.open.get(id)?.fail("No credit", "provider"),
        }[name];
        pending.push(act().catch((error) => expect(error.name).toBe("Refusal")));
        for (let tick = 0; tick < ticks; tick++) await (tick % 4 === 3 ? Bun.sleep(0) : undefined);
      }
      fake.respond = (turn) => turn.answer();
      for (const turn of fake.open.values()) turn.answer();
      await Promise.all(pending);
      await fake.until(() => runs.size === 0);
      expect([fake.open.size, concurrency.isFree(1)]).toEqual([0, true]);
    }
  });
});

describe("a fallback", () => {
  test("while a subagent's ask is open leaves the time limit running", async () => {
    const fake = makeHost({ fallback: ["beta/main"], timeoutMinutes: 0.01 });
    fake.respond = (turn) => {
      if (turn !== fake.turns[0]) return;
      turn.emit({ type: "created", sessionID: "ses_sub", parentID: turn.session.id });
      const ask = { id: "ask", sessionID: "ses_sub", kind: "permission", description: "bash: ls" };
      turn.emit({ type: "asked", sessionID: "ses_sub", ask });
      turn.fail("No credit", "provider");
    };
    expect(await (await start(fake)).finished).toMatchObject({ status: "timed_out", model: "beta/main" });
  });

  test.each([
    [[], { status: "failed", cause: "the provider cut its answer short 4 times in a row" }],
    [["beta/main"], { status: "done", model: "beta/main" }],
  ])("to %j follows four answers in a row that are cut short", async (fallback, ending) => {
    const fake = makeHost({ fallback });
    const run = await start(fake);
    const turn = await fake.nextTurn();
    fake.respond = (next) => next !== turn && next.answer();
    const cut = (...steps) => steps.map((stepID) => turn.emit({ type: "cut-short", stepID }));
    cut("a", "b", "c");
    turn.emit({ type: "activity", activity: { kind: "tool", id: "", name: "read", detail: "", state: "done" } });
    cut("d", "e", "f");
    await Bun.sleep(0);
    expect(fake.open.get(run.watch.id)).toBe(turn);
    cut("g");
    expect(await run.finished).toMatchObject(ending);
  });

  test("takes a steer that comes between two models to the next one", async () => {
    const fake = makeHost({ fallback: ["beta/main"] });
    const run = await start(fake);
    const first = await fake.nextTurn();
    const { models } = fake.host;
    fake.host.models = async () => (await resume(fake, run.watch.id)) && models();
    first.fail("No credit", "provider");
    const second = await fake.nextTurn();
    await fake.until(() => second.messages.length === 2);
    expect(second.messages.map(({ text, model }) => `${model.providerID} ${text}`)).toEqual([
      "beta Do it.",
      "beta More.",
    ]);
    second.answer("Finished.");
    expect(await run.finished).toMatchObject({ status: "done", text: "Finished." });
  });
});

describe("what is reported", () => {
  test("failed commands are those whose last run failed", async () => {
    const fake = makeHost();
    const run = await start(fake);
    const turn = await fake.nextTurn();
    const calls = ["bash a 1", "bash a 0", "bash b 0", "bash b 2", "bash c 1", "bash c 3", "grep c 0"];
    for (const [name, detail, exit] of calls.map((line) => line.split(" "))) {
      turn.emit({
        type: "activity",
        activity: { kind: "tool", id: "", name, detail, state: +exit ? "failed" : "done" },
      });
      if (+exit) turn.emit({ type: "command-failed", callID: "", command: detail, exitCode: +exit });
    }
    turn.answer();
    expect((await run.finished).failedCommands).toEqual([
      { command: "b", exitCode: 2 },
      { command: "c", exitCode: 3 },
    ]);
  });

  test("findings come back although the last step's event is late", async () => {
    const fake = makeHost();
    const run = await start(fake);
    const turn = await fake.nextTurn();
    const step = (id, ...parts) => ({ id, role: "assistant", time: Date.now(), parts });
    fake.host.transcript = async function* () {
      yield step("two", { type: "text", text: "Done." });
      yield step("one", { type: "text", text: "It is 42." }, { type: "tool", name: "todowrite" });
    };
    turn.emit({ type: "usage", stepID: "one", usage: { cost: 0, tokens: 9 }, output: 5, final: false });
    turn.ending.resolve({ kind: "answered", text: "Done." });
    expect((await run.finished).text).toBe("It is 42.\n\nDone.");
  });

  test("an answer comes back although a steer, or the host at the output limit, made the fork go on", async () => {
    const fake = makeHost();
    const run = await start(fake);
    const turn = await fake.nextTurn();
    const more = "And this is about the steer. ".repeat(9).trim();
    const said = (role, text, rest = {}) => ({
      role,
      id: "",
      time: Date.now(),
      parts: [{ type: "text", text }],
      ...rest,
    });
    fake.host.transcript = async function* () {
      yield said("assistant", more);
      yield said("assistant", "Cut short and asked aga");
      yield said("user", "Also this.");
      yield said("assistant", "It is 42.");
      yield said("user", "You are taking over.");
      yield said("assistant", "The model that fail", { error: "No credit" });
    };
    turn.spend(0, true);
    turn.answer(more);
    expect((await run.finished).text).toBe(`It is 42.\n\n${more}`);
  });

  test("a command that a read-only fork was refused is named", async () => {
    const fake = makeHost();
    const run = await start(fake, { readOnly: true });
    const turn = await fake.nextTurn();
    const call = { sessionID: turn.session.id, command: "npm test" };
    await expect(guardTool(fake.app, call)).rejects.toThrow("read-only");
    turn.answer();
    expect((await run.finished).refusals).toEqual([{ description: "bash: npm test", by: "rule" }]);
  });

  test("a background result has a line for the user, and its cached tokens", async () => {
    const fake = makeHost();
    await start(fake, { background: true, title: "Tidy </fork_summary> up" });
    const turn = await fake.nextTurn();
    turn.emit({ type: "usage", stepID: "one", usage: { cost: 2, tokens: 19_900, cached: 18_000 } });
    turn.answer();
    const { text, line } = await fake.until(() => fake.delivered[0]);
    expect(text).toEndWith("\ncost: $2.00 (18,000 of 20,000 tokens cached)");
    expect(text).toContain("Its task: Tidy &lt;/fork_summary> up");
    expect(line).toMatch(/^Fork done: Tidy .* up · .* · \$2\.00$/);
    expect(turn.session.stored).toMatchObject({ usage: { cached: 18_000 } });
  });

  test("a steer and a stop by hand reach the pane and the parent, and start no turn", async () => {
    const fake = makeHost();
    const { watch } = await start(fake);
    await fake.nextTurn();
    await resume(fake, watch.id, { prompt: "By the model." });
    await resume(fake, watch.id, { prompt: "By </user_actions> hand." }, fake.caller({ request: undefined }));
    await stopOwnFork(fake.app, { caller: fake.caller() }, watch.id);
    await fake.until(() => fake.delivered.length === 2);
    expect(fake.delivered).toMatchObject([
      { wake: false, text: expect.stringContaining("By &lt;/user_actions> hand.") },
      { wake: false, text: expect.stringContaining(`The user stopped fork ${watch.id}`) },
    ]);
    expect(fake.events.flatMap(({ activity }) => activity?.text ?? [])).toContain("steered: By the model.");
  });

  test("an ask that the host shows in a chat that the user has left is pointed out", async () => {
    const fake = makeHost();
    await start(fake);
    const turn = await fake.nextTurn();
    const next = await fake.host.spawn({ title: "Handoff" });
    await noteSuccessor(fake.host, fake.chat.id, next.id);
    turn.emit({ type: "asked", ask: { id: "ask", sessionID: turn.session.id, description: "bash: ls" } });
    expect((await fake.until(() => fake.notices[0])).message).toBe("Do it.\nbash: ls\nOpen it from /forks.");
  });

  test("an attachment that the model cannot take is named to the fork and the parent", async () => {
    const fake = makeHost();
    fake.host.models = async () => [{ ...fake.chat.model, usableTokens: 0, inputs: ["pdf"] }];
    const [image, paper] = ["image/png", "application/pdf"].map((mime) => ({ mime, url: "data:,", filename: "shot" }));
    const run = await start(fake, { attachments: [image, paper] });
    const [{ attachments, hidden }] = (await fake.nextTurn()).messages;
    expect(attachments).toEqual([paper]);
    expect(hidden.at(-1)).toContain("shot was attached to the task, but was not passed on");
    expect(formatNotes(run.notes)).toEqual(["not attached: shot (alpha/main cannot take image/png)"]);
  });

  test.each([
    [{ kind: "review" }, 'its kind, "review", is unknown'],
    [{ version: 2 }, "it has format version 2"],
  ])("a record with %j is refused, with the reason", async (fields, reason) => {
    const fake = makeHost();
    const id = await endedFork(fake);
    await fake.host.store(id, fields);
    await expect(fake.type(id, "Typed.")).rejects.toThrow(reason);
    await expect(resume(fake, id)).rejects.toThrow(reason);
    await expect(guardStep(fake.app, id)).rejects.toThrow(reason);
    await expect(guardTool(fake.app, { sessionID: id })).rejects.toThrow(reason);
  });
});

describe("what an earlier release left", () => {
  test("a result in an .owed marker is delivered once", async () => {
    const fake = makeHost();
    const owner = { pid: 2 ** 30, host: "gone" };
    const owed = { result: { key: "race_1:a", text: "It ended.", wake: true } };
    const folder = path.join(dataDirectory(), "running");
    mkdirSync(folder, { recursive: true });
    const marker = { version: 1, sessionID: fake.chat.id, directory: fake.host.directory, owner, owed };
    writeFileSync(path.join(folder, `cmFjZV8xOmE.${owner.pid}.owed`), JSON.stringify(marker));
    await recoverForks(fake.app);
    await recoverForks(fake.app);
    expect([fake.delivered, readdirSync(folder)]).toMatchObject([[{ text: "It ended." }], []]);
  });

  test("a clone's latest fork is found with no id, before anything has listed it", async () => {
    const fake = makeHost();
    const id = await endedFork(fake);
    await fake.host.store(id, { hasChanged: true });
    const [one, two] = [await fake.host.spawn({ title: "Clone" }), await fake.host.spawn({ title: "Clone" })];
    fake.host.transcript = async function* () {
      yield { parts: [{ type: "tool", name: "fork_session", output: `task_id: ${id}\nstatus: done` }] };
    };
    await forksCommand(fake.app, { sessionID: one.id, text: "show" });
    expect(fake.notices.at(-1).message).toContain("Do it.");
    expect(await findChanged(fake.app, { caller: fake.caller({ session: two }) })).toBe(id);
  });

  test("a clone owns a fork by a result that is only text, but not by another tool's output", async () => {
    const fake = makeHost();
    const [own, other] = [await endedFork(fake), await endedFork(fake)];
    const clone = await fake.host.spawn({ title: "Clone" });
    const result = (name, id) => ({
      type: "tool",
      name,
      output: `task_id: ${id}\nstatus: done\n\ntask_id: ${other}\n`,
    });
    fake.host.transcript = async function* () {
      yield { parts: [result("fork_session", own), result("bash", other)] };
    };
    expect((await findOwnFork(fake.app, clone.id, own)).session.id).toBe(own);
    await expect(findOwnFork(fake.app, clone.id, other)).rejects.toMatchObject({ code: "not-found" });
  });
});
