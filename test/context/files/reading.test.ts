import { expect, test } from "bun:test";
import { truncateSync } from "node:fs";
import fc from "fast-check";
import { describeSkips } from "../../../src/context/files/index.ts";
import { LineCollector } from "../../../src/context/files/read.ts";
import { numbered, useWorkspaces } from "./workspace.ts";

const create = useWorkspaces();
const TEXT = "café crème\nnaïve\n";

test.each([
  ["UTF-8", TEXT],
  ["a BOM", `\ufeff${TEXT}`],
  ["CRLF", TEXT.replaceAll("\n", "\r\n")],
  ["no final newline", TEXT.trim()],
  ["UTF-16LE", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
  ["UTF-16BE", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16()],
])("a file saved with %s", async (_, content) => {
  const { load, at } = create({ "a.png": content });
  expect((await load(["a.png"])).reads[0].output).toBe(
    `<path>${at("a.png")}</path>\n<type>file</type>\n<content>\n1: café crème\n2: naïve\n\n(End of file - total 2 lines)\n</content>`,
  );
});

test.each([
  ["Shift_JIS", "こんにちは世界", "82b182f182c982bf82cd90a28a45"],
  ["windows-1251", "Ошибка чтения файла", "cef8e8e1eae020f7f2e5ede8ff20f4e0e9ebe0"],
  ["windows-1252", "it’s the “5 €” one", "6974927320746865209335208094206f6e65"],
])("text in %s comes out right, and its encoding is named", async (name, words, hex) => {
  const { reads, skips } = await create({ text: Buffer.from(`${hex}0a`.repeat(8), "hex") }).load(["text"]);
  expect(reads[0].lines).toEqual(Array(8).fill(words));
  expect(describeSkips(skips)).toEndWith(`text (${name})`);
});

test("a sentence in Latin-1 comes out right, and three words are at least marked as a guess", async () => {
  const sentence = "Le café est prêt, et la crème brûlée de la journée est déjà sur la table.";
  const files = { long: Buffer.from(sentence, "latin1"), short: Buffer.from(TEXT, "latin1") };
  const { reads, skips } = await create(files).load(["long", "short"]);
  expect(reads[0].lines).toEqual([sentence]);
  expect(describeSkips(skips)).toMatch(/best guess.*long \(ISO-8859-1\), short \(/);
});

test("one short line in Windows-1252 is loaded", async () => {
  const { reads } = await create({ short: Buffer.from("café = 1\n", "latin1") }).load(["short"]);
  expect(reads.map(({ lines }) => lines)).toEqual([["café = 1"]]);
});

test("a file brings its folders' instructions, nearest first and once, but not those that every session has", async () => {
  const { load, at } = create({
    "AGENTS.md": "everywhere",
    "a/AGENTS.md": "outer\n",
    "a/b/AGENTS.md": "\ufeffinner\r\n",
    "a/b/x.ts": "x",
    "a/y.ts": "y",
  });
  const { reads } = await load(["a/b/x.ts", "a/y.ts"]);
  const instructions = `Instructions from: ${at("a/b/AGENTS.md")}\ninner\n\n\nInstructions from: ${at("a/AGENTS.md")}\nouter\n`;
  expect(reads.map((read) => read.instructions)).toEqual([instructions, undefined]);
  expect(reads[0].output).toEndWith(`</content>\n\n<system-reminder>\n${instructions}\n</system-reminder>`);
  const denied = await load(["a/y.ts"], { mayRead: (file) => !file.endsWith(".md") });
  expect([denied.reads[0].instructions, denied.reasons]).toEqual([undefined, ["denied"]]);
});

test("a large file is UTF-8 however late its first accent, and one that then is not is a named skip", async () => {
  const code = "if (the.value) return read(the, input, and, options);\n".repeat(40_000);
  const files = { utf8: `${code}é\n`, latin: Buffer.from(`${code}é\n`, "latin1") };
  const { reads, skips } = await create(files).load(["utf8:40001", "latin:40001"]);
  expect(reads.map(({ lines }) => lines)).toEqual([["é"]]);
  expect(describeSkips(skips)).toMatch(/- latin:40001: not UTF-8/);
});

test("what cannot be decoded is a named skip", async () => {
  const { reads, skips } = await create({
    odd: Buffer.of(0x81, 0xff, 0x8d),
    torn: Buffer.from("\ufeffab", "utf16le").subarray(0, 5),
    unmarked: Buffer.from(TEXT, "utf16le"),
  }).load(["odd", "torn", "unmarked"]);
  expect(reads).toEqual([]);
  expect(describeSkips(skips)).toMatch(/- odd: not UTF-8.*\n- torn: not UTF-8.*\n- unmarked: binary/);
});

test("empty files, ranges, cuts and folders end as the host ends them", async () => {
  const { load } = create({ empty: "", long: numbered(2500), wide: "x".repeat(3000), "d/b": "", "d/A/x": "" });
  const { reads, reasons } = await load(["empty", "long:2-3", "long", "wide", "d"]);
  expect(reads[0].output).toEndWith("<content>\n\n\n(End of file - total 0 lines)\n</content>");
  expect(reads[1].output).toEndWith("3: line 3\n\n(Showing lines 2-3 of 2500. Use offset=4 to continue.)\n</content>");
  expect(reads[2].output).toContain("(Showing lines 1-2000 of 2500. Use offset=2001 to continue.)");
  expect(reads[3].lines).toEqual([`${"x".repeat(2000)}... (line truncated to 2000 chars)`]);
  expect(reads[4].output).toEndWith("<type>directory</type>\n<entries>\nA/\nb\n\n(2 entries)\n</entries>");
  expect(reasons).toEqual(["cut-lines", "cut-long-lines"]);
});

test("300 KB of Chinese is cut at 50 KB, between characters", async () => {
  const line = "汉字".repeat(50);
  const { reads, reasons } = await create({ zh: `${line}\n`.repeat(1000) }).load(["zh"]);
  expect(reads[0].lines).toEqual(Array(170).fill(line));
  expect(reads[0].output).toContain("(Output capped at 50 KB. Showing lines 1-170. Use offset=171 to continue.)");
  expect(reasons).toEqual(["cut-bytes"]);
});

test("a 1 GB file is not counted, nor followed along an endless line", async () => {
  const { load, at } = create({ big: numbered(20_000), endless: "x".repeat(70_000) });
  for (const name of ["big", "endless"]) truncateSync(at(name), 2 ** 30);
  const { reads, reasons } = await load(["big:15000-15001", "endless", "big:30000"]);
  expect(reads[0].output).toContain("15001: line 15001\n\n(Showing lines 15000-15001. Use offset=15002 to continue.)");
  expect(reads[1].lines).toHaveLength(1);
  expect(reasons).toEqual(["cut-bytes", "cut-long-lines", "too-deep"]);
});

test("binaries are known by content", async () => {
  const noise = Buffer.from(Array.from({ length: 999 }, (_, index) => ((index * 37) % 255) + 1));
  const { load } = create({
    "a.txt": "a\0b",
    "b.txt": noise,
    "c.txt": "\x01\x02name ".repeat(40),
    log: "\x1b[31mred\x1b[0m",
  });
  expect(await load(["*"])).toMatchObject({ names: ["log"], reasons: ["binary", "binary", "binary"] });
});

test("lines do not depend on where the chunks fall", () => {
  const chunks = fc.array(fc.string({ unit: fc.constantFrom("a", "\r", "\n") }));
  const collect = (pieces) => {
    const collector = new LineCollector();
    for (const piece of pieces) collector.add(piece);
    collector.finish();
    return collector.lines;
  };
  fc.assert(
    fc.property(chunks, (pieces) => void expect(collect(pieces)).toEqual(collect([pieces.join("")]))),
    { seed: 1 },
  );
});
