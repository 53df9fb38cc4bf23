// What a command runs through package.json scripts and Makefile targets. When in doubt it finds too much.
import { z } from "zod";
import { parseJson } from "../../util/json.ts";

export const SCRIPT_FILES = ["package.json", "Makefile", "makefile", "GNUmakefile"];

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

/** For each of `files` (its text by its path), the lines of it that `command` may run, however indirectly. */
export function followScripts(command: string, files: Map<string, string>): Map<string, string[]> {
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
