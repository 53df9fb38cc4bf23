// What the 2.x adapter relies on that the host's types do not promise.
import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { DriverV2 } from "../../support/driver-v2.ts";
import { call, gate, STALL } from "../../support/model.ts";
import { field, type OpenCode, startOpenCode } from "../../support/opencode.ts";
import { IMAGE } from "../../support/samples.ts";
import { PROJECT } from "../../support/sandbox.ts";
import { useOpenCode } from "../../support/suite.ts";

const oc = useOpenCode({ snapshots: false, config: { experimental: { todo: true } } }, 2);
const host = oc.host as DriverV2;
const orchestratorIn = async ({ host }: OpenCode) =>
  (await (host as DriverV2).request<{ data: { hidden: boolean } }>("GET", "agent/orchestrator")).data;

test("the terminal half's requests are served, and a refusal comes back in words", async () => {
  const { chat } = await oc.fork(["Fine."]);
  const serve = (method: string, input: unknown) => host.rpc("serve", { method, input });
  expect(await serve("forks", { sessionID: chat.id })).toMatchObject({ output: [{ status: "done" }] });
  expect(await serve("stop", { sessionID: chat.id, id: "ses_none" })).toEqual({
    error: expect.stringContaining("ses_none"),
  });
});

test("with no terminal half, a command's reply is its error, and the chat stays as it was", async () => {
  const chat = await oc.chat();
  await chat.command("fork", "");
  expect(host.commandErrors.at(-1)).toContain("Usage: /fork");
  expect(await chat.messages()).toEqual([]);
});

test("with no terminal half, a side question's answer is the command's reply", async () => {
  const chat = await oc.chat();
  await chat.say("Hello.");
  await chat.command("side", oc.script("The aside's answer."));
  expect(host.commandErrors.at(-1)).toContain("The aside's answer.");
});

test("a command's instruction reaches the model and not the screen, and its flags end with the turn", async () => {
  const chat = await oc.chat();
  const typed = oc.script("Not now.");
  await chat.command("fork", `--model alpha/other ${typed}`);
  expect((await oc.model.reached(typed)).lastUser).toContain("Call the fork_session tool");
  expect((await chat.messages())[0].text).toBe(`/fork --model alpha/other ${typed}`);
  const task = oc.script("Fine.");
  await host.request("POST", `session/${chat.id}/synthetic`, {
    text: oc.script(call("fork_session", { prompt: task })),
  });
  expect((await oc.model.reached(task)).model).toBe("alpha/main");
});

test("a command's flags outlast a compaction in mid-turn", async () => {
  const chat = await oc.chat();
  await chat.say("Earlier.");
  const task = oc.script("Fine.");
  const pause = gate(({ all }) =>
    all.includes("<conversation-checkpoint>") ? call("fork_session", { prompt: task }) : oc.tools.bash("true"),
  );
  const typed = oc.script(pause.step);
  const running = chat.command("fork", `--model alpha/other ${typed}`);
  await pause.reached;
  await host.request("POST", `session/${chat.id}/compact`, {});
  pause.open();
  await running;
  expect((await oc.model.reached(task)).model).toBe("alpha/other");
});

test("reading a chat's context for a side chat sends no request of its own", async () => {
  const chat = await oc.chat();
  await chat.say("Look.", { attachments: [IMAGE] });
  const before = oc.model.requests.length;
  const question = oc.script("An aside.");
  await chat.command("side", question);
  await oc.toast("An aside.");
  expect(oc.model.requests.slice(before)).toMatchObject([
    { script: question, all: expect.stringContaining("[image_url]") },
  ]);
});

test("a message sent twice under one id is stored once, before and after it leaves the inbox", async () => {
  const chat = await oc.chat();
  const send = () =>
    host.request("POST", `session/${chat.id}/synthetic`, { id: "msg_once", text: "Once.", resume: false });
  await Promise.all([send(), send()]);
  await chat.say("Go on.");
  await send();
  expect((await chat.messages()).filter(({ text }) => text === "Once.")).toHaveLength(1);
});

test("history from before two compactions is kept, with the todo list", async () => {
  const chat = await oc.chat();
  const todos = [{ content: "Paint the shed", status: "pending" }];
  await chat.say(oc.script(oc.tools.bash("echo First''Fact"), call("todowrite", { todos })));
  for (const text of ["Second.", "Third."]) {
    await chat.say(text);
    await host.compact(chat.id);
  }
  const task = oc.script(call("read_session", { query: "firstfact" }));
  await chat.call("fork_session", { prompt: task });
  const { results, lastUser } = await oc.model.reached(task, 1);
  expect(results[0]).toContain("FirstFact");
  expect(results[0]).not.toContain("no copy of it");
  expect(lastUser).toContain("[pending] Paint the shed");
});

test("a reload interrupts a background fork, which says so and can be resumed", async () => {
  const chat = await oc.chat();
  const pause = gate(oc.tools.read("README.md"));
  const task = oc.script(pause.step, STALL);
  const resume = field(await chat.call("fork_session", { prompt: task, background: true }), "task_id");
  await oc.model.reached(task);
  await host.request("POST", "location/reload");
  // The host closes the old copy of the plugin once the step that is using it has ended.
  pause.open();
  await chat.received("status: interrupted");
  expect(field(await chat.call("fork_session", { prompt: oc.script("Finished."), resume }), "status")).toBe("done");
});

test("history compacted while the plugin was absent is reported as missing", async () => {
  await using oc = await startOpenCode({ plugin: null }, 2);
  const chat = await oc.chat();
  for (const text of ["Lost.", "Kept."]) await chat.say(text);
  await oc.host.compact(chat.id);
  await oc.restart({ plugin: PROJECT });
  const [task, message] = [oc.script(call("read_session", {})), oc.script("Taken over.")];
  await chat.call("fork_session", { prompt: task });
  expect((await oc.model.reached(task, 1)).results[0]).toContain("no copy of it");
  await chat.command("handoff", message);
  expect((await oc.model.reached(message)).lastUser).toContain("no copy of it");
});

test("our orchestrator is hidden, and a user's own is left as they wrote it", async () => {
  expect(await orchestratorIn(oc)).toMatchObject({ hidden: true });
  await using other = await startOpenCode({ agents: { orchestrator: { prompt: "Mine." } } }, 2);
  const theirs = await other.host.until(async () => {
    const agent = await orchestratorIn(other);
    return !agent.hidden && agent;
  });
  expect(theirs).toMatchObject({ system: "Mine." });
});

test("a host that is too old is named in the list of plugins", async () => {
  const plugin = path.join(oc.sandbox.base, "older");
  mkdirSync(plugin);
  const entry = JSON.stringify(path.join(PROJECT, "src/server.ts"));
  writeFileSync(
    path.join(plugin, "index.ts"),
    `import ours from ${entry};\nexport default { id: "older", setup: (context) => ours.setup({ ...context, rpc: undefined }) };\n`,
  );
  await using older = await startOpenCode({ plugin }, 2);
  const { data } = await (older.host as DriverV2).request<{ data: { id: string; state: object }[] }>("GET", "plugin");
  expect(data.find(({ id }) => id === "older")?.state).toMatchObject({
    status: "failed",
    error: expect.stringContaining("too old for opencode-boomerang"),
  });
});
