// Background forks, follow-ups, and what a killed OpenCode leaves behind.
import { beforeEach, expect, test } from "bun:test";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { call, costing, gate, refuse, STALL, type Step } from "../support/model.ts";
import { waitUntil } from "../support/multiplexers.ts";
import { Chat, field } from "../support/opencode.ts";
import { IMAGE } from "../support/samples.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode();

beforeEach(() => {
  oc.host.toasts.length = 0;
});

const countOf = async (chat: Chat, text: string) =>
  (await chat.messages()).filter((message) => message.text.includes(text)).length;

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

test("the list of a chat whose only race is discarded says that there is nothing", async () => {
  const { chat, result } = await oc.fork(["Changed nothing."], { isolate: true });
  await chat.call("fork_control", { action: "discard", id: field(result, "race_id") });
  expect(await chat.call("fork_control", { action: "list" })).toStartWith("This chat has no forks.");
});

test.each([
  ["--help", "/forks [find] <words of a title>"],
  ["cost", "This chat has no forks.\ntotal: $0.00"],
  ["background", "not waiting for a fork"],
  ["zebra crossing", 'No fork of this project has "zebra crossing"'],
])("/forks %s, with nothing to show, says so", async (text, answer) => {
  await (await oc.chat()).command("forks", text);
  await oc.toast(answer);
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

test("after kill -9, a fork is interrupted and can be resumed, a finished result is delivered once, and an older one can be found and read", async () => {
  const [cutShort, busy] = [await oc.chat(), await oc.chat()];
  const task = oc.script({ ...oc.tools.write("kept.txt", "x"), ...costing(0.25) }, STALL);
  cutShort.call("fork_session", { prompt: task }).catch(() => {});
  await oc.model.reached(task, 1);
  const [{ id }] = await cutShort.children();

  const older = await (await oc.chat()).call("fork_session", {
    prompt: `Repaint the Café sign ${oc.script(oc.tools.write("sign.txt", "x"), "It is teal now.")}`,
  });

  const pause = gate("Finished before the crash.");
  const finished = await startInBackground(busy, pause.step);
  const occupied = oc.script(STALL);
  busy.say(occupied).catch(() => {});
  await oc.model.reached(occupied);
  pause.open();
  await oc.toast("Finished before the crash.");

  await oc.host.kill();
  // As on a laptop that has joined another network.
  const markers = path.join(oc.sandbox.data, "running");
  for (const file of readdirSync(markers).map((name) => path.join(markers, name)))
    writeFileSync(file, readFileSync(file, "utf8").replace(/"host":"[^"]*"/, '"host":"elsewhere"'));
  await oc.host.start();
  await busy.received("Finished before the crash.");
  expect(await cutShort.received("status: interrupted")).toMatch(
    new RegExp(`task_id: ${id}\\n.*\\n.*\\nfiles changed: kept.txt`),
  );
  expect(await cutShort.call("fork_control", { action: "list" })).toMatch(/interrupted.*\$0.25/);
  const resumed = await cutShort.call("fork_session", { prompt: oc.script("Finished."), resume: id });
  expect([field(resumed, "status"), field(resumed, "files changed")]).toEqual(["done", "kept.txt"]);
  expect(
    oc.sandbox
      .history()
      .filter((line) => line.id === id)
      .map(({ status }) => status),
  ).toEqual(["interrupted", "done"]);

  await busy.command("forks", "sign cafe");
  expect(await oc.toast("/forks show | open")).toContain(`${field(older, "task_id")} · done`);
  await busy.command("forks", `show ${field(older, "task_id")}`);
  await oc.toast("It is teal now.\nChanged: sign.txt");

  // With no marker left, a later start has nothing to deliver.
  await waitUntil(() => readdirSync(markers).every((name) => !name.startsWith(finished)));
  expect(await countOf(busy, "Finished before the crash.")).toBe(1);
});
