import { expect, test } from "bun:test";
import fc from "fast-check";
import { describeSkips } from "../../../src/context/files/index.ts";
import { numbered, useWorkspaces } from "./workspace.ts";

const create = useWorkspaces();
const { load, at } = create({
  "a.ts": numbered(30),
  "my notes.md": "notes",
  "src/a.ts": "inner",
  "src/b.js": "b",
  "app/[id]/(group)/page.tsx": "page",
  "[a].ts": "literal",
  "log:1": "literal",
  "文档/说明.md": "说明",
});

test.each([
  ["(see @a.ts)?", ["a.ts"]],
  ["**@a.ts**, then", ["a.ts"]],
  ["`@a.ts` and @a.ts's exports", ["a.ts"]],
  ["请看@a.ts，然后", ["a.ts"]],
  ["请修改 @src/a.ts里的函数", ["src/a.ts"]],
  ["@a.tsと@src/b.jsを見て", ["a.ts", "src/b.js"]],
  ["@a.ts를 보고 @src/*.js도", ["a.ts", "src/b.js"]],
  ["ดู@a.tsแล้ว «@src/b.js» @src/a.ts؟", ["a.ts", "src/b.js", "src/a.ts"]],
  ["файл@a.ts, иван@почта.рф", ["a.ts"]],
  ["@文档/说明.md里的foo函数", ["文档/说明.md"]],
  ["看看@文档里有什么", ["文档"]],
  ["@a.ts:请看 @src/b.js,then", ["a.ts", "src/b.js"]],
  ["@a.ts,@src/b.js.", ["a.ts", "src/b.js"]],
  ['@"my notes.md".', ["my notes.md"]],
  ["@my\\ notes.md", ["my notes.md"]],
  ["@src\\b.js", ["src/b.js"]],
  ["(@src/*.{ts,js})", ["src/a.ts", "src/b.js"]],
  ["@app/[id]/(group)/*.tsx", ["app/[id]/(group)/page.tsx"]],
  ["@[a].ts @log:1", ["[a].ts", "log:1"]],
  ["look in @src/.", ["src"]],
  ["me@example.com, @scope/package, @scope/*, @scope/x@1.2.x, @alice, @app.route('/')", []],
])("the prompt %s", async (prompt, names) => {
  expect(await load([], { prompt })).toMatchObject({ names, skips: [] });
});

test.each(["a.ts:10-20", "a.ts#L10-20", "a.ts#L10-L20", "@a.ts#10-20", '"a.ts":10-20'])(
  "the range %s",
  async (name) => {
    for (const { reads } of [await load([name]), await load([], { prompt: `(@${name.replace("@", "")}).` })]) {
      expect(reads.map((read) => read.input)).toEqual([{ filePath: at("a.ts"), offset: 10, limit: 11 }]);
    }
  },
);

test("beside another script, a range holds and a missing file is still missed", async () => {
  const { reads, skips } = await load([], { prompt: "看@a.ts:10-20里的和@gone.ts里的，还有@src/不存在.ts" });
  expect(reads.map((read) => read.input)).toEqual([{ filePath: at("a.ts"), offset: 10, limit: 11 }]);
  expect(skips.map(({ name, reason }) => `${name} ${reason}`)).toEqual(["gone.ts missing", "src/不存在.ts missing"]);
});

test("one file spelled many ways loads once", async () => {
  const result = await load(["a.ts", "./src/../a.ts", at("a.ts"), "a.ts:2-3", "a*.ts"], { prompt: "@a.ts" });
  expect(result).toMatchObject({ names: ["a.ts"], skips: [] });
});

test("relative names try the session's folder, then the root", async () => {
  expect((await load(["a.ts", "my notes.md"], { directory: at("src") })).names).toEqual(["src/a.ts", "my notes.md"]);
});

test("what cannot be loaded is told", async () => {
  const { reasons } = await load(["a.ts:9-2", "a.ts:0", "a.ts:31", "x\0y", "*.rs", "{a,b}".repeat(30)], {
    prompt: "@gone.ts",
  });
  expect(reasons).toEqual(["bad-range", "bad-range", "past-end", "missing", "missing", "no-match", "bad-glob"]);
});

test("any prompt loads without an error, and each skip takes one line", async () => {
  const pieces = [..."@@@ \"'`()[]{}*?!:#,.-\\\n\0é文|+", "a.ts", "src/", "**", "L1", "10", "@a.ts"];
  const prompts = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30, size: "max" });
  await fc.assert(
    fc.asyncProperty(prompts, async (prompt) => {
      const { names, skips } = await load([prompt], { prompt });
      expect(names.filter((name) => name.startsWith(".."))).toEqual([]);
      expect(describeSkips(skips).split("\n")).toHaveLength(skips.length + 1);
    }),
    { seed: 1, numRuns: 400 },
  );
});

test("references past the limit are counted", async () => {
  const prompt = Array.from({ length: 1200 }, (_, index) => `@f${index}.ts`).join(" ");
  const lines = describeSkips((await load([], { prompt })).skips).split("\n");
  expect(lines.slice(20)).toEqual([
    "- f19.ts: not found",
    "- 980 more: not found",
    "- 200 more: too many names or patterns were given",
  ]);
});
