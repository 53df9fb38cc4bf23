// In an attempt, what OpenCode loads or runs keeps the parent's edit rule.
import { afterEach, beforeEach, expect, test } from "bun:test";
import { mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { listLoadedPrograms } from "../../src/fork/guard/loaded-files.ts";
import { findLoadedPatterns, nameLoadedFile } from "../../src/fork/guard/worktree-rules.ts";
import { fitToWorktree } from "../../src/fork/worktree.ts";
import { ALLOW_ALL, evaluate } from "../../src/host/rules.ts";
import { Sandbox } from "../support/sandbox.ts";

const CONFIG = `{ // With comments.
  "plugin": ["./plugins/Own.ts", "published-plugin"],
  "mcp": {
    "docs": { "type": "local", "command": ["node", "tools/mcp.js", "--config=mcp.yaml"] },
    "py": { "type": "local", "command": ["python", "-m", "servers.py_mcp"] },
    "off": { "type": "local", "command": ["node", "tools/off.js"], "enabled": false },
  },
  "formatter": { "own": { "command": ["sh", "-c", "scripts/format $FILE"] } },
  "agent": { "a": { "prompt": "{file:./prompts/a.txt}" } },
}`;
const ASKS = [ALLOW_ALL, { permission: "edit", pattern: "*", action: "ask" }];
const callers = { ...process.env };
let sandbox: Sandbox;

beforeEach(() => {
  sandbox = new Sandbox(
    { "opencode.jsonc": CONFIG, "tools/mcp.js": "", "plugins/Own.ts": "", ".opencode/tools/db.ts": "", "src/a.ts": "" },
    { git: false },
  );
  process.env.XDG_CONFIG_HOME = path.dirname(sandbox.configFolder);
  symlinkSync("../../src/hook.ts", sandbox.path(".opencode/tools/hook.ts"));
  symlinkSync("config/real.json", sandbox.path("opencode.json"));
  symlinkSync("tui.json", sandbox.path("innocent.txt"));
  symlinkSync(".opencode", sandbox.path("shortcut"));
});
afterEach(() => {
  if (callers.XDG_CONFIG_HOME === undefined) delete process.env.XDG_CONFIG_HOME;
  else process.env.XDG_CONFIG_HOME = callers.XDG_CONFIG_HOME;
  sandbox.remove();
});

/** `from` is the folder that the host writes paths from. */
async function judge(rules, { directory = "", from = "" } = {}) {
  const worktree = { root: sandbox.workspace, userRoot: path.join(sandbox.base, "user") };
  const host = {
    root: sandbox.workspace,
    directory: sandbox.path(directory),
    outsidePatterns: [],
    permissionPath: (file: string) => path.relative(sandbox.path(from), file),
  };
  const [fitted, loaded] = [await fitToWorktree(host, rules, worktree), findLoadedPatterns(host, worktree)];
  const actionFor = (file: string) =>
    evaluate(fitted, "edit", host.permissionPath(nameLoadedFile(host, sandbox.path(file), worktree, loaded)));
  return { actionFor, fitted, refit: () => fitToWorktree(host, fitted, worktree) };
}

test.each([{}, { directory: "tools", from: "tools" }])("by name, by config and through links (%j)", async (where) => {
  const global = { lsp: { own: { command: [path.join(sandbox.base, "user", "bin/lsp")] } } };
  await Bun.write(path.join(sandbox.configFolder, "opencode.json"), JSON.stringify(global));
  const { actionFor } = await judge(ASKS, where);
  const loaded = `opencode.json a/b/opencode.jsonc .opencode/plugin/x.js .git/config node_modules/.bin/prettier
    .venv/bin/ruff prettier.config.mjs .claude/skills/a/SKILL.md plugins/Own.ts tools/mcp.js mcp.yaml servers/py_mcp.py
    scripts/format prompts/a.txt bin/lsp src/hook.ts config/real.json innocent.txt shortcut/plugin/x.js`.split(/\s+/);
  const ordinary = ["src/a.ts", "package.json", "tools/off.js", ".gitignore", ".github/ci.yml", "OPENCODE.JSON"];
  expect(loaded.filter((file) => actionFor(file) !== "ask")).toEqual([]);
  expect(ordinary.filter((file) => actionFor(file) !== "allow")).toEqual([]);
});

test("by a path that begins with ~", async () => {
  const fromHome = (file: string) => `~/${path.relative(homedir(), path.join(sandbox.base, "user", file))}`;
  const global = { instructions: [fromHome("rules.md")], agent: { a: { prompt: `{file:${fromHome("a.txt")}}` } } };
  await Bun.write(path.join(sandbox.configFolder, "opencode.json"), JSON.stringify(global));
  const { actionFor } = await judge(ASKS);
  expect(["rules.md", "a.txt", "b.txt"].map(actionFor)).toEqual(["ask", "ask", "allow"]);
});

test("in any letter case, where the file system ignores it", async () => {
  mkdirSync(sandbox.path(".GIT"));
  const { actionFor } = await judge(ASKS);
  const files = ["OPENCODE.JSON", ".OpenCode/plugin/x.js", "plugins/own.TS", "tui.jſon", "src/A.ts"];
  expect(files.map(actionFor)).toEqual(["ask", "ask", "ask", "ask", "allow"]);
});

test("the parent's own exceptions hold, and a subagent's rules do not multiply", async () => {
  const { actionFor, fitted, refit } = await judge([
    ...ASKS,
    { permission: "edit", pattern: "free/*", action: "allow" },
    { permission: "edit", pattern: "locked/*", action: "deny" },
    { permission: "edit", pattern: "locked/open/*", action: "ask" },
  ]);
  const files = ["free/opencode.json", "locked/opencode.json", "locked/open/opencode.json", "locked/open/a.ts"];
  expect(files.map(actionFor)).toEqual(["allow", "deny", "ask", "allow"]);
  const aboutEdits = ({ permission }) => permission === "edit";
  expect((await refit()).filter(aboutEdits)).toEqual(fitted.filter(aboutEdits));
});

test("the project's own programs are listed", () => {
  expect(listLoadedPrograms(sandbox.workspace).toSorted()).toEqual([
    ".opencode/tools/db.ts",
    ".opencode/tools/hook.ts",
    "mcp docs",
    "plugin ./plugins/Own.ts",
  ]);
});
