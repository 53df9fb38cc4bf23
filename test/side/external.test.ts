import { afterEach, beforeEach, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { type ExternalHandoff, type ExternalTool, handOffTo } from "../../src/side/external.ts";
import { Refusal } from "../../src/util/errors.ts";
import { startSession } from "../panes/session.ts";
import { describeIn, waitUntil } from "../support/multiplexers.ts";

const LONG = `--help ${"'a' \"b\" $(c) `d` !e #{f} é\\\n".repeat(600)};\n\n`;

let root: string;
let bin: string;
let directory: string;
beforeEach(() => {
  root = realpathSync(mkdtempSync(path.join(tmpdir(), "external-")));
  bin = path.join(root, "bin");
  directory = path.join(root, "it's a $project");
  for (const folder of [bin, directory]) mkdirSync(folder);
  // `bin` is the whole PATH, so a real CLI is never found.
  symlinkSync(Bun.which("cat") ?? "", path.join(bin, "cat"));
});
afterEach(() => rmSync(root, { recursive: true }));

function installStandIn(name: string) {
  writeFileSync(path.join(bin, name), `#!/bin/sh\nprintf '%s\\0' "$@" > argv\n: > finished\n`, { mode: 0o755 });
}

const readArguments = () => readFileSync(path.join(directory, "argv"), "utf8").split("\0").slice(0, -1);

function handOff(tool: ExternalTool, message: string, rest: Partial<ExternalHandoff> = {}) {
  const messageFile = path.join(directory, "the message.md");
  writeFileSync(messageFile, message);
  const openPane = async () => ({ status: "no-multiplexer" }) as const;
  return handOffTo(tool, { message, messageFile, directory, env: { PATH: bin }, openPane, ...rest });
}

test("on Windows the command is for PowerShell, and its one line points to the message", async () => {
  installStandIn("codex");
  const where = { directory: "C:\\it's $a\\sub’", messageFile: "C:\\it's $a\\.boomerang\\chat.codex.txt" };
  expect(await handOff("codex", LONG.repeat(10), { platform: "win32", ...where })).toMatchObject({
    shell: "PowerShell",
    command: expect.stringMatching(
      /^Set-Location -LiteralPath 'C:\\it''s \$a\\sub’’' -ErrorAction Stop; & 'codex' 'Read the file \.\.\/\.boomerang\/chat\.codex\.txt [\w .,]+'$/,
    ),
  });
});

test.each([
  ["claude", "claude"],
  ["codex", "codex"],
  ["cursor", "cursor-agent"],
] as const)("the command to copy gives %s the exact message", async (tool, program) => {
  installStandIn(program);
  for (const expected of [["Carry on with 'this'."], ["--", LONG]]) {
    const result = await handOff(tool, expected.at(-1) ?? "");
    if (result.status !== "copy") throw new Error("expected a command");
    expect(result.command.length).toBeLessThan(300);
    execFileSync("/bin/sh", ["-c", result.command], { env: { PATH: bin } });
    expect(readArguments()).toEqual(expected);
  }
});

test("a pane that fails gives the command and the cause", async () => {
  installStandIn("codex");
  const openPane = async () => ({ status: "failed", cause: "no space" }) as const;
  expect(await handOff("codex", "go on", { openPane })).toMatchObject({ status: "copy", cause: "no space" });
});

test("a program that is missing, not executable or on a relative path is refused", async () => {
  writeFileSync(path.join(bin, "claude"), "");
  await expect(handOff("claude", "go on")).rejects.toThrow("`claude` is not on PATH");
  installStandIn("codex");
  await expect(handOff("codex", "go on", { env: { PATH: path.relative(".", bin) } })).rejects.toBeInstanceOf(Refusal);
});

test("a program named `agent` is used only if it is Cursor's", async () => {
  installStandIn("agent");
  await expect(handOff("cursor", "go on")).rejects.toThrow("`cursor-agent` is not on PATH");
  rmSync(path.join(bin, "agent"));
  installStandIn("cursor-1.0");
  symlinkSync("cursor-1.0", path.join(bin, "agent"));
  expect(await handOff("cursor", "go on")).toMatchObject({ command: expect.stringContaining("&& agent ") });
});

test("a message that no argument can hold is refused", async () => {
  installStandIn("claude");
  await expect(handOff("claude", "a\0b")).rejects.toThrow("NUL");
  await expect(handOff("claude", "é".repeat(70_000))).rejects.toThrow("140000 bytes");
});

describeIn("tmux", "a handoff in a pane", () => {
  test("gives the tool the exact message", async () => {
    installStandIn("claude");
    await using session = await startSession("tmux");
    const result = await handOff("claude", LONG, { openPane: (request) => session.call("command", request) });
    expect(result).toEqual({ status: "opened", label: "Claude Code" });
    await waitUntil(() => Bun.file(path.join(directory, "finished")).exists());
    expect(readArguments()).toEqual(["--", LONG]);
  });
});
