// What `Host` promises, on the real OpenCode, with none of the plugin's logic above it.
import { describe, expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import type { ToolStart } from "../../src/host/extension.ts";
import type { HostEvent, Message } from "../../src/host/types.ts";
import { call, gate } from "../support/model.ts";
import { type Chat, HOST } from "../support/opencode.ts";
import type { SeenCaller } from "../support/probe/index.ts";
import { IMAGE } from "../support/samples.ts";
import { PROJECT } from "../support/sandbox.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  plugin: path.join(PROJECT, "test/support/probe", HOST === 1 ? "index.ts" : ""),
  files: {
    "notes.md": "Launch on Tuesday.\n",
    "secret.txt": "Hidden words.\n",
    "lib/AGENTS.md": "Use tabs.\n",
    "lib/a.ts": "one\ntwo\nthree\n",
  },
  permission: {
    "*": "allow",
    read: { "*secret.txt": "deny" },
    bash: { "*": "allow", "ask *": "ask", "deny *": "deny" },
    probe_asks: "ask",
    probe_denies: "deny",
  },
  config: {
    formatter: { shout: { command: ["sed", "-i", "s/quiet/LOUD/", "$FILE"], extensions: [".shout"] } },
    ...(HOST === 2 && { experimental: { todo: true } }),
  },
});
const MODEL = { providerID: "alpha", modelID: "main" };

async function host<Result = void>(method: string, ...args: unknown[]): Promise<Result> {
  const port = readFileSync(path.join(oc.sandbox.home, "probe-port"), "utf8");
  const response = await fetch(`http://127.0.0.1:${port}`, { method: "POST", body: JSON.stringify([method, ...args]) });
  return ((await response.json()) as { result: Result }).result;
}

type Seen = {
  events: HostEvent[];
  commands: (SeenCaller & { sessionID: string })[];
  prompts: string[];
  directories: string[];
  calls: (ToolStart & { ended?: unknown[] })[];
};
const seen = () => host<Seen>("seen");
const eventsOf = async (id: string, ...types: string[]) =>
  (await seen()).events.filter(({ sessionID, type }) => sessionID === id && types.includes(type));
const lookedAt = async ({ id }: Chat) => (await seen()).commands.filter(({ sessionID }) => sessionID === id);
const deliver = ({ id }: Chat, text: string, wake: boolean, line?: string) =>
  host("deliver", id, { key: `${id}:${text}`, text, wake, line });
const requestsOf = ({ id }: { id: string }) =>
  oc.model.requests.filter(({ headers }) => headers.get("x-opencode-session-id") === id);
const allText = async (chat: Chat) => (await chat.messages()).map(({ text }) => text).join("\n");

/** The plugin hears of an event a moment after the test does. */
async function eventually<T>(check: () => Promise<T | undefined>): Promise<T> {
  for (;;) {
    const found = await check();
    if (found) return found;
    await Bun.sleep(20);
  }
}

/** Returns once a delivery that had nothing to wait for would have been posted. */
async function afterAnotherDelivery(): Promise<void> {
  const other = await oc.chat();
  await other.say("Hello.");
  await deliver(other, "Elsewhere.", true);
  await other.received("Elsewhere.");
}

async function chatOfTwoTurns(): Promise<Chat> {
  const chat = await oc.chat();
  const todo = (content: string) => call("todowrite", { todos: [{ content, status: "pending", priority: "low" }] });
  await chat.say(`Kept turn. ${oc.script(todo("Kept item"))}`);
  await chat.say(`Undone turn. ${oc.script(todo("Undone item"), oc.tools.write(`${chat.id}.txt`, "made"))}`);
  return chat;
}

describe("undo", () => {
  test("undone turns are left out of all that is read, until a redo", async () => {
    const chat = await chatOfTwoTurns();
    await chat.undo();
    const { history, live, todos } = await host<SeenCaller>("caller", chat.id);
    for (const text of [history, live]) {
      expect(text).toContain("Kept turn");
      expect(text).not.toContain("Undone");
    }
    expect(todos).toEqual(["[pending] Kept item"]);
    await chat.redo();
    const restored = await host<SeenCaller>("caller", chat.id);
    expect(restored.live).toContain("Undone turn");
    expect(restored.todos).toEqual(["[pending] Undone item"]);
  });

  test("events name the undone turn as a tool call knew it, and only a redo restores it", async () => {
    const chat = await oc.chat();
    await chat.say("First.");
    const { request } = JSON.parse(await chat.call("probe", {}));
    await chat.undo();
    expect(await host("session", chat.id)).toMatchObject({ revertedFrom: request.id });
    await eventually(async () => (await eventsOf(chat.id, "reverted"))[0]);
    await chat.redo();
    await chat.undo();
    await eventually(async () => (await eventsOf(chat.id, "reverted"))[1]);
    await chat.say("For good.");
    const reverted = { type: "reverted", from: request.id, at: request.time };
    expect(await eventsOf(chat.id, "reverted", "restored")).toMatchObject([reverted, { type: "restored" }, reverted]);
  });

  test("a result, a reply and a turn of ours leave it open, and the result follows a redo", async () => {
    const chat = await chatOfTwoTurns();
    await chat.undo();
    const delivered = deliver(chat, "A result.", true);
    await host("reply", chat.id, { level: "info", message: "A reply." });
    await chat.command("look", "");
    expect(await host("run", chat.id, { agent: "build", model: MODEL, text: "Ours." })).toMatchObject({
      cause: expect.stringContaining("/redo"),
    });
    await afterAnotherDelivery();
    expect(await oc.host.isUndone(chat.id)).toBe(true);
    expect(await allText(chat)).not.toContain("A result.");
    await chat.redo();
    await delivered;
    expect(oc.sandbox.read(`${chat.id}.txt`)).toBe("made");
    const { all } = await oc.model.waitFor(({ lastUser }) => lastUser.includes("A result."));
    expect(all).toContain("Undone turn");
  });

  test("the user's next message takes a waiting note with it, and a result comes after its turn", async () => {
    const chat = await chatOfTwoTurns();
    await chat.undo();
    const delivered = [deliver(chat, "A waiting note.", false), deliver(chat, "A late result.", true)];
    await afterAnotherDelivery();
    const next = oc.script("Fine.");
    await chat.say(next);
    const { all } = await oc.model.reached(next);
    expect(all).toContain("A waiting note.");
    expect(all).not.toMatch(/Undone turn|A late result/);
    await Promise.all(delivered);
    const woken = await oc.model.waitFor(({ lastUser }) => lastUser.includes("A late result."));
    expect(woken.all.split("A waiting note.")).toHaveLength(2);
  });
});

describe("delivery", () => {
  test("ten results that come together wake the chat once or twice, and each leaves a line", async () => {
    const chat = await oc.chat();
    await chat.say("Hello.");
    const numbers = [...Array(10).keys()];
    await Promise.all(numbers.map((n) => deliver(chat, `Result ${n}.`, true, `Fork ${n} is done`)));
    await oc.model.waitFor(({ all }) => numbers.every((n) => all.includes(`Result ${n}.`)));
    await chat.received("Result 9.");
    expect(requestsOf(chat).length).toBeLessThanOrEqual(3);
    expect(requestsOf(chat).at(-1)?.all).not.toContain("is done");
    const visible = (await chat.messages()).map((message) => message.visible).join("\n");
    expect(visible.match(/Fork \d is done/g)).toHaveLength(10);
  });

  test("a note starts no turn, forces no step, and leaves a command's flags alone", async () => {
    const chat = await oc.chat();
    await chat.say("Hello.");
    await deliver(chat, "Idle note.", false);
    const pause = gate(call("probe", {}));
    const typed = oc.script(pause.step, "Done.");
    const running = chat.command("turn", typed);
    expect((await pause.reached).all).toContain("Idle note.");
    const delivered = deliver(chat, "Busy note.", false);
    pause.open();
    await Promise.all([running, delivered]);
    expect(JSON.parse(await chat.lastResult()).flags).toMatchObject({ command: "turn", id: expect.any(String) });
    await chat.say("Next.");
    expect(requestsOf(chat).map(({ all }) => all.includes("Busy note."))).toEqual([false, false, false, true]);
  });

  test("a message typed during a turn does not overtake a note", async () => {
    const chat = await oc.chat();
    const pause = gate();
    const running = chat.say(oc.script(pause.step));
    await pause.reached;
    const delivered = deliver(chat, "Overtaken note.", false);
    await seen();
    const next = oc.script("Fine.");
    const queued = chat.say(next);
    await delivered;
    pause.open();
    await Promise.all([running, queued]);
    expect((await oc.model.reached(next)).all).toContain("Overtaken note.");
  });
});

describe("commands", () => {
  test("one typed during a turn runs at once, sees that turn, and leaves it alone", async () => {
    const chat = await oc.chat();
    const pause = gate("Finished.");
    const running = chat.say(`In progress. ${oc.script(pause.step)}`, { agent: "plan" });
    await pause.reached;
    await chat.command("look", "now");
    expect(await lookedAt(chat)).toMatchObject([
      { busy: true, agent: "plan", live: expect.stringContaining("In progress.") },
    ]);
    pause.open();
    await running;
    expect(requestsOf(chat)).toHaveLength(1);
  });

  test("one goes by the selected agent and model, in an empty chat too", async () => {
    const chat = await oc.chat();
    await chat.command("look", "", { agent: "plan", model: "alpha/other" });
    expect((await chat.messages()).filter(({ visible }) => visible)).toEqual([]);
    await chat.say("Hello.", { agent: "build", model: "alpha/main" });
    await chat.command("look", "", { agent: "plan", model: "beta/main" });
    expect(await lookedAt(chat)).toMatchObject([
      { busy: false, agent: "plan", model: { modelID: "other" }, history: "[]" },
      { agent: "plan", model: { providerID: "beta" } },
    ]);
  });
});

const spawn = (parentID: string, more: object = {}) =>
  host<{ id: string }>("spawn", {
    parentID,
    title: "Child",
    directory: oc.sandbox.workspace,
    agent: "build",
    model: MODEL,
    rules: [],
    stored: {},
    ...more,
  });

test.each(["turn", "look"])(
  "what is attached to /%s can be passed on, but for a file that may not be read",
  async (command) => {
    const file = (filename: string) => ({
      mime: "text/plain",
      url: pathToFileURL(oc.sandbox.path(filename)).href,
      filename,
    });
    const chat = await oc.chat();
    await chat.command(command, oc.script(call("probe", {})), {
      attachments: [IMAGE, file("notes.md"), file("secret.txt")],
    });
    const { attachments } = command === "turn" ? JSON.parse(await chat.lastResult()) : (await lookedAt(chat))[0];
    expect(attachments[2].problem).toContain("deny");
    const text = oc.script("Seen.");
    await host("run", (await spawn(chat.id)).id, { agent: "build", model: MODEL, text, attachments });
    const { all } = await oc.model.reached(text);
    for (const part of ["[image_url]", "Launch on Tuesday.", "secret.txt, which was not passed on"])
      expect(all).toContain(part);
    expect(all).not.toContain("Hidden words");
  },
);

test("a model says what it takes", async () => {
  const [{ inputs }] = await host<{ inputs: string[] }[]>("models");
  expect(inputs.toSorted()).toEqual(["image", "text"]);
});

test("an ask carries its title, and a forced one is asked whatever allows it", async () => {
  const chat = await oc.chat();
  for (const [permission, force] of [
    ["probe_asks", undefined],
    ["probe_allows", true],
  ]) {
    const result = chat.call("probe", { ask: { permission, patterns: ["race_1"], title: "Apply a.ts", force } });
    const ask = await oc.nextAsk();
    expect(ask).toMatchObject({
      title: "Apply a.ts",
      patterns: ["race_1"],
      permission: force && HOST === 1 ? "fork_confirm" : permission,
    });
    await oc.host.answer(ask, "once");
    expect(await result).toContain('"input"');
  }
  expect(await chat.call("probe", { ask: { permission: "probe_denies", patterns: ["*"], force: true } })).not.toContain(
    '"input"',
  );
  expect(oc.host.asks).toEqual([]);
});

test("an argument that a tool does not know reaches it", async () => {
  expect(JSON.parse(await (await oc.chat()).call("probe", { files: ["a.ts"] })).input).toEqual({ files: ["a.ts"] });
});

test("a warmed folder has no session, wraps its shell, and shares its group's system prompt and opening", async () => {
  const chat = await oc.chat();
  const before = await oc.host.sessions();
  const folders = ["one", "two"].map((name) => path.join(oc.sandbox.base, name));
  for (const folder of folders) {
    oc.sandbox.git("clone", "-q", ".", folder);
    mkdirSync(path.join(folder, "wrapper"));
    writeFileSync(path.join(folder, "wrapper/bash"), '#!/bin/sh\nWRAPPED=yes exec /bin/sh "$@"\n', { mode: 0o755 });
    await host("warm", folder);
  }
  expect((await seen()).directories).toEqual([oc.sandbox.workspace, ...folders]);
  expect(await oc.host.sessions()).toHaveLength(before.length);

  const firsts = [];
  for (const directory of folders) {
    const { id } = await spawn(chat.id, { directory, cacheGroup: chat.id });
    const text = oc.script(oc.tools.bash("echo wrapped=$WRAPPED"));
    await host("run", id, {
      agent: "build",
      model: MODEL,
      shared: { hidden: ["In common."], reads: [] },
      hidden: [directory],
      text,
    });
    expect((await oc.model.reached(text, 1)).results[0]).toContain("wrapped=yes");
    expect((await seen()).prompts.filter((one) => one === id)).toHaveLength(1);
    expect(await eventsOf(id, "answering")).toHaveLength(2);
    const { body, system, headers } = await oc.model.reached(text);
    expect(system).toContain(oc.sandbox.workspace);
    expect(headers.get("x-session-affinity")).toBe(chat.id);
    firsts.push(JSON.stringify([body.tools, body.messages]).split("In common.")[0]);
  }
  expect(firsts[1]).toBe(firsts[0]);
});

describe("tool calls", () => {
  const callsOf = async ({ id }: Chat) => (await seen()).calls.filter(({ sessionID }) => sessionID === id);
  const partsOf = async ({ id }: Chat) =>
    (await host<Message[]>("transcript", id)).reverse().flatMap(({ parts }) => parts);

  test("each says what it may change, and ends once, however it ends", async () => {
    const chat = await oc.chat();
    const { bash, write, read } = oc.tools;
    const commands = ["exit 3", "deny this", "refuse me", "ask first", "touch begun && sleep 60"];
    const running = chat.say(oc.script(write("a.shout", "quiet"), read("missing.md"), ...commands.map(bash)));
    await oc.host.answer(await oc.nextAsk(), "reject", "Not today.");
    await eventually(async () => oc.sandbox.read("begun") === "");
    await chat.abort();
    await running;
    const calls = await eventually(async () => (await callsOf(chat)).length === 14 && callsOf(chat));
    const [starts, ends] = [0, 1].map((side) => calls.filter((_, index) => index % 2 === side));
    expect(starts).toMatchObject([
      { effect: "files", writes: [oc.sandbox.path("a.shout")] },
      { effect: "none", writes: [] },
      ...commands.map((command) => ({ effect: "shell", command, cwd: oc.sandbox.workspace })),
    ]);
    expect(ends.map(({ callID }) => callID)).toEqual(starts.map(({ callID }) => callID));
    expect(ends[0].ended).toEqual(["LOUD"]);
    const { callID } = starts[5];
    expect(await eventsOf(chat.id, "asked", "answered", "user-refused")).toMatchObject([
      { ask: { callID } },
      { callID, rejected: true },
      { description: expect.stringContaining("ask first"), reason: "Not today." },
    ]);
    const stored = (await partsOf(chat)).filter(({ permission }) => permission === "bash");
    expect(stored[0]).toMatchObject({ subject: "exit 3", exitCode: 3 });
    expect(stored.map(({ refusal }) => refusal)).toEqual([undefined, undefined, undefined, "Not today.", undefined]);
  });

  test("a read's range and instructions, an edit's texts and the user's answers come as data", async () => {
    const chat = await oc.chat();
    const file = { [HOST === 1 ? "filePath" : "path"]: oc.sandbox.path("lib/a.ts") };
    await chat.call("read", { ...file, offset: 2, limit: 1 });
    const running = chat.say(
      oc.script(call("edit", { ...file, oldString: "two", newString: "2" }), oc.tools.question("Which?")),
    );
    await oc.host.answer(await oc.nextAsk(), "once", "The second.");
    await running;
    const parts = await partsOf(chat);
    const answers = [{ question: "Which?", answer: "The second." }];
    expect(parts.filter(({ type }) => type === "tool")).toMatchObject([
      { range: { offset: 2, limit: 1 } },
      { permission: "edit", edits: [{ before: "two", after: "2" }] },
      { answers },
    ]);
    expect(parts.flatMap(({ instructions = [] }) => instructions)).toEqual([
      { source: oc.sandbox.path("lib/AGENTS.md"), text: "Use tabs." },
    ]);
    expect(await eventsOf(chat.id, "user-answered")).toMatchObject([{ answers }]);
  });

  test("the details of a result and of a delivery are kept, in a clone too, and no model is sent them", async () => {
    const chat = await oc.chat();
    const details = { unseen: "for-the-screen" };
    await chat.call("probe", {});
    await host("deliver", chat.id, { key: chat.id, text: "Delivered.", wake: true, details });
    await chat.received("Delivered.");
    await eventually(async () => requestsOf(chat).length === 3 && !oc.host.isBusy(chat.id));
    for (const id of [chat.id, await oc.host.clone(chat.id)]) {
      expect((await partsOf({ id })).filter((part) => part.details)).toMatchObject([
        { name: "probe", details },
        { delivered: true, details },
      ]);
    }
    expect(JSON.stringify(requestsOf(chat).map(({ body }) => body))).not.toContain("for-the-screen");
    expect((await host<{ id: string }[]>("projectSessions")).map(({ id }) => id)).toContain(chat.id);
  });
});
