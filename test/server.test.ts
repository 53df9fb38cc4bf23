import { expect, test } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { PROJECT } from "./support/sandbox.ts";

test.each(["v1", "v2"])("OpenCode's start loads nothing on %s that only a fork needs", (adapter) => {
  const script = `await import("./src/server.ts"); await import("./src/plugin/extension.ts");
    await import("./src/host/${adapter}/index.ts");
    console.log(Object.keys(require.cache).join("\\n"));`;
  const loaded = Bun.spawnSync([process.execPath, "-e", script], { cwd: PROJECT })
    .stdout.toString()
    .split("\n")
    .map((file) => path.relative(PROJECT, file).replaceAll(path.sep, "/"));
  expect(loaded).toContain("src/plugin/extension.ts");
  expect(
    loaded.filter((file) =>
      /^(src\/(context|environment|panes|race|side|ui|workspace)|node_modules(?!\/zod))\//.test(file),
    ),
  ).toEqual([]);
  expect(loaded.filter((file) => file.startsWith("src/fork/")).toSorted()).toEqual(
    [
      "change/calls",
      "change/state",
      "finish/summary",
      "finish/undone",
      "guard/guards",
      "kinds",
      "races",
      "registry",
      "store/lineage",
      "view",
    ].map((name) => `src/fork/${name}.ts`),
  );
});

test("a plain fork, /forks and fork_control load nothing of races", () => {
  const script = `import { createExtension } from "./src/plugin/extension.ts";
    import { FakeHost } from "./test/support/fake-host.ts";
    const fake = new FakeHost(process.env.XDG_DATA_HOME);
    fake.host.run = async () => ({ kind: "answered", text: "Done." });
    const { tools, commands } = createExtension(fake.host, {}, { part: () => fake.app.registry });
    const context = { caller: fake.caller(), signal: new AbortController().signal, ask() {}, progress() {} };
    const use = (tool, input) => tools.find(({ name }) => name === tool).execute(input, context);
    const type = (command, text) => commands.find(({ name }) => name === command).execute({ sessionID: fake.chat.id, text });
    await type("fork", "Do it.");
    const [{ id }] = (await use("fork_session", { prompt: "Do it." })).details.reports;
    for (const action of ["list", "cost", "stop", "diff"]) await use("fork_control", { action, id });
    for (const text of ["", "cost", "background", "show " + id, "diff " + id]) await type("forks", text);
    console.log(JSON.stringify({ notices: fake.notices, loaded: Object.keys(require.cache) }));`;
  const folder = mkdtempSync(path.join(tmpdir(), "boomerang-loads-"));
  const { stdout, stderr } = Bun.spawnSync([process.execPath, "-e", script], {
    cwd: PROJECT,
    env: { ...process.env, XDG_DATA_HOME: folder },
  });
  rmSync(folder, { recursive: true });
  expect(stderr.toString()).toBe("");
  const { notices, loaded } = JSON.parse(stdout.toString());
  expect(notices.filter(({ level }) => level === "error")).toEqual([]);
  expect(loaded).toContain(path.join(PROJECT, "src/fork/run/run.ts"));
  expect(loaded.filter((file) => file.startsWith(path.join(PROJECT, "src/race")))).toEqual([]);
});
