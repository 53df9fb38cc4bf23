// The manual's references stay true to the schemas, and its links lead somewhere.
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { publishedSchema } from "../scripts/schema.ts";
import { SharedState } from "../src/host/state.ts";
import { createExtension } from "../src/plugin/extension.ts";
import { listArguments, listOptions } from "./support/reference.ts";
import { PROJECT } from "./support/sandbox.ts";

const PAGES = ["README.md", "CHANGELOG.md", ...readdirSync(path.join(PROJECT, "docs")).map((name) => `docs/${name}`)];
const read = (file: string) => readFileSync(path.resolve(PROJECT, file), "utf8");
const sectionOf = (title: string) =>
  read("docs/reference.md")
    .split(/^## /m)
    .find((section) => section.startsWith(title));
const rowsOf = (text: string) =>
  text
    .replace(/ +/g, " ")
    .split("\n")
    .filter((line) => line.startsWith("| `"));

test("the published JSON Schema and the option table match the zod schema", () => {
  expect(JSON.parse(read("options.schema.json"))).toEqual(publishedSchema);
  expect(rowsOf(sectionOf("Options"))).toEqual(listOptions(publishedSchema));
});

test("the tool reference lists each tool's arguments and types", () => {
  const sections = sectionOf("Tools").split(/^### /m).slice(1);
  const documented = sections.map((section) => [
    section.split("`")[1],
    rowsOf(section).map((row) => `${row.split("|", 3).join("|")}|`),
  ]);
  const { tools } = createExtension({ directory: PROJECT }, {}, new SharedState());
  expect(documented).toEqual(tools.map(({ name, schema }) => [name, listArguments(z.toJSONSchema(schema))]));
});

test("every link in the manual leads to a page and a heading that exist", () => {
  const anchorsOf = (file: string) =>
    [...read(file).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = path.resolve(PROJECT, file ? path.join(path.dirname(page), file) : page);
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test("every row of a table has as many cells as its heading, and a first one", () => {
  const cellsOf = (row: string) => row.split(/(?<!\\)\|/).slice(1, -1);
  const ragged = PAGES.flatMap((page) =>
    [...read(page).matchAll(/(?:^\|.*\n)+/gm)].flatMap(([table]) => {
      const [heading, ...rows] = table.trimEnd().split("\n").map(cellsOf);
      return rows.filter((row) => row.length !== heading.length || !row[0].trim()).map((row) => `${page}: ${row}`);
    }),
  );
  expect(ragged).toEqual([]);
});
