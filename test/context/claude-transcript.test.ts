import { expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { spokenText } from "../../src/context/render.ts";
import { readClaudeTranscript } from "../../src/context/transcripts/claude.ts";
import { TaskList } from "../../src/context/transcripts/task-list.ts";

const user = (uuid, parentUuid, content, more = {}) => ({
  type: "user",
  uuid,
  parentUuid,
  message: { content },
  ...more,
});
const answer = (uuid, parentUuid, block, id = uuid) => ({
  type: "assistant",
  uuid,
  parentUuid,
  message: { id, content: [typeof block === "string" ? { type: "text", text: block } : block] },
});
const call = (id, name, input) => ({ type: "tool_use", id, name, input });
const result = (tool_use_id, content, is_error = false) => [{ type: "tool_result", tool_use_id, content, is_error }];

async function read(lines, join = (texts) => texts.join("\n")) {
  const folder = mkdtempSync(path.join(tmpdir(), "transcript-"));
  const file = path.join(folder, "chat.jsonl");
  writeFileSync(file, join(lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line)))));
  const transcript = await readClaudeTranscript(file);
  const messages = (await Array.fromAsync(transcript.messages())).reverse();
  rmSync(folder, { recursive: true });
  return { ...transcript, messages, said: messages.map(spokenText).filter(Boolean) };
}

test("it follows a rewind, a compaction and a missing parent, and leaves out subagents", async () => {
  const { said, messages, skipped, title } = await read([
    { type: "summary", summary: "Fixing it" },
    user("1", null, "première"),
    answer("2", "1", "one"),
    user("3", "2", "taken back"),
    answer("4", "3", "gone"),
    user("5", "2", "second"),
    { type: "progress", uuid: "6", parentUuid: "5" },
    { type: "system", subtype: "compact_boundary", uuid: "7", parentUuid: null, logicalParentUuid: "6" },
    user("8", "7", "So far.", { isCompactSummary: true }),
    user("9", "cut out", "third"),
    user("10", null, "a subagent's task", { isSidechain: true }),
    { type: "novelty" },
    "",
    '{"type":"user","uuid":"11","mess',
  ]);
  expect(said).toEqual(["première", "one", "second", "So far.", "third"]);
  expect(messages[3].summary).toBe(true);
  expect({ skipped, title }).toEqual({ skipped: 2, title: "Fixing it" });
});

test("calls made side by side keep their results, whichever ends last", async () => {
  const refusal =
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nnot that";
  const { messages } = await read([
    answer("1", null, call("a", "Bash", { command: "make" }), "m"),
    answer("2", "1", call("b", "Edit", { file_path: "/a.ts", old_string: "x", new_string: "y" }), "m"),
    answer("3", "2", call("c", "Write", { file_path: "/b.ts", content: "z" }), "m"),
    user("4", "3", result("c", refusal, true)),
    user("5", "2", result("b", [{ type: "text", text: "Done." }])),
    user("6", "1", result("a", "Exit code 2\nno rule", true)),
    answer("7", "6", "It failed."),
  ]);
  expect(messages[0].parts).toMatchObject([
    { permission: "bash", subject: "make", exitCode: 2, output: "Exit code 2\nno rule" },
    { permission: "edit", changed: ["/a.ts"], edits: [{ file: "/a.ts", before: "x", after: "y" }] },
    { state: "failed", changed: [], refusal: "not that" },
  ]);
});

test("only what was typed counts as the user's, in a file with a BOM and CRLF too", async () => {
  const lines = [
    user("1", null, "<system-reminder>Be good.</system-reminder>\nfix it"),
    user(
      "2",
      "1",
      "<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>a.ts</command-args>",
    ),
    user("3", "2", "Review the file.", { isMeta: true }),
    { type: "attachment", uuid: "4", parentUuid: "3", attachment: { type: "queued_command", prompt: "and b.ts" } },
    user("5", "4", "[Request interrupted by user]"),
    user("6", "5", "<command-name>/exit</command-name>"),
  ];
  const { said, skipped } = await read(lines, (texts) => `\uFEFF${texts.join("\r\n")}\r\n`);
  expect({ said, skipped }).toEqual({ said: ["fix it", "/review a.ts", "and b.ts"], skipped: 0 });
});

test("a command with arguments is the user's words, whichever of its tags comes first", async () => {
  const typed = (name, words) =>
    `<command-name>/${name}</command-name>\n  <command-message>${name}</command-message>\n  <command-args>${words}</command-args>`;
  const { said } = await read([user("1", null, typed("clear", "")), user("2", "1", typed("review", "every line"))]);
  expect(said).toEqual(["/review every line"]);
});

test.each([false, true])("what was typed during a turn is told once (as an attachment too: %p)", async (isAttached) => {
  const queue = (operation, content?) => ({ type: "queue-operation", operation, content });
  const attachment = { type: "queued_command", prompt: "add a test" };
  const { said } = await read([
    user("1", null, "fix it"),
    answer("2", "1", call("a", "Bash", { command: "make" })),
    queue("enqueue", "taken back"),
    queue("popAll", "taken back"),
    queue("enqueue", '{"task_id":"b1","description":"make"}'),
    queue("enqueue", "add a test"),
    user("3", "2", result("a", "ok")),
    queue("remove"),
    ...(isAttached ? [{ type: "attachment", uuid: "4", parentUuid: "3", attachment }] : []),
    answer("5", isAttached ? "4" : "3", "Added."),
    queue("enqueue", "commit"),
    queue("dequeue"),
    user("6", "5", "commit"),
  ]);
  expect(said).toEqual(["fix it", "add a test", "Added.", "commit"]);
});

test("a command that the user ran with ! is a call, with no exit code", async () => {
  const { messages, said } = await read([
    user("1", null, "<bash-input>npm test</bash-input>"),
    user("2", "1", "<bash-stdout>1 failed</bash-stdout><bash-stderr>expected 2</bash-stderr>"),
    user("3", "2", "fix that"),
  ]);
  expect(messages[0].parts).toMatchObject([
    { permission: "bash", subject: "npm test", state: "done", output: "1 failed\nexpected 2", exitCode: undefined },
  ]);
  expect(said).toEqual(["fix that"]);
});

test("the todos are put together from the calls that made and changed the latest list", async () => {
  const create = (id, subject) => ["TaskCreate", { subject }, `Task #${id} created successfully: ${subject}`];
  const update = (taskId, change) => ["TaskUpdate", { taskId, ...change }, "Updated"];
  const calls = [
    ...["a", "b", "c", "d"].map((subject, at) => create(at + 1, subject)),
    ...["Fix", "Drop", "Test"].map((subject, at) => create(at + 1, subject)),
    update("1", { status: "in_progress" }),
    update("1", { status: "completed" }),
    update("2", { status: "deleted" }),
    update("3", { subject: "Test it" }),
  ];
  const { messages } = await read(
    calls.flatMap(([name, input, output], at) => [
      answer(`a${at}`, `r${at - 1}`, call("c", name, input)),
      user(`r${at}`, `a${at}`, result("c", output)),
    ]),
  );
  const tasks = new TaskList();
  for (const message of messages.toReversed()) tasks.add(message);
  expect(tasks.todos).toEqual(["[completed] Fix", "[pending] Test it"]);
});

test("a hook's refusal is not the user's request", async () => {
  const { said } = await read([user("1", null, "fix it"), user("2", "1", "Operation stopped by hook: busy")]);
  expect(said).toEqual(["fix it"]);
});

test("a subagent's notice in the queue is not the user's words", async () => {
  const { said } = await read([
    user("1", null, "fix it"),
    { type: "queue-operation", operation: "enqueue", content: "<agent-notification>\n<agent-id>a1</agent-id>" },
    { type: "queue-operation", operation: "remove" },
  ]);
  expect(said).toEqual(["fix it"]);
});
