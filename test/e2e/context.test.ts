// What a fork is told.
import { expect, test } from "bun:test";
import { call, type ModelRequest, textOf } from "../support/model.ts";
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
  },
});

const startsWith = (request: ModelRequest, earlier: ModelRequest) =>
  JSON.stringify(request.body.messages.slice(0, earlier.body.messages.length)) ===
  JSON.stringify(earlier.body.messages);

test.each(["plain.ts", "windows.txt", "empty.txt", "chinese.txt", "long.txt", "folder"])(
  "%s arrives exactly as the host's own Read tool prints it",
  async (file) => {
    const { task } = await oc.fork([oc.tools.read(oc.sandbox.path(file))], { files: [file] });
    const { lastUser, results } = await oc.model.reached(task, 1);
    expect(lastUser).toContain(results[0]);
    expect(lastUser).not.toContain("\uFFFD");
  },
);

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

  oc.model.summary = ({ all }) =>
    `The fork's summary, which ${all.includes("hint is blue") ? "saw" : "missed"} the hint.`;
  await oc.host.compact(resume);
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
  expect(await chat.call("read_session", {})).toContain("only inside a fork");
});

test("read_session pages through every message, newest first", async () => {
  const chat = await oc.chat();
  for (let number = 0; number < 130; number++) await oc.host.post(chat.id, `fact-${number}; ${"pad ".repeat(150)}`);
  const next = ({ results }: ModelRequest) => {
    const cursor = /^cursor: (.*)$/m.exec(results.at(-1) ?? "")?.[1];
    return cursor || results.length === 0 ? call("read_session", { cursor }) : "Read it all.";
  };
  const task = oc.script(...Array(6).fill(next));
  await chat.call("fork_session", { prompt: task });
  const { results } = oc.model.requestsFor(task).at(-1) as ModelRequest;
  expect(results.length).toBeGreaterThan(1);
  expect([...results.join().matchAll(/fact-(\d+);/g)].map(([, number]) => Number(number))).toEqual(
    [...Array(130).keys()].reverse(),
  );
});
