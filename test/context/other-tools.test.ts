// Finding the chats of Claude Code and Codex, and reading Codex's.
import { afterEach, beforeEach, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { spokenText } from "../../src/context/render.ts";
import { findChats, openChat } from "../../src/context/transcripts/find.ts";
import { findTodos } from "../../src/host/history.ts";

let home: string;
let env: Record<string, string>;
let clock = 1_700_000_000;
beforeEach(() => {
  home = realpathSync(mkdtempSync(path.join(tmpdir(), "other-tools-")));
  env = { CODEX_HOME: path.join(home, "codex"), CLAUDE_CONFIG_DIR: path.join(home, "claude") };
});
afterEach(() => rmSync(home, { recursive: true }));

/** Each file is newer than the last. */
function write(name: string, lines: unknown[]) {
  const file = path.join(home, name);
  const text = lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, name.endsWith(".zst") ? Bun.zstdCompressSync(text) : text);
  utimesSync(file, ++clock, clock);
  return file;
}

const meta = (payload: object = {}) => ({ type: "session_meta", payload: { cwd: home, ...payload } });
const item = (payload: object) => ({ type: "response_item", payload });
const event = (payload: object) => ({ type: "event_msg", payload });
const message = (role: string, text: string) =>
  item({ type: "message", role, content: [{ type: "input_text", text }] });
const turn = (asked: string, answer: string) => [
  message("user", asked),
  event({ type: "user_message", message: asked }),
  event({ type: "agent_message", message: answer }),
  message("assistant", answer),
];
const call = (call_id: string, name: string, input: object) =>
  item({ type: "function_call", call_id, name, arguments: JSON.stringify(input) });
const output = (call_id: string, output: unknown) => item({ type: "function_call_output", call_id, output });

async function read(file: string) {
  const chat = await openChat(file, env, { scratch: home });
  const all = (await Array.fromAsync(chat.messages())).reverse();
  return { ...chat, all, said: all.map(spokenText).filter(Boolean) };
}

test.each(["a.jsonl", "a.jsonl.zst"])(
  "%s: rewinds and compactions are followed, and bad lines counted",
  async (name) => {
    const { said, all, skipped, title, tool } = await read(
      write(name, [
        meta(),
        message("developer", "Rules."),
        message("user", "<environment_context>\n</environment_context>"),
        ...turn("première", "one"),
        { type: "compacted", payload: { message: "So far." } },
        ...turn("taken back", "gone"),
        message("user", "<turn_aborted>\n</turn_aborted>"),
        ...turn("taken back too", "gone too"),
        event({ type: "thread_rolled_back", num_turns: 2 }),
        { type: "from_the_future", payload: {} },
        ...turn("<b>second</b>", "two"),
        '{"type":"response_it',
      ]),
    );
    expect(said).toEqual(["première", "one", "So far.", "<b>second</b>", "two"]);
    expect([all[2].summary, skipped, title, tool]).toEqual([true, 2, "première", "codex"]);
  },
);

test("a request that begins with a tag is the user's, and counts in a rewind", async () => {
  const asked = ["<task_description>Fix it.</task_description>", "<user_card> does not render"];
  const { said, title } = await read(
    write("a.jsonl", [
      meta(),
      ...turn("<environment_context>\n</environment_context>", "").slice(0, 2),
      ...turn(asked[0], "one"),
      ...turn(asked[1], "two"),
      ...turn("<user_story>Taken back.</user_story>", "gone"),
      event({ type: "thread_rolled_back", num_turns: 1 }),
      ...turn("last", "three"),
    ]),
  );
  expect({ said, title }).toEqual({ said: [asked[0], "one", asked[1], "two", "last", "three"], title: asked[0] });
});

test("calls become ours, each with its own output", async () => {
  const patch = "*** Begin Patch\n*** Update File: a.ts\n-a\n+b\n*** End Patch";
  const chat = await read(
    write("a.jsonl", [
      meta(),
      message("user", "Go."),
      call("1", "shell", { command: ["bash", "-lc", "npm test"] }),
      call("2", "exec_command", { cmd: "ls" }),
      output("2", [{ type: "input_text", text: "Process exited with code 0\nOutput:\na.ts" }]),
      output("1", JSON.stringify({ output: "1 failed", metadata: { exit_code: 1 } })),
      item({ type: "custom_tool_call", call_id: "3", name: "apply_patch", input: patch }),
      item({ type: "custom_tool_call_output", call_id: "3", output: "Success." }),
      call("4", "update_plan", { plan: [{ step: "Fix it", status: "in_progress" }] }),
      output("4", "Plan updated"),
      call("5", "shell", { command: ["rm", "a b"] }),
    ]),
  );
  expect(chat.all.slice(1).flatMap(({ parts }) => parts)).toMatchObject([
    { permission: "bash", subject: "npm test", exitCode: 1, output: "1 failed" },
    { subject: "ls", exitCode: 0 },
    { permission: "edit", changed: ["a.ts"] },
    { name: "todowrite" },
    { subject: "rm 'a b'", state: "running" },
  ]);
  expect(await findTodos(chat.messages())).toEqual(["[in_progress] Fix it"]);
});

test.each([
  ["events", [meta(), event({ type: "user_message", message: "Hi" }), event({ type: "agent_message", message: "Ho" })]],
  [
    "completed items",
    [
      meta(),
      event({ type: "item_completed", item: { type: "UserMessage", content: [{ type: "text", text: "Hi" }] } }),
      event({ type: "item_completed", item: { type: "AgentMessage", content: [{ type: "Text", text: "Ho" }] } }),
    ],
  ],
  ["bare items", [{ id: "x" }, message("user", "Hi").payload, message("assistant", "Ho").payload]],
])("a rollout that has only %s is read", async (_, lines) => {
  expect((await read(write("a.jsonl", lines))).said).toEqual(["Hi", "Ho"]);
});

test("a rollout goes on from its base up to the stated byte, and a missing base is named", async () => {
  const kept = [meta({ id: "t" }), ...turn("first", "one")];
  const end_byte_offset = kept.reduce((sum, line) => sum + JSON.stringify(line).length + 1, 0);
  const base = write("codex/archived_sessions/rollout-1-t.jsonl.zst", [...kept, ...turn("rewound", "gone")]);
  const next = write("codex/sessions/2026/rollout-2-t_r.jsonl", [
    meta({ id: "t", history_base: { thread_id: "t", end_byte_offset } }),
    ...turn("second", "two"),
  ]);
  expect((await read(next)).said).toEqual(["first", "one", "second", "two"]);
  expect((await Array.fromAsync(findChats("codex", [home], env))).map(({ file }) => file)).toEqual([next]);
  rmSync(base);
  expect(await read(next)).toMatchObject({ said: ["second", "two"], missingRollout: "t" });
});

const titles = async (tool: "claude" | "codex", folder: string) =>
  (await Array.fromAsync(findChats(tool, [folder], env))).map(({ title }) => title);

test("Codex's chats of this folder are listed newest first, without subagents' and empty ones", async () => {
  const rollouts = {
    "old.jsonl.zst": [meta(), ...turn("# Context\n## My request for Codex:\nOld", "")],
    "named.jsonl": [meta({ id: "n" }), ...turn("Unnamed", "")],
    "elsewhere.jsonl": [meta({ cwd: `${home}2` }), ...turn("Elsewhere", "")],
    "child.jsonl": [meta({ parent_thread_id: "n" }), ...turn("Child", "")],
    "review.jsonl": [meta({ source: { subagent: "review" } }), ...turn("Review", "")],
    "empty.jsonl": [meta(), message("user", "# AGENTS.md instructions for here")],
  };
  for (const [name, lines] of Object.entries(rollouts)) write(`codex/sessions/2026/01/02/rollout-${name}`, lines);
  writeFileSync(path.join(home, "codex/sessions/rollout-damaged.jsonl.zst"), "not packed");
  write("codex/session_index.jsonl", [{ id: "n", thread_name: "Named" }]);
  expect(await titles("codex", home)).toEqual(["Named", "Old"]);
  await expect(read(path.join(home, "codex/sessions/rollout-damaged.jsonl.zst"))).rejects.toThrow("Cannot carry on");
});

test.each(["my café", "x".repeat(200)])("Claude Code's are found by the real path of the folder %s", async (name) => {
  const cwd = path.join(home, name);
  mkdirSync(cwd);
  symlinkSync(cwd, path.join(home, "link"));
  const slug = cwd.replace(/[^a-zA-Z0-9]/g, "-");
  const folder = `claude/projects/${slug.length > 200 ? `${slug.slice(0, 200)}-1a2b` : slug}`;
  const user = (content: string, more = {}) => ({ type: "user", cwd, message: { content }, ...more });
  write(`${folder}/a.jsonl`, [user("Asked")]);
  write(`${folder}/b.jsonl`, [user("Asked"), { type: "custom-title", customTitle: "Titled" }]);
  write(`${folder}/b/subagents/agent-1.jsonl`, [user("Child")]);
  write(`${folder}/agent-2.jsonl`, [user("Child", { isSidechain: true })]);
  write(`${folder}/cleared.jsonl`, [user("<command-name>/clear</command-name>")]);
  write(`${folder}/namesake.jsonl`, [user("Namesake", { cwd: name.length < 200 ? cwd.replace(" ", "_") : `${cwd}2` })]);
  expect(await titles("claude", path.join(home, "link"))).toEqual(["Titled", "Asked"]);
});

test("a command that outlasts its call gets the output and the exit code of the polls that follow", async () => {
  const chunk = (state: string, text: string) =>
    `Chunk ID: 5d0fa0\nWall time: 1.0 seconds\nProcess ${state}\nOriginal token count: 3\nOutput:\n${text}`;
  const { all } = await read(
    write("a.jsonl", [
      meta(),
      message("user", "Go."),
      call("1", "exec_command", { cmd: "npm test" }),
      output("1", chunk("running with session ID 7", "start\n")),
      call("2", "exec_command", { cmd: "rg nothing" }),
      call("3", "write_stdin", { session_id: 7, chars: "" }),
      output("3", chunk("running with session ID 7", "1 failed\n")),
      output("2", chunk("exited with code 1", "")),
      call("4", "write_stdin", { session_id: 7 }),
      output("4", chunk("exited with code 1", "")),
      call("5", "write_stdin", { session_id: 8 }),
      output("5", "Unknown session"),
    ]),
  );
  expect(all.slice(1).flatMap(({ parts }) => parts)).toMatchObject([
    { subject: "npm test", exitCode: 1, output: "start\n1 failed\n" },
    { subject: "rg nothing", exitCode: 1, output: "" },
    { name: "write_stdin", output: "Unknown session" },
  ]);
});
