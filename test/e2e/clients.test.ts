// Clients other than the terminal. None may hang on an ask that it cannot show.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import type { DriverV1 } from "../support/driver-v1.ts";
import { openEditor } from "../support/editor.ts";
import { call, gate, type Step } from "../support/model.ts";
import { field, HOST, OpenCode, startOpenCode } from "../support/opencode.ts";
import { startProcess } from "../support/process.ts";

const oc = new OpenCode({
  snapshots: false,
  permission: { bash: "ask", fork_race: "allow", fork_apply: "allow" },
  agents: { careful: { mode: "subagent", permission: { edit: "ask" } } },
});
afterAll(() => oc.stop());

const touching = (file: string): Step[] => [oc.tools.bash(`touch ${file}`), "Touched it."];
const forking = (...forks: [Step[], object?][]) =>
  oc.script(
    {
      calls: forks.map(([steps, more]) => ({ name: "fork_session", input: { prompt: oc.script(...steps), ...more } })),
    },
    "The fork is back.",
  );
const resultsOf = async (parent: string) => (await oc.model.reached(parent, 1)).results;

describe("an editor", () => {
  let editor: Awaited<ReturnType<typeof openEditor>>;
  beforeAll(async () => {
    editor = await openEditor(oc);
  });
  afterAll(() => editor.close());

  test("is asked once for what a fork, its subagent or its follow-up needs", async () => {
    const chat = await editor.chat();
    const parent = forking(
      [touching("by-fork")],
      [[oc.tools.delegate("general", oc.script(...touching("by-subagent"))), "Delegated."]],
    );
    expect(await chat.send(parent)).toBe("end_turn");
    const resume = field((await resultsOf(parent))[0], "task_id");
    await chat.send(forking([touching("by-follow-up"), { resume }]));
    const files = ["by-fork", "by-subagent", "by-follow-up"];
    expect(files.map((file) => oc.sandbox.read(file))).toEqual(["", "", ""]);
    expect(files.map((file) => chat.asks.filter((ask) => ask.includes(`touch ${file}`)).length)).toEqual([1, 1, 1]);
  });

  test("a follow-up's question, which it is not shown, is not waited on", async () => {
    const chat = await editor.chat();
    const first = forking([["Ready."]]);
    await chat.send(first);
    const resume = field((await resultsOf(first))[0], "task_id");
    const second = forking([[oc.tools.question("Which one?"), "I could not ask."], { resume }]);
    await chat.send(second);
    expect(field((await resultsOf(second))[0], "refused")).toContain("question");
  });

  test("is asked for an isolated fork, and a refusal is named", async () => {
    const chat = await editor.chat("reject");
    const parent = forking([touching("refused"), { isolate: true }]);
    await chat.send(parent);
    expect(chat.asks.join()).toContain("touch refused");
    expect((await resultsOf(parent))[0]).toContain("bash: touch refused (rejected");
  });

  test("is asked where only the fork's agent says so", async () => {
    const chat = await editor.chat("reject");
    await chat.send(forking([[oc.tools.write(oc.sandbox.path("careful.txt"), "x")], { agent: "careful" }]));
    expect(chat.asks.join()).toContain("careful.txt");
    expect(oc.sandbox.read("careful.txt")).toBeUndefined();
  });

  test("answers for a typed /fork, and is shown how the turn ended", async () => {
    const chat = await editor.chat();
    expect(await chat.send(`/fork ${forking([touching("by-command")])}`)).toBe("end_turn");
    expect(oc.sandbox.read("by-command")).toBe("");
    expect(chat.shown).toContain("The fork is back.");
  });

  test("a background fork's ask is shown or refused, and its result reaches the chat", async () => {
    const chat = await editor.chat();
    const later = gate(oc.tools.bash("touch by-background"));
    const parent = forking([[later.step, "Touched it."], { background: true }]);
    await chat.send(parent);
    later.open();
    const id = field((await resultsOf(parent))[0], "task_id");
    if (HOST === 1) {
      const { lastUser } = await oc.model.waitFor((request) => request.lastUser.includes(`task_id: ${id}`));
      expect(field(lastUser, "refused")).toContain("nothing could show it");
      return;
    }
    await editor.until(() => chat.asks.length > 0);
    // It starts no turn, since the editor would see nothing of one.
    while (!oc.model.requests.at(-1).all.includes(`task_id: ${id}\nstatus: done`)) await chat.send("Any news?");
    expect(oc.sandbox.read("by-background")).toBe("");
  });

  test("is shown the answer of a command that needs no model, which leaves the chat as it was", async () => {
    const chat = await editor.chat();
    const answerTo = async (line: string) => {
      chat.shown = "";
      const before = oc.model.requests.length;
      expect(await chat.send(line)).toBe("end_turn");
      expect(oc.model.requests.slice(before).filter(({ tools }) => tools.length > 0)).toEqual([]);
      return chat.shown;
    };
    expect(await answerTo("/forks")).toMatch(/no forks/i);
    await chat.send("First words.");
    expect(await answerTo("/fork --help")).toContain("--isolate");
    expect(await answerTo("/fork --no-such-flag x")).toContain("--no-such-flag");
    const next = oc.script("Fine.");
    await chat.send(next);
    const { messages } = (await oc.model.reached(next)).body;
    expect(messages.map(({ role }) => role).filter((role) => role !== "system")).toEqual(["user", "assistant", "user"]);
  });

  test("is told what /fold and /unfold did", async () => {
    const chat = await editor.chat();
    oc.model.otherwise = "A long answer. ".repeat(400);
    await chat.send("Tell me all.");
    oc.model.otherwise = "Noted.";
    const shownFor = async (line: string) => {
      chat.shown = "";
      expect(await chat.send(line)).toBe("end_turn");
      return chat.shown;
    };
    expect(await shownFor("/fold")).toMatch(/^Folded/m);
    await chat.send("Go on.");
    expect(oc.model.requests.at(-1).all).not.toContain("A long answer.");
    expect(await shownFor("/unfold")).toMatch(/^Unfolded/m);
  });

  test("is shown a side question's answer", async () => {
    const chat = await editor.chat();
    await chat.send("Hello.");
    await chat.send(`/side why ${oc.script("Because.")}`);
    expect(chat.shown).toContain("Because.");
  });
});

describe("opencode run", () => {
  async function run(...args: string[]) {
    const { env, workspace } = oc.sandbox;
    const argv = [oc.host.binary, "run", ...(HOST === 2 ? ["--standalone"] : []), "--title", "Headless", ...args];
    const { child, exited } = startProcess(argv, workspace, env);
    child.stdin.end();
    const output = (await Promise.all([child.stdout.toArray(), child.stderr.toArray()])).flat().join("");
    return { exitCode: (await exited)[0], output };
  }

  test("forks run in the foreground, and say what they were refused", async () => {
    const parent = forking(
      [touching("x"), { background: true }],
      [[oc.tools.question("Which one?"), "I could not ask."]],
      [touching("y"), { isolate: true }],
    );
    const { exitCode } = await run(...(HOST === 1 ? ["--command", "fork", "--", `two words ${parent}`] : [parent]));
    const { results, lastUser } = await oc.model.reached(parent, 1);
    expect(exitCode).toBe(0);
    if (HOST === 1) expect(lastUser).toContain("two words");
    if (HOST === 1) expect(field(results[0], "status")).toBe("failed");
    expect(field(results[0], "refused")).toBe("bash: touch x (rejected)");
    expect(field(results[0], "background")).toContain("not used");
    expect(field(results[1], "refused")).toContain("question");
    expect(results[2]).toContain("bash: touch y (rejected)");
    expect(results.join()).not.toContain("non-interactive");
    expect(oc.sandbox.read("x")).toBeUndefined();
  });

  test("the flag that allows everything answers for forks too", async () => {
    const parent = forking([touching("allowed")], [touching("isolated"), { isolate: true }]);
    await run(HOST === 1 ? "--dangerously-skip-permissions" : "--auto", parent);
    const results = await resultsOf(parent);
    expect(oc.sandbox.read("allowed")).toBe("");
    expect(results[1]).toContain("Touched it.");
    expect(results.join()).not.toContain("refused");
  });

  // 2.x has no commands here, and answers for every descendant itself.
  if (HOST === 2) return;

  test("attached to a server, it answers for an isolated fork", async () => {
    await using server = await startOpenCode({ snapshots: false, permission: { bash: "ask" } });
    const { url, password } = server.host as DriverV1;
    const task = server.script(...touching("attached"));
    const parent = server.script(call("fork_session", { prompt: task, isolate: true }));
    await run("--attach", url, "--password", password, "--dir", server.sandbox.workspace, parent);
    expect((await server.model.reached(parent, 1)).results[0]).toContain("bash: touch attached (rejected)");
  });

  test("a side question's answer is printed", async () => {
    await run("Hello.");
    const question = `why ${oc.script(call("read_session", {}), "Because.")}`;
    const { output, exitCode } = await run("--continue", "--command", "btw", question);
    expect(output).toContain("btw: Because.");
    expect(exitCode).toBe(0);
  });
});
