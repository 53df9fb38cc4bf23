// Faults of a fork in the user's tree: its provider, its session, its history, and kill -9 before its result is in.
import { beforeAll, describe, expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { backgroundSteps } from "../support/background.ts";
import { costing, gate, type Reply, refuse, STALL } from "../support/model.ts";
import { waitUntil } from "../support/multiplexers.ts";
import { field } from "../support/opencode.ts";
import { LONG_SETUP_MS, useHarness } from "./harness.ts";

const STEPS = [0, 1, 2];
const NAMES = ["one", "two"];
const PROVIDER_FAULTS: Record<string, Reply> = {
  "a rejected key": refuse(401, "Bad key"),
  "an outage": refuse(500, "Down", { "retry-after-ms": "1" }),
  "a stream that is always cut short": { text: "Almost", cut: true },
};

const oc = useHarness({ snapshots: false });
const { newChat, startPaused, raceInBackground, nextRequest, handOff, receiveAnother } = backgroundSteps(oc);

describe("a fork", () => {
  test.each(Object.keys(PROVIDER_FAULTS).flatMap((name) => STEPS.map((steps) => [name, steps] as const)))(
    "meets %s after %i steps",
    async (name, steps) => {
      const fault = PROVIDER_FAULTS[name];
      // 2.x follows a stream that was cut short with a message of its own.
      oc.model.scriptFor("The previous response was interrupted", fault);
      const { result, chat } = await oc.fork([...oc.writes(...NAMES.slice(0, steps)), ...Array(20).fill(fault)]);
      expect(field(result, "status")).toBe("failed");
      expect(field(result, "files changed")).toBe(["none", "one.txt", "one.txt, two.txt"][steps]);
      await oc.expectNothingLostOrLeft(chat);
    },
  );

  test.each(STEPS)("is deleted after %i steps", async (steps) => {
    const chat = await oc.chat();
    const task = oc.script(...oc.writes(...NAMES.slice(0, steps)), STALL);
    const running = chat.call("fork_session", { prompt: task });
    await oc.model.reached(task, steps);
    await oc.host.remove((await chat.children())[0].id);
    expect(field(await running, "cause")).toContain("deleted");
    await oc.expectNothingLostOrLeft(chat);
  });

  test("cannot write the history, says so, and still gives its result", async () => {
    const history = path.join(oc.sandbox.data, "history.jsonl");
    rmSync(history, { force: true });
    mkdirSync(history, { recursive: true });
    const { result, chat } = await oc.fork(["Finished."]).finally(() => rmSync(history, { recursive: true }));
    expect(field(result, "status")).toBe("done");
    expect(field(result, "warning")).toContain("missing from the history");
    await oc.expectNothingLostOrLeft(chat);
  });
});

/** A background fork at each stage of its result's way to the parent. The last holds up every turn that is not scripted. */
async function reachEachStage() {
  const start = async (stage: string) => {
    const chat = await oc.chat();
    return { chat, ...(await startPaused(chat, `Found ${stage}.`)) };
  };
  const answering = await start("answering");

  const delivered = await start("delivered");
  delivered.go();
  await delivered.chat.received("Found delivered.");

  const waiting = await start("behind a turn");
  const occupied = oc.script(STALL);
  waiting.chat.say(occupied).catch(() => {});
  await oc.model.reached(occupied);
  waiting.go();
  await oc.toast("Found behind a turn.");

  // A result waits while its chat is undone.
  const recorded = await start("recorded");
  await recorded.chat.say(oc.script("A later turn."));
  await recorded.chat.undo();
  recorded.go();
  await oc.toast("Found recorded.");

  const heard = await start("being read");
  const reading = gate();
  oc.model.otherwise = reading.step;
  heard.go();
  await reading.reached;
  return { answering, delivered, "behind a turn": waiting, recorded, "being read": heard };
}

async function leaveWorkUnderWay() {
  const chat = await newChat();
  const fork = await startPaused(chat, oc.tools.write("half.txt", "x"), STALL);
  fork.go();
  await oc.model.reached(fork.task, 1);
  await chat.undo();
  const notice = await oc.toast("had changed");
  const undone = { chat, id: fork.id, notice, states: [oc.host.isBusy(fork.id), await oc.host.isUndone(chat.id)] };

  const falseStart = await handOff(await newChat());
  await falseStart.say("A false start.");
  await falseStart.undo();

  const busy = await newChat();
  const { id } = await startPaused(busy, STALL);
  const raceId = await raceInBackground(busy);
  const next = await handOff(busy);
  const handedOff = { chat: busy, next, id, raceId, told: await nextRequest(next) };

  const prompt = `Repaint the Café sign ${oc.script(oc.tools.write("sign.txt", "x"), "It is teal now.")}`;
  const olderID = field(await (await oc.chat()).call("fork_session", { prompt }), "task_id");

  const waiting = await oc.chat();
  const task = oc.script({ ...oc.tools.write("kept.txt", "x"), ...costing(0.25) }, STALL);
  waiting.call("fork_session", { prompt: task }).catch(() => {});
  await oc.model.reached(task, 1);
  const cutShort = { chat: waiting, id: (await waiting.children())[0].id };
  return { undone, falseStart, handedOff, olderID, cutShort, stages: await reachEachStage() };
}

describe("after kill -9", () => {
  const markers = path.join(oc.sandbox.data, "running");
  let before: Awaited<ReturnType<typeof leaveWorkUnderWay>>;
  let resumed: { notice: string; listed: string; result: string };

  beforeAll(async () => {
    oc.resetTree();
    oc.model.scriptFor("The previous response was interrupted", "Noted.");
    before = await leaveWorkUnderWay();
    await oc.host.kill();
    // As on a laptop that has joined another network.
    for (const file of readdirSync(markers).map((name) => path.join(markers, name)))
      writeFileSync(file, readFileSync(file, "utf8").replace(/"host":"[^"]*"/, '"host":"elsewhere"'));
    oc.model.otherwise = "Noted.";
    await oc.host.start();
    await before.stages.recorded.chat.redo();
    // Now, as the tree is reset before each test.
    const { chat, id } = before.cutShort;
    resumed = {
      notice: await chat.received("status: interrupted"),
      listed: await chat.call("fork_control", { action: "list" }),
      result: await chat.call("fork_session", { prompt: oc.script("Finished."), resume: id }),
    };
  }, LONG_SETUP_MS);

  test.each(["answering", "behind a turn", "recorded", "being read", "delivered"])(
    "a background fork's parent gets one result: %s",
    async (stage) => {
      const { chat, id } = before.stages[stage];
      const expected = stage === "answering" ? "status: interrupted" : `Found ${stage}.`;
      // The turn that was reading it died, and neither host takes that up again.
      if (stage !== "being read") await chat.received(`task_id: ${id}`);
      await waitUntil(() => readdirSync(markers).every((name) => !name.startsWith(id)));
      const results = (await chat.messages()).filter(({ text }) => text.includes(`task_id: ${id}`));
      expect(results.map(({ text }) => text)).toEqual([expect.stringContaining(expected)]);
      await oc.expectNothingLostOrLeft(chat);
    },
  );

  test("a fork is interrupted and can be resumed, with its files and its cost", () => {
    const { id } = before.cutShort;
    const { notice, listed, result } = resumed;
    expect(notice).toMatch(new RegExp(`task_id: ${id}\\n.*\\n.*\\nfiles changed: kept.txt`));
    expect(listed).toMatch(/interrupted.*\$0.25/);
    expect([field(result, "status"), field(result, "files changed")]).toEqual(["done", "kept.txt"]);
    const lines = oc.sandbox.history().filter((line) => line.id === id);
    expect(lines.map(({ status }) => status)).toEqual(["interrupted", "done"]);
  });

  test("an older fork can be found and read from another chat", async () => {
    const chat = await oc.chat();
    await chat.command("forks", "sign cafe");
    expect(await oc.toast("/forks show | open")).toContain(`${before.olderID} · done`);
    await chat.command("forks", `show ${before.olderID}`);
    await oc.toast(/^\/forks: .*\nIt is teal now\.\nChanged: sign\.txt/);
  });

  test("the chat never hears of a fork that stopped with its turn, and whose edits and way back were named", async () => {
    const { chat, id, notice, states } = before.undone;
    expect(notice).toMatch(new RegExp(`Stopped .*It had changed: half\\.txt\\n.*/forks undo ${id}`));
    expect(states).toEqual([false, true]);
    expect(await receiveAnother(chat)).not.toContain(id);
  });

  test("a handoff whose first message was undone goes out again, once", async () => {
    expect((await nextRequest(before.falseStart)).split("<handoff>")).toHaveLength(2);
    expect((await nextRequest(before.falseStart)).split("<handoff>")).toHaveLength(2);
  });

  test("a handoff is remembered, and the new chat hears of the crash once for a fork and once for a race", async () => {
    const { chat, next, id, raceId, told } = before.handedOff;
    expect(told).toContain(`race_id: ${raceId}`);
    await next.received(`task_id: ${id}\nstatus: interrupted`);
    await next.received(`race_id: ${raceId}\nstatus: interrupted`);
    expect(JSON.stringify(await next.messages()).split("status: interrupted")).toHaveLength(3);
    await next.call("fork_session", { prompt: oc.script("Finished at last."), resume: id, background: true });
    await next.received("Finished at last.");
    expect(JSON.stringify(await chat.messages())).not.toMatch(/interrupted|Finished at last/);
    // A subagent is given a copy of what is stored on its chat.
    const errand = oc.script("Delegated.");
    await chat.say(oc.script(oc.tools.delegate("general", errand)));
    expect(await chat.lastResult()).toContain("Delegated.");
  });
});
