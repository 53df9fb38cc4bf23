// Whether a change edits what measures it: a file that the command runs, or a benchmark. It goes by names alone.
import path from "node:path";
import { z } from "zod";
import { matches } from "../../host/wildcards.ts";
import { parseJson } from "../../util/json.ts";
import { parseShell } from "../../util/parse-shell.ts";
import { toRaw } from "../../workspace/files.ts";
import { readEntries, readTexts } from "../../workspace/git/objects.ts";
import { type Repo, summarizeDiff } from "../../workspace/index.ts";
import { nameFiles } from "../change.ts";

const SCRIPT_FILES = ["package.json", "Makefile", "makefile", "GNUmakefile"];
const SCRIPT_FILE_BYTES = 1_000_000;
const BENCHMARK = /(^|\/)(_*bench(es|marks?)?_*|perf)\/|(^|[/._-])bench(marks?)?([._-][^/]*)?$/i;
/** They size, search or compile their files, which are then the thing measured, and not what measures it. */
const READERS = `cat wc du stat ls size head tail cut tr sort grep rg find cloc tokei gzip bzip2 xz zstd brotli tar zip
  cc c++ gcc g++ clang clang++ rustc javac tsc esbuild terser rollup`.split(/\s+/);
const PACKAGE_MANAGER = /\b(npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|node --run)\b/;
const MAKE = /\b(g?make|MAKE)\b/;
const EXPANSIONS = 4;
/** Begins a list of prerequisites. They are followed as targets, but as files they are sources, which nothing runs. */
const NEEDS = "make needs: ";

const packageSchema = z.object({ scripts: z.record(z.string(), z.string()) });

/** The lines that one line of shell sets going. */
type Lookup = (line: string) => string[];

const wordsOf = (line: string): string[] => line.split(/[\s"';&|()]+/).filter(Boolean);

function readPackage(text: string): Lookup {
  const scripts = new Map(Object.entries(packageSchema.safeParse(parseJson(text.trim())).data?.scripts ?? {}));
  return (line) =>
    (PACKAGE_MANAGER.test(line) ? wordsOf(line) : [])
      .flatMap((name) => [`pre${name}`, name, `post${name}`])
      .flatMap((name) => scripts.get(name) ?? []);
}

function readMakefile(text: string): Lookup {
  const variables = new Map<string, string>();
  const rules: { targets: string; needs: string; recipe: string[] }[] = [];
  const expand = (line: string, depth = EXPANSIONS): string =>
    line.replace(/\$[({](\w+)[)}]/g, (whole, name: string) =>
      depth > 0 && variables.has(name) ? expand(variables.get(name) ?? "", depth - 1) : whole,
    );
  for (const line of text.replace(/\\\r?\n/g, " ").split(/\r?\n/)) {
    const [, name, sign, value = ""] = /^(?:export +)?(\w+) *(:{0,2}|[?+!])=(.*)/.exec(line) ?? [];
    const [, targets, needs = "", inline] = /^([^\s:#][^:#]*)::?([^;#]*)(?:;(.*))?/.exec(line) ?? [];
    if (line.startsWith("\t")) rules.at(-1)?.recipe.push(line.replace(/^[\s@+-]+/, ""));
    else if (name) variables.set(name, `${sign === "+" ? (variables.get(name) ?? "") : ""} ${value}`.trim());
    else if (targets) rules.push({ targets, needs, recipe: inline ? [inline] : [] });
  }
  const first = rules.find(({ targets }) => !targets.startsWith("."));
  return (line) => {
    const words = MAKE.test(line) ? wordsOf(line) : [];
    const named = rules.filter(({ targets }) => wordsOf(expand(targets)).some((target) => words.includes(target)));
    const isBare = words.length > 0 && named.length === 0 && !line.startsWith(NEEDS);
    return (isBare && first ? [first] : named).flatMap(({ needs, recipe }) => [
      ...recipe.map((step) => expand(step).replaceAll("$<", wordsOf(expand(needs))[0] ?? "")),
      NEEDS + expand(needs),
    ]);
  };
}

/** For each of `files` (its text by its path), the lines of it that `command` may run, however indirectly, or more. */
function followScripts(command: string, files: Map<string, string>): Map<string, string[]> {
  const lookups = [...files].map(([file, text]) => ({
    file,
    lookup: file.endsWith(".json") ? readPackage(text) : readMakefile(text),
  }));
  const found = new Map<string, string[]>();
  // A set's loop also visits what is added during it.
  const lines = new Set([command]);
  for (const line of lines)
    for (const { file, lookup } of lookups) {
      const next = lookup(line);
      for (const one of next) lines.add(one);
      found.set(file, [...new Set([...(found.get(file) ?? []), ...next.filter((one) => !one.startsWith(NEEDS))])]);
    }
  return found;
}

function listWords(line: string): string[] {
  return parseShell(line).commands.flatMap(({ text }) => {
    const words = text.split(/[\s"'=<>,]+/).filter(Boolean);
    return READERS.includes(path.posix.basename(words[0] ?? "")) ? [] : words;
  });
}

/** The command may have changed folder, so the end of a path is enough. `node run` and `python -m a.run` name files too. */
function names(word: string, file: string): boolean {
  const end = path.posix.normalize(word).replace(/^(\$\{?\w+\}?\/|\.\.\/|\/)+/, "");
  if (!/\w/.test(end)) return false;
  const spellings = [end, `${end}.js`, `${end}/index.js`, `${end}/main.go`, `${end.replaceAll(".", "/")}.py`];
  return spellings.some((spelling) => matches(`*/${spelling}`, `/${file}`));
}

const isScriptFile = (file: string): boolean => SCRIPT_FILES.includes(path.posix.basename(file));

/** `before` and `after` give a script file's text, by its path. */
export function findMeasuringEdits(
  command: string,
  changed: string[],
  before: Map<string, string>,
  after: Map<string, string>,
): string[] {
  const [was, is] = [followScripts(command, before), followScripts(command, after)];
  const words = [...new Set([command, ...[...was.values(), ...is.values()].flat()].flatMap(listWords))];
  return changed.filter((file) =>
    isScriptFile(file)
      ? String(was.get(file) ?? "") !== String(is.get(file) ?? "")
      : BENCHMARK.test(file) || words.some((word) => names(word, file)),
  );
}

async function readFiles(repo: Repo, commit: string, files: string[]): Promise<Map<string, string>> {
  const entries = await readEntries(repo, commit);
  const idOf = (file: string): string => entries.get(toRaw(file))?.id ?? "";
  const found = files.filter(idOf);
  const texts = await readTexts(repo, found.map(idOf), SCRIPT_FILE_BYTES);
  return new Map(found.map((file) => [file, Buffer.from(texts.get(idOf(file)) ?? "", "latin1").toString()]));
}

export async function listMeasuringEdits(repo: Repo, command: string, from: string, to: string): Promise<string[]> {
  const changes = await summarizeDiff(repo, from, to);
  const changed = changes.flatMap(({ path: file, oldPath }) => (oldPath ? [oldPath, file] : [file]));
  // Any word may be a folder, as in `cd web` or `make -C web`.
  const folders = ["", ...[".", ...listWords(command)].map((word) => path.posix.join(repo.prefix, word))];
  const nearby = folders.flatMap((folder) => SCRIPT_FILES.map((name) => path.posix.join(folder, name)));
  const files = [...new Set([...nearby, ...changed.filter(isScriptFile)])];
  const [before, after] = await Promise.all([readFiles(repo, from, files), readFiles(repo, to, files)]);
  return nameFiles(findMeasuringEdits(command, changed, before, after));
}
