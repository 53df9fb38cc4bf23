// The files that OpenCode's config names: instructions, skills, plugins, `{file:…}` values and the programs it runs.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { parse } from "jsonc-parser";
import { readConfigs } from "./project-files.ts";

export interface NamedFile {
  /** Absolute. It may be a folder or a glob, and need not exist. */
  file: string;
  /** OpenCode itself reads it from here. The others are only what a name might mean. */
  isRead?: boolean;
  /** What it is run as, such as "mcp docs". */
  program?: string;
}

const RUNNING_KEYS = /^(?:mcp|lsp|formatters?)$/;
const PACKAGE_MANAGERS = /^(?:npm|npx|pnpm|yarn|bunx?)$/;

function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === "object" && value !== null ? Object.entries(value) : [];
}

function stringsIn(value: unknown): string[] {
  return typeof value === "string" ? [value] : entriesOf(value).flatMap(([, inner]) => stringsIn(inner));
}

/** Finds commands at any depth, since the two hosts nest them differently. */
function findInCommands(kind: string, [name, value]: [string, unknown], folders: string[]): NamedFile[] {
  const fields = new Map(entriesOf(value));
  const words = stringsIn(fields.get("command")).flatMap((word) => word.split(/[\s=;&|"']+/).concat(word));
  if (words.length === 0) return [...fields].flatMap((field) => findInCommands(kind, field, folders));
  if (fields.get("enabled") === false || fields.get("disabled") === true) return [];
  const modules = words.filter((_, at) => words[at - 1] === "-m").map((word) => `./${word.replaceAll(".", "/")}`);
  const scripts = words.some((word) => PACKAGE_MANAGERS.test(word)) ? ["package.json"] : [];
  const bases = folders.map((folder) => path.resolve(folder, stringsIn(fields.get("cwd"))[0] ?? "."));
  return bases.flatMap((base) =>
    [...words, ...modules, ...scripts]
      .filter((word) => word !== "" && (/\/|\.\w+$/.test(word) || existsSync(path.resolve(base, word))))
      .map((word) => ({ file: path.resolve(base, word), program: `${kind} ${name}` })),
  );
}

/** In the global config and those of `folders`. OpenCode reports a config that is wrong. Here it only names no files. */
export function findNamedFiles(folders: string[]): NamedFile[] {
  return readConfigs(folders).flatMap(({ folder, text }) => {
    const named: NamedFile[] = [];
    const add = (name: string, readFrom: string[], program?: string): void => {
      const file = name.replace(/^file:\/\//, "").replace(/^~(?=\/)/, homedir);
      for (const base of [folder, ...folders])
        named.push({ file: path.resolve(base, file), isRead: readFrom.includes(base), program });
    };
    for (const [, name = ""] of text.matchAll(/\{file:([^}]+)\}/g)) add(name, [folder]);
    for (const [, url = ""] of text.matchAll(/"(file:\/\/[^"]+)"/g)) add(url, []);
    for (const [key, value] of entriesOf(parse(text))) {
      if (RUNNING_KEYS.test(key)) named.push(...findInCommands(key, [key, value], folders));
      for (const name of stringsIn(value)) {
        // OpenCode looks for these in every folder from the opened one up to the root.
        if (key === "instructions" || key === "skills") add(name, folders);
        if (key === "shell") add(name, []);
        if (!/^plugins?$/.test(key) || !/^(?:\.|\/|file:)/.test(name)) continue;
        // Any deeper, it is among a plugin's options.
        const isLocalPlugin = /^\.\.?\//.test(name) && [value].flat(2).includes(name);
        add(name, isLocalPlugin ? [folder] : [], `plugin ${name}`);
      }
    }
    return named;
  });
}
