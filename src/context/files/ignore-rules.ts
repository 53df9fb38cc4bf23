import { statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { TextDecoder } from "node:util";
import ignore, { type Ignore } from "ignore";
import { toPosix } from "../../util/paths.ts";
import { detectEncoding } from "./encoding.ts";

/** Weakest first, as in ripgrep. */
const IGNORE_FILES = [".git/info/exclude", ".gitignore", ".ignore", ".rgignore"];
const MAX_IGNORE_FILE_BYTES = 1024 * 1024;

interface Layer {
  folder: string;
  rules: Ignore;
}

async function readRules(file: string): Promise<string> {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_IGNORE_FILE_BYTES) return "";
    const bytes = await readFile(file);
    return new TextDecoder(await detectEncoding(bytes, true)).decode(bytes);
  } catch {
    // Git, too, carries on without an ignore file that it cannot read.
    return "";
  }
}

const createRules = (): Ignore => ignore({ ignorecase: false, allowRelativePaths: true });

/** For a folder inside `root`, gives a test of its entries. Subfolders are named with a final slash. */
export function createIgnoreRules(root: string): (folder: string) => Promise<(name: string) => boolean> {
  const known = new Map<string, Layer[]>();
  const findLayers = async (folder: string): Promise<Layer[]> => {
    const cached = known.get(folder);
    if (cached) return cached;
    const parent = path.dirname(folder);
    const above = folder === root || parent === folder ? [] : await findLayers(parent);
    const text = (await Promise.all(IGNORE_FILES.map((name) => readRules(path.join(folder, name))))).join("\n");
    const layers = text.trim() ? [{ folder, rules: createRules().add(text) }, ...above] : above;
    known.set(folder, layers);
    return layers;
  };

  return async (folder) => {
    // An instance remembers every path it is asked about, so each test gets a copy that can be collected.
    const layers = (await findLayers(folder)).map((layer) => {
      const relative = toPosix(path.relative(layer.folder, folder));
      return { prefix: relative && `${relative}/`, rules: createRules().add(layer.rules) };
    });
    return (name) => {
      if (name === ".git/" || name === ".git") return true;
      for (const { prefix, rules } of layers) {
        const { ignored, unignored } = rules.test(prefix + name);
        if (ignored || unignored) return ignored;
      }
      return false;
    };
  };
}
