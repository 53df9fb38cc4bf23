// How a fork starts: its briefing, its agent and its means, and second opinions.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { call, gate, refuse } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  files: {
    "big.ts": Array.from({ length: 1500 }, (_, index) => `export const row${index + 1} = "some value";\n`).join(""),
    "lib/AGENTS.md": "Indent lib with tabs.\n",
    "lib/a.ts": "export const a = 1;\n",
    "vault/key.txt": "the vault's words\n",
    "check.sh": "echo 'TypeError: total is not a function' >&2\nexit 3\n",
  },
  permission: { bash: "deny" },
  agents: {
    build: { permission: { bash: { "*": "allow", "touch *": "ask" } } },
    reviewer: { prompt: "You review.", mode: "subagent", permission: { bash: "deny", read: { "vault/*": "deny" } } },
  },
});

const read = (file) => oc.tools.read(oc.sandbox.path(file));

/** Types `/fork`, and has the chat's model pass the task on. */
async function typeFork(chat, line, ...steps) {
  const task = oc.script(...steps);
  const parent = oc.script(call("fork_session", { prompt: task }), "Told.");
  await chat.command("fork", line.replace("TASK", parent));
  return { task, parent };
}

test("a fork is told the failing command, the edit, a folder's instructions and why a call was refused", async () => {
  const chat = await oc.chat();
  const { write, bash } = oc.tools;
  await chat.say(oc.script(read("lib/a.ts")));
  const turn = chat.say(oc.script(write("new.ts", "total();"), bash("sh check.sh"), bash("touch x"), "Oh."));
  await oc.host.answer(await oc.nextAsk(), "reject", "x is generated");
  await turn;
  const { task, parent } = await typeFork(chat, "fix that TASK", "Fine.");
  const request = await oc.model.reached(task);
  expect(request.lastUser).toMatch(
    /\[instructions\] lib\/AGENTS.md\nIndent lib with tabs[\s\S]*\[edit\] new.ts\ntotal\(\);[\s\S]*\[shell\] sh check.sh → exit 3\nTypeError: total is not[\s\S]*\[user\] \(refused: \w+ touch x\)\nx is generated/,
  );
  expect(request.lastUser).toEndWith(task);
  expect(request.lastUser).not.toContain("read-only");
  expect(request.tools.filter((name) => /fork_|read_session/.test(name))).toEqual(["read_session"]);
  expect((await oc.model.reached(parent)).lastUser.length).toBeLessThan(250);
});

test("a fork is told the outcomes and files of earlier forks, waited for or not", async () => {
  const chat = await oc.chat();
  const start = (file, background) =>
    chat.call("fork_session", { prompt: oc.script(oc.tools.write(file, "x"), `Wrote ${file}.`), background });
  const first = field(await start("one.txt", false), "task_id");
  const second = field(await start("two.txt", true), "task_id");
  await chat.received("Wrote two.txt.");
  const task = oc.script("Fine.");
  await chat.call("fork_session", { prompt: task });
  const { lastUser } = await oc.model.reached(task);
  for (const [id, file] of Object.entries({ [first]: "one.txt", [second]: "two.txt" }))
    expect(lastUser).toMatch(new RegExp(`\\[fork\\] ${id}: .+\nstatus: done\nfiles changed: ${file}\nWrote ${file}`));
});

test("a fork of a chat that read one range of a large file is smaller than the chat", async () => {
  const chat = await oc.chat();
  const [{ name, input }] = read("big.ts").calls;
  await chat.say(oc.script(call(name, { ...input, offset: 700, limit: 20 }), "Seen."));
  const task = oc.script("Fine.");
  const parent = oc.script(call("fork_session", { prompt: task, files: ["big.ts"] }));
  await chat.say(parent);
  const [own, fork] = await Promise.all([oc.model.reached(parent), oc.model.reached(task)]);
  expect(fork.lastUser.match(/row705 /g)).toHaveLength(1);
  expect(JSON.stringify(fork.body).length).toBeLessThan(JSON.stringify(own.body).length);
  expect(await chat.lastResult()).toContain("loaded in part: big.ts:700-719");
});

test("a shell that is denied globally and allowed for the chat's agent is the fork's too, and no other chat's", async () => {
  const { task } = await oc.fork([oc.tools.bash("echo wo''rks")]);
  expect((await oc.model.reached(task, 1)).results[0]).toContain("works");
  const planned = await oc.model.reached((await oc.fork(["Fine."], {}, { agent: "plan" })).task);
  expect(planned.tools.join()).not.toMatch(/bash|shell/);
  expect(planned.lastUser).toContain("You are read-only");
});

test("--agent runs it as that agent, which is shown nothing that its own rules deny", async () => {
  const chat = await oc.chat();
  await chat.say(oc.script(read("vault/key.txt"), oc.tools.bash("sh check.sh"), read("lib/a.ts")));
  const { task } = await typeFork(chat, "look at the vault TASK --agent reviewer", oc.tools.bash("echo ra''n"));
  const request = await oc.model.reached(task, 1);
  expect(request.system).toContain("You review.");
  expect(request.results[0]).not.toMatch(/^ran/);
  expect(request.lastUser).toContain("export const a = 1");
  expect(request.lastUser).not.toMatch(/vault's words|check\.sh|TypeError/);
  expect(await chat.call("fork_session", { prompt: "x", agent: "reviewr" })).toMatch(/Known agents: build, .*reviewer/);
});

test("--fresh gives the task and its files, and nothing of the chat", async () => {
  const chat = await oc.chat();
  await chat.say("I think it is perfect.");
  const task = oc.script("Fine.");
  await chat.command("fork", `--fresh ${oc.script(call("fork_session", { prompt: `Review @lib/a.ts ${task}` }))}`);
  const { all } = await oc.model.reached(task);
  expect(all).toContain("export const a = 1");
  expect(all).not.toMatch(/it is perfect|<background>/);
});

test("--bg counts at the end of the line, and --help answers for every command with no model call", async () => {
  const chat = await oc.chat();
  await typeFork(chat, "look into it TASK --bg", "Looked.");
  expect(field(await chat.lastResult(), "status")).toBe("running");
  await chat.received("Looked.");
  const other = await oc.chat();
  for (const name of ["fork", "race", "forks", "side", "handoff", "fold", "unfold"]) {
    await other.command(name, "--help").catch(() => {});
    await oc.toast(new RegExp(`Usage:\\s+/(${name}|btw)\\b`));
  }
  expect((await other.messages()).filter(({ role }) => role === "assistant")).toEqual([]);
});

test("a second opinion: each model is told the same and changes nothing, and one failure loses no other", async () => {
  const chat = await oc.chat();
  await chat.say(oc.script(oc.tools.bash("sh check.sh"), "It fails."));
  const { write, bash } = oc.tools;
  const first = ({ model }) => (model === "gamma/main" ? refuse(401, "Bad key") : write("opinion.txt", "x"));
  const commands = [bash("echo a | cat > opinion.txt"), bash("git log --oneline | wc -l")];
  const line = "--model alpha/other,beta/main,gamma/main why? TASK";
  const { task } = await typeFork(chat, line, first, ...commands, ({ model }) => `So says ${model}.`);
  expect(await chat.lastResult()).toMatch(
    /^Answer from alpha\/other:[\s\S]*So says alpha[\s\S]*from beta\/main:[\s\S]*So says beta[\s\S]*from gamma\/main:\n.*\nstatus: failed[\s\S]*where they differ/,
  );
  expect(existsSync(oc.sandbox.path("opinion.txt"))).toBe(false);
  const requests = oc.model.requestsFor(task);
  expect(requests.at(-1).results.slice(1)).toEqual([
    expect.stringContaining("read-only"),
    expect.stringMatching(/^\s*1\b/),
  ]);
  expect([...new Set(requests.map(({ lastUser }) => lastUser))]).toEqual([expect.stringContaining("TypeError")]);
});

test("second opinions work in the background, and a list that cannot work starts none", async () => {
  const chat = await oc.chat();
  const held = gate(({ model }) => `So says ${model}.`);
  const input = { prompt: oc.script(held.step), model: "alpha/other, beta/main", background: true };
  expect(await chat.call("fork_session", { ...input, model: "alpha/other,beta/mian" })).toContain("is unknown");
  expect(await chat.call("fork_session", { ...input, isolate: true })).toContain("read-only");
  expect(await chat.children()).toEqual([]);
  expect(await chat.call("fork_session", input)).toMatch(
    /status: running[\s\S]*status: running[\s\S]*where they differ/,
  );
  held.open();
  expect(await chat.received("So says alpha")).toMatch(/alpha\/other: [\s\S]*So says alpha/);
  expect(await chat.received("So says beta")).toMatch(/beta\/main: [\s\S]*So says beta/);
});

test("the four tool definitions together are smaller than the host's task tool", async () => {
  const mark = oc.script("Fine.");
  await (await oc.chat()).say(mark);
  const ours = (await oc.model.reached(mark)).body.tools.filter((tool) =>
    /^fork_|read_session/.test(tool.function.name),
  );
  expect(ours).toHaveLength(4);
  expect(Buffer.byteLength(JSON.stringify(ours))).toBeLessThan(3858);
});
