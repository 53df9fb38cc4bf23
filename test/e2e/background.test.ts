// Background forks and follow-ups, also in a chat whose turns the user undoes, or that they leave for a new one.
import { beforeEach, describe, expect, test } from "bun:test";
import { backgroundSteps, countOf } from "../support/background.ts";
import { call, costing, gate, refuse, STALL, type Step } from "../support/model.ts";
import { Chat, field, HOST } from "../support/opencode.ts";
import { IMAGE } from "../support/samples.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  permission: { fork_race: "allow" },
  config: HOST === 2 ? { experimental: { todo: true } } : {},
});
const { newChat, startPaused, raceInBackground, nextRequest, handOff, receiveAnother } = backgroundSteps(oc);
const SECRET = "postgres://app:hunter2pw@db/x";

beforeEach(() => {
  oc.host.toasts.length = 0;
});

async function startInBackground(chat: Chat, ...steps: Step[]) {
  const task = oc.script(...steps);
  const id = field(await chat.call("fork_session", { prompt: task, background: true }), "task_id");
  await oc.model.reached(task);
  return id;
}

test("/fork --bg returns at once, and its summary starts a turn in the same agent, model and variant", async () => {
  const chat = await oc.chat();
  const pause = gate("Found it in the background.");
  const using = { agent: "plan", model: "alpha/other", variant: "high" };
  await chat.command("fork", `--bg ${oc.script(call("fork_session", { prompt: oc.script(pause.step) }))}`, using);
  expect(field(await chat.lastResult(), "status")).toBe("running");
  pause.open();
  const woken = await oc.model.waitFor(({ lastUser }) =>
    lastUser.includes("<fork_summary>\nFound it in the background."),
  );
  expect(woken).toMatchObject({ model: "alpha/other", body: { reasoning_effort: "high" } });
  await chat.received("Noted.");
  expect(await countOf(chat, "Found it in the background.")).toBe(1);
  expect((await oc.host.sessions()).find(({ id }) => id === chat.id)).toMatchObject(using);
  await oc.toast("Fork done");
});

test("/fork --bg in a busy chat starts at once, with its image, and leaves the turn alone", async () => {
  const chat = await oc.chat();
  const pause = gate("The turn's own answer.");
  const turn = oc.script(pause.step);
  const busy = chat.say(turn);
  await pause.reached;
  const task = oc.script("Saw the image.");
  await chat.command("fork", `--bg Look closely. ${task}`, { attachments: [IMAGE] });
  expect((await oc.model.reached(task)).lastUser).toMatch(/Look closely[\s\S]*\[image_url\]/);
  expect(await chat.children()).toMatchObject([{ title: `Fork: Look closely. ${task}` }]);
  pause.open();
  await busy;
  const { all } = await oc.model.waitFor(({ lastUser }) => lastUser.includes("Saw the image."));
  expect(all).toMatch(/The turn's own answer[\s\S]*<user_actions>[\s\S]*Look closely[\s\S]*<fork_summary>/);
  expect(oc.model.requestsFor(turn)).toHaveLength(1);
  await chat.received("Saw the image.");
  expect((await chat.messages()).map(({ visible }) => visible).join("\n")).toContain("Fork done: Look closely.");
});

test.each([
  ["fork", "fork_session", 1],
  ["race", "fork_race", 2],
])("an image on /%s reaches every fork that the agent starts for it", async (command, tool, count) => {
  const task = oc.script("Seen.");
  const input = { prompt: task, ...(count > 1 && { count }) };
  await (await oc.chat()).command(command, oc.script(call(tool, input)), { attachments: [IMAGE] });
  expect(oc.model.requestsFor(task).map(({ lastUser }) => lastUser.includes("[image_url]"))).toEqual(
    Array(count).fill(true),
  );
});

test("a follow-up keeps the fork's context, also after a failure", async () => {
  const { chat, result, task } = await oc.fork([
    { text: "Remember seven.", ...oc.tools.bash("true") },
    refuse(402, "No credit"),
  ]);
  const again = oc.script("Carried on.");
  const resumed = await chat.call("fork_session", { prompt: again, resume: field(result, "task_id") });
  expect(resumed).toStartWith(`task_id: ${field(result, "task_id")}\nstatus: done`);
  const { all, system } = await oc.model.reached(again);
  expect(all).toContain("Remember seven.");
  expect(system).toBe((await oc.model.reached(task)).system);
  expect(await chat.children()).toHaveLength(1);
});

test("a follow-up to a running fork steers it, and there is still one result", async () => {
  const chat = await oc.chat();
  const pause = gate("First answer.");
  const resume = await startInBackground(chat, pause.step);
  const unusable = { files: ["absent.txt"], model: "beta/main" };
  expect(await chat.call("fork_session", { prompt: oc.script("Steered answer."), resume, ...unusable })).toMatch(
    /status: running[\s\S]*- absent\.txt[\s\S]*model: not changed/,
  );
  expect(await chat.call("fork_session", { prompt: "Edit for me.", resume }, { agent: "plan" })).toContain(
    "permissions that this chat no longer has",
  );
  pause.open();
  expect(await chat.received("<fork_summary>")).toContain("Steered answer.");
  expect(await countOf(chat, "<fork_summary>")).toBe(1);
});

test("fork_control lists, costs and stops the caller's own forks only", async () => {
  const [chat, stranger] = [await oc.chat(), await oc.chat()];
  await chat.call("fork_session", { prompt: oc.script({ text: "Paid.", ...costing(0.5) }) });
  const id = await startInBackground(chat, STALL);
  expect(await chat.call("fork_control", { action: "list" })).toMatch(
    new RegExp(`done .*\\$0.5000.*\\n${id} · running`),
  );
  expect(field(await chat.call("fork_control", { action: "cost" }), "total")).toBe("$0.5000");
  expect(await stranger.call("fork_control", { action: "list" })).toStartWith("This chat has no forks.");
  expect(await stranger.call("fork_control", { action: "stop", id })).toContain("not a fork of this chat");
  expect(await stranger.call("fork_session", { prompt: "x", resume: id })).toContain("not a fork of this chat");
  expect(field(await chat.call("fork_control", { action: "stop", id }), "status")).toBe("stopped");
  expect(oc.host.isBusy(id)).toBe(false);
});

test("/forks works by hand, with no model turn", async () => {
  const chat = await oc.chat();
  const id = await startInBackground(chat, STALL);
  await chat.command("forks", "");
  await oc.toast(`${id} · running`);
  await chat.command("forks", `stop ${id}`);
  expect(await oc.toast(`task_id: ${id}`)).toContain("stopped by the user");
});

test("/forks background ends the waiting call, and the result comes later, once", async () => {
  const chat = await oc.chat();
  const pause = gate("Moved, and finished.");
  const running = chat.call("fork_session", { prompt: oc.script(pause.step) });
  await pause.reached;
  await chat.command("forks", "background");
  expect(await running).toMatch(/^task_id: \w+\nstatus: running\n\nThe user has sent it to the background/);
  pause.open();
  expect(await chat.received("Moved, and finished.")).toContain("status: done");
  expect(await countOf(chat, "Moved, and finished.")).toBe(1);
  await chat.command("forks", "show");
  await oc.toast(/^\/forks: Fork done: .*\nMoved, and finished\./);
});

test("a clone can follow up the forks in its history, and no others", async () => {
  const { chat, result } = await oc.fork(["Before the clone."]);
  const isolated = await chat.call("fork_session", {
    prompt: oc.script(oc.tools.write("own.txt", "x")),
    isolate: true,
  });
  const clone = new Chat(oc, await oc.host.clone(chat.id));
  const later = field(await chat.call("fork_session", { prompt: oc.script("After it.") }), "task_id");
  await clone.say(`task_id: ${later}\nstatus: done`);
  expect(await clone.call("fork_session", { prompt: "x", resume: later })).toContain("not a fork of this chat");
  const resume = field(result, "task_id");
  expect(await clone.call("fork_control", { action: "list" })).toStartWith(`${resume} · done`);
  await clone.call("fork_session", { prompt: oc.script("For the clone."), resume, background: true });
  await clone.received("For the clone.");
  expect(await countOf(chat, "For the clone.")).toBe(0);
  const more = { prompt: oc.script("In its worktree."), resume: field(isolated, "task_id") };
  expect(await clone.call("fork_session", more)).toContain("In its worktree.");
});

test("of twelve forks two queue visibly, and those that end together wake the chat once or twice", async () => {
  const chat = await oc.chat();
  const pause = gate("One of many.");
  const task = oc.script(pause.step);
  await chat.say(
    oc.script({
      calls: Array.from({ length: 12 }, (_, n) => ({
        name: "fork_session",
        input: { prompt: `${n} ${task}`, background: true },
      })),
    }),
  );
  const results = (await chat.messages()).flatMap(({ tools }) => tools.map(({ output }) => output));
  expect(results.filter((output) => /^queued: /m.test(output))).toHaveLength(2);
  const queued = [...(await chat.call("fork_control", { action: "list" })).matchAll(/^(\w+) · running \(queued/gm)];
  expect(queued).toHaveLength(2);
  for (const [, id] of queued) await chat.command("forks", `stop ${id}`);
  await oc.model.waitFor(() => oc.model.requestsFor(task).length === 10);
  pause.open();
  await oc.model.waitFor(({ all }) => all.split("One of many.").length === 11);
  expect(oc.model.requests.filter(({ all }) => all.includes("One of many.")).length).toBeLessThanOrEqual(2);
});

test("deleting the parent stops its forks", async () => {
  const chat = await oc.chat();
  const id = await startInBackground(chat, STALL);
  await oc.host.remove(chat.id);
  await oc.toast(/Fork stopped[\s\S]*deleted/);
  await oc.host.until(() => !oc.host.isBusy(id));
});

describe("undo", () => {
  test("an earlier fork's result waits, and redo brings the turn and its files back", async () => {
    const chat = await newChat();
    const fork = await startPaused(chat, "Found meanwhile.");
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
    const fork = await startPaused(chat, STALL);
    await chat.undo();
    await oc.toast("It had changed no files");
    await chat.redo();
    expect(await chat.received("status: stopped")).toContain("cause: the turn that started it was undone");
    expect(oc.model.requests.filter(({ lastUser }) => lastUser.includes(fork.id))).toEqual([]);
  });

  test("a finished fork's edits are named, and its result goes with its turn", async () => {
    const chat = await newChat();
    const fork = await startPaused(chat, oc.tools.write("stays.txt", "x"), "Wrote it.");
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
    (await startPaused(chat, oc.tools.write("reported.txt", "x"), "Reported it.")).go();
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
    const [stalled, working] = [await startPaused(chat, STALL), await startPaused(chat, `Saw ${SECRET}`)];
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
