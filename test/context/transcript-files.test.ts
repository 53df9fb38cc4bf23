import { afterAll, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { prepareFolder, readLog, writeTranscripts } from "../../src/context/transcript-files.ts";
import { chatOf, text, tool } from "./chats.ts";

const root = mkdtempSync(path.join(tmpdir(), "boomerang-transcript-"));
afterAll(() => rmSync(root, { recursive: true }));

test("past the limit the readable file holds the most recent part, and the log all of it, in order", async () => {
  const chat = chatOf(Array.from({ length: 300 }, (_, index) => ["user", text(`${"汉 ".repeat(5000)} end-${index}`)]));
  const folder = await prepareFolder(root);
  const { transcript, log, cut } = await writeTranscripts(chat(), path.join(folder, "chat"), { readable: 100_000 });
  expect(cut).toBe(true);
  expect(readFileSync(transcript).length).toBeLessThanOrEqual(100_000);
  expect(readFileSync(transcript, "utf8").match(/end-\d+|\uFFFD/g)).toEqual([
    "end-295",
    "end-296",
    "end-297",
    "end-298",
    "end-299",
  ]);
  expect(
    readFileSync(log, "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line).time),
  ).toEqual([...Array(300).keys()]);
  expect(readdirSync(folder).sort()).toEqual([".gitignore", "chat.jsonl", "chat.md"]);
});

test("past a limit on calls the log keeps only what was said, and it can be read back from any place", async () => {
  const chat = chatOf([0, 1, 2].map((index) => ["assistant", text(`said-${index}`), tool({}, "x ".repeat(500))]));
  const stem = path.join(mkdtempSync(path.join(root, "log-")), "chat");
  const { log, callsCut } = await writeTranscripts(chat(), stem, { calls: 1500 });
  const read = (position?: string) =>
    Array.fromAsync(readLog(log, position), ({ time, parts }) => [time, parts.length]);
  expect(callsCut).toBe(true);
  expect((await read()).join(" ")).toBe("2,2 1,2 0,1");
  expect((await read("1")).join(" ")).toBe("1,2 0,1");
});

test("a .boomerang that a repository links elsewhere is refused", async () => {
  const [repo, elsewhere] = ["repo", "elsewhere"].map((name) => path.join(root, name));
  for (const folder of [repo, elsewhere]) mkdirSync(folder);
  symlinkSync(elsewhere, path.join(repo, ".boomerang"));
  await expect(prepareFolder(repo)).rejects.toThrow("is a link");
  expect(readdirSync(elsewhere)).toEqual([]);
});
