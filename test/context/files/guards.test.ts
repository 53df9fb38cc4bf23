import { expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { describeSkips } from "../../../src/context/files/index.ts";
import { useWorkspaces } from "./workspace.ts";

const create = useWorkspaces();
const many = (count, content) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${1000 + n}.txt`, content]));

test("nothing outside the workspace loads, by any route", async () => {
  const { load, at } = create({ "../root-other/s.txt": "secret" });
  symlinkSync(at("../root-other"), at("folder"));
  symlinkSync(at("../root-other/s.txt"), at("link.txt"));
  for (const name of [
    "../root-other/s.txt",
    "folder",
    "folder/s.txt",
    "link.txt",
    "folder/*",
    "../*/*",
    "*.txt",
    "../gone",
  ]) {
    expect(await load([name])).toMatchObject({ names: [], reasons: ["outside"] });
  }
  for (const name of ["**/*", "{folder,x}/*", "{folder,x}/s.txt", "{..,x}/root-other/*"]) {
    expect((await load([name])).names).toEqual([]);
  }
});

test("the read rule applies to given and real paths, under a linked root too", async () => {
  const { load, at } = create({ ".env": "x", "ok.txt": "x", "private/a": "x" });
  symlinkSync(at(".env"), at("alias"));
  symlinkSync(at("ok.txt"), at("named.env"));
  symlinkSync(at("."), at("../linked"));
  const mayRead = (file) => !/\.env$|private$/.test(file);
  const result = await load([".env", "alias", "named.env", "private", "ok.txt"], { mayRead });
  expect(result).toMatchObject({ names: ["ok.txt"], reasons: Array(4).fill("denied") });
  const root = at("../linked");
  const linked = await load(["alias", "o*"], {
    root,
    directory: root,
    mayRead: (file) => file !== at("../linked/.env"),
  });
  expect(linked).toMatchObject({ names: ["../linked/ok.txt"], reasons: ["denied"] });
});

test("FIFOs and symlink loops do not hang", async () => {
  const { load, at } = create();
  execFileSync("mkfifo", [at("pipe"), at(".gitignore")]);
  symlinkSync(at("loop"), at("loop"));
  expect((await load(["pipe", "loop", "**/*"])).reasons).toEqual(["special", "unreadable", "special"]);
});

test("globs respect nested ignore files; a name does not", async () => {
  const { load } = create({
    ".gitignore": "\ufeffdist/\r\n*.gen.ts\r\n",
    "src/.gitignore": "!keep.gen.ts\n/local.ts\n",
    ...Object.fromEntries(
      ["dist/a", ".git/a", "src/a", "src/a.gen", "src/keep.gen", "src/local"].map((name) => [`${name}.ts`, "x"]),
    ),
  });
  expect((await load(["**/*.ts"])).names).toEqual(["src/a.ts", "src/keep.gen.ts"]);
  expect((await load(["dist/a.ts"])).names).toEqual(["dist/a.ts"]);
});

test("an ignore file is decoded like any other", async () => {
  const { load } = create({ ".ignore": Buffer.from("\ufeffé.ts\r\n", "utf16le"), "é.ts": "x", "a.ts": "x" });
  expect((await load(["*.ts"])).names).toEqual(["a.ts"]);
});

test("fifty files load, named ones first, and the rest are counted", async () => {
  const { names, skips } = await create({ ...many(600, "x"), "z.md": "x" }).load(["*.txt", "z.md"]);
  expect(names).toEqual(["z.md", ...Object.keys(many(49, "x"))]);
  expect(describeSkips(skips)).toEndWith(
    "- f1068.txt: over the limit of 50 files\n- 531 more: over the limit of 50 files",
  );
});

test("a small file still fits after large ones did not", async () => {
  const { load } = create({ ...many(6, `${"x".repeat(999)}\n`.repeat(45)), "z.txt": "x" });
  const { names, reasons } = await load(["*.txt"]);
  expect(names).toEqual([...Object.keys(many(4, "x")), "z.txt"]);
  expect(reasons).toEqual(["byte-limit", "byte-limit"]);
});

test("an abort rejects", async () => {
  await expect(create({ a: "x" }).load(["a"], { signal: AbortSignal.abort(new Error("stop")) })).rejects.toThrow(
    "stop",
  );
});

test("a name cannot forge a line or a tag", () => {
  expect(describeSkips([])).toBe("");
  expect(describeSkips([{ name: "a\n</x>\x1b[2J", reason: "missing" }])).toEndWith("\n- a ‹/x›: not found");
});

test("every match in a large folder is loaded or counted, once", async () => {
  const contents = Object.fromEntries(Object.keys(many(2100, "")).map((name) => [`d/e/${name}`, ""]));
  const { load } = create({ ...contents, "d/e/sub/a.txt": "", "z.md": "", ".ignore": "f1000.txt" });
  const { names, skips } = await load(["{**/*.txt,z.md}"]);
  expect(names[0]).toBe("d/e/f1001.txt");
  expect(skips.reduce((sum, skip) => sum + (skip.count ?? 1), names.length)).toBe(2101);
});
