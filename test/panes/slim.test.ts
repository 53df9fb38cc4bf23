import { expect, onTestFinished, test } from "bun:test";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { readSlimMultiplexer, slimOpensPanes } from "../../src/panes/slim.ts";

const active = {
  plugins: ["oh-my-opencode-slim@latest"],
  multiplexer: "auto",
  env: { TMUX_PANE: "%1" },
  hasPort: true,
  isLocalChild: true,
};

test.each([
  [{}, true],
  [{ multiplexer: "tmux" }, true],
  [{ plugins: [["oh-my-opencode-slim", {}]] }, true],
  [{ multiplexer: "zellij", env: { ZELLIJ_PANE_ID: "0" } }, true],
  [{ multiplexer: "zellij" }, false],
  [{ multiplexer: "none" }, false],
  [{ plugins: ["oh-my-opencode"] }, false],
  [{ env: {} }, false],
  [{ hasPort: false }, false],
  [{ isLocalChild: false }, false],
] as const)("with %j, slim opening a pane is %p", (change, expected) => {
  expect(slimOpensPanes({ ...active, ...change })).toBe(expected);
});

test("slim's config is read in its own order", () => {
  const home = mkdtempSync(path.join(tmpdir(), "slim-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const env = { HOME: home, OPENCODE_CONFIG_DIR: path.join(home, "custom"), KIND: "kitty" };
  const afterWriting = (folder: string, extension: string, text: string) => {
    mkdirSync(path.join(home, folder), { recursive: true });
    writeFileSync(path.join(home, folder, `oh-my-opencode-slim.${extension}`), text);
    return readSlimMultiplexer(path.join(home, "project"), env);
  };
  expect(readSlimMultiplexer(home, env)).toBe("none");
  expect(afterWriting(".config/opencode", "json", '{"multiplexer":{"type":"tmux"}}')).toBe("tmux");
  expect(afterWriting(".config/opencode", "jsonc", '// mine\n{"multiplexer":{"type":"auto",}}')).toBe("auto");
  expect(afterWriting("custom", "json", '{"multiplexer":{"type":"{env:KIND}"}}')).toBe("kitty");
  expect(afterWriting("project/.opencode", "json", "{}")).toBe("kitty");
  expect(afterWriting("project/.opencode", "json", '{"multiplexer":{"layout":"tiled"}}')).toBe("none");
  expect(afterWriting("project/.opencode", "json", "{")).toBe("none");
});
