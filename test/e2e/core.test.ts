// The core flow, which every supported OpenCode must pass.
import { expect, test } from "bun:test";
import { call } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  files: { "notes.md": "The launch is on Tuesday.\n" },
  agents: { worker: { mode: "subagent" } },
});

test("/fork runs the task in a child session and brings its summary back", async () => {
  const chat = await oc.chat();
  await chat.say("We decided to use tabs.");
  const task = oc.script(
    { text: "Starting.", ...oc.tools.write("docs.md", "# Docs\n") },
    oc.tools.bash("echo built > built.txt; exit 3"),
    "Wrote the docs.",
  );
  const parent = oc.script(call("fork_session", { prompt: `Finish the docs ${task}`, files: ["notes.md"] }));
  await chat.command("fork", `finish the docs ${parent}`);

  const result = await chat.lastResult();
  const [child] = await chat.children();
  expect(result).toStartWith(
    `task_id: ${child.id}\nstatus: done\n\n<fork_summary>\nWrote the docs.\n</fork_summary>\n`,
  );
  expect(field(result, "files changed")).toBe("built.txt, docs.md");
  expect(field(result, "failed commands")).toBe("echo built > built.txt; exit 3 (exit 3)");
  expect(field(result, "cost")).toBe("$0.0004");
  expect(oc.sandbox.read("docs.md")).toBe("# Docs\n");
  expect(child).toMatchObject({ parentID: chat.id, agent: "orchestrator", model: "alpha/main" });
  expect(child.title).toBe(`Fork: finish the docs ${parent}`);

  const { lastUser, system } = await oc.model.reached(task);
  expect(lastUser).toContain("We decided to use tabs.");
  expect(lastUser).toContain("1: The launch is on Tuesday.");
  expect(lastUser).toEndWith(`Finish the docs ${task}`);
  expect(system).toContain("handed one task");
  expect((await oc.host.messages(child.id)).at(-1)?.text).toBe("Wrote the docs.");
  expect(oc.host.isBusy(child.id)).toBe(false);
});

test("a fork from plan mode cannot edit, itself or through a subagent", async () => {
  const { result } = await oc.fork([oc.tools.write("plan.txt", "x"), "Tried."], {}, { agent: "plan" });
  expect(field(result, "status")).toBe("done");
  const helper = oc.script(oc.tools.write("helper.txt", "x"), "Tried.");
  await oc.fork([oc.tools.delegate("worker", helper), "Tried."], {}, { agent: "plan" });
  await oc.model.reached(helper, 1);
  expect([oc.sandbox.read("plan.txt"), oc.sandbox.read("helper.txt")]).toEqual([undefined, undefined]);
});

test("a full fork starts with the parent's last request, byte for byte", async () => {
  const chat = await oc.chat();
  await chat.say(oc.script(oc.tools.read("notes.md"), "Read it."));
  const task = oc.script("Fine.");
  const parent = oc.script(call("fork_session", { prompt: task, context: "full" }));
  await chat.say(parent);
  const [{ body: before }, { body: forked }] = await Promise.all([oc.model.reached(parent), oc.model.reached(task)]);
  expect(JSON.stringify(forked.tools)).toBe(JSON.stringify(before.tools));
  expect(JSON.stringify(forked.messages.slice(0, before.messages.length))).toBe(JSON.stringify(before.messages));
});

test("a fork cannot fork", async () => {
  const { task, chat } = await oc.fork([call("fork_session", { prompt: "deeper" })], { context: "full" });
  expect((await oc.model.reached(task, 1)).results[0]).toContain("Finish your task here and summarise");
  expect(await oc.host.children((await chat.children())[0].id)).toEqual([]);
});
