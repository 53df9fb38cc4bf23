// Whether a change edits what measures it: a file that the command runs, or a benchmark. It goes by names alone.
import path from "node:path";
import { matches } from "../../host/wildcards.ts";
import { parseShell } from "../../util/parse-shell.ts";
import { oneLine } from "../../util/text.ts";
import { toRaw } from "../../workspace/files.ts";
import { readEntries, readTexts } from "../../workspace/git/objects.ts";
import { type Repo, summarizeDiff } from "../../workspace/index.ts";
import { followScripts, SCRIPT_FILES } from "./scripts.ts";

const SCRIPT_FILE_BYTES = 1_000_000;
const FILES_NAMED = 20;
const BENCHMARK = /(^|\/)(_*bench(es|marks?)?_*|perf)\/|(^|[/._-])bench(marks?)?([._-][^/]*)?$/i;
/** They size, search or compile their files, which are then the thing measured, and not what measures it. */
const READERS = new Set(
  "cat wc du stat ls size head tail cut tr sort grep rg find cloc tokei gzip bzip2 xz zstd brotli tar zip cc c++ gcc g++ clang clang++ rustc javac tsc esbuild terser rollup".split(
    " ",
  ),
);

function listWords(line: string): string[] {
  return parseShell(line).commands.flatMap(({ text }) => {
    const words = text.split(/[\s"'=<>,]+/).filter(Boolean);
    return READERS.has(path.posix.basename(words[0] ?? "")) ? [] : words;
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
  const present = files.flatMap((file) => {
    const entry = entries.get(toRaw(file));
    return entry ? [{ file, id: entry.id }] : [];
  });
  const ids = present.map(({ id }) => id);
  const texts = await readTexts(repo, ids, SCRIPT_FILE_BYTES);
  return new Map(present.map(({ file, id }) => [file, Buffer.from(texts.get(id) ?? "", "latin1").toString()]));
}

export async function listMeasuringEdits(repo: Repo, command: string, from: string, to: string): Promise<string[]> {
  const changes = await summarizeDiff(repo, from, to);
  const changed = changes.flatMap(({ path: file, oldPath }) => (oldPath ? [oldPath, file] : [file]));
  // Any word may be a folder, as in `cd web` or `make -C web`.
  const folders = ["", ...[".", ...listWords(command)].map((word) => path.posix.join(repo.prefix, word))];
  const nearby = folders.flatMap((folder) => SCRIPT_FILES.map((name) => path.posix.join(folder, name)));
  const files = [...new Set([...nearby, ...changed.filter(isScriptFile)])];
  const [before, after] = await Promise.all([readFiles(repo, from, files), readFiles(repo, to, files)]);
  return findMeasuringEdits(command, changed, before, after)
    .slice(0, FILES_NAMED)
    .map((file) => oneLine(file));
}
