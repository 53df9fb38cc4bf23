// How a fork starts: its files and briefing, its agent and its means, and second opinions.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { call, gate, type ModelRequest, refuse, textOf } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { useOpenCode } from "../support/suite.ts";

const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const oc = useOpenCode({
  files: {
    "plain.ts": "one\ntwo\nthree\n",
    "windows.txt": "\uFEFFfirst\r\nsecond",
    "empty.txt": "",
    "chinese.txt": `${"汉字".repeat(50)}\n`.repeat(1000),
    "long.txt": `${"x".repeat(2500)}\n${"line\n".repeat(2500)}`,
    "folder/a.txt": "a",
    "folder/inner/b.txt": "b",
    "big.ts": Array.from({ length: 1500 }, (_, index) => `export const row${index + 1} = "some value";\n`).join(""),
    "lib/AGENTS.md": "Indent lib with tabs.\n",
    "lib/a.ts": "export const a = 1;\n",
    "vault/key.txt": "the vault's words\n",
    "check.sh": "echo 'TypeError: total is not a function' >&2\nexit 3\n",
  },
  permission: { bash: "deny" },
  agents: {
    build: { permission: { bash: { "*": "allow", "touch *": "ask" } } },
    reviewer: {
      prompt: "You review.",
      model: "alpha/other",
      mode: "subagent",
      permission: { bash: "deny", read: { "vault/*": "deny" } },
    },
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
  expect(request.model).toBe("alpha/other");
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

const startsWith = (request: ModelRequest, earlier: ModelRequest) =>
  JSON.stringify(request.body.messages.slice(0, earlier.body.messages.length)) ===
  JSON.stringify(earlier.body.messages);

test("files and folders arrive exactly as the host's own Read tool prints them", async () => {
  const files = ["plain.ts", "windows.txt", "empty.txt", "chinese.txt", "long.txt", "folder"];
  const { task } = await oc.fork([{ calls: files.flatMap((file) => read(file).calls) }], { files });
  const { lastUser, results } = await oc.model.reached(task, 1);
  expect(results).toHaveLength(files.length);
  for (const result of results) expect(lastUser).toContain(result);
  expect(lastUser).not.toContain("\uFFFD");
});

test("@references in the prompt are loaded once each, and what is missing is told to both", async () => {
  const chat = await oc.chat();
  const task = oc.script("Fine.");
  const prompt = `(see @plain.ts)? Also @./plain.ts and @gone.ts, mail a@b.com about @scope/package. ${task}`;
  const result = await chat.call("fork_session", { prompt, files: ["chinese.txt"] });
  const { lastUser } = await oc.model.reached(task);
  expect(lastUser.match(/2: two/g)).toHaveLength(1);
  for (const told of [lastUser, result])
    expect(told.match(/^- .*: (not found|cut at 50 KB)$/gm)?.sort()).toEqual([
      "- chinese.txt: cut at 50 KB",
      "- gone.ts: not found",
    ]);
});

test("the briefing holds the user's words and the files touched, redacted", async () => {
  const chat = await oc.chat();
  await chat.say(
    `Use ${TOKEN} for it. ${oc.script(oc.tools.read(oc.sandbox.path("plain.ts")), oc.tools.write("new.txt", "x"), oc.tools.bash("echo noi''se"), "All set.")}`,
  );
  const task = oc.script("Fine.");
  await chat.call("fork_session", { prompt: task });
  const { lastUser } = await oc.model.reached(task);
  expect(lastUser).toMatch(
    /<background>\n.*not your task[\s\S]*\[user\] Use \[REDACTED\] for it[\s\S]*\[assistant\] All set.[\s\S]*- changed new.txt\n- read plain.ts\n<\/background>/,
  );
});

test("after a compaction, a compact fork gets the summary and the earlier words, and a full one the live context only", async () => {
  const chat = await oc.chat();
  await chat.say(`The old request. ${oc.script("The old answer.")}`);
  for (const filler of [1, 2, 3]) await chat.say(`Filler ${filler} ${"word ".repeat(filler === 1 ? 30_000 : 1)}`);
  await oc.host.compact(chat.id);
  const [compact, full] = [oc.script("Fine."), oc.script("Fine.")];
  const parent = oc.script(
    call("fork_session", { prompt: full, context: "full" }),
    call("fork_session", { prompt: compact }),
  );
  await chat.say(parent);
  const forked = await oc.model.reached(full);
  expect(forked.all).toContain("Summary of the earlier chat.");
  expect(forked.all).not.toContain("The old answer.");
  expect(startsWith(forked, await oc.model.reached(parent))).toBe(true);
  expect((await oc.model.reached(compact)).lastUser).toMatch(/The old request[\s\S]*Summary of the earlier chat/);
});

test("a full fork keeps its context when the parent compacts and OpenCode restarts, and sheds it when it compacts itself", async () => {
  const chat = await oc.chat();
  await chat.say("The password hint is blue.");
  const task = oc.script("Ready.");
  const resume = field(await chat.call("fork_session", { prompt: task, context: "full" }), "task_id");
  await oc.host.compact(chat.id);
  await oc.restart();
  const second = oc.script(call("fork_session", { prompt: "deeper" }), "Again.");
  await chat.call("fork_session", { prompt: second, resume });
  const resumed = await oc.model.reached(second, 1);
  expect(startsWith(resumed, await oc.model.reached(task))).toBe(true);
  expect(resumed.results[0]).toContain("Finish your task here");

  const { summary } = oc.model;
  oc.model.summary = ({ all }) =>
    `The fork's summary, which ${all.includes("hint is blue") ? "saw" : "missed"} the hint.`;
  await oc.host.compact(resume);
  oc.model.summary = summary;
  const third = oc.script("Once more.");
  await chat.call("fork_session", { prompt: third, resume });
  const { all } = await oc.model.reached(third);
  expect(all).toContain("which saw the hint");
  expect(all).not.toContain("hint is blue");
});

test("a full fork from plan mode has the parent's prefix too", async () => {
  const task = oc.script("Fine.");
  const parent = oc.script(call("fork_session", { prompt: task, context: "full" }));
  await (await oc.chat()).say(parent, { agent: "plan" });
  const [before, forked] = await Promise.all([oc.model.reached(parent), oc.model.reached(task)]);
  expect(startsWith(forked, before)).toBe(true);
  expect(forked.body.tools).toEqual(before.body.tools);
});

test.each([
  ["beta/main", "it runs on another provider"],
  ["alpha/tiny", "would not fit"],
])("full context on %s falls back to compact, and says so", async (model, reason) => {
  const chat = await oc.chat();
  await chat.say(`Keep ${TOKEN} in mind. ${"word ".repeat(8000)}`);
  const task = oc.script("Fine.");
  const result = await chat.call("fork_session", { prompt: task, context: "full", model });
  expect(field(result, "context")).toContain(reason);
  const { body, all } = await oc.model.reached(task);
  expect(
    body.messages
      .filter(({ role }) => role !== "system")
      .map(textOf)
      .join(),
  ).toStartWith("<background>");
  expect(all).not.toContain(TOKEN);
});

test("read_session searches tool inputs and outputs, redacted, and reads no other session", async () => {
  const [chat, other] = [await oc.chat(), await oc.chat()];
  await chat.say(oc.script(oc.tools.bash(`echo "key ${TOKEN}" kept; echo Zebra''Fish`)));
  const task = oc.script(
    call("read_session", { query: "zebrafish" }),
    call("read_session", { query: 'echo "key' }),
    call("read_session", { query: TOKEN.slice(0, 12) }),
    call("read_session", { sessionID: other.id }),
    call("read_session", { cursor: "nonsense" }),
  );
  await chat.call("fork_session", { prompt: task });
  const { results } = await oc.model.reached(task, 5);
  expect(results[0]).toContain("ZebraFish");
  expect(results[1]).toContain(`echo "key [REDACTED]" kept; echo`);
  expect(results[2]).toContain("Nothing matches");
  expect(results[3]).toContain("only the session it came from");
  expect(results[4]).toContain("not a cursor");
  expect(await chat.call("read_session", {})).toContain("ZebraFish");
});

// More messages than the first page that 1.x is asked for, and more bytes than one result holds.
test("read_session pages through every message, newest first", async () => {
  const chat = await oc.chat();
  for (let number = 0; number < 30; number++) await oc.host.post(chat.id, `fact-${number}; ${"pad ".repeat(650)}`);
  const next = ({ results }: ModelRequest) => {
    const cursor = /^cursor: (.*)$/m.exec(results.at(-1) ?? "")?.[1];
    return cursor || results.length === 0 ? call("read_session", { cursor }) : "Read it all.";
  };
  const task = oc.script(...Array(6).fill(next));
  await chat.call("fork_session", { prompt: task });
  const { results } = oc.model.requestsFor(task).at(-1) as ModelRequest;
  expect(results.length).toBeGreaterThan(1);
  expect([...results.join().matchAll(/fact-(\d+);/g)].map(([, number]) => Number(number))).toEqual(
    [...Array(30).keys()].reverse(),
  );
});
