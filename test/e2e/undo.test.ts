// Forks, side chats and handoffs in a chat whose turns the user undoes, or that they leave for a new one.
import { beforeAll, beforeEach, describe, expect, test } from "bun:test";
import { call, gate, STALL, type Step } from "../support/model.ts";
import { Chat, field, HOST } from "../support/opencode.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  permission: { fork_race: "allow" },
  config: HOST === 2 ? { experimental: { todo: true } } : {},
});
const SECRET = "postgres://app:hunter2pw@db/x";

beforeEach(() => {
  oc.host.toasts.length = 0;
});

async function newChat(): Promise<Chat> {
  const chat = await oc.chat();
  await chat.say("The kept turn.");
  return chat;
}

/** The fork waits for `go`, so that its edits fall between the chat's turns. */
async function startInBackground(chat: Chat, first: Step, ...steps: Step[]) {
  const pause = gate(first);
  const task = oc.script(pause.step, ...steps);
  const id = field(await chat.call("fork_session", { prompt: task, background: true }), "task_id");
  await pause.reached;
  return { id, task, go: pause.open };
}

async function raceInBackground(chat: Chat): Promise<string> {
  const approaches = [oc.script(STALL), oc.script(STALL)];
  const result = await chat.call("fork_race", { prompt: "Improve it.", approaches, background: true });
  await Promise.all(approaches.map((mark) => oc.model.reached(mark)));
  return field(result, "race_id");
}

/** Sends a message, and returns all that the model is shown with it. */
async function nextRequest(chat: Chat): Promise<string> {
  const mark = oc.script("Fine.");
  await chat.say(mark);
  return (await oc.model.reached(mark)).all;
}

async function handOff(chat: Chat): Promise<Chat> {
  await chat.command("handoff", "");
  return new Chat(oc, /\((ses_\w+)\)/.exec(await oc.toast("Carrying on"))?.[1] ?? "");
}

/** A result that was held or dropped would have come before this one. */
async function receiveAnother(chat: Chat): Promise<string> {
  (await startInBackground(chat, "A later result.")).go();
  await chat.received("A later result.");
  return nextRequest(chat);
}

describe("undo", () => {
  test("an earlier fork's result waits, and redo brings the turn and its files back", async () => {
    const chat = await newChat();
    const fork = await startInBackground(chat, "Found meanwhile.");
    await chat.say(`The undone turn. ${oc.script(oc.tools.write("turn.txt", "made"))}`);
    await chat.undo();
    fork.go();
    await oc.toast(`Fork done: ${fork.task}`);
    expect([await oc.host.isUndone(chat.id), oc.sandbox.read("turn.txt")]).toEqual([true, undefined]);
    await chat.redo();
    await chat.received("Found meanwhile.");
    expect(oc.sandbox.read("turn.txt")).toBe("made");
    expect(await nextRequest(chat)).toContain("The undone turn.");
  });

  test("a background race stops with its turn, and reports nothing", async () => {
    const chat = await newChat();
    const id = await raceInBackground(chat);
    await chat.undo();
    await Promise.all([oc.toast(`Stopped ${id}`), oc.toast(/^Race: /)]);
    expect(await receiveAnother(chat)).not.toContain(id);
  });

  test("after a redo the chat learns that its fork was stopped, and is not woken", async () => {
    const chat = await newChat();
    const fork = await startInBackground(chat, STALL);
    await chat.undo();
    await oc.toast("It had changed no files");
    await chat.redo();
    expect(await chat.received("status: stopped")).toContain("cause: the turn that started it was undone");
    expect(oc.model.requests.filter(({ lastUser }) => lastUser.includes(fork.id))).toEqual([]);
  });

  test("a finished fork's edits are named, and its result goes with its turn", async () => {
    const chat = await newChat();
    const fork = await startInBackground(chat, oc.tools.write("stays.txt", "x"), "Wrote it.");
    await chat.say("A later turn.");
    await chat.undo();
    fork.go();
    await oc.toast(`Fork done: ${fork.task}`);
    await chat.undo();
    expect(await oc.toast("had changed")).toContain("stays.txt");
    expect(oc.sandbox.read("stays.txt")).toBe("x");
    expect(await receiveAnother(chat)).not.toContain("Wrote it.");
  });

  test("undoing a delivered result names the fork's edits too", async () => {
    const chat = await newChat();
    (await startInBackground(chat, oc.tools.write("reported.txt", "x"), "Reported it.")).go();
    await chat.received("Reported it.");
    // Where a result is no message of the user's, this takes back the turn before it.
    await chat.undo();
    expect(await oc.toast("had changed")).toContain("reported.txt");
  });

  test("side chats, read_session and handoffs leave an undone turn out", async () => {
    const chat = await newChat();
    await chat.say(`Go with plan Z. ${oc.script(oc.tools.bash("echo undone-command"))}`);
    await chat.command("side", oc.script("Before the undo."));
    await oc.toast("Before the undo.");
    const earlier = new Chat(oc, (await chat.children())[0].id);
    await chat.undo();

    const question = oc.script(call("read_session", {}), "After the undo.");
    await chat.command("side", question);
    await oc.toast("After the undo.");
    const { all, results } = await oc.model.reached(question, 1);
    expect(results[0]).toContain("The kept turn.");
    expect(all).not.toMatch(/plan Z|undone-command/);
    expect(await nextRequest(earlier)).toMatch(/The user has undone turns of the main chat[^<]*Noted\./);

    const told = await nextRequest(await handOff(chat));
    expect(told).toContain("The kept turn.");
    expect(told).not.toMatch(/plan Z|undone-command/);
    expect(await oc.host.isUndone(chat.id)).toBe(true);
  });

  test("a handoff goes out again if its first message is undone", async () => {
    const next = await handOff(await newChat());
    await next.say("A false start.");
    await next.undo();
    expect((await nextRequest(next)).split("<handoff>")).toHaveLength(2);
  });
});

describe("a handoff", () => {
  test("carries the todo list and the forks, which the new chat stops, follows up and hears from", async () => {
    const chat = await newChat();
    const todos = [{ content: "Paint the shed", status: "pending", priority: "low" }];
    await chat.say(oc.script(call("todowrite", { todos })));
    const prompt = oc.script(oc.tools.write("first.txt", "x"), `Used ${SECRET}`);
    const ended = field(await chat.call("fork_session", { prompt }), "task_id");
    const [stalled, working] = [await startInBackground(chat, STALL), await startInBackground(chat, `Saw ${SECRET}`)];
    const next = await handOff(chat);
    const told = await nextRequest(next);
    expect(told).toContain("The todo list:\n- [pending] Paint the shed");
    expect(told).toMatch(new RegExp(`task_id: ${ended}[^#]*status: done\\s+files changed: first.txt`));
    expect(told).toContain(`- ${working.id} · running`);

    expect(await next.call("fork_control", { action: "list" })).toContain(`${stalled.id} · running`);
    expect(field(await next.call("fork_control", { action: "stop", id: stalled.id }), "status")).toBe("stopped");
    working.go();
    expect(await next.received("<fork_summary>\nSaw ")).toContain("Its ids work here too");
    const edit = oc.script(oc.tools.write("planned.txt", "x"), `Still ${SECRET}`);
    expect(await next.call("fork_session", { prompt: edit, resume: ended }, { agent: "plan" })).toContain("Still ");
    expect(oc.sandbox.read("planned.txt")).toBeUndefined();
    expect(JSON.stringify(await next.messages())).not.toContain("hunter2pw");
    expect(JSON.stringify(await chat.messages())).not.toContain("<fork_summary>\\nSaw");
  });
});

describe("after kill -9", () => {
  let undone: { chat: Chat; id: string; notice: string; states: boolean[] };
  let falseStart: Chat;
  let handedOff: { chat: Chat; next: Chat; id: string; raceId: string; told: string };

  beforeAll(async () => {
    oc.host.toasts.length = 0;
    const [chat, busy] = [await newChat(), await newChat()];
    const fork = await startInBackground(chat, oc.tools.write("half.txt", "x"), STALL);
    fork.go();
    await oc.model.reached(fork.task, 1);
    await chat.undo();
    const notice = await oc.toast("had changed");
    undone = { chat, id: fork.id, notice, states: [oc.host.isBusy(fork.id), await oc.host.isUndone(chat.id)] };

    falseStart = await handOff(await newChat());
    await falseStart.say("A false start.");
    await falseStart.undo();

    oc.host.toasts.length = 0;
    const { id } = await startInBackground(busy, STALL);
    const raceId = await raceInBackground(busy);
    const next = await handOff(busy);
    handedOff = { chat: busy, next, id, raceId, told: await nextRequest(next) };
    await oc.restart();
  }, 120_000);

  test("the chat never hears of a fork that stopped with its turn, and whose edits and way back were named", async () => {
    const { chat, id, notice, states } = undone;
    expect(notice).toMatch(new RegExp(`Stopped .*It had changed: half\\.txt\\n.*/forks undo ${id}`));
    expect(states).toEqual([false, true]);
    expect(await receiveAnother(chat)).not.toContain(id);
  });

  test("a handoff whose first message was undone goes out again, once", async () => {
    expect((await nextRequest(falseStart)).split("<handoff>")).toHaveLength(2);
    expect((await nextRequest(falseStart)).split("<handoff>")).toHaveLength(2);
  });

  test("a handoff is remembered, and the new chat hears of the crash once for a fork and once for a race", async () => {
    const { chat, next, id, raceId, told } = handedOff;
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
