import { expect, test } from "bun:test";
import path from "node:path";
import { PROJECT } from "./support/sandbox.ts";

test.each(["v1", "v2"])("OpenCode's start loads nothing on %s that only a fork needs", (adapter) => {
  const script = `await import("./src/server.ts"); await import("./src/host/${adapter}/index.ts");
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
    ["finish/summary", "finish/undone", "guard/guards", "kinds", "races", "registry", "store/lineage", "view"].map(
      (name) => `src/fork/${name}.ts`,
    ),
  );
});
